"""A machine and its honest score from one search, where rows are plenty and a search for each fold would take long.

Some rows are set aside first. The whole job is done without them, and they score its machine. The settings that it
chose then train the final machine on all rows, which starts from the first.
"""

from dataclasses import replace

import numpy as np

from rhulsv.data.folds import USUAL_FOLDS
from rhulsv.parameters.schema import Parameters
from rhulsv.solvers.status import Status
from rhulsv.training.cross_validation import Fold, folds_of
from rhulsv.training.examples import Examples
from rhulsv.training.preparing import transformed
from rhulsv.tuning.open_choices import left_open
from rhulsv.tuning.scoring import Scorer, with_scoring
from rhulsv.tuning.stages import can_split
from rhulsv.tuning.training import Request, Trained
from rhulsv.tuning.validation import Scheme, Validation, answers_of, is_large, on_latest_rows, whole_jobs

MANY_ROWS = 20_000  # a fifth of so many settles an accuracy of 90% to within a point
MOST_HELD = 50_000  # rows
TASK = "Training on all rows"
LEAST_TIME = 0.5  # of what the first machine took; with less left, the final one is not begun
UNFINISHED = "There was no time to train on all rows, so the machine has not learnt from the {:,} that scored it."


def can_tune_once(request: Request) -> bool:
    """Tell whether a request has something to tune, and rows enough for one split to score it well."""
    p, examples = request.parameters, request.examples
    if request.start is not None or p.machine == "novelty" or not is_large(examples, MANY_ROWS):
        return False
    return bool(left_open(p, examples)) and can_split(examples)


def tuned_once(request: Request, for_every_row: bool = False) -> tuple[Trained, Validation]:
    """Return the machine of a request, and the score of rows that took no part in choosing its settings.

    If answers are wanted `for_every_row`, those rows are the first of the folds that `with_other_folds` completes.
    """
    request, resources, before = request.with_copies_grouped(), request.resources, request.resources.seconds_left
    request.check()
    raw, p = request.examples, with_scoring(request.parameters, request.examples)
    scheme = Scheme() if for_every_row else Scheme(holdout=min(1 / USUAL_FOLDS, MOST_HELD / len(raw.by_content)))
    fold = _folds(raw, scheme, p.seed)[0]
    first = replace(request.without(fold.left_out), resources=resources).train()
    has_time = resources.seconds_left > 0
    scored = fold if has_time else fold._replace(scored=fold.scored[:1])  # there will be no score
    held = answers_of(first.machine, raw, scored, for_every_row)
    held = held if has_time else replace(held, status=Status.TIME_LIMIT)
    validation = Validation.of_jobs(Scorer.of(raw, p), [held], p, [first.tuning.values])
    if resources.seconds_left >= before * LEAST_TIME / (1 + LEAST_TIME) and has_time:
        final = _on_all_rows(replace(request, resources=resources.reporting_as(TASK)), first)
        if resources.seconds_left > 0:
            return final, validation
    machine = first.machine.with_record(status=str(Status.TIME_LIMIT))
    machine = replace(machine, notes=(*machine.notes, UNFINISHED.format(len(fold.scored))))
    return first._replace(machine=machine), validation


def with_other_folds(request: Request, first: Validation, settled: Parameters) -> Validation:
    """Add the other folds to that of `tuned_once`, if there is time. They train with its settings."""
    request = replace(request.with_copies_grouped(), parameters=settled)
    if not first.is_complete or request.resources.seconds_left <= 0:
        return first
    folds = _folds(request.examples, Scheme(), settled.seed)[1:]
    others = [held for held, _ in whole_jobs(request, settled, folds, True)]
    whole = Validation.of_jobs(first.scorer, [first.held, *others], first.parameters, first.choices)
    return replace(whole, shares_search=True) if whole.is_complete else first


def latest_with(request: Request, settled: Parameters) -> Validation | None:
    """Do as `on_latest_rows` with the settings of `tuned_once`, whose search saw rows of all times."""
    latest = on_latest_rows(replace(request, parameters=settled))
    return latest and replace(latest, shares_search=True)


def _folds(raw: Examples, scheme: Scheme, seed: int) -> list[Fold]:
    """Return the folds of a split, with one that trains on the most rows first."""
    return sorted(folds_of(scheme.split(raw, seed), raw.is_ordered), key=lambda fold: np.count_nonzero(fold.left_out))


def _on_all_rows(request: Request, first: Trained) -> Trained:
    p, raw = first.tuning.parameters, request.examples
    if p.target_scale == "log" and raw.y[raw.by_content].min() < 0:  # among the rows that were set aside
        return request.train()
    tuning = replace(first.tuning, examples=transformed(raw, p, request.resources))
    return replace(request, start=first.machine).train(tuning=tuning)
