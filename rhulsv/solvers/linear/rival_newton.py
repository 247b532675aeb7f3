"""The method of `newton` for the problem of `crammer_singer`, whose terms these are.

With damping, a row's multipliers are the projection of centre - claims / damping on its constraints. The primal is then
piecewise quadratic in the weights of all classes, and a row adds curvature only among the classes that tie for it.
"""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from rhulsv.arrays import Array, Matrix, dense
from rhulsv.runtime.hardware import BLAS_WORK, CALL_WORK
from rhulsv.solvers.cholesky import Unsolvable
from rhulsv.solvers.linear.loops import compiled
from rhulsv.solvers.linear.problem import LinearProblem
from rhulsv.solvers.linear.systems import BIAS_DAMPING, LARGEST_FACTORED, factorised

USUAL_STEPS, STEP_PASSES, STEP_CALLS = 10, 4, 100  # what the method costs on an easy problem; a pass is of all classes
MOST_STEPS, MOST_TRIALS = 50, 40  # in a stage, and in a line search
FALL, DEEPEST = 3, 1e-9  # of the damping: in a stage, and in all
SETTLED = 1e-3  # a stage ends when a step would gain this share of what the stage has gained
FLAT = 0.1  # of the slope at the start of a line search


def expected_work(problem: LinearProblem, classes: int) -> float:
    """Estimate the entries that the method would read, or return infinity if its dense matrices would be too large."""
    size = classes * len(problem.ridges)
    step = STEP_PASSES * classes * problem.rows.work + BLAS_WORK * size**3 + STEP_CALLS * CALL_WORK
    is_small = size <= 2 * LARGEST_FACTORED and 8 * len(problem.rows) * len(problem.ridges) <= problem.resources.memory
    return USUAL_STEPS * step if is_small else math.inf


def proximal_steps(
    problem: LinearProblem, X: Matrix, labels: Array, costs: Array, x: Array, weights: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield the multipliers and the weights after each stage, without end."""
    Z = np.column_stack([dense(X), np.full(len(x), problem.intercept)])
    is_own = labels[:, None] == np.arange(x.shape[1])
    bounds, damping = is_own * costs[:, None], 1 / costs.mean()
    least = DEEPEST * damping
    while True:
        with suppress(Unsolvable):
            x, weights = _stage(problem, Z, bounds, x - ~is_own / damping, weights, damping)
        yield x, weights
        damping = max(damping / FALL, least)


def _stage(
    problem: LinearProblem, Z: Array, bounds: Array, centre: Array, weights: Array, damping: float
) -> tuple[Array, Array]:
    ridges = np.tile(np.maximum(problem.ridges, BIAS_DAMPING * min(1, 1 / damping)), len(weights))
    wanted, gained = centre - Z @ weights.T / damping, 0.0
    x = _projected(wanted, bounds)
    for _ in range(MOST_STEPS):
        gradient = problem.ridges * weights - x.T @ Z
        solve = factorised(_hessian(Z, x < bounds) / damping, ridges)[0]
        step = solve(-gradient.ravel()).reshape(weights.shape)
        decrement, problem.budget.left = -np.vdot(gradient, step), problem.budget.left - STEP_PASSES * problem.rows.work
        if not decrement > 0 or problem.out_of_time:
            break
        change, curvature = Z @ step.T, np.vdot(problem.ridges * step, step)
        short, length, long = 0.0, 1.0, 1.0
        for _ in range(MOST_TRIALS):
            moved = _projected(wanted - length / damping * change, bounds)
            slope = length * curvature - decrement - np.vdot(change, moved - x)
            if slope <= SETTLED * decrement and (length == 1 or slope >= -FLAT * decrement):
                break
            short, long = (length, long) if slope < 0 else (short, length)
            length = max(math.sqrt(short * long), long / 10)
        is_settled = length == 1 and np.array_equal(moved < bounds, x < bounds)
        x, weights, wanted = moved, weights + length * step, wanted - length / damping * change
        gained += length * decrement
        if is_settled or decrement <= SETTLED**2 * gained:
            break
    return x, weights


def _hessian(Z: Array, is_free: Array) -> Array:
    """Return the lower triangle of the sum over rows of z z' times the projection on its free classes' differences."""
    counts, classes, width = is_free.sum(axis=1), is_free.shape[1], Z.shape[1]
    hessian = np.zeros((classes, width, classes, width))
    for k in range(classes):
        rows = np.flatnonzero(is_free[:, k] & (counts > 1))
        for other in np.flatnonzero(is_free[rows, : k + 1].any(axis=0)):
            both = rows[is_free[rows, other]]
            hessian[k, :, other] = Z[both].T @ (((other == k) - 1 / counts[both, None]) * Z[both])
    return hessian.reshape(classes * width, -1)


@compiled
def _projected(wanted: Array, bounds: Array) -> Array:
    """Return the nearest rows that sum to zero and are within the bounds, by Michelot's method."""
    x: Array = np.empty_like(wanted)
    for i in range(len(x)):
        cost, top = 0.0, -np.inf
        for k in range(x.shape[1]):
            x[i, k], cost = bounds[i, k] - wanted[i, k], cost + bounds[i, k]
            top = max(top, x[i, k])
        level, count = -cost, x.shape[1] + 1  # measured from the top, so that a lone free class gets the cost exactly
        while True:
            total, above = 0.0, 0
            for k in range(x.shape[1]):
                if x[i, k] - top > level:
                    total, above = total + (x[i, k] - top), above + 1
            if above >= count:
                break
            level, count = (total - cost) / above, above
        for k in range(x.shape[1]):
            x[i, k] = bounds[i, k] - max(x[i, k] - top - level, 0)
    return x
