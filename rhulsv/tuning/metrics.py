"""How good predictions are. Every score is finite, even on one class or one row.

Classes are codes, as `data.labels.class_codes` gives them: positions among the sorted classes, with -1 for a label
that training never saw. A row of weight k counts as k rows. Tallies add up, so a file can be scored piece by piece.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from rhulsv.arrays import EPSILON, Array
from rhulsv.data.labels import REGRESSION_METRICS
from rhulsv.errors import InputError
from rhulsv.parameters.schema import METRICS, Parameters

ABOUT_POSITIVE = ("precision", "recall", "f1")
CLASS_METRICS = ("accuracy", "balanced_accuracy", *ABOUT_POSITIVE)
LOWER_IS_BETTER = ("mse", "mae", "brier", "log_loss")
NORMAL_95 = 1.96
RARE_SHARE = 0.05
"""When the rarer of two classes has less than this share, accuracy would reward ignoring it."""


@dataclass(frozen=True, eq=False)
class Confusion:
    counts: Array
    """[true class, predicted class], with one more row, the last, for labels that training never saw."""
    positive: int | None = None
    """The class that precision, recall and F1 are about. With None they are means over the classes present."""

    @staticmethod
    def of(
        truth: Array, predicted: Array, classes: int, weights: Array | None = None, positive: int | None = None
    ) -> Confusion:
        cells = np.where(truth < 0, classes, truth) * classes + predicted
        return Confusion(np.bincount(cells, weights, (classes + 1) * classes).reshape(-1, classes), positive)

    def __add__(self, other: Confusion) -> Confusion:
        return Confusion(self.counts + other.counts, self.positive)

    @property
    def sizes(self) -> Array:
        """The rows of each true class, and last those of unseen labels."""
        return self.counts.sum(axis=1)

    @property
    def correct(self) -> Array:
        return np.append(self.counts.diagonal(), 0)

    @property
    def accuracy(self) -> float:
        return float(_share(self.correct.sum(), self.counts.sum()))

    @property
    def balanced_accuracy(self) -> float:
        return float(_share(_share(self.correct, self.sizes).sum(), (self.sizes > 0).sum()))

    @property
    def precision(self) -> float:
        return self._about_positive(_share(self.correct, self._claimed))

    @property
    def recall(self) -> float:
        return self._about_positive(_share(self.correct, self.sizes))

    @property
    def f1(self) -> float:
        return self._about_positive(_share(2 * self.correct, self.sizes + self._claimed))

    @property
    def _claimed(self) -> Array:
        return np.append(self.counts.sum(axis=0), 0)

    def _about_positive(self, by_class: Array) -> float:
        if self.positive is not None:
            return float(by_class[self.positive])
        return float(_share(by_class.sum(), (self.sizes + self._claimed > 0).sum()))


@dataclass(frozen=True)
class Residuals:
    """The sums behind the regression scores."""

    weight: float = 0.0
    squared: float = 0.0
    absolute: float = 0.0
    mean: float = 0.0
    spread: float = 0.0
    """The targets' sum of squares about their `mean`."""

    @staticmethod
    def of(targets: Array, predicted: Array, weights: Array | None = None) -> Residuals:
        weights = np.ones(len(targets)) if weights is None else weights
        if not weights.any():
            return Residuals()
        errors = np.asarray(targets, dtype=float) - predicted
        offsets = np.asarray(targets, dtype=float) - targets[0]  # so that equal targets have no spread at all
        shift = np.average(offsets, weights=weights)
        sums = weights.sum(), weights @ errors**2, weights @ abs(errors), targets[0] + shift
        return Residuals(*map(float, (*sums, weights @ (offsets - shift) ** 2)))

    def __add__(self, other: Residuals) -> Residuals:
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = float(_share(other.weight, weight))
        spread = self.spread + other.spread + self.weight * share * step * step
        return Residuals(
            weight, self.squared + other.squared, self.absolute + other.absolute, self.mean + share * step, spread
        )

    @property
    def mse(self) -> float:
        return float(_share(self.squared, self.weight))

    @property
    def mae(self) -> float:
        return float(_share(self.absolute, self.weight))

    @property
    def r2(self) -> float:
        """On equal targets: 1 if they are met exactly, else 0."""
        return 1 - self.squared / self.spread if self.spread > 0 else float(self.squared == 0)


def brier(truth: Array, probabilities: Array, weights: Array) -> float:
    """Return the mean squared error of the probabilities: of one of two classes, or summed over more."""
    classes = probabilities.shape[1]
    squares = np.square(probabilities - (truth[:, None] == np.arange(classes))).sum(axis=1)
    return float(_share(weights @ squares, weights.sum())) / (2 if classes == 2 else 1)


def log_loss(truth: Array, probabilities: Array, weights: Array) -> float:
    """Return the mean of minus the natural logarithm of the probability that each row's own class was given."""
    own = np.where(truth >= 0, probabilities[np.arange(len(truth)), truth], 0)
    return float(_share(weights @ -np.log(np.maximum(own, EPSILON)), weights.sum()))


OF_PROBABILITIES = {"brier": brier, "log_loss": log_loss}


def choose_metric(parameters: Parameters, sizes: Array | None) -> str:
    """What `metric` stands for, given the training set's class sizes, or None in regression."""
    metric = parameters.metric
    if metric != "auto":
        suitable = [name for name in METRICS if name != "auto" and (name in REGRESSION_METRICS) == (sizes is None)]
        if metric not in suitable:
            task = "regression" if sizes is None else "classes"
            raise InputError(f"The metric {metric} cannot score {task}. Give one of {', '.join(suitable)}.")
        return metric
    if sizes is None:
        return "mse"
    is_lopsided = len(sizes) == 2 and sizes.min() < RARE_SHARE * sizes.sum()
    return "balanced_accuracy" if is_lopsided or parameters.class_weight is not None else "accuracy"


def _share(part: Array | float, whole: Array | float) -> Array:
    """part / whole, or 0 where there is no whole."""
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=np.greater(whole, 0))


def wilson_interval(share: Any, trials: Any) -> tuple[Any, Any]:
    """Return the ends of the 95% interval for a share of so many trials, or for arrays of them."""
    pull = NORMAL_95**2 / trials
    middle, half = share + pull / 2, np.sqrt(pull * np.maximum(share * (1 - share), 0) + pull**2 / 4)
    return np.maximum((middle - half) / (1 + pull), 0.0), np.minimum((middle + half) / (1 + pull), 1.0)
