"""The close of a report, in plain words and within one screen: how good the machine is, and what to do about it."""

from typing import Any

import numpy as np

from rhulsv.console.reports.tables import RULE, aligned, percent
from rhulsv.console.reports.wording import interval_text, plain_figure, plain_name
from rhulsv.console.tally import TEST_SET, Tally
from rhulsv.console.terminal import amount
from rhulsv.data.dataset import count_of
from rhulsv.data.labels import label_text
from rhulsv.models.machine import Machine
from rhulsv.models.rules import USUAL_COVERAGE
from rhulsv.parameters.schema import Parameters
from rhulsv.tuning.assessment import Assessment, OperatingPoint
from rhulsv.tuning.curves import RANKING
from rhulsv.tuning.metrics import ABOUT_POSITIVE, OF_PROBABILITIES, Confusion, Residuals

OPENING = [RULE, "Verdict"]
CLASSES_NAMED, LONGEST_NAME = 3, 24
OPTIMALITY = {
    "optimal": "Training reached the optimum for its settings.",
    "time_limit": "Training met its time limit before it reached the optimum.",
    "iteration_limit": "Training met max_iterations before it reached the optimum.",
    "interrupted": "Training was interrupted before it reached the optimum.",
    "stalled": "Rounding errors stopped training short of the optimum.",
    "imported": "The machine is an imported model, which does not tell how its training ended.",
}


def short(label: object) -> str:
    text = label_text(label)
    return text if len(text) <= LONGEST_NAME else text[: LONGEST_NAME - 3] + "..."


def results(found: Assessment, target: str | None, p: Parameters) -> list[str]:
    """Return the score with its interval and baseline, and then the errors. `target` names the label's column."""
    score, totals = found.score, found.totals
    name, figure = plain_name(score.metric), plain_figure(score.metric, score.value)
    classes, interval = found.scorer.examples.classes, interval_text(score.metric, score.interval)
    if classes is not None and score.metric in (*ABOUT_POSITIVE, "average_precision"):
        name += "" if found.scorer.positive is None else f" of {short(classes[found.scorer.positive])}"
    if score.source != TEST_SET:
        headline = f"Cross-validated {name}: {figure} ({interval}; {score.source})"
    elif isinstance(totals, Confusion) and score.metric == "accuracy":
        headline = f"On the test set: {name} {figure} ({totals.correct.sum()}/{score.rows}), {interval}"
    else:
        headline = f"On the test set: {name} {figure} ({interval})"
    errors = _typical_error(found, totals, target) if isinstance(totals, Residuals) else [_by_class(found, totals)]
    return [headline, _baseline(found), *errors, *(_rates(found) if p.threshold not in ("auto", "none") else [])]


def _rates(found: Assessment) -> list[str]:
    """Return what a threshold that was moved has given."""
    own, classes = [point for point in found.trade_off(None) if point.aim is None], found.scorer.examples.classes
    if not own or classes is None:
        return []
    rates = "sensitivity (recall) {:.1%}, specificity {:.1%}, precision {:.1%}".format(*own[0][2:])
    return [f"For {short(classes[found.scorer.positive or 0])}: {rates}."]


def _baseline(found: Assessment) -> str:
    metric, classes = found.score.metric, found.scorer.examples.classes
    title, way = "Baseline", "always predicting the mean"
    if metric in RANKING or metric in OF_PROBABILITIES:
        way = "guessing" if metric in RANKING else "always giving the classes' shares"
    elif classes is not None:
        way = f"always predicting {short(classes[found.scorer.usual_answer])}"
        title = title if metric in ("precision", "f1") else "Majority baseline"
    return f"{title}: {plain_figure(metric, found.score.baseline)} ({way})"


def _by_class(found: Assessment, totals: Confusion) -> str:
    assert found.scorer.examples.classes is not None
    names = [*(f"in class {short(label)}" for label in found.scorer.examples.classes), "with unseen labels"]
    sizes = totals.sizes
    errors, present = sizes - totals.correct, np.flatnonzero(sizes)
    if not errors.any():
        return "There are no errors in any class."
    title = "Errors"
    if len(present) > CLASSES_NAMED:
        wrong = np.flatnonzero(errors)
        present = wrong[np.lexsort((-errors[wrong], -errors[wrong] / sizes[wrong]))][:CLASSES_NAMED]
        title = f"Errors: {errors.sum():,.7g} of {sizes.sum():,.7g}. The worst"
    parts = [
        f"{errors[at]:,.7g} of {sizes[at]:,.7g} {names[at]} ({percent(round(errors[at] / sizes[at], 3))})"
        for at in present
    ]
    return f"{title}: {'; '.join(parts)}."


def _typical_error(found: Assessment, totals: Residuals, target: str | None) -> list[str]:
    name, error = short(target or "the target"), amount(totals.mae, 3)
    lines = [f"A prediction of {name} is off by {error} on average. R squared is {totals.r2:.4g}."]
    if found.coverage is not None:
        lines.append(
            f"The {USUAL_COVERAGE:.0%} prediction intervals held {found.coverage:.1%} of these rows' true values."
        )
    return lines


def unscored(title: str, tally: Tally) -> list[str]:
    """Return the one figure of a set that is no fair test, or that novelty detection had no labels for."""
    if tally.is_novelty and tally.rows and not tally.is_scored:
        novelties = tally.predicted_sizes[0]
        share = percent(round(novelties / tally.rows, 3))
        return [f"On the {title} set: {novelties:,} of {count_of(tally.rows, 'row')} marked as novel ({share})"]
    if not tally.is_scored:
        return []
    metric = tally.metric
    fit = f", R squared {tally.scores['r2']:.4g}" if metric in ("mse", "mae") else ""
    figure = f"{plain_name(metric)} {plain_figure(metric, tally.scores[metric])}{fit}"
    return [f"On the {title} set: {figure}. This flatters; only other rows can test the machine."]


def on_test(tally: Tally) -> list[str]:
    """Return the results of a test set, with any sign that its rows are unlike those of training."""
    machine, found = tally.machine, tally.assessment
    lines = results(found, machine.reading_layout.label_name, machine.parameters) if found else unscored("test", tally)
    return lines + far_rows(tally)


def far_rows(tally: Tally) -> list[str]:
    """Warn if so many rows are far outside the training ranges that it is no matter of a few extreme ones."""
    if tally.is_novelty or not tally.far or 10 * tally.far.most_common(1)[0][1] < tally.rows:
        return []
    (attribute, count), names = tally.far.most_common(1)[0], tally.machine.reading_layout.attribute_names
    return [
        f"In {count:,} of {count_of(tally.rows, 'row')}, {names[attribute]} is far outside its training range, so the "
        "answers there are guesses. Check its units."
    ]


def operating_points(found: Assessment | None, machine: Machine | None) -> list[OperatingPoint]:
    """Return the trade-off on unseen rows, with thresholds as `--set threshold=` takes them if they can be known."""
    if found is None or (machine and machine.classes is None):
        return []
    if machine is None or found.score.source != TEST_SET:
        return found.trade_off(None)
    points = found.trade_off(machine.rule.threshold)
    return [point._replace(threshold=machine.as_threshold(point.threshold or 0)) for point in points]


def trade_off(found: Assessment | None, machine: Machine | None) -> list[str]:
    """Return the table of what other thresholds would give, unless the scores are no better than guesses."""
    points = operating_points(found, machine)
    if found is None or len(points) < 2 or not found.ranks_rows or found.scorer.examples.classes is None:
        return []
    has_numbers = points[0].threshold is not None
    rows = [
        [aim or "(as it is)", *([f"{line:.4g}"] if has_numbers else []), *(f"{rate:.1%}" for rate in rates)]
        for aim, line, *rates in points
    ]
    header = ["threshold", *["as a number"] * has_numbers, "Sensitivity", "Specificity", "Precision"]
    name = short(found.scorer.examples.classes[found.scorer.positive or 0])
    where = "the test set" if found.score.source == TEST_SET else "the held-out rows"
    return [f"The trade-off in finding class {name}, on {where}:", *aligned(header, rows)]


def to_json(found: Assessment | None, machine: Machine | None) -> dict[str, Any]:
    return {"trade_off": [point._asdict() for point in operating_points(found, machine)]}


def score_to_json(found: Assessment | None) -> dict[str, Any]:
    """Return what a test set's entry gains. The interval's last digits would depend on the sizes of the pieces."""
    if found is None:
        return {}
    interval = [float(f"{end:.8g}") for end in found.score.interval]
    return {"metric": found.score.metric, "score": found.score.value, "interval": interval}
