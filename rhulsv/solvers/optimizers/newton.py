"""A Newton step on a block's free variables, for where SMO converges slowly.

With a large C and a smooth kernel the free variables' matrix is nearly singular, and pairs of them zigzag down a long
valley. Newton's direction follows the valley. Each variable that meets a bound on the way stays there, and the
direction is corrected for that without a new factorisation.
"""

import numpy as np

from rhulsv.arrays import Array
from rhulsv.runtime.compiling import compiler
from rhulsv.runtime.hardware import INVERSE_COST, NEWTON_CALL_COST
from rhulsv.runtime.scalars import larger, smaller
from rhulsv.solvers.qp import Constraints

# Of the diagonal, by the size of an entry of H. It must swamp the rounding in H, and leave digits in the inverse.
RIDGE = {4: 1e-6, 8: 1e-10}


def newton_cost(free: int) -> float:
    """Estimate the nanoseconds that a step on so many free variables takes."""
    return NEWTON_CALL_COST + INVERSE_COST * free**3


@np.errstate(over="ignore", invalid="ignore")  # with an indefinite kernel; the step is then refused
def newton_step(H: Array, x: Array, residual: Array, c: Constraints) -> Array:
    """Return a feasible point that differs from x in the free variables alone, and is no worse."""
    free = np.flatnonzero(c.is_free(x))
    own = H[free].take(free, axis=1).astype(float)
    ridge = RIDGE[H.itemsize] * np.abs(own.diagonal()).max(initial=0)
    if len(free) < 2 or not ridge:
        return x
    groups = np.zeros(len(free), np.int64) if c.groups is None else c.groups[free].astype(np.int64)
    gradient, moved = residual[free], x[free]
    for group in np.unique(groups)[: c.equalities]:
        gradient[groups == group] -= gradient[groups == group].mean()
    try:
        inverse = np.linalg.inv(own + ridge * np.eye(len(free)))
    except np.linalg.LinAlgError:
        return x
    work = np.zeros((3 + len(free) + c.equalities, len(free)))
    _descend(work, inverse, moved, gradient, c.lower[free], c.upper[free], groups, c.equalities)
    step = moved - x[free]
    if not step @ (gradient - own @ step / 2) > 0:  # the kernel is indefinite, or rounding has spoilt the direction
        return x
    x = x.copy()
    x[free] = moved
    return x


@compiler(fastmath={"contract", "reassoc"}, allocates=False)
def _descend(
    work: Array, P: Array, x: Array, gradient: Array, lower: Array, upper: Array, groups: Array, equalities: int
) -> None:
    """Move x along Newton's direction, and hold each variable that meets a bound on the way.

    P is the inverse Hessian. Holding a'x fixed takes Pa a'P / a'Pa from it, and `held` lists those Pa, scaled.
    `work` is zeros, with a line for each of those and three more.
    """
    size = len(x)
    direction, moving, normal, held, count = work[0], work[1], work[2], work[3:], 0
    for i in range(size):
        moving[i] = 1
        for k in range(size):
            direction[i] += P[i, k] * gradient[k]
    stop = 0
    for turn in range(size + equalities):
        # Hold a group's sum, or else the variable that has just met its bound.
        column = held[count]
        for k in range(size):
            column[k], normal[k] = 0.0, groups[k] == turn if turn < equalities else k == stop
        if turn != equalities:
            for i in range(size):
                if normal[i]:
                    for k in range(size):
                        column[k] += P[i, k]
            for j in range(count):
                along = _dot(held[j], normal) if turn < equalities else held[j, stop]
                for k in range(size):
                    column[k] -= along * held[j, k]
            length = _dot(column, normal)
            if length > 0:
                excess, scale = _dot(direction, normal) / length, length**-0.5
                for k in range(size):
                    direction[k] -= excess * column[k]
                    column[k] *= scale
                count += 1
        if turn < equalities:
            continue

        # Rounding must not move the held variables or the sums.
        for group in range(larger(equalities, 1)):
            for k in range(size):
                normal[k] = moving[k] * (groups[k] == group)
            drift = _dot(direction, normal) / larger(_dot(normal, normal), 1.0) if equalities else 0.0
            for k in range(size):
                direction[k] = (direction[k] - drift * normal[k]) * moving[k]

        reach, stop = 1.0, -1
        for k in range(size):
            room = (upper[k] if direction[k] > 0 else lower[k]) - x[k]
            if abs(room) < reach * abs(direction[k]):
                reach, stop = room / direction[k], k
        end = upper[stop] if direction[stop] > 0 else lower[stop]
        for k in range(size):
            x[k] = smaller(larger(x[k] + reach * direction[k], lower[k]), upper[k])
            direction[k] *= 1 - reach
        if stop < 0:
            return
        x[stop], moving[stop] = end, 0.0


@compiler(fastmath={"contract", "reassoc"}, allocates=False)
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total
