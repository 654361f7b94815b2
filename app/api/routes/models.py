"""`/models`: listing, reading, scoring and deleting."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from app.api.answers import Reference, TheService, helper_answer, json_answer
from app.api.openapi import takes_query
from app.api.transport.uploads import query_pairs
from app.contract.documents import ModelDocument, PathDocument
from app.contract.options.pairs import parse_pairs
from app.contract.options.training import Name
from app.model.listing import ModelFeatures, shown_document
from app.store.records import ModelPage
from app.workers import tasks

router = APIRouter(tags=["models"])


class ListOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    cursor: str | None = Field(None, description="The next_cursor of the page before.")
    name: str | None = Field(None, pattern=r"^[^\x00]*$", description="Only models so named.")
    model: Name | None = Field(None, description="Only models of this kind.")
    q: str | None = Field(
        None, max_length=200, description="Words to find in names, targets and file names."
    )


@router.get("/models", response_model=ModelPage, openapi_extra=takes_query(ListOptions))
async def list_models(request: Request, service: TheService) -> Response:
    """The stored models, newest first."""
    options = parse_pairs(ListOptions, query_pairs(request.scope))
    return json_answer(await service.models(**options.model_dump()))


@router.get("/models/{id}", response_model=ModelDocument | ModelFeatures)
async def get_model(id: Reference, request: Request, service: TheService) -> Response:
    """The document that the fit returned."""
    model = await service.model(id)
    if model.is_large:
        return await helper_answer(request, tasks.document, model.id, request.scope["full_access"])
    return json_answer(shown_document(model, request.scope["full_access"]))


@router.delete("/models/{id}", status_code=204)
async def delete_model(id: Reference, service: TheService) -> None:
    """Removes a model for good. One that an alias points at is a 409."""
    await service.delete(id)


@router.get("/models/{id}/path", response_model=PathDocument)
async def get_path(id: Reference, request: Request, service: TheService) -> Response:
    """A cross-validated model's coefficients at each alpha."""
    model = await service.model(id)
    return await helper_answer(request, tasks.path, model.id)
