"""The picture of `tune`: the cross-validated score over the two parameters that were varied."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation

from rhulsv.arrays import Array
from rhulsv.console.plots.figures import GREY, INK, PALETTE, caption, dots, saved_figure
from rhulsv.console.reports.parameters import as_powers_of_two
from rhulsv.parameters.schema import METRICS
from rhulsv.tuning.metrics import LOWER_IS_BETTER

Point = Mapping[str, Any]
SHARES_BELOW = [0, 0.15, 0.3, 0.45, 0.6, 0.7, 0.8, 0.88, 0.95, 1]
"""The contours are at these quantiles of the scores, closer together where the choice is made."""
SHEAR = 0.01
NUDGE = 1e-9  # a plateau exactly at a contour's level would be left blank
MOST_TICKS = 12
LOGARITHMIC_RATIO = 16
STAR: dict[str, Any] = {
    "marker": "*",
    "s": 260,
    "color": PALETTE[5],
    "edgecolors": "white",
    "zorder": 5,
    "clip_on": False,
}


def plot_search(path: str, points: Sequence[Point], scores: Sequence[float], best: Point, metric: str) -> None:
    """A point maps parameters to values; its score is NaN if it was given up. Points need not fill a grid."""
    varied = [name for name in points[0] if len({str(point[name]) for point in points}) > 1] or list(points[0])
    shown = sorted(varied, key=lambda name: (name not in ("C", "gamma"), name == "gamma"))[:2]
    sign = -1 if metric in LOWER_IS_BETTER else 1
    with saved_figure(path, 7.4, 5.8) as figure:
        axes = figure.subplots()
        places = np.array(
            [
                _scale(axis, name, [point[name] for point in [*points, best]])
                for axis, name in zip((axes.xaxis, axes.yaxis), shown, strict=False)
            ]
        ).T
        cells, cell_of = np.unique(places, axis=0, return_inverse=True)
        heights = np.full(len(cells), np.nan)
        np.fmax.at(heights, cell_of[:-1], sign * np.array(scores, float))
        if len(shown) == 1:
            axes.plot(cells, sign * heights, "o-", color=PALETTE[0], linewidth=2)
            axes.scatter(places[-1], sign * heights[cell_of[-1]], label="chosen", **STAR)
            axes.set_ylabel(METRICS[metric])
        else:
            _contours(figure, axes, cells, sign * heights, metric)
            dots(axes, places[-1:], label="chosen", **STAR)
        figure.suptitle("Chosen: " + ", ".join(f"{name} = {_text(best[name])}" for name in varied), wrap=True)
        others = "".join(f", at the best {name}" for name in varied if name not in shown)
        axes.set_title(f"{METRICS[metric]} by cross-validation{others}", pad=12)
        figure.legend(loc="outside lower center", ncols=3)


def _scale(axis: Axis, name: str, values: list[Any]) -> Array:
    """Label an axis, and return each value's place along it."""
    if all(isinstance(value, int | float) and np.isfinite(value) for value in values):
        places = np.array(values, float)
        if 0 < LOGARITHMIC_RATIO * places.min() <= places.max():
            places = np.log2(places)
    else:
        order = list(dict.fromkeys(map(str, values)))
        places = np.array([order.index(str(value)) for value in values], float)
    texts = as_powers_of_two(values) or list(map(_text, values))
    ticks: dict[float, str] = {}
    for place, first in zip(*np.unique(places, return_index=True), strict=True):
        if place - max(ticks, default=-np.inf) >= np.ptp(places) / MOST_TICKS:
            ticks[place] = texts[first]
    axis.set_ticks(list(ticks), list(ticks.values()))
    axis.set_label_text(name)
    return places


def _contours(figure: Figure, axes: Axes, cells: Array, scores: Array, metric: str) -> None:
    scored, is_loss = np.isfinite(scores), metric in LOWER_IS_BETTER
    dots(axes, cells[scored], s=7, color=INK, linewidths=0, label="tried", zorder=3, clip_on=False)
    if not scored.all():
        dots(axes, cells[~scored], s=20, color=GREY, marker="x", label="given up", zorder=3, clip_on=False)
    cells, scores = cells[scored], scores[scored]
    levels = np.unique(np.quantile(scores, 1 - np.array(SHARES_BELOW) if is_loss else SHARES_BELOW, method="nearest"))
    if len(levels) < 3:
        levels = np.linspace(levels[0], levels[-1], 3) if len(levels) > 1 else levels + [-0.01, 0.01]
    edges = levels + NUDGE * np.ptp(levels) * np.append(-np.ones(len(levels) - 1), 1)
    shades = colormaps["YlGnBu"](np.linspace(0.03, 0.8, len(levels) - 1))[:: -1 if is_loss else 1]
    if np.linalg.matrix_rank(cells - cells[0]) == 2:  # points in a line enclose nothing
        # Good scores lie along a falling ridge. A slight shear makes the triangles of a square grid lie that way too.
        x, y = (cells / np.ptp(cells, axis=0)).T
        mesh = Triangulation(cells[:, 0], cells[:, 1], Triangulation(x + SHEAR * y, y).triangles)
        filled = axes.tricontourf(mesh, scores, edges, colors=shades)
        axes.tricontour(mesh, scores, edges, colors="white", linewidths=0.5, linestyles="solid")
        figure.colorbar(filled).set_ticks(list(edges), labels=[f"{level:.4g}" for level in levels])


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= value < 1e6 else f"{value:.3g}"
    return caption(value)
