"""Transforms of the target, and the way back to its own units.

The inverse of a mean is not the mean of the inverse. Duan's smearing (1983) estimates the mean as
that of `inverse(prediction + residual)` over the training rows' residuals. For each transform here
that needs only one mean of the residuals: the `smear`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.design.expression import Expression, at_least, bounded_exp

LARGEST_EXPONENT = 230.0  # 1e100, the largest number that training takes


@dataclass(frozen=True)
class Transform:
    """The forward function is the one of the same name in `FUNCTIONS`."""

    inverse: Callable[[Floats], Floats]  # never falls, so it carries quantiles and limits back
    statistic: Callable[[Floats], Floats]  # of a residual; its mean is the smear
    mean: Callable[[Floats, Floats], Floats]  # from the prediction and the smear
    # For exports: `mean`, or without a smear, `inverse`.
    expression: Callable[[Expression, float | None], Expression]


def _exp(values: Floats) -> Floats:
    """Bounded, so that one wild prediction leaves a fold's score large but finite."""
    return np.exp(np.minimum(values, LARGEST_EXPONENT))


def _square(values: Floats) -> Floats:
    return np.square(np.maximum(values, 0.0))


def _exp_expression(value: Expression, smear: float | None) -> Expression:
    return bounded_exp(value, LARGEST_EXPONENT) * (1.0 if smear is None else smear)


TRANSFORMS: dict[str, Transform] = {
    "log": Transform(_exp, _exp, lambda values, smear: _exp(values) * smear, _exp_expression),
    "log1p": Transform(
        lambda values: _exp(values) - 1,
        _exp,
        lambda values, smear: _exp(values) * smear - 1,
        lambda value, smear: _exp_expression(value, smear) - 1,
    ),
    # The residuals' mean is 0, so the cross term of the square vanishes.
    "sqrt": Transform(
        _square,
        np.square,
        lambda values, smear: _square(values) + smear,
        lambda value, smear: at_least(value, 0.0, below=0.0) * value + (smear or 0.0),
    ),
}
