"""Working set selection: the ways of ranking and picking variables that the decomposers share."""

import numpy as np

from rhulsv.arrays import Array
from rhulsv.runtime.compiling import array_code
from rhulsv.solvers.certificate import FAR, equality_multipliers
from rhulsv.solvers.iterate import Iterate


def violations(iterate: Iterate, settled: Array | None = None) -> Array:
    """Return each variable's own KKT violation: how far it is on the wrong side of the margin, or else negative.

    The margin is biases by the `settled` variables, if some have just been solved for, or else by all.
    """
    c, x, residual = iterate.constraints, iterate.x, iterate.residual
    placing = (c, x, residual) if settled is None else (c.take(settled), x[settled], residual[settled])
    return _violations(x, c.reduced_gradient(residual, equality_multipliers(*placing)), c.lower, c.upper)


@array_code
def _violations(x: Array, gradient: Array, lower: Array, upper: Array) -> Array:
    return np.maximum(gradient - FAR * (x >= upper), -gradient - FAR * (x <= lower))


def most_violating(iterate: Iterate, count: int, among: Array | bool = True) -> Array:
    """Return a mask of up to `count` variables: in each group, equally many that most want to rise and to fall.

    It includes the worst pair of each group, so solving for these variables always makes progress. Where too few
    violate the conditions, it goes on to those that are nearest to it.
    """
    c, x, chosen = iterate.constraints, iterate.x, np.zeros(iterate.size, bool, like=iterate.x)
    each = max(count // (2 * max(c.equalities, 1)), 1)
    for group in [among] if c.groups is None else [among & (c.groups == 0), among & (c.groups == 1)]:
        for can_move, sign in ((x < c.upper, -1), (x > c.lower, 1)):
            candidates = np.flatnonzero(can_move & group)
            chosen[least(candidates, sign * iterate.residual[candidates], each)] = True
    return chosen


def top_up(iterate: Iterate, chosen: Array, among: Array | bool, size: int) -> None:
    """Bring a mask up to `size` variables with those whose KKT violations are largest."""
    others = np.flatnonzero(among & ~chosen)
    chosen[least(others, -violations(iterate)[others], size - int(np.count_nonzero(chosen)))] = True


def least(candidates: Array, keys: Array, count: int) -> Array:
    """Return the `count` candidates with the least keys."""
    return candidates if len(candidates) <= count else candidates[np.argpartition(keys, count)[:count]]
