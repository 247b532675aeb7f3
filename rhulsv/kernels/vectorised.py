"""The functions of `parameters.elementary` for numba, in arithmetic that vectorises. The C library's do not."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, register_jitable
from numba.np.numpy_support import as_dtype

from rhulsv.parameters import elementary

# No reassociation: it would undo the range reductions. No assumption of finite values: overflow must stay visible.
OPTIONS = {"fastmath": {"contract", "nsz"}, "error_model": "numpy"}

LOG2_E = 1 / math.log(2)
LN2_HIGH, LN2_LOW = 0.693359375, -2.1219444005469057e-4  # the first has few bits, so its multiples are exact
EXP_TERMS = {types.float32: 7, types.float64: 13}  # Taylor terms that reach each precision on [-ln 2 / 2, ln 2 / 2]
EXP_FLOOR = {types.float32: -60, types.float64: -600}  # leaves room above the denormal numbers, which are slow
COS_SERIES = tuple((-1) ** k / math.factorial(2 * k) for k in range(14, -1, -1))

inlined = register_jitable(forceinline=True, **OPTIONS)


def _implements(function: Callable[..., Any]) -> Callable[..., Any]:
    return overload(function, jit_options={"forceinline": True, **OPTIONS}, strict=False)


@inlined
def _horner(x: Any, series: Any) -> Any:
    total = series[0]
    for coefficient in series[1:]:
        total = total * x + coefficient
    return total


@_implements(elementary.exp)
def _exp(x: Any) -> Callable[[Any], Any]:
    """2^n times a short series, with 2^n put together from its bits. Arguments are never large and positive."""
    real = as_dtype(x).type
    whole = np.int32 if x.bitwidth == 32 else np.int64
    series = tuple(real(1 / math.factorial(k)) for k in reversed(range(EXP_TERMS[x])))
    floor, exponent_bias, mantissa_bits = real(EXP_FLOOR[x]), np.finfo(real).maxexp - 1, np.finfo(real).nmant

    def exp(x: Any) -> Any:
        x = x if x > floor else floor
        n = np.rint(x * real(LOG2_E))
        rest = x - n * real(LN2_HIGH) - n * real(LN2_LOW)
        return _horner(rest, series) * whole((whole(n) + exponent_bias) << mantissa_bits).view(real)

    return exp


@_implements(elementary.tanh)
def _tanh(x: Any) -> Callable[[Any], Any]:
    def tanh(x: Any) -> Any:
        decay, unit = elementary.exp(-abs(x + x)), elementary.one(x)
        size = (unit - decay) / (unit + decay)
        return size if x > 0 else -size

    return tanh


@_implements(elementary.cos)
def _cos(x: Any) -> Callable[[Any], Any]:
    def cos(x: Any) -> Any:
        rest = x - 2 * math.pi * np.rint(x * (1 / (2 * math.pi)))
        return _horner(rest * rest, COS_SERIES)

    return cos


@_implements(elementary.minimum)
def _minimum(x: Any, y: Any) -> Callable[[Any, Any], Any]:
    return lambda x, y: x if x < y else y


@_implements(elementary.one)
def _one(x: Any) -> Callable[[Any], Any]:
    unit = as_dtype(x).type(1)
    return lambda x: unit


@_implements(elementary.quotient)
def _quotient(x: Any, y: Any) -> Callable[[Any, Any], Any]:
    zero = as_dtype(x).type(0)
    return lambda x, y: x / y if y > zero else zero


inlined(elementary.power)
inlined(elementary.geometric_sum)
