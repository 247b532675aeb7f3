"""The functions that kernel formulas are made of, for NumPy arrays. `kernels.vectorised` has them for numba."""

from typing import Any, TypeAlias

Values: TypeAlias = Any
"""An array when NumPy runs a formula, one float when numba does."""

DEGREE_BITS = 7


def _numpy() -> Any:
    import numpy

    return numpy


def exp(x: Values) -> Values:
    return _numpy().exp(x)


def tanh(x: Values) -> Values:
    return _numpy().tanh(x)


def cos(x: Values) -> Values:
    return _numpy().cos(x)


def minimum(x: Values, y: Values) -> Values:
    return _numpy().minimum(x, y)


def one(x: Values) -> Values:
    """The number 1 in the precision of x. To numba, a literal 1 would turn float32 arithmetic into float64."""
    return _numpy().ones_like(x)


def quotient(x: Values, y: Values) -> Values:
    """x / y, or 0 where y is not positive."""
    return x / _numpy().where(y > 0, y, float("inf"))


def power(x: Values, degree: float) -> Values:
    """x to a whole degree, by squaring. The loop has a fixed length so that it vectorises."""
    result = one(x)
    for bit in range(DEGREE_BITS - 1, -1, -1):
        result = result * result
        if int(degree) >> bit & 1:
            result = result * x
    return result


def geometric_sum(x: Values, terms: float) -> Values:
    """1 + x + ... + x^(terms - 1), by doubling; the closed form fails at x = 1."""
    total, leading = x - x, one(x)
    for bit in range(DEGREE_BITS - 1, -1, -1):
        total, leading = total + total * leading, leading * leading
        if int(terms) >> bit & 1:
            total, leading = total + leading, leading * x
    return total
