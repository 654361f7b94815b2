"""What the routes share: the service, and a JSON answer that skips FastAPI's encoder."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import Depends, Path, Request, Response

from app.contract.json_text import to_json
from app.service import Service
from app.workers.upload import JSON


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
Reference = Annotated[str, Path(description="A model's id, or an alias.")]


def json_answer(
    content: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    """Bytes are taken to be JSON already."""
    body = content if isinstance(content, bytes) else to_json(content)
    return Response(body, status, headers, JSON)
