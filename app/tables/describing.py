"""How a table would be read for training, column by column."""

from collections.abc import Iterator, Sequence

import numpy as np

from app.contract.columns import Column, Columns
from app.contract.options import ReadOptions
from app.errors import InvalidError
from app.tables.raw import RawTable
from app.tables.table import Field, Table


def describe_table(raw: RawTable, options: ReadOptions) -> Columns[InvalidError]:
    """Each column's type, gaps and levels, or the error that a fit would give for it."""
    return {"rows": raw.rows, "columns": list(_describe(raw, raw.names, options))}


def _describe(
    raw: RawTable, names: Sequence[str], options: ReadOptions
) -> Iterator[Column[InvalidError]]:
    """Reads the columns together, and in halves if that fails, down to those at fault."""
    try:
        table = raw.infer(names, (), options)
    except InvalidError as error:
        if error.column is None:
            raise
        if len(names) == 1:
            yield _unreadable(names[0], error)
        else:
            yield from _describe(raw, names[: len(names) // 2], options)
            yield from _describe(raw, names[len(names) // 2 :], options)
    else:
        yield from (_readable(table, field) for field in table.schema.fields)


def _readable(table: Table, field: Field) -> Column[InvalidError]:
    if field.type == "category":
        codes, levels = table.category(field.name)
        gaps, count, two_valued = codes < 0, len(levels), len(levels) == 2
    else:
        values = table.number(field.name)
        gaps, count = np.isnan(values), None
        given = values[~gaps]
        others = given[given != given[:1]]
        two_valued = len(others) > 0 and bool((others == others[0]).all())
    return Column(
        name=field.name,
        type=field.type,
        gaps=int(gaps.sum()),
        levels=count,
        two_valued=two_valued,
        problem=None,
    )


def _unreadable(name: str, error: InvalidError) -> Column[InvalidError]:
    return Column(name=name, type=None, gaps=None, levels=None, two_valued=False, problem=error)
