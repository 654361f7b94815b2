"""From a training table and a formula, or none, to a `Dataset`."""

from dataclasses import replace

import numpy as np

from app.contract.options import CvOptions, FitOptions
from app.design.expansion import PlainColumns
from app.design.formula import Formula
from app.design.learning import Learner, check_types, counted_variables
from app.design.products import Products
from app.errors import InvalidError
from app.training import limits
from app.training.data.dataset import Dataset, Resident, Streamed
from app.training.data.method import Method, check_size, choose_method
from app.training.data.plain_sample import look_at_rows
from app.training.data.rows import Rows
from app.training.data.slots import SlotLayout
from app.training.data.statistics import rough_medians
from app.training.data.table import TrainingTable
from app.training.data.target import choose_target

_HELD_CELLS = 1 << 23  # files this small are read once and kept
_HELD_SPARSE_CELLS = 1 << 26  # and so are these, if each fold would need passes of its own
_ROWS_FOR_A_SHIFT = 200


def plain_dataset(table: TrainingTable, options: FitOptions | CvOptions) -> Dataset:
    """Each column as it is."""
    statistics = table.statistics
    numbers = [statistics.schema.positions[field.name] for field in table.inputs.schema.numbers]
    layout = SlotLayout(
        roles=table.roles,
        missing=table.missing,
        expansion=PlainColumns(table.inputs),
        target=table.target,
        shift=statistics.medians[numbers],
        lowest=statistics.lowest[numbers],
        highest=statistics.highest[numbers],
        flagged=np.flatnonzero(table.inputs.gaps),
    )
    return _dataset(table, layout, options)


def formula_dataset(
    table: TrainingTable, formula: Formula, options: FitOptions | CvOptions
) -> Dataset:
    """The formula's slots, with knots and the like learnt from the training rows' columns."""
    text, target = (
        options.formula or "",
        choose_target(formula.target, table.roles, table.statistics, options),
    )
    check_types(formula, table.inputs, text)
    variables = [formula.target, *(piece.variable for term in formula.terms for piece in term)]
    checked = [variable for variable in dict.fromkeys(variables) if variable.functions]
    with table.row_map.locating():
        found = look_at_rows(table, checked, counted_variables(formula, table.inputs))
    learner = Learner(table.inputs, found.sample.cells.numbers, found.distinct, text)
    expansion = learner.expansion(formula)
    limits.check_formula(expansion.features)
    numbers_with_gaps = {
        field.name for field in table.inputs.schema.numbers if table.inputs.has_gaps(field.name)
    }
    with_gaps = np.array([bool(numbers_with_gaps & set(f.columns)) for f in expansion.features])
    # The test rows' gaps need flags too, but the model is to accept only those that it learnt.
    expansion = Products(replace(table.inputs, gaps=found.gaps), expansion.features)
    few = found.sample.cells.take(slice(None, None, len(found.sample.y) // _ROWS_FOR_A_SHIFT + 1))
    slots = expansion.expand(few).numbers
    shift = np.nan_to_num(rough_medians(slots, np.ones(len(slots), bool)), posinf=0.0, neginf=0.0)
    unbounded = np.full(expansion.numbers, np.inf)
    layout = SlotLayout(
        roles=table.roles,
        missing=table.missing,
        expansion=expansion,
        target=target,
        shift=shift,
        lowest=-unbounded,
        highest=unbounded,
        flagged=np.flatnonzero(with_gaps[expansion.owners[: expansion.numbers]]),
    )
    return _dataset(table, layout, options)


def _dataset(table: TrainingTable, layout: SlotLayout, options: FitOptions | CvOptions) -> Dataset:
    chunks, split = table.chunks, table.split
    cells = len(split.parts) * layout.row_cells
    most_held = limits.MAX_DENSE_CELLS if len(table.placements) == 1 else _HELD_CELLS
    if choose_method(layout, split.train_rows, options, streamed=True) is Method.SPARSE:
        most_held = max(most_held, _HELD_SPARSE_CELLS)
    as_sent = len(table.placements) == 1 and isinstance(layout.expansion, PlainColumns)
    streamed = chunks.remote or (cells > most_held and not as_sent)
    method = choose_method(layout, split.train_rows, options, streamed)
    check_size(layout, split.train_rows, method, options, streamed)
    if streamed:
        return Streamed(layout, split, method, chunks, table.placements)
    rows = Rows.join(list(chunks.map(layout.rows, table.placements)))
    return Resident(layout, split, method, rows)


def check_finite(data: Dataset) -> None:
    """Refuses a product of columns whose squares are past the range of numbers."""
    overflowed = np.flatnonzero(~np.isfinite(data.moments.slot_squares))
    if len(overflowed):
        columns = data.layout.columns_of(overflowed[:1])
        detail = f"A term of {columns} is too large to be fitted. Change the columns' units."
        raise InvalidError("extreme_values", detail, column=columns[0])
