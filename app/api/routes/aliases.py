"""`/aliases`: names that serve wherever an id does, and move in one step."""

from typing import Annotated

from fastapi import APIRouter, Path, Request
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import from_json
from typing_extensions import TypedDict

from app.api.answers import TheService
from app.api.openapi import takes_json
from app.api.transport.bodies import Body, bounded
from app.contract.options import parse_options
from app.errors import InvalidError, UnreadableError
from app.store.records import Alias

router = APIRouter(tags=["aliases"])

AliasName = Annotated[str, Path(examples=["production"])]

_MAX_BODY_BYTES = 4096
_USAGE = 'Send {"model_id": "…"}.'


class AliasTarget(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model_id: str = Field(description="A model's id, or an alias whose present model is meant.")


class AliasList(TypedDict):
    aliases: list[Alias]


@router.get("/aliases")
async def list_aliases(service: TheService) -> AliasList:
    """All aliases, by name."""
    return {"aliases": await service.aliases()}


@router.get("/aliases/{alias}")
async def get_alias(alias: AliasName, service: TheService) -> Alias:
    """The model that an alias points at."""
    return await service.alias(alias)


@router.put("/aliases/{alias}", openapi_extra=takes_json(AliasTarget))
async def set_alias(alias: AliasName, request: Request, service: TheService) -> Alias:
    """Makes or moves an alias."""
    return await service.set_alias(alias, (await _target(request)).model_id)


@router.delete("/aliases/{alias}", status_code=204)
async def delete_alias(alias: AliasName, service: TheService) -> None:
    """Removes an alias, and leaves its model."""
    await service.delete_alias(alias)


async def _target(request: Request) -> AliasTarget:
    receive = bounded(request.scope, request.receive, _MAX_BODY_BYTES, _USAGE)
    content = b"".join([piece async for piece in Body(request.scope, receive)])
    try:
        values = from_json(content, allow_inf_nan=False)
    except ValueError:
        raise UnreadableError("invalid_json", f"The body is not JSON. {_USAGE}") from None
    if not isinstance(values, dict):
        raise InvalidError("invalid_body", f"The body is not an object. {_USAGE}")
    return parse_options(AliasTarget, values)
