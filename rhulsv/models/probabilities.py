"""From the scores of decision functions, of shape (rows, functions), to a probability for each class."""

from functools import partial
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.models import voting

MARKS = 10
# The next three are LIBSVM's, so that a model gives the same probabilities in both programs.
STEPS = np.array([0.001, *np.arange(1, MARKS) / MARKS, 0.999])
LEAST_PAIRWISE = 1e-7
COUPLING_TOLERANCE = 0.005  # divided by the number of classes
MOST_SWEEPS = 100
CELLS_AT_ONCE = 2**20


def log_sigmoid(z: Array) -> Array:
    """Return log(1 / (1 + exp(-z))), in which exp never sees a positive number."""
    return np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z)))


def sigmoid(z: Array) -> Array:
    """Take sigmoid(-z) for the complement: subtracting from 1 would cancel its digits."""
    return np.exp(log_sigmoid(z))


def of_classes(scores: Array, sigmoids: Array, classes: int, one_vs_one: bool) -> Array:
    """Return each class's probability. `sigmoids` has the slope and intercept of each function's log odds."""
    odds = scores * sigmoids[:, 0] + sigmoids[:, 1]
    if not one_vs_one:
        logs = log_sigmoid(odds)
        shares = np.exp(logs - logs.max(axis=1, keepdims=True))  # all of a row's sigmoids may be too small to hold
        return shares / shares.sum(axis=1, keepdims=True)
    if classes == 2:
        return sigmoid(odds * [-1, 1])
    chances, step = np.empty((len(odds), classes)), 1 + CELLS_AT_ONCE // classes**2
    for first in range(0, len(odds), step):
        chances[first : first + step] = _coupled(odds[first : first + step].T.squeeze(), classes).T
    return chances


def of_novelty(scores: Array, marks: Array) -> Array:
    """Return the chances of being outside and inside.

    The latter rises by a tenth at each mark (Que and Lin's binning).
    """
    steps = np.searchsorted(marks, scores[:, 0], side="right")
    return np.column_stack([STEPS[MARKS - steps], STEPS[steps]])


def _coupled(odds: Array, classes: int) -> Array:
    """Couple pairwise odds by the second method of Wu, Lin and Weng (2004). Any rows lie along the last axis.

    With r_ij the chance of class i given i or j, minimise p'Qp = the sum over pairs of (r_ji p_i - r_ij p_j)^2, for p
    that sums to 1. At the minimum every element of Qp equals p'Qp. A row stops on its own, whatever the others do.
    """
    first, second = voting.pairs(classes)
    r = np.zeros((classes, classes, *odds.shape[1:]))
    r[second, first], r[first, second] = sigmoid(odds), sigmoid(-odds)
    r, diagonal = r.clip(LEAST_PAIRWISE, 1 - LEAST_PAIRWISE), np.arange(classes)
    r[diagonal, diagonal] = 0
    Q = -r * r.swapaxes(0, 1)
    Q[diagonal, diagonal] = (r * r).sum(axis=0)
    p = np.full((classes, *odds.shape[1:]), 1 / classes)
    for _ in range(max(MOST_SWEEPS, classes)):
        slopes = np.einsum("ij...,j...->i...", Q, p)
        value = (slopes * p).sum(axis=0)
        unsettled = np.abs(slopes - value).max(axis=0) >= COUPLING_TOLERANCE / classes
        if not unsettled.any():
            break
        p = np.where(unsettled, _sweep(Q, p.copy(), value), p)
    return p


def _sweep(Q: Array, p: Array, value: Array) -> Array:
    """Take a `coupling_step` in each element of p in turn."""
    total = 1.0
    inner: Any = np.dot if p.ndim == 1 else partial(np.einsum, "jn,jn->n")
    for k in range(len(p)):
        step, value, total = coupling_step(inner(Q[k], p), Q[k, k], value, total)
        p[k] += step
    return p / total


def coupling_step(slope: Any, curvature: Any, value: Any, total: Any) -> tuple[Any, Any, Any]:
    """Bring one element of Qp, the `slope`, to p'Qp, as if the sum of p were then put back to 1.

    `value` is p'Qp and `total` the sum of p. It returns the step in that element of p, and those two after it.
    """
    level = value / total
    step = (level - slope) / curvature
    return step, value + step * (level + slope), total + step
