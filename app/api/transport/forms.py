"""Splits a multipart form as it arrives. Starlette's parser keeps files where no worker can go."""

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from app.api.transport.bodies import Sink
from app.errors import InvalidError, TooLargeError, UnreadableError

MAX_FIELDS = 50_000  # `features` may name every column of a wide table
MAX_FIELD_BYTES = 4 << 20  # of all fields together


class Form:
    """The part `file` goes to the sink; the other parts become `pairs`."""

    def __init__(self, content_type: bytes, sink: Sink) -> None:
        self.pairs: list[tuple[str, str]] = []
        self.has_file = False
        self.filename: str | None = None
        self.media_type: str | None = None
        self._sink = sink
        self._headers: list[tuple[bytearray, bytearray]] = []
        self._name = ""
        self._value = bytearray()
        self._field_bytes = 0
        self._ended = False
        boundary = parse_options_header(content_type)[1].get(b"boundary")
        if not boundary or len(boundary) > 200:
            raise _unreadable("its Content-Type names no usable boundary")
        self._parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._headers.clear,
                "on_header_begin": lambda: self._headers.append((bytearray(), bytearray())),
                "on_header_field": lambda data, a, b: self._headers[-1][0].extend(data[a:b]),
                "on_header_value": lambda data, a, b: self._headers[-1][1].extend(data[a:b]),
                "on_headers_finished": self._begin_part,
                "on_part_data": self._add,
                "on_part_end": self._end_part,
                "on_end": self._end,
            },
        )

    def write(self, piece: bytes) -> None:
        try:
            self._parser.write(piece)
        except FormParserError:
            raise _unreadable("it does not follow multipart/form-data") from None

    def finish(self) -> None:
        if not self._ended:  # or a table that was cut short would pass for a whole one
            raise _unreadable("it ends before its last boundary")

    def _begin_part(self) -> None:
        headers = {bytes(name).lower(): bytes(value) for name, value in self._headers}
        parameters = parse_options_header(headers.get(b"content-disposition"))[1]
        if b"name" not in parameters:
            raise _unreadable("one of its parts has no name")
        self._name = parameters[b"name"].decode(errors="replace")
        filename = parameters.get(b"filename", b"").decode(errors="replace")
        if self._name == "file":
            if self.has_file:
                raise InvalidError("repeated_option", "Send one part named file.", "file")
            self.has_file, self.filename = True, filename or None
            self.media_type = bare_type(headers.get(b"content-type", b"")) or None
        elif filename not in ("", "blob"):  # a browser's name for a value sent as a Blob
            detail = f"The table goes in the part named file, not in {self._name[:80]!r}."
            raise InvalidError("unknown_option", detail, self._name[:80])

    def _add(self, data: bytes, start: int, end: int) -> None:
        if self._name == "file":
            self._sink.add(data[start:end])
        else:
            self._count(end - start)
            self._value += data[start:end]

    def _end_part(self) -> None:
        if self._name == "file":
            return
        self._count(len(self._name))
        try:
            self.pairs.append((self._name, self._value.decode()))
        except UnicodeDecodeError:
            raise _unreadable(f"the field {self._name[:80]!r} is not UTF-8") from None
        self._value.clear()

    def _end(self) -> None:
        self._ended = True

    def _count(self, size: int) -> None:
        self._field_bytes += size
        if self._field_bytes > MAX_FIELD_BYTES or len(self.pairs) >= MAX_FIELDS:
            detail = (
                f"A form takes {MAX_FIELDS:,} fields of {MAX_FIELD_BYTES:,} bytes in all. "
                "The table goes in the part named file."
            )
            raise TooLargeError("form_too_large", detail)


def bare_type(content_type: bytes) -> str:
    return content_type.partition(b";")[0].strip().lower().decode("latin-1")


def _unreadable(fault: str) -> UnreadableError:
    return UnreadableError("invalid_form", f"The form cannot be read: {fault}.")
