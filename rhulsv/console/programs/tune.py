"""rhulsv tune: score a grid of settings, and write the best as a parameter file."""

import os
from typing import Any

from rhulsv.console.options import load_parameters
from rhulsv.console.outputs import check_inputs, check_outputs, parameters_output, unused_name
from rhulsv.console.plots import plot_output
from rhulsv.console.programs.cv import validating_parser
from rhulsv.errors import InputError
from rhulsv.parameters.files import from_typed

DESCRIPTION = """Cross-validate every point of a grid, and write the best as a parameter file.

It serves two-class and multi-class classification, and regression.
With no --grid it is LIBSVM's: C from 2^-5 to 2^15 and gamma from 2^-15 to 2^3.
For regression, C is multiplied by about the targets' standard deviation.
sv tunes by itself, and faster; this program is for seeing the whole picture."""
EXAMPLES = """\
  rhulsv tune train.csv --out best.par --plot grid.png
  rhulsv tune train.csv --grid C=1,10,100 --grid gamma=0.01,0.1,1
  rhulsv tune train.csv --grid kernel=linear,rbf,laplacian --metric auc"""


def main(arguments: list[str]) -> int:
    parser = validating_parser("rhulsv tune", DESCRIPTION, EXAMPLES, "--plot")
    parser.add_argument(
        "--grid", metavar="KEY=V1,V2,...", action="append", default=[], help="values to try; repeatable"
    )
    parser.add_argument("--out", metavar="PARAMS", help="where to write the best; else best.par, or best-2.par, ...")
    options = parser.parse(arguments)
    parameters, axes = load_parameters(options.parameters, options), _axes(options.grid)
    check_inputs(options.train)
    options.out = options.out or (unused_name("best", "-", ".par") + ".par" if os.access(".", os.W_OK) else None)
    outputs = [parameters_output(options.out), plot_output(options.plot)]
    check_outputs(outputs, [options.train, options.parameters], options.force)

    from rhulsv.console.programs.tune_run import search_and_report

    return search_and_report(options, parameters, axes)


def _axes(typed: list[str]) -> dict[str, list[Any]]:
    axes: dict[str, list[Any]] = {}
    for text in typed:
        name, _, listed = (part.strip() for part in text.partition("="))
        items = [item for item in listed.split(",") if item.strip()]
        if not items:
            raise InputError(f"--grid {text} does not have the form KEY=V1,V2,..., as in C=1,10,100.")
        for value in (from_typed(name, item) for item in items):
            if value not in axes.setdefault(name, []):
                axes[name].append(value)
    return axes
