"""Solving the QP: rounds of a decomposer until the certificate is satisfied, or it is clear that it will not be."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rhulsv.arrays import Array
from rhulsv.kernels.gram import Gram
from rhulsv.parameters.schema import Parameters
from rhulsv.solvers import certificate, methods
from rhulsv.solvers.certificate import Status
from rhulsv.solvers.iterate import Iterate
from rhulsv.solvers.qp import QP
from rhulsv.solvers.search import Optimizer, Patience, Search

FLOAT32_SLACK = 30  # one kernel value's rounding may move a residual by this many tolerances; refreshing mends that
FLOAT32_ATTEMPTS = 4
WORTH_RESCALING = 1.01


@dataclass(frozen=True)
class Solution:
    x: Array
    residual: Array
    levels: tuple[float, ...]
    """The equalities' multipliers."""
    status: Status
    violation: float
    objective: float
    gap: float
    iterations: int
    weights: Array | None = None
    """The primal and consensus forms' own weight vector, at which the residual and the gap are taken."""

    @classmethod
    def at(cls, qp: QP, x: Array, residual: Array, status: Status, iterations: int) -> "Solution":
        c = qp.constraints
        return cls(
            x,
            residual,
            certificate.levels(c, x, residual),
            status,
            certificate.violation(c, x, residual),
            qp.objective(x, residual),
            certificate.duality_gap(qp, x, residual),
            iterations,
        )


def begin(qp: QP, gram: Gram, tolerance: float, x: Array | None = None) -> Iterate:
    """The iterate at a feasible x, or at the QP's own start, in float32 if that is accurate enough."""
    if not _precise_enough(qp, gram, tolerance):
        gram = gram.in_float64()
    if not math.isfinite(gram.accuracy.largest):
        raise gram.source.kernel.overflow()
    return Iterate.at(qp, gram, qp.start if x is None else x)


def _precise_enough(qp: QP, gram: Gram, tolerance: float) -> bool:
    if gram.dtype is np.float64:
        return True
    if qp.diagonal is not None and not gram.source.kernel.definite:  # nothing bounds the alphas
        return False
    largest = qp.constraints.widths[1] if qp.diagonal is None else float(np.abs(qp.targets).max() / qp.diagonal.min())
    return largest * gram.accuracy.rounding <= FLOAT32_SLACK * tolerance


def solve(
    iterate: Iterate,
    tolerance: float,
    parameters: Parameters,
    progress: Callable[[float], None] | None = None,
    most_blocks: int | None = None,
    placed: Callable[[Optimizer], Optimizer] = lambda optimizer: optimizer,
) -> Solution:
    """Move the iterate to the optimum. It can be changed and solved again afterwards.

    `placed` fits an optimizer to blocks whose arrays are not NumPy's.
    """
    optimizer, rescuer = placed(methods.optimizer(parameters)), methods.rescuer(parameters, iterate.gram)
    search = Search(optimizer, parameters, iterate.gram.resources, most_blocks, rescuer and placed(rescuer))
    if progress and (first := iterate.violation) > tolerance:
        search.report = lambda violation: progress(
            math.log(first / min(max(violation, tolerance), first), first / tolerance)
        )
    # Float32 steps with float64 corrections reach any tolerance, unless the corrections stop shrinking.
    attempts = FLOAT32_ATTEMPTS if _precise_enough(iterate.qp, iterate.gram, tolerance) else 0
    while True:
        if attempts == 0 and iterate.gram.dtype is np.float32:
            iterate.gram = iterate.gram.in_float64()
            iterate.refresh(iterate.everything)
        ended = _descend(iterate, tolerance, search)
        if ended == Status.TIME_LIMIT:
            return Solution.at(iterate.qp, iterate.x.copy(), iterate.residual.copy(), ended, search.blocks)
        violation = certificate.verify(iterate, tolerance)
        attempts = 0 if ended == Status.STALLED else attempts - 1
        given_up = attempts <= -FLOAT32_ATTEMPTS or (ended == Status.STALLED and iterate.gram.dtype is np.float64)
        if violation <= tolerance or given_up or ended == Status.INSEPARABLE:
            break
    status = certificate.verdict(violation, iterate.rounding_in_float64, tolerance, out_of_time=False)
    if ended == Status.INSEPARABLE:
        status = ended
    elif status == Status.OPTIMAL:
        _drop_negligible(iterate, tolerance, parameters.sv_zero_threshold)
    return Solution.at(iterate.qp, iterate.x.copy(), iterate.residual.copy(), status, search.blocks)


def _descend(iterate: Iterate, tolerance: float, search: Search) -> Status | None:
    """Run rounds until the residuals, as far as they are known, meet the tolerance; or return why they do not."""
    violation = iterate.violation
    rounds, patience = methods.rounds(iterate, tolerance, search), Patience()
    c = iterate.constraints
    unbounded = iterate.qp.diagonal is None and c.widths[0] == math.inf
    while violation > tolerance:
        if search.interrupted(iterate):
            return Status.TIME_LIMIT if search.exhausted else Status.STALLED
        gain = next(rounds)
        if search.diverged:
            return Status.INSEPARABLE
        if unbounded:
            if certificate.inseparable(iterate.qp.targets, iterate.x, iterate.residual, iterate.gram.accuracy.largest):
                return Status.INSEPARABLE
            _rescale(iterate)
        violation = iterate.violation
        if violation <= tolerance:
            break
        if patience.runs_out(iterate, gain, violation) or not violation > iterate.rounding_in_float64:
            return Status.STALLED
        search.report(violation)
    return None


def _rescale(iterate: Iterate) -> None:
    """With unbounded alphas, move to the best multiple of x.

    On data that cannot be separated the alphas then grow geometrically, where the optimizer would let them creep up.
    """
    targets, x = iterate.qp.targets, iterate.x
    linear, quadratic = x @ targets, x @ (targets - iterate.residual)
    if quadratic > 0 and (factor := linear / quadratic) > WORTH_RESCALING:
        iterate.scale(factor)


def _drop_negligible(iterate: Iterate, tolerance: float, threshold: float) -> None:
    """Set alphas below the threshold to zero, if the solution stays optimal without them."""
    x, c = iterate.x, iterate.constraints
    small = (x != 0) & (np.abs(x) < threshold)
    if not np.count_nonzero(small):
        return
    before, trial = x.copy(), np.where(small, 0, x)
    for group in c.members()[: c.equalities]:
        excess = (before - trial)[group].sum()
        room = np.where(trial != 0, c.upper - trial if excess > 0 else trial - c.lower, 0)[group]
        if room.max() < abs(excess):
            return
        trial[iterate.everything[group][room.argmax()]] += excess
    iterate.move(iterate.everything, trial)
    if certificate.verify(iterate, tolerance) > tolerance:
        iterate.move(iterate.everything, before)
