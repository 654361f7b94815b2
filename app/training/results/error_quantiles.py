"""Intervals from a model's own errors, which follow their size and skew along the predictions.

    error = centre(prediction) + scale(prediction) · standardised error

The centre and the scale are smooth curves, only as bent as the rows can show. The standardised
errors' quantiles then give the limits, as in normalised conformal prediction (Lei et al., 2018,
"Distribution-free predictive inference for regression", section 5.2), one tail at a time. Where
rows are many, each stretch of the predictions gets quantiles of its own.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import ndtri

from app.arrays import Floats, Ints
from app.model.intervals import EmpiricalIntervals

_COVERAGES = np.concatenate(
    [np.arange(5, 50, 5) / 100, np.arange(50, 95) / 100, np.arange(950, 1000, 2.5) / 1000]
)
_HIGH_COVERAGES = np.array([0.998, 0.999, 0.9995])
_MOST_BINS = 20
_FEWEST_IN_A_BIN = 8
_ROWS_IN_A_STRETCH = 500  # its 90% interval then covers within 1.4 points, two times in three
_MOST_STRETCHES = 10
_SCALE_SHARE = 0.8  # a bin's scale is this quantile of the distances from its centre
# Rows times the variance of a bin's estimates, for errors with tails a little heavier than normal.
_LOG_SCALE_VARIANCE = 1.3
_CENTRE_VARIANCE = 1.0  # in squared scales
_COST_OF_A_DEGREE = 4.0  # in χ²: a curve bends further only if that is worth two standard errors


@dataclass(frozen=True)
class Errors:
    """Each row's prediction, its actual value less that, and its weight."""

    predictions: Floats
    errors: Floats
    weights: Floats
    clusters: Ints | None = None  # rows with the same number may err together

    @property
    def effective_rows(self) -> float:
        """How many independent rows of equal weight would say as much (Kish, 1965)."""
        shares = self.weights / self.weights.sum()
        rows = float(1 / (shares @ shares))
        if self.clusters is None:
            return rows
        signs = shares * np.sign(self.errors - _quantile(self.errors, shares, 0.5))
        by_cluster = np.bincount(self.clusters, signs)
        return min(rows, 1 / max(float(by_cluster @ by_cluster), 1 / rows))


def empirical_intervals(sample: Errors, nonnegative: bool) -> EmpiricalIntervals:
    """The limits at each coverage that so many rows allow."""
    rows, effective = len(sample.errors), sample.effective_rows
    order = np.argsort(sample.predictions)
    predictions, errors = sample.predictions[order], sample.errors[order]
    shares = sample.weights[order] / sample.weights.sum()
    ranks = np.cumsum(shares) - shares / 2

    bins = _runs(ranks, _bin_edges(effective))
    middles = np.array([(run.start + run.stop) // 2 for run in bins])
    knots, counts = predictions[middles], effective * np.array([shares[run].sum() for run in bins])
    medians = np.array([_quantile(errors[run], shares[run], 0.5) for run in bins])
    distances = np.abs(errors - np.interp(predictions, knots, medians))
    scales = np.array([_quantile(distances[run], shares[run], _SCALE_SHARE) for run in bins])
    # Most rows of a bin may be fitted exactly, and so may all rows.
    scales = np.maximum(scales, 0.02 * (shares @ distances) or 1.0)
    positions = ndtri(np.clip(ranks[middles], 1e-4, 1 - 1e-4))
    scales = np.exp(_smoothed(positions, np.log(scales), np.sqrt(_LOG_SCALE_VARIANCE / counts)))
    centres = _smoothed(positions, medians, scales * np.sqrt(_CENTRE_VARIANCE / counts))
    standardised = errors - np.interp(predictions, knots, centres)
    standardised /= np.interp(predictions, knots, scales)

    highest = rows / (rows + 1)
    coverages = np.concatenate([_COVERAGES, _HIGH_COVERAGES])
    coverages = np.append(coverages[coverages < highest], highest)
    tails = np.concatenate([(1 - coverages) / 2, (1 + coverages) / 2])
    count = int(np.clip(effective // _ROWS_IN_A_STRETCH, 1, _MOST_STRETCHES))
    stretches = _runs(ranks, np.linspace(0, 1, count + 1))
    farthest = float(np.abs(standardised).max())
    by_stretch = np.array(
        [
            _tail_quantiles(standardised[run], shares[run], tails, effective / count, farthest)
            for run in stretches
        ]
    )
    places = [(run.start + run.stop) / 2 for run in stretches]
    to_knots = np.array([np.interp(middles, places, one) for one in np.eye(len(stretches))])
    lower, upper = np.split(centres + scales * (by_stretch.T @ to_knots), 2)
    return EmpiricalIntervals(coverages, knots, lower, upper, rows, nonnegative)


def _bin_edges(rows: float) -> Floats:
    """Shares of the rows. Bins are narrowest at the ends, where predictions are farthest apart."""
    # The outermost of k such bins holds about (π / 2k)² of the rows.
    count = int(np.clip(np.pi / 2 * np.sqrt(rows / _FEWEST_IN_A_BIN) - 2, 1, _MOST_BINS))
    edges: Floats = (1 - np.cos(np.linspace(0, np.pi, count + 1))) / 2
    return edges


def _runs(ranks: Floats, edges: Floats) -> list[slice]:
    """The rows between each two edges, if there are any."""
    cuts = [0, *np.searchsorted(ranks, edges[1:-1]).tolist(), len(ranks)]
    return [slice(start, stop) for start, stop in pairwise(cuts) if stop > start]


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(below, share * below[-1])]])


def _smoothed(positions: Floats, values: Floats, errors: Floats) -> Floats:
    """The values on the polynomial of the degree that their standard `errors` justify."""
    powers = legvander(positions / max(np.abs(positions).max(), 1.0), len(values) - 1)
    basis = np.linalg.qr(powers * (errors.min() / errors)[:, None])[0]
    components = (values / errors) @ basis
    gains = np.cumsum(np.square(components[1:]) - _COST_OF_A_DEGREE)
    kept = 1 + int(np.argmax(np.append(0.0, gains)))
    smooth: Floats = basis[:, :kept] @ components[:kept] * errors
    return smooth


def _tail_quantiles(
    values: Floats, weights: Floats, tails: Floats, rows: float, farthest: float
) -> Floats:
    """A new row falls below the i-th of n values i times in n + 1, which is not i / n.

    Past the outermost values, both tails end at the `farthest` from zero, which n rows in n + 1
    stay within.
    """
    order = np.argsort(values)
    shares = weights[order] / weights.sum()
    chances = (rows * (np.cumsum(shares) - shares / 2) + 0.5) / (rows + 1)
    end = 0.5 / (rows + 1)
    quantiles: Floats = np.interp(
        tails, np.r_[end, chances, 1 - end], np.r_[-farthest, values[order], farthest]
    )
    return quantiles
