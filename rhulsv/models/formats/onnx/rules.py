"""The exporters of rules. Each returns a graph's outputs by name, with the answer first and a label as its position."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rhulsv.models import probabilities, voting
from rhulsv.models.formats.onnx.loops import repeat
from rhulsv.models.formats.onnx.refusals import exporter_of
from rhulsv.models.formats.onnx.tensor import Tensor, as_tensor, total
from rhulsv.models.rules import Classification, Novelty, Regression, Rule


def answers_of(rule: Rule, scores: Any) -> dict[str, Any]:
    """Return what `codes`, `decisions` and any `probabilities` of a rule make of the scores."""
    return exporter_of(rule, RULES, f"the rule {rule.kind!r}", "Train another machine")(rule, scores)


def _of_regression(rule: Regression, scores: Any) -> dict[str, Any]:
    return {"value": rule.decisions(scores)}


def _of_novelty(rule: Novelty, scores: Any) -> dict[str, Any]:
    answers: dict[str, Any] = {"label": rule.codes(scores), "scores": rule.decisions(scores)}
    if rule.calibration is not None:
        steps = np.column_stack([probabilities.STEPS[::-1], probabilities.STEPS])
        answers["probabilities"] = as_tensor(steps).take((scores >= rule.calibration).sum(axis=1))
    return answers


def _of_classes(rule: Classification, scores: Any) -> dict[str, Any]:
    if not rule.one_vs_one or len(rule.classes) == 2:
        answers: dict[str, Any] = {"label": rule.codes(scores), "scores": rule.decisions(scores)}
        return answers if rule.calibration is None else answers | {"probabilities": rule.probabilities(scores)}
    classes = len(rule.classes)
    votes, standings = _tally(scores, classes)
    deciding = _tally(scores - rule.threshold, classes) if rule.threshold else (votes, standings)
    answers = {"label": deciding[rule.ties == "margin"].argmax(axis=1), "scores": standings}
    if rule.calibration is not None:
        answers["probabilities"] = _coupled(scores * rule.calibration[:, 0] + rule.calibration[:, 1], classes)
    return answers


def _duels(to_second: Any, to_first: Any, classes: int) -> Any:
    """Return what each class gets from its pair with each class, of shape (rows, classes, classes). Its own is 0."""
    first, second = voting.pairs(classes)
    places = np.full((classes, classes), 2 * len(first), np.int32)
    places[second, first], places[first, second] = np.arange(2 * len(first)).reshape(2, -1)
    return np.hstack([to_second, to_first, 0.0 * to_first[:, :1]])[:, places]


def _tally(scores: Any, classes: int) -> tuple[Any, Any]:
    """Return each class's votes, and its standing."""
    votes = _duels(scores >= 0, scores < 0, classes).sum(axis=2)
    return votes, voting.standing(votes, _duels(scores, -scores, classes).sum(axis=2))


def _coupled(odds: Any, classes: int) -> Tensor:
    """Couple pairwise odds by the very sweeps of `models.probabilities`, so that both stop at the same point."""
    least, identity = probabilities.LEAST_PAIRWISE, np.eye(classes)
    sides = [np.minimum(np.maximum(probabilities.sigmoid(each), least), 1 - least) for each in (odds, -odds)]
    r = _duels(sides[0], sides[1], classes)
    diagonal = (r * r).sum(axis=1)
    Q = identity * diagonal[:, None] - r * r.swapaxes(1, 2)

    def step(k: Tensor, p: Tensor, value: Tensor, mass: Tensor) -> list[Any]:
        slope = (Q.take(k, axis=1) * p).sum(axis=1)
        change, value, mass = probabilities.coupling_step(slope, diagonal.take(k, axis=1), value, mass)
        return [True, p + change[:, None] * (k == np.arange(classes)), value, mass]

    def sweep(_: Tensor, p: Tensor) -> list[Any]:
        slopes = (Q * p[:, None]).sum(axis=2)
        value = (slopes * p).sum(axis=1)
        unsettled = abs(slopes - value[:, None]).max(axis=1) >= probabilities.COUPLING_TOLERANCE / classes
        goes_on = total(unsettled.astype(float)) > 0
        swept, _, mass = repeat(step, goes_on * classes, p, value, 0 * value + 1)
        return [goes_on, np.where(unsettled[:, None], swept / mass[:, None], p)]

    return repeat(sweep, max(probabilities.MOST_SWEEPS, classes), 0 * diagonal + 1 / classes)[0]


RULES: dict[type, Callable[[Any, Any], dict[str, Any]]] = {
    Regression: _of_regression,
    Novelty: _of_novelty,
    Classification: _of_classes,
}
