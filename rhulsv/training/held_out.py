"""The held-out scores of a machine's own training rows, to which its threshold and its probabilities are fitted."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.folds import USUAL_FOLDS, k_fold
from rhulsv.models.many_pairs import own_duels
from rhulsv.models.rules import Rule
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.jobs import Jobs, counting
from rhulsv.runtime.resources import Resources
from rhulsv.solvers.certificate import Status
from rhulsv.training.assembly import status_of
from rhulsv.training.cross_validation import Fold, OutOfFold, cross_validate, folds_of
from rhulsv.training.examples import Examples
from rhulsv.training.many_classes import machine_by_class, trains_by_class
from rhulsv.training.preparing import reads_labels, transformed
from rhulsv.training.subproblems import Pairs
from rhulsv.training.trainer import Trainer

COLD_FOLD = 600  # with fewer rows, carrying a solution over to a fold costs more than solving it afresh
ROUGH_TOLERANCE = 0.01  # of the spread of scores that only feed an estimate
ENOUGH_OF_A_CLASS = 1000  # held-out rows; once each class has so many, no more folds are transformed afresh
TASK = "Scoring held-out rows"


class Scored(NamedTuple):
    """Those rows of one decision function that could be held out, and their scores when they were."""

    rows: Array
    scores: Array


UNSCORED = Scored(np.zeros(0, int), np.zeros(0))


def held_out_scores(trainer: Trainer, p: Parameters, raw: Examples) -> list[Scored]:
    """Return the scores for each of a trainer's functions. `raw` is its examples before their transform.

    A transform that has read a row's label would flatter its score, and so would one that has set the bounds of what
    is normal by it. Those are fitted again in each fold. A novelty score is given in units of its own machine's bias.
    """
    if trainer.engine.resources.seconds_left <= 0:
        return [UNSCORED] * len(trainer.subproblems)
    folds = folds_of(trainer.examples.split(k_fold, USUAL_FOLDS, p.seed), raw.is_ordered)
    if trains_by_class(trainer, p):  # to the full tolerance, since the spread of each pair's scores is not known
        return _by_class(trainer, p.trusting(probability=False), raw, folds)
    spreads = [1.0 if start is None or start.sums is None else float(start.sums.std()) for start in trainer.starts]
    coarse = ROUGH_TOLERANCE * min(1, *spreads) * (p.machine != "novelty")  # its boundary moves with the tolerance
    rough = p.trusting(tolerance=max(p.tolerance, coarse), probability=False)
    if reads_labels(p, raw.layout) or p.machine == "novelty" or p.is_crammer_singer:  # it has no lone function
        found = _with_own_transforms(trainer, rough, raw, folds)
    else:
        found = _with_shared_transform(trainer, rough, folds)
    pieces = [[UNSCORED] for _ in trainer.subproblems]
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
    folds = folds[: 1 + USUAL_FOLDS * ENOUGH_OF_A_CLASS // max(fewest, 1)]
    return [pair for _, pairs in _refitted(_score_fold, trainer, p, raw, folds) for pair in pairs]


def _by_class(trainer: Trainer, p: Parameters, raw: Examples, folds: list[Fold]) -> list[Scored]:
    """Train each fold of many classes as a whole, and score a row only in the pairs of its own class."""
    assert isinstance(trainer.subproblems, Pairs)
    members = trainer.subproblems.members
    duels, held = np.full((len(raw.y), len(members) - 1), np.nan), []
    for fold, found in _refitted(_duel_fold, trainer, p, raw, folds):
        duels[fold.scored] = found
    blocks = [duels[rows].T for rows in members]
    for first, second in combinations(range(len(members)), 2):
        if second == first + 1 and trainer.engine.resources.seconds_left <= 0:
            return [UNSCORED] * len(trainer.subproblems)
        rows = np.concatenate([members[first], members[second]])
        scores = np.concatenate([-blocks[first][second - 1], blocks[second][first]])
        held.append(Scored(rows[is_known := np.isfinite(scores)], scores[is_known]))
    return held


def _refitted(
    score: Callable[[Trainer, Parameters, Examples, Fold], Any],
    trainer: Trainer,
    p: Parameters,
    raw: Examples,
    folds: list[Fold],
) -> list[tuple[Fold, Any]]:
    """Return each fold that there is time for, with what `score` makes of a trainer that has its own transform."""
    resources, folds = trainer.engine.resources, folds if raw.units > 1 else []
    job, done = partial(_refit, score=score), counting(resources, TASK, len(folds))
    found = Jobs(resources, _built, (raw, p)).map(job, folds, done)
    return [(fold, each) for fold, each in zip(folds, found, strict=True) if each is not None]


def _built(resources: Resources, data: tuple[Examples, Parameters]) -> tuple[Resources, Examples, Parameters]:
    return resources.unwatched(), *data


def _refit(state: tuple[Resources, Examples, Parameters], fold: Fold, score: Callable[..., Any]) -> Any:
    resources, raw, p = state
    if resources.seconds_left <= 0:
        return None
    examples = transformed(raw.without(fold.left_out), p, resources)
    return score(Trainer.of(examples, p, resources, 1 / resources.threads), p, raw, fold)


def _duel_fold(trainer: Trainer, p: Parameters, raw: Examples, fold: Fold) -> Array | None:
    """Return the `own_duels` of a fold's rows, with nan where either class had no rows to train on."""
    machine, y, sizes = machine_by_class(trainer, p, TASK), raw.y[fold.scored], trainer.examples.class_sizes
    if machine.status == Status.TIME_LIMIT or not len(machine.support) or sizes is None:
        return None
    rivals = (columns := np.arange(len(sizes) - 1)) + (columns >= y[:, None])
    is_trained = sizes > 0
    return np.where(is_trained[y, None] & is_trained[rivals], own_duels(machine, raw.X[fold.scored], y), np.nan)


def _score_fold(trainer: Trainer, p: Parameters, raw: Examples, fold: Fold) -> list[tuple[int, OutOfFold]]:
    resources, fits, y = trainer.engine.resources, trainer.fit(p), raw.y[fold.scored]
    scores = np.concatenate(list(trainer.scores(fits, fold.scored, p, Rule())))
    scores /= (abs(fits[0].bias) or 1) if p.machine == "novelty" else 1
    status, found = status_of(fits) if resources.seconds_left > 0 else Status.TIME_LIMIT, []
    for number, subproblem in enumerate(trainer.subproblems):
        own = np.flatnonzero((y == subproblem.positive) | (y == subproblem.negative) | (subproblem.negative is None))
        if subproblem.has_both_sides(raw.y[subproblem.rows]):
            found.append((number, OutOfFold.read(fold.scored[own], [scores[own, number, None]], Rule(), status)))
    return found
