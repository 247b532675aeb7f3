"""The sub-problem of a proximal Newton step: a lasso, with a row of A for each weight in the working set.

    minimise  gradient'd + |A'd|^2 / 2 + sum of share |start + d|.

Coordinate descent finds the signs. It converges slowly on correlated or unscaled columns, so whenever it has used as
much work as a factorisation takes, Newton's method solves for the weights that are not zero.
"""

import numpy as np

from rhulsv.arrays import Array, dense
from rhulsv.runtime.hardware import BLAS_WORK, CALL_WORK
from rhulsv.solvers.linear import loops
from rhulsv.solvers.linear.descent import WORK_AT_ONCE
from rhulsv.solvers.linear.losses import TINY
from rhulsv.solvers.linear.problem import LinearProblem
from rhulsv.solvers.linear.rows import RowSelection
from rhulsv.solvers.linear.systems import LARGEST_FACTORED, factorised, product_cost

FEWEST_PASSES, MOST_PASSES = 20, 200  # of a round
MOST_ROUNDS = 10
MOST_LEAVING = 10  # weights that Newton's method may bring to zero in a round, at a factorisation each
FACTORING_CALLS = 30
FEW = 200  # weights, whose factorisation always costs little


def violations(weights: Array, gradient: Array, shares: Array) -> Array:
    """Return how far each weight is from its KKT condition, given the gradient of all but the penalty."""
    return np.maximum(np.abs(gradient + shares * np.sign(weights)) - shares * (weights == 0), 0)


def solve_lasso(
    A: RowSelection, gradient: Array, start: Array, shares: Array, goal: float, problem: LinearProblem, seed: int
) -> Array:
    """Return start + d, at which the violation is within the goal unless that takes long. `problem` pays the work."""
    weights, image, counters = start.copy(), np.zeros(A.width), np.array([0, seed])
    variables = (gradient, shares, np.maximum(A.norms, TINY))
    for _ in range(MOST_ROUNDS):
        order, counters[0], count = np.arange(len(A), dtype=np.uint64), len(A), np.count_nonzero(weights)
        factoring = count**2 * product_cost(A) + BLAS_WORK * count**3 + FACTORING_CALLS * CALL_WORK
        left = np.clip(factoring * (len(A) <= 2 * LARGEST_FACTORED), FEWEST_PASSES * A.work, MOST_PASSES * A.work)
        while counters[0] and left > 0 and not problem.out_of_time:
            work = int(min(left, WORK_AT_ONCE)) + 1
            work = _passes(A.entries, variables, (weights, image), order, counters, goal / 2, work)
            left, problem.budget.left = left - work, problem.budget.left - work
        # On unscaled columns each step spoils the others' slopes, though none of them sees it.
        slopes = gradient + A.dot(image, problem.resources)
        if violations(weights, slopes, shares).max() <= goal or problem.out_of_time:
            break
        free = np.flatnonzero((weights != 0) | (shares == 0))
        if len(free) > LARGEST_FACTORED:  # more passes would gain less than a new step does
            break
        if len(free) and (counters[0] or len(free) <= FEW):
            rows, old = A.take(free), weights[free]
            weights[free] = _with_same_signs(rows, slopes[free] + shares[free] * np.sign(old), old, shares[free] > 0)
            rows.add(weights[free] - old, image)
    return weights


def _with_same_signs(rows: RowSelection, gradient: Array, start: Array, is_penalised: Array) -> Array:
    """Take Newton's steps, each as far as the first penalised weight that reaches zero, which then stays there."""
    matrix, weights, free = rows.matrix(), start.copy(), np.arange(len(start))
    hessian = dense(matrix @ matrix.T)
    for _ in range(min(MOST_LEAVING, len(start))):
        own, old = hessian[np.ix_(free, free)], weights[free]
        step = factorised(own, np.full(len(free), TINY))[0](-gradient)
        crossing = is_penalised[free] & (old * (old + step) < 0)
        lengths = np.divide(-old, step, out=np.ones(len(free)), where=crossing)
        first = lengths.argmin()
        weights[free] += lengths[first] * step
        if not crossing.any():
            break
        weights[free[first]] = 0
        gradient, free = np.delete(gradient + lengths[first] * (own @ step), first), np.delete(free, first)
    return weights


@loops.compiled
def _passes(
    entries: loops.Entries,
    variables: tuple[Array, Array, Array],
    point: tuple[Array, Array],
    order: Array,
    counters: Array,
    goal: float,
    work: int,
) -> int:
    """Make passes over `order` until one sees a violation within the goal, or `work` entries are read.

    Returns the entries read. `counters` has the number of active weights, which is 0 at the goal, and the random state.
    """
    starts, attributes, values = entries
    gradient, shares, curvatures = variables
    weights, image = point
    active, random = counters
    read, reach = 0, np.inf
    while active and read < work:
        random = loops.shuffle(order, active, random)
        position, violation = 0, 0.0
        while position < active:
            j = order[position]
            first, last, old = starts[j], starts[j + loops.ONE], weights[j]
            slope = gradient[j] + loops.row_dot(attributes, values, first, last, image)
            read += int(np.int64(last - first)) + loops.ROW_WORK
            excess = abs(slope + shares[j] * np.sign(old)) - shares[j] * (old == 0)
            if excess < -reach:
                active -= 1
                order[position] = order[active]
                continue
            if excess > 0:
                violation, wanted = max(violation, excess), curvatures[j] * old - slope
                weights[j] = np.sign(wanted) * max(abs(wanted) - shares[j], 0) / curvatures[j]
                loops.add_row(attributes, values, first, last, weights[j] - old, image)
            position += 1
        active, reach = active * (violation > goal), loops.NEAR * violation
    counters[0], counters[1] = active, random
    return read
