"""The page of `loadsv MACHINE`: what a colleague needs in order to use a machine, and to judge it."""

import textwrap
from dataclasses import asdict
from typing import Any

import numpy as np

from rhulsv.console.reports import methods
from rhulsv.console.reports.tables import ROWS_AT_TERMINAL, Lists
from rhulsv.console.reports.verdict import OPTIMALITY
from rhulsv.console.reports.wording import interval_text, plain_figure, plain_name
from rhulsv.console.terminal import amount, printable
from rhulsv.console.unusual import range_of
from rhulsv.data.dataset import count_of
from rhulsv.data.labels import label_text, listed
from rhulsv.data.layout import GAP_CATEGORY, Column
from rhulsv.models.machine import Machine
from rhulsv.models.rules import USUAL_COVERAGE, Regression
from rhulsv.structures.sequences import TITLES

LINE = 75  # letters of a name and its values
NOT_VALIDATED = "Validation: none is recorded. sv records a score when it has a test set, or the training file alone."


def page(path: str, machine: Machine, lists: Lists) -> list[str]:
    record = machine.record
    made = f"Made by rhulsv {record.version}." if record and record.version else "Made by an earlier rhulsv."
    return [
        f"{path} {_purpose(machine)}",
        *_outputs(machine),
        "",
        *_needs(machine, lists),
        "",
        *([_validation(machine), f"{made} {OPTIMALITY[machine.status]}"] if record else [OPTIMALITY[machine.status]]),
        "",
        f"Methods: {methods.paragraph(machine)}",
    ]


def _purpose(machine: Machine) -> str:
    name, classes, record = machine.reading_layout.label_name, machine.classes, machine.record
    if machine.parameters.machine == "novelty":
        return "marks rows that are unlike its training rows with -1, and the others with 1."
    if classes is not None:
        return f"predicts {name or 'a label'}, one of {len(classes):,} classes: {listed(classes)}"
    ends = " to ".join(amount(end, 6) for end in record.target_range) if record and record.target_range else ""
    return f"predicts {name or 'the target'}, a number" + (f" (in training, {ends})." if ends else ".")


def _outputs(machine: Machine) -> list[str]:
    rule, lines = machine.rule, methods.threshold_lines(machine)
    if machine.classes is not None and len(machine.classes) == 2 and not lines:
        lines.append(
            "Its score f(x) is positive for class {1}, negative for {0}.".format(*map(label_text, machine.classes))
        )
    if rule.is_discrete and rule.calibration is not None:
        lines.append("It also gives probabilities.")
    lines += methods.kept_lines(machine)
    if isinstance(rule, Regression) and rule.errors is not None:
        reach = float(rule.errors[round(100 * USUAL_COVERAGE) - 1])
        width = amount(reach, 3) if rule.log_shift is None else f"a factor of {amount(np.exp(reach), 3)}"
        width = width if rule.error_floor is None else f"{reach:.0%} of the prediction"
        lines.append(f"Its {USUAL_COVERAGE:.0%} prediction intervals reach {width} either way.")
    return lines


def _columns(machine: Machine) -> list[tuple[Column, int]]:
    """Return the columns that the machine needs, each with the number of its first attribute."""
    layout = machine.reading_layout
    used = [column for column in layout.columns if column.width]
    used = used or [Column(name, "number") for name in layout.attribute_names]
    return list(zip(used, np.cumsum([0, *(column.width for column in used)]).tolist(), strict=False))


def _needs(machine: Machine, lists: Lists) -> list[str]:
    ranges = machine.record.ranges if machine.record else None
    if machine.parameters.kernel == "weisfeiler_lehman":
        return ["It needs a TU folder of graphs."]
    if machine.parameters.kernel_type.structure and not machine.reading_layout.columns:
        return ["It was trained on rows without their layout, so it takes a list of sequences from Python."]
    if machine.parameters.kernel_type.is_precomputed:
        return [f"It needs each row's kernel values with its {count_of(machine.attributes, 'training row')}."]
    if not machine.reading_layout.columns and (ranges is None or machine.attributes > ROWS_AT_TERMINAL):
        within = "" if ranges is None else f", which ran from {amount(ranges.min(), 6)} to {amount(ranges.max(), 6)}"
        return [f"It needs {count_of(machine.attributes, 'attribute')} in the order of training{within}."]
    columns = _columns(machine)
    shown = [(printable(column.name), _values(machine, column, at)) for column, at in columns[: lists.limit]]
    width = max(len(name) for name, _ in shown)
    if lists.limit:  # at a terminal
        shown = [
            (name, textwrap.shorten(values, max(LINE - width, LINE // 2), placeholder=" ...")) for name, values in shown
        ]
    order = "" if machine.reading_layout.has_header else " in this order"
    return [
        f"It needs {count_of(len(columns), 'column')}{order}, which in training held:",
        *(f"  {name:<{width}}  {values}" for name, values in shown),
        *lists.remainder(len(columns)),
    ]


def _values(machine: Machine, column: Column, attribute: int) -> str:
    if column.role == "category":
        words = [word for word in column.categories if word != GAP_CATEGORY]
        return listed(words) + ", or a gap" * (GAP_CATEGORY in column.categories)
    if column.role == "sequence":
        return f"{TITLES.get(column.form)} sequences"
    if column.role != "number":
        return column.role
    has_ranges = machine.record is not None and machine.record.ranges is not None
    return (range_of(machine, attribute) if has_ranges else "numbers") + ", or a gap" * column.has_gaps


def _validation(machine: Machine) -> str:
    score = machine.record.validation if machine.record else None
    if score is None:
        return NOT_VALIDATED
    value, baseline = (plain_figure(score.metric, each) for each in (score.value, score.baseline))
    return (
        f"Validation: {plain_name(score.metric)} {value} ({interval_text(score.metric, score.interval)}) "
        f"on {count_of(score.rows, 'unseen row')} ({score.source}). The baseline is {baseline}."
    )


def to_json(machine: Machine) -> dict[str, Any]:
    record, columns = machine.record, list[dict[str, Any]]()
    ranges = record.ranges if record else None
    for column, at in _columns(machine) if machine.reading_layout.columns or ranges is not None else ():
        if column.role == "category":
            columns.append({"name": column.name, "categories": column.categories})
        else:
            columns.append(
                {
                    "name": column.name,
                    "range": None if ranges is None or column.role != "number" else ranges[:, at].tolist(),
                }
            )
    return {
        "columns": columns,
        "validation": asdict(record.validation) if record and record.validation else None,
        "version": record.version if record else None,
        "methods": methods.paragraph(machine),
    }
