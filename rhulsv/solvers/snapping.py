"""From an interior point, where every alpha is a little above zero, to a solution with few support vectors."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers.box import EPSILON, Box, group_rows, project
from rhulsv.solvers.cholesky import Newton, Unsolvable
from rhulsv.solvers.margins import trespass

# Times the tolerance. A rough interior point usually shows which bounds hold, and saves the last iterations.
ACCURACIES = (100, 3, 0.03)
MOST_SOLVES = 10


class Interior(NamedTuple):
    """Row 0 of each array is about the lower bounds, and row 1 about the upper."""

    slacks: Array
    """The distances from the bounds."""
    forces: Array
    """Their multipliers."""

    def x(self, box: Box) -> Array:
        """Measured from the nearer bound, which keeps the digits of a small alpha in a wide box."""
        below, above = self.slacks
        return np.where(below < above, box.constraints.lower + below, box.constraints.upper - above)


def snapped(box: Box, approach: Callable[[float], Interior], tolerance: float) -> Array:
    """The first point found that meets the tolerance; or else the best, which may be the start.

    `approach(accuracy)` goes on until no residual would change by more than that if each slack or its force were zero.
    """
    best, most = box.start, 0.0
    with suppress(Unsolvable):
        for accuracy in ACCURACIES:
            for x, residual in _candidates(box, approach(accuracy * tolerance), tolerance):
                gain = box.gain(x, residual)
                if gain >= 0 and box.violation(x, residual) <= tolerance:
                    return x
                if gain > most:
                    best, most = x, gain
    return best


def _candidates(box: Box, point: Interior, tolerance: float) -> Iterator[tuple[Array, Array]]:
    """Feasible points, with their residuals."""
    c, (slacks, forces) = box.constraints, point
    # A variable is held by a bound if the force on it would carry it there.
    held = (forces > slacks * box.curvature) & (slacks <= slacks[::-1])
    x = _feasible(box, np.where(held[0], c.lower, np.where(held[1], c.upper, point.x(box))))
    with suppress(Unsolvable):
        yield from _solved_again(box, x.copy(), tolerance)
    yield x, box.residual_at(x)
    if box.resources.seconds_left <= 0:
        raise Unsolvable


def _feasible(box: Box, x: Array) -> Array:
    """Restore the groups' sums, with the free variables alone if they have the room."""
    c = box.constraints
    free = (x > c.lower) & (x < c.upper)
    x = project(x, replace(c, lower=np.where(free, c.lower, x), upper=np.where(free, c.upper, x)), box.start)
    rounding = 8 * EPSILON * (np.abs(x).sum() + np.abs(box.start).sum())
    return x if (np.abs(box.sums @ (x - box.start)) <= rounding).all() else project(x, c, box.start)


def _solved_again(box: Box, x: Array, tolerance: float) -> Iterator[tuple[Array, Array]]:
    """Solve exactly for the free variables. Hold those that this takes past a bound, free those wrongly held, repeat."""
    c, residual = box.constraints, box.residual_at(x)
    free = np.flatnonzero((x > c.lower) & (x < c.upper))
    for _ in range(MOST_SOLVES):
        if not len(free):
            return
        face = c.take(free)
        newton = Newton(box.H[np.ix_(free, free)], group_rows(face), box.resources)
        newton.factorise(np.zeros(len(free)))
        shortfall = (box.sums @ (box.start - x))[box.sums[:, free].any(axis=1)]
        solved = x[free] + newton.solve(residual[free], shortfall)[0]
        within = solved.clip(face.lower, face.upper)
        if (within != solved).any():
            x[free] = np.where(within == solved, x[free], within)
            free, residual = free[within == solved], box.residual_at(x)
            continue
        x[free] = solved
        x = _feasible(box, x)
        residual = box.residual_at(x)
        yield x.copy(), residual
        wrongly_held = trespass(c, x, residual) > tolerance / 4
        free = np.flatnonzero(wrongly_held | ((x > c.lower) & (x < c.upper)))
