"""A model's record of how it was made, and its use by a request that has `like`."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from app.contract.documents import ModelDocument
from app.contract.options import CvOptions, FitOptions, TrainOptions
from app.contract.options.like import Record, Values, inherit, like_of
from app.model.model import Model
from app.runtime.version import ridgeline_version
from app.workers.upload import Upload

FindRecord = Callable[[str], Record]  # by a model's id or an alias

_MAX_NAME_LENGTH = 255


class WhichRecord(NamedTuple):
    """A fit's question to the serving process."""

    reference: str


def with_like(
    upload: Upload, kind: type[TrainOptions], find: FindRecord, sent: Values, has_table: bool
) -> Values:
    """The options sent, and those that `like` adds."""
    if (like := like_of(sent)) is None:
        return sent
    record = find(like)
    values = inherit(kind, sent, record, has_table)
    if "skip_rows" in values.keys() - sent.keys() and not _is_same_table(upload, record, values):
        del values["skip_rows"]  # in another file, those are other rows
    if upload.charset and "encoding" not in sent:
        values.pop("encoding", None)
    return values


def with_record(
    model: Model, options: FitOptions | CvOptions, upload: Upload, sha256: str | None
) -> Model:
    """With `request`, `data` and `version` in its document."""
    document = model.document.copy()
    request = options.model_dump(mode="json", exclude={"like"})
    defaults = _defaults(options, document) | {"encoding": upload.charset}
    request |= {name: value for name, value in defaults.items() if request[name] is None}
    if options.quantile and len(options.quantile) == 1:
        request["quantile"] = options.quantile[0]
    name, rows = options.source or upload.filename, document["rows"]
    document["request"] = request
    document["data"] = {
        "name": name and name[:_MAX_NAME_LENGTH],
        "sha256": None if options.source else sha256,
        "rows": rows["train"] + rows["test"] + rows["dropped"],
    }
    document["version"] = ridgeline_version()
    return replace(model, document=document)


def _is_same_table(upload: Upload, record: Record, values: Values) -> bool:
    """A JSON body holds the options too, so its bytes never recur, and nothing can be told."""
    if "source" in values:
        return bool(values["source"] == record.request.get("source"))
    return upload.holds_options or upload.sha256() == record.sha256


def _defaults(options: FitOptions | CvOptions, document: ModelDocument) -> Values:
    """What options that were left unset came to. What a search chose is a result, and stays out."""
    params, cv = dict(document["params"]), document["cv"]
    defaults = {name: params.get(name) for name in ("quantile", "power", "positive")}
    if options.formula is None:
        defaults["target"] = document["target"]
    if isinstance(options, CvOptions):
        assert cv is not None
        defaults["scoring"] = cv["scoring"]
        # Left unset, the first runs of time are joined until they hold every class.
        if not (options.time and "classes" in document):
            defaults["folds"] = cv["folds"]
    elif cv is None and not options.by_lambdas:
        taken = filter(options.family.takes, ("alpha", "l1_ratio"))
        defaults |= {name: params[name] for name in taken}
    return defaults
