"""The QP of `qp` with the linear kernel, seen from its weights.

Each variable has a vector z: its example's attributes, and then a constant, `intercept`, in the place of its group's
bias. Weights w have the same layout, and the primal problem is

    minimise  sum of (ridge w^2 / 2) + totals'biases + sum over variables of loss(target - z'w),
    loss(r) = the largest x r - diagonal x^2 / 2 for lower <= x <= upper.

The ridge is 1, except on a free bias, which is the multiplier of an equality. At the optimum
ridge w + (0, totals) = sum of x z.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rhulsv.arrays import EPSILON, Array
from rhulsv.runtime.resources import Resources
from rhulsv.solvers import certificate
from rhulsv.solvers.certificate import Status
from rhulsv.solvers.feasibility import restore_equalities
from rhulsv.solvers.linear.rows import Rows, RowSelection
from rhulsv.solvers.qp import QP
from rhulsv.solvers.solution import Solution

ALL = slice(None)
EASY_PASSES = 50


@dataclass(frozen=True)
class LinearIterate:
    """A feasible x with weights: those that follow from x, unless a solver has found its own."""

    x: Array
    weights: Array
    residual: Array
    """The residuals at these weights. As in `qp`, the equalities' multipliers are not taken off."""
    violation: float
    rounding: float
    """A generous bound on the error in one residual."""
    objective: float
    """The value of the dual at x."""
    mismatch: Array | None = None
    """A solver's own weights less those of x. It is 0 on free biases."""


@dataclass
class WorkBudget:
    """The work that a solver may still do, in entries read. Unlike a time limit, it gives repeatable results."""

    left: float = math.inf
    iterations: float = math.inf
    """The rounds and Newton steps that `max_iterations` leaves."""


@dataclass(frozen=True)
class LinearProblem:
    """A QP with its examples, and the products with them that every linear solver needs."""

    qp: QP
    rows: Rows
    """The example of each variable."""
    resources: Resources
    budget: WorkBudget

    @classmethod
    def of(cls, qp: QP, examples: Rows, resources: Resources, effort: float | None = None) -> "LinearProblem":
        """Pose a QP on some examples. `effort` limits the work, in units of what an easy problem takes."""
        rows = examples if qp.examples is None else examples.take(qp.examples)
        budget = WorkBudget() if effort is None else WorkBudget(effort * EASY_PASSES * rows.work)
        return cls(replace(qp, examples=None), rows, resources, budget)

    def take(self, subset: Array) -> "LinearProblem":
        return LinearProblem(self.qp.take(subset)[0], self.rows.take(subset), self.resources, self.budget)

    @property
    def held(self) -> RowSelection:
        """The rows, for the methods that need them in memory."""
        assert isinstance(self.rows, RowSelection)
        return self.rows

    @property
    def is_held(self) -> bool:
        return isinstance(self.rows, RowSelection)

    @property
    def out_of_time(self) -> bool:
        return self.budget.left <= 0 or self.budget.iterations <= 0 or self.resources.seconds_left <= 0

    @property
    def bias_count(self) -> int:
        return max(self.qp.constraints.equalities, 1)

    @property
    def intercept(self) -> float:
        """The constant attribute whose weight is the bias."""
        return 1.0 if self.qp.constraints.equalities else math.sqrt(self.qp.offset)

    @property
    def ridge(self) -> float:
        """The regulariser's weight on the biases, which is 0 if they are free."""
        return 0.0 if self.qp.constraints.equalities else 1.0

    @cached_property
    def ridges(self) -> Array:
        ridges = np.ones(self.rows.width + self.bias_count)
        ridges[self.rows.width :] = self.ridge
        return ridges

    @cached_property
    def totals(self) -> Array:
        """The sum that the variables of each group must have."""
        return self.sums(self.qp.start) if self.qp.constraints.equalities else np.zeros(1)

    @cached_property
    def diagonal(self) -> Array:
        return np.zeros(len(self.rows)) if self.qp.diagonal is None else self.qp.diagonal

    @cached_property
    def largest(self) -> float:
        """No entry of the kernel matrix with its offset is larger."""
        return float(self.rows.norms.max(initial=0)) + self.qp.offset or 1.0

    @cached_property
    def typical(self) -> float:
        """An example's squared length."""
        return float(self.rows.norms.sum()) / len(self.rows) or 1.0

    @cached_property
    def hard(self) -> bool:
        """Whether the alphas are unbounded, so that there may be no optimum."""
        c = self.qp.constraints
        return self.qp.diagonal is None and bool(np.isinf(c.upper.max() - c.lower.min()))

    def sums(self, values: Array, subset: Array | slice = ALL) -> Array:
        """Sum the values of each group's variables."""
        groups = self.qp.constraints.groups
        return values.sum(keepdims=True) if groups is None else np.bincount(groups[subset], values, 2)

    def of_groups(self, values: Array) -> Array:
        """Give each variable the value of its group."""
        groups = self.qp.constraints.groups
        return values[0] if groups is None else values[groups]

    def intercepts(self) -> Array:
        """Return the last entries of each variable's z."""
        return self.intercept * np.broadcast_to(
            self.of_groups(np.eye(self.bias_count)), (len(self.rows), self.bias_count)
        )

    def dot(self, weights: Array) -> Array:
        """Return z'weights for each variable."""
        self.budget.left -= self.rows.work
        products = self.rows.dot(weights, self.resources)
        products += self.intercept * self.of_groups(weights[self.rows.width :])
        return products

    def combination(self, factors: Array, subset: Array | slice = ALL) -> Array:
        """Return the sum of each variable's z times its factor."""
        total = np.zeros(self.rows.width + self.bias_count)
        if len(factors):
            self.rows.take(subset).add(factors, total)
            total[self.rows.width :] = self.intercept * self.sums(factors, subset)
        return total

    def hessian_product(self, slopes: Array, vector: Array) -> Array:
        """Return the sum of slope z z'vector, for which each row is read once."""
        self.budget.left -= self.rows.work
        total, width = np.zeros(len(vector)), self.rows.width
        factors = np.full(len(slopes), self.intercept * self.of_groups(vector[width:]))
        self.held.add_hessian_product(slopes, vector, factors, total)
        total[width:] = self.intercept * self.sums(factors)
        return total

    def at(self, x: Array) -> LinearIterate:
        """Return the iterate at x. It is computed afresh, so no rounding is carried over from the way there."""
        qp, c, width = self.qp, self.qp.constraints, self.rows.width
        weights, residual, rounding, objective = np.zeros(width + self.bias_count), qp.targets, 0.0, 0.0
        if x.any():
            weights[:width] = self.rows.exact_sum(x)
            weights[width:] = self.ridge * self.intercept * self.sums(x)
            residual, squares, size = self._residual(x, weights), x * x, float(weights @ weights)
            # The errors of the products in the weights are independent, and add like a random walk.
            rounding = self._rounding(
                size + squares @ self.rows.norms + qp.offset * squares.sum()
            ) + qp.target_rounding(x)
            objective = float(x @ qp.targets - (size + squares @ self.diagonal) / 2)
        if c.equalities:
            weights[width:] = certificate.equality_multipliers(c, x, residual)
        return LinearIterate(x, weights, residual, certificate.violation(c, x, residual), rounding, objective)

    def beside(self, point: LinearIterate, weights: Array) -> LinearIterate:
        """Return an iterate from `at` with other weights than those that follow from its x."""
        x, regularised = point.x, self.ridges * weights
        residual = self._residual(x, regularised)
        rounding = self._rounding(regularised @ regularised) + self.qp.target_rounding(x)
        violation = certificate.violation(self.qp.constraints, x, residual)
        mismatch = self.ridges * (weights - point.weights)
        return LinearIterate(x, weights, residual, violation, rounding, point.objective, mismatch)

    def _residual(self, x: Array, weights: Array) -> Array:
        residual = self.qp.targets - self.dot(weights)
        return residual if self.qp.diagonal is None else residual - self.qp.diagonal * x

    def _rounding(self, squares: float) -> float:
        return 2 * EPSILON * math.sqrt(self.largest) * math.sqrt(squares)

    def reduced_gradient(self, point: LinearIterate) -> Array:
        """Subtract the free biases from the residuals. The result is positive where rising would gain."""
        return point.residual if self.ridge else point.residual - self.of_groups(point.weights[self.rows.width :])

    def movable(self, x: Array, reduced_gradient: Array, reach: float) -> Array:
        """List the variables that a change of `reach` in their reduced gradient could move."""
        c = self.qp.constraints
        return (((x < c.upper) & (reduced_gradient > -reach)) | ((x > c.lower) & (reduced_gradient < reach))).nonzero()[
            0
        ]

    def gap_terms(self, x: Array, reduced_gradient: Array) -> float:
        """Sum what each variable could gain if the others stood still. From x = 0, that is the primal's loss."""
        qp, c = self.qp, self.qp.constraints
        if c.equalities:
            qp = replace(qp, constraints=replace(c, equalities=0, groups=None))
        return certificate.duality_gap(qp, x, reduced_gradient)

    def gap(self, point: LinearIterate) -> float:
        """Return the primal objective at the point's weights, less the dual at its x."""
        squares = 0.0 if point.mismatch is None else float(point.mismatch @ point.mismatch)
        return self.gap_terms(point.x, self.reduced_gradient(point)) + squares / 2

    def solution(self, point: LinearIterate, status: Status, iterations: int) -> Solution:
        weights, biases = point.weights[: self.rows.width], point.weights[self.rows.width :]
        own = point.mismatch is not None
        return Solution(
            x=point.x,
            residual=point.residual,
            equality_multipliers=tuple((self.intercept * biases).tolist()) if own or not self.ridge else (),
            status=status,
            violation=point.violation,
            objective=point.objective,
            gap=self.gap(point),
            iterations=iterations,
            weights=weights if own else None,
        )

    def feasible(self, x: Array) -> Array:
        """Return a point near x that meets the equalities."""
        return restore_equalities(x, self.qp.constraints, self.qp.start)
