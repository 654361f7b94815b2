"""The helpers' tasks that check a stored model against a new table."""

from app.contract.json_text import to_json
from app.contract.options import ReadOptions, ScoreOptions
from app.model import drift as drifting
from app.model import scoring
from app.model.response import Classes
from app.model.segments import BY_PREDICTION
from app.report.plots import PictureFormat
from app.tables.names import level_text
from app.workers.helpers import Answer, FindModel
from app.workers.upload import Upload, required


def score(
    find_model: FindModel,
    model_id: str,
    upload: Upload,
    max_bytes: int,
    picture_format: PictureFormat | None,
) -> Answer:
    """A model's metrics on a labelled table, or the picture of its segments."""
    table, options = upload.open(ScoreOptions, max_bytes)
    model = find_model(model_id)
    if picture_format is None:
        other = None if options.against is None else find_model(options.against)
        return Answer(to_json(scoring.score(model, required(table), options, other)))
    from app.report.plots.checks import draw_segments  # loads matplotlib

    by, response = options.by or BY_PREDICTION, model.response
    score = scoring.score(model, required(table), options.model_copy(update={"by": by}))
    target = f"Mean {response.field.name}"
    if isinstance(response, Classes):
        label = response.labels[response.shown if response.output_names else 1]
        target = f"Share of {response.field.name} = {level_text(label)}"
    return Answer(draw_segments(score["segments"], by, target, picture_format))


def drift(
    find_model: FindModel,
    model_id: str,
    upload: Upload,
    max_bytes: int,
    picture_format: PictureFormat | None,
) -> Answer:
    """How a table differs from a model's training table, as numbers or as a picture."""
    table, options = upload.open(ReadOptions, max_bytes)
    found = drifting.drift(find_model(model_id), required(table), options)
    if picture_format is None:
        return Answer(to_json(found))
    from app.report.plots.checks import draw_drift  # loads matplotlib

    return Answer(draw_drift(found, picture_format))
