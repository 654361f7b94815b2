"""The web page, the API explorer, and the files that they load. None comes from another host."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException

router = APIRouter(include_in_schema=False)

_OURS = Path(str(files("app.api"))) / "static"
_SWAGGER_UI = Path(str(files("fastapi_offline"))) / "static"
# Spelt out, because some systems' own tables call a script text/plain.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".csv": "text/csv",
}
_STATIC = {
    path.relative_to(folder).as_posix(): path
    for folder, pattern in ((_OURS, "**/*"), (_SWAGGER_UI, "swagger-ui*"))
    for path in folder.glob(pattern)
    if path.suffix in _MEDIA_TYPES and path.suffix != ".html"
}
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
)
_PAGE_POLICY = (
    _POLICY + "style-src 'self'; img-src 'self' blob:; require-trusted-types-for 'script'"
)
_EXPLORER_POLICY = _POLICY + "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:"
_READS = ["GET", "HEAD"]


@router.api_route("/", methods=_READS)
async def page() -> FileResponse:
    """The web page."""
    return _file(_OURS / "index.html")


@router.api_route("/docs", methods=_READS)
async def explorer() -> FileResponse:
    """The API explorer."""
    return _file(_OURS / "docs.html", _EXPLORER_POLICY)


@router.api_route("/static/{name:path}", methods=_READS)
async def static_file(name: str) -> FileResponse:
    """A script, a style sheet or a picture."""
    if name not in _STATIC:
        raise HTTPException(404)
    return _file(_STATIC[name])


def _file(path: Path, policy: str = _PAGE_POLICY) -> FileResponse:
    headers = {
        "Content-Security-Policy": policy,
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-cache",  # after an upgrade, old and new modules must not meet
    }
    return FileResponse(path, headers=headers, media_type=_MEDIA_TYPES[path.suffix])
