"""Solving the small QPs of many class pairs in one compiled loop. One by one, they would be nearly all Python.

Each is the QP of `qp` with one equality, solved as a single block by the steps of `optimizers.smo` in float64. Its
residuals are then computed afresh, and give the quantities that `certificate` defines.
"""

import numpy as np

from rhulsv.arrays import LINE, Array
from rhulsv.runtime.compiling import compiler
from rhulsv.runtime.scalars import larger, smaller
from rhulsv.solvers.optimizers.scans import WORK_LINES
from rhulsv.solvers.optimizers.smo import LEVELS, STEPS_PER_VARIABLE, take_steps_in

LARGEST_PAIR = 800  # rows
GOAL = 0.9  # of the tolerance, which leaves room for rounding
BIAS, VIOLATION, OBJECTIVE, GAP, ITERATIONS = RESULTS = range(5)
ALPHAS, TARGETS, LOWER, UPPER, RIDGE, RESIDUAL = LINES = range(6)

compiled = compiler(fastmath={"contract", "reassoc"}, allocates=False)


def room_for(size: int) -> tuple[Array, ...]:
    """Return the arrays in which pairs of up to so many rows are solved. A loop that makes none compiles sooner."""
    lines, work = np.empty((len(LINES), size)), np.empty((WORK_LINES, size + LINE))
    return np.empty((size, size)), lines, np.zeros(size, np.int64), work, np.empty(LEVELS)


@compiled
def solve_pairs(
    first: int,
    starts: Array,
    strip: Array,
    squares: Array,
    corners: Array,
    bounds: Array,
    ridges: Array,
    tolerance: float,
    coefficients: Array,
    results: Array,
    room: tuple[Array, ...],
) -> None:
    """Solve the pairs of one class with each later one, which is positive. Those over LARGEST_PAIR are left alone.

    The rows stand class by class, from `starts`. `strip` is K[first class, all rows], and each class's own kernel
    matrix is in `squares` from its place in `corners`. A row's alpha is at most its bound, and its ridge is added to
    the diagonal. The `coefficients` are laid out as a machine's are, and each pair has a row of `results`.
    """
    begin, own = starts[first], starts[first + 1] - starts[first]
    H, lines, groups, work, levels = room
    targets, lower, upper, ridge = lines[TARGETS], lines[LOWER], lines[UPPER], lines[RIDGE]
    for second in range(first + 1, len(starts) - 1):
        other = starts[second + 1] - starts[second]
        size = own + other
        if size > LARGEST_PAIR or other == 0:
            continue
        x, result = lines[ALPHAS][:size], results[second - first - 1]
        for i in range(own):
            for j in range(own):
                H[i, j] = strip[i, begin + j]
            for j in range(other):
                H[i, own + j] = H[own + j, i] = strip[i, starts[second] + j]
            targets[i], lower[i], upper[i], ridge[i] = -1, -bounds[begin + i], 0, ridges[begin + i]
        for i in range(other):
            for j in range(other):
                H[own + i, own + j] = squares[corners[second] + i * other + j]
            k, row = own + i, starts[second] + i
            targets[k], lower[k], upper[k], ridge[k] = 1, 0, bounds[row], ridges[row]
        for i in range(size):
            H[i, i], x[i] = H[i, i] + ridge[i], 0
        result[ITERATIONS] = take_steps_in(
            None, work, levels, H, x, targets, lower, upper, groups, 1, GOAL * tolerance, STEPS_PER_VARIABLE * size
        )
        _certify(H, x, lines, result)
        for i in range(own):
            coefficients[begin + i, second - 1] = x[i]
        for i in range(other):
            coefficients[starts[second] + i, first] = x[own + i]


@compiled
def _certify(H: Array, x: Array, lines: Array, result: Array) -> None:
    targets, lower, upper, ridge, residual = lines[TARGETS], lines[LOWER], lines[UPPER], lines[RIDGE], lines[RESIDUAL]
    highest, lowest, total, free, objective, gap = -np.inf, np.inf, 0.0, 0, 0.0, 0.0
    for i in range(len(x)):
        value = targets[i]
        for j in range(len(x)):
            value -= H[i, j] * x[j]
        residual[i], objective = value, objective + x[i] * (targets[i] + value) / 2
        highest = larger(highest, value) if x[i] < upper[i] else highest
        lowest = smaller(lowest, value) if x[i] > lower[i] else lowest
        if lower[i] < x[i] < upper[i]:
            total, free = total + value, free + 1
    bias = total / free if free else (highest + lowest) / 2
    for i in range(len(x)):
        gradient = residual[i] - bias
        best = x[i] + gradient / ridge[i] if ridge[i] else np.inf if gradient > 0 else -np.inf
        step = smaller(larger(best, lower[i]), upper[i]) - x[i]
        gap += step * (gradient - ridge[i] * step / 2)
    result[BIAS], result[VIOLATION] = bias, larger(highest - lowest, 0.0)
    result[OBJECTIVE], result[GAP] = objective, gap
