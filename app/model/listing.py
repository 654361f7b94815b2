"""The parts of a document that list every level, which a large model keeps only as arrays.

A model is *large* if it has very many levels. It is stored with an abridged document, so that it
loads at once, and a helper makes the whole one for whoever asks.
"""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np

from app.arrays import Floats
from app.contract.documents import ColumnDocument, ModelDocument, Output
from app.design.expansion import Expansion
from app.design.links import INVERSE_LINKS
from app.design.term_names import term_names, term_slots
from app.model.model import Model

MANY_LEVELS = 5_000  # in one category
_MANY_LEVELS_IN_ALL = 100_000
FEW_LEVELS = 1_000  # a large model keeps so many as they are, and ranks so many


class ModelFeatures(TypedDict):
    """What a key that may only predict sees of a model."""

    id: str
    features: list[ColumnDocument]
    exposure: NotRequired[str]  # a column that a row needs too


def is_large(expansion: Expansion) -> bool:
    """Whether its categories, or the columns that they are made of, have very many levels."""
    sizes = expansion.sizes[expansion.are_categories].tolist()
    most = max([0, *sizes, *map(len, expansion.inputs.levels)])
    return most > MANY_LEVELS or sum(sizes) > _MANY_LEVELS_IN_ALL


def multipliers(coefficients: Floats) -> list[float | None]:
    """exp of each coefficient, or None where that overflows."""
    values = INVERSE_LINKS["log"](coefficients)
    listed: list[float | None] = values.tolist()
    for at in np.flatnonzero(~np.isfinite(values)).tolist():
        listed[at] = None
    return listed


def abridged(document: ModelDocument) -> ModelDocument:
    """With no coefficients, and without long lists of levels."""
    short = _with_terms(document, [], np.empty(0))
    short["features"] = [column.copy() for column in document["features"]]
    for column in short["features"]:
        if len(column.get("levels", ())) > FEW_LEVELS:
            del column["levels"]
    if "outputs" in short:
        short["outputs"] = [_with_terms(each, [], np.empty(0)) for each in short["outputs"]]
    return short


def shown_document(model: Model, full_access: bool) -> ModelDocument | ModelFeatures:
    """What a key may see."""
    if full_access:
        return whole_document(model)
    seen = ModelFeatures(id=model.id, features=_whole_features(model))
    if exposure := model.document["params"].get("exposure"):
        seen["exposure"] = exposure
    return seen


def whole_document(model: Model) -> ModelDocument:
    """As the fit returned it."""
    if model.has_term is None:
        return model.document
    expansion = model.design.expansion
    names, slots = term_names(expansion, model.has_term), term_slots(expansion, model.has_term)
    document = _with_terms(model.document, names, model.coefficients[slots])
    document["features"] = _whole_features(model)
    if "outputs" in document:
        pairs = zip(document["outputs"], model.predictors, strict=True)
        document["outputs"] = [
            _with_terms(each, names, it.coefficients[slots]) for each, it in pairs
        ]
    return document


def _whole_features(model: Model) -> list[ColumnDocument]:
    """The document's `features`, with all their levels."""
    if model.has_term is None:
        return model.document["features"]
    seen = model.design.expansion.seen_levels(model.design.means)
    columns = []
    for column in model.document["features"]:
        if column["type"] == "category":
            levels = list(filter(None, seen[model.design.schema.positions[column["name"]]]))
            column = ColumnDocument(name=column["name"], type="category", levels=levels) | column
        columns.append(column)
    return columns


def _with_terms[Terms: (ModelDocument, Output)](
    described: Terms, names: Sequence[str], coefficients: Floats
) -> Terms:
    changed = described.copy()
    changed["coefficients"] = dict(zip(names, coefficients.tolist(), strict=True))
    if "multipliers" in changed:
        changed["multipliers"] = dict(zip(names, multipliers(coefficients), strict=True))
    return changed
