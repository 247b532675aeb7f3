"""The two penalties of `smooth`, each with its part of the duality gap and its own kind of Newton step.

`sums` is always the sum of x z, which is minus the gradient of the losses. A free bias has no penalty.

G.-X. Yuan, C.-H. Ho and C.-J. Lin, "An improved GLMNET for L1-regularized logistic regression", JMLR 13, 2012.
"""

from typing import NamedTuple

import numpy as np

from rhulsv.arrays import EPSILON, Array
from rhulsv.solvers.cholesky import jittered_cholesky
from rhulsv.solvers.linear.lasso import solve_lasso, violations
from rhulsv.solvers.linear.losses import TINY
from rhulsv.solvers.linear.problem import LinearProblem
from rhulsv.solvers.linear.rows import RowSelection
from rhulsv.solvers.linear.systems import LARGEST_FACTORED, NarrowSystem, WideSystem, expected_passes
from rhulsv.solvers.settings import SolverSettings

STALE = 0.25  # a row's curvature may change by this share before the matrix hears of it
SLIGHT = 0.01  # of the mean curvature: a change that it need never hear of
EASY_STEPS = 25  # a problem that takes more gets the exact matrix
MOSTLY = 0.8  # of the rows with any curvature: if more have changed, the matrix is formed anew
ROUGH_STEP = 0.005  # of the squared gradient. Unlike that of a piecewise quadratic, a step is never exact anyway
CHEAP_MATRIX = 70  # expected passes, below which the matrix beats conjugate gradients from the start
CHEAP_FACTOR = 200  # and below which it beats coordinate descent on the columns
FEWEST_ENTERING = 100  # attributes that may join the working set; otherwise it may double
EASING, SUITED = 0.2, 2  # the strength falls to the first share of the largest sum, once that is within the second
FORCING = 0.1  # of the violation: how well a step's lasso is solved, if that is on the columns
FINEST = 0.2  # of the tolerance, since the relative gap is about the violation


class Step(NamedTuple):
    weights: Array
    scores: Array
    promise: float
    """What the step would gain if the losses were linear."""


class _Penalty:
    """What both penalties keep between steps, which is the losses' Hessian if that is held as a matrix."""

    def __init__(self, problem: LinearProblem) -> None:
        self.problem, self.shares = problem, problem.ridges
        self._system: NarrowSystem | None = None
        self._steps = 0
        self.strength = 1.0
        """A factor on the penalty, which is 1 in the problem itself."""

    def set_strength(self, strength: float) -> None:
        self.strength, self.shares = strength, strength * self.problem.ridges

    def ease(self, sums: Array) -> None:
        """Only the L1 penalty is ever stronger than 1."""

    def _hessian(self, slopes: Array) -> NarrowSystem:
        """Return the matrix with nearly these curvatures. Near the optimum few change enough to be worth mending."""
        self._steps += 1
        if (system := self._system) and self._steps <= EASY_STEPS:
            changes = slopes - system.slopes
            changed = np.flatnonzero(np.abs(changes) > STALE * slopes + SLIGHT * slopes.mean())
            if len(changed) <= MOSTLY * np.count_nonzero(slopes != 0):
                system.slopes[changed] = slopes[changed]
                system.mend(changed, changes[changed])
                return system
        self._system = NarrowSystem(self.problem, slopes.copy())
        return self._system


class L2Penalty(_Penalty):
    """Half the sum of the squared weights."""

    is_smooth = True

    def __init__(self, problem: LinearProblem) -> None:
        super().__init__(problem)
        self._matrix_passes = expected_passes(problem.held)
        self._wide = None if self._matrix_passes <= CHEAP_MATRIX else WideSystem(problem, np.zeros(0), ROUGH_STEP)

    def value(self, weights: Array) -> float:
        return float((self.shares * weights) @ weights) / 2

    def conjugate(self, sums: Array) -> tuple[float, float]:
        """Return the factor that makes the multipliers feasible, and what the penalty then takes from the dual."""
        return 1.0, self.value(sums)

    def gap(self, weights: Array, sums: Array) -> float:
        """Return the penalty's part of the duality gap, which is nearly all of it."""
        return self.value(weights - sums)

    def violations(self, weights: Array, sums: Array) -> Array:
        return np.abs(self.shares * weights - sums)

    def step(self, weights: Array, sums: Array, slopes: Array) -> Step:
        gradient, wide = self.shares * weights - sums, self._wide
        if wide:
            wide.slopes = slopes
        step = (wide or self._hessian(slopes)).step(gradient)[0]
        if wide and self.problem.rows.width <= LARGEST_FACTORED and 2 * wide.products > self._matrix_passes:
            self._wide = None
        return Step(step, self.problem.dot(step), -float(gradient @ step))


class L1Penalty(_Penalty):
    """The sum of the weights' sizes. A step minimises it with the losses' quadratic model, on a working set."""

    is_smooth = False

    def __init__(self, problem: LinearProblem, settings: SolverSettings) -> None:
        super().__init__(problem)
        self._is_narrow, self._settings = expected_passes(problem.held) <= CHEAP_FACTOR, settings

    def value(self, weights: Array) -> float:
        return float(self.shares @ np.abs(weights))

    def conjugate(self, sums: Array) -> tuple[float, float]:
        return 1 / max(float(np.abs(self.problem.ridges * sums).max()), 1), 0.0

    def gap(self, weights: Array, sums: Array) -> float:
        return self.value(weights) - self.conjugate(sums)[0] * float((self.shares * weights) @ sums)

    def violations(self, weights: Array, sums: Array) -> Array:
        return violations(weights, -sums, self.shares)

    def ease(self, sums: Array) -> None:
        """Lower the strength towards 1, once the weights nearly suit it."""
        if (largest := float(np.abs(self.problem.ridges * sums).max())) <= SUITED * self.strength:
            self.set_strength(max(min(EASING * largest, self.strength), 1))

    def step(self, weights: Array, sums: Array, slopes: Array) -> Step:
        problem, working = self.problem, self._working_set(weights, sums)
        old, shares, width = weights[working], self.shares[working], problem.rows.width
        goal = FINEST * (self._settings.gap_tolerance if self.strength == 1 else self.strength)
        if self._is_narrow:
            root = _root(self._hessian(slopes).matrix[np.ix_(working, working)])
        else:
            goal = max(goal, FORCING * self.violations(weights, sums).max())
            root = problem.held.columns().take(working[:-1]).scaled(np.sqrt(slopes), problem.intercept)
        new = solve_lasso(root, -sums[working], old, shares, goal, problem, self._settings.seed)
        step = np.zeros(len(weights))
        step[working] = new - old
        if self._is_narrow:
            change = problem.dot(step)
        else:
            change = np.full(len(slopes), problem.intercept * step[width])
            problem.held.columns().take(working[:-1]).add(step[working[:-1]], change)
        return Step(step, change, float(sums[working] @ (new - old) - shares @ (np.abs(new) - np.abs(old))))

    def _working_set(self, weights: Array, sums: Array) -> Array:
        """List the attributes that have a weight and the worst violators, in order, and then the bias."""
        kept, sizes = weights[:-1] != 0, np.abs(sums[:-1])
        entering = np.flatnonzero((sizes > self.strength) & ~kept)
        if not self._is_narrow and len(entering) > (most := max(int(np.count_nonzero(kept)), FEWEST_ENTERING)):
            entering = entering[np.argpartition(sizes[entering], -most)[-most:]]
        kept[entering] = True
        return np.append(np.flatnonzero(kept), len(kept))


def _root(lower: Array) -> RowSelection:
    """Return Cholesky's factor of a matrix. Its rows stand in for the data's far longer columns."""
    factor, scale = np.empty(lower.shape), np.abs(lower.diagonal())
    jittered_cholesky(
        lower, np.full(len(lower), TINY), scale + EPSILON**2 * scale.max(), EPSILON * len(lower), factor, None
    )
    return RowSelection.of(np.tril(factor))
