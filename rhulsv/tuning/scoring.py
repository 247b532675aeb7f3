"""How good the predictions for held-out rows are, and how sure that is."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.folds import k_fold
from rhulsv.data.labels import label_text, positive_class
from rhulsv.models.probabilities import of_classes
from rhulsv.parameters.schema import Parameters
from rhulsv.training.answers import OutOfFold
from rhulsv.training.examples import Examples
from rhulsv.training.sigmoids import PLAIN_SIGMOID, fit_sigmoid
from rhulsv.tuning.curves import RANKING
from rhulsv.tuning.metrics import (
    LOWER_IS_BETTER,
    OF_PROBABILITIES,
    Confusion,
    Residuals,
    choose_metric,
    wilson_interval,
)

INSIDE = "inside"
"""The only score that novelty detection has without labels: the share of the rows that it takes for normal."""
BLOCKS = 20  # left out in turn to find a score's standard error
NEARLY_PERFECT = 0.9  # above this there may be too few errors for the jackknife to see
MOST_DOUBT = 10  # in the logarithm of a loss
LEAST_SCATTER = 0.5  # of rows' losses about their mean, which a handful of rows may not show
STUDENT_95 = 2.093  # for BLOCKS - 1 degrees of freedom


def with_scoring(parameters: Parameters, examples: Examples) -> Parameters:
    """Settle the metric and the positive class, so that every fold and subsample has the same."""
    scorer = Scorer.of(examples, parameters)
    if scorer.metric == INSIDE:
        return parameters
    named = (
        None if examples.classes is None or scorer.positive is None else label_text(examples.classes[scorer.positive])
    )
    probability = parameters.probability or scorer.metric in OF_PROBABILITIES
    return parameters.trusting(metric=scorer.metric, positive=named, probability=probability)


@dataclass(frozen=True)
class Scorer:
    """Scores are taken over all held-out rows together; ranks fold by fold, as two machines' scores do not compare."""

    examples: Examples
    metric: str
    positive: int | None = None

    @classmethod
    def of(cls, examples: Examples, parameters: Parameters) -> "Scorer":
        if parameters.machine == "novelty":
            return cls(examples, INSIDE)
        classes, sizes = examples.classes, examples.class_sizes
        positive = None if classes is None or sizes is None else positive_class(classes, sizes, parameters)
        return cls(examples, choose_metric(parameters, sizes), positive)

    def score(self, held: OutOfFold) -> float:
        if self.metric == INSIDE:
            return float(np.average(held.predicted, weights=self.examples.weights[held.rows]))
        y, weights = self.examples.y[held.rows], self.examples.weights[held.rows]
        if self.metric in RANKING:
            measure = RANKING[self.metric]
            own = [measure(y[part], held.decisions[part], weights[part], self.positive) for part in self._parts(held)]
            return float(np.mean(own))
        if self.metric in OF_PROBABILITIES:
            return OF_PROBABILITIES[self.metric](y, self._probabilities(held), weights)
        return float(getattr(self.tally(held), self.metric))

    def loss(self, score: float) -> float:
        """Return 0 for a perfect score, and more for a worse one."""
        return score if self.metric in LOWER_IS_BETTER else 1 - score

    def tally(self, held: OutOfFold) -> Confusion | Residuals:
        y, weights, classes = self.examples.targets[held.rows], self.examples.weights[held.rows], self.examples.classes
        if classes is None:
            return Residuals.of(y, held.predicted, weights)
        return Confusion.of(y, held.predicted, len(classes), weights, self.positive)

    def baseline(self, held: OutOfFold) -> float:
        """Return the score of giving every row the same answer."""
        return self.score(self.constant(held))

    def constant(self, held: OutOfFold) -> OutOfFold:
        """Return what a machine says that knows only `usual_answer`, and how common each class is."""
        sizes, count = self.examples.class_sizes, len(held.rows)
        chances = (
            np.tile(sizes / sizes.sum(), (count, 1)) if sizes is not None and self.metric in OF_PROBABILITIES else None
        )
        answers = np.full(count, self.usual_answer)
        return OutOfFold(held.rows, answers, np.zeros_like(held.decisions), probabilities=chances, folds=held.folds)

    @property
    def usual_answer(self) -> Any:
        """The mean, or the commonest class; or the positive class, for the metrics that give nothing without it."""
        examples, sizes = self.examples, self.examples.class_sizes
        if sizes is None:
            return np.average(examples.targets, weights=examples.weights)
        return self.positive if self.metric in ("precision", "f1") and self.positive is not None else sizes.argmax()

    def interval(self, held: OutOfFold) -> tuple[float, float]:
        """Return a 95% interval for the chance in which rows were held out. For a fraction it is Wilson's."""
        score = self.score(held)
        independent = self.metric == "accuracy" and self.examples.groups is None
        error = 0.0 if independent else self.standard_error(held, lambda kept: self.score(held.take(kept)))
        if self.metric in (*LOWER_IS_BETTER, "r2"):  # a mean of losses is skewed, so the interval is that of its log
            loss = self.loss(score)
            doubt = max(error / loss if loss > 0 else 0, LEAST_SCATTER / math.sqrt(len(held.rows)))
            factor = math.exp(min(STUDENT_95 * doubt, MOST_DOUBT))
            return (1 - loss * factor, 1 - loss / factor) if self.metric == "r2" else (loss / factor, loss * factor)
        count = self._trials(held)
        if error and 0 < score < 1:
            count = min(count if score > NEARLY_PERFECT else len(held.rows), score * (1 - score) / error**2)
        low, high = wilson_interval(score, count)
        return float(low), float(high)

    def standard_error(self, held: OutOfFold, statistic: Callable[[Array], float]) -> float:
        """Estimate that of a statistic of a mask over held-out rows, by the jackknife on blocks of whole groups."""
        groups = None if self.examples.groups is None else self.examples.groups[held.rows]
        blocks = k_fold(np.zeros(len(held.rows), int), BLOCKS, 0, groups)
        if not blocks.any():
            return 0.0
        scores = [statistic(blocks != block) for block in range(blocks.max() + 1)]
        deviations = np.subtract(scores, np.mean(scores))  # whose squares may overflow, where hypot does not
        return math.hypot(*deviations) * math.sqrt(1 - 1 / len(scores))

    def _trials(self, held: OutOfFold) -> float:
        """Return how many rows a fraction rests on. Only accuracy gains from the rows of a common class."""
        y, weights = self.examples.y[held.rows], self.examples.weights[held.rows]
        if self.metric in ("accuracy", INSIDE):
            return float(weights.sum() ** 2 / (weights @ weights))
        if self.metric == "recall" and self.positive is not None:
            return float(np.count_nonzero(y == self.positive) or 1)
        sizes = np.unique(y, return_counts=True)[1]
        return float(len(sizes) ** 2 / (1 / sizes).sum())

    def _parts(self, held: OutOfFold) -> list[Array]:
        """Return a mask for each fold, unless one has a single class, and so no ranking of its own."""
        y = self.examples.y[held.rows]
        masks = [] if held.folds is None else [held.folds == fold for fold in np.unique(held.folds)]
        return masks if masks and all(np.ptp(y[mask]) for mask in masks) else [np.ones(len(y), bool)]

    def _probabilities(self, held: OutOfFold) -> Array:
        """The machines of a grid have none, so there a sigmoid is fitted to each column of the held-out scores."""
        if held.probabilities is not None:
            return held.probabilities
        y, weights = self.examples.y[held.rows], self.examples.weights[held.rows]
        scores, are_two = held.decisions.reshape(len(y), -1), held.decisions.ndim == 1
        sigmoids = [fit_sigmoid(own, y == code, weights) for code, own in enumerate(scores.T, start=are_two)]
        return of_classes(scores, np.array([each or PLAIN_SIGMOID for each in sigmoids]), 2, are_two)
