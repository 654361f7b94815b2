"""The table of terms: what a report or a rating sheet is made from."""

from typing import Any

import numpy as np

from app.contract.documents import ModelDocument, Output
from app.contract.families import FAMILIES
from app.design.links import INVERSE_LINKS
from app.model.metrics import defined
from app.tables.writing import CSV, write_table

_INTERCEPT = "(intercept)"
_OF_AN_ESTIMATE = ("se", "p_value", "lower", "upper")


def table_of_terms(document: ModelDocument) -> bytes:
    """A row for the intercept and each term; with several outputs, for those of each."""
    outputs = document.get("outputs")
    if outputs:
        rows = [
            {"output": each["name"], **row} for each in outputs for row in _rows(document, each)
        ]
    else:
        rows = _rows(document, document)
    return write_table({name: [row[name] for row in rows] for name in rows[0]}, CSV)


def _rows(document: ModelDocument, output: ModelDocument | Output) -> list[dict[str, Any]]:
    inference, multiplies = output["inference"], FAMILIES[document["model"]].link != "identity"
    terms = [(_INTERCEPT, output["intercept"], inference and inference["intercept"])]
    for term, coefficient in output["coefficients"].items():
        terms.append((term, coefficient, inference and inference["coefficients"].get(term)))
    multipliers = INVERSE_LINKS["log"](np.array([coefficient for _, coefficient, _ in terms]))
    return [
        {
            "term": term,
            "coefficient": coefficient,
            "multiplier": defined(multiplier) if multiplies else None,
            **(estimate or dict.fromkeys(_OF_AN_ESTIMATE)),
        }
        for (term, coefficient, estimate), multiplier in zip(terms, multipliers, strict=True)
    ]
