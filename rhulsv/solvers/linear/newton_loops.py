"""The compiled loops of `newton` that read no rows.

`shapes` holds each variable's damping times its centre, 1 / (diagonal + damping), and its bounds. `state` holds x, the
errors, and the slopes of x against the errors, which are 0 at a bound. A step of unit length lowers the errors by
`change`.
"""

import math

import numpy as np

from rhulsv.arrays import Array
from rhulsv.runtime.scalars import larger, smaller
from rhulsv.solvers.linear.loops import compiled, in_place

FLAT = 0.1  # the line search ends when the slope, and its next correction to the length, are down to this share
MOST_TRIALS = 60


@compiled
def advance(
    shapes: tuple[Array, ...], state: tuple[Array, ...], change: Array, length: float, found: tuple[Array, ...]
) -> tuple[Array, Array, Array]:
    """Take the step. Returns the variables that left their linear piece, as parts of the arrays in `found`.

    With them come the changes in their slopes, and how far they are from where the piece would have taken them.
    """
    shifts, inverses, lower, upper = shapes
    x, errors, slopes = state
    bent, bends, surprises = found
    count = np.uint64(0)
    for k in range(len(x)):
        errors[k] -= length * change[k]
        wanted = (errors[k] + shifts[k]) * inverses[k]
        moved = smaller(larger(wanted, lower[k]), upper[k])
        slope = inverses[k] * ((moved == wanted) & (lower[k] < upper[k]))
        bend, surprise = slope - slopes[k], moved - x[k] + length * change[k] * slopes[k]
        bent[count], bends[count], surprises[count] = k, bend, surprise
        count += np.uint64((bend != 0) | ((slope == 0) & (surprise != 0)))  # a branch would be mispredicted
        x[k], slopes[k] = moved, slope
    return bent[:count], bends[:count], surprises[:count]


@in_place
def line_search(
    shapes: tuple[Array, ...], state: tuple[Array, ...], change: Array, decrement: float, ridge: float
) -> float:
    """Find a length at which the primal is nearly least, by Newton's method on its slope, kept within a bracket.

    `decrement` is minus the slope at the start, and `ridge` the regulariser's curvature along the step.
    """
    shifts, inverses, lower, upper = shapes
    x, errors, _ = state
    short, length, long = 0.0, 1.0, np.inf
    for _ in range(MOST_TRIALS):
        slope, curvature = length * ridge - decrement, ridge
        for k in range(len(errors)):
            wanted = (errors[k] - length * change[k] + shifts[k]) * inverses[k]
            moved = smaller(larger(wanted, lower[k]), upper[k])
            slope -= change[k] * (moved - x[k])
            curvature += change[k] * change[k] * inverses[k] * (moved == wanted)
        if abs(slope) <= FLAT * smaller(decrement, curvature * length):
            return length
        short, long = (length, long) if slope < 0 else (short, length)
        length -= slope / curvature
        if not short < length < smaller(long, 10 * short if short else long):
            length = 10 * short if long > 100 * short > 0 else larger(math.sqrt(short * long), long / 10)
    return short


@in_place
def distances(a: Array, b: Array) -> tuple[float, float]:
    """Return the largest difference, and the sum of the squared ones."""
    largest, squares = np.int64(0), 0.0
    for k in range(len(a)):
        bits = np.float64(abs(a[k] - b[k])).view(np.int64)  # the maximum of integers vectorises
        largest = bits if bits > largest else largest
        squares += (a[k] - b[k]) ** 2
    return np.int64(largest).view(np.float64), squares
