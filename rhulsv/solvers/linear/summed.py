"""Newton's method on the weights, for rows that are dealt into parts which only ever report sums.

The primal of `problem` is a sum over the rows, and so are its gradient, its Hessian and its slope along a line. The
linear loss has its corner rounded off over a width of error, which falls in stages to below the tolerance. A variable
is then a function of its error alone, and a free one is within that width of the margin, as the KKT conditions ask.
So a part's answers follow from the weights, and one that is lost can be made again from its rows.

O. Chapelle, "Training a support vector machine in the primal", Neural Computation 19(5), 2007.
"""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rhulsv.arrays import Array
from rhulsv.runtime.resources import Resources
from rhulsv.solvers import certificate
from rhulsv.solvers.certificate import Status
from rhulsv.solvers.linear.problem import LinearProblem
from rhulsv.solvers.linear.systems import NarrowSystem, regularised_solver
from rhulsv.solvers.progress import Report, violation_reporter
from rhulsv.solvers.solution import Solution

NARROWING = 3  # of the width, from one stage to the next
WIDTH_SHARE, GRADIENT_SHARE = 1 / 4, 1 / 6  # of the tolerance, in one residual; a violation is the difference of two
ENOUGH = 0.02  # a stage ends when a step would gain this share of what the stage has gained
LENGTHS = 2.0 ** np.array([-12, -8, -5, -3, -2, -1, 0, 1])
FLAT, ZOOMS = 0.1, 6  # the line search ends when the slope is down to this share, or after so many finer grids
MOST_STEPS, PATIENCE = 1000, 30  # in all, and in the last stage without a new least gradient


class Sums(NamedTuple):
    """What some rows add to the gradient and the Hessian."""

    combination: Array
    """The sum of x z."""
    triangle: Array
    """The lower triangle of the sum of slope z z', row by row."""


class Totals(NamedTuple):
    """What some rows add to the certificate."""

    combination: Array
    linear: float
    """Their terms of the dual, apart from the weights' squared length."""
    loss: float
    highest: float
    lowest: float


class Summand:
    """Some rows. It remembers its last sums only in order to mend them, which is quicker than making them anew.

    `pose` returns their problem. It is asked each time, since that is several numbers for each row.
    """

    def __init__(self, pose: Callable[[], LinearProblem]) -> None:
        self.pose, problem = pose, pose()
        count, size = len(problem.rows), len(problem.ridges)
        self.weights, self.errors = np.zeros(size), problem.qp.targets.copy()
        self.step, self.change = np.zeros(size), np.zeros(count)
        self.combination, self.matrix = np.zeros(size), np.zeros((size, size))
        self.width: float | None = None
        """That at which the sums were made from the errors, or None while they are zero."""

    def sums(self, question: tuple[Array, float, float]) -> Sums:
        """Return the sums at some weights and a width. The third item is the length of the last step to them."""
        (weights, width, length), problem = question, self.pose()
        old_x, old_slopes = _variables(problem, self.errors, self.width)
        self._move(problem, weights, length)
        (x, slopes), self.width = _variables(problem, self.errors, width), width
        self.combination += problem.combination(x - old_x)
        system, changed = NarrowSystem(problem, np.zeros(0)), np.flatnonzero(slopes != old_slopes)
        system.slopes, system.matrix = slopes, self.matrix
        system.mend(changed, slopes[changed] - old_slopes[changed])
        return Sums(self.combination.copy(), self.matrix[np.tri(len(weights), dtype=bool)])

    def falls(self, question: tuple[Array, float, Array, Array]) -> Array:
        """Return how fast the loss falls at some lengths of a step, given the weights and the width."""
        (weights, width, step, lengths), problem = question, self.pose()
        if not np.array_equal(weights, self.weights):  # these rows have missed the question for their sums
            self._move(problem, weights, 0.0)
            self.combination[:], self.matrix[:], self.width = 0, 0, None
        if not np.array_equal(step, self.step):
            self.step, self.change = step, problem.dot(step)
        moved = (self.errors - each * self.change for each in lengths)
        return np.array([self.change @ _variables(problem, errors, width)[0] for errors in moved])

    def ending(self, question: tuple[Array, float]) -> Totals:
        """Return the certificate's terms at some weights and a width, all computed afresh."""
        (weights, width), problem = question, self.pose()
        errors, c = problem.qp.targets - problem.dot(weights), problem.qp.constraints
        x, _ = _variables(problem, errors, width)
        linear = float(x @ (problem.qp.targets - problem.diagonal * x / 2))
        (ends,) = certificate.extremes(c, x, errors - problem.diagonal * x)
        return Totals(problem.combination(x), linear, problem.gap_terms(np.zeros(len(x)), errors), *ends)

    def _move(self, problem: LinearProblem, weights: Array, length: float) -> None:
        if np.array_equal(weights, self.weights + length * self.step):
            self.errors -= length * self.change
        else:
            self.errors = problem.qp.targets - problem.dot(weights)
        self.weights = weights


def _variables(problem: LinearProblem, errors: Array, width: float | None) -> tuple[Array, Array]:
    """Return x, and its slopes against the errors. Without a width, both are zero."""
    if width is None:
        return np.zeros(len(errors)), np.zeros(len(errors))
    qp, c = problem.qp, problem.qp.constraints
    rates = (c.upper - c.lower) / width if qp.diagonal is None else 1 / qp.diagonal
    x = np.clip(wanted := rates * errors, c.lower, c.upper)
    return x, rates * (x == wanted)


Ask = Callable[[Callable[[Summand, Any], Any], Any], list[Any]]
"""It puts one question to a method of every part, and returns their answers."""


def solve_summed(
    ask: Ask,
    like: LinearProblem,
    tolerance: float,
    resources: Resources,
    progress: Report | None = None,
    start: Solution | None = None,
) -> Solution:
    """Return the weights, with no x. `like` is the same problem on a few rows, which tells its shape and units.

    No step is begun unless there is time for it and for the certificate, which takes about as long.
    """
    ridges, first = like.ridges, float(np.ptp(like.qp.targets)) / 2 or 1.0
    least = WIDTH_SHARE * tolerance
    width = max(first, least) if like.qp.diagonal is None else least
    weights, report = np.zeros(len(ridges)), violation_reporter(progress, 2 * first, tolerance)
    if start and start.weights is not None:
        weights = np.append(start.weights, start.equality_multipliers[0] / (like.intercept or 1))
    length, gained, best, idle, steps, took, is_late = 0.0, 0.0, math.inf, 0, 0, 0.0, False
    while steps < MOST_STEPS and idle < PATIENCE and not (is_late := resources.seconds_left <= 2 * took):
        started = time.monotonic()
        combination, triangle = map(sum, zip(*ask(Summand.sums, (weights, width, length)), strict=True))
        if is_late := resources.seconds_left <= 0:  # the sums may be unfinished
            break
        gradient = ridges * weights - combination
        disturbance = _disturbance(like, gradient)
        report(2 * width if width > least else min(2 * disturbance, 2 * least if like.qp.diagonal is None else first))
        if width == least:
            if disturbance <= GRADIENT_SHARE * tolerance:
                break
            best, idle = min(best, disturbance), 0 if disturbance < best else idle + 1
        hessian = np.zeros((len(ridges),) * 2)
        hessian[np.tri(len(ridges), dtype=bool)] = triangle
        step = regularised_solver(hessian, ridges, like.largest)(-gradient)
        decrement = -float(gradient @ step)
        length = _line_search(ask, (weights, width, step), ridges, decrement) if decrement > 0 else 0.0
        weights, steps, gained = weights + length * step, steps + 1, gained + length * decrement
        if width > least and (decrement <= ENOUGH * gained or not length):
            width, gained = max(width / NARROWING, least), 0.0
        took = max(took / 2, time.monotonic() - started)
    return _certified(ask(Summand.ending, (weights, width)), like, weights, tolerance, is_late, steps)


def _disturbance(like: LinearProblem, gradient: Array) -> float:
    """Estimate how far a residual would move if the weights were made to fit x, and x to fit an equality."""
    return math.sqrt(like.largest * gradient[:-1] @ gradient[:-1]) + like.largest * abs(gradient[-1])


def _line_search(ask: Ask, line: tuple[Array, float, Array], ridges: Array, decrement: float) -> float:
    """Find a length at which the primal is nearly least. Each question asks for its slope at several."""
    (weights, _, step), lengths, short = line, LENGTHS, 0.0
    for _ in range(ZOOMS):
        slopes = (
            (ridges * step) @ weights + lengths * (step @ (ridges * step)) - sum(ask(Summand.falls, (*line, lengths)))
        )
        if abs(slopes[flattest := np.abs(slopes).argmin()]) <= FLAT * decrement:
            return float(lengths[flattest])
        short = lengths[slopes < 0].max(initial=short)
        if (slopes < 0).all() and lengths is LENGTHS:
            break
        long = lengths[slopes >= 0].min(initial=2 * lengths[-1] - lengths[-2])
        lengths = np.linspace(short, long, len(LENGTHS) + 2)[1:-1] if short else long * LENGTHS / 4
    return float(short)


def _certified(
    endings: list[Totals], like: LinearProblem, weights: Array, tolerance: float, is_late: bool, steps: int
) -> Solution:
    """The violation allows for the difference between these weights and those that follow from x."""
    combinations, linear, losses, highest, lowest = zip(*endings, strict=True)
    combination, ridges = np.sum(combinations, axis=0), like.ridges
    violation = max(max(highest) - min(lowest), 0) + 2 * _disturbance(like, ridges * weights - combination)
    dual = sum(linear) - combination @ (ridges * combination) / 2 - (1 - like.ridge) * combination[-1] * weights[-1]
    gap = sum(losses) + weights @ (ridges * weights) / 2 - dual
    status: Status = certificate.verdict(violation, 0.0, tolerance, is_late)
    nothing, bias = np.zeros(0), float(like.intercept * weights[-1])
    return Solution(nothing, nothing, (bias,), status, violation, float(dual), float(gap), steps, weights[:-1])
