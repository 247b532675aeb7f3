"""The held-out scores of a machine's own training rows, to which its threshold and its probabilities are fitted."""

from typing import NamedTuple

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.folds import USUAL_FOLDS, k_fold
from rhulsv.models.rules import Rule
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.jobs import Jobs, counting
from rhulsv.runtime.resources import Resources
from rhulsv.solvers.certificate import Status
from rhulsv.training.assembly import status_of
from rhulsv.training.cross_validation import Fold, OutOfFold, cross_validate, folds_of
from rhulsv.training.examples import Examples
from rhulsv.training.preparing import reads_labels, transformed
from rhulsv.training.trainer import Trainer

COLD_FOLD = 600  # with fewer rows, carrying a solution over to a fold costs more than solving it afresh
ROUGH_TOLERANCE = 0.01  # of the spread of scores that only feed an estimate
ENOUGH_OF_A_CLASS = 1000  # held-out rows; once each class has so many, no more folds are transformed afresh
TASK = "Scoring held-out rows"


class Scored(NamedTuple):
    """Those rows of one decision function that could be held out, and their scores when they were."""

    rows: Array
    scores: Array


def held_out_scores(trainer: Trainer, p: Parameters, raw: Examples) -> list[Scored]:
    """Return the scores for each of a trainer's functions. `raw` is its examples before their transform.

    A transform that has read a row's label would flatter its score, and so would one that has set the bounds of what
    is normal by it. Those are fitted again in each fold. A novelty score is given in units of its own machine's bias.
    """
    if trainer.engine.resources.seconds_left <= 0:
        return [Scored(np.zeros(0, int), np.zeros(0))] * len(trainer.subproblems)
    spreads = [1.0 if start is None or start.sums is None else float(start.sums.std()) for start in trainer.starts]
    coarse = ROUGH_TOLERANCE * min(1, *spreads) * (p.machine != "novelty")  # its boundary moves with the tolerance
    rough = p.trusting(tolerance=max(p.tolerance, coarse), probability=False)
    folds = folds_of(trainer.examples.split(k_fold, USUAL_FOLDS, p.seed), raw.is_ordered)
    if reads_labels(p, raw.layout) or p.machine == "novelty" or p.is_crammer_singer:  # it has no lone function
        found = _with_own_transforms(trainer, rough, raw, folds)
    else:
        found = _with_shared_transform(trainer, rough, folds)
    pieces = [[Scored(np.zeros(0, int), np.zeros(0))] for _ in trainer.subproblems]
    for number, held in found:
        if held.status != Status.TIME_LIMIT:  # or its warm start may still remember the held-out rows
            pieces[number].append(Scored(held.rows, held.predicted))
    return [Scored(*map(np.concatenate, zip(*own, strict=True))) for own in pieces]


def _with_shared_transform(trainer: Trainer, p: Parameters, folds: list[Fold]) -> list[tuple[int, OutOfFold]]:
    own, numbers = [], []
    for number, (subproblem, start) in enumerate(zip(trainer.subproblems, trainer.starts, strict=True)):
        rows, warm = subproblem.rows, None if len(subproblem.rows) < COLD_FOLD else start
        for fold in folds:
            scored = rows[fold.marks[rows] == fold.mark]
            if len(scored) and subproblem.has_both_sides(trainer.examples.y[rows[~fold.leaves_out(rows)]]):
                own.append(fold._replace(scored=scored, function=number, start=warm))
                numbers.append(number)
    return list(zip(numbers, cross_validate(trainer, own, p, TASK), strict=True))


def _with_own_transforms(
    trainer: Trainer, p: Parameters, raw: Examples, folds: list[Fold]
) -> list[tuple[int, OutOfFold]]:
    fewest = len(raw.by_content) if raw.classes is None else np.bincount(raw.y[raw.by_content]).min()
    folds = folds[: 1 + USUAL_FOLDS * ENOUGH_OF_A_CLASS // max(fewest, 1)] if raw.units > 1 else []
    resources = trainer.engine.resources
    found = Jobs(resources, _built, (raw, p)).map(_score_fold, folds, counting(resources, TASK, len(folds)))
    return [pair for pairs in found for pair in pairs]


def _built(resources: Resources, data: tuple[Examples, Parameters]) -> tuple[Resources, Examples, Parameters]:
    return resources.unwatched(), *data


def _score_fold(state: tuple[Resources, Examples, Parameters], fold: Fold) -> list[tuple[int, OutOfFold]]:
    resources, raw, p = state
    if resources.seconds_left <= 0:
        return []
    trainer = Trainer.of(transformed(raw.without(fold.left_out), p, resources), p, resources, 1 / resources.threads)
    fits, y = trainer.fit(p), raw.y[fold.scored]
    scores = np.concatenate(list(trainer.scores(fits, fold.scored, p, Rule())))
    scores /= (abs(fits[0].bias) or 1) if p.machine == "novelty" else 1
    status, found = status_of(fits) if resources.seconds_left > 0 else Status.TIME_LIMIT, []
    for number, subproblem in enumerate(trainer.subproblems):
        own = np.flatnonzero((y == subproblem.positive) | (y == subproblem.negative) | (subproblem.negative is None))
        if subproblem.has_both_sides(raw.y[subproblem.rows]):
            found.append((number, OutOfFold.read(fold.scored[own], [scores[own, number, None]], Rule(), status)))
    return found
