"""The test of optimality. Nothing else decides that a solution is optimal.

The KKT violation is that of the maximal violating pair, which is also LIBSVM's stopping rule.

S. S. Keerthi, S. K. Shevade, C. Bhattacharyya and K. R. K. Murthy, "Improvements to Platt's SMO algorithm for SVM
classifier design", Neural Computation 13(3), 2001.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rhulsv.arrays import Array
from rhulsv.runtime.compiling import array_code
from rhulsv.solvers.qp import QP, Constraints
from rhulsv.solvers.status import Status

FAR = 1e300  # subtracting this where a bound bars the way is faster than `np.where`, to run and to compile
THINNEST_MARGIN = 1e-6  # of the examples' length in feature space; a thinner one is lost in float64 rounding
TRUSTED_ROUNDING = 0.4  # of the tolerance, in one residual. A violation is the difference of two


class Extremes(NamedTuple):
    """The residuals of one group that are furthest out of order."""

    highest: float
    """The highest residual of a variable that can rise."""
    lowest: float
    """The lowest residual of a variable that can fall."""


def extremes(constraints: Constraints, x: Array, residual: Array) -> list[Extremes]:
    """Find the maximal violating pair of each group."""
    # With no equality the bias is fixed, as if by a free variable whose residual is 0.
    beyond = math.inf if constraints.equalities else 0.0
    found = []
    for group in constraints.each_group(x, residual):
        highest, lowest = _extremes(*group) if len(group[0]) else (-FAR, FAR)
        highest, lowest = -math.inf if highest < -FAR / 2 else highest, math.inf if lowest > FAR / 2 else lowest
        found.append(Extremes(max(float(highest), -beyond), min(float(lowest), beyond)))
    return found


@array_code
def _extremes(x: Array, residual: Array, lower: Array, upper: Array) -> tuple[Any, Any]:
    rising, falling = residual - FAR * (x >= upper), residual + FAR * (x <= lower)
    return rising[rising.argmax()], falling[falling.argmin()]


def violation(constraints: Constraints, x: Array, residual: Array) -> float:
    """Return the KKT violation: how far the highest residual that can rise is above the lowest that can fall."""
    return max(*[highest - lowest for highest, lowest in extremes(constraints, x, residual)], 0.0)


def equality_multipliers(constraints: Constraints, x: Array, residual: Array) -> tuple[float, ...]:
    """Estimate each multiplier as the free variables' mean residual, or else as the middle of the range left."""
    found: list[float] = []
    for group in constraints.each_group(x, residual)[: constraints.equalities]:
        total, count = _free_residuals(*group)
        if not count:
            ends = [end for end in extremes(constraints, x, residual)[len(found)] if math.isfinite(end)]
            total, count = sum(ends), len(ends) or 1
        found.append(float(total / count))
    return tuple(found)


def _free_residuals(x: Array, residual: Array, lower: Array, upper: Array) -> tuple[Any, Any]:
    """Return the sum of the free variables' residuals, and their number."""
    free = ((x > lower) & (x < upper)).nonzero()[0]
    return residual[free].sum(), len(free)


def verdict(violation: float, rounding: float, tolerance: float, out_of_time: bool) -> Status:
    """Judge a KKT violation. `rounding` bounds one residual's error, so `optimal` promises twice the tolerance."""
    if violation <= tolerance and 2 * rounding <= tolerance:
        return Status.OPTIMAL
    return Status.TIME_LIMIT if out_of_time else Status.STALLED


def gap_verdict(primal: float, dual: float, tolerance: float, out_of_time: bool) -> Status:
    """Judge a relative duality gap, on which the primal and consensus forms and the linear-only machines stop."""
    if primal - dual <= tolerance * abs(primal):
        return Status.OPTIMAL
    return Status.TIME_LIMIT if out_of_time else Status.STALLED


def inseparable(targets: Array, x: Array, residual: Array, largest: float) -> bool:
    """Tell whether unbounded alphas prove that the data cannot be separated. `largest` is the largest kernel value.

    Every feasible x shows that no margin is wider than sqrt(x'Hx) / targets'x.
    """
    linear, quadratic, spread = x @ targets, x @ (targets - residual), np.ptp(targets) / 2 or 1.0
    return bool(linear > 0 and quadratic <= (THINNEST_MARGIN * linear / spread) ** 2 * largest)


def duality_gap(qp: QP, x: Array, residual: Array, multipliers: tuple[float, ...] | None = None) -> float:
    """Return the primal objective less the dual: the sum of what each variable could gain if the others stood still."""
    c = qp.constraints
    gradient = c.reduced_gradient(residual, multipliers or equality_multipliers(c, x, residual))
    if qp.diagonal is None:
        best = np.where(gradient > 0, c.upper, c.lower)
        if c.widths[1] == math.inf:  # any bound above the largest alpha would serve
            best = np.where(np.isfinite(best), best, np.sign(gradient) * np.abs(x).max())
        return float(gradient @ (best - x))
    step = np.minimum(np.maximum(x + gradient / qp.diagonal, c.lower), c.upper) - x
    return float(step @ (gradient - qp.diagonal * step / 2))
