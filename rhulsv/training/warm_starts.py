"""Warm starts: what one solution of a decision function tells the next, when the problem has changed a little."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers.feasibility import SAME, restore_equalities
from rhulsv.solvers.qp import QP
from rhulsv.solvers.solution import Solution

Sums: TypeAlias = Callable[[Array, Array, Array], Array]
"""Given rows, columns and coefficients, it returns K[rows, columns] @ coefficients, in float64."""


@dataclass(frozen=True)
class WarmStart:
    """The coefficients of an earlier solution, and what is known of them. Each array has an entry for each row."""

    rows: Array
    coefficients: Array
    bounded: Array
    """A mask of the coefficients that were as large as they could be."""
    sums: Array | None = None
    """K @ coefficients, if it is known."""
    rounding: Array | None = None
    """A bound on the error in each sum."""
    weights: Array | None = None
    """A linear solver's own weights and then the bias, from which a machine without alphas starts."""

    @classmethod
    def after(cls, rows: Array, qp: QP, solution: Solution, rounding: Array | None) -> "WarmStart":
        """Start from a solution. `rounding` is that of its residuals, or None if they are not worth keeping."""
        x, count = solution.x, len(rows)
        coefficients = qp.by_example(x, count)
        bounded = np.abs(coefficients) == _bounds(qp, count)
        if rounding is None:
            weights = None if solution.weights is None else np.append(solution.weights, solution.equality_multipliers)
            return cls(rows, coefficients, bounded, weights=weights)
        sums = qp.targets - solution.residual - qp.beside_kernel(x)
        return cls(rows, coefficients, bounded, sums[:count], rounding[:count])

    def without_sums(self) -> "WarmStart":
        return replace(self, sums=None, rounding=None)

    def among(self, kept: Array, sums_of: Sums) -> "WarmStart":
        """Narrow the start to the rows in a mask. Only the support vectors that leave cost kernel values."""
        rows, gone = self.rows[kept], ~kept & (self.coefficients != 0)
        start = WarmStart(rows, self.coefficients[kept], self.bounded[kept], weights=self.weights)
        if self.sums is None or self.rounding is None or not len(rows):
            return start
        lost = sums_of(rows, self.rows[gone], self.coefficients[gone]) if gone.any() else 0
        return replace(start, sums=self.sums[kept] - lost, rounding=self.rounding[kept])

    def on(self, rows: Array, sums_of: Sums) -> "WarmStart":
        """Widen the start to rows that include all of these, in any order. Only the new ones cost kernel values."""
        places = np.full(rows.max() + 1, -1)
        places[rows] = np.arange(len(rows))
        old = places[self.rows]

        def spread(values: Array) -> Array:
            result = np.zeros(len(rows), values.dtype)
            result[old] = values
            return result

        start = WarmStart(rows, spread(self.coefficients), spread(self.bounded), weights=self.weights)
        if self.sums is None or self.rounding is None:
            return start
        sums, new, support = spread(self.sums), ~spread(np.ones(len(old), bool)), self.coefficients != 0
        if new.any() and support.any():
            sums[new] = sums_of(rows[new], self.rows[support], self.coefficients[support])
        return replace(start, sums=sums, rounding=spread(self.rounding))

    def scaled_for(self, qp: QP) -> "WarmStart":
        """Scale the start so that the bounded coefficients are at their new bounds, as most will be at the optimum."""
        bounds, sizes = _bounds(qp, len(self.rows)), np.abs(self.coefficients)
        factor = bounds[self.bounded].sum() / sizes[self.bounded].sum() if self.bounded.any() else np.inf
        if np.isinf(factor):
            factor = 1 / max((sizes / bounds).max(), 1)
        if factor == 1:
            return self
        coefficients = factor * self.coefficients
        coefficients = np.where(
            np.abs(factor * sizes / bounds - 1) < SAME, np.sign(coefficients) * bounds, coefficients
        )
        if self.sums is None or self.rounding is None:
            return replace(self, coefficients=coefficients)
        return replace(self, coefficients=coefficients, sums=factor * self.sums, rounding=factor * self.rounding)

    def feasible(self, qp: QP) -> Array:
        """Return a feasible point near these coefficients."""
        c = qp.constraints
        x = np.clip(qp.by_variable(self.coefficients), c.lower, c.upper)
        residual = qp.targets if self.sums is None else qp.targets - qp.by_variable(self.sums)
        # Mending mere rounding would move every free variable, and each move costs a column of kernel values.
        return restore_equalities(x, c, qp.start, residual, negligible=SAME * np.abs(x).max())


def _bounds(qp: QP, rows: int) -> Array:
    """Return how large each row's coefficient may be. A row's first variable is at the row's own position."""
    return qp.constraints.upper[:rows] - qp.constraints.lower[:rows]
