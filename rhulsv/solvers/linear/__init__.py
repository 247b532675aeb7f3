"""Solvers for the linear kernel, which keep a weight vector in place of kernel values."""

from dataclasses import replace

from rhulsv.arrays import Array
from rhulsv.solvers import certificate
from rhulsv.solvers.certificate import Status
from rhulsv.solvers.linear.consensus import solve_consensus
from rhulsv.solvers.linear.dual import solve_dual
from rhulsv.solvers.linear.problem import LinearProblem
from rhulsv.solvers.progress import Report
from rhulsv.solvers.settings import SolverSettings
from rhulsv.solvers.solution import Solution

TIGHTENING = 0.1  # of the tolerance, while the duality gap is too wide


def solve_linear(
    problem: LinearProblem, start: Array, tolerance: float, settings: SolverSettings, progress: Report | None = None
) -> Solution:
    """Solve a QP in the form that the settings name, from a feasible start.

    `tolerance` is in the units of the residuals; the forms that stop on a relative gap take theirs from the settings.
    """
    if settings.form == "primal":
        from rhulsv.solvers.linear.primal import solve_primal

        return solve_primal(problem, tolerance, settings)
    if settings.form == "consensus":
        return solve_consensus(problem, start, settings.consensus_chunks, settings.gap_tolerance, progress)
    solution = solve_dual(problem, start, tolerance, settings.seed, settings.sv_zero_threshold, progress)
    if not settings.stops_on_gap:
        return solution
    primal = solution.objective + solution.gap
    status = certificate.gap_verdict(primal, solution.objective, settings.gap_tolerance, problem.out_of_time)
    if (status, solution.status) != (Status.STALLED, Status.OPTIMAL) or not solution.violation:
        return replace(solution, status=status)
    finer = solve_linear(problem, solution.x, TIGHTENING * solution.violation, settings)
    return replace(finer, iterations=solution.iterations + finer.iterations)
