"""A primal-dual interior point method with Mehrotra's predictor and corrector, in the manner of LOQO.

Each bound has a slack, the distance from it, and a force, its multiplier: row 0 for lower bounds and row 1 for upper.
At the optimum  residual - level + forces[0] - forces[1] = 0,  and each slack or its force is zero. Bounds add only to
the diagonal of the Newton matrix, so an iteration is one Cholesky factorisation of the size of H.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers.box import EPSILON, Box
from rhulsv.solvers.cholesky import Newton, Unsolvable
from rhulsv.solvers.qp import Block
from rhulsv.solvers.snapping import snap

MOST_ITERATIONS = 80
ACCURACY = 0.03  # of the tolerance, which leaves the rest for snapping
TO_BOUNDARY = 0.995
SPARE_FORCE = 0.3  # on both bounds at the start, as a share of the mean residual
INWARDS = np.array([[1.0], [-1.0]])  # how the two slacks change when a variable rises


class Direction(NamedTuple):
    slacks: Array
    forces: Array
    levels: Array


def loqo(block: Block, tolerance: float) -> Array:
    box = Box.of(block)
    point = InteriorPoint(box)
    with suppress(Unsolvable):
        for _ in range(MOST_ITERATIONS):
            if point.is_within(ACCURACY * tolerance):
                break
            point.advance()
    slacks, forces = point.slacks, point.forces
    del point  # and its factor, before snapping makes another
    return snap(box, slacks, forces, tolerance)


class InteriorPoint:
    def __init__(self, box: Box) -> None:
        """Start in the middle of the box, with forces that balance the residuals. A start near the bounds jams."""
        c = box.constraints
        self.box, self.sums = box, box.sums
        self.newton = Newton(box.H, self.sums, box.resources)
        self.slacks = np.tile((c.upper - c.lower) / 2, (2, 1))
        residual = box.residual_at(c.lower + self.slacks[0])
        self.levels = self.sums @ residual / self.sums.sum(axis=1)
        pull = residual - self.levels @ self.sums
        spare = SPARE_FORCE * (np.abs(pull) + np.abs(box.residual)) @ self.slacks[0] / len(pull)
        self.forces = np.maximum(-INWARDS * pull, 0) + spare / self.slacks
        self._measure()

    def _measure(self) -> None:
        c, slacks = self.box.constraints, self.slacks
        x = np.where(slacks[0] < slacks[1], c.lower + slacks[0], c.upper - slacks[1])
        self.imbalance = self.box.residual_at(x) - self.levels @ self.sums + self.forces[0] - self.forces[1]
        self.shortfall = self.sums @ (self.box.start - x)
        root = np.sqrt(self.box.curvature)
        self.rounding = EPSILON * root.max() * (root @ (np.abs(x) + np.abs(self.box.start)))

    def is_within(self, accuracy: float) -> bool:
        """Whether no residual would change by more than this if each slack or its force were set to zero."""
        undecided = np.minimum(self.forces, self.slacks * self.box.curvature).max()
        unbalanced = np.abs(self.imbalance).max()
        unmet = np.abs(self.shortfall).max(initial=0) * self.box.curvature.mean()
        return undecided <= accuracy and max(unbalanced, unmet) <= max(accuracy, self.rounding)

    def advance(self) -> None:
        self.newton.factorise((self.forces / self.slacks).sum(axis=0))
        mean = (self.slacks * self.forces).mean()
        predictor = self._direction(0.0)
        length = min(self._room(predictor), 1)
        predicted = ((self.slacks + length * predictor.slacks) * (self.forces + length * predictor.forces)).mean()
        aim = mean * (predicted / mean) ** 3
        corrector = self._direction(aim - length * predictor.slacks * predictor.forces)
        length = min(TO_BOUNDARY * self._room(corrector), 1)
        if not np.isfinite(corrector.forces).all():
            raise Unsolvable
        self.slacks = self.slacks + length * corrector.slacks
        self.forces = self.forces + length * corrector.forces
        self.levels = self.levels + length * corrector.levels
        self._measure()

    def _direction(self, products: Array | float) -> Direction:
        """Newton's step towards the point where the slacks times their forces are these."""
        wanted = products / self.slacks - self.forces
        step, levels = self.newton.solve(self.imbalance + wanted[0] - wanted[1], self.shortfall)
        slacks = INWARDS * step
        return Direction(slacks, wanted - self.forces / self.slacks * slacks, levels)

    def _room(self, direction: Direction) -> float:
        """The length of step at which the first slack or force reaches zero."""
        return -1 / min((direction.slacks / self.slacks).min(), (direction.forces / self.forces).min(), -EPSILON)
