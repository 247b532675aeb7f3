"""The smooth losses, as functions of each variable's score z'w in the terms of `problem`.

A variable's multiplier x is minus the derivative of its loss. `dual` is the losses' part of the dual objective, which
is minus their conjugate at -x.
"""

from typing import NamedTuple

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers.qp import QP

SURE = 300.0  # a margin at which the logistic loss is nothing, though its curvature can still be inverted
FLATTEST = 1e-6  # of its cost: the curvature that a row is given however wrong it is, so that steps stay finite
TINY = np.finfo(float).tiny


class Losses(NamedTuple):
    """The losses at some scores."""

    total: float
    x: Array
    slopes: Array
    """The second derivatives."""


class SquaredLoss:
    """The squared hinge loss and the squared epsilon-insensitive loss, which are those of a QP with a diagonal."""

    def __init__(self, qp: QP) -> None:
        assert qp.diagonal is not None
        self.qp, self.diagonal, self.inverse = qp, qp.diagonal, 1 / qp.diagonal
        self.free_from = qp.targets
        """The score beyond which each variable has no loss."""

    def at(self, scores: Array) -> Losses:
        c = self.qp.constraints
        x = np.minimum(np.maximum((self.qp.targets - scores) * self.inverse, c.lower), c.upper)
        return Losses(float((x * x) @ self.diagonal) / 2, x, (x != 0) * self.inverse)

    def dual(self, x: Array) -> float:
        return float(x @ (self.qp.targets - x * self.diagonal / 2))


class LogisticLoss:
    """The loss cost log(1 + exp(-sign score)), whose multipliers lie in the same box as those of the hinge loss."""

    def __init__(self, qp: QP) -> None:
        self.signs, self.signed_costs = qp.targets, qp.constraints.upper + qp.constraints.lower
        self.costs, self.free_from = np.abs(self.signed_costs), SURE * qp.targets

    def at(self, scores: Array) -> Losses:
        margins = self.signs * scores
        odds = np.exp(-margins.clip(-SURE, SURE))
        right = 1 / (1 + odds)
        x = self.signed_costs * odds * right
        total = self.costs @ np.maximum(np.log1p(odds), -margins)
        return Losses(float(total), x, np.abs(x) * np.maximum(right, FLATTEST))

    def dual(self, x: Array) -> float:
        """Return the entropy of the chances that the multipliers give each row of being wrong."""
        wrong = (x / self.signed_costs).clip(TINY, np.nextafter(1, 0))
        return -float(self.costs @ (wrong * np.log(wrong) + (1 - wrong) * np.log1p(-wrong)))
