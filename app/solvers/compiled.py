"""The one way in which loops are compiled.

numba renews a cached function only when its own file changes. After editing one that other files
call, delete their `__pycache__/*.nbi` too.
"""

from collections.abc import Callable
from typing import Any, cast

import numba

# Sums may be reordered so that they vectorise, but infinities and NaN keep their meaning.
_ARITHMETIC = {"reassoc", "contract", "nsz"}


def compiled[Function: Callable[..., Any]](
    arguments: str | tuple[Any, ...] | None = None,
) -> Callable[[Function], Function]:
    """With `arguments`, compiles at import, so that no request can meet a new signature."""
    signature = f"({arguments},)" if isinstance(arguments, str) else arguments
    decorator = numba.njit(
        signature, cache=True, nogil=True, fastmath=_ARITHMETIC, error_model="numpy"
    )
    return cast(Callable[[Function], Function], decorator)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function of numbers that a compiled loop calls, and is to be vectorised with."""
    decorator = numba.njit(inline="always", fastmath=_ARITHMETIC, error_model="numpy")
    return cast(Function, decorator(function))
