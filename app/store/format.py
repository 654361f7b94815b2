"""A model as a file: versioned plain data in joblib's format, followed by its SHA-256.

No class of ours or of scikit-learn is pickled, so neither a rename nor an upgrade breaks a file.
All but the arrays is JSON text, which joblib's pure-Python pickler takes in one step.
"""

import hashlib
import io
import time
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np
import orjson

from app.contract.documents import ModelDocument
from app.contract.json_text import to_json
from app.design.encoding import Design
from app.design.expansion import Expansion, PlainColumns
from app.design.inputs import Inputs
from app.design.products import Products
from app.errors import ConflictError
from app.model.intervals import EmpiricalIntervals, Intervals, RateIntervals, StudentIntervals
from app.model.listing import abridged
from app.model.model import Model, Path, Sample, Several
from app.model.profile import Profile
from app.model.response_kinds import response_of
from app.store.features import features_from_plain, features_to_plain
from app.store.levels import LevelPacker, levels_from_plain
from app.store.plain_data import load_plain_data
from app.store.records import Entry
from app.store.summaries import entry_of
from app.tables.table import Field, Schema

VERSION = 2
_DIGEST_BYTES = 32
_INTERVALS = {"student": StudentIntervals, "empirical": EmpiricalIntervals, "rate": RateIntervals}


class Packed(NamedTuple):
    """All that storing a model takes."""

    entry: Entry
    content: bytes


def pack(model: Model) -> Packed:
    stored_at = time.time_ns() // 1000
    file = io.BytesIO()
    joblib.dump({"format": VERSION, "stored_at": stored_at, **_plain(model)}, file, protocol=5)
    file.write(hashlib.sha256(file.getvalue()).digest())
    return Packed(entry_of(model.document, stored_at), file.getvalue())


def unpack(model_id: str, content: bytes) -> Model:
    data, document = _verified(model_id, content)
    if data["format"] == 1:
        data = _from_format_1(data)
    text = orjson.loads(data["text"])
    schema = Schema(tuple(_field(field) for field in text["fields"]))
    levels_of = partial(levels_from_plain, arrays=data.get("packed_levels", ()))
    inputs = Inputs(schema, tuple(map(levels_of, text["levels"])), data["gaps"])
    expansion: Expansion = PlainColumns(inputs)
    if "features" in text:
        features = features_from_plain(text["features"], data["learnt"], inputs, levels_of)
        expansion = Products(inputs, features)
    intervals = data["intervals"]
    exposure = _field(text["exposure"]) if "exposure" in text else None
    return Model(
        document=document,
        design=Design(expansion, data["means"]),
        response=response_of(_field(text["target"]), exposure, document),
        coefficients=data["coefficients"],
        baseline=data["baseline"],
        sample=Sample(**data["sample"]),
        path=data["path"] and Path(terms=text["path_terms"], **data["path"]),
        intervals=intervals and _INTERVALS[intervals.pop("kind")](**intervals),
        profile=Profile(**data["profile"]) if data.get("profile") else None,
        several=data.get("several") and Several(**data["several"]),
        has_term=data.get("has_term"),
    )


def read_entry(model_id: str, content: bytes) -> Entry:
    """What the catalogue holds of a model, from its file alone."""
    data, document = _verified(model_id, content)
    return entry_of(document, data["stored_at"])


def damaged(model_id: str, fault: str) -> ConflictError:
    detail = f"The file of model {model_id} {fault}. Restore it from a backup, or delete the model."
    return ConflictError("model_damaged", detail)


def _plain(model: Model) -> dict[str, Any]:
    design, path, intervals = model.design, model.path, model.intervals
    packer = LevelPacker(model.is_large)
    categories = zip(design.schema.categories, design.expansion.inputs.levels, strict=True)
    text: dict[str, Any] = {
        "fields": [field._asdict() for field in design.schema.fields],
        "levels": [packer.stored(levels, field.folds_levels) for field, levels in categories],
        "target": model.response.field._asdict(),
        "path_terms": path and path.terms,
    }
    if model.response.exposure is not None:
        text["exposure"] = model.response.exposure._asdict()
    learnt: list[dict[str, Any]] = []
    if isinstance(design.expansion, Products):
        text["features"], learnt = features_to_plain(design.expansion.features, packer)
    kind = next((name for name, kind in _INTERVALS.items() if type(intervals) is kind), None)
    return {
        "document": to_json(
            abridged(model.document) if model.is_large else model.document
        ).decode(),
        "text": to_json(text).decode(),
        "gaps": design.expansion.inputs.gaps,
        "learnt": learnt,
        "packed_levels": packer.arrays,
        "has_term": model.has_term,
        "means": design.means,
        "coefficients": model.coefficients,
        "baseline": float(model.baseline),
        "several": model.several and _numbers(model.several),
        "sample": _numbers(model.sample),
        "path": path and _numbers(path),
        "intervals": intervals and {"kind": kind, **_numbers(intervals)},
        "profile": model.profile and vars(model.profile),
    }


def _from_format_1(data: dict[str, Any]) -> dict[str, Any]:
    """Its intervals from held-out errors had one width, and were centred on the prediction."""
    old = data["intervals"]
    if old is None or old["kind"] != "conformal":
        return data
    widths, rows = old["errors"][:, None], old["rows"]
    intervals = {
        "kind": "empirical",
        "coverages": old["shares"] * rows / (rows + 1),
        "knots": np.zeros(1),
        "lower_errors": -widths,
        "upper_errors": widths,
        "rows": rows,
    }
    return data | {"intervals": intervals}


def _field(stored: dict[str, Any]) -> Field:
    """JSON has turned the tuples of a field into lists."""
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
    }
    return Field(**values)


def _numbers(part: Sample | Path | Several | Intervals) -> dict[str, Any]:
    """A part's arrays and scalars. Its lists of names are kept as text."""
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in vars(part).items()
        if not isinstance(value, list)
    }


def _verified(model_id: str, content: bytes) -> tuple[dict[str, Any], ModelDocument]:
    # Checked before loading, since a damaged pickle can do anything.
    if hashlib.sha256(memoryview(content)[:-_DIGEST_BYTES]).digest() != content[-_DIGEST_BYTES:]:
        raise damaged(model_id, "does not match its checksum")
    data = load_plain_data(content)
    if data["format"] > VERSION:
        detail = f"Model {model_id} was stored by a newer Ridgeline. Upgrade this one to use it."
        raise ConflictError("model_too_new", detail)
    document = orjson.loads(data["document"])
    if document["id"] != model_id:
        raise damaged(model_id, "holds another model")
    return data, document
