"""What a user should know about a fit, beyond its numbers."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.arrays import Floats
from app.documents import Notice
from app.metrics import Meter
from app.training.fitting import Fit
from app.training.rows import Layout
from app.training.selection import Choice

_NAMES_SHOWN = 8
_NO_ERROR = 1e-6  # of the target's variance
_NO_LOG_LOSS = 1e-2  # of the loss of knowing only the classes' shares


class Unseen(NamedTuple):
    """Predictions for rows that their fit had not seen."""

    y: Floats
    fitted: Floats
    weights: Floats


def notices(fit: Fit, dropped: int, choice: Choice | None, unseen: Unseen | None) -> list[Notice]:
    found = [*_about_rows(fit, dropped), *_about_levels(fit.problem.data.layout)]
    found += [*_about_columns(fit), *_about_the_fit(fit, choice)]
    if unseen is not None:
        found += _leak(fit, unseen)
    return found


def _notice(code: str, message: str, columns: list[str]) -> Notice:
    shown = ", ".join(map(repr, columns[:_NAMES_SHOWN]))
    if len(columns) > _NAMES_SHOWN:
        shown += f" and {len(columns) - _NAMES_SHOWN} more"
    return {"code": code, "message": message.replace("{}", shown), "columns": columns}


def _about_rows(fit: Fit, dropped: int) -> Iterator[Notice]:
    layout = fit.problem.data.layout
    if dropped:
        causes = ["no target", *["weight 0"] * bool(layout.roles.weights)]
        causes += ["a gap"] * (layout.missing == "drop")
        message = f"{dropped:,} of the rows had {' or '.join(causes)}, and were left out."
        yield _notice("rows_dropped", message, [])
    if labels := layout.roles.row_labels:
        message = "Left out as row labels: {}. To use one, name it in features or categorical."
        yield _notice("row_labels", message, labels)
    means = fit.problem.terms.means
    gaps = [*range(len(layout.shift), layout.width)]
    gaps += [
        s.stop - 1
        for s, levels in zip(layout.category_slots, layout.levels, strict=True)
        if None in levels
    ]
    if filled := [slot for slot in gaps if means[slot] > 0]:
        message = "Gaps in {} became the training mean, or in a category a level of their own."
        yield _notice("missing_filled", message, layout.columns_of(np.array(filled)))


def _about_levels(layout: Layout) -> Iterator[Notice]:
    """`a` and `A` may be two codes or one word, and only the user knows which."""
    twins: dict[str, tuple[str, str]] = {}
    for field, levels in zip(layout.features.categories, layout.levels, strict=True):
        spellings: dict[str, str] = {}
        for level in filter(None, levels):
            plain = " ".join(unicodedata.normalize("NFKC", level).casefold().rstrip(".").split())
            if (first := spellings.setdefault(plain, level)) != level:
                twins.setdefault(field.name, (first, level))
    if twins:
        one, other = next(iter(twins.values()))
        notice = _notice("similar_levels", "Some levels of {} differ only in spelling", [*twins])
        notice["message"] += (
            f", such as {one[:80]!r} and {other[:80]!r}. They were fitted as different levels; "
            "if they mean the same, spell them alike."
        )
        yield notice


def _about_columns(fit: Fit) -> Iterator[Notice]:
    plain, layout = fit.plain, fit.plain.data.layout
    used = np.zeros(layout.slots, bool)
    used[plain.terms.slots] = True
    idle = [*np.flatnonzero(~used[: len(layout.shift)])]
    idle += [slots.start for slots in layout.category_slots if not used[slots].any()]
    if idle:
        message = "Constant in the training rows, and so without effect: {}."
        yield _notice("constant_columns", message, layout.columns_of(np.array(idle)))
    if plain.size + plain.setting.intercept > plain.data.split.train_rows:
        if not fit.request.penalised:
            message = (
                "There are more terms than rows, so many fits are equally good. Use a penalty."
            )
            yield _notice("more_terms_than_rows", message, [])
        if plain.size > 10:
            return
    if fit.structure is not None and fit.structure.null.size:
        message = (
            "Some of {} follow exactly from the others. The predictions are sound, but how the "
            "effect is shared among these columns is arbitrary."
        )
        slots = plain.terms.slots[fit.structure.null.any(axis=1)]
        yield _notice("collinear_columns", message, layout.columns_of(slots))


def _about_the_fit(fit: Fit, choice: Choice | None) -> Iterator[Notice]:
    if not fit.converged:
        message = (
            "The fit could not be proved optimal: the columns are too nearly collinear for so "
            "weak a penalty. Use a stronger one, or fewer columns."
        )
        yield _notice("not_converged", message, [])
    held = fit.problem.penalty.factors > 0
    if fit.request.l1 and held.any() and not fit.theta[1:][held].any():
        advice = "/cv found no use for them." if choice else "Lower alpha, or let /cv choose it."
        yield _notice("all_coefficients_zero", f"The penalty set every term to zero. {advice}", [])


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
        yield _notice("target_leak", message, problem.data.layout.columns_of(slots))
