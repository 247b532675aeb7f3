"""Solvers for the linear kernel, which keep a weight vector in place of kernel values."""

from rhulsv.arrays import Array
from rhulsv.runtime.resources import Resources
from rhulsv.solvers.linear.consensus import solve_consensus
from rhulsv.solvers.linear.dual import solve_dual
from rhulsv.solvers.linear.problem import LinearProblem
from rhulsv.solvers.linear.rows import Rows
from rhulsv.solvers.progress import Report
from rhulsv.solvers.qp import QP
from rhulsv.solvers.settings import SolverSettings
from rhulsv.solvers.solution import Solution


def solve_linear(
    qp: QP,
    examples: Rows,
    start: Array,
    tolerance: float,
    settings: SolverSettings,
    resources: Resources,
    progress: Report | None = None,
    effort: float | None = None,
) -> Solution:
    """Solve a QP in the form that the settings name, from a feasible start.

    `tolerance` is in the units of the residuals; the forms that stop on a relative gap take theirs from the settings.
    `effort` limits the work of the usual form, in units of what an easy problem takes.
    """
    problem = LinearProblem.of(qp, examples, resources, effort if settings.form == "auto" else None)
    if settings.form == "primal":
        from rhulsv.solvers.linear.primal import solve_primal

        return solve_primal(problem, tolerance, settings)
    if settings.form == "consensus":
        return solve_consensus(problem, start, settings.consensus_chunks, settings.gap_tolerance, progress)
    problem.budget.iterations = settings.max_iterations
    return solve_dual(problem, start, tolerance, settings.seed, settings.sv_zero_threshold, progress)
