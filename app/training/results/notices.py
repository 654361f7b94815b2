"""What a user should know about a fit, beyond its numbers."""

from collections.abc import Iterator

import numpy as np

from app.contract.documents import ColumnDocument, Notice
from app.contract.notices import notice
from app.training.data.far_cells import FarCell
from app.training.fit.final import Fit
from app.training.search.selection import Search

_CELLS_NAMED = 3
_FEW_IN_A_CLASS = 5  # rows
_FEW_TERMS = 10  # with more, and more than rows, naming the collinear ones would name them all


def notices(
    fit: Fit,
    columns: list[ColumnDocument],
    dropped: int,
    search: Search | None,
    far_cells: list[FarCell],
) -> list[Notice]:
    """About the table, and about the solution."""
    return [
        *_about_rows(fit, columns, dropped),
        *_about_classes(fit),
        *_about_far_cells(fit, search, far_cells),
        *_about_columns(fit),
        *_about_the_split(fit),
        *_about_the_solution(fit, search),
    ]


def _about_rows(fit: Fit, columns: list[ColumnDocument], dropped: int) -> Iterator[Notice]:
    layout = fit.problem.data.layout
    if dropped:
        causes = ["no target"]
        if layout.roles.weights:
            causes.append("weight 0")
        if layout.roles.exposure:
            causes.append("exposure 0")
        if layout.missing == "drop":
            causes.append("a gap")
        message = f"{dropped:,} of the rows had {' or '.join(causes)}, and were left out."
        yield notice("rows_dropped", message, [])
    if filled := [column["name"] for column in columns if column.get("gaps")]:
        message = "Gaps in {} became the training mean, or in a category a level of their own."
        yield notice("missing_filled", message, filled)
    if layout.target.guessed:
        target = layout.target
        yield Notice(code="two_values", message=target.why_classes, columns=[target.field.name])


def _about_classes(fit: Fit) -> Iterator[Notice]:
    data, target = fit.problem.data, fit.problem.data.layout.target
    if len(target.classes) <= 2:
        return
    sizes = data.class_sizes(data.split.whole).rows
    if rare := [target.class_name(int(y)) for y in np.flatnonzero(sizes < _FEW_IN_A_CLASS)]:
        message = (
            f"Fewer than {_FEW_IN_A_CLASS} training rows have the class {', '.join(rare):.300}. "
            "If that is a misspelling, correct it; else merge rare classes, or add rows."
        )
        yield Notice(code="rare_classes", message=message, columns=[target.field.name])


def _about_far_cells(fit: Fit, search: Search | None, cells: list[FarCell]) -> Iterator[Notice]:
    layout = fit.problem.data.layout
    dominate = search is not None and search.far_rows_dominate
    target = layout.target.field.name
    cells = [cell for cell in cells if cell.glaring or (dominate and cell.column != target)]
    if not cells:
        return
    dates = {field.name for field in layout.expansion.inputs.schema.numbers if field.type == "date"}
    named = []
    for cell in cells[:_CELLS_NAMED]:
        is_date = cell.name in dates
        value = np.datetime64(int(cell.value), "D") if is_date else f"{cell.value:.10g}"
        named.append(f"row {cell.row} of {cell.name!r} is {value}")
    if len(cells) > _CELLS_NAMED:
        named.append(f"{len(cells) - _CELLS_NAMED} more")
    message = (
        f"Far from all other values of its column: {'; '.join(named)}. One such cell can decide a "
        "coefficient or a score. If it is a mistake, correct it or leave its row out with "
        "skip_rows."
    )
    if search is not None and search.scorer.without_far_rows:
        message += (
            " Such rows are fitted, but the scores leave them out, which they would dominate."
        )
    columns = list(dict.fromkeys(cell.column for cell in cells))
    yield Notice(code="far_values", message=message, columns=columns)


def _about_columns(fit: Fit) -> Iterator[Notice]:
    plain, layout = fit.plain, fit.plain.data.layout
    varying = set(layout.columns_of(plain.terms.slots))
    read = dict.fromkeys(name for names in layout.expansion.feature_columns for name in names)
    if idle := [name for name in read if name not in varying]:
        message = "Constant in the training rows, and so without effect: {}."
        yield notice("constant_columns", message, idle)
    if plain.size + plain.setting.intercept > plain.data.split.train_rows:
        if not fit.request.penalised:
            message = (
                "There are more terms than rows, so many fits are equally good. Use a penalty."
            )
            yield notice("more_terms_than_rows", message, [])
        if plain.size > _FEW_TERMS:
            return
    if fit.fixed_effects and len(fit.fixed_effects.omitted):
        message = (
            "Terms of {} follow exactly from the others, such as a large category's levels. The "
            "predictions are sound, but those terms were set to zero."
        )
        omitted = layout.columns_of(plain.terms.slots[fit.fixed_effects.omitted])
        yield notice("collinear_columns", message, omitted)
    if fit.structure is not None and fit.structure.null.size:
        involved = layout.columns_of(plain.terms.slots[fit.structure.null.any(axis=1)])
        message = "Some of {} follow exactly from the others. The predictions are sound, but "
        collinear = notice("collinear_columns", message, involved)
        if fit.omission is None:
            collinear["message"] += "how the effect is shared among these columns is arbitrary."
        else:
            omitted = layout.columns_of(plain.terms.slots[fit.omission.terms])
            collinear["message"] += (
                f"terms of {omitted!r:.300} were set to zero, and the others stand in for them."
            )
        yield collinear


def _about_the_split(fit: Fit) -> Iterator[Notice]:
    layout, split = fit.problem.data.layout, fit.problem.data.split
    holds_out = split.test_part > 1 or split.test_rows
    dates = [field.name for field in layout.expansion.inputs.schema.numbers if field.type == "date"]
    if dates and holds_out and not split.ordered:
        message = (
            "The rows have dates, in {}, and were held out regardless of them, so the scores come "
            "from knowing the future. If you will predict later rows, use /cv with time."
        )
        yield notice("shuffled_dates", message, dates)


def _about_the_solution(fit: Fit, search: Search | None) -> Iterator[Notice]:
    if not fit.converged:
        message = (
            "The fit could not be proved optimal: the columns are too nearly collinear for so "
            "weak a penalty. Use a stronger one, or fewer columns."
        )
        yield notice("not_converged", message, [])
    elif search and not all(choice.trial.converged.all() for choice in search.choices):
        message = (
            "In some folds the solver stopped at its limit, so the scores at some alphas are rough."
            " The model itself is exact. Search stronger alphas, or use fewer columns."
        )
        yield notice("not_converged", message, [])
    penalised = fit.problem.penalty.factors > 0
    if fit.request.l1 and penalised.any() and not fit.problem.effects(fit.theta)[penalised].any():
        advice = "/cv found no use for them." if search else "Lower alpha, or let /cv choose it."
        yield notice("all_coefficients_zero", f"The penalty set every term to zero. {advice}", [])
