"""A primal-dual interior point method like LOQO: Mehrotra's predictor and corrector, with Gondzio's centring.

Each bound has a slack, the distance from it, and a force, its multiplier: row 0 for lower bounds and row 1 for upper.
At the optimum  residual - level + forces[0] - forces[1] = 0,  and each slack or its force is zero. Bounds add only to
the diagonal of the Newton matrix, so an iteration is one Cholesky factorisation of the size of H.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rhulsv.arrays import EPSILON, Array
from rhulsv.solvers.box import Box
from rhulsv.solvers.cholesky import NewtonSystem, Unsolvable
from rhulsv.solvers.qp import Block
from rhulsv.solvers.snapping import Interior, snapped

MOST_ITERATIONS = 50  # for each accuracy asked
TO_BOUNDARY = 0.995
SPARE_FORCE = 0.3  # on both bounds at the start, as a share of the mean residual
VARIABLES_PER_CENTRING = 200  # the dearer a factorisation, the more solves with it are worth trying
MOST_CENTRINGS = 4
AMBITION = 0.2  # how much longer a centring tries to make the step
BAND = 10  # a centring brings the products of slack and force within this factor of their aim
MODEST_GROWTH = 100  # of unbounded alphas in one block
VANISHING = 1e-150  # a product of slack and force, below which their ratio could overflow
INWARDS = np.array([[1.0], [-1.0]])  # how the two slacks change when a variable rises


class Direction(NamedTuple):
    slacks: Array
    forces: Array
    levels: Array
    length: float
    """Of the longest step that keeps slacks and forces above zero, up to 1."""


def loqo(block: Block, tolerance: float) -> Array:
    box, c = Box.of(block, tolerance), block.constraints
    is_lost = EPSILON * box.constraints.widths[1] * box.curvature.max() > tolerance
    if is_lost and c.widths[1] == np.inf and block.x.any():
        # The path begins in the middle of the box, which for large unbounded alphas is lost in rounding.
        reach = MODEST_GROWTH * np.abs(block.x).max()
        narrower = replace(c, lower=c.lower.clip(min=-reach), upper=c.upper.clip(max=reach))
        box = Box.of(replace(block, constraints=narrower), tolerance)
    return snapped(box, CentralPath(box).approach, tolerance)


class CentralPath:
    def __init__(self, box: Box) -> None:
        """Start in the middle of the box, with forces that balance the residuals. A start near the bounds jams."""
        c = box.constraints
        self.box, self.sums = box, box.sums
        self.slacks = np.tile((c.upper - c.lower) / 2, (2, 1))
        residual = box.residual_at(c.lower + self.slacks[0])
        self.levels = self.sums @ residual / self.sums.sum(axis=1)
        pull = residual - self.levels @ self.sums
        spare = SPARE_FORCE * (np.abs(pull) + np.abs(box.residual)) @ self.slacks[0] / len(pull)
        self.forces = np.maximum(-INWARDS * pull, 0) + spare / self.slacks
        self._measure()

    def approach(self, accuracy: float) -> Interior:
        newton = NewtonSystem(self.box.H, self.sums, self.box.resources)
        with suppress(Unsolvable):
            for _ in range(MOST_ITERATIONS):
                if self._is_within(accuracy) or (self.slacks * self.forces).min() < VANISHING:
                    break
                newton.factorise((self.forces / self.slacks).sum(axis=0))
                self._move(self._corrected(newton))
        return Interior(self.slacks, self.forces)

    def _measure(self) -> None:
        box = self.box
        x, root = Interior(self.slacks, self.forces).x(box), np.sqrt(box.curvature)
        self.imbalance = box.residual_at(x) - self.levels @ self.sums + self.forces[0] - self.forces[1]
        self.shortfall = self.sums @ (box.start - x)
        self.rounding = EPSILON * root.max() * (root @ (np.abs(x) + np.abs(box.start)))

    def _is_within(self, accuracy: float) -> bool:
        undecided = np.minimum(self.forces, self.slacks * self.box.curvature).max()
        unbalanced = np.abs(self.imbalance).max()
        unmet = np.abs(self.shortfall).max(initial=0) * self.box.curvature.mean()
        return undecided <= accuracy and max(unbalanced, unmet) <= max(accuracy, self.rounding)

    def _corrected(self, newton: NewtonSystem) -> Direction:
        """Predict how far a step straight for the optimum gets; aim accordingly; then even out what blocks the step."""
        mean, predictor = (self.slacks * self.forces).mean(), self._direction(newton, 0.0)
        aim = mean * (self._products(predictor, predictor.length).mean() / mean) ** 3
        products = aim - predictor.length * predictor.slacks * predictor.forces
        best = self._direction(newton, products)
        for _ in range(min(len(self.imbalance) // VARIABLES_PER_CENTRING, MOST_CENTRINGS)):
            if best.length == 1:
                break
            reached = self._products(best, min(best.length + AMBITION, 1))
            products = products + np.maximum(reached.clip(aim / BAND, aim * BAND) - reached, -aim * BAND)
            centred = self._direction(newton, products)
            if centred.length <= best.length:
                break
            best = centred
        return best

    def _direction(self, newton: NewtonSystem, products: Array | float) -> Direction:
        """Newton's step towards the point where the slacks times their forces are these."""
        wanted = products / self.slacks - self.forces
        step, levels = newton.solve(self.imbalance + wanted[0] - wanted[1], self.shortfall)
        slacks = INWARDS * step
        forces = wanted - self.forces / self.slacks * slacks
        if not np.isfinite(forces).all():
            raise Unsolvable
        fastest_fall = -min((slacks / self.slacks).min(), (forces / self.forces).min())
        return Direction(slacks, forces, levels, 1 / max(fastest_fall / TO_BOUNDARY, 1))

    def _products(self, direction: Direction, length: float) -> Array:
        return (self.slacks + length * direction.slacks) * (self.forces + length * direction.forces)

    def _move(self, direction: Direction) -> None:
        self.slacks = self.slacks + direction.length * direction.slacks
        self.forces = self.forces + direction.length * direction.forces
        self.levels = self.levels + direction.length * direction.levels
        self._measure()
