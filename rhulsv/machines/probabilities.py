"""From the scores of decision functions, of shape (rows, functions), to a probability for each class."""

import numpy as np

from rhulsv.arrays import Array
from rhulsv.machines import voting

MARKS = 10
# The next three are LIBSVM's, so that a model gives the same probabilities in both programs.
STEPS = np.array([0.001, *np.arange(1, MARKS) / MARKS, 0.999])
LEAST_PAIRWISE = 1e-7
COUPLING_TOLERANCE = 0.005  # divided by the number of classes
MOST_SWEEPS = 100
CELLS_AT_ONCE = 2**20


def log_sigmoid(z: Array) -> Array:
    """log(1 / (1 + exp(-z))), in which exp never sees a positive number."""
    return np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z)))


def sigmoid(z: Array) -> Array:
    """Take sigmoid(-z) for the complement: subtracting from 1 would cancel its digits."""
    return np.exp(log_sigmoid(z))


def of_classes(scores: Array, sigmoids: Array, classes: int, by_pairs: bool) -> Array:
    """`sigmoids` has a slope and an intercept for each function, which give the log odds of its positive class."""
    odds = scores * sigmoids[:, 0] + sigmoids[:, 1]
    if not by_pairs:
        logs = log_sigmoid(odds)
        shares = np.exp(logs - logs.max(axis=1, keepdims=True))  # all of a row's sigmoids may be too small to hold
        return shares / shares.sum(axis=1, keepdims=True)
    if classes == 2:
        return sigmoid(odds * [-1, 1])
    pieces = np.array_split(odds, 1 + len(odds) * classes**2 // CELLS_AT_ONCE)
    return np.concatenate([_coupled(piece.T, classes).T for piece in pieces])


def of_novelty(scores: Array, marks: Array) -> Array:
    """Outside, then inside. The chance of being inside rises by a tenth at each mark (Que and Lin's binning)."""
    steps = np.searchsorted(marks, scores[:, 0], side="right")
    return np.column_stack([STEPS[MARKS - steps], STEPS[steps]])


def _coupled(odds: Array, classes: int) -> Array:
    """The second method of Wu, Lin and Weng (2004), with the rows along the last axis.

    With r_ij the chance of class i given i or j, minimise p'Qp = the sum over pairs of (r_ji p_i - r_ij p_j)^2, for p
    that sums to 1. At the minimum every element of Qp equals p'Qp. A row stops on its own, whatever the others do.
    """
    first, second = voting.pairs(classes)
    r = np.zeros((classes, classes, odds.shape[1]))
    r[second, first], r[first, second] = sigmoid(np.stack([odds, -odds])).clip(LEAST_PAIRWISE, 1 - LEAST_PAIRWISE)
    Q = -r * r.transpose(1, 0, 2)
    Q[np.diag_indices(classes)] = (r * r).sum(axis=0)
    p, rows = np.full((classes, odds.shape[1]), 1 / classes), np.arange(odds.shape[1])
    for _ in range(max(MOST_SWEEPS, classes)):
        slopes = np.einsum("ijn,jn->in", Q, p[:, rows])
        value = (slopes * p[:, rows]).sum(axis=0)
        unsettled = np.abs(slopes - value).max(axis=0) >= COUPLING_TOLERANCE / classes
        if not unsettled.any():
            break
        if not unsettled.all():
            Q, rows, value = Q.compress(unsettled, axis=2), rows[unsettled], value[unsettled]
        p[:, rows] = _sweep(Q, p[:, rows], value)
    return p


def _sweep(Q: Array, p: Array, value: Array) -> Array:
    """Bring each element of Qp in turn to `value`, which is p'Qp, and restore the sum of p."""
    for k in range(len(p)):
        slope = np.einsum("jn,jn->n", Q[k], p)
        step = (value - slope) / Q[k, k]
        p[k] += step
        p /= 1 + step
        value = (value + step * (value + slope)) / (1 + step) ** 2
    return p
