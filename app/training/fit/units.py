"""Measures a fit in the target's own units, whatever transform it was fitted to."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from app.arrays import Floats
from app.contract.families import Family
from app.design.transforms import TRANSFORMS
from app.model.metrics import Meter
from app.model.response import Amount
from app.training.data.chunks import total
from app.training.data.dataset import Dataset
from app.training.data.rows import Rows
from app.training.fit.problem import Problem


def model_meter(data: Dataset, family: Family, quantile: float) -> Meter:
    """The metrics that such a model reports."""
    response = data.layout.target.response
    if isinstance(response, Amount) and family.takes_quantile:
        response = replace(response, quantile=quantile)
    return replace(response.meter, auc_resolution=data.auc_resolution)


def smears(
    problem: Problem, family: Family, slot_coefficients: Floats, exact: bool
) -> Floats | None:
    """Each fit's, from all its training rows if `exact`, and else from those in the sample."""
    data, transform = problem.data, problem.data.layout.target.transform
    if transform is None or family.loss == "pinball":
        return None
    summarise = partial(_smear_sums, transform, slot_coefficients)
    blocks = [] if exact else list(data.sample.within(problem.fold.training))
    sums, weight = (
        total(map(summarise, blocks)) if blocks else data.sum(summarise, problem.fold.training)
    )
    means: Floats = sums / weight
    return means


def in_own_units(meter: Meter, data: Dataset, smears: Floats | None) -> Meter:
    """The meter for the fits that have these smears."""
    target = data.layout.target
    if target.transform is None:
        return meter
    return replace(meter, to_units=_Untransform(target.transform, target.shift, smears))


@dataclass(frozen=True)
class _Untransform:
    transform: str
    shift: float
    smears: Floats | None

    def __call__(self, y: Floats, linear: Floats) -> tuple[Floats, Floats]:
        transform = TRANSFORMS[self.transform]
        if self.smears is None:
            predictions = transform.inverse(linear + self.shift)
        else:
            predictions = transform.mean(linear + self.shift, self.smears[:, None])
        typical = transform.inverse(np.array([self.shift]))
        return transform.inverse(y + self.shift) - typical, predictions - typical


def _smear_sums(transform: str, slot_coefficients: Floats, rows: Rows) -> tuple[Floats, float]:
    statistics = TRANSFORMS[transform].statistic(rows.y - rows.predict(slot_coefficients))
    return statistics @ rows.weights, float(rows.weights.sum())
