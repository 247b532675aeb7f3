"""Sequential minimal optimisation (SMO) of a block, with second-order working set selection.

Each step raises one variable and lowers another of the same group by the same amount, which keeps the group's sum. The
first has the highest residual among those that can rise, and the second is the partner with which the step gains most.
Steps overshoot the pair's own optimum, as in successive over-relaxation, which saves a third of them where many
variables are free. See `qp` for the problem and its signs.

J. C. Platt, "Fast training of support vector machines using sequential minimal optimization", in Advances in Kernel
Methods, MIT Press, 1999.
R.-E. Fan, P.-H. Chen and C.-J. Lin, "Working set selection using second order information for training support vector
machines", JMLR 6, 2005.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rhulsv.arrays import LINE, Array, aligned
from rhulsv.kernels.stored import CHUNK, add_stored
from rhulsv.runtime.compiling import compiler
from rhulsv.runtime.hardware import SMALL_ROWS, SMO_SHARE, SMO_STEP_COST, SMO_STEP_OVERHEAD
from rhulsv.runtime.resources import Resources
from rhulsv.runtime.scalars import float32_bits, larger, smaller
from rhulsv.solvers.optimizers import scans
from rhulsv.solvers.optimizers.box import Box
from rhulsv.solvers.optimizers.newton import newton_cost, newton_step
from rhulsv.solvers.qp import Block, Constraints

STEPS_PER_VARIABLE, LEAST_STEPS = 50, 20_000  # for one block; after these the decomposer chooses again
FIRST_STEPS_PER_VARIABLE, FIRST_STEPS = 2, 1000  # most blocks need no more
OVERSHOOT, EXACT_STEPS = 1.45, 100  # any factor below 2 gains; the first steps have none, so tiny problems end exactly
MOST_WORK = 2e8  # steps times variables: a fraction of a second, after which the caller can look at the clock
LEAST_CURVATURE = 1e-12  # relative to the largest diagonal entry; duplicate rows have none
ALL_BUT_ROUNDING = 1 - 1e-13  # a crumb left short of a bound would count as free, and pin the bias to one end
FAR = np.float32(1e30)  # beyond any residual
LEVELS = (3, 2)  # the shape of the array in which the steps keep each group's bias
ALONE = Resources(threads=1)

compiled = compiler(fastmath=scans.FASTMATH, allocates=False)


@compiled
def take_steps_in(
    team: Array | None,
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
    residual, diagonal, middle = work[scans.RESIDUAL], work[scans.DIAGONAL], work[scans.MIDDLE]
    no_rise, no_fall, numbers = work[scans.NO_RISE :], work[scans.NO_FALL :], middle[2:]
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
    least_curvature, zero = real(LEAST_CURVATURE * largest), real(0)
    numbers[0], numbers[1], numbers[2] = 1 / tolerance, largest, least_curvature

    i, j, settled = np.int32(0), np.int32(0), 0
    length = zero
    for step in range(steps):
        group = step % count
        if team is None:
            i = scans.most_rising(work, H, i, j, group, mask, length, 0, size) & mask
            best, widest = scans.best_partner(work, H, i, group, mask, numbers, 0, size)
        else:
            numbers[3], team[0, scans.MASK] = length, mask  # the casts below make `lead` compile once
            i = scans.lead(team, work, H, np.bool_(True), np.int64(i), np.int64(j), group)[0] & mask
            best, widest = scans.lead(team, work, H, np.bool_(False), np.int64(i), np.int64(j), group)
        j, highest = best & mask, residual[i] - no_rise[group, i]

        if widest <= float32_bits(1.0):
            length, settled = zero, settled + 1
            if settled == count:
                return step
            continue
        settled, middle[group] = 0, highest
        curvature = larger(diagonal[i] + diagonal[j] - H[i, j] - H[i, j], least_curvature)
        room_i, room_j = upper[i] - x[i], x[j] - lower[j]
        change = np.float64(highest - residual[j]) / curvature * (OVERSHOOT if step >= EXACT_STEPS else 1.0)
        change = smaller(smaller(change, room_i), room_j)
        x[i] = upper[i] if change >= ALL_BUT_ROUNDING * room_i else x[i] + change
        x[j] = lower[j] if change >= ALL_BUT_ROUNDING * room_j else x[j] - change
        no_rise[group, i], no_fall[group, i] = FAR if x[i] >= upper[i] else 0, 0
        no_rise[group, j], no_fall[group, j] = 0, FAR if x[j] <= lower[j] else 0
        length = real(change)
    return steps


def take_steps(H: Array, *problem: Any, on: Resources = ALONE) -> int:
    """Move x in place by up to `steps` SMO steps, and return how many were needed to meet the tolerance.

    The problem is as `take_steps_in` has it. `start` holds the residuals at x, and the `count` groups take turns.
    """
    work = np.empty((scans.WORK_LINES, -(-len(H) // LINE) * LINE), H.dtype)
    if len(H) < 2 * SMO_SHARE:
        return take_steps_in(None, work, np.empty(LEVELS), H, *problem)
    team = aligned(np.zeros, (min(on.threads, len(H) // SMO_SHARE), scans.TEAM_WIDTH), np.int64)
    team[0, scans.SIZE] = len(H)

    def take_part(member: int) -> int:
        if member:
            return scans.follow(team, member, work, H)
        try:
            return take_steps_in(team, work, np.empty(LEVELS), H, *problem)
        finally:
            team[0, scans.DISMISSED] = True

    try:
        return on.map(take_part, range(len(team)))[0]
    finally:  # Ctrl-C may come before the leader starts
        team[0, scans.DISMISSED] = True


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
    if size >= 2 * SMO_SHARE:  # which saves a pass over a large block
        stretch = max(stretch, int(newton_cost(int(np.count_nonzero(c.is_free(x)))) / step_cost))
    while True:
        stretch = min(stretch, left)
        matrix, moved, *others = _operands(H, x, residual, c)
        taken = take_steps(matrix, moved, *others, tolerance, stretch, on=block.resources)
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
