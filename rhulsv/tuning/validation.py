"""The cross-validated score of a job.

Whatever is tuned or learnt from the labels is tuned and learnt again inside each fold, which never sees its held-out
rows. The best score of a search would flatter it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.folds import USUAL_FOLDS, holdout, k_fold
from rhulsv.data.labels import REGRESSION_METRICS
from rhulsv.errors import InputError
from rhulsv.models import many_pairs
from rhulsv.models.machine import Machine
from rhulsv.models.voting import MANY_CLASSES
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.jobs import counting
from rhulsv.runtime.resources import Resources, serial_blas
from rhulsv.solvers.certificate import Status
from rhulsv.training.assembly import check_separable, rule_for, status_of
from rhulsv.training.cross_validation import Fold, OutOfFold, cross_validate, folds_of
from rhulsv.training.examples import Examples, settled
from rhulsv.training.preparing import reads_labels
from rhulsv.training.trainer import Trainer
from rhulsv.tuning.curves import RANKING
from rhulsv.tuning.forking import run_jobs
from rhulsv.tuning.leave_one_out import leave_one_out
from rhulsv.tuning.metrics import CLASS_METRICS, OF_PROBABILITIES
from rhulsv.tuning.open_choices import holds_rows_out
from rhulsv.tuning.scoring import INSIDE, Scorer, with_scoring
from rhulsv.tuning.stages import FEWEST_ROWS, can_split
from rhulsv.tuning.training import Request

TASK = "Cross-validating"
LEAVE_ONE_OUT = "loo"
ONE_FOLD_IS_ENOUGH = 100_000  # rows
MANY_COEFFICIENTS = 5_000_000  # rows times classes
ENOUGH_ERRORS = 500  # held-out ones settle the coverage of a 90% interval to about 1.3 points
FOLDS_WORTH_A_FIT = 4  # with more folds than this, it pays to fit all the rows first and start each fold from there


@dataclass(frozen=True)
class Scheme:
    """How the rows are split."""

    folds: int | str = USUAL_FOLDS
    holdout: float | None = None
    repeats: int = 1

    def split(self, examples: Examples, seed: int) -> Array:
        """Return the number of each row's fold, or -1 for a row that is in none."""
        units = examples.units
        things = "time" if examples.is_ordered else "row" if examples.groups is None else "group"
        if units < 2:
            raise InputError(f"There is only one {things}, so none can be held out. Add more, or leave group unset.")
        if self.holdout is not None:
            return examples.split(holdout, self.holdout, seed)
        count = units if self.folds == LEAVE_ONE_OUT else int(self.folds)
        if count < 2:
            raise InputError(f"Cross-validation needs at least 2 folds, not {count}.")
        return examples.split(k_fold, min(count, units), seed)


ONE_FOLD = Scheme(holdout=1 / USUAL_FOLDS)


@dataclass(frozen=True)
class Validation:
    """The out-of-fold answers for a job, and their scores."""

    scorer: Scorer
    held: OutOfFold
    folds: int
    parameters: Parameters
    """Those of the job, with words for what was tuned in each fold."""
    choices: list[dict[str, Any]]
    """The values that each fold chose, if any were tuned."""
    retrained: int | None = None
    """In leave-one-out, the rows for which something had to be solved again."""
    has_decisions: bool = True
    """Whether the decisions are those of held-out rows too, and not only the predictions."""
    again: tuple["Validation", ...] = ()
    """The same job on other random splits. The scores are the means over all, and the rest is of the first."""
    shares_search: bool = False
    """Whether the settings come from one search that saw scored rows, which flatters the score a little."""

    @classmethod
    def of_jobs(cls, scorer: Scorer, held: list[OutOfFold], p: Parameters, choices: list[Any]) -> "Validation":
        """Return the validation of folds that each did the whole job, given their answers and what they chose."""
        joined, classes = OutOfFold.joined(held), scorer.examples.classes
        has_decisions = classes is None or len(classes) == 2 or joined.decisions.ndim > 1
        return cls(scorer, joined, len(held), p, choices if any(choices) else [], has_decisions=has_decisions)

    @property
    def repeats(self) -> list["Validation"]:
        """The validation of each split on its own."""
        return [replace(self, again=()), *self.again]

    @property
    def score(self) -> float:
        return self._mean(self.scorer.score)

    @property
    def interval(self) -> tuple[float, float]:
        """Repeats bring no new rows, so they do not narrow it."""
        low, high = np.mean([self.scorer.interval(each.held) for each in self.repeats], axis=0).tolist()
        return low, high

    @property
    def baseline(self) -> float:
        return self._mean(self.scorer.baseline)

    @property
    def scores(self) -> dict[str, float]:
        """The score by every metric that applies."""
        if self.scorer.metric == INSIDE:
            return {INSIDE: self.score}
        names = list(REGRESSION_METRICS)
        if self.scorer.examples.classes is not None:
            names = [*CLASS_METRICS, *(RANKING if self.has_decisions else ())]
            names += OF_PROBABILITIES if self.held.probabilities is not None else ()
        return {name: self._mean(replace(self.scorer, metric=name).score) for name in names}

    @property
    def status(self) -> str:
        return Status.worst(each.held.status for each in self.repeats)

    @property
    def is_complete(self) -> bool:
        """A fold that ran out of time may still remember its held-out rows, so its score means nothing."""
        return self.status != Status.TIME_LIMIT

    @property
    def beats_baseline(self) -> bool:
        return max(map(self.scorer.loss, self.interval)) < self.scorer.loss(self.baseline)

    def _mean(self, measure: Callable[[OutOfFold], float]) -> float:
        return float(np.mean([measure(each.held) for each in self.repeats]))


def estimate(request: Request, for_every_row: bool = False) -> Validation | None:
    """Return the score to expect on new rows, or None with too few rows to hold any out.

    Unless an answer is wanted `for_every_row`, a large set gets one fold, and novelty detection gets none.
    """
    examples = request.examples
    if request.parameters.machine == "novelty":
        is_worthwhile = for_every_row and examples.units >= FEWEST_ROWS
    else:
        is_worthwhile = can_split(examples)
    scheme = ONE_FOLD if folds_for(examples, for_every_row) == 1 else Scheme()
    return validate(request, scheme, for_every_row) if is_worthwhile else None


def folds_for(examples: Examples, for_every_row: bool) -> int:
    """Return the number of folds that `estimate` trains."""
    return 1 if is_large(examples, ONE_FOLD_IS_ENOUGH + 1) and not for_every_row else USUAL_FOLDS


def is_large(examples: Examples, rows: int) -> bool:
    """Tell whether there are at least so many rows, or else so many classes that each fit takes as long."""
    count, classes = int(np.count_nonzero(examples.weights)), 0 if examples.classes is None else len(examples.classes)
    return count >= rows or (classes >= MANY_CLASSES and count * classes >= MANY_COEFFICIENTS)


def for_intervals(request: Request) -> Validation | None:
    """Return the predictions for enough held-out rows to set intervals by, or None if there are too few."""
    if not can_split(request.examples):
        return None
    return validate(request, ONE_FOLD if len(request.examples.by_content) > USUAL_FOLDS * ENOUGH_ERRORS else Scheme())


def on_latest_rows(request: Request) -> Validation | None:
    """Return the score on the last fifth of rows that have times, after training on the rest.

    It is None without times, if the folds follow the order anyway, or if the earlier rows alone cannot be trained on.
    """
    examples = replace(request.examples, is_ordered=True)
    if request.resources.seconds_left <= 0:
        return None
    if examples.times is None or request.examples.is_ordered or not can_split(examples):
        return None
    try:
        latest = validate(replace(request, examples=examples), ONE_FOLD)
    except InputError:
        return None
    return latest if latest.is_complete else None


def validate(request: Request, scheme: Scheme, with_scores: bool = False) -> Validation:
    """Cross-validate the whole job that a request asks for.

    `with_scores` asks for each row's decision value, and for its probabilities if the machine is to have them.
    """
    request = request.with_copies_grouped()
    request.check()
    if scheme.repeats > 1 and (request.examples.is_ordered or scheme.folds == LEAVE_ONE_OUT):
        cause = "Folds in time order" if request.examples.is_ordered else "The folds of leave-one-out"
        raise InputError(f"{cause} are the same every time. Leave --repeats out.")
    p = with_scoring(request.parameters, request.examples)
    is_needed = with_scores or p.metric in OF_PROBABILITIES or isinstance(p.threshold, float)  # it is one of them
    p = p.trusting(probability=p.probability and is_needed and p.machine != "regression")
    seeds = range(p.seed, p.seed + scheme.repeats)
    first, *again = (_once(request, p.trusting(seed=seed), scheme, with_scores) for seed in seeds)
    return replace(first, again=tuple(again))


def _once(request: Request, p: Parameters, scheme: Scheme, with_scores: bool) -> Validation:
    examples, resources = request.examples, request.resources
    scorer, folds = Scorer.of(examples, p), folds_of(scheme.split(examples, p.seed), examples.is_ordered)
    resources.progress(TASK, 0)
    is_many = rule_for(examples, p).has_many_pairs and len(folds) < len(examples.by_content)  # they train afresh faster
    if holds_rows_out(p) or is_many or reads_labels(p, examples.layout):
        held, choices = zip(*whole_jobs(request, p, folds, with_scores), strict=True)
        return Validation.of_jobs(scorer, list(held), p, list(choices))
    p = settled(p, request.scaled)
    with serial_blas():
        trainer = Trainer.of(request.scaled, p, resources)
        if len(folds) > FOLDS_WORTH_A_FIT:
            trainer.engine.fill()
            fits = trainer.fit(p, again=True)
            check_separable(status_of(fits), p)
            trainer.kept.clear()
            # Balanced class weights change with every row that is left out, and with them every function.
            if len(folds) == len(examples.by_content) and p.class_weight != "balanced" and not examples.is_ordered:
                alone, has_decisions, retrained = leave_one_out(trainer, fits, p, with_scores or p.metric in RANKING)
                return Validation(scorer, alone, len(folds), p, [], retrained, has_decisions)
        joined = OutOfFold.joined(cross_validate(trainer, folds, p, TASK))
    check_separable(joined.status, p)
    return Validation(scorer, joined, len(folds), p, [])


def whole_jobs(
    request: Request, p: Parameters, folds: list[Fold], with_scores: bool
) -> list[tuple[OutOfFold, dict[str, Any]]]:
    """Do the whole job of these parameters without each fold in turn, as `_whole_job` does."""
    sent = replace(request, parameters=p, resources=Resources(), start=None)
    job, done = partial(_whole_job, with_scores=with_scores), counting(request.resources, TASK, len(folds))
    with serial_blas():
        return run_jobs(request, Request.on, sent, job, folds, done)


def _whole_job(request: Request, fold: Fold, with_scores: bool) -> tuple[OutOfFold, dict[str, Any]]:
    """Fit the transform, tune and train without a fold's rows. Return their scores, and what tuning chose."""
    machine, tuning, _ = request.without(fold.left_out).train(1 / request.resources.threads)
    return answers_of(machine, request.examples, fold, with_scores), tuning.values


def answers_of(machine: Machine, raw: Examples, fold: Fold, with_scores: bool = False) -> OutOfFold:
    """Return the answers for a fold's rows, from a machine that was trained without them.

    For very many classes, the decisions are left at zero unless they are needed.
    """
    is_needed = with_scores or machine.calibration is not None or machine.parameters.metric in RANKING
    if machine.rule.has_many_pairs and not is_needed:
        return OutOfFold(fold.scored, machine.codes(raw.X[fold.scored]), np.zeros(len(fold.scored)), machine.status)
    if many_pairs.has_tournament(machine) and machine.calibration is None:
        return OutOfFold(fold.scored, *many_pairs.standings(machine, raw.X[fold.scored]), machine.status)
    batches = machine.score_batches(raw.X[fold.scored], exact=machine.calibration is not None)
    return OutOfFold.read(fold.scored, batches, machine.rule, machine.status)
