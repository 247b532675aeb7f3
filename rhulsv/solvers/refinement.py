"""Iterative refinement: computing again in float64 the residuals whose rounding could hide a KKT violation."""

import numpy as np

from rhulsv.arrays import Array
from rhulsv.kernels.accuracy import NARROW
from rhulsv.solvers.certificate import TRUSTED_ROUNDING, extremes
from rhulsv.solvers.iterate import Iterate

OBJECTIVE_ROUNDING = 3e-4  # of the tolerance, relative to the objective
PROBES, WORTH_PROBING = 128, 600  # residuals: those that are tried first, where at least so many are in doubt
SAFETY = 8  # times the largest error among the probes, which the others' are taken to stay below
ROUGH = 0.25  # of the rounding in a sum of 16-bit products. A residual with less has been refreshed since
MOST_TIGHTENING = 16  # however small those are, a bound shrinks by no more than this


def refined_violation(iterate: Iterate, tolerance: float) -> float:
    """Return the KKT violation, after refreshing each residual whose rounding could hide a larger one.

    Those are the ones on or near the margin. Where they are many, a few are tried first: the bounds allow for kinds of
    rounding that most data do not have.
    """
    x, rounding = iterate.x, iterate.rounding
    trusted = max(TRUSTED_ROUNDING * tolerance, iterate.rounding_in_float64)
    errors, tightening = [], 1.0
    if iterate.gram.precision is NARROW:
        _refresh_narrow(iterate, trusted)
    elif rounding.min() > trusted:
        iterate.add_up_again()
    if len(doubtful := _in_doubt(iterate, rounding, trusted)) > WORTH_PROBING:
        probes = _probes(iterate, doubtful)
        bounds = rounding[probes]
        found = iterate.refresh(probes)
        errors.append(found[x[probes] != 0])
        tightening = 1 / min(max(SAFETY * float(np.abs(found / bounds).max()), 1 / MOST_TIGHTENING), 1)
        doubtful = _in_doubt(iterate, rounding / tightening, trusted)
    while len(doubtful):
        errors.append(iterate.refresh(doubtful)[x[doubtful] != 0])
        doubtful = _in_doubt(iterate, rounding / tightening, trusted)
    if any(map(len, errors)) and len(rest := np.flatnonzero((rounding > tightening * trusted) & (x != 0))):
        # The residuals of the other support vectors cannot violate, but they are part of the objective.
        seen = np.concatenate(errors)
        likely = (abs(seen.mean() * x[rest].sum()) + seen.std() * np.linalg.norm(x[rest])) / 2
        if likely > OBJECTIVE_ROUNDING * tolerance * abs(iterate.objective):
            iterate.refresh(rest)
    return iterate.violation


def _refresh_narrow(iterate: Iterate, trusted: float) -> None:
    """Compute in float32 the residuals that matter, if they have the rounding of 16-bit products."""
    x, rounding, gram = iterate.x, iterate.rounding, iterate.gram
    rough = max(trusted, ROUGH * gram.accuracy.of_sum(x))
    chosen = np.union1d(np.flatnonzero((x != 0) & (rounding > rough)), _in_doubt(iterate, rounding, rough))
    if len(chosen):
        iterate.refresh(chosen, np.float32)


def _in_doubt(iterate: Iterate, rounding: Array, trusted: float) -> Array:
    """List the variables whose rounding is not to be trusted, and could make them one of the maximal violating pair."""
    c, x, residual = iterate.constraints, iterate.x, iterate.residual
    if np.count_nonzero(unsure := rounding > trusted):
        for group, (highest, lowest) in zip(c.members(), extremes(c, x, residual), strict=True):
            may_be_higher = (x < c.upper) & (residual + rounding >= highest)
            may_be_lower = (x > c.lower) & (residual - rounding <= lowest)
            unsure[group] &= (may_be_higher | may_be_lower)[group]
    return np.flatnonzero(unsure)


def _probes(iterate: Iterate, doubtful: Array) -> Array:
    """Choose some variables evenly, and those likeliest to err: by their lengths, their alphas and their bounds."""
    lengths = iterate.gram.lengths(iterate.qp.examples_of(doubtful))
    others = np.abs(iterate.x[doubtful]), iterate.rounding[doubtful]
    suspects = [np.argsort(sizes)[-(PROBES // 6) :] for sizes in (lengths, *others)]
    evenly = np.arange(PROBES // 2, like=doubtful) * (len(doubtful) // (PROBES // 2))
    return doubtful[np.unique(np.concatenate([*suspects, evenly]))]
