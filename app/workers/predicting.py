"""The answer of `/predict`, whether the serving process makes it or a worker."""

import json
from typing import NamedTuple

from app.contract.json_text import to_json
from app.contract.options import PredictOptions
from app.contract.predictions import MODEL_HEADER, WARNINGS_HEADER
from app.errors import ForbiddenError
from app.model import predicting
from app.model.answer_table import as_columns
from app.model.model import Model
from app.model.watching import range_warnings
from app.store.faults import disk_faults
from app.tables import RawTable, open_source, write_table
from app.workers.helpers import Answer, FindModel
from app.workers.reservation import SPOOL
from app.workers.sources import write_predictions
from app.workers.tasks import FitSettings, check_source
from app.workers.upload import JSON, Upload, required

_MAX_HEADER_BYTES = 2000  # proxies refuse an answer whose headers pass 4 kB
_MAX_NAME_LENGTH = 150  # so that one warning always fits, however its letters are escaped


class Client(NamedTuple):
    """What a request says of whom it is from."""

    media_type: str  # that it accepts
    has_full_access: bool  # a key that may only predict learns nothing of the training data


def predict(find_model: FindModel, upload: Upload, client: Client, settings: FitSettings) -> Answer:
    """A worker's task."""
    table, options = upload.open(PredictOptions, settings.max_bytes)
    if options.source is None:
        return predictions(find_model(options.model_id), table, options, client)
    check_batch_source(options, table is not None, client, settings)
    assert settings.data_root is not None
    model = find_model(options.model_id)
    source, path = open_source(settings.data_root, options.source, options), find_model.new_file()
    with disk_faults(SPOOL):
        batch = write_predictions(
            model, source, options, client.media_type, path, warns=client.has_full_access
        )
    return Answer(path, _headers(model, batch, client), batch.usage)


def check_batch_source(
    options: PredictOptions, has_table: bool, client: Client, settings: FitSettings
) -> None:
    """With `keep`, a source's files could be read whole, so it takes a full key."""
    if not client.has_full_access:
        detail = "This key may not read a source. Send the table, or use one of RIDGELINE_API_KEYS."
        raise ForbiddenError("predict_only", detail, "source")
    check_source(options.source, has_table, settings)


def predictions(
    model: Model, table: RawTable | None, options: PredictOptions, client: Client
) -> Answer:
    """For an opened table. The serving process makes cheap ones itself."""
    batch = predicting.predict(model, required(table), options)
    if client.media_type != JSON:
        columns = as_columns(batch.answer)
        body = write_table(columns, client.media_type, {"model_id": model.id})
        return Answer(body, _headers(model, batch, client), batch.usage)
    if batch.far_out and client.has_full_access:
        batch.answer["warnings"] = range_warnings(batch.far_out)
    return Answer(to_json(batch.answer), {}, batch.usage)


def _headers(model: Model, batch: predicting.Batch, client: Client) -> dict[str, str]:
    """What a table has no place for. As JSON in ASCII, a column's name can break no header."""
    if client.media_type == JSON:
        return {}
    headers = {MODEL_HEADER: model.id}
    if batch.far_out and client.has_full_access:
        shown: list[object] = []
        for warning in range_warnings(batch.far_out):
            names = [name[:_MAX_NAME_LENGTH] for name in warning["columns"]]
            brief = {"code": warning["code"], "columns": names, "count": warning["count"]}
            if len(json.dumps([*shown, brief])) > _MAX_HEADER_BYTES:
                break
            shown.append(brief)
        headers[WARNINGS_HEADER] = json.dumps(shown)
    return headers
