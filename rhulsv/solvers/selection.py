"""Choosing the variables of a sub-problem."""

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers.qp import Iterate


def free(iterate: Iterate) -> Array:
    """A mask of the variables strictly between their bounds."""
    return (iterate.x > iterate.constraints.lower) & (iterate.x < iterate.constraints.upper)


def most_violating(iterate: Iterate, count: int, among: Array | bool = True) -> Array:
    """A mask of up to `count` variables: in each group, equally many that most want to rise and to fall.

    It includes the worst pair of each group, so solving for these variables always makes progress. Where too few
    violate the conditions, it goes on to those that are nearest to it.
    """
    c, x, chosen = iterate.constraints, iterate.x, np.zeros(iterate.size, bool)
    each = max(count // (2 * max(c.equalities, 1)), 1)
    for group in [among] if c.groups is None else [among & (c.groups == 0), among & (c.groups == 1)]:
        for can_move, sign in ((x < c.upper, -1), (x > c.lower, 1)):
            candidates = np.flatnonzero(can_move & group)
            chosen[least(candidates, sign * iterate.residual[candidates], each)] = True
    return chosen


def least(candidates: Array, keys: Array, count: int) -> Array:
    """The `count` candidates with the least keys."""
    return candidates if len(candidates) <= count else candidates[np.argpartition(keys, count)[:count]]
