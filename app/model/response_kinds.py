"""Which kind of `Response` a model has."""

from collections.abc import Mapping
from typing import Any

from app.contract.documents import ModelDocument
from app.contract.families import FAMILIES, Link
from app.model.response import Amount, Rate, Response, TwoClasses
from app.model.several import Band, SeveralClasses
from app.tables.table import Field


def response_of(field: Field, exposure: Field | None, document: ModelDocument) -> Response:
    """The response that a stored model's document describes."""
    params = document["params"]
    if len(document.get("classes", ())) > 2:
        return SeveralClasses(field, classes=document["classes"])
    if "classes" in document:
        return TwoClasses(field, classes=document["classes"], positive=params["positive"])
    return amount_of(field, exposure, FAMILIES[document["model"]].link, params)


def amount_of(
    field: Field, exposure: Field | None, link: Link, params: Mapping[str, Any]
) -> Amount:
    """The response of a model of numbers that has this link, and these of a document's `params`."""
    if link == "log":
        return Rate(field, exposure=exposure, power=params["power"])
    if isinstance(levels := params.get("quantile"), list):
        return Band(field, levels=tuple(levels), transform=params.get("transform"))
    return Amount(
        field,
        quantile=params.get("quantile"),
        transform=params.get("transform"),
        smear=params.get("smear"),
    )
