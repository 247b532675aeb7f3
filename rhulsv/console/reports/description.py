"""The parts of a report that describe a machine: its support vectors, its weights, and how training ended."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.console.predicting import least_pairwise
from rhulsv.console.reports.parameters import parameter_block
from rhulsv.console.reports.tables import RULE, SIGNS, Lists, field
from rhulsv.data.dataset import Dataset
from rhulsv.data.labels import as_targets, label_text
from rhulsv.models import many_pairs, voting
from rhulsv.models.functions import KernelExpansions
from rhulsv.models.machine import Machine
from rhulsv.models.rules import Regression
from rhulsv.parameters.schema import Parameters

MOST_WEIGHTS = 10**6
IN_LOGS = "Here the target is its logarithm."
RESTRICTED = "These figures are for the problem restricted to the landmarks."
OF_LANDMARKS = "The support vectors are landmarks, and each alpha is the size of a coefficient, which C does not bound."
DEVIATIONS = {
    "regression": "alpha(0) is for a target above f(x), alpha(1) for one below. Deviation is f(x) minus the target.",
    "novelty": "Deviation is f(x), which is negative for a novelty.",
    "pairs": "Each alpha is for the machine against one of the other classes, in order. Deviation is the least in any.",
    "joint": "Each alpha is for one class, in order. Deviation is the row's lead over the best other class, less 1.",
    "rest": "Each alpha is for the machine of one class, in order. Deviation is the least in any.",
}


def resolved(machine: Machine) -> Parameters:
    """The machine's parameters, with what `auto` scaling came to and the label column."""
    p, scaling = machine.parameters, machine.scaling
    if p.scaling in ("auto", "plain") and scaling:
        p = replace(p, scaling=scaling.method, scale_lower=scaling.lower, scale_upper=scaling.upper)
    return replace(p, label=machine.layout.label_name) if p.label is None and machine.layout else p


def kept_columns(machine: Machine) -> list[str] | None:
    """Return the names of the columns to which an L1 penalty has left a weight, or None if there is no telling."""
    layout, is_kept = machine.reading_layout, _kept_attributes(machine)
    if is_kept is None:
        return None
    if not layout.columns:
        return [name for name, kept in zip(layout.attribute_names, is_kept.tolist(), strict=False) if kept]
    return [column.name for column, first in layout.placed() if is_kept[first : first + column.width].any()]


def _kept_attributes(machine: Machine) -> Array | None:
    """Return a mask of the attributes with a weight in any function, unless the transform mixes them."""
    if machine.parameters.penalty != "l1" or machine.learned or machine.reading_layout.has_text:
        return None
    sources = np.arange(machine.attributes)
    for step in machine.transform:
        sources = step.sources(sources)
    return np.isin(np.arange(machine.attributes), sources[machine.functions.hyperplanes().any(axis=0)])


def to_json(machine: Machine) -> dict[str, Any]:
    result = {
        "status": machine.status,
        "violation": machine.violation,
        "objective": machine.objective,
        "primal_objective": machine.primal_objective,
        "gap": machine.gap,
        "support_vectors": len(machine.support),
        "restricted": machine.is_restricted,
        "attributes": machine.attributes,
        "classes": machine.classes,
        "biases": machine.biases,
        "parameters": vars(resolved(machine)),
    }
    if machine.rule.is_discrete and len(machine.biases) == 1:
        result["threshold"] = machine.rule.threshold
    if machine.laplace_scale is not None:
        result["laplace_scale"] = machine.laplace_scale
    if machine.parameters.kernel == "linear" and machine.scaling and len(machine.biases) == 1:
        result["weights"], result["intercept"] = (each[0] for each in machine.hyperplanes())
    if (kept := kept_columns(machine)) is not None:
        result["kept"] = kept
    return result


def parameter_lines(machine: Machine) -> list[str]:
    """Without the label, the metric and the positive class, which the report names where they matter."""
    shown = replace(resolved(machine), label=None, metric="auto", positive=None)
    return parameter_block(shown, len(machine.biases), knows_training=machine.record is not None)


def overview(machine: Machine, lists: Lists, data: Dataset | None = None) -> list[str]:
    """Return the manual's report, down to the objective. Rows are numbered as in the file of `data`, if it is given."""
    lines, functions = [*parameter_lines(machine), RULE], machine.functions.expansion
    if functions is None:
        lines.append("The machine keeps its weights, and no support vectors.")
    else:
        functions = replace(functions, support=file_positions(data, functions.support)) if data else functions
        lines += _support(machine, functions, lists)
        lines.append(f"Max alpha size: {np.abs(functions.coefficients).max(initial=0):g}")
    lines += _functions(machine, lists) if len(machine.biases) > 1 else [f"B0 is {machine.biases[0] + 0:g}"]
    if machine.laplace_scale is not None:
        lines.append(f"Errors on new rows follow a Laplace distribution of scale {machine.laplace_scale:g}.")
    return lines + ([f"Objective = {machine.objective:g}"] if machine.record else [])


def _support(machine: Machine, functions: KernelExpansions, lists: Lists) -> list[str]:
    count = f"There are {len(functions.support)} SVs."
    if machine.record is None:  # a LIBSVM model does not tell which training rows they were
        return [count]
    if len(machine.biases) > 1:
        return _by_class(machine, functions, lists)
    if machine.parameters.machine == "novelty":
        return [f"SVs: {_numbers(functions.support, lists)}", count]
    return _by_sign(machine, functions, lists)


def file_positions(data: Dataset, rows: Array) -> Array:
    """Counting the file's rows that were left out for lack of a label."""
    return rows if data.numbers is None else data.numbers[rows]


def _numbers(rows: Array, lists: Lists) -> str:
    return lists.in_line((np.sort(rows) + 1).tolist())


def _by_sign(machine: Machine, functions: KernelExpansions, lists: Lists) -> list[str]:
    positive, negative = (functions.support[sign * functions.coefficients[:, 0] > 0] for sign in (1, -1))
    names = [] if machine.classes is None else list(map(label_text, machine.classes))
    return [
        *([f"f(x) is positive for class {names[1]}, negative for {names[0]}."] if names not in ([], SIGNS) else []),
        f"Positive SVs: {_numbers(positive, lists)}",
        f"Negative SVs: {_numbers(negative, lists)}",
        f"There are {len(machine.support)} SVs ({len(positive)} positive and {len(negative)} negative).",
    ]


def _by_class(machine: Machine, functions: KernelExpansions, lists: Lists) -> list[str]:
    assert machine.classes is not None
    runs = zip(machine.classes, np.split(functions.support, functions.counts.cumsum()[:-1]), strict=True)
    lines = [f"SVs of class {label_text(label)} ({len(rows)}): {_numbers(rows, lists)}" for label, rows in runs]
    total = f"There are {len(machine.support)} SVs in {len(lines)} classes."
    return [*lines[: lists.limit], *lists.remainder(len(lines)), total]


def _function_names(machine: Machine) -> list[str]:
    assert machine.classes is not None
    names = list(map(label_text, machine.classes))
    if not machine.one_vs_one:
        return names if machine.parameters.is_crammer_singer else [f"{name} against the rest" for name in names]
    return [f"{names[second]} against {names[first]}" for first, second in zip(*voting.pairs(len(names)), strict=True)]


def _functions(machine: Machine, lists: Lists) -> list[str]:
    columns = {"SVM": _function_names(machine), "B0": machine.biases.tolist()}
    if machine.record and not machine.parameters.is_crammer_singer:  # its functions have only the one objective
        columns["Objective"] = machine.record.objectives.tolist()
    return lists.table(list(columns), zip(*columns.values(), strict=True), len(machine.biases))


def weights(machine: Machine, lists: Lists) -> list[str]:
    """For the linear kernel: a row for each attribute and a column for each function."""
    if machine.parameters.kernel != "linear" or machine.scaling is None:
        return []
    functions = len(machine.biases)
    if functions > 1 and functions * machine.attributes > MOST_WEIGHTS:
        return ["The weights are too many to print. In Python, the machine's hyperplanes() gives them.", ""]
    if lists.cuts(functions):
        return ["--full shows the weights.", ""]
    planes, constants = machine.hyperplanes()
    names = ["(constant)", *machine.reading_layout.attribute_names]
    title, is_kept = "Weights, in the data's own units:", _kept_attributes(machine)
    if is_kept is not None and not is_kept.all():
        title = "Weights that are not zero, in the data's own units:"
        planes, names = planes[:, is_kept], list(compress(names, [True, *is_kept]))
    values = np.column_stack([constants, planes]).T[: lists.limit] + 0
    rows = ([name, *row] for name, row in zip(names, values.tolist(), strict=False))
    header = ["Attribute", *(_function_names(machine) if functions > 1 else ["Weight"])]
    return [title, *lists.table(header, rows, len(names)), ""]


def multipliers(machine: Machine, data: Dataset, lists: Lists) -> list[str]:
    """The manual's closing table: each support vector's alphas, and its deviation from the margin."""
    functions, places = machine.functions.expansion, np.argsort(machine.support)[: lists.limit]
    if functions is None:
        return []
    coefficients, kind = functions.coefficients[places], machine.parameters.machine
    alphas = np.hstack([coefficients, -coefficients]).clip(0) + 0 if kind == "regression" else np.abs(coefficients)
    if len(machine.biases) > 1:
        kind = "pairs" if machine.one_vs_one else "joint" if machine.parameters.is_crammer_singer else "rest"
    count, support, pieces = alphas.shape[1], machine.support[places], []
    sides = np.repeat(np.arange(len(functions.counts)), functions.counts)[places]
    truth = as_targets(data.y)[support] if kind == "regression" else sides
    if many_pairs.has_tournament(machine):
        pieces.append(many_pairs.least_duels(machine, data.X[support], truth) - 1)
    else:
        for scores in machine.score_batches(data.X[support]) if len(support) else ():
            pieces.append(_deviations(machine, scores, truth[: len(scores)]))
            truth = truth[len(scores) :]
    template = "%5d" + "%13g" * count + "      %g"
    rows = np.column_stack([file_positions(data, support) + 1, alphas, np.concatenate([[], *pieces])])
    return [
        *([IN_LOGS] if machine.parameters.target_scale == "log" and kind == "regression" else []),
        *([OF_LANDMARKS] if machine.is_restricted else []),
        *([DEVIATIONS[kind]] if kind in DEVIATIONS else []),
        f"There are {count} lagrangian multipliers per support vector.",
        "No." + "".join(f"{f'alpha({column})':>13}" for column in range(count)) + "        Deviation",
        *(template % tuple(row) for row in rows.tolist()),
        *lists.remainder(len(machine.support)),
    ]


def _deviations(machine: Machine, scores: Array, own: Array) -> Array:
    """Return those of the support vectors with these scores, and these targets or positions among the classes."""
    if isinstance(machine.rule, Regression):
        return scores[:, 0] - machine.rule.as_scores(own)
    if machine.classes is None:
        return scores[:, 0]
    count = len(machine.classes)
    if machine.one_vs_one:
        return least_pairwise(scores, own, count) - 1
    is_own = own[:, None] == np.arange(count)
    if machine.parameters.is_crammer_singer:
        return scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1) - 1
    return np.where(is_own, scores, -scores).min(axis=1) - 1


def certificate(machine: Machine) -> list[str]:
    lines = [field("Status", machine.status)]
    if machine.record is None:
        return lines
    p, violation, gap = machine.parameters, f"{machine.violation:.3g}", f"{machine.gap:.3g}"
    if p.gap_tolerance is None:
        violation += f" (tolerance {p.tolerance:g})"
    else:
        gap += f" (tolerance {p.gap_tolerance:g} of the primal objective)"
    return [
        *lines,
        field("KKT violation", violation),
        field("Primal objective", f"{machine.primal_objective:.10g}"),
        field("Dual objective", f"{machine.objective:.10g}"),
        field("Duality gap", gap),
        *([RESTRICTED] if machine.is_restricted else []),
    ]
