"""The table of terms: what a report or a rating sheet is made from."""

from typing import Any, Final

import numpy as np

from app.contract.documents import Estimate, ModelDocument, Output
from app.contract.families import FAMILIES
from app.model.listing import multipliers
from app.tables.writing import CSV, write_table

_INTERCEPT = "(intercept)"
_OF_AN_ESTIMATE: Final = ("se", "p_value", "lower", "upper")


def table_of_terms(document: ModelDocument) -> bytes:
    """A row for the intercept and each term; with several outputs, for those of each."""
    multiplies = FAMILIES[document["model"]].link != "identity"
    if not document.get("outputs"):
        return write_table(_columns(document, multiplies), CSV)
    table: dict[str, list[Any]] = {"output": []}
    for output in document["outputs"]:
        columns = _columns(output, multiplies)
        table["output"] += [output["name"]] * len(columns["term"])
        for name, cells in columns.items():
            table.setdefault(name, []).extend(cells)
    return write_table(table, CSV)


def _columns(output: ModelDocument | Output, multiplies: bool) -> dict[str, list[Any]]:
    """A term without an estimate, such as an absorbed level, has empty cells for one."""
    terms = [_INTERCEPT, *output["coefficients"]]
    coefficients = [output["intercept"], *output["coefficients"].values()]
    estimates: list[Estimate | None] = [None] * len(terms)
    if inference := output["inference"]:
        estimates = [inference["intercept"], *map(inference["coefficients"].get, terms[1:])]
    return {
        "term": terms,
        "coefficient": coefficients,
        "multiplier": multipliers(np.array(coefficients)) if multiplies else [None] * len(terms),
        **{name: [each[name] if each else None for each in estimates] for name in _OF_AN_ESTIMATE},
    }
