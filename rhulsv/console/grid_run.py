"""What `rhulsv tune` does once its command line is understood."""

import os
import shlex
import sys
import time
from argparse import Namespace
from typing import Any

from rhulsv.console import validation_report as report
from rhulsv.console.heat_map import heat_map
from rhulsv.console.inputs import what_was_read
from rhulsv.console.terminal import DONE, NOT_OPTIMAL, note, show, show_json
from rhulsv.console.validation_run import prepared
from rhulsv.errors import InputError
from rhulsv.parameters import files
from rhulsv.parameters.schema import Parameters
from rhulsv.solvers.certificate import Status
from rhulsv.tuning.grid import Grid, Point, search

FLATTERS = "The best of many scores flatters. `rhulsv cv` with C and gamma left at tune gives an honest one."
OUT_OF_TIME = "The time limit came before the whole grid was scored."


def search_and_report(options: Namespace, parameters: Parameters, axes: dict[str, list[Any]]) -> int:
    with prepared(options, parameters) as (data, request, scheme):
        started = time.perf_counter()
        grid = search(request, scheme, axes)
    seconds, out_of_time, best = time.perf_counter() - started, request.resources.seconds_left <= 0, grid.best
    if best is None:
        cause = "Raise time_limit." if out_of_time else "Try a lower nu, or a finite C."
        raise InputError(f"No point of the grid could be scored. {cause}")
    chosen = request.parameters.changed(**best.values)
    if options.out:
        files.write(chosen, options.out, files.read_text(options.parameters) if options.parameters else "")
    if options.plot:
        _plot(options.plot, grid, best)
    notes = [OUT_OF_TIME] * out_of_time + _at_edges(grid, best)
    if options.json:
        points = [point.values | {"score": point.score, "status": str(point.status)} for point in grid.points]
        about = {"metric": grid.judge.metric, "folds": grid.folds, "out": options.out, "seconds": seconds}
        show_json({"best": vars(chosen), "score": best.score, "grid": points, **about, "notes": [*data.notes, *notes]})
    else:
        show([*what_was_read(data), ""])
        _show_heat_map(grid)
        score = f"{report.in_sentence(grid.judge.metric)} {report.figure(grid.judge.metric, best.score)}"
        show(["", f"Best: {report.settings(best.values)}, with {score}.", *notes, FLATTERS])
    if options.out and not options.quiet:
        note(
            f"Saved the best parameters as {options.out}. To train with them: sv TRAIN TEST {shlex.quote(options.out)}"
        )
    return NOT_OPTIMAL if out_of_time or best.status != Status.OPTIMAL else DONE


def _at_edges(grid: Grid, best: Point) -> list[str]:
    notes = []
    for name, values in grid.axes.items():
        is_range = len(values) > 2 and all(isinstance(value, float) for value in values)
        if is_range and best.values[name] in (min(values), max(values)):
            side = "lowest" if best.values[name] == min(values) else "highest"
            notes.append(f"That is the grid's {side} {name}. A wider --grid may do better.")
    return notes


def _show_heat_map(grid: Grid) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    lines = heat_map(grid, coloured)
    if not coloured:
        show("".join(text for text, _ in line).rstrip() for line in lines)
        return
    from rich.console import Console
    from rich.text import Text

    Console(soft_wrap=True).print(*(Text.assemble(*line) for line in lines), sep="\n")


def _plot(path: str, grid: Grid, best: Point) -> None:
    from rhulsv.console.plots.search import plot_search

    places = [{name: point.values[name] for name in grid.axes} for point in (best, *grid.points)]
    plot_search(path, places[1:], [point.score for point in grid.points], places[0], grid.judge.metric)
