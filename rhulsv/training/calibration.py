"""Fitting what turns a machine's scores into probabilities: sigmoids, a Laplace scale or density marks."""

import math
from dataclasses import replace

import numpy as np

from rhulsv.arrays import Array
from rhulsv.models import voting
from rhulsv.models.machine import Machine
from rhulsv.models.probabilities import MARKS
from rhulsv.runtime.resources import even_slices
from rhulsv.training.formulations import Fit
from rhulsv.training.held_out import Scored
from rhulsv.training.intervals import with_intervals
from rhulsv.training.sigmoids import PLAIN_SIGMOID, fit_sigmoids, fit_softmax
from rhulsv.training.trainer import Trainer

ROUGH_ROWS = 200
SCORES_AT_ONCE = 2**15
GRACE = 0.5  # seconds past the time limit, in which only the pairs of very many classes cannot all be fitted
FAR_RESIDUAL = 5 * math.sqrt(2)  # five standard deviations of a Laplace distribution of scale 1

NO_HELD_OUT = "There were too few rows, or too little time, to fit probabilities on held-out rows. They are rough."
NO_MARKS = (
    f"There are no probabilities, since fewer than {MARKS // 2} training rows lie on one side of the boundary. "
    "Raise false_alarms or nu, or add rows."
)


def calibrated(machine: Machine, trainer: Trainer, fits: list[Fit], held: list[Scored]) -> Machine:
    """Return the machine with probabilities, which are fitted to the scores of held-out rows.

    Rows count by their own weights. Class weights steer the boundary, but do not change how common a class is.
    """
    examples, subproblems, p = trainer.examples, trainer.subproblems, machine.parameters
    y, weights = examples.y, examples.weights
    calibration: Array | None
    if p.machine == "novelty":
        rows, scores = subproblems[0].rows, fits[0].bias - fits[0].solution.residual
        if held:  # the threshold was chosen on them, and few training rows lie beyond it
            rows, scores = held[0].rows, held[0].scores * abs(fits[0].bias)
        calibration = density_marks(scores - machine.rule.threshold, weights[rows])
        calibration = None if calibration is None else calibration + machine.rule.threshold
        note = NO_MARKS if calibration is None else None
    elif p.machine == "regression":
        ((rows, scores),) = held
        note = None if len(rows) else NO_HELD_OUT
        if note:
            rows = subproblems[0].rows[:ROUGH_ROWS]  # they are in random order, and the time may be up
            scores = np.concatenate(list(machine.functions.scores(examples.X[rows], p)))[:, 0]
        targets, predicted = examples.targets[rows], machine.rule.predictions(scores[:, None])
        calibration = np.array([laplace_scale(targets - predicted, weights[rows])])
        machine = machine if note else with_intervals(machine, targets, predicted, weights[rows])
    elif p.is_crammer_singer and len(fits) > 1:
        scores = np.full((len(y), len(fits)), np.nan)
        for column, each in zip(scores.T, held, strict=True):
            column[each.rows] = each.scores
        rows = np.flatnonzero(np.isfinite(scores).all(axis=1))
        calibration = np.tile(fit_softmax(scores[rows], y[rows], weights[rows]), (len(fits), 1))
        note = None if len(rows) else NO_HELD_OUT
    else:
        calibration = _sigmoids(trainer, held)
        note = NO_HELD_OUT if np.isnan(calibration).any() else None
        calibration[np.isnan(calibration[:, 0])] = PLAIN_SIGMOID
    rule, notes = replace(machine.rule, calibration=calibration), (*machine.notes, note) if note else machine.notes
    return replace(machine, rule=rule, notes=notes)


def _sigmoids(trainer: Trainer, held: list[Scored]) -> Array:
    """Fit each decision function's sigmoid, in batches that repay the calls to NumPy and stay in the cache."""
    examples, resources = trainer.examples, trainer.engine.resources
    sizes = np.array([len(each.rows) for each in held])
    assert examples.classes is not None
    is_pairwise = trainer.subproblems[0].negative is not None
    positives = voting.pairs(len(examples.classes))[1] if is_pairwise else np.arange(len(held))

    def fit(batch: slice) -> Array:
        if batch.start and is_pairwise and resources.seconds_left < -GRACE:
            return np.full((len(sizes[batch]), 2), np.nan)
        rows, scores = map(np.concatenate, zip(*held[batch], strict=True))
        is_positive = examples.y[rows] == positives[batch].repeat(sizes[batch])
        return fit_sigmoids(scores, is_positive, examples.weights[rows], sizes[batch])

    batches = even_slices(len(held), min(1 + int((sizes + 1).sum()) // SCORES_AT_ONCE, len(held)))
    return np.concatenate(resources.map(fit, batches))


def laplace_scale(residuals: Array, weights: Array) -> float:
    """Return the mean size of the residuals, without those that are far out."""
    sizes = np.abs(residuals)
    near = sizes <= FAR_RESIDUAL * np.average(sizes, weights=weights)
    return float(np.average(sizes[near], weights=weights[near]))


def density_marks(scores: Array, weights: Array) -> Array | None:
    """Return the marks midway between the fifths of the negative scores, zero, and the fifths of the others."""
    outside = scores < 0
    if min(np.count_nonzero(outside), np.count_nonzero(~outside)) < MARKS // 2:
        return None
    # Each side is cut from its far end inwards.
    below = _fifths(scores[outside], weights[outside])
    above = -_fifths(-scores[~outside], weights[~outside])
    edges = np.concatenate([below, [0], above[::-1]])
    return (edges[:-1] + edges[1:]) / 2


def _fifths(scores: Array, weights: Array) -> Array:
    """Return the least score, and those that have one to four fifths of the weight below them."""
    order, sides = np.argsort(scores), MARKS // 2
    passed = weights[order].cumsum()
    return scores[order][np.searchsorted(passed, np.arange(sides) * passed[-1] / sides, side="right")]
