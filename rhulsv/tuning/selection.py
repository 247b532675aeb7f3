"""The cross-validated score against the number of columns kept.

The columns are chosen inside each fold. Chosen once from all the rows, a few of thousands would predict any labels.

C. Ambroise and G. J. McLachlan, "Selection bias in gene extraction on the basis of microarray gene-expression data",
PNAS 99(10), 2002.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rhulsv.arrays import Array, is_sparse
from rhulsv.data.matrix import as_matrix
from rhulsv.errors import InputError
from rhulsv.models.explaining.importance import FULL, estimate
from rhulsv.models.explaining.sampling import Sample
from rhulsv.models.explaining.subject import Subject
from rhulsv.models.rules import Novelty, Regression
from rhulsv.models.steps.width import Width
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.jobs import counting
from rhulsv.runtime.resources import Progress, Resources, serial_blas
from rhulsv.training.cross_validation import Fold, OutOfFold, folds_of
from rhulsv.training.given import Given
from rhulsv.tuning.forking import run_jobs
from rhulsv.tuning.metrics import NORMAL_95
from rhulsv.tuning.scoring import Scorer, with_scoring
from rhulsv.tuning.stages import can_split
from rhulsv.tuning.training import Request
from rhulsv.tuning.validation import Scheme

TASK = "Cross-validating with fewer columns"
SIZES = (1, 2, 5, 10, 20, 50, 100, 300, 1000, 10_000, 100_000)
MOST_ROWS = 1000
RANKING = FULL._replace(values=2e7, shuffles=3)


class Cut(NamedTuple):
    """The score with some of the columns."""

    kept: int
    score: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Selection:
    """The score for each number of columns, rising to all of them."""

    cuts: list[Cut]
    metric: str
    baseline: float
    kernel: str
    rows: int
    folds: int
    columns: list[str]
    """The fewest columns that score within a standard error of the best, chosen from all the rows as in each fold.
    It is empty if the best is not clearly better than the baseline."""


def select(subject: Subject, progress: Progress | None = None) -> Selection:
    """Cross-validate fresh machines on ever more of the leading columns."""
    request, width = _request(subject, progress), len(subject.names)
    examples, resources = request.examples, request.resources
    sizes = [size for size in SIZES if size < width] + [width]
    folds = folds_of(Scheme().split(examples, request.parameters.seed), False)
    job, sent = partial(_scored, starts=subject.starts, sizes=sizes), replace(request, resources=Resources())
    resources.progress(TASK, 0)
    with serial_blas():
        found = run_jobs(request, Request.on, sent, job, folds, counting(resources, TASK, len(folds)))
    scorer, held = (
        Scorer.of(examples, request.parameters),
        [OutOfFold.joined(list(each)) for each in zip(*found, strict=True)],
    )
    cuts = [Cut(size, scorer.score(each), scorer.interval(each)) for size, each in zip(sizes, held, strict=True)]
    best, baseline = min(cuts, key=lambda cut: scorer.loss(cut.score)), scorer.baseline(held[0])
    least, worst = scorer.loss(best.score), max(map(scorer.loss, best.interval))
    enough = next(cut.kept for cut in cuts if scorer.loss(cut.score) <= least + (worst - least) / NORMAL_95)
    chosen = _ranking(request, width)[:enough].tolist() if worst < scorer.loss(baseline) else []
    names = [subject.names[column] for column in chosen]
    return Selection(cuts, scorer.metric, baseline, request.parameters.kernel, len(examples.y), len(folds), names)


def _request(subject: Subject, progress: Progress | None) -> Request:
    """The machine's own C, gamma and scales suit all the columns and have seen all the labels, so none is kept."""
    machine, rule, own = subject.machine, subject.machine.rule, subject.machine.parameters
    if isinstance(rule, Novelty) or subject.y is None:
        raise InputError("Columns are selected by how well they predict labels, and novelty detection has none.")
    rows = np.sort(Sample.of(subject, MOST_ROWS, len(subject.y), own.seed).rows)
    X, y = as_matrix(subject.X[rows][:, : subject.starts[-1]]), subject.y[rows]
    shift = rule.log_shift if isinstance(rule, Regression) else None
    p = Parameters(
        machine="multiclass" if rule.is_discrete else "regression",
        kernel="linear" if own.kernel == "linear" else "rbf",
        gamma="scale",
        scaling="plain" if is_sparse(X) else "standard",
        target_scale="plain" if shift is None else "log",
        class_weight="balanced" if subject.is_balanced else None,
        metric="balanced_accuracy" if subject.is_balanced else "accuracy" if rule.is_discrete else "r2",
        threads=own.threads,
        seed=own.seed,
    )
    y, groups = y if shift is None else np.maximum(np.exp(y) - shift, 0), subject.groups
    given = Given(X, y, subject.weights[rows], None if groups is None else groups[rows], layout=machine.reading_layout)
    request = Request.of(given, p, progress).with_copies_grouped()
    if not can_split(request.examples):
        raise InputError("There are too few rows to hold any out, so the columns cannot be selected.")
    return replace(request, parameters=with_scoring(request.parameters, request.examples), given=None)


def _ranking(request: Request, width: int) -> Array:
    """Train on a request's rows, and return the columns in the order of their importance among those rows."""
    examples, machine = request.examples, request.train().machine
    y = examples.targets if examples.classes is None else examples.classes[examples.y]
    subject = Subject.of(machine, examples.X, y, examples.weights, examples.groups)
    return estimate(subject, RANKING, Resources(1)).ranking(width)


def _scored(request: Request, fold: Fold, starts: Array, sizes: list[int]) -> list[OutOfFold]:
    """Return the answers for a fold's rows with each number of columns."""
    request, found = request.without(fold.left_out), []
    places = np.repeat(np.argsort(_ranking(request, sizes[-1])), np.diff(starts))
    for size in sizes:
        X = as_matrix(request.examples.X[:, np.flatnonzero(places < size)])
        width = Width.of_training(X.shape[1], request.parameters.kernel_type)
        examples = replace(request.examples, X=X, transform=(width,), layout=None)
        machine = replace(request, examples=examples).train().machine
        found.append(OutOfFold.read(fold.scored, machine.score_batches(X[fold.scored]), machine.rule, machine.status))
    return found
