"""Splits a multipart form as it arrives. Starlette's parser keeps files where no worker can go."""

from typing import NamedTuple

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from app.api.transport.media_types import ContentType, parse_content_type
from app.errors import InvalidError, TooLargeError, UnreadableError

MAX_FIELDS = 50_000  # `features` may name every column of a wide table
MAX_FIELDS_FOR_PREDICTING = 1100  # whose key may be public
MAX_FIELD_BYTES = 4 << 20  # of all fields together

_MAX_BOUNDARY_BYTES = 200
_MAX_PARAMETERS = 32  # in one part's headers


class _Header(NamedTuple):
    """Of a part. The parser gives both name and value in pieces."""

    name: bytearray
    value: bytearray


class Form:
    """`parse` gives the bytes of the part `file`; the other parts become `pairs`."""

    def __init__(self, boundary: bytes | None, max_fields: int) -> None:
        if not boundary or len(boundary) > _MAX_BOUNDARY_BYTES:
            raise _unreadable("its Content-Type names no usable boundary")
        self.pairs: list[tuple[str, str]] = []
        self.has_file = False
        self.filename: str | None = None
        self.file_type = ContentType()
        self._max_fields = max_fields
        self._file_pieces: list[bytes] = []
        self._field_bytes = 0
        self._ended = False
        # Of the part that is being read.
        self._headers: list[_Header] = []
        self._name = ""
        self._value = bytearray()
        self._parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._headers.clear,
                "on_header_begin": self._begin_header,
                "on_header_field": self._add_to_header_name,
                "on_header_value": self._add_to_header_value,
                "on_headers_finished": self._begin_content,
                "on_part_data": self._add_to_content,
                "on_part_end": self._end_part,
                "on_end": self._end,
            },
        )

    def parse(self, pieces: list[bytes]) -> list[bytes]:
        """Takes the body's next pieces, and returns what they hold of the file."""
        try:
            for piece in pieces:
                self._parser.write(piece)
        except FormParserError:
            raise _unreadable("it does not follow multipart/form-data") from None
        file_pieces, self._file_pieces = self._file_pieces, []
        return file_pieces

    def finish(self) -> None:
        """Refuses a form that was cut short, whose table would pass for a whole one."""
        if not self._ended:
            raise _unreadable("it ends before its last boundary")

    def _begin_header(self) -> None:
        self._headers.append(_Header(bytearray(), bytearray()))

    def _add_to_header_name(self, data: bytes, start: int, end: int) -> None:
        self._headers[-1].name.extend(data[start:end])

    def _add_to_header_value(self, data: bytes, start: int, end: int) -> None:
        self._headers[-1].value.extend(data[start:end])

    def _begin_content(self) -> None:
        headers = {bytes(name).lower(): bytes(value) for name, value in self._headers}
        disposition = headers.get(b"content-disposition", b"")
        if sum(value.count(b";") for value in headers.values()) > _MAX_PARAMETERS:
            raise _unreadable("one of its parts has too many parameters")
        _, parameters = parse_options_header(disposition)
        if b"name" not in parameters:
            raise _unreadable("one of its parts has no name")
        self._name = parameters[b"name"].decode(errors="replace")
        filename = parameters.get(b"filename", b"").decode(errors="replace")
        if self._name == "file":
            if self.has_file:
                raise InvalidError("repeated_option", "Send one part named file.", "file")
            self.has_file = True
            self.filename = filename or None
            self.file_type = parse_content_type(headers.get(b"content-type", b""))
        elif filename not in ("", "blob"):  # a browser's name for a value sent as a Blob
            detail = f"The table goes in the part named file, not in {self._name[:80]!r}."
            raise InvalidError("unknown_option", detail, self._name[:80])

    def _add_to_content(self, data: bytes, start: int, end: int) -> None:
        if self._name == "file":
            self._file_pieces.append(data[start:end])
        else:
            self._count_field_bytes(end - start)
            self._value += data[start:end]

    def _end_part(self) -> None:
        if self._name == "file":
            return
        self._count_field_bytes(len(self._name))
        try:
            self.pairs.append((self._name, self._value.decode()))
        except UnicodeDecodeError:
            raise _unreadable(f"the field {self._name[:80]!r} is not UTF-8") from None
        self._value.clear()

    def _end(self) -> None:
        self._ended = True

    def _count_field_bytes(self, size: int) -> None:
        self._field_bytes += size
        if self._field_bytes > MAX_FIELD_BYTES or len(self.pairs) >= self._max_fields:
            detail = (
                f"This form takes {self._max_fields:,} fields of {MAX_FIELD_BYTES:,} bytes in all. "
                "The table goes in the part named file."
            )
            raise TooLargeError("form_too_large", detail)


def _unreadable(fault: str) -> UnreadableError:
    return UnreadableError("invalid_form", f"The form cannot be read: {fault}.")
