"""Dual coordinate descent with shrinking, for the problem of `problem`.

One variable at a time moves to its best value, and the weights follow. An equality cannot be kept that way, so it
goes into an augmented Lagrangian: within a pass the bias yields to the excess in the group's sum, by `coupling` for
each unit, and between passes it keeps what it has yielded. A regularised bias is treated alike, because a weak
coupling leaves the variables less entangled than a constant attribute does.

C.-J. Hsieh, K.-W. Chang, C.-J. Lin, S. S. Keerthi and S. Sundararajan, "A dual coordinate descent method for
large-scale linear SVM", ICML, 2008.
"""

import numpy as np

from rhulsv.arrays import EPSILON, Array
from rhulsv.solvers.linear import loops
from rhulsv.solvers.linear.problem import LinearIterate, LinearProblem

# As a share of a variable's own curvature. Few variables answer the bias weakly, and it would take many passes to
# settle, so the share is larger for them: FEW_COUPLING over the root of their number.
LEAST_COUPLING, MOST_COUPLING, FEW_COUPLING = 0.02, 0.3, 3
INFLUENCE = 3  # times the coupling: how far residuals are expected to move when a unit of excess is shared out
WORK_AT_ONCE = 10**7  # entries, after which the clock and Ctrl-C are heard


def coupled(problem: LinearProblem, curvature: float) -> tuple[tuple[float, ...], Array]:
    """Return how the bias yields, as the loops take it, and each variable's curvature. That of most is given."""
    share = min(max(FEW_COUPLING / len(problem.rows) ** 0.5, LEAST_COUPLING), MOST_COUPLING)
    coupling = 1 / (problem.intercept**2 / (share * curvature) + problem.ridge)
    bias = (problem.intercept, problem.ridge, coupling, problem.intercept if problem.ridge else INFLUENCE * coupling)
    return bias, problem.rows.norms + problem.diagonal + (coupling * problem.intercept**2 or EPSILON * problem.typical)


def descend(problem: LinearProblem, point: LinearIterate, goal: float, budget: float, seed: int) -> tuple[Array, int]:
    """Descend to the goal or the budget. Return an x that nearly meets the equalities, and the entries read."""
    qp, c, rows = problem.qp, problem.qp.constraints, problem.held
    x, weights = point.x.copy(), point.weights.copy()
    order = problem.movable(x, problem.reduced_gradient(point), loops.NEAR * point.violation).view(np.uint64)
    groups = np.zeros(len(x), np.uint8) if c.groups is None else c.groups.astype(np.uint8)
    # Where the boxes are narrow, it is they that limit a step, and the bias must yield as if the examples were longer.
    curvature = problem.typical + problem.diagonal.mean() + point.violation / 2 / np.max(c.upper - c.lower)
    bias, curvatures = coupled(problem, curvature)
    rates = loops.RELAXATION / curvatures
    variables = (rows.index, groups, qp.targets, c.lower, c.upper, problem.diagonal, rates, problem.totals)
    state = (x, weights, problem.sums(x))
    counters, extremes = np.array([len(order), len(order), seed]), np.array([point.violation, 0, 0])
    read = 0
    while counters[1] and read < budget and not problem.out_of_time:
        work = int(min(WORK_AT_ONCE, budget - read + 1, problem.budget.left + 1))
        work = loops.coordinate_passes(rows.entries, variables, bias, state, order, counters, extremes, goal, work)
        read, problem.budget.left = read + work, problem.budget.left - work
    return x, read
