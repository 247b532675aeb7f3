"""Solving the QP with the linear kernel to the same certificate as any other, without forming kernel values.

Coordinate descent is fastest on wide, well-scaled data, and can converge slowly on anything else. So it gets as much
work as Newton's method is expected to need, or none if that is little, and Newton's method does what is left. With a
few hundred rows its steps are mostly Python, and SMO on the kernel matrix goes first.
"""

import math
from dataclasses import replace

import numpy as np

from rhulsv.arrays import FLOAT32_RANGE, Array, dense
from rhulsv.solvers import certificate
from rhulsv.solvers.certificate import Status
from rhulsv.solvers.feasibility import without_tiny_alphas
from rhulsv.solvers.linear.descent import descend
from rhulsv.solvers.linear.newton import newton
from rhulsv.solvers.linear.problem import LinearIterate, LinearProblem
from rhulsv.solvers.linear.systems import expected_passes
from rhulsv.solvers.optimizers.smo import smo
from rhulsv.solvers.progress import Report, violation_reporter
from rhulsv.solvers.qp import Block
from rhulsv.solvers.solution import Solution

REDUCTION = 0.1  # of the violation, in a round of coordinate descent
NEARLY = 30  # tolerances. A round that would come this near goes on to the end, since each check costs two passes
FINAL = 0.8  # of the tolerance
FEW_PASSES = 100  # coordinate descent is seldom done sooner
FEW_ROWS, FEW_CELLS = 600, 100_000  # a kernel matrix within both costs less than Newton's method
SOFT = 1000  # the hardness above which SMO may converge slowly
FLOAT32_ERROR = 2e-5  # in a residual, for each unit of hardness. If that is too hopeful, Newton's method mends it
PATIENCE = 4  # rounds of Newton's method without a new least violation
HARMLESS = 0.1  # of the tolerance: rounding that the weights of x may bring into a residual
UNSEEN = 1e-12  # a share of the objective that is lost in its rounding


@np.errstate(over="ignore", invalid="ignore")  # where there is no optimum; the certificate then refuses the point
def solve_dual(
    problem: LinearProblem,
    start: Array,
    tolerance: float,
    seed: int = 0,
    zero_threshold: float = 0.0,
    progress: Report | None = None,
) -> Solution:
    """Solve from a feasible start until the KKT violation is within the tolerance, and drop the tiny alphas."""
    point = problem.at(start)
    report = violation_reporter(progress, point.violation, tolerance)
    if point.violation > tolerance and _suits_smo(problem):
        point, rounds = _by_smo(problem, point, tolerance), 1
    else:
        point, rounds = _by_descent(problem, point, tolerance, seed, report)
    point, status, steps = _by_newton(problem, point, tolerance, report)
    if status == Status.OPTIMAL:
        point = _without_negligible(problem, point, tolerance, zero_threshold)
    return problem.solution(point, status, rounds + steps)


def _suits_smo(problem: LinearProblem) -> bool:
    """Tell whether SMO is likely to be fastest. It is not without an equality, nor with unbounded alphas."""
    rows, c = problem.rows, problem.qp.constraints
    if not c.equalities or len(rows) > FEW_ROWS or len(rows) * rows.width > FEW_CELLS:
        return False
    return _hardness(problem) <= SOFT and not problem.out_of_time


def _hardness(problem: LinearProblem) -> float:
    """Return the bound on the alphas times an example's squared length, which is how hard the margin is."""
    return float((problem.qp.constraints.upper - problem.qp.constraints.lower).max()) * problem.typical


def _by_smo(problem: LinearProblem, point: LinearIterate, tolerance: float) -> LinearIterate:
    X, (low, high) = dense(problem.rows.matrix()), FLOAT32_RANGE
    if FLOAT32_ERROR * _hardness(problem) <= tolerance and low < problem.largest < high:
        X = X.astype(np.float32)
    x = smo(Block(X @ X.T, point.x, point.residual, problem.qp.constraints, problem.resources), FINAL * tolerance)
    problem.budget.iterations -= 1
    return problem.at(problem.feasible(x))


def _by_descent(
    problem: LinearProblem, point: LinearIterate, tolerance: float, seed: int, report: Report
) -> tuple[LinearIterate, int]:
    passes, rounds = expected_passes(problem.held) if problem.is_held else 0, 0
    budget = passes * problem.rows.work if passes > FEW_PASSES else 0
    final = FINAL * tolerance
    while budget > 0 and point.violation > tolerance and not problem.out_of_time:
        goal = REDUCTION * point.violation
        if goal <= NEARLY * tolerance:
            goal, final = final, final / 2  # meeting an equality exactly may undo this round, and then any like it
        x, read = descend(problem, point, goal, budget, seed + rounds)
        point, budget, rounds = problem.at(problem.feasible(x)), budget - read - problem.rows.work, rounds + 1
        problem.budget.iterations -= 1
        report(point.violation)
    return point, rounds


def _by_newton(
    problem: LinearProblem, point: LinearIterate, tolerance: float, report: Report
) -> tuple[LinearIterate, Status, int]:
    """Run Newton's method until there is a verdict, and return the point, the verdict and the number of steps.

    One round usually does. Later ones start afresh from the certificate, which sheds rounding and bad shrinking.
    """
    best, proof, steps, idle = None, None, 0, 0
    while (status := _verdict(problem, point, tolerance)) == Status.STALLED and idle < PATIENCE:
        x, weights, taken = newton(problem, point, tolerance, shrinking=not idle, report=report)
        plain, steps = problem.at(problem.feasible(x)), steps + taken
        point = _better(problem, plain, weights, tolerance)
        idle = 0 if best is None or point.violation < best.violation / 2 else idle + 1
        best = point if best is None or point.violation < best.violation else best
        if problem.hard and certificate.inseparable(problem.qp.targets, plain.x, plain.residual, problem.largest):
            proof = proof or plain
        if proof and idle > 1:  # while the method gains, it may yet resolve a very thin margin
            return proof, Status.INSEPARABLE, steps
    return best if best and status == Status.STALLED else point, status, steps


def _verdict(problem: LinearProblem, point: LinearIterate, tolerance: float) -> Status:
    return certificate.verdict(point.violation, point.rounding, tolerance, problem.out_of_time)


def _better(problem: LinearProblem, point: LinearIterate, weights: Array, tolerance: float) -> LinearIterate:
    """Return the point, with Newton's own weights where those that follow from x will not do.

    On large raw attributes the last digit of a multiplier moves the residuals by more than the tolerance. Weights that
    differ from those of x by too little to show in the duality gap are then the solution. And when time has run out,
    Newton's weights are usually far ahead of x.
    """
    if not (problem.out_of_time or point.rounding > HARMLESS * tolerance):
        return point
    own = problem.beside(point, weights)
    if problem.out_of_time and point.violation > tolerance:
        return min(point, own, key=problem.gap)
    unsure = np.linalg.norm(problem.ridges * (weights - point.weights)) + point.rounding / math.sqrt(problem.largest)
    return own if unsure**2 <= UNSEEN * abs(point.objective) else replace(own, rounding=math.inf)


def _without_negligible(
    problem: LinearProblem, point: LinearIterate, tolerance: float, threshold: float
) -> LinearIterate:
    """Set alphas below the threshold to zero, if the solution stays optimal without them."""
    if (x := without_tiny_alphas(point.x, problem.qp.constraints, threshold)) is None:
        return point
    trial = problem.at(x)
    return trial if _verdict(problem, trial, tolerance) == Status.OPTIMAL else point
