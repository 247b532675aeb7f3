"""A Newton step on a block's free variables, for where SMO converges slowly.

With a large C and a smooth kernel the free variables' matrix is nearly singular, and pairs of them zigzag down a long
valley. Newton's direction follows the valley. Each variable that meets a bound on the way stays there, and the
direction is corrected for that without a new factorisation.
"""

import numpy as np

from rhulsv.arrays import Array
from rhulsv.runtime.hardware import INVERSE_COST, NEWTON_CALL_COST
from rhulsv.solvers.qp import Constraints

# Of the diagonal, by the size of an entry of H. It must swamp the rounding in H, and leave digits in the inverse.
RIDGE = {4: 1e-6, 8: 1e-10}


def newton_cost(free: int) -> float:
    """Estimate the nanoseconds that a step on so many free variables takes."""
    return NEWTON_CALL_COST + INVERSE_COST * free**3


@np.errstate(all="ignore")  # with an indefinite kernel; the step is then refused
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
    members = (groups == np.arange(c.equalities)[:, None]).astype(float)
    _descend(inverse, moved, gradient, c.lower[free], c.upper[free], members)
    step = moved - x[free]
    if not step @ (gradient - own @ step / 2) > 0:  # the kernel is indefinite, or rounding has spoilt the direction
        return x
    x = x.copy()
    x[free] = moved
    return x


def _descend(P: Array, x: Array, gradient: Array, lower: Array, upper: Array, members: Array) -> None:
    """Move x along Newton's direction, and hold each variable that meets a bound on the way.

    P is the inverse Hessian. Holding a'x fixed takes Pa a'P / a'Pa from it, and `held` lists those Pa, scaled.
    `members` has a line of zeros and ones for each group whose sum is fixed.
    """
    direction, moving = gradient @ P.T, np.ones(len(x))
    held, count = np.empty((len(x) + len(members), len(x))), 0

    def hold(column: Array, length: float, excess: float) -> None:
        nonlocal count, direction
        if length > 0:
            direction -= excess / length * column
            held[count], count = column * length**-0.5, count + 1

    for normal in members:
        column = normal @ P - held[:count] @ normal @ held[:count]
        hold(column, column @ normal, direction @ normal)
    sizes = members.sum(axis=1)
    for _ in range(len(x)):
        # Rounding must not move the held variables or the sums.
        direction *= moving
        for normal, size in zip(members, sizes.tolist(), strict=True):
            direction -= direction.dot(normal) / max(size, 1) * normal
        ends = np.where(direction > 0, upper, lower)
        reaches = np.fmin(np.abs((ends - x) / direction), 1)
        reach = reaches[stop := reaches.argmin()]
        np.minimum(np.maximum(x + reach * direction, lower), upper, out=x)
        if reach == 1:
            return
        direction *= 1 - reach
        sizes -= members[:, stop]
        x[stop], moving[stop], members[:, stop] = ends[stop], 0, 0
        column = P[stop] - held[:count, stop].dot(held[:count])
        hold(column, column[stop], direction[stop])
