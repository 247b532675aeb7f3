"""From an interior point, where every alpha is a little above zero, to a solution with few support vectors."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers.box import EPSILON, Box, group_rows, project
from rhulsv.solvers.cholesky import Newton, Unsolvable

MOST_SOLVES = 8


def snap(box: Box, slacks: Array, forces: Array, tolerance: float) -> Array:
    """Put variables on their bounds and solve for the others again. The start is returned if that is no better.

    Row 0 of the arrays is about lower bounds and row 1 about upper: the distances from them, and their multipliers.
    """
    c = box.constraints
    inside = np.where(slacks[0] < slacks[1], c.lower + slacks[0], c.upper - slacks[1])
    # A variable is held by a bound if the force on it would carry it there.
    held = (forces > slacks * box.curvature) & (slacks <= slacks[::-1])
    x = _feasible(box, np.where(held[0], c.lower, np.where(held[1], c.upper, inside)))
    candidates = [x]
    with suppress(Unsolvable):
        candidates.append(_solved_again(box, x))

    def merit(x: Array) -> tuple[bool, float]:
        residual = box.residual_at(x)
        gain, met = box.gain(x, residual), box.violation(x, residual) <= tolerance
        return met and gain >= 0, 0 if met and gain >= 0 else gain

    return max([*reversed(candidates), box.start], key=merit)


def _feasible(box: Box, x: Array) -> Array:
    """Restore the groups' sums, with the free variables alone if they have the room."""
    c = box.constraints
    free = (x > c.lower) & (x < c.upper)
    x = project(x, replace(c, lower=np.where(free, c.lower, x), upper=np.where(free, c.upper, x)), box.start)
    rounding = 8 * EPSILON * (np.abs(x).sum() + np.abs(box.start).sum())
    return x if (np.abs(box.sums @ (x - box.start)) <= rounding).all() else project(x, c, box.start)


def _solved_again(box: Box, x: Array) -> Array:
    """Solve exactly for the free variables. Those that this takes past a bound are put on it, and the rest go again."""
    c, x = box.constraints, x.copy()
    for _ in range(MOST_SOLVES):
        free = np.flatnonzero((x > c.lower) & (x < c.upper))
        if not len(free):
            break
        face = c.take(free)
        newton = Newton(box.H[np.ix_(free, free)], group_rows(face), box.resources)
        newton.factorise(0.0)
        shortfall = (box.sums @ (box.start - x))[box.sums[:, free].any(axis=1)]
        solved = x[free] + newton.solve(box.residual_at(x)[free], shortfall)[0]
        within = solved.clip(face.lower, face.upper)
        if (within == solved).all():
            x[free] = solved
            break
        x[free] = np.where(within == solved, x[free], within)
    return _feasible(box, x)
