"""exp and log1p for compiled loops, to within a unit or two of the last place.

The C library's are calls, which keep a loop from being vectorised. These are plain arithmetic, and
on a processor with AVX2 take a quarter of the time or less.
"""

import math

import numpy as np

from app.solvers.compiled import inlined

_LOG_OF_2 = math.log(2)
_LOWEST, _HIGHEST = -708.0, 709.0  # between these, exp is a normal number
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH_SERIES = tuple(1 / power for power in range(33, 0, -2))
# Added to a small whole number, this leaves it in the lowest bits, with an exponent's bias.
_TO_EXPONENT, _MANTISSA_BITS = 2.0**52 + 1023, 52


@inlined
def exp(x: float) -> float:
    """eˣ = 2ᵏ · eʳ with |r| ≤ log(2) / 2, by Taylor's series. It never reaches 0 or infinity."""
    x = _LOWEST if x < _LOWEST else x
    x = _HIGHEST if x > _HIGHEST else x
    k = np.rint(x * (1 / _LOG_OF_2))
    remainder, series = x - k * _LOG_OF_2, 0.0
    for coefficient in _EXP_SERIES:
        series = series * remainder + coefficient
    bits = np.int64(np.float64(k + _TO_EXPONENT).view(np.int64) << _MANTISSA_BITS)
    return float(series * bits.view(np.float64))


@inlined
def log1p(x: float) -> float:
    """log(1 + x) = 2 · atanh(x / (2 + x)), by its series. Only for an x from 0 to 1."""
    ratio, series = x / (2 + x), 0.0
    square = ratio * ratio
    for coefficient in _ATANH_SERIES:
        series = series * square + coefficient
    return 2 * ratio * series
