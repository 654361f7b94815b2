"""What a user should know about a fit, beyond its numbers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.contract.documents import Notice
from app.contract.notices import notice
from app.model.metrics import Meter
from app.training.fit.final import Fit
from app.training.search.selection import Choice

_NO_ERROR = 1e-6  # of the target's variance
_NO_LOG_LOSS = 1e-2  # of the loss of knowing only the classes' shares


class Unseen(NamedTuple):
    """Predictions for rows that their fit had not seen."""

    y: Floats
    fitted: Floats
    weights: Floats


def notices(fit: Fit, dropped: int, choice: Choice | None, unseen: Unseen | None) -> list[Notice]:
    found = [*_about_rows(fit, dropped), *fit.problem.data.layout.notices]
    found += [*_about_columns(fit), *_about_the_fit(fit, choice)]
    if unseen is not None:
        found += _leak(fit, unseen)
    return found


def _about_rows(fit: Fit, dropped: int) -> Iterator[Notice]:
    layout = fit.problem.data.layout
    if dropped:
        causes = ["no target", *["weight 0"] * bool(layout.roles.weights)]
        causes += ["a gap"] * (layout.missing == "drop")
        message = f"{dropped:,} of the rows had {' or '.join(causes)}, and were left out."
        yield notice("rows_dropped", message, [])
    means = fit.problem.terms.means
    gaps = [*range(len(layout.shift), layout.width)]
    gaps += [
        s.stop - 1
        for s, levels in zip(layout.category_slots, layout.levels, strict=True)
        if None in levels
    ]
    if filled := [slot for slot in gaps if means[slot] > 0]:
        message = "Gaps in {} became the training mean, or in a category a level of their own."
        yield notice("missing_filled", message, layout.columns_of(np.array(filled)))


def _about_columns(fit: Fit) -> Iterator[Notice]:
    plain, layout = fit.plain, fit.plain.data.layout
    used = np.zeros(layout.slots, bool)
    used[plain.terms.slots] = True
    idle = [*np.flatnonzero(~used[: len(layout.shift)])]
    idle += [slots.start for slots in layout.category_slots if not used[slots].any()]
    if idle:
        message = "Constant in the training rows, and so without effect: {}."
        yield notice("constant_columns", message, layout.columns_of(np.array(idle)))
    if plain.size + plain.setting.intercept > plain.data.split.train_rows:
        if not fit.request.penalised:
            message = (
                "There are more terms than rows, so many fits are equally good. Use a penalty."
            )
            yield notice("more_terms_than_rows", message, [])
        if plain.size > 10:
            return
    if fit.structure is not None and fit.structure.null.size:
        message = (
            "Some of {} follow exactly from the others. The predictions are sound, but how the "
            "effect is shared among these columns is arbitrary."
        )
        slots = plain.terms.slots[fit.structure.null.any(axis=1)]
        yield notice("collinear_columns", message, layout.columns_of(slots))


def _about_the_fit(fit: Fit, choice: Choice | None) -> Iterator[Notice]:
    if not fit.converged:
        message = (
            "The fit could not be proved optimal: the columns are too nearly collinear for so "
            "weak a penalty. Use a stronger one, or fewer columns."
        )
        yield notice("not_converged", message, [])
    held = fit.problem.penalty.factors > 0
    if fit.request.l1 and held.any() and not fit.theta[1:][held].any():
        advice = "/cv found no use for them." if choice else "Lower alpha, or let /cv choose it."
        yield notice("all_coefficients_zero", f"The penalty set every term to zero. {advice}", [])


def _leak(fit: Fit, unseen: Unseen) -> Iterator[Notice]:
    problem = fit.problem
    variance, share = problem.moments.squares[-1] / problem.weight, problem.moments.mean[-1]
    name, least, notable = "mse", _NO_ERROR * variance, 1e-2
    if problem.data.layout.target.classes:
        entropy = -share * np.log(share) - (1 - share) * np.log1p(-share)
        name, least, notable = "log_loss", _NO_LOG_LOSS * entropy, 0.25
    error = np.average(Meter(()).row_values(name, unseen.y, unseen.fitted), weights=unseen.weights)
    effects = np.abs(fit.theta[1:]) * problem.terms.sizes
    if error < least and effects.any():
        message = (
            "The error on held-out rows is essentially zero: the target follows from {}. If that "
            "is not known when you predict, exclude it."
        )
        slots = problem.terms.slots[effects > notable * effects.max()]
        yield notice("target_leak", message, problem.data.layout.columns_of(slots))
