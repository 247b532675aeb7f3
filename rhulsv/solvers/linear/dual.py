"""Solving the QP with the linear kernel to the same certificate as any other, without forming kernel values.

Coordinate descent is fastest on wide, well-scaled data, and can crawl on anything else. So it gets as much work as
Newton's method is expected to need, or none if that is little, and Newton's method does what is left.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers import certificate
from rhulsv.solvers.certificate import Status
from rhulsv.solvers.linear.descent import descend
from rhulsv.solvers.linear.newton import newton
from rhulsv.solvers.linear.problem import LinearProblem, Point
from rhulsv.solvers.linear.systems import expected_passes
from rhulsv.solvers.solve import Solution

REDUCTION = 0.1  # of the violation, in a round of coordinate descent
NEARLY = 30  # tolerances. A round that would come this near goes on to the end, since each check costs two passes
FINAL = 0.8  # of the tolerance
FEW_PASSES = 100  # coordinate descent is seldom done sooner
PATIENCE = 4  # rounds of Newton's method without a new least violation
UNSEEN = 1e-12  # a share of the objective that is lost in its rounding


@np.errstate(over="ignore", invalid="ignore")  # where there is no optimum; the certificate then refuses the point
def solve_dual(
    problem: LinearProblem,
    start: Array,
    tolerance: float,
    seed: int = 0,
    zero_threshold: float = 0.0,
    progress: Callable[[float], None] | None = None,
) -> Solution:
    point, rows, steps, idle = problem.at(start), problem.rows, 0, 0
    best, inseparable, report = None, False, partial(_report, progress, point.violation, tolerance)
    budget = passes * rows.work if (passes := expected_passes(rows)) > FEW_PASSES else 0
    while (status := _verdict(problem, point, tolerance, idle)) is None:
        if budget > 0 and point.violation > tolerance:
            goal = REDUCTION * point.violation
            goal = goal if goal > NEARLY * tolerance else FINAL * tolerance
            x, read = descend(problem, point, goal, budget, seed + steps)
            point, budget, steps = problem.at(problem.feasible(x)), budget - read - rows.work, steps + 1
        else:
            x, weights, taken = newton(problem, point, tolerance, not idle, report)  # shrinking may be what failed
            plain, steps = problem.at(problem.feasible(x)), steps + taken
            point, inseparable = (
                _better(problem, plain, weights, tolerance),
                inseparable or _inseparable(problem, plain),
            )
            idle = 0 if best is None or point.violation < best.violation / 2 else idle + 1
            best = point if best is None or point.violation < best.violation else best
            if idle > 1 and inseparable:  # while Newton's method gains, it may yet resolve a very thin margin
                return problem.solution(plain, Status.INSEPARABLE, steps)
        report(point.violation)
    if status == Status.STALLED and best is not None:
        point = best
    if status == Status.OPTIMAL:
        point = _without_negligible(problem, point, tolerance, zero_threshold)
    return problem.solution(point, status, steps)


def _verdict(problem: LinearProblem, point: Point, tolerance: float, idle: int) -> Status | None:
    """None while it is worth going on."""
    status = certificate.verdict(point.violation, point.rounding, tolerance, problem.out_of_time)
    return None if status == Status.STALLED and idle < PATIENCE else status


def _inseparable(problem: LinearProblem, point: Point) -> bool:
    return problem.hard and certificate.inseparable(problem.qp.targets, point.x, point.residual, problem.largest)


def _better(problem: LinearProblem, point: Point, weights: Array, tolerance: float) -> Point:
    """The point, with Newton's own weights where those that follow from x will not do.

    On large raw attributes the last digit of a multiplier moves the residuals by more than the tolerance. Weights that
    differ from those of x by too little to show in the duality gap are then the solution. And when time has run out,
    Newton's weights are usually far ahead of x.
    """
    if not (problem.out_of_time or point.rounding > tolerance / 10):
        return point
    own = problem.beside(point, weights)
    if problem.out_of_time and point.violation > tolerance:
        return min(point, own, key=problem.gap)
    unsure = np.linalg.norm(problem.ridges * (weights - point.weights)) + point.rounding / math.sqrt(problem.largest)
    return own if unsure**2 <= UNSEEN * abs(point.objective) else replace(own, rounding=math.inf)


def _without_negligible(problem: LinearProblem, point: Point, tolerance: float, threshold: float) -> Point:
    """Set alphas below the threshold to zero, if the solution stays optimal without them."""
    small = (point.x != 0) & (np.abs(point.x) < threshold)
    if not small.any():
        return point
    trial = problem.at(problem.feasible(np.where(small, 0, point.x)))
    return trial if _verdict(problem, trial, tolerance, 0) == Status.OPTIMAL else point


def _report(progress: Callable[[float], None] | None, first: float, tolerance: float, violation: float) -> None:
    if progress and tolerance < violation < first:
        progress(math.log(first / violation) / math.log(first / tolerance))
