"""The column of exposures, which a model reads beside its features."""

from functools import partial

import numpy as np

from app.arrays import Bools, Floats
from app.errors import InvalidError, first_of
from app.tables.table import Field, Schema, Table


def with_exposure(features: Schema, exposure: Field | None) -> Schema:
    """The exposure comes last, also in a matrix without names, unless it is a feature too."""
    if exposure is None or exposure.name in features.by_name:
        return features
    among = features.among and tuple(dict.fromkeys([*features.among, exposure.name]))
    return Schema((*features.fields, exposure), among)


def log_exposures(table: Table, exposure: Field, checked: Bools | bool = True) -> Floats:
    """What each row's exposure adds to its linear predictor: −∞ for an exposure of 0."""
    values = table.number(exposure.name)
    faulty = ~(values >= 0) & checked
    if np.count_nonzero(faulty):
        rows = np.flatnonzero(faulty).tolist()
        raise first_of(rows, partial(_invalid_exposure, exposure.name, len(rows)))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(values)


def _invalid_exposure(name: str, count: int, row: int) -> InvalidError:
    detail = f"Row {row} of {name!r} must hold an exposure of 0 or more."
    return InvalidError("invalid_exposure", detail, column=name, row=row, count=count)
