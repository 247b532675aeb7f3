"""Pictures of what a classifier's scores are worth at every threshold, and of whether its probabilities hold."""

import numpy as np
from matplotlib.axes import Axes

from rhulsv.arrays import Array
from rhulsv.console.plots.figures import GREY, PALETTE
from rhulsv.console.plots.rows import PlottedRows, Task
from rhulsv.tuning.curves import curve_of
from rhulsv.tuning.metrics import wilson_interval

MOST_BINS, FEWEST_BINS, ROWS_A_BIN = 10, 2, 15


def roc_curve(axes: Axes, task: Task, rows: PlottedRows) -> None:
    curve = curve_of(rows.truth, rows.scores, None, task.positive or 0)
    _draw_curve(axes, 1 - curve.specificity, curve.recall, "ROC curve", f"AUC {curve.area():.3f}")
    _draw_reference(axes, [0, 1], "guessing")
    is_positive, claimed = (each == (task.positive or 0) for each in (rows.truth, rows.predicted))
    _mark(axes, claimed[~is_positive].mean(), claimed[is_positive].mean())
    axes.set(xlabel="False positive rate (1 - specificity)", ylabel=f"Sensitivity, class {task.positive_name}")


def precision_against_recall(axes: Axes, task: Task, rows: PlottedRows) -> None:
    curve = curve_of(rows.truth, rows.scores, None, task.positive or 0)
    precision, score = np.append(curve.precision[1], curve.precision[1:]), curve.average_precision()
    _draw_curve(
        axes, curve.recall, precision, "Precision against recall", f"average precision {score:.3f}", "steps-pre"
    )
    is_positive, claimed = (each == (task.positive or 0) for each in (rows.truth, rows.predicted))
    _draw_reference(axes, [is_positive.mean()] * 2, "guessing")
    if claimed.any():
        _mark(axes, claimed[is_positive].mean(), is_positive[claimed].mean())
    axes.set(xlabel=f"Recall, class {task.positive_name}", ylabel="Precision")


def calibration(axes: Axes, task: Task, rows: PlottedRows) -> None:
    """Draw how often the class occurs in bins of equally many rows: by its probability, or else by the score."""
    assert task.classes is not None
    are_two, name = len(task.classes) == 2, f"class {task.positive_name}"
    occurs = rows.truth == ((task.positive or 0) if are_two else rows.predicted)
    claims = rows.scores if rows.chances is None else rows.chances
    bins = np.array_split(np.argsort(claims), np.clip(len(rows) // ROWS_A_BIN, min(FEWEST_BINS, len(rows)), MOST_BINS))
    x, shares, sizes = np.array([(claims[own].mean(), occurs[own].mean(), len(own)) for own in bins]).T
    low, high = wilson_interval(shares, sizes)
    axes.vlines(x, low, high, color=PALETTE[0], linewidth=1, alpha=0.6)
    axes.plot(x, shares, "o-", color=PALETTE[0], label="observed, with 95% interval", clip_on=False)
    top = min(1.1 * max(high.max(), 0 if rows.chances is None else x.max()), 1)  # a rare class stays low
    if rows.chances is None:
        axes.axvline(task.threshold, color=PALETTE[5], linewidth=1, label="threshold")
        axes.set(xlabel="Score, f(x)", title="Calibration of the score")
    else:
        _draw_reference(axes, [0, 1], "perfect")
        axes.set(
            xlim=(0, top), xlabel=f"Probability of {name if are_two else 'the predicted class'}", title="Calibration"
        )
    axes.set(ylim=(0, top), ylabel=f"Share of rows in {name if are_two else 'that class'}")


def _draw_curve(axes: Axes, x: Array, y: Array, title: str, label: str, style: str = "default") -> None:
    axes.plot(x, y, color=PALETTE[0], linewidth=2, label=label, drawstyle=style, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), title=title)


def _draw_reference(axes: Axes, heights: list[float], label: str) -> None:
    axes.plot([0, 1], heights, color=GREY, linewidth=1, linestyle="dashed", label=label)


def _mark(axes: Axes, x: float, y: float) -> None:
    axes.plot(x, y, "o", color=PALETTE[5], markersize=8, label="this machine's threshold", clip_on=False)
