"""A function on landmarks from very many rows, which are dealt into parts as if they were shards.

The parts only report sums, so all that is kept of a row is two numbers. The problem is first solved on random shares
of the rows, which spares Newton's method half its steps on all of them, and leaves a good machine if the time runs out.
"""

import math
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.resources import Resources
from rhulsv.solvers.certificate import Status
from rhulsv.solvers.linear.landmarks import Basis
from rhulsv.solvers.linear.problem import LinearProblem
from rhulsv.solvers.linear.summed import Summand, solve_summed
from rhulsv.solvers.progress import Report
from rhulsv.solvers.qp import QP
from rhulsv.solvers.solution import Solution
from rhulsv.training.engines import Engine, LandmarkEngine
from rhulsv.training.examples import Examples
from rhulsv.training.formulations import Fit
from rhulsv.training.subproblems import Subproblem

MOST_VARIABLES = 2**21  # the usual solver keeps some 25 numbers for each
SMOOTH_SHARE = 1 / 4  # of those, from which the squared loss is also about twice as quick in parts
MOST_UNTIMED = 2**25  # variables x landmarks; the usual solver looks at the clock only between its passes over them
PART_ROWS = 2**18
THINNING, ROWS_PER_LANDMARK = 8, 2  # from one problem to the next, and in the first at least
FEWEST_QUESTIONS = 3  # a larger problem is not begun without the time for so many of the slowest
GRACE_SECONDS = 0.2  # for the first problem, so that a search which used up the time leaves a machine
ROUGH = 30  # tolerances, for a solution that is only a start
THINNED = "There was time to train on only {:,} of the {:,} rows, and the certificate is of those. Raise time_limit."


def suits_parts(engine: Engine, rows: int, p: Parameters) -> bool:
    """Tell whether the usual solver would take more memory or time, or outlast a limit. Parts serve only C machines."""
    if not isinstance(engine, LandmarkEngine) or p.nu is not None or not 0 < p.C < math.inf:
        return False
    if p.max_iterations is not None:  # which only the usual solver counts
        return False
    variables = rows * (2 if p.machine == "regression" else 1)
    most = MOST_VARIABLES * (SMOOTH_SHARE if p.loss == "squared" else 1)
    return variables > most or (p.time_limit is not None and variables * p.landmarks > MOST_UNTIMED)


def fit_in_parts(
    engine: Engine, subproblem: Subproblem, examples: Examples, costs: Array, p: Parameters, report: Report | None
) -> Fit:
    """Return the function of a subproblem, given an engine of just its rows."""
    assert isinstance(engine, LandmarkEngine)
    (landmarks, basis), rows, resources = engine.basis, subproblem.rows, engine.resources
    whole, strides = _Parts(engine, basis, subproblem, examples, costs, p), [1]
    while len(rows) > THINNING * strides[0] * ROWS_PER_LANDMARK * len(landmarks):
        strides.insert(0, THINNING * strides[0])
    tolerance, solution, used = tolerance_for(examples, p), None, 0
    for stride in strides:
        own = rows if stride == 1 else rows[engine.candidates.keys[rows] % stride == 0]
        if solution and resources.seconds_left < FEWEST_QUESTIONS * whole.pace * len(own):
            fit = fit_of(replace(solution, status=Status.TIME_LIMIT), basis, landmarks, len(rows), p)
            return replace(fit, note=THINNED.format(used, len(rows)))
        if stride == 1:
            solution = whole.solve(own, tolerance, resources, report, solution)
        elif subproblem.has_both_sides(examples.y[own]):
            clock = resources if solution else Resources(time_limit=max(resources.seconds_left, GRACE_SECONDS))
            solution, used = whole.solve(own, ROUGH * tolerance, clock, None, solution), len(own)
    assert solution
    return fit_of(solution, basis, landmarks, len(rows), p)


def posed(subproblem: Subproblem, examples: Examples, costs: Array, p: Parameters) -> QP:
    """Return the QP of some of a function's rows. Its targets are not centred, since all must agree on the bias."""
    own = subproblem.formulation(examples, costs, p)
    return replace(own.qp, targets=own.qp.targets + own.centre)


def tolerance_for(examples: Examples, p: Parameters) -> float:
    """Return the tolerance that the formulation of all these rows would have."""
    return p.tolerance * (1 if examples.classes is not None else min(float(np.ptp(examples.y)) or 1, 1))


def fit_of(solution: Solution, basis: Basis, landmarks: Array, rows: int, p: Parameters) -> Fit:
    """Read the function from a solution of `solve_summed`, given the landmarks' positions among so many rows."""
    coefficients, dual = np.zeros(rows), p.regularization * solution.objective
    coefficients[landmarks] = basis.inverse @ solution.weights
    primal, solution = dual + p.regularization * solution.gap, replace(solution, coefficients=coefficients)
    return Fit(coefficients, solution.equality_multipliers[0], dual, primal, solution)


@dataclass
class _Parts:
    """All that it takes to pose the problem of any of a function's rows."""

    engine: LandmarkEngine
    basis: Basis
    subproblem: Subproblem
    examples: Examples
    costs: Array
    parameters: Parameters
    pace: float = 0.0
    """The seconds for each row that the slowest question of the last problem took."""

    def solve(
        self, rows: Array, tolerance: float, clock: Resources, report: Report | None, start: Solution | None
    ) -> Solution:
        """Solve on some of the rows, which between them stand for all."""
        p = self.parameters.trusting(C=self.parameters.C * len(self.subproblem.rows) / len(rows))
        size = max(PART_ROWS, len(self.basis.kept) ** 2)  # each part has a matrix of its own
        pose = partial(self._problem, p, clock)
        parts = [Summand(partial(pose, rows[first : first + size])) for first in range(0, len(rows), size)]

        def ask(method: Any, item: Any) -> list[Any]:
            started = time.monotonic()
            answers = [method(part, item) for part in parts]
            self.pace = max(self.pace, (time.monotonic() - started) / len(rows))
            return answers

        self.pace = 0.0
        like = pose(np.append(self.basis.kept, rows[:: 1 + len(rows) // size]))
        return solve_summed(ask, like, tolerance, clock, report, start)

    def _problem(self, p: Parameters, clock: Resources, rows: Array) -> LinearProblem:
        qp, resources = posed(replace(self.subproblem, rows=rows), self.examples, self.costs, p), self.engine.resources
        return LinearProblem.of(qp, self.basis.rows(self.engine.X, rows, resources, 0), clock)
