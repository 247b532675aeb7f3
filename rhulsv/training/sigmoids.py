"""Platt's method: the sigmoid that turns one decision function's scores into the chance of its positive class."""

import math

import numpy as np

from rhulsv.arrays import Array
from rhulsv.models.probabilities import log_sigmoid

NEWTON_STEPS = 100
LEAST_DECREASE = 1e-12  # of the loss
SUFFICIENT_DECREASE = 1e-4  # of what the slope promises
STEP_LENGTHS = 0.5 ** np.arange(40)
PLAIN_SIGMOID = (1.0, 0.0)
FAR_BELOW = -300.0
LOG_SLOPES = (-5, 4)  # of a softmax, on scores of unit spread


def fit_sigmoid(scores: Array, positive: Array, weights: Array) -> tuple[float, float] | None:
    """Return the slope and intercept of the log odds by Platt's method, or None unless both classes have scores."""
    if positive.all() or not positive.any():
        return None
    weights = weights / min(weights.mean(), 1)  # weights that sum to 1 must not pass for a single row
    positives, negatives = weights @ positive, weights @ ~positive
    targets = np.where(positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    prior = math.log((positives + 1) / (negatives + 1))
    centre = weights @ scores / (positives + negatives)
    spread = math.sqrt(weights @ (scores - centre) ** 2 / (positives + negatives))
    if spread <= LEAST_DECREASE * np.abs(scores).max():
        return 0.0, prior
    slope, intercept = _newton((scores - centre) / spread, targets, weights, np.array([1.0, prior]))
    return slope / spread, intercept - slope * centre / spread


def fit_softmax(scores: Array, labels: Array, weights: Array) -> tuple[float, float]:
    """Return one slope and intercept for all classes, whose scores mean something only against one another.

    Far below zero a sigmoid is an exponential, so the normalised sigmoids are a softmax. As in Platt's method, the
    targets are smoothed.
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    if not len(labels) or not (spread := scores.std(axis=1).mean()):
        return 1.0, FAR_BELOW
    weights, classes = weights / min(weights.mean(), 1), scores.shape[1]
    doubt = 1 / (weights.sum() + classes)
    targets = weights[:, None] * (doubt + (1 - classes * doubt) * (labels[:, None] == np.arange(classes)))

    def loss(log_slope: float) -> float:
        return -np.vdot(targets, log_softmax(math.exp(log_slope) / spread * scores, axis=1))

    return math.exp(minimize_scalar(loss, bounds=LOG_SLOPES).x) / spread, FAR_BELOW


def _newton(scores: Array, targets: Array, weights: Array, line: Array) -> Array:
    """Minimise the cross-entropy less log(slope), with the backtracking of Lin, Lin and Weng (2007).

    Held-out scores of a few rows often run backwards, since holding a row out tilts the machine against its class.
    The logarithm keeps the slope positive then, and weighs no more than one row otherwise.
    """
    terms = np.stack([scores, np.ones(len(scores))])

    def at(line: Array) -> tuple[float, Array, Array]:
        """Return the loss, and the log of each row's chance and of its complement."""
        odds = line @ terms
        logs = log_sigmoid(odds)
        entropy = weights @ ((1 - targets) * odds - logs)
        return entropy - math.log(line[0]) if line[0] > 0 else math.inf, logs, logs - odds

    value, logs, complements = at(line)
    for _ in range(NEWTON_STEPS):
        gradient = terms @ (weights * (np.exp(logs) - targets))
        hessian = (terms * (weights * np.exp(logs + complements))) @ terms.T
        gradient[0] -= 1 / line[0]
        hessian.flat[::3] += line[0] ** -2, LEAST_DECREASE
        direction = np.linalg.solve(hessian, -gradient)
        if (promised := -gradient @ direction) <= LEAST_DECREASE * abs(value):
            break
        for length in STEP_LENGTHS:
            lower, logs, complements = at(line + length * direction)
            if lower <= value - SUFFICIENT_DECREASE * length * promised:
                break
        else:
            break
        line, value = line + length * direction, lower
    return line
