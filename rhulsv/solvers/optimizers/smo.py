"""Sequential minimal optimisation (SMO) of a block, with second-order working set selection.

Each step raises one variable and lowers another of the same group by the same amount, which keeps the group's sum. The
first has the highest residual among those that can rise, and the second is the partner with which the step gains most.
See `qp` for the problem and its signs.

J. C. Platt, "Fast training of support vector machines using sequential minimal optimization", in Advances in Kernel
Methods, MIT Press, 1999.
R.-E. Fan, P.-H. Chen and C.-J. Lin, "Working set selection using second order information for training support vector
machines", JMLR 6, 2005.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rhulsv.arrays import LINE, Array
from rhulsv.kernels.stored import CHUNK, add_stored
from rhulsv.runtime.compiling import compiler, helper
from rhulsv.runtime.hardware import SMALL_ROWS, SMO_STEP_COST, SMO_STEP_OVERHEAD
from rhulsv.runtime.scalars import float32_bits, larger, smaller
from rhulsv.solvers.optimizers.box import Box
from rhulsv.solvers.optimizers.newton import newton_cost, newton_step
from rhulsv.solvers.qp import Block, Constraints

STEPS_PER_VARIABLE, LEAST_STEPS = 50, 20_000  # for one block; after these the decomposer chooses again
FIRST_STEPS_PER_VARIABLE, FIRST_STEPS = 2, 1000  # most blocks need no more
MOST_WORK = 2e8  # steps times variables: a fraction of a second, after which the caller can look at the clock
LEAST_CURVATURE = 1e-12  # relative to the largest diagonal entry; duplicate rows have none
ALL_BUT_ROUNDING = 1 - 1e-13  # a crumb left short of a bound would count as free, and pin the bias to one end
FAR = np.float32(1e30)  # beyond any residual
WORK_LINES, LEVELS = 7, (3, 2)  # the shapes of the arrays that the steps work in

compiled = compiler(fastmath={"contract", "nsz", "nnan", "arcp"}, allocates=False)


@helper(inline="always")
def _key(value: Any, position: Any, mask: Any) -> Any:
    """Make an integer that orders as the value does and ends in the position, so that an arg-max vectorises."""
    bits = float32_bits(value)
    ordered = np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))
    return np.int32((ordered & ~mask) | np.int32(position))


@compiled
def take_steps_in(
    work: Array,
    levels: Array,
    H: Array,
    x: Array,
    start: Array,
    lower: Array,
    upper: Array,
    groups: Array,
    count: int,
    tolerance: float,
    steps: int,
) -> int:
    """Do as `take_steps`, in `work` and `levels`. Making those here would double the time of compiling."""
    size, real = len(x), H.dtype.type
    mask = np.int32(1)
    while mask < size:
        mask = np.int32(2 * mask + 1)

    # Residuals are kept relative to their group's bias, so that float32 spends its digits on their differences.
    # Those of variables that cannot rise, or cannot fall, are pushed far away by these two arrays.
    residual, diagonal, middle, no_rise, no_fall = work[0], work[1], work[2], work[3:5], work[5:]
    bias, free, top = levels[0], levels[1], levels[2]
    for group in range(count):
        bias[group], free[group], top[group], middle[group] = 0, 0, -FAR, 0
    largest = real(0)
    for k in range(size):
        diagonal[k] = H[k, k]
        largest = larger(largest, abs(H[k, k]))
        if lower[k] < x[k] < upper[k]:
            bias[groups[k]] += start[k]
            free[groups[k]] += 1
        if x[k] < upper[k]:
            top[groups[k]] = larger(top[groups[k]], start[k])
        for group in range(count):
            no_rise[group, k] = 0 if groups[k] == group and x[k] < upper[k] else FAR
            no_fall[group, k] = 0 if groups[k] == group and x[k] > lower[k] else FAR
    for group in range(count):  # with no free variable, the highest that can rise is near the bias
        bias[group] = bias[group] / free[group] if free[group] else top[group] * (top[group] > -FAR)
    for k in range(size):
        residual[k] = start[k] - bias[groups[k]]
    largest = largest if largest > 0 else real(1)
    least_curvature, zero, unit = real(LEAST_CURVATURE * largest), real(0), real(1 / tolerance)

    i, j, settled = np.int32(0), np.int32(0), 0
    length = zero
    for step in range(steps):
        # Apply the last step, and find the variable that most wants to rise.
        group = step % count
        row_i, row_j, barred, centre = H[i], H[j], no_rise[group], middle[group]
        best = np.int32(-(2**31))
        for k in range(size):
            residual[k] -= length * (row_i[k] - row_j[k])
            best = larger(best, _key(residual[k] - centre - barred[k], k, mask))
        i = best & mask

        # Find the partner that gains most.
        row_i, barred, highest, own = H[i], no_fall[group], residual[i] - barred[i], diagonal[i]
        best, widest = np.int32(0), np.int32(0)
        for k in range(size):
            gap = larger(highest - residual[k] - barred[k], zero) * unit
            curvature = larger(own + diagonal[k] - row_i[k] - row_i[k], least_curvature)
            gain = float32_bits(gap * gap * largest / curvature)
            best = larger(best, np.int32((gain & ~mask) | np.int32(k)))
            widest = larger(widest, float32_bits(gap))
        j = best & mask

        if widest <= float32_bits(1.0):
            length, settled = zero, settled + 1
            if settled == count:
                return step
            continue
        settled, middle[group] = 0, highest
        curvature = larger(own + diagonal[j] - row_i[j] - row_i[j], least_curvature)
        room_i, room_j = upper[i] - x[i], x[j] - lower[j]
        change = smaller(smaller(np.float64(highest - residual[j]) / curvature, room_i), room_j)
        x[i] = upper[i] if change >= ALL_BUT_ROUNDING * room_i else x[i] + change
        x[j] = lower[j] if change >= ALL_BUT_ROUNDING * room_j else x[j] - change
        no_rise[group, i], no_fall[group, i] = FAR if x[i] >= upper[i] else 0, 0
        no_rise[group, j], no_fall[group, j] = 0, FAR if x[j] <= lower[j] else 0
        length = real(change)
    return steps


def take_steps(H: Array, *problem: Any) -> int:
    """Move x in place by up to `steps` SMO steps, and return how many were needed to meet the tolerance.

    The problem is as `take_steps_in` has it. `start` holds the residuals at x, and the `count` groups take turns.
    """
    work = np.empty((WORK_LINES, -(-len(H) // LINE) * LINE), H.dtype)
    return take_steps_in(work, np.empty(LEVELS), H, *problem)


def smo(
    block: Block,
    tolerance: float,
    take_steps: Callable[..., int] = take_steps,
    newton_step: Callable[..., Array] = newton_step,
) -> Array:
    """Solve a block by stretches of SMO steps. Where they drag on, a Newton step follows once they have cost as much.

    The GPU brings its own `take_steps` and `newton_step`.
    """
    H, x, residual, c = block.H, block.x, block.residual, block.constraints
    if H.dtype == float and c.widths[1] == math.inf:  # an indefinite kernel would take alphas to overflow
        c = Box.of(block, tolerance).constraints
    size = len(x)
    left = int(min(STEPS_PER_VARIABLE * size + LEAST_STEPS, MOST_WORK / size, block.steps.most))
    step_cost = SMO_STEP_COST * (size + SMO_STEP_OVERHEAD)
    stretch, spent = FIRST_STEPS_PER_VARIABLE * size + FIRST_STEPS, 0.0
    while True:
        stretch = min(stretch, left)
        matrix, moved, *others = _operands(H, x, residual, c)
        taken = take_steps(matrix, moved, *others, tolerance, stretch)
        block.steps.taken += taken
        moved, left, spent = moved[:size], left - stretch, spent + stretch * step_cost
        if taken < stretch or not left:
            return moved
        x, residual = moved, _residual_at(moved, H, x, residual)
        cost = newton_cost(int(np.count_nonzero(c.is_free(x))))
        if spent >= cost:
            moved, spent = newton_step(H, x, residual, c), 0.0
            x, residual = moved, _residual_at(moved, H, x, residual)
        stretch = max(size, math.ceil((cost - spent) / step_cost))


def _operands(H: Array, x: Array, residual: Array, c: Constraints) -> tuple[Any, ...]:
    """Put a problem in the form that `take_steps` wants: a copy of x to move, and at least one equality."""
    lower, upper = c.lower, c.upper
    if not c.equalities:  # an extra variable that is free and costs nothing takes up any change in the sum
        H, x, residual = np.pad(H, (0, 1)), np.append(x, 0), np.append(residual, 0)
        lower, upper = np.append(lower, -np.inf), np.append(upper, np.inf)
    groups = np.zeros(len(x), np.int64, like=x) if c.groups is None else c.groups.astype(np.int64)
    return H, x.copy(), residual, lower, upper, groups, max(c.equalities, 1)


def _residual_at(moved: Array, H: Array, x: Array, residual: Array) -> Array:
    changed, residual = np.flatnonzero(moved != x), residual.copy()
    if len(H) * len(changed) <= SMALL_ROWS**2 or type(H) is not np.ndarray:  # not worth compiling, or on a GPU
        return residual + (x - moved)[changed] @ H[changed]
    add_stored(H, changed, (x - moved)[changed], residual, 0, math.ceil(len(x) / CHUNK))
    return residual
