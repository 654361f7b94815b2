"""Smooth curves of one variable, whose plain penalty is one on roughness.

A basis has a straight line, and then *waves* of rising frequency and falling height. The waves are
cubic B-splines whose coefficients are the eigenvectors of the second-difference penalty of Eilers
and Marx (1996). A rough wave is small, so it needs a large coefficient, which any penalty resists.
A curve of fewer terms takes the first of the same waves.

Knots lie mostly where the rows do. Past the outer ones, every function keeps its last value.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from app.arrays import Floats, Ints
from app.design.bases import Basis, Evaluator
from app.design.expression import Expression, Rank, picked
from app.design.formula.syntax import MAX_SPLINE_TERMS

DEGREE = 3
_INTERVALS = MAX_SPLINE_TERMS
_EVEN_SHARE = 0.2  # of the knots' spacing is even in x, so that a long tail gets some
_DECAY = 1.0  # the j-th wave's height is j to minus this power
_INDEPENDENT = 1e-6  # what is left of a wave beside the earlier ones, below which it adds nothing


@dataclass(frozen=True, eq=False)
class Splines(Basis):
    """Function 0 is the line, and the others are the waves."""

    sizes_itself: ClassVar[bool] = True
    knots: Floats  # (intervals + 1,), rising
    # (functions, intervals, 4): of 1, t, t² and t³, where t goes from 0 to 1 over the interval
    coefficients: Floats
    beside_line: tuple[int, ...]  # the waves that the line and the earlier ones do not make

    @classmethod
    def learn(cls, x: Floats) -> Self:
        """`x` has two distinct values or more. Each function has the mean 0 on it."""
        from scipy.interpolate import BSpline  # here, so that serving starts without scipy

        distinct, counts = np.unique_counts(x)
        knots = _knots(distinct, counts)
        padded = np.pad(knots, DEGREE, mode="edge")
        waves = BSpline(padded, _waves(len(knots) + DEGREE - 1), DEGREE)
        mean, deviation = x.mean(), x.std()

        def functions(places: Floats) -> Floats:
            return np.concatenate([(places[..., None] - mean) / deviation, waves(places)], axis=-1)

        # A cubic is fixed by its values at four places.
        steps = np.linspace(0, 1, DEGREE + 1)
        samples = functions(knots[:-1, None] + np.diff(knots)[:, None] * steps)
        coefficients = np.asarray(
            np.linalg.solve(np.vander(steps, increasing=True), samples), float
        )
        values = functions(distinct)
        means = counts @ values / len(x)
        coefficients[:, 0] -= means
        centred = (values - means) * np.sqrt(counts)[:, None]
        gram = centred.T @ centred
        kept = [0, *_independent(gram, range(1, len(gram)))]
        beside_line = _independent(gram[np.ix_(kept, kept)], range(len(kept)))[1:]
        return cls(knots, coefficients.transpose(2, 0, 1)[kept], tuple(beside_line))

    @property
    def size(self) -> int:
        return len(self.coefficients)

    def first(self, size: int) -> Self:
        """With no more functions than are in use."""
        beside_line = tuple(wave for wave in self.beside_line if wave < size)
        return replace(self, coefficients=self.coefficients[:size], beside_line=beside_line)

    def values(self, x: Floats) -> Floats:
        return self.evaluator([self])(x[None])

    def expression(self, x: Expression, weights: Floats, level: Expression | None) -> Expression:
        """One cubic for each interval, and a constant piece beyond each end."""
        inner = np.tensordot(weights, self.coefficients, axes=1)  # (levels, intervals, 4)
        cubics = np.pad(inner, [(0, 0), (1, 1), (0, 0)])
        cubics[:, 0, 0], cubics[:, -1, 0] = inner[:, 0, 0], inner[:, -1].sum(axis=1)
        piece = Rank(x, tuple(self.knots.tolist()))
        start = picked(piece, [self.knots[0], *self.knots])
        t = (x - start) * picked(piece, [0, *(1 / np.diff(self.knots)), 0])
        place = piece if level is None else level * cubics.shape[1] + piece
        value = picked(place, cubics[..., DEGREE].ravel())
        for power in range(DEGREE - 1, -1, -1):  # Horner's rule
            value = value * t + picked(place, cubics[..., power].ravel())
        return value

    @classmethod
    def evaluator(cls, bases: Sequence[Self]) -> Evaluator:
        return _SplineBank(bases)


class _SplineBank:
    """All of a model's splines in one set of arrays, so that a row costs a dozen numpy calls."""

    def __init__(self, bases: Sequence[Splines]) -> None:
        self._lowest = np.array([[basis.knots[0]] for basis in bases])
        self._highest = np.array([[basis.knots[-1]] for basis in bases])
        starts, widths = (
            np.full((len(bases), _INTERVALS), np.inf),
            np.ones((len(bases), _INTERVALS)),
        )
        self._owners = np.repeat(np.arange(len(bases)), [basis.size for basis in bases])
        coefficients = np.zeros((len(self._owners), _INTERVALS, DEGREE + 1))
        for at, basis in enumerate(bases):
            intervals = len(basis.knots) - 1
            starts[at, :intervals], widths[at, :intervals] = basis.knots[:-1], np.diff(basis.knots)
            coefficients[self._owners == at, :intervals] = basis.coefficients
        self._inner_knots = starts[:, 1:, None]
        self._starts, self._widths = starts.ravel(), widths.ravel()
        self._coefficients = coefficients.reshape(-1, DEGREE + 1).T.copy()
        self._basis_offsets = _INTERVALS * np.arange(len(bases))[:, None]
        self._function_offsets = _INTERVALS * np.arange(len(self._owners))[:, None]

    def __call__(self, xs: Floats) -> Floats:
        xs = np.minimum(np.maximum(xs, self._lowest), self._highest)
        intervals = np.add.reduce(xs[:, None] >= self._inner_knots, axis=1)
        places = intervals + self._basis_offsets
        t = ((xs - self._starts[places]) / self._widths[places])[self._owners]
        pieces = intervals[self._owners] + self._function_offsets
        values: Floats = self._coefficients[DEGREE].take(pieces)
        for power in range(DEGREE - 1, -1, -1):  # Horner's rule
            values *= t
            values += self._coefficients[power].take(pieces)
        return values


def _knots(distinct: Floats, counts: Ints) -> Floats:
    if len(distinct) <= _INTERVALS + 1:
        return distinct
    # A value that most rows share needs no more knots for that, so its count is damped.
    masses = np.sqrt(counts)
    ranks = np.cumsum(masses) - masses / 2
    by_rank = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
    by_value = (distinct - distinct[0]) / (distinct[-1] - distinct[0])
    shares = (1 - _EVEN_SHARE) * by_rank + _EVEN_SHARE * by_value
    return np.unique(np.interp(np.linspace(0, shares[-1], _INTERVALS + 1), shares, distinct))


def _waves(size: int) -> Floats:
    """(size, size − 1): coefficients of B-splines, from a plain rise to the roughest wave."""
    differences = np.diff(np.eye(size), 2, axis=0)
    waves = np.linalg.eigh(differences.T @ differences)[1][:, 1:]
    waves[:, 0] = np.linspace(-1, 1, size)  # the penalty leaves a constant and this rise free
    heights = np.arange(1, size) ** -_DECAY
    scaled: Floats = waves * (np.sign(waves[-1]) * heights / waves.std(axis=0))
    return scaled


def _independent(gram: Floats, functions: range) -> list[int]:
    """Those of the functions that the earlier ones among them do not make, on the rows."""
    remainder, kept = gram.copy(), []
    for at in functions:
        if remainder[at, at] > _INDEPENDENT * gram[at, at] + 1e-20 * gram[0, 0]:
            kept.append(at)
            remainder -= np.outer(remainder[at], remainder[at] / remainder[at, at])
    return kept
