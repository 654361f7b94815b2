"""`like`: the options that a request takes over from an earlier model's."""

from typing import Any, NamedTuple

from pydantic import BaseModel

from app.contract.documents import ModelDocument
from app.contract.families import AUTO_FOR_AMOUNTS, AUTO_FOR_CLASSES, FAMILIES
from app.contract.options.parsing import parse_options
from app.contract.options.training import CvOptions, NameOrAuto, TrainOptions
from app.contract.options.values import Text, as_list
from app.errors import ConflictError

Values = dict[str, Any]

# An option that is sent takes the place of these recorded ones, with which it would conflict.
_REPLACES = {
    "formula": ("target", "features", "shape"),
    "target": ("formula", "positive"),
    "features": ("formula", "exclude"),
    "groups": ("time",),
    "time": ("groups",),
    "alpha": ("lambda1", "lambda2"),
    "l1_ratio": ("lambda1", "lambda2"),
    "lambda1": ("alpha", "l1_ratio"),
    "lambda2": ("alpha", "l1_ratio"),
    "cluster": ("se",),
    "se": ("cluster",),
}
_PENALTY = ("alpha", "alphas", "l1_ratio", "lambda1", "lambda2")
_OF_ONE_MODEL = (*_PENALTY, "scoring")  # their meaning changes with the model
_FOR_SOME_MODELS = ("quantile", "power", "positive", "penalty_factors", "bounds", "exposure")
_AUTO_FAMILIES = [FAMILIES[name] for name in (*AUTO_FOR_AMOUNTS, AUTO_FOR_CLASSES)]


class _Like(BaseModel):
    like: Text | None


class _Models(BaseModel):
    model: list[NameOrAuto]


class Record(NamedTuple):
    """What `like` needs of a model."""

    request: Values
    as_fit: Values  # the request to `/fit` that gives the model which was chosen
    target: str
    sha256: str | None

    @classmethod
    def of(cls, document: ModelDocument) -> Record:
        """Refuses a model of format 1."""
        if "request" not in document:
            detail = (
                "This model was trained before Ridgeline recorded requests, so like cannot repeat "
                "it. Send the options themselves; its params and features show most of them."
            )
            raise ConflictError("no_request", detail, "like")
        request = {name: value for name, value in document["request"].items() if value is not None}
        as_fit = _as_fit(request, document) if "select" in request else request
        return cls(request, as_fit, document["target"], document["data"]["sha256"])


def like_of(sent: Values) -> str | None:
    """The id or the alias that these options name."""
    return parse_options(_Like, {"like": sent.get("like")}).like


def inherit(kind: type[TrainOptions], sent: Values, record: Record, has_table: bool) -> Values:
    """The options sent, and the recorded ones that go with them. A null undoes a recorded one."""
    recorded = dict(record.request if kind is CvOptions else record.as_fit)
    if "formula" in recorded and sent.get("target") == record.target and "features" not in sent:
        sent = {name: value for name, value in sent.items() if name != "target"}  # as with X and y
    for option in (name for name, value in sent.items() if value is not None):
        if option != "target" or sent[option] != record.target:
            recorded = _without(recorded, _REPLACES.get(option, ()))
    if sent.get("shape") == "auto":
        recorded.pop("formula", None)
    if sent.get("model") is not None:
        recorded = _for_models(sent["model"], recorded)
    if has_table:
        recorded.pop("source", None)
    values = {name: value for name, value in recorded.items() if name in kind.model_fields} | sent
    if values.get("formula") is None and values.get("target") is None:
        values["target"] = record.target
    return values


def _as_fit(request: Values, document: ModelDocument) -> Values:
    family, params = FAMILIES[document["model"]], document["params"]
    chosen = _for_models(document["model"], _without(request, _PENALTY))
    chosen["model"] = document["model"]
    if family.penalised:
        chosen["alpha"] = params["alpha"]
    if family.takes("l1_ratio"):
        chosen["l1_ratio"] = params["l1_ratio"]
    role = request.get("groups") or request.get("time")
    if "groups" in request and request.get("se") != "classical":
        chosen.setdefault("cluster", request["groups"])
    if role and role != chosen.get("cluster") and "features" not in request:
        chosen["exclude"] = [*request.get("exclude", ()), role]
    if request.get("shape") == "auto" and document.get("formula"):
        chosen = _without(chosen, ("target", "features")) | {"formula": document["formula"]}
    return chosen


def _for_models(wanted: Any, recorded: Values) -> Values:
    """Without the options that were meant for other models."""
    names = parse_options(_Models, {"model": as_list(wanted)}).model
    if names == as_list(recorded["model"]):
        return recorded
    families = [FAMILIES[name] for name in names if name != "auto"]
    unsuited = [
        option
        for option in _FOR_SOME_MODELS
        if not any(family.takes(option) for family in families or _AUTO_FAMILIES)
    ]
    return _without(recorded, (*_OF_ONE_MODEL, *unsuited))


def _without(values: Values, names: tuple[str, ...]) -> Values:
    return {name: value for name, value in values.items() if name not in names}
