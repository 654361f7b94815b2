"""Warnings about a model that predicts held-out rows too well, or no better than a constant."""

from collections.abc import Iterator

import numpy as np

from app.arrays import Floats
from app.contract.documents import Notice
from app.contract.notices import notice
from app.design.links import INVERSE_LINKS
from app.training.fit.final import Fit
from app.training.results.held_out import Predicted, on_training_rows
from app.training.search.curves import Estimates
from app.training.search.selection import Search

_WILD_LOSS = 1e200  # stands for that of a prediction which overflowed
_NO_ERROR = 1e-6  # of the target's variance
_NO_LOG_LOSS = 1e-2  # of the loss of knowing only the classes' shares
# The share of the largest effect from which a column is named as giving the target away.
_NOTABLE_FOR_AMOUNTS, _NOTABLE_FOR_CLASSES = 0.01, 0.25
# Shares of a constant's loss. A gain below the first is of no use, and below the second it may be
# the luck of choosing among many alphas, unless it is so many standard errors.
_USELESS_GAIN, _SMALL_GAIN, _SURE = 0.005, 0.1, 1.5


def skill_notices(fit: Fit, search: Search | None, held_out: Predicted | None) -> Iterator[Notice]:
    """Without `held_out` rows, only a model that fails even on its own rows is known to fail."""
    training = on_training_rows(fit)
    if not np.ptp(training.y):
        return
    rows, loss = held_out or training, fit.request.loss
    constant = np.multiply.outer(
        loss.intercept_only(training.y, training.weights), np.ones(len(rows.y))
    )
    own, of_constant = loss.value(rows.y, rows.linear), loss.value(rows.y, constant)
    own = np.nan_to_num(own, nan=_WILD_LOSS, posinf=_WILD_LOSS)
    own *= rows.inflation**2
    if held_out is not None and (columns := _leaking_columns(fit, search, held_out, of_constant)):
        message = (
            "The error on held-out rows is essentially zero: the target follows from {}. If that "
            "is not known when you predict, exclude it."
        )
        yield notice("target_leak", message, columns)
    elif _gains_nothing(own, of_constant, rows.weights, may_be_luck=held_out is not None):
        where = "its own rows" if held_out is None else "held-out rows"
        message = (
            f"On {where}, the model is not clearly better than predicting the same for every row. "
            "As they are, the columns say little about the target."
        )
        yield notice("no_better_than_average", message, [])


def _gains_nothing(own: Floats, of_constant: Floats, weights: Floats, may_be_luck: bool) -> bool:
    baseline = np.average(of_constant, weights=weights)
    gain = Estimates.of((of_constant - own)[None], weights)
    if gain.mean[0] < _USELESS_GAIN * baseline:
        return True
    return may_be_luck and bool(gain.mean[0] < min(_SMALL_GAIN * baseline, _SURE * gain.se[0]))


def _leaking_columns(
    fit: Fit, search: Search | None, rows: Predicted, of_constant: Floats
) -> list[str]:
    problem = fit.problem
    if problem.data.layout.target.classes:
        entropy = float(np.average(of_constant, weights=rows.weights))
        losses = fit.request.loss.value(rows.y, rows.linear)
        error = float(np.average(losses, weights=rows.weights))
        if search is not None and search.scorer.scoring == "log_loss":
            error = min(error, search.least_error)  # the grid ended before it could show
        leaks, notable = error < _NO_LOG_LOSS * entropy, _NOTABLE_FOR_CLASSES
    else:
        errors = rows.y - INVERSE_LINKS[fit.response.link](fit.response.central(rows.linear))
        with np.errstate(over="ignore"):
            error = float(np.average(np.square(errors), weights=rows.weights))
        variance = problem.moments.y_squares / problem.weight
        leaks, notable = error < _NO_ERROR * variance, _NOTABLE_FOR_AMOUNTS
    effects = problem.effects(fit.theta)
    if not (leaks and effects.any()):
        return []
    return problem.data.layout.columns_of(problem.terms.slots[effects > notable * effects.max()])
