"""The axes along which a model may bend: numbers, categories and the parts of dates.

A *shape* is one axis, or a pair, at some resolution. Resolutions are nested, so raising one only
adds slots. Values on the sample are (functions, rows), in single precision, and 0 in a gap.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from app.arrays import Floats, Ints
from app.design.features import CategoryFactor, Factor, Feature
from app.design.formula import FormulaTerm, Piece
from app.design.formula.syntax import MAX_SPLINE_TERMS
from app.design.functions import Variable
from app.design.inputs import Cells, Inputs
from app.design.learning import PRODUCT_SIZE, Learner
from app.design.products import Products

Singles = NDArray[np.float32]

RESOLUTIONS_ALONE = (1, 2, 3, 4, 6, 8, 12, 16, MAX_SPLINE_TERMS)
RESOLUTIONS_IN_A_PAIR = (1, 2, 3, 4, 6, 8, 12, 16)
_MOST_HARMONICS = 6
_ROWS_FOR_A_SLOT = 18  # of a pair, between these limits:
_MOST_SLOTS_OF_A_PAIR = 16, 260
_DAYS_FOR_A_SEASON = 540  # with less, a yearly cycle cannot be told from a trend
_DAYS_FOR_WEEKDAYS = 21


@dataclass(frozen=True, eq=False)
class Axis:
    piece: Piece  # without the argument that gives its resolution
    alone: Singles
    in_pair: Singles

    @property
    def is_curve(self) -> bool:
        return self.piece.kind is not None

    @property
    def is_column(self) -> bool:
        """Whether the plain model has it, so that a search starts with its lowest resolution."""
        return self.piece.kind != "season" and not self.piece.variable.functions

    def functions_at(self, resolution: int, alone: bool) -> int:
        """A category has all its levels at any resolution, and a harmonic is two functions."""
        available = len(self.alone if alone else self.in_pair)
        if not self.is_curve:
            return available
        return min(
            available, resolution + resolution % 2 if self.piece.kind == "season" else resolution
        )

    def piece_with(self, functions: int) -> Piece:
        if not self.is_curve:
            return self.piece
        argument = functions // 2 if self.piece.kind == "season" else functions
        return Piece(self.piece.variable, self.piece.kind, (float(argument),))


@dataclass(frozen=True)
class Shape:
    """One axis, or the product of two."""

    axes: tuple[Axis, ...]

    @cached_property
    def steps(self) -> list[tuple[int, ...]]:
        """Each axis's count of functions, at each resolution."""
        alone = len(self.axes) == 1
        steps = (
            tuple(axis.functions_at(resolution, alone) for axis in self.axes)
            for resolution in (RESOLUTIONS_ALONE if alone else RESOLUTIONS_IN_A_PAIR)
        )
        most = np.clip(self.axes[0].alone.shape[1] / _ROWS_FOR_A_SLOT, *_MOST_SLOTS_OF_A_PAIR)
        return [step for step in dict.fromkeys(steps) if alone or np.prod(step) <= most]

    @cached_property
    def sizes(self) -> list[int]:
        """The count of slots after no step, after one, and so on."""
        return [0, *(int(np.prod(step)) for step in self.steps)]

    @property
    def multiplier(self) -> float:
        """As `Learner` gives it to the feature."""
        return PRODUCT_SIZE if any(axis.is_curve for axis in self.axes) else 1.0

    @cached_property
    def functions(self) -> tuple[Ints, Ints]:
        """Of a pair: each slot's function on each axis, in the order in which steps add them."""
        first, second = np.indices(self.steps[-1]).reshape(2, -1)
        ends = np.array(self.steps).T
        step = np.maximum(
            ends[0].searchsorted(first, "right"), ends[1].searchsorted(second, "right")
        )
        order = np.argsort(step, kind="stable")
        return first[order], second[order]

    def values(self, start: int, stop: int) -> Singles:
        """Of the slots that the steps from `start` up to `stop` add."""
        slots = slice(self.sizes[start], self.sizes[stop])
        if len(self.axes) == 1:
            return self.axes[0].alone[slots]
        first, second = (
            axis.in_pair[functions[slots]]
            for axis, functions in zip(self.axes, self.functions, strict=True)
        )
        first *= second
        first *= self.multiplier
        return first

    def term(self, steps: int) -> FormulaTerm:
        counts = self.steps[steps - 1]
        return tuple(axis.piece_with(count) for axis, count in zip(self.axes, counts, strict=True))


def axes_of(name: str, inputs: Inputs, cells: Cells, learner: Learner) -> list[Axis]:
    """Those of one column: none if it is constant, and for a date those that its span can show."""
    kind, variable = inputs.schema.by_name[name].type, Variable(name)
    pieces = [Piece(variable)]
    if kind != "category":
        x = cells.numbers[:, inputs.schema.positions[name]]
        x = x[~np.isnan(x)]
        if not len(x) or x.min() == x.max():
            return []
        if kind != "boolean":
            pieces = [Piece(variable, "spline", (MAX_SPLINE_TERMS,))]
        if kind == "date":
            pieces += _date_parts(name, x)
    return [_axis(piece, inputs, cells, learner) for piece in pieces]


def _date_parts(name: str, days: Floats) -> list[Piece]:
    pieces, span = [], np.ptp(days)
    if span >= _DAYS_FOR_A_SEASON:
        pieces.append(Piece(Variable(name), "season", (_MOST_HARMONICS,)))
    # With a weekday missing, the model would refuse dates that the plain one takes.
    weekday, hour = Variable(name, ("weekday",)), Variable(name, ("hour",))
    if span >= _DAYS_FOR_WEEKDAYS and len(np.unique(weekday.values(days))) == 7:
        pieces.append(Piece(weekday))
    if np.ptp(hour.values(days)):
        pieces.append(Piece(hour, "spline", (MAX_SPLINE_TERMS,)))
    return pieces


def _axis(piece: Piece, inputs: Inputs, cells: Cells, learner: Learner) -> Axis:
    factors = [learner.factor(piece, alone) for alone in (True, False)]
    alone, in_pair = _values(factors, inputs, cells)
    if piece.kind is None and len(in_pair) == 1:  # true or false, which a product standardises
        in_pair = in_pair / np.float32(np.sqrt(np.square(in_pair).mean()) or 1)
    return Axis(
        Piece(piece.variable, piece.kind),
        alone,
        in_pair[: RESOLUTIONS_IN_A_PAIR[-1]] if piece.kind else in_pair,
    )


def _values(factors: list[Factor], inputs: Inputs, cells: Cells) -> list[Singles]:
    slots = Products(inputs, [Feature((factor,)) for factor in factors]).expand(cells)
    if isinstance(factors[0], CategoryFactor):
        indicators = (np.arange(factors[0].size)[:, None] == slots.levels[0]).astype(np.float32)
        return [indicators, indicators]
    numbers = slots.numbers.T.astype(np.float32)
    numbers[np.isnan(numbers)] = 0.0
    return np.split(numbers, [factors[0].size])
