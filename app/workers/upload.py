"""A table and its options as they arrived, and the one way in which they are opened."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from app.contract.options import ReadOptions, parse_options
from app.contract.options.pairs import Pairs, given_values
from app.errors import InvalidError, UnavailableError
from app.tables import RawTable, open_file, open_json
from app.tables.formats.text import GZIP_MAGIC, gunzip

JSON = "application/json"

Values = dict[str, Any]  # options, not yet validated
Complete = Callable[[Values, bool], Values]  # adds to those sent, given whether a table was


class Upload(NamedTuple):
    """A request's table, not yet read. It is small enough to be sent to a worker."""

    content: bytes | Path | None  # a large one is a file in the spool
    media_type: str | None
    pairs: Pairs = ()  # from the query and the form
    holds_options: bool = False  # a JSON body does; a JSON file in a form does not
    filename: str | None = None
    charset: str | None = None

    def open[Reading: ReadOptions](
        self, kind: type[Reading], max_bytes: int, complete: Complete | None = None
    ) -> tuple[RawTable | None, Reading]:
        """The table, if there is one, and the options. It may unpack to `max_bytes`."""
        if self.content is None:
            return None, self.options(kind, {}, complete, has_table=False)
        if self.holds_options:
            keeps_ragged = ("on_error", "null") in self.pairs
            table, values = open_json(self.unpacked(max_bytes), max_bytes, keeps_ragged)
            return table, self.options(kind, values, complete, has_table=table is not None)
        options = self.options(kind, {}, complete, has_table=True)
        content = _still_there(self.content) if isinstance(self.content, Path) else self.content
        table = open_file(content, self.media_type, self.filename, options, max_bytes, self.charset)
        return table, options

    def options[Reading: ReadOptions](
        self, kind: type[Reading], values: Values, complete: Complete | None, has_table: bool
    ) -> Reading:
        """Those of the query and the form, together with the `values` of a JSON body."""
        if self.pairs:
            values = given_values(kind, self.pairs, values)
        return parse_options(kind, values if complete is None else complete(values, has_table))

    def sha256(self) -> str | None:
        """Of the file, or of the JSON body, as it arrived."""
        if isinstance(self.content, Path):
            with _still_there(self.content).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        return None if self.content is None else hashlib.sha256(self.content).hexdigest()

    def unpacked(self, max_bytes: int) -> bytes:
        """The content in memory, and no longer gzipped."""
        content = self.content or b""
        if isinstance(content, Path):
            content = _still_there(content).read_bytes()
        if content.startswith(GZIP_MAGIC):
            return bytes(gunzip(pa.py_buffer(content), max_bytes))
        return content


def required(table: RawTable | None) -> RawTable:
    """Refuses a request that has no table."""
    if table is None:
        raise missing_table()
    return table


def missing_table() -> InvalidError:
    """The error for a request that has no table."""
    detail = (
        "The request has no table. Send JSON with data or X, a form with the part file, "
        "or a file as the body."
    )
    return InvalidError("missing_table", detail)


def _still_there(path: Path) -> Path:
    if not path.exists():
        detail = "The server's temporary folder was emptied while the upload waited. Send it again."
        raise UnavailableError("upload_lost", detail)
    return path
