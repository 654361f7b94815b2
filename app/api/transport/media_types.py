"""`Content-Type`, which says what was sent, and `Accept`, which says what is wanted."""

from functools import lru_cache
from typing import NamedTuple

import mimeparse
from python_multipart.multipart import parse_options_header

from app.errors import UnsupportedError
from app.tables import WRITTEN_TYPES
from app.workers.upload import JSON

_OFFERS = (JSON, *WRITTEN_TYPES)  # of two that are wanted equally, the earlier is sent


class ContentType(NamedTuple):
    """The header's parts. `media_type` is in lower case, and empty if none was given."""

    media_type: str = ""
    charset: str | None = None
    boundary: bytes | None = None


@lru_cache(64)
def parse_content_type(header: bytes) -> ContentType:
    """Of a request, or of a part of a form."""
    media_type, parameters = parse_options_header(header)
    return ContentType(
        media_type.decode("latin-1").strip().lower(),
        parameters.get(b"charset", b"").decode("latin-1") or None,
        parameters.get(b"boundary"),
    )


@lru_cache(64)
def negotiate(accept: bytes) -> str:
    """The format of predictions that the client likes best."""
    wishes = accept.decode("latin-1").strip().lower() or "*/*"
    try:
        best: str = mimeparse.best_match(_OFFERS[::-1], wishes)
    except mimeparse.MimeTypeParseException:
        best = ""
    if not best:
        detail = f"Accept must list media types, and allow one of {', '.join(_OFFERS)}."
        raise UnsupportedError("unsupported_accept", detail)
    return best
