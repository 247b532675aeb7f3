"""The picture of `sv`, `loadsv` and `cv`: the machine among its attributes, if few, and how well it predicts."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure, SubFigure

from rhulsv.console.plots.figures import saved_figure
from rhulsv.console.plots.panels import Panel, panels_for, summary
from rhulsv.console.plots.rows import PlottedRows, Task
from rhulsv.console.plots.space import Boundary, FittedCurve
from rhulsv.console.predicting import Predicted
from rhulsv.data.dataset import Dataset, count_of
from rhulsv.errors import InputError
from rhulsv.models.machine import Machine

if TYPE_CHECKING:
    from rhulsv.console.out_of_fold import Folded  # which brings in the solvers

TRAINING, TEST, OUT_OF_FOLD = "Training set", "Test set", "Out of fold"
PANEL_WIDTH, ROW_HEIGHT, LEAST_WIDTH = 4.8, 5.4, 7.0  # inches


class MachinePlot:
    """Gathers rows piece by piece. Results are drawn for rows that the machine has not seen, if there are any."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self.task = machine, Task.of(machine)
        self._pieces: dict[str, list[PlottedRows]] = defaultdict(list)

    def add(self, data: Dataset, predicted: Predicted, is_training: bool = False) -> None:
        """Add all the rows that the machine was trained on, or more rows of the test set."""
        self._add(TRAINING if is_training else TEST, data, predicted)

    def add_out_of_fold(self, data: Dataset, predicted: Predicted) -> None:
        """Add training rows with their out-of-fold answers, which are shown in place of the machine's own."""
        self._add(OUT_OF_FOLD, data, predicted)

    def _add(self, title: str, data: Dataset, predicted: Predicted) -> None:
        if title != TEST and self.task.is_novelty:  # its training ignores the labels
            data = replace(data, labelled=np.zeros_like(data.labelled))
        self._pieces[title].append(PlottedRows.of(self.task, data, predicted))

    def save(self, path: str) -> None:
        sets = {title: PlottedRows.joined(pieces) for title, pieces in self._pieces.items()}
        space = self._space(sets)
        if space is None and not sets:
            raise InputError("This machine has too many attributes to be drawn alone. Give --plot some rows of DATA.")
        if OUT_OF_FOLD in sets:
            del sets[TRAINING]
        title, rows = list(sets.items())[-1] if sets else ("", None)
        has_results = rows is not None and (space is None or (title != TRAINING and rows.labelled.any()))
        panels = panels_for(self.task, rows) if rows is not None and has_results else []
        across, down = max(len(panels), len(sets) if space else 1), bool(space) + bool(panels)
        with saved_figure(path, max(across * PANEL_WIDTH, LEAST_WIDTH) + 0.6, down * ROW_HEIGHT + 0.4) as figure:
            parts = figure.subfigures(down, squeeze=False)[:, 0]
            if space:
                self._draw_space(parts[0], space, sets)
            if rows is not None and panels:
                _draw_results(parts[-1], panels, f"{title}: {summary(self.task, rows)}")
            figure.suptitle(self._title())

    def _space(self, sets: dict[str, PlottedRows]) -> Boundary | FittedCurve | None:
        machine, points = self.machine, [rows.points for rows in sets.values()]
        if not machine.parameters.kernel_type.takes_attributes:
            return None
        if machine.parameters.machine == "regression":
            return FittedCurve(machine, points, sets.get(TRAINING)) if machine.attributes == 1 else None
        return Boundary(machine, points) if machine.attributes == 2 else None

    def _draw_space(self, figure: SubFigure, space: Boundary | FittedCurve, sets: dict[str, PlottedRows]) -> None:
        panels = figure.subplots(1, max(len(sets), 1), squeeze=False, sharey=True)[0]
        for axes, title in zip(panels, sets or [""], strict=True):
            space.draw(axes, sets.get(title), with_support=axes is panels[0])
            axes.set_title(title and f"{title}: {summary(self.task, sets[title])}")
        keys = {label: key for axes in panels for key, label in zip(*axes.get_legend_handles_labels(), strict=True)}
        figure.legend(keys.values(), keys, loc="outside lower center", ncols=1 + 3 * len(panels))

    def _title(self) -> str:
        p = self.machine.parameters
        names = ["C"] * (p.nu is None or p.machine == "regression") + ["nu", *p.kernel_type.arguments]
        names = [name for name in names if name != "aligned"]
        numbers = [f"{name} = {value:.3g}" for name in names if isinstance(value := getattr(p, name), int | float)]
        return ", ".join(
            [
                f"{p.kernel} kernel",
                *numbers,
                *["aligned"] * bool(p.aligned),
                count_of(len(self.machine.support), "support vector")
                if self.machine.functions.expansion
                else f"{p.loss} loss, {p.penalty.upper()} penalty",
            ]
        )


def plot_folds(path: str, folded: "Folded") -> None:
    """Draw the results of a cross-validation that has no machine of all the rows."""
    data, scorer = folded.data.take(folded.held.rows), folded.validation.scorer
    is_novelty = folded.validation.parameters.machine == "novelty"
    task = Task(folded.labels, scorer.positive, data.layout.label_name, folded.threshold, is_novelty)
    rows = PlottedRows.of(task, replace(data, labelled=data.labelled & (not is_novelty)), folded.predicted)
    panels = panels_for(task, rows)
    with saved_figure(path, max(len(panels) * PANEL_WIDTH, LEAST_WIDTH) + 0.6, ROW_HEIGHT) as figure:
        _draw_results(figure, panels, f"{OUT_OF_FOLD}: {summary(task, rows)}")


def _draw_results(figure: Figure | SubFigure, panels: list[Panel], title: str) -> None:
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        panel(axes)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2, fontsize=9)
    figure.suptitle(title, fontweight="normal")
