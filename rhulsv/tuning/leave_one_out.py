"""Exact leave-one-out, which solves a decision function again only for the rows whose absence could matter to it."""

import numpy as np

from rhulsv.arrays import Array
from rhulsv.models.rules import Rule
from rhulsv.parameters.schema import Parameters
from rhulsv.solvers.certificate import Status
from rhulsv.training.assembly import rule_for, status_of
from rhulsv.training.cross_validation import Fold, OutOfFold, cross_validate
from rhulsv.training.formulations import Fit
from rhulsv.training.trainer import Trainer
from rhulsv.training.warm_starts import WarmStart


def leave_one_out(
    trainer: Trainer, fits: list[Fit], p: Parameters, with_decisions: bool
) -> tuple[OutOfFold, bool, int]:
    """Leave out each row of a trainer that has just made these fits.

    Return the answers, whether their decisions are exact too, and for how many rows anything was solved again.
    """
    examples, everyone = trainer.examples, np.arange(len(trainer.examples.y))
    scores, folds = np.concatenate(list(trainer.scores(fits, everyone, p, Rule()))), []
    only_signs = examples.classes is not None and len(fits) == 1 and not with_decisions
    for number, (subproblem, start) in enumerate(zip(trainer.subproblems, trainer.starts, strict=True)):
        assert start is not None
        rows, needed = subproblem.rows, _may_matter(start, p) | (fits[number].coefficients != 0)  # landmarks too
        if only_signs and p.nu is None:  # leaving a row out never helps it, so a training error stays an error
            needed &= np.where(examples.y[rows] == subproblem.positive, 1, -1) * scores[rows, 0] > -2 * p.tolerance
        folds += [Fold(everyone, row, np.array([row]), number, start) for row in rows[needed].tolist()]
    if p.is_crammer_singer and len(fits) > 1:  # its functions can only be trained together
        folds = list({fold.mark: Fold(everyone, fold.mark, fold.scored) for fold in folds}.values())
    for fold, held in zip(folds, cross_validate(trainer, folds, p, "Leaving out"), strict=True):
        scores[held.rows, slice(None) if fold.function is None else fold.function] = held.decisions
    rows = np.flatnonzero(examples.weights)
    status = status_of(fits) if trainer.engine.resources.seconds_left > 0 else Status.TIME_LIMIT
    answers = OutOfFold.read(rows, [scores[rows]], rule_for(examples, p), status)
    return answers, not only_signs, len({fold.mark for fold in folds})


def _may_matter(start: WarmStart, p: Parameters) -> Array:
    """Only support vectors shape the function, unless nu counts the rows or no free alpha holds the bias in place."""
    support = start.coefficients != 0
    return support if p.nu is None and (support & ~start.bounded).any() else np.ones(len(support), bool)
