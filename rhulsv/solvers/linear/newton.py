"""A proximal point method on the dual, whose steps are found by semismooth Newton on the weights.

Adding damping |x - centre|^2 / 2 to the dual rounds off the corners of the primal's losses (see `problem`), and makes
each variable a function of its error e = target - z'w:

    x = clip((e + damping centre) / (diagonal + damping), lower, upper).

The primal is then piecewise quadratic, and Newton's method minimises it in a few steps whatever the attributes' scales.
Each stage moves the centre to x, lowers the damping, and sets aside the variables that are held firmly at a bound.

R. T. Rockafellar, "Monotone operators and the proximal point algorithm", SIAM Journal on Control and Optimization
14(5), 1976.
S. S. Keerthi and D. DeCoste, "A modified finite Newton method for fast solution of large scale linear SVMs", JMLR 6,
2005.
"""

import math
from collections.abc import Callable

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers.cholesky import Unsolvable
from rhulsv.solvers.linear import newton_loops
from rhulsv.solvers.linear.problem import LinearIterate, LinearProblem
from rhulsv.solvers.linear.systems import system_of

GENTLE = 1e-3  # of an example's squared length: damping enough for unbounded alphas
SLOW, FAST = 2, 4  # the damping falls by these factors: the second after a stage that took at most
EASY = 1  # this many steps
DEEPEST = 1e-8  # of the first damping, after which the caller gets to look at x
DEEPEST_UNBOUNDED = 1e-4  # x grows as the damping falls if there is no optimum, and soon drowns the weights
ENOUGH = 0.05  # a stage ends when a step would gain this share of what the stage has gained
DAMPING_SHARE, GRADIENT_SHARE = 1 / 3, 1 / 6  # of the goal, in one residual; a violation is the difference of two
MOST_STEPS = 200  # in a stage
REACH = 0.35  # of the largest change in an error during a stage: how far the next stage is expected to move them
WORTH_SHRINKING = 0.7  # the largest share of the variables that is worth copying out


def newton(
    problem: LinearProblem, point: LinearIterate, goal: float, shrinking: bool, report: Callable[[float], None]
) -> tuple[Array, Array, int]:
    """Return an x that nearly meets the equalities, its weights, and the steps taken. `report` hears the violation."""
    state, damping = _Newton(problem, point, goal), _first_damping(problem, point.x, max(point.violation, goal))
    least, reach = (DEEPEST_UNBOUNDED if problem.hard else DEEPEST) * damping, 2 * point.violation
    while True:
        if shrinking and damping:
            state.shrink(reach)
        steps, errors = state.steps, state.errors.copy()
        if state.stage(damping, last=damping <= least):
            return state.all_variables(), state.weights, state.steps
        if state.steps > steps:
            reach = REACH * newton_loops.distances(errors, state.errors)[0]
        report(damping * state.furthest)
        damping /= FAST if state.steps - steps <= EASY else SLOW


def _first_damping(problem: LinearProblem, x: Array, violation: float) -> float:
    """Choose a damping at which the worst violator just crosses its box, or none if the loss is smooth enough."""
    width, gentle = problem.qp.constraints.widths[1], GENTLE * problem.typical
    if math.isfinite(width):
        return violation / width
    if problem.qp.diagonal is not None and problem.qp.diagonal.min() > gentle:
        return 0.0
    return violation / max(float(np.abs(x).max()), violation / gentle)


class _Newton:
    """The state of the method. `problem`, `x` and `errors` are those of the variables that are still active."""

    def __init__(self, problem: LinearProblem, point: LinearIterate, goal: float) -> None:
        self.problem, self.goal, self.largest = problem, goal, problem.largest
        self.curvature = problem.largest + problem.diagonal.max()
        self.x, self.errors = point.x.copy(), problem.reduced_gradient(point) + problem.diagonal * point.x
        self.weights = point.weights.copy()
        self.gradient = np.zeros(len(self.weights)) if point.mismatch is None else point.mismatch.copy()
        self.everything, self.active = self.x, np.arange(len(self.x))
        self.steps, self.furthest = 0, 0.0

    def all_variables(self) -> Array:
        self.everything[self.active] = self.x
        return self.everything

    def shrink(self, reach: float) -> None:
        near = self.problem.movable(self.x, self.errors, reach)
        if 0 < len(near) < WORTH_SHRINKING * len(self.x) and self._can_balance(near):
            self.all_variables()
            self.problem = self.problem.take(near)
            self.x, self.errors, self.active = self.x[near], self.errors[near], self.active[near]

    def stage(self, damping: float, last: bool) -> bool:
        """Minimise the rounded primal: roughly, or fully if no stage is to follow. Returns whether none is."""
        problem, c, centre = self.problem, self.problem.qp.constraints, self.x.copy()
        shapes = (damping * centre, 1 / (problem.diagonal + damping), c.lower, c.upper)
        slopes = np.zeros(len(centre))
        state, found = (self.x, self.errors, slopes), (np.empty(len(centre), np.int64), *np.empty((2, len(centre))))
        bent, _, surprises = newton_loops.advance(shapes, state, centre, 0.0, found)
        self.gradient -= problem.combination(surprises, bent)
        system, settled = system_of(problem, slopes), 0
        for _ in range(MOST_STEPS):
            self.furthest, squares = newton_loops.distances(self.x, centre)
            final = last or damping * self.furthest <= DAMPING_SHARE * self.goal
            # Two exact steps on one quadratic piece leave nothing but rounding.
            if final and (settled == 2 or self._disturbance(damping) <= GRADIENT_SHARE * self.goal):
                return True
            try:
                step, left = system.step(self.gradient)
            except Unsolvable:
                return True
            decrement = -float(self.gradient.dot(step))
            if problem.out_of_time or not math.isfinite(decrement):
                return True
            if decrement <= (0 if final else ENOUGH * damping * squares):
                return final
            change = problem.dot(step)
            length = newton_loops.line_search(shapes, state, change, decrement, step.dot(problem.ridges * step))
            bent, bends, surprises = newton_loops.advance(shapes, state, change, length, found)
            self.weights += length * step
            self.gradient += length * (left - self.gradient) - problem.combination(surprises, bent)
            system.mend(bent, bends)
            self.steps, settled = self.steps + 1, settled + 1 if system.exact and not len(bent) else 0
            problem.budget.iterations -= 1
        return True

    def _disturbance(self, damping: float) -> float:
        """Estimate how far a residual may move when the weights are made to fit x, and x to fit the equalities."""
        of_weights, of_biases = self.gradient[: self.problem.rows.width], self.gradient[self.problem.rows.width :]
        curvature = self.curvature + damping
        return math.sqrt(self.largest * of_weights.dot(of_weights)) + curvature * sum(map(abs, of_biases.tolist()))

    def _can_balance(self, subset: Array) -> bool:
        """Tell whether these variables have the room to meet the equalities. If not, a free bias would run away."""
        problem, c = self.problem, self.problem.qp.constraints
        if not c.equalities:
            return True
        x, needed = self.x[subset], 2 * self.gradient[problem.rows.width :]
        up, down = problem.sums(c.upper[subset] - x, subset), problem.sums(c.lower[subset] - x, subset)
        return bool(((down < needed) & (needed < up)).all())
