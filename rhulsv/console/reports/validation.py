"""The lines of a report that are about tuning and cross-validation."""

from typing import Any

from rhulsv.console.reports.parameters import settings
from rhulsv.console.reports.tables import field
from rhulsv.console.reports.wording import figure, interval_text, metric_title, plain_figure, plain_name
from rhulsv.data.dataset import FILE_ORDER, count_of
from rhulsv.data.labels import label_text
from rhulsv.training.examples import Examples
from rhulsv.tuning.choosing import Tuning
from rhulsv.tuning.metrics import ABOUT_POSITIVE
from rhulsv.tuning.scoring import INSIDE
from rhulsv.tuning.validation import Validation

NO_TIME = "The time limit came before cross-validation had finished, so there is no score. Raise time_limit."


def tuning_lines(tuning: Tuning) -> list[str]:
    """Say what tuning chose. Its best score is left out, since it flatters."""
    if not tuning.tuned:
        return []
    chosen = settings(tuning.values)
    if not tuning.points:
        reason = "There was no time" if tuning.out_of_time else "These data are too few or too alike"
        return [f"{reason} to tune on, so the usual values stand: {chosen}."]
    effort = f"{count_of(tuning.points, 'setting')} tried on held-out training rows"
    return [f"Tuning chose {chosen} ({effort}{', cut short by the time limit' * tuning.out_of_time})."]


def scheme_text(validation: Validation) -> str:
    """Return in a few words how the rows were split."""
    examples, folds, repeats = validation.scorer.examples, validation.folds, len(validation.repeats)
    rows, total = len(validation.held.rows), len(examples.by_content)
    grouped = examples.groups is not None and not (examples.copies or examples.is_ordered)
    if folds == 1:
        text = (
            f"{'the latest ' * examples.is_ordered}{rows:,} of {total:,} rows held out" + ", in whole groups" * grouped
        )
    elif folds == total:
        text = "leave-one-out"
    else:
        text = f"{folds} folds" + " of whole groups" * grouped + " in time order" * examples.is_ordered
    text += f", {repeats} times over" * (repeats > 1) + ", tuned afresh in each" * (len(validation.choices) > 1)
    return text + ", with settings that were tuned on most of these rows" * validation.shares_search


def shaping_lines(examples: Examples, order: str | int | None) -> list[str]:
    """Say how time or copies shaped the folds, if they did."""
    if examples.is_ordered:
        by = "in the file" if order == FILE_ORDER else f"by {f'column {order}' if isinstance(order, int) else order}"
        return [f"Each row was predicted only from rows that come earlier {by}."]
    copies = f"Rows that are copies of others ({examples.copies:,}) were kept in the fold of their original."
    return [copies] if examples.copies else []


def split_lines(validation: Validation, latest: Validation | None) -> list[str]:
    """Say what shaped the folds, how repeats differed, and what the `latest` rows scored."""
    metric, lines = validation.scorer.metric, shaping_lines(validation.scorer.examples, validation.parameters.order)
    if validation.again:
        scores = sorted(each.score for each in validation.repeats)
        lines.append(f"The repeats range from {plain_figure(metric, scores[0])} to {plain_figure(metric, scores[-1])}.")
    if validation.shares_search:
        lines.append("That flatters a little. Without --predictions and --plot, the score is of rows kept from tuning.")
    if latest:
        caveat = ", with settings tuned on all dates" * latest.shares_search
        fit = f"; R squared {latest.scores['r2']:.3g}" if metric in ("mse", "mae") else ""
        lines.append(
            f"On the latest {count_of(len(latest.held.rows), 'row')}, after training on the earlier ones{caveat}: "
            f"{plain_name(metric)} {plain_figure(metric, latest.score)} ({interval_text(metric, latest.interval)}{fit})"
        )
        if min(map(latest.scorer.loss, latest.interval)) > latest.scorer.loss(validation.score):
            lines.append("Expect that worse figure for the future. Set order to the column of times to tune for it.")
    return lines


def inside_line(validation: Validation) -> str:
    """Return the only result that novelty detection has without labels."""
    figures = f"{plain_figure(INSIDE, validation.score)} ({interval_text(INSIDE, validation.interval)}"
    return f"Cross-validated share inside the boundary: {figures}; {scheme_text(validation)})"


def score_lines(validation: Validation) -> list[str]:
    scorer, lines = validation.scorer, []
    for metric, score in validation.scores.items():
        about = ""
        if metric in (*ABOUT_POSITIVE, "average_precision") and (classes := scorer.examples.classes) is not None:
            whose = "mean over classes" if scorer.positive is None else f"class {label_text(classes[scorer.positive])}"
            about = f" ({whose})"
        lines.append(field(metric_title(metric), figure(metric, score) + about))
    return lines


def to_json(validation: Validation, latest: Validation | None = None) -> dict[str, Any]:
    scorer, complete = validation.scorer, validation.is_complete
    return {
        "score": validation.score if complete else None,
        "metric": scorer.metric,
        "interval": validation.interval if complete else None,
        "baseline": None if scorer.metric == INSIDE else validation.baseline,
        "scores": validation.scores if complete else {},
        "repeats": [each.score for each in validation.repeats] if complete else [],
        "folds": validation.folds,
        "samples": len(validation.held.rows),
        "copies": 0 if scorer.examples.is_ordered else scorer.examples.copies,
        "status": str(validation.status),
        "tuned": validation.choices,
        "shares_search": validation.shares_search,
        "latest": latest and to_json(latest),
    }
