"""Solving the QP of `qp` with a kernel: rounds of a decomposer until the certificate holds, or clearly never will.

The work is done in one or two precision stages, float32 and then float64. A stage repeats two steps:

1. Run rounds until the residuals, as far as they are known, meet the tolerance.
2. Refine: compute in float64 the residuals that rounding leaves in doubt. If they still meet it, the solve is over.

Float32 steps with float64 refinement reach any tolerance, unless the corrections stop shrinking. So the float64 stage
runs only when the rounds stall or several refinements have not sufficed, or when float32 is too rough from the start.
"""

import math
from collections.abc import Mapping

import numpy as np

from rhulsv.arrays import Array
from rhulsv.errors import InputError
from rhulsv.kernels.accuracy import NARROW
from rhulsv.kernels.gram import Gram
from rhulsv.runtime.hardware import SMALL_ROWS, WORTH_NARROW_TRAINING
from rhulsv.solvers import certificate
from rhulsv.solvers.blocks import BlockSolver
from rhulsv.solvers.budget import Budget, StallDetector
from rhulsv.solvers.capacity import check_capacity
from rhulsv.solvers.certificate import Status
from rhulsv.solvers.decomposers import decomposer
from rhulsv.solvers.feasibility import without_tiny_alphas
from rhulsv.solvers.iterate import Iterate
from rhulsv.solvers.optimizers import INTERIOR_POINT, OPTIMIZERS, Optimizer
from rhulsv.solvers.progress import Report, Watch, watcher
from rhulsv.solvers.qp import QP
from rhulsv.solvers.refinement import refined_violation
from rhulsv.solvers.settings import SolverSettings
from rhulsv.solvers.solution import Solution

FLOAT32_SLACK = 30  # one kernel value's rounding may move a residual by this many tolerances; refinement mends that
NARROW_SLACK, NARROW_ROWS = 15, 2500  # the same for 16-bit products, which repay their refinement on so many rows
SWAMPED = 0.03  # of the diagonal. With less rounding each refinement gains digits, in whatever units the targets are
REFINEMENTS = 4  # in one precision stage
WORTH_RESCALING = 1.01


def begin(qp: QP, gram: Gram, tolerance: float, settings: SolverSettings, x: Array) -> Iterate:
    """Return the iterate at x in the precision of the first stage, or refuse a QP that the settings cannot solve."""
    kernel = gram.source.kernel
    if settings.optimizer in INTERIOR_POINT and not kernel.definite and kernel.type.formula is not None:
        raise InputError(
            f"The {settings.optimizer} optimizer needs a convex problem, which the {kernel.type.name} kernel with "
            "these parameters does not promise. Set optimizer = smo or bottou, or choose another kernel."
        )
    check_capacity(len(x), settings, gram.memory)
    if gram.dtype is np.float32 and not _suits_float32(qp, gram, tolerance, settings):
        gram = gram.in_precision(np.float64)
    elif gram.precision is NARROW:  # an operator that is used again repays finer values
        gram = gram.in_precision(np.float32)
    else:
        gram.may_narrow = gram.dtype is np.float32 and not gram.cached and _suits_narrowing(qp, gram, tolerance)
    if not math.isfinite(gram.accuracy.largest):
        raise kernel.overflow()
    return Iterate.at(qp, gram, x)


def solve(
    iterate: Iterate,
    tolerance: float,
    settings: SolverSettings,
    progress: Report | None = None,
    most_blocks: int | None = None,
    optimizers: Mapping[str, Optimizer] = OPTIMIZERS,
) -> Solution:
    """Move an iterate from `begin` until its KKT violation is within the tolerance, and return the solution there.

    `progress` hears the fraction that is done. `most_blocks` limits the work as a time limit would, but repeatably.
    `optimizers` must suit the iterate's kind of array.
    """
    budget = Budget(iterate.gram.resources, most_blocks, settings.max_iterations)
    solver = BlockSolver(optimizers, settings.optimizer, budget)
    watch = watcher(progress, iterate, tolerance, budget) if progress else None
    for precision in (np.float32, np.float64) if iterate.gram.dtype is np.float32 else (np.float64,):
        if iterate.gram.dtype is not precision:
            if iterate.gram.seconds(2 * int(np.count_nonzero(iterate.x))) > budget.resources.seconds_left:
                return _solution(iterate, Status.TIME_LIMIT, budget)  # no time to compute all residuals again
            iterate.switch_to_float64()
        for _ in range(REFINEMENTS):
            trouble = _run_rounds(iterate, tolerance, settings, solver, watch)
            if trouble == Status.TIME_LIMIT:
                return _solution(iterate, trouble, budget)
            violation = refined_violation(iterate, tolerance)
            if trouble == Status.INSEPARABLE:
                return _solution(iterate, trouble, budget)
            if violation <= tolerance:
                return _solution(iterate, _certify(iterate, tolerance, settings), budget)
            if trouble == Status.STALLED:
                break
    return _solution(iterate, Status.STALLED, budget)


def _suits_float32(qp: QP, gram: Gram, tolerance: float, settings: SolverSettings) -> bool:
    if settings.optimizer != "smo":
        return False  # the others take long steps in flat directions, where rounding would be all the curvature
    if qp.diagonal is not None and not gram.source.kernel.definite:
        return False  # nothing bounds the alphas
    if qp.diagonal is not None and gram.size > SMALL_ROWS and gram.accuracy.rounding <= SWAMPED * qp.diagonal.min():
        return True
    return _largest_alpha(qp) * gram.accuracy.rounding <= FLOAT32_SLACK * tolerance


def _suits_narrowing(qp: QP, gram: Gram, tolerance: float) -> bool:
    source = gram.source
    if not (
        getattr(source, "gains_by_narrowing", False) and source.cost > WORTH_NARROW_TRAINING and gram.size > NARROW_ROWS
    ):
        return False
    return _largest_alpha(qp) * source.accuracy(NARROW).rounding <= NARROW_SLACK * tolerance


def _largest_alpha(qp: QP) -> float:
    return qp.constraints.widths[1] if qp.diagonal is None else float(np.abs(qp.targets).max() / qp.diagonal.min())


def _run_rounds(
    iterate: Iterate, tolerance: float, settings: SolverSettings, solver: BlockSolver, watch: Watch | None
) -> Status | None:
    """Run rounds until the residuals, as far as they are known, meet the tolerance. Otherwise return why not."""
    rounds, detector = decomposer(iterate, tolerance, settings, solver, watch), StallDetector()
    unbounded = iterate.qp.diagonal is None and iterate.constraints.widths[0] == math.inf
    while iterate.violation > tolerance:
        if solver.must_stop(iterate):
            return Status.TIME_LIMIT if solver.budget.is_exhausted(iterate.gram) else Status.STALLED
        gain = next(rounds)
        if solver.diverged:
            return Status.INSEPARABLE
        if unbounded:
            if certificate.inseparable(iterate.qp.targets, iterate.x, iterate.residual, iterate.gram.accuracy.largest):
                return Status.INSEPARABLE
            _rescale(iterate)
        if watch:
            watch(0)
        if iterate.violation <= tolerance:
            break
        if detector.has_stalled(iterate, gain) or not iterate.violation > iterate.rounding_in_float64:
            return Status.STALLED
    return None


def _rescale(iterate: Iterate) -> None:
    """With unbounded alphas, move to the best multiple of x.

    On data that cannot be separated the alphas then grow geometrically, where the optimizer would let them creep up.
    """
    targets, x = iterate.qp.targets, iterate.x
    linear, quadratic = x @ targets, x @ (targets - iterate.residual)
    if quadratic > 0 and (factor := linear / quadratic) > WORTH_RESCALING:
        iterate.scale(factor)


def _certify(iterate: Iterate, tolerance: float, settings: SolverSettings) -> Status:
    """Ask for the verdict on a refined iterate. An optimal one loses its tiny alphas, if it stays optimal."""
    status = certificate.verdict(iterate.violation, iterate.rounding_in_float64, tolerance, out_of_time=False)
    trial = without_tiny_alphas(iterate.x, iterate.constraints, settings.sv_zero_threshold)
    if status == Status.OPTIMAL and trial is not None:
        before = iterate.x.copy()
        iterate.move(iterate.everything, trial)
        if refined_violation(iterate, tolerance) > tolerance:
            iterate.move(iterate.everything, before)
    return status


def _solution(iterate: Iterate, status: Status, budget: Budget) -> Solution:
    x, residual = iterate.x.copy(), iterate.residual.copy()
    multipliers = certificate.equality_multipliers(iterate.constraints, x, residual)
    return Solution(
        x=x,
        residual=residual,
        equality_multipliers=multipliers,
        status=status,
        violation=iterate.violation,
        objective=iterate.objective,
        gap=certificate.duality_gap(iterate.qp, x, residual, multipliers),
        iterations=budget.iterations,
    )
