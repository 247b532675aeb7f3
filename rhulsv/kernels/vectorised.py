"""The functions of `parameters.elementary` for numba, on strips."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, register_jitable

from rhulsv.kernels.strips import Strip, filled_like, larger, rounded, smaller, two_to_the
from rhulsv.parameters import elementary

LOG2_E = 1 / math.log(2)
LN2_HIGH, LN2_LOW = 0.693359375, -2.1219444005469057e-4  # the first has few bits, so its multiples are exact
EXP_TERMS = {types.float32: 8, types.float64: 13}  # Taylor terms that reach each precision on [-ln 2 / 2, ln 2 / 2]
EXP_FLOOR = {types.float32: -60.0, types.float64: -600.0}  # leaves room above the denormal numbers, which are slow
TANH_SATURATES = 20
COS_SERIES = tuple((-1) ** k / math.factorial(2 * k) for k in reversed(range(15)))

OPTIONS = {"forceinline": True, "error_model": "numpy"}
inlined = register_jitable(**OPTIONS)


def _implements(function: Callable[..., Any]) -> Callable[..., Any]:
    return overload(function, jit_options=OPTIONS, strict=False)


@inlined
def _horner(x: Any, series: Any) -> Any:
    total = filled_like(x, series[0])
    for k in range(1, len(series)):
        total = total * x + series[k]
    return total


@_implements(elementary.exp)
def _exp(x: Any) -> Callable[[Any], Any]:
    """A power of two times a short series. No formula has a large positive argument."""
    if not isinstance(x, Strip):
        return lambda x: np.exp(x)
    series, floor = tuple(1 / math.factorial(k) for k in reversed(range(EXP_TERMS[x.real]))), EXP_FLOOR[x.real]

    def exp(x: Any) -> Any:
        x = larger(x, floor)
        n = rounded(x * LOG2_E)
        return _horner(x - n * LN2_HIGH - n * LN2_LOW, series) * two_to_the(n)

    return exp


@_implements(elementary.tanh)
def _tanh(x: Any) -> Callable[[Any], Any]:
    return lambda x: 1 - 2 / (elementary.exp(2 * smaller(x, TANH_SATURATES)) + 1)


@_implements(elementary.cos)
def _cos(x: Any) -> Callable[[Any], Any]:
    def cos(x: Any) -> Any:
        rest = x - 2 * math.pi * rounded(x * (1 / (2 * math.pi)))
        return _horner(rest * rest, COS_SERIES)

    return cos


@_implements(elementary.minimum)
def _minimum(x: Any, y: Any) -> Callable[[Any, Any], Any]:
    return lambda x, y: smaller(x, y)


@_implements(elementary.maximum)
def _maximum(x: Any, y: Any) -> Callable[[Any, Any], Any]:
    return lambda x, y: larger(x, y)


@_implements(abs)
def _abs(x: Any) -> Callable[[Any], Any] | None:
    return (lambda x: larger(x, 0 - x)) if isinstance(x, Strip) else None


inlined(elementary.power)
