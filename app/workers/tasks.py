"""What workers do. Each task goes from bytes to bytes, and touches no store."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from app.contract.json_text import to_json
from app.contract.options import CvOptions, FitOptions
from app.contract.options.like import Record
from app.errors import InvalidError
from app.model.listing import shown_document
from app.report.exports import ExportFormat, export_model
from app.report.plots import PictureFormat, Plot, PlotKind, plot_numbers, plot_picture
from app.store.format import Packed, pack
from app.tables import RawTable, open_source
from app.workers.helpers import Answer, FindModel
from app.workers.protocol import Ask
from app.workers.recording import FindRecord, WhichRecord, with_like, with_record
from app.workers.upload import Upload, missing_table, required

_PROGRESS_SECONDS = 0.1  # between two reports

TrainKind = type[FitOptions] | type[CvOptions]


class FitSettings(NamedTuple):
    """The settings that a fit needs."""

    max_bytes: int
    data_root: str | None
    scheduler: str | None


class Trained(NamedTuple):
    """A model as the store takes it, and as the client does."""

    model: Packed
    document: bytes


def warm_up_solvers() -> None:
    """Loads or compiles the kernels, so that no fit pays for that."""
    from app.training.train import warm_up  # never in the serving process

    warm_up()


def fit(ask: Ask, upload: Upload, kind: TrainKind, settings: FitSettings) -> Trained:
    """Trains a model. It reports its progress, up to 1, and may ask for a `WhichRecord`."""
    from app.training.train import train  # never in the serving process

    table, options = open_training(upload, kind, settings, lambda like: ask(WhichRecord(like)))
    if options.source is not None and settings.data_root is not None:
        tables: list[Any] = [open_source(settings.data_root, options.source, options)]
    else:
        tables = [required(table)]
    del table  # `train` takes the only reference, so that it can free the table early
    with ThreadPoolExecutor(1) as beside:
        is_large = isinstance(upload.content, Path)
        sha256 = beside.submit(upload.sha256).result if is_large else upload.sha256
        model = train(tables.pop, options, _throttled(ask), settings.scheduler)
    model = with_record(model, options, upload, sha256())
    return Trained(pack(model), to_json(model.document))


def open_training(
    upload: Upload, kind: TrainKind, settings: FitSettings, find: FindRecord
) -> tuple[RawTable | None, FitOptions | CvOptions]:
    """A fit's table and options. There is no table if the options name a source."""
    table, options = upload.open(kind, settings.max_bytes, partial(with_like, upload, kind, find))
    check_source(options.source, table is not None, settings)
    return table, options


def check_training(
    find_model: FindModel, upload: Upload, kind: TrainKind, settings: FitSettings
) -> Answer:
    """Raises what opening a fit's request would."""
    open_training(upload, kind, settings, lambda like: Record.of(find_model(like).document))
    return Answer(b"")


def check_source(source: str | None, has_table: bool, settings: FitSettings) -> None:
    """A request needs either a table or a source that this server can read."""
    if source is None:
        if not has_table:
            raise missing_table()
    elif has_table:
        raise InvalidError("conflicting_options", "Send a table or a source, not both.", "source")
    elif settings.data_root is None:
        detail = "This server reads no source. Send the table, or set RIDGELINE_DATA_ROOT."
        raise InvalidError("source_disabled", detail, "source")


def document(find_model: FindModel, model_id: str, full_access: bool) -> Answer:
    """A large model's document."""
    return Answer(to_json(shown_document(find_model(model_id), full_access)))


def plot(
    find_model: FindModel,
    model_id: str,
    kind: PlotKind,
    columns: Sequence[str],
    output: str | None,
    format: PictureFormat | None,
) -> Answer:
    """A large model's plot: its picture, or without a `format` its numbers."""
    numbers = plot_numbers(find_model(model_id).showing(output), kind, columns)
    return Answer(to_json(numbers) if format is None else plot_picture(numbers, format))


def path(find_model: FindModel, model_id: str) -> Answer:
    """A model's coefficients at each alpha."""
    return Answer(to_json(find_model(model_id).path_document()))


def draw(_: FindModel, plot: Plot, format: PictureFormat) -> Answer:
    """A plot as a picture."""
    return Answer(plot_picture(plot, format))


def export(
    find_model: FindModel, model_id: str, format: ExportFormat, output: str | None
) -> Answer:
    """A model in another program's format."""
    return Answer(export_model(find_model(model_id).showing(output), format))


def _throttled(report: Ask) -> Callable[[float], None]:
    due = time.monotonic() + _PROGRESS_SECONDS

    def progress(share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_SECONDS
            report(float(share))

    return progress
