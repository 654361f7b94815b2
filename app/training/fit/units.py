"""Measures a fit in the target's own units, whatever its link or the target's transform."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from app.arrays import Floats
from app.contract.families import Family
from app.design.transforms import TRANSFORMS
from app.model.metrics import Meter
from app.model.response import Response, by_log_link
from app.model.response_kinds import amount_of
from app.solvers.losses import Loss
from app.training.data.chunks import total
from app.training.data.dataset import Dataset
from app.training.data.rows import Rows
from app.training.data.target import Target
from app.training.fit.problem import Problem


def loss_parameters(family: Family, loss: Loss) -> dict[str, Any]:
    """As a model's `params` hold them."""
    values = {name: getattr(loss, name) for name in family.parameters}
    return {name: list(each) if isinstance(each, tuple) else each for name, each in values.items()}


def model_response(target: Target, family: Family, loss: Loss) -> Response:
    """What such a model predicts of the target."""
    if family.predicts == "class":
        return target.response
    exposure = target.response.exposure
    return amount_of(target.field, exposure, family.link, loss_parameters(family, loss))


def model_meter(data: Dataset, family: Family, loss: Loss) -> Meter:
    """The metrics that such a model reports."""
    meter = model_response(data.layout.target, family, loss).meter
    return replace(meter, auc_resolution=data.auc_resolution)


def smears(
    problem: Problem, family: Family, slot_coefficients: Floats, exact: bool
) -> Floats | None:
    """Each fit's, from all its training rows if `exact`, and else from those in the sample."""
    data, transform = problem.data, problem.data.layout.target.transform
    if transform is None or family.predicts != "mean":
        return None
    summarise = partial(_smear_sums, transform, slot_coefficients)
    blocks = [] if exact else list(data.sample.within(problem.fold.training))
    sums, weight = (
        total(map(summarise, blocks)) if blocks else data.sum(summarise, problem.fold.training)
    )
    means: Floats = sums / weight
    return means


def in_own_units(meter: Meter, data: Dataset, family: Family, smears: Floats | None) -> Meter:
    """The meter for the linear predictors of such a model's fits, which have these smears."""
    target = data.layout.target
    if family.link == "log":
        return replace(meter, to_units=by_log_link)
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
