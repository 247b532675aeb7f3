"""Solving the small QPs of many class pairs in one compiled loop. One by one, they would be nearly all Python.

Each is the QP of `qp` with one equality, solved as a single block by the steps of `optimizers.smo` in float64. Its
residuals are then computed afresh, and give the quantities that `certificate` defines.
"""

import numpy as np

from rhulsv.arrays import LINE, Array
from rhulsv.runtime.compiling import compiler
from rhulsv.solvers.optimizers.scans import WORK_LINES
from rhulsv.solvers.optimizers.smo import LEVELS, STEPS_PER_VARIABLE, take_steps_in

LARGEST_PAIR = 800  # rows
GOAL = 0.9  # of the tolerance, which leaves room for rounding
BIAS, VIOLATION, OBJECTIVE, GAP = RESULTS = range(4)

compiled = compiler(fastmath={"contract", "reassoc"})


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
) -> None:
    """Solve the pairs of one class with each later one, which is positive. Those over LARGEST_PAIR are left alone.

    The rows stand class by class, from `starts`. `strip` is K[first class, all rows], and each class's own kernel
    matrix is in `squares` from its place in `corners`. A row's alpha is at most its bound, and its ridge is added to
    the diagonal. The `coefficients` are laid out as a machine's are, and each pair has a row of `results`.
    """
    begin, own = starts[first], starts[first + 1] - starts[first]
    for second in range(first + 1, len(starts) - 1):
        other = starts[second + 1] - starts[second]
        size = own + other
        if size > LARGEST_PAIR or other == 0:
            continue
        H, x, targets = np.empty((size, size)), np.zeros(size), np.empty(size)
        lower, upper, ridge = np.zeros(size), np.zeros(size), np.empty(size)
        for i in range(own):
            for j in range(own):
                H[i, j] = strip[i, begin + j]
            for j in range(other):
                H[i, own + j] = H[own + j, i] = strip[i, starts[second] + j]
            targets[i], lower[i], ridge[i] = -1, -bounds[begin + i], ridges[begin + i]
        for i in range(other):
            for j in range(other):
                H[own + i, own + j] = squares[corners[second] + i * other + j]
            targets[own + i], upper[own + i], ridge[own + i] = 1, bounds[starts[second] + i], ridges[starts[second] + i]
        for i in range(size):
            H[i, i] += ridge[i]
        groups, work, levels = np.zeros(size, np.int64), np.empty((WORK_LINES, size + LINE)), np.empty(LEVELS)
        take_steps_in(
            None, work, levels, H, x, targets, lower, upper, groups, 1, GOAL * tolerance, STEPS_PER_VARIABLE * size
        )
        _certify(H, x, targets, lower, upper, ridge, results[second - first - 1])
        for i in range(own):
            coefficients[begin + i, second - 1] = x[i]
        for i in range(other):
            coefficients[starts[second] + i, first] = x[own + i]


@compiled
def _certify(H: Array, x: Array, targets: Array, lower: Array, upper: Array, ridge: Array, result: Array) -> None:
    residual, highest, lowest, total, free, objective, gap = np.empty(len(x)), -np.inf, np.inf, 0.0, 0, 0.0, 0.0
    for i in range(len(x)):
        value = targets[i]
        for j in range(len(x)):
            value -= H[i, j] * x[j]
        residual[i], objective = value, objective + x[i] * (targets[i] + value) / 2
        highest = max(highest, value) if x[i] < upper[i] else highest
        lowest = min(lowest, value) if x[i] > lower[i] else lowest
        if lower[i] < x[i] < upper[i]:
            total, free = total + value, free + 1
    bias = total / free if free else (highest + lowest) / 2
    for i in range(len(x)):
        gradient = residual[i] - bias
        best = x[i] + gradient / ridge[i] if ridge[i] else np.inf if gradient > 0 else -np.inf
        step = min(max(best, lower[i]), upper[i]) - x[i]
        gap += step * (gradient - ridge[i] * step / 2)
    result[BIAS], result[VIOLATION], result[OBJECTIVE], result[GAP] = bias, max(highest - lowest, 0), objective, gap
