"""exp and log1p for compiled loops, to within a unit or two of the last place.

The C library's are calls, which keep a loop from being vectorised. These are plain arithmetic, and
on a processor with AVX2 take a quarter of the time or less.
"""

import math

import numpy as np

from app.solvers.compiled import inlined

_LOG_OF_2, _ROOT_OF_2 = math.log(2), math.sqrt(2)
_LOWEST, _HIGHEST = -708.0, 709.0  # between these, exp is a normal number
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(14))
_ATANH_SERIES = tuple(1 / power for power in range(1, 24, 2))
_BIAS, _MANTISSA_BITS = 1023, 52  # of a float's exponent, and below it
_TO_EXPONENT = 2.0**_MANTISSA_BITS + _BIAS  # added to a whole number, leaves it in the lowest bits


@inlined
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    """Horner's rule for the even and the odd powers, which need not wait for each other.

    There must be as many of each, lowest first.
    """
    even, odd, square = coefficients[-2], coefficients[-1], x * x
    for power in range(len(coefficients) - 4, -1, -2):
        even = even * square + coefficients[power]
        odd = odd * square + coefficients[power + 1]
    return even + odd * x


@inlined
def exp(x: float) -> float:
    """eˣ = 2ᵏ · eʳ with |r| ≤ log(2) / 2, by Taylor's series. It never reaches 0 or infinity."""
    x = _LOWEST if x < _LOWEST else x
    x = _HIGHEST if x > _HIGHEST else x
    k = np.rint(x * (1 / _LOG_OF_2))
    series = _polynomial(_EXP_SERIES, x - k * _LOG_OF_2)
    bits = np.int64(np.float64(k + _TO_EXPONENT).view(np.int64) << _MANTISSA_BITS)
    return float(series * bits.view(np.float64))


@inlined
def log1p(x: float) -> float:
    """log(1 + x), for an x of 0 or more.

    With 1 + x = 2ᵏ · m and m from √½ to √2, it is k · log(2) + 2 · atanh((m − 1) / (m + 1)).
    """
    exponent = np.float64((1 + x) * _ROOT_OF_2).view(np.int64) >> _MANTISSA_BITS  # biased
    power = np.int64(exponent << _MANTISSA_BITS).view(np.float64)
    k = np.float64(np.int32(exponent - _BIAS))
    excess = x if k == 0 else x - (power - 1)  # 2ᵏ · (m − 1)
    ratio = excess / (excess + 2 * power)
    series = _polynomial(_ATANH_SERIES, ratio * ratio)
    return float(k * _LOG_OF_2 + 2 * ratio * series)
