"""Intervals under a log link, from errors measured in the deviations that the model expects."""

import numpy as np

from app.model.intervals import RateIntervals, deviations
from app.model.response import by_log_link
from app.training.results.error_quantiles import Errors, empirical_intervals
from app.training.results.held_out import Predicted

_ROWS_FOR_A_SHARE, _MOST_SHARES = 100, 20  # of zeros, along the predictions
_ROUNDING = 1e-9  # of a whole number that was divided by its exposure and multiplied again


def rate_intervals(rows: Predicted, power: float, related: bool) -> RateIntervals:
    """In the target's own units. Rows of one cluster are `related` if they may err together."""
    exposures = 1.0 if rows.exposures is None else rows.exposures
    _, rates = by_log_link(rows.y, rows.linear)
    actual, predictions, weights = rows.y * exposures, rates * exposures, rows.weights / exposures
    errors = rows.inflation * (actual - predictions) / deviations(predictions, rates, power)
    sample = Errors(predictions, errors, weights, rows.clusters if related else None)

    count = int(np.clip(len(actual) // _ROWS_FOR_A_SHARE, 1, _MOST_SHARES))
    runs = np.array_split(np.argsort(predictions), count)
    shares = np.array([np.average(actual[run] == 0, weights=weights[run]) for run in runs])
    return RateIntervals(
        **vars(empirical_intervals(sample, nonnegative=True)),
        power=power,
        whole_numbers=bool(np.allclose(actual, np.round(actual), rtol=_ROUNDING, atol=0)),
        # Each run's share is placed at its end, and none is below a later one, so that the chance
        # of a zero is overstated rather than understated.
        zero_knots=np.array([predictions[run[-1]] for run in runs]),
        zero_shares=np.maximum.accumulate(shares[::-1])[::-1].copy(),
    )
