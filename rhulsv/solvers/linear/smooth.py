"""Newton's method on the weights, for a smooth loss with either penalty: logistic regression and the L1 machines.

    minimise  penalty(w) + sum over variables of loss(z'w),

in the terms of `problem`. Any multipliers x bound the optimum from below, once they meet the equality of a free bias
and, under the L1 penalty, once no entry of the sum of x z exceeds 1. The duality gap is the certificate.

On data that can be separated, an L1 machine with a large C is nearly a linear programme, and Newton's steps are short.
It is far quicker to follow the solution from a strong penalty down.

C.-J. Lin, R. C. Weng and S. S. Keerthi, "Trust region Newton method for large-scale logistic regression", JMLR 9, 2008.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rhulsv.arrays import EPSILON, Array
from rhulsv.solvers import certificate
from rhulsv.solvers.certificate import Status
from rhulsv.solvers.cholesky import Unsolvable
from rhulsv.solvers.linear.losses import LogisticLoss, Losses, SquaredLoss
from rhulsv.solvers.linear.penalties import L1Penalty, L2Penalty
from rhulsv.solvers.linear.problem import LinearProblem
from rhulsv.solvers.progress import Report, violation_reporter
from rhulsv.solvers.settings import SolverSettings
from rhulsv.solvers.solution import Solution

SUFFICIENT = 0.01  # of the gain that a step's slope promises
BEYOND_QUADRATIC = 0.55  # of the same. A step that gains more has met less curvature than expected, and is lengthened
CURVATURE = 0.5  # of the same: how much a shortened step must have raised the losses' slope
GROWTH, MOST_TRIALS = 1.6, 40
ROUNDING = 50 * EPSILON  # of the objective. The last steps gain less, and still close the gap
OFTEN_SEPARABLE = 50  # rows for each attribute, below which the L1 penalty starts strong and is eased
PATIENCE = 5  # steps that neither gain nor narrow the gap


class _Point(NamedTuple):
    weights: Array
    scores: Array
    losses: Losses
    objective: float


def solve_smooth(
    problem: LinearProblem, start: Array | None, settings: SolverSettings, progress: Report | None = None
) -> Solution:
    """Solve to the settings' relative duality gap, from some weights with their bias if they are better than none."""
    loss = LogisticLoss(problem.qp) if settings.loss == "logistic" else SquaredLoss(problem.qp)
    penalty = L1Penalty(problem, settings) if settings.penalty == "l1" else L2Penalty(problem)
    method, tolerance = _Method(problem, loss, penalty), settings.gap_tolerance
    if constant := method.perfect_constant():
        return constant
    point = method.at(np.zeros(len(problem.ridges)))
    if start is not None and len(start) == len(point.weights):
        point = min(point, method.at(start), key=lambda each: each.objective)
    if not (penalty.is_smooth or point.weights.any()) and len(problem.rows) < OFTEN_SEPARABLE * problem.rows.width:
        penalty.strength = math.inf
    report, steps, idle, least = violation_reporter(progress, 1, tolerance), 0, 0, math.inf
    while True:
        sums = problem.combination(point.losses.x)
        problem.budget.left -= problem.rows.work
        is_last = problem.out_of_time or idle > PATIENCE
        if penalty.strength > 1:
            penalty.ease(0 * sums if is_last else sums)
            point = point._replace(objective=point.losses.total + penalty.value(point.weights))
        gap = penalty.gap(point.weights, sums) if penalty.strength == 1 else point.objective
        if gap <= tolerance * point.objective or is_last:
            solution = method.certified(point.weights, tolerance, steps)
            if solution.status != Status.STALLED or is_last:
                return solution
            gap = solution.gap
        report(gap / point.objective)
        before, point = point.objective, method.after_step(point, sums)
        idle = 0 if gap < least / 2 or point.objective < (1 - ROUNDING) * before else idle + 1
        steps, least = steps + 1, min(gap, least)
        problem.budget.iterations -= 1


@dataclass(frozen=True)
class _Method:
    problem: LinearProblem
    loss: SquaredLoss | LogisticLoss
    penalty: L1Penalty | L2Penalty

    def at(self, weights: Array, scores: Array | None = None) -> _Point:
        if scores is None:
            scores = self.problem.dot(weights) if weights.any() else np.zeros(len(self.problem.rows))
        losses = self.loss.at(scores)
        return _Point(weights, scores, losses, losses.total + self.penalty.value(weights))

    def perfect_constant(self) -> Solution | None:
        """Return the solution if a free bias alone leaves no loss, as in a fold that lacks a class.

        The optimum is then zero, which no relative gap would certify.
        """
        problem, rises = self.problem, self.problem.qp.constraints.upper > 0
        if problem.ridge:
            return None
        low, high = self.loss.free_from[rises].max(initial=-np.inf), self.loss.free_from[~rises].min(initial=np.inf)
        if low > high:
            return None
        bias, x = float(np.mean([end for end in (low, high) if math.isfinite(end)])), np.zeros(len(rises))
        return Solution(x, problem.qp.targets, (bias,), Status.OPTIMAL, 0, 0, 0, 0, np.zeros(problem.rows.width))

    def after_step(self, point: _Point, sums: Array) -> _Point:
        """Take Newton's step, at a length that gains enough. `sums` is the sum of x z at the point."""
        try:
            step, change, promise = self.penalty.step(point.weights, sums, point.losses.slopes)
        except Unsolvable:
            return point

        def along(length: float) -> _Point:
            return self.at(point.weights + length * step, point.scores + length * change)

        best = along(length := 1.0)
        if self.penalty.is_smooth and point.objective - best.objective > BEYOND_QUADRATIC * promise > 0:
            while (longer := along(length := GROWTH * length)).objective < best.objective:
                best = longer
            return best
        # Wolfe's conditions. A step that stopped short of the row that blocks it would be blocked by it again.
        trial, best, short, long = best, point, 0.0, 1.0
        for _ in range(MOST_TRIALS):
            if trial.objective > (1 + ROUNDING) * point.objective - SUFFICIENT * length * max(promise, 0):
                long = length
            elif length == 1 or (trial.losses.x - point.losses.x) @ -change >= CURVATURE * promise:
                return trial
            else:
                best, short = trial, length
            trial = along(length := (short + long) / 2)
        return best

    def certified(self, weights: Array, tolerance: float, steps: int) -> Solution:
        """Judge some weights. All is computed afresh, so no rounding is carried over from the way there."""
        problem, point = self.problem, self.at(weights)
        x = point.losses.x if problem.ridge else _balanced(point.losses.x)
        sums = problem.combination(x)
        scale, conjugate = self.penalty.conjugate(sums)
        dual = self.loss.dual(scale * x) - conjugate
        return Solution(
            x=scale * x,
            residual=problem.qp.targets - point.scores,
            equality_multipliers=(problem.intercept * float(weights[-1]),),
            status=certificate.gap_verdict(point.objective, dual, tolerance, problem.out_of_time),
            violation=float(self.penalty.violations(weights, sums).max()),
            objective=dual,
            gap=point.objective - dual,
            iterations=steps,
            weights=weights[:-1],
        )


def _balanced(x: Array) -> Array:
    """Scale down the multipliers of the heavier sign, so that all sum to zero."""
    rising, falling = np.maximum(x, 0), np.minimum(x, 0)
    up, down = rising.sum(), -falling.sum()
    return rising * (down / up if up > down else 1) + falling * (up / down if down > up else 1)
