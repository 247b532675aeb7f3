"""A machine put to a data file: its predictions, with the scores, probabilities and intervals that are wanted."""

import math
import time
from typing import NamedTuple

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.console.unusual import far_attributes, outside, remarks_on
from rhulsv.data.dataset import Dataset
from rhulsv.errors import about
from rhulsv.models import many_pairs, voting
from rhulsv.models.machine import Machine
from rhulsv.models.rules import Regression
from rhulsv.runtime.resources import Progress, Resources
from rhulsv.tuning.curves import RANKING

PROBED_ROWS = 1000
GRACE_SECONDS = 0.25  # past a time limit


class Predicted(NamedTuple):
    """What a machine says of each row."""

    values: Array
    decisions: Array | None = None
    """The value of f(x), or with more than two classes the standing of each."""
    probabilities: Array | None = None
    outside: Array | None = None
    """Whether it lies outside the kernel's domain."""
    intervals: Array | None = None
    far: Array | None = None
    """The number of an attribute in which it lies far outside the training range, or -1."""
    remarks: Array | None = None
    """Those two in words."""
    folds: Array | None = None
    """For an out-of-fold answer, the number of the fold, from 1."""


def predict(machine: Machine, data: Dataset, with_scores: bool = False, progress: Progress | None = None) -> Predicted:
    """Predict a file's rows. Scores to be written need float64, which labels and ranks do not."""
    rule, pieces, done = machine.rule, [], 0
    is_exact = with_scores or rule.calibration is not None
    with about(data.path):
        if rule.has_many_pairs and not is_exact and machine.parameters.metric not in RANKING:
            return _placed(Predicted(machine.predict(data.X)), machine, data.X, with_scores)
        if many_pairs.has_tournament(machine) and rule.calibration is None:
            codes, decisions = many_pairs.standings(machine, data.X)
            return _placed(Predicted(np.asarray(rule.labels)[codes], decisions), machine, data.X, with_scores)
        for scores in machine.score_batches(data.X, exact=is_exact):
            pieces.append(_read(machine, data.X, slice(done, done + len(scores)), scores, with_scores))
            done += len(scores)
            if progress:
                progress("Predicting", done / max(data.X.shape[0], 1))
    return Predicted._make(None if part[0] is None else np.concatenate(part) for part in zip(*pieces, strict=True))


def within_time(machine: Machine, data: Dataset, resources: Resources) -> Dataset | None:
    """Return as many random rows as can be predicted in half the time that is left, or None if all of them can."""
    if (rows := data.X.shape[0]) <= 2 * PROBED_ROWS or resources.seconds_left == math.inf:
        return None
    order, pace = np.random.default_rng(0).permutation(rows), math.inf
    for probe in order[:PROBED_ROWS], order[-PROBED_ROWS:]:  # the first also pays for laying out the support vectors
        started = time.perf_counter()
        predict(machine, data.take(probe))
        pace = min(pace, (time.perf_counter() - started) / PROBED_ROWS)
    count = int(max(resources.seconds_left / 2, GRACE_SECONDS) / pace)
    return None if count >= rows else data.take(np.sort(order[: max(count, PROBED_ROWS)]))


def _placed(found: Predicted, machine: Machine, X: Matrix, in_words: bool) -> Predicted:
    """Add to some answers whether their rows lie where the machine can be trusted."""
    found = found._replace(outside=outside(machine, X), far=far_attributes(machine, X))
    return found._replace(remarks=remarks_on(machine, X, found.outside, found.far)) if in_words else found


def _read(machine: Machine, X: Matrix, rows: slice, scores: Array, with_scores: bool) -> Predicted:
    rule, X = machine.rule, X if len(scores) == X.shape[0] else X[rows]
    found = _placed(Predicted(rule.predictions(scores)), machine, X, with_scores)
    if isinstance(rule, Regression):
        return found if rule.errors is None else found._replace(intervals=rule.intervals(found.values))
    if scores.shape[1] == 1:
        found = found._replace(decisions=scores[:, 0])
    elif with_scores or machine.parameters.metric in RANKING:
        found = found._replace(decisions=rule.decisions(scores))
    return found if rule.calibration is None else found._replace(probabilities=rule.probabilities(scores))


def least_pairwise(scores: Array, codes: Array, classes: int) -> Array:
    """Return for each row the least score in favour of the class with its code, over the pairs that the class is in."""
    (first, second), own = voting.pairs(classes), codes[:, None]
    return np.where(own == second, scores, np.where(own == first, -scores, np.inf)).min(axis=1)
