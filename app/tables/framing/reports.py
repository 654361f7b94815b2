"""Tells the user what was left out of a table."""

from collections.abc import Iterator, Sequence
from typing import Any

from app.contract.columns import Reason, Skipped
from app.contract.documents import Notice
from app.tables.framing.parts import Framed, Piece
from app.tables.raw import RawTable

_NAMED = 8  # rows; the others are counted
_WORDS: dict[Reason, str] = {
    "title": "above the table",
    "units": "units or more of the header",
    "note": "a note",
    "total": "a total of other rows",
    "skip_rows": "named in skip_rows",
}


def skipped_rows(raw: RawTable, piece: Piece) -> list[Skipped]:
    """What `/columns` says was skipped."""
    skipped = [
        Skipped(reason="title", row=None, line=line, text=text) for line, text in raw.origin.titles
    ]
    lines = [place.line for place in raw.places()] if raw.places and piece.left_out else None
    for row, reason, text in piece.left_out:
        line = lines[row] if lines else None
        skipped.append(Skipped(reason=reason, row=row, line=line, text=text))
    return skipped


def framing_notices(framed: Sequence[Framed[Any]]) -> Iterator[Notice]:
    """A model's warnings about the rows, the header and the sheet."""
    rows = [phrase for each in framed for phrase in _phrases(each)]
    if rows:
        message = f"Left out, as not data: {'; '.join(rows[:_NAMED])}"
        if len(rows) > _NAMED:
            message += f"; and {len(rows) - _NAMED:,} more"
        yield Notice(code="skipped_rows", message=message + ".", columns=[])
    origin = framed[0].origin
    if origin.doubted_names:
        message = (
            "The first row holds values like the others, so it was read as data and the columns "
            "are called x0, x1 and so on. If it holds names, set header to true."
        )
        yield Notice(code="no_header", message=message, columns=[])
    if origin.passed_sheets:
        message = (
            f"The sheet {origin.sheet!r} was read, and not the much smaller "
            f"{list(origin.passed_sheets)!r:.200} before it. To choose, set sheet."
        )
        yield Notice(code="other_sheets", message=message, columns=[])


def _phrases(framed: Framed[Any]) -> Iterator[str]:
    piece = framed.piece
    where = "" if piece.part.file_name is None else f" of {piece.part.file_name!r}"
    for line, text in framed.origin.titles:
        yield f"line {line}{where}, {text!r} ({_WORDS['title']})"
    for row, reason, text in piece.left_out:
        quoted = f", {text!r}" if text else ""
        yield f"row {piece.first_row + row}{where}{quoted} ({_WORDS[reason]})"
