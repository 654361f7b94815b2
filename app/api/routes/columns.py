"""`POST /columns`: how a table would be read, without training on it."""

from fastapi import APIRouter, Request, Response

from app.api.answers import TheService, helper_answer
from app.api.openapi import takes_table
from app.api.problems import Problem, problem
from app.api.transport.uploads import receive_upload
from app.contract import columns
from app.contract.json_text import to_json
from app.contract.options import ReadOptions
from app.tables.describing import describe_table
from app.workers.helpers import Answer, FindModel
from app.workers.upload import Upload, required

router = APIRouter(tags=["training"])


class Columns(columns.Columns[Problem]):
    """How a table would be read."""


@router.post("/columns", response_model=Columns, openapi_extra=takes_table(ReadOptions))
async def read_columns(request: Request, service: TheService) -> Response:
    """Each column's type, gaps and levels as a fit would read them. Nothing is stored."""
    upload = await receive_upload(request.scope, request.receive)
    return await helper_answer(request, _describe, upload, service.settings.max_body_bytes)


def _describe(_: FindModel, upload: Upload, max_bytes: int) -> Answer:
    """The description, with each column's error as a problem document."""
    table, options = upload.open(ReadOptions, max_bytes)
    described = describe_table(required(table), options)
    worded = [
        {**column, "problem": column["problem"] and problem(column["problem"])}
        for column in described["columns"]
    ]
    return Answer(to_json({**described, "columns": worded}))
