"""Crammer and Singer's multi-class machine, whose functions are trained together.

    minimise  sum over classes of |w_k|^2 / 2 + sum over rows of cost max over k of ([k is not y] + z'w_k - z'w_y),

with z and the biases as in `problem`. In the dual each row has a multiplier x_k for each class. They sum to zero, that
of its own class is at most its cost, the others are at most zero, and w_k is the sum of x_k z. Free biases add an
equality for each class. The duality gap is the certificate.

A round scores every class, lists each row's rivals, and descends a row at a time on those alone. The biases go into an
augmented Lagrangian, as in `descent`. Where that converges slowly and the weights are few, Newton's method takes over.

K. Crammer and Y. Singer, "On the algorithmic implementation of multiclass kernel-based vector machines", JMLR 2, 2001.
S. S. Keerthi, S. Sundararajan, K.-W. Chang, C.-J. Hsieh and C.-J. Lin, "A sequential dual method for large scale
multi-class linear SVMs", KDD, 2008.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.solvers import certificate
from rhulsv.solvers.certificate import Status
from rhulsv.solvers.linear import rival_loops
from rhulsv.solvers.linear.descent import WORK_AT_ONCE, coupled
from rhulsv.solvers.linear.problem import LinearProblem
from rhulsv.solvers.linear.rival_newton import expected_work, proximal_steps
from rhulsv.solvers.progress import Report, violation_reporter
from rhulsv.solvers.settings import SolverSettings
from rhulsv.solvers.solution import Solution

REDUCTION = 0.2  # of the violation, in a round
ROUND_WORK = 1.0  # of a pass over all rows and classes: the most that a round of descent may take, at first
ROUND_GROWTH = 1.1
PATIENCE = 30  # rounds that neither raise the dual nor narrow the gap
REAL_GAIN = 1e-12  # of the objective


def solve_crammer_singer(
    problem: LinearProblem,
    labels: Array,
    start: tuple[Array, Array],
    settings: SolverSettings,
    progress: Report | None = None,
) -> list[Solution]:
    """Solve to the settings' relative duality gap, and return each class's share of the solution.

    The problem's QP gives the rows' costs, as the widths of its boxes, and the kind of bias. `start` has a column of
    multipliers for each class, which need not be feasible, and then the biases.
    """
    joint, tolerance = _Joint(problem, labels), settings.gap_tolerance
    x = joint.feasible(start[0])
    weights, report = joint.combination(x), violation_reporter(progress, 1, tolerance)
    weights[:, -1] += (1 - problem.ridge) * start[1]
    rivals = rival_loops.Rivals(np.empty(x.shape, np.uint32), np.empty(len(x), np.int64))
    rounds, idle, least, highest, goal = 0, 0, math.inf, -math.inf, 1.0
    work, descent_left, newton = ROUND_WORK * x.shape[1] * problem.rows.work, expected_work(problem, x.shape[1]), None
    while True:
        scores = joint.scores(weights)
        loss, violation = rival_loops.survey(scores, x, labels, joint.costs, goal, rivals)
        primal, (dual, feasible) = joint.penalty(weights) + loss, joint.dual(x)
        status = certificate.gap_verdict(primal, dual, tolerance, problem.out_of_time)
        idle = 0 if primal - dual < least or dual > highest + REAL_GAIN * primal else idle + 1
        if status != Status.STALLED or idle > PATIENCE:
            break
        report((primal - dual) / primal)
        rounds, least, highest = rounds + 1, min(primal - dual, least), max(dual, highest)
        goal = REDUCTION * violation
        if descent_left > 0:
            descent_left -= joint.descend(x, weights, rivals, goal, min(work, descent_left), settings.seed + rounds)
            work *= ROUND_GROWTH if work < WORK_AT_ONCE else 1
        else:
            newton = newton or proximal_steps(problem, joint.matrix, labels, joint.costs, x, weights)
            x, weights = next(newton)
        problem.budget.iterations -= 1
    share = 1 / x.shape[1]
    return [
        Solution(
            own,
            1 - scores[:, k],
            (problem.intercept * w[-1],),
            status,
            violation,
            share * dual,
            share * (primal - dual),
            rounds,
            w[:-1],
        )
        for k, (own, w) in enumerate(zip(feasible.T, weights, strict=True))
    ]


@dataclass(frozen=True)
class _Joint:
    """The problem. Multipliers and scores have the shape (rows, classes), and weights (classes, attributes + 1)."""

    problem: LinearProblem
    labels: Array

    @cached_property
    def costs(self) -> Array:
        return self.problem.qp.constraints.upper - self.problem.qp.constraints.lower

    @cached_property
    def matrix(self) -> Matrix:
        return self.problem.rows.matrix()

    def feasible(self, start: Array) -> Array:
        """Return multipliers near these that meet each row's constraints."""
        x, own = np.ascontiguousarray(np.minimum(start, 0)), (np.arange(len(start)), self.labels)
        x[own] = 0
        totals = -x.sum(axis=1)
        x *= (self.costs / np.maximum(totals, self.costs))[:, None]
        x[own] = np.minimum(totals, self.costs)
        return x

    def combination(self, x: Array) -> Array:
        """Return the weights that follow from some multipliers. Free biases do not, and are zero."""
        weights = np.zeros((x.shape[1], len(self.problem.ridges)))
        for own, factors in zip(weights, np.ascontiguousarray(x.T), strict=True):
            self.problem.rows.add(factors, own)
        weights[:, -1] = self.problem.ridge * self.problem.intercept * x.sum(axis=0)
        return weights

    def scores(self, weights: Array) -> Array:
        if not weights.any():
            return np.zeros((len(self.labels), len(weights)))
        self.problem.budget.left -= self.problem.rows.work
        return self.matrix @ weights[:, :-1].T + self.problem.intercept * weights[:, -1]

    def penalty(self, weights: Array) -> float:
        return float(np.vdot(weights, weights) - (1 - self.problem.ridge) * weights[:, -1] @ weights[:, -1]) / 2

    def dual(self, x: Array) -> tuple[float, Array]:
        """Return the dual objective at some feasible multipliers near these, and those multipliers."""
        x = self.feasible(x)
        x = x if self.problem.ridge else x * self._balancing(x)[self.labels, None]
        return float(x[np.arange(len(x)), self.labels].sum()) - self.penalty(self.combination(x)), x

    def _balancing(self, x: Array) -> Array:
        """Return a factor up to 1 for the rows of each class, with which every class's multipliers sum to zero."""
        flows = np.array([np.bincount(self.labels, column, x.shape[1]) for column in x.T])
        factors = (1 - np.linalg.lstsq(flows, flows.sum(axis=1), rcond=1e-12)[0]).clip(0)
        return factors / max(factors.max(), 1)

    def descend(
        self, x: Array, weights: Array, rivals: rival_loops.Rivals, goal: float, budget: float, seed: int
    ) -> float:
        """Change the multipliers and weights in place, up to the goal or the budget. Return the entries read."""
        problem, rows, classes = self.problem, self.problem.held, x.shape[1]
        bias, curvatures = coupled(problem, problem.typical + 1 / self.costs.max())
        order = np.flatnonzero(rivals.counts > 1).view(np.uint64)
        variables, point = (
            (rows.index, self.labels, self.costs, curvatures),
            (x, weights, x.sum(axis=0), weights[:, -1].copy()),
        )
        counters, extremes, read = np.array([len(order), len(order), seed]), np.array([np.inf, 0.0]), 0
        while read < budget and not problem.out_of_time:
            work = int(min(WORK_AT_ONCE, budget - read + 1, classes * problem.budget.left + 1))
            work = rival_loops.block_passes(
                rows.entries, variables, bias, point, rivals, order, counters, extremes, goal, work
            )
            read, problem.budget.left = read + work, problem.budget.left - work / classes
            if not counters[1]:
                break
        return read + rows.work
