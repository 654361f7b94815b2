"""Which predictions take so few milliseconds that the event loop may make them itself."""

from app.contract.options import PredictOptions
from app.model.intervals import StudentIntervals
from app.model.model import Model
from app.workers.upload import JSON, Upload

LIGHT_BYTES = 1 << 20
_LIGHT_TEXT_BYTES = 1 << 15
_LIGHT_CONTRIBUTION_BYTES = 1 << 13
_ARROW = "application/vnd.apache.arrow.stream"
_PACKED = (b"\x1f\x8b", b"PAR1", b"PK\x03\x04")  # gzip, Parquet and xlsx, whatever they are called


def is_light(upload: Upload) -> bool:
    content = upload.content
    if not isinstance(content, bytes):
        return content is None
    quick_to_read = upload.media_type in (JSON, _ARROW) or len(content) <= _LIGHT_TEXT_BYTES
    return quick_to_read and not content.startswith(_PACKED)


def asks_little(upload: Upload, model: Model, options: PredictOptions) -> bool:
    if options.interval and isinstance(model.intervals, StudentIntervals):
        return False  # these take scipy, and a product with a matrix of terms × terms
    content = upload.content
    return not (
        options.explain and isinstance(content, bytes) and len(content) > _LIGHT_CONTRIBUTION_BYTES
    )
