"""Predictions for a source, written to a file part by part, so that memory does not grow."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from app.contract.json_text import to_json
from app.contract.options import PredictOptions
from app.contract.predictions import ROW_FIELDS, Usage
from app.model.answer_table import as_columns, null_rows
from app.model.model import Model
from app.model.predicting import Batch, predict_data_rows
from app.model.watching import range_warnings
from app.tables import Source
from app.tables.conforming import layout_of
from app.tables.names import ColumnFinder
from app.tables.places import RowMap
from app.tables.writing import TableWriter
from app.workers.upload import JSON

_PART_CELLS = 1_000_000  # a cell may become a Python object of some hundred bytes
_GROWING_FIELDS = (*ROW_FIELDS, "kept", "errors")


def write_predictions(
    model: Model, source: Source, options: PredictOptions, media_type: str, path: Path, warns: bool
) -> Batch:
    """Returns what was noticed in all the rows, without their predictions."""
    usage, far_out = Usage(""), Counter[str]()

    def answers() -> Iterator[dict[str, Any]]:
        nonlocal usage
        for batch in _batches(model, source, options):
            errors = batch.answer.get("errors", ())
            for error, row in zip(errors, null_rows(batch.answer), strict=False):
                error["row"] = usage.rows + row  # a row's number in its file would be ambiguous
            usage = batch.usage.plus(usage)
            far_out.update(batch.far_out)
            yield batch.answer

    with path.open("wb") as file:
        if media_type == JSON:
            with tempfile.TemporaryFile(dir=path.parent) as scratch:
                document = _GrowingDocument(scratch)
                for answer in answers():
                    document.add(answer)
                warned = {"warnings": range_warnings(far_out)} if far_out and warns else {}
                document.write(file, warned)
        else:
            with closing(TableWriter(file, media_type, {"model_id": model.id})) as writer:
                for answer in answers():
                    writer.write(as_columns(answer))
    return Batch({}, usage, far_out)


def _batches(model: Model, source: Source, options: PredictOptions) -> Iterator[Batch]:
    source = source.having(model.required.names)
    keep = options.keep or []
    if "*" in keep and "*" not in source.names:
        keep = list(source.names)
    keep = ColumnFinder(source.names).find_all(keep, "keep")
    options = options.model_copy(update={"keep": keep})
    names = list(dict.fromkeys([*model.required.names, *keep])) or source.names[:1]
    for piece in source.data_pieces(names, _PART_CELLS):
        with piece.opened(options) as raw:
            raw.expect_layout(layout_of(raw, model.required))
            row_map = RowMap(raw.removed, None, piece.first_row, piece.part.file_name)
            batch = predict_data_rows(model, raw, options, row_map)
        yield batch


class _GrowingDocument:
    """A JSON document whose lists grow side by side. Their pieces wait in a file."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._fixed: dict[str, Any] = {}
        self._fields: dict[str, Any] = {}  # a list of pieces, or an object of such lists

    def add(self, answer: dict[str, Any]) -> None:
        for name, value in answer.items():
            if name not in _GROWING_FIELDS:
                self._fixed[name] = value
            elif isinstance(value, dict):
                for key, values in value.items():
                    self._add(self._fields.setdefault(name, {}).setdefault(key, []), values)
            else:
                self._add(self._fields.setdefault(name, []), value)

    def write(self, file: IO[bytes], more: dict[str, Any]) -> None:
        file.write(to_json(self._fixed | more)[:-1] + b",")
        self._write_members(file, self._fields)
        file.write(b"}")

    def _add(self, pieces: list[range], values: Any) -> None:
        start = self._scratch.tell()
        if length := self._scratch.write(to_json(values)[1:-1]):
            pieces.append(range(start, start + length))

    def _write_members(self, file: IO[bytes], members: dict[str, Any]) -> None:
        for at, (name, value) in enumerate(members.items()):
            file.write((b"," if at else b"") + to_json(name) + b":")
            if isinstance(value, dict):
                file.write(b"{")
                self._write_members(file, value)
                file.write(b"}")
            else:
                self._write_list(file, value)

    def _write_list(self, file: IO[bytes], pieces: list[range]) -> None:
        file.write(b"[")
        for at, piece in enumerate(pieces):
            self._scratch.seek(piece.start)
            file.write((b"," if at else b"") + self._scratch.read(len(piece)))
        file.write(b"]")
