"""Drops the shapes that add more noise than they explain, which a ridge alone would keep."""

from dataclasses import replace

import numpy as np

from app.arrays import Floats, Ints
from app.training.shaping.axes import Shape
from app.training.shaping.growth import Shaped
from app.training.shaping.working import fit_working_model

# A shape stays if its Wald statistic is this many times its degrees of freedom. Akaike's rule has
# 2, but a ridge already shrinks what is doubtful.
_WORTH_KEEPING = 0.8


def pruned(shaped: Shaped) -> Shaped:
    """One shape at a time, the weakest first, since dropping one may make another matter."""
    model = shaped.model
    covariance, beta = np.linalg.inv(model.hessian), model.beta.copy()  # over the dispersion
    slots = {
        shape: np.flatnonzero([owner == shape for owner in shaped.owners]) for shape in shaped.steps
    }

    def worth(own: Ints) -> float:
        block = covariance[np.ix_(own, own)]
        degrees = len(own) - model.penalty * block.trace()
        wald = beta[own] @ np.linalg.solve(block, beta[own]) / model.dispersion
        return float(wald - _WORTH_KEEPING * degrees)

    dropped: list[Shape] = []
    for shape in sorted(slots, key=lambda shape: worth(slots[shape])):
        if worth(own := slots[shape]) < 0:
            # The others, given that these coefficients are zero.
            regression: Floats = np.linalg.solve(covariance[np.ix_(own, own)], covariance[own]).T
            beta -= regression @ beta[own]
            covariance -= regression @ covariance[own]
            dropped.append(shape)
    if not dropped:
        return shaped
    kept = [at for at, owner in enumerate(shaped.owners) if owner not in dropped]
    start = replace(model, beta=beta[kept])
    return Shaped(
        fit_working_model(model.observed, model.slots[kept], start),
        {shape: steps for shape, steps in shaped.steps.items() if shape not in dropped},
        [shaped.owners[at] for at in kept],
    )
