"""What workers do. Each task goes from bytes to bytes, and touches no store."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from app.contract.json_text import to_json
from app.contract.options import CvOptions, FitOptions, PredictOptions, ScoreOptions
from app.errors import InvalidError
from app.model import predicting
from app.model.model import Model
from app.model.scoring import score as score_table
from app.store.format import Packed, pack
from app.tables import RawTable, open_source, write_table
from app.workers.upload import JSON, Upload, required

_PROGRESS_SECONDS = 0.1

TrainKind = type[FitOptions] | type[CvOptions]


class Setup(NamedTuple):
    """The settings that a fit needs."""

    max_bytes: int
    data_root: str | None
    scheduler: str | None


class Trained(NamedTuple):
    model: Packed
    document: bytes


def prepare_to_fit() -> None:
    from app.training.train import warm_up  # never in the serving process

    warm_up()


def prepare_to_help() -> None:
    """Helpers load what they need when they first need it."""


def fit(tell: Callable[[float], None], upload: Upload, kind: TrainKind, setup: Setup) -> Trained:
    from app.training.train import train

    tell(0.0)
    table, options = open_training(upload, kind, setup)
    if options.source is not None and setup.data_root is not None:
        tables: list[Any] = [open_source(setup.data_root, options.source, options)]
    else:
        tables = [required(table)]
    del table  # `train` takes the only reference, so that it can free the table early
    model = train(tables.pop, options, _sparingly(tell), setup.scheduler)
    return Trained(pack(model), to_json(model.document))


def open_training(
    upload: Upload, kind: TrainKind, setup: Setup
) -> tuple[RawTable | None, FitOptions | CvOptions]:
    table, options = upload.open(kind, setup.max_bytes)
    check_source(options, table is not None, setup)
    return table, options


def check_source(options: FitOptions | CvOptions, has_table: bool, setup: Setup) -> None:
    if options.source is None:
        if not has_table:
            required(None)
    elif has_table:
        raise InvalidError("conflicting_options", "Send a table or a source, not both.", "source")
    elif setup.data_root is None:
        detail = "This server reads no source. Send the table, or set RIDGELINE_DATA_ROOT."
        raise InvalidError("source_disabled", detail, "source")


def predict(find: Callable[[str], Model], upload: Upload, wanted: str, max_bytes: int) -> bytes:
    table, options = upload.open(PredictOptions, max_bytes)
    return predictions(find(options.model_id), table, options, wanted)


def predictions(
    model: Model, table: RawTable | None, options: PredictOptions, media_type: str
) -> bytes:
    answer = predicting.predict(model, required(table), options)
    return (
        to_json(answer)
        if media_type == JSON
        else write_table(predicting.as_columns(answer), media_type)
    )


def score(model: Model, upload: Upload, max_bytes: int) -> bytes:
    table, options = upload.open(ScoreOptions, max_bytes)
    return to_json({"metrics": score_table(model, required(table), options)})


def path(model: Model) -> bytes:
    return to_json(model.path_document())


def _sparingly(tell: Callable[[float], None]) -> Callable[[float], None]:
    due = time.monotonic() + _PROGRESS_SECONDS

    def progress(share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_SECONDS
            tell(float(share))

    return progress
