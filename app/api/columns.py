"""`POST /columns`: how a table would be read, without training on it."""

from collections.abc import Iterator, Sequence

import numpy as np
from fastapi import APIRouter, Request, Response
from typing_extensions import TypedDict

from app.api.answers import TheService, json_answer
from app.api.openapi import takes_table
from app.api.problems import Problem, problem
from app.api.uploads import receive_upload, unless_hung_up
from app.contract.documents import ColumnType
from app.contract.options import ReadOptions
from app.errors import InvalidError
from app.jobs.upload import Upload, required
from app.tables import RawTable
from app.tables.table import Field, Table

router = APIRouter(tags=["training"])


class Column(TypedDict):
    """A column that cannot be read has a `problem`, and no type or counts."""

    name: str
    type: ColumnType | None
    gaps: int | None
    levels: int | None
    two_valued: bool
    problem: Problem | None


class Columns(TypedDict):
    rows: int
    columns: list[Column]


@router.post("/columns", response_model=Columns, openapi_extra=takes_table(ReadOptions))
async def read_columns(request: Request, service: TheService) -> Response:
    """Each column's type, gaps and levels as a fit would read them. Nothing is stored."""
    upload = await receive_upload(request.scope, request.receive, service.spool)
    try:
        reading = service.offload(describe_upload, upload, service.settings.max_body_bytes)
        return json_answer(await unless_hung_up(request.receive, reading))
    finally:
        upload.discard()


def describe_upload(upload: Upload, max_bytes: int) -> Columns:
    table, options = upload.open(ReadOptions, max_bytes)
    raw = required(table)
    return {"rows": raw.rows, "columns": list(_describe(raw, raw.names, options))}


def _describe(raw: RawTable, names: Sequence[str], options: ReadOptions) -> Iterator[Column]:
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


def _readable(table: Table, field: Field) -> Column:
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


def _unreadable(name: str, error: InvalidError) -> Column:
    return Column(
        name=name, type=None, gaps=None, levels=None, two_valued=False, problem=problem(error)
    )
