"""Platt's method: the sigmoid that turns one decision function's scores into the chance of its positive class."""

import math

import numpy as np

from rhulsv.arrays import Array
from rhulsv.models.probabilities import log_sigmoid

NEWTON_STEPS = 100
LEAST_DECREASE = 1e-12  # of the loss
SUFFICIENT_DECREASE = 1e-4  # of what the slope promises
SHORTEST_STEP = 1e-12  # of Newton's
PLAIN_SIGMOID = (1.0, 0.0)
FAR_BELOW = -300.0
LOG_SLOPES = (-5, 4)  # of a softmax, on scores of unit spread


def fit_sigmoid(scores: Array, positive: Array, weights: Array) -> tuple[float, float] | None:
    """Return the slope and intercept of the log odds by Platt's method, or None unless both classes have scores."""
    ((slope, intercept),) = fit_sigmoids(scores, positive, weights, np.array([len(scores)])).tolist()
    return None if math.isnan(slope) else (slope, intercept)


def fit_sigmoids(scores: Array, positive: Array, weights: Array, sizes: Array) -> Array:
    """Fit a sigmoid to each run of rows, of these sizes, all at once. A run that lacks a class gets a row of nan."""
    lines, has_both = np.full((len(sizes), 2), np.nan), sizes > 0
    counts = _Runs(sizes[has_both]).sums(positive.astype(int))
    has_both[has_both] = (counts > 0) & (counts < sizes[has_both])
    if has_both.any():
        own = slice(None) if has_both.all() else has_both.repeat(sizes)
        lines[has_both] = _platt(scores[own], positive[own], weights[own], _Runs(sizes[has_both])).T
    return lines


class _Runs:
    """Consecutive runs of rows, none of which is empty. The rows, or the runs, lie along an array's last axis."""

    def __init__(self, sizes: Array) -> None:
        self.sizes, self.starts = sizes, sizes.cumsum() - sizes

    def sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts, axis=-1)

    def by_row(self, values: Array) -> Array:
        """Give each row the value of its run. That of a single run is broadcast."""
        return values if len(self.sizes) == 1 else values.repeat(self.sizes, axis=-1)


def _platt(scores: Array, positive: Array, weights: Array, runs: _Runs) -> Array:
    """Return the slopes and the intercepts. Scores that do not vary get a slope of 0."""
    means = runs.sums(weights) / runs.sizes
    weights = weights / runs.by_row(np.minimum(means, 1))  # weights that sum to 1 must not pass for a single row
    positives, negatives = runs.sums(weights * positive), runs.sums(weights * ~positive)
    targets = np.where(positive, runs.by_row((positives + 1) / (positives + 2)), runs.by_row(1 / (negatives + 2)))
    prior, centre = np.log((positives + 1) / (negatives + 1)), runs.sums(weights * scores) / (positives + negatives)
    centred = scores - runs.by_row(centre)
    spread = np.sqrt(runs.sums(weights * centred**2) / (positives + negatives))
    varies = spread > LEAST_DECREASE * np.maximum.reduceat(np.abs(scores), runs.starts)
    spread[~varies] = math.inf
    start = np.array([np.ones(len(prior)), prior])
    slope, intercept = _newton(centred / runs.by_row(spread), targets, weights, runs, start, varies)
    return np.array([slope / spread, intercept - slope * centre / spread])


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


def _newton(scores: Array, targets: Array, weights: Array, runs: _Runs, lines: Array, is_open: Array) -> Array:
    """Minimise each open run's cross-entropy less log(slope), with the backtracking of Lin, Lin and Weng (2007).

    Held-out scores of a few rows often run backwards, since holding a row out tilts the machine against its class.
    The logarithm keeps the slope positive then, and weighs no more than one row otherwise.
    """
    moments = np.array([weights * scores**2, weights * scores, weights])

    def at(lines: Array) -> tuple[Array, Array, Array]:
        """Return the losses, and the log of each row's chance and of its complement."""
        slopes, intercepts = runs.by_row(lines)
        logs = log_sigmoid(odds := slopes * scores + intercepts)
        entropy = runs.sums(weights * ((1 - targets) * odds - logs))
        return entropy - np.log(lines[0], np.full(len(entropy), -math.inf), where=lines[0] > 0), logs, logs - odds

    value, logs, complements = at(lines)
    for _ in range(NEWTON_STEPS):
        gradient = runs.sums(moments[1:] * (np.exp(logs) - targets))
        gradient[0] -= 1 / lines[0]
        a, b, c = runs.sums(moments * np.exp(logs + complements))  # the Hessian is [[a, b], [b, c]]
        a, c = a + lines[0] ** -2, c + LEAST_DECREASE
        direction = (b * gradient[::-1] - [c, a] * gradient) / (a * c - b * b)
        promised = -(gradient * direction).sum(axis=0)
        if not (is_open := is_open & (promised > LEAST_DECREASE * np.abs(value))).any():
            break
        lengths = is_open * 1.0
        while True:
            lower, logs, complements = at(moved := lines + np.where(lengths > 0, lengths * direction, 0))
            is_long = (lengths > 0) & ~(lower <= value - SUFFICIENT_DECREASE * lengths * promised)
            if not is_long.any():
                break
            lengths[is_long] /= 2
            lengths[lengths < SHORTEST_STEP] = 0
        lines, value, is_open = moved, lower, lengths > 0
    return lines
