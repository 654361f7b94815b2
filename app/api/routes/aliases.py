"""`/aliases`: names that serve wherever an id does, and move in one step."""

from typing import Annotated, TypedDict

from fastapi import APIRouter, Path, Request
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import from_json

from app.api.answers import TheService
from app.api.openapi import takes_json, takes_query
from app.api.transport.bodies import Body, bounded
from app.api.transport.uploads import query_pairs
from app.contract.options.pairs import parse_pairs
from app.errors import InvalidError, UnreadableError
from app.store.records import ID, Alias, AliasWithHistory

router = APIRouter(tags=["aliases"])

AliasName = Annotated[str, Path(examples=["production"])]

_MAX_BODY_BYTES = 4096
_USAGE = 'Send {"model_id": "…"}.'


class Expectation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    expect: str | None = Field(
        None, pattern=f"^{ID.pattern}$", description="The id that the alias must point at now."
    )


class AliasTarget(Expectation):
    model_id: str = Field(description="A model's id, or an alias whose present model is meant.")


class AliasList(TypedDict):
    aliases: list[Alias]


@router.get("/aliases")
async def list_aliases(service: TheService) -> AliasList:
    """All aliases, by name."""
    return {"aliases": await service.aliases()}


@router.get("/aliases/{alias}")
async def get_alias(alias: AliasName, service: TheService) -> AliasWithHistory:
    """The model that an alias points at, and its history, newest first."""
    return await service.alias(alias)


@router.put("/aliases/{alias}", openapi_extra=takes_json(AliasTarget))
async def set_alias(alias: AliasName, request: Request, service: TheService) -> Alias:
    """Makes or moves an alias."""
    target = await _options(AliasTarget, request)
    return await service.set_alias(alias, target.model_id, target.expect)


@router.delete("/aliases/{alias}", status_code=204, openapi_extra=takes_query(Expectation))
async def delete_alias(alias: AliasName, request: Request, service: TheService) -> None:
    """Removes an alias, and leaves its model."""
    await service.delete_alias(alias, (await _options(Expectation, request)).expect)


async def _options[Options: BaseModel](kind: type[Options], request: Request) -> Options:
    """From the body and the query. A misspelt `expect` must not pass unseen in either."""
    receive = bounded(request.scope, request.receive, _MAX_BODY_BYTES, _USAGE)
    content = b"".join([piece async for piece in Body(request.scope, receive)])
    if not content and request.method == "DELETE":
        content = b"{}"
    try:
        values = from_json(content, allow_inf_nan=False)
    except ValueError:
        raise UnreadableError("invalid_json", f"The body is not JSON. {_USAGE}") from None
    if not isinstance(values, dict):
        raise InvalidError("invalid_body", f"The body is not an object. {_USAGE}")
    return parse_pairs(kind, query_pairs(request.scope), values)
