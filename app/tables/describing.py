"""How a table would be read for training, column by column."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from app.contract.columns import Column, Columns
from app.contract.options import ReadOptions
from app.errors import InvalidError
from app.tables.framing.parts import Piece, frame_whole, run_in_turn
from app.tables.framing.reports import skipped_rows
from app.tables.inference import Inferred, infer
from app.tables.names import ColumnFinder, is_unnamed, level_text
from app.tables.raw import RawTable
from app.tables.table import Field
from app.tables.types.fields import Wanted

_SAMPLE_ROWS = 5


def describe_table(raw: RawTable, options: ReadOptions) -> Columns[InvalidError]:
    """Each column's type, gaps and levels, or the error that a fit would give for it."""
    piece, names = frame_whole(raw, options), raw.names
    finder = ColumnFinder(names)
    wanted = Wanted(
        names,
        features=set(names),
        numeric=set(finder.find_all(options.numeric, "numeric")),
        exact_levels=set(finder.find_all(options.exact_levels, "exact_levels")),
    )
    rows, samples = raw.rows, {name: _sample(raw, name) for name in names}
    columns = list(_describe(piece, names, wanted, options))
    for column in columns:
        column["sample"] = samples[column["name"]]
    return {
        "rows": rows,
        "columns": columns,
        "header": raw.origin.has_header,
        "encoding": raw.origin.encoding,
        "sheet": raw.origin.sheet,
        "sheets": list(raw.origin.sheets),
        "skipped": skipped_rows(raw, piece),
    }


def _sample(raw: RawTable, name: str) -> list[str | None]:
    cells = raw.peek(raw.keys[name], range(min(raw.rows, _SAMPLE_ROWS)))
    return [cell if cell is None or isinstance(cell, str) else level_text(cell) for cell in cells]


def _describe(
    piece: Piece, names: Sequence[str], wanted: Wanted, options: ReadOptions
) -> Iterator[Column[InvalidError]]:
    """Reads the columns together, and in halves if that fails, down to those at fault."""
    try:
        inferred = infer([piece], replace(wanted, names=names), options, run_in_turn)
    except InvalidError as error:
        if error.column is None:
            raise
        if len(names) == 1:
            yield _column(names[0], problem=error)
        else:
            yield from _describe(piece, names[: len(names) // 2], wanted, options)
            yield from _describe(piece, names[len(names) // 2 :], wanted, options)
    else:
        yield from (_readable(inferred, field) for field in inferred.profile.schema.fields)


def _readable(inferred: Inferred, field: Field) -> Column[InvalidError]:
    assert inferred.table is not None
    column = _column(field.name, problem=None)
    column["type"] = field.type
    column["row_labels"] = field.name in inferred.row_labels or is_unnamed(field.name)
    if field.type == "category":
        codes, levels = inferred.table.category(field.name)
        column["gaps"] = int(np.count_nonzero(codes < 0))
        column["levels"], column["two_valued"] = len(levels), len(levels) == 2
    else:
        values = inferred.table.number(field.name)
        given = values[~np.isnan(values)]
        others = given[given != given[:1]]
        column["gaps"] = len(values) - len(given)
        column["two_valued"] = len(others) > 0 and bool((others == others[0]).all())
        if field.type == "number" and len(given) > 0:
            column["lowest"] = float(given.min())
            column["whole"] = bool((given == np.round(given)).all())
    return column


def _column(name: str, problem: InvalidError | None) -> Column[InvalidError]:
    return Column(
        name=name,
        type=None,
        gaps=None,
        levels=None,
        two_valued=False,
        lowest=None,
        whole=False,
        row_labels=False,
        sample=[],
        problem=problem,
    )
