"""The linear system (ridge + sum of slope z z') step = right, in the terms of `problem`, solved in three ways."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack

from rhulsv.arrays import EPSILON, Array, dense, is_sparse
from rhulsv.runtime.hardware import BLAS_WORK
from rhulsv.solvers.cholesky import jittered_cholesky
from rhulsv.solvers.linear.problem import LinearProblem
from rhulsv.solvers.linear.rows import RowSelection

SystemSolver: TypeAlias = Callable[[Array, Array], Array]
"""It takes the right side as a vector, and factors of each z to add to it. Those may be too large to add exactly."""

LARGEST_FACTORED = 2500  # Cholesky then takes a fraction of a second, and Ctrl-C is heard
BIAS_DAMPING = 1e-10  # a free bias has no curvature while no variable is between its bounds
CG_REDUCTION = 1e-4  # of the squared gradient
MOST_CG_STEPS = 500

# Costs, in entries read by a loop over the rows. They choose between methods, so they need only be roughly right.
USUAL_STEPS, USUAL_PASSES, ITERATIVE_PASSES = 40, 20, 1000
MOST_FORMING = 1e9  # about a second, during which Ctrl-C is not heard


class NarrowSystem:
    """The system of few attributes, held as a matrix. Few slopes change in a step, so it is mended, not formed anew."""

    exact = True

    def __init__(self, problem: LinearProblem, slopes: Array) -> None:
        self.problem, self.slopes, self.matrix = problem, slopes, np.zeros((len(problem.ridges),) * 2)
        self._form()

    def mend(self, changed: Array, changes: Array) -> None:
        """Bring the matrix up to date, after some slopes have been changed in place."""
        if len(changed) > len(self.slopes) / 10 and len(changed) > np.count_nonzero(self.slopes != 0):
            self._form()
        elif len(changed):
            self._add(changed, changes)

    def solver(self) -> SystemSolver:
        solve = factorised(self.matrix, self.problem.ridges + _damping(self.problem, self.slopes))[0]
        return lambda right, factors: solve(right + self.problem.combination(factors))

    def step(self, gradient: Array) -> tuple[Array, Array]:
        """Return Newton's step, and the gradient after it if no slope changes."""
        damping = _damping(self.problem, self.slopes)
        solve, jitter = factorised(self.matrix, self.problem.ridges + damping)
        step = solve(-gradient)
        return step, -(damping + jitter) * step

    def _form(self) -> None:
        free, self.matrix[:] = (self.slopes != 0).nonzero()[0], 0
        self._add(free, self.slopes[free])

    def _add(self, changed: Array, changes: Array) -> None:
        problem, groups = self.problem, self.problem.qp.constraints.groups
        rows, biases = problem.rows.take(changed), self.matrix[problem.rows.width :]
        before = biases[-1].copy()
        rows.add_outer_products(changes, self.matrix, problem.resources)
        if groups is not None:  # the last line has taken in the first group's rows too
            first = problem.combination(changes * (groups[changed] == 0), changed)[: rows.width]
            biases[:, : rows.width] += [first, -first]
        elif problem.intercept != 1:
            biases[-1] = before + problem.intercept * (biases[-1] - before)
        for group, total in enumerate(problem.sums(changes, changed).tolist()):
            biases[group, rows.width + group] += problem.intercept**2 * total


class WideSystem:
    """The system of many attributes. It is solved by conjugate gradients, or by `by_rows` once those are too slow."""

    def __init__(self, problem: LinearProblem, slopes: Array, reduction: float = CG_REDUCTION) -> None:
        self.problem, self.slopes, self.reduction, self.exact = problem, slopes, reduction, False
        self.products = 0
        """The products with the matrix that all its steps have taken."""

    def mend(self, changed: Array, changes: Array) -> None:
        """Nothing is held that would need it."""

    def step(self, gradient: Array) -> tuple[Array, Array]:
        chosen, damping = np.flatnonzero(self.slopes != 0), _damping(self.problem, self.slopes)
        free, slopes = self.problem.take(chosen), self.slopes[chosen]
        ridges, forming = self.problem.ridges + damping, len(chosen) ** 2 * product_cost(free.held)
        can_factor = 0 < len(chosen) <= LARGEST_FACTORED and forming <= MOST_FORMING

        def times(vector: Array) -> Array:
            self.products += 1
            return ridges * vector + free.hessian_product(slopes, vector)

        step, remainder, direction = np.zeros(len(gradient)), gradient.copy(), -gradient
        first = size = remainder @ remainder
        steps_like_factoring = 0 if self.exact else 2 + len(chosen) // 4  # having lost once, they would again
        for _ in range(steps_like_factoring if can_factor else MOST_CG_STEPS):
            if size <= self.reduction * first or free.out_of_time:
                break
            image = times(direction)
            length = size / (direction @ image)
            step += length * direction
            remainder += length * image
            previous, size = size, remainder @ remainder
            direction = size / previous * direction - remainder
        self.exact = can_factor and size > self.reduction * first and not free.out_of_time
        if self.exact:
            step = by_rows(free, slopes)(-gradient, np.zeros(len(chosen)))
            remainder = gradient + times(step)
        return step, remainder - damping * step


def by_rows(problem: LinearProblem, slopes: Array) -> SystemSolver:
    """Factorise the system in the space of the rows, for when there are fewer rows than attributes.

    The unknowns are slope z'step - factor for each row, and the biases' steps.
    """
    X, width = problem.rows.matrix(), problem.rows.width
    solve = factorised(dense(X @ X.T), 1 / slopes)[0]
    intercepts = problem.intercepts()
    solved_intercepts = solve(intercepts)
    of_biases = intercepts.T @ solved_intercepts + np.diag((problem.ridges + _damping(problem, slopes))[width:])

    def solver(right: Array, factors: Array) -> Array:
        unknowns = solve(X @ right[:width] - factors / slopes)
        biases = np.linalg.solve(of_biases, right[width:] - intercepts.T @ unknowns)
        return np.append(right[:width] - (unknowns + solved_intercepts @ biases) @ X, biases)

    return solver


def regularised_solver(matrix: Array, ridges: Array, largest: float) -> Callable[[Array], Array]:
    """Return a function that solves with a lower triangle plus the ridges, of which that of a free bias is 0."""
    return factorised(matrix, np.maximum(ridges, BIAS_DAMPING / largest))[0]


def system_of(problem: LinearProblem, slopes: Array) -> NarrowSystem | WideSystem:
    """Rows that are computed afresh for each pass cost too much for conjugate gradients."""
    is_wide = problem.is_held and problem.rows.width > LARGEST_FACTORED
    return WideSystem(problem, slopes) if is_wide else NarrowSystem(problem, slopes)


def expected_passes(rows: RowSelection) -> float:
    """Estimate what Newton's method costs from start to end, in passes over the rows."""
    if rows.width > LARGEST_FACTORED:
        return ITERATIVE_PASSES
    forming = product_cost(rows) * (1 if is_sparse(rows.X) else 4)
    factoring = USUAL_STEPS * (BLAS_WORK * rows.width**3 / 3) / rows.work
    return min(USUAL_PASSES + forming + factoring, ITERATIVE_PASSES)


def product_cost(rows: RowSelection) -> float:
    """Estimate the work of one product of two rows, among many."""
    return rows.length * (1 if is_sparse(rows.X) else BLAS_WORK)


def _damping(problem: LinearProblem, slopes: Array) -> Array | float:
    if problem.ridge:
        return 0.0
    return (1 - problem.ridges) * (BIAS_DAMPING * min(1 / problem.largest, slopes.max() or np.inf))


def factorised(matrix: Array, ridges: Array) -> tuple[Callable[[Array], Array], Array]:
    """Factorise a lower triangle plus a diagonal. Return a function that solves with it, and the jitter it needed."""
    scale, factor = np.abs(matrix.diagonal() + ridges), np.empty(matrix.shape)
    jitter = jittered_cholesky(matrix, ridges, scale, EPSILON, factor, None)
    return lambda right: lapack.dpotrs(factor.T, right)[0], jitter * scale
