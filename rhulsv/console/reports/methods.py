"""How a machine works and how it was made, in sentences."""

import math

from rhulsv.console.reports.description import kept_columns, resolved
from rhulsv.console.reports.verdict import short
from rhulsv.console.reports.wording import in_sentence
from rhulsv.console.terminal import amount
from rhulsv.data.dataset import count_of
from rhulsv.models.machine import Machine
from rhulsv.models.rules import Regression
from rhulsv.models.steps.text_scores import TextScores
from rhulsv.parameters.kinds import Threshold
from rhulsv.parameters.schema import SETTINGS
from rhulsv.structures.sequences import TITLES

MOST_NAMED = 20
TASKS = {
    "pattern": "A support vector classifier",
    "multiclass": "A support vector classifier",
    "regression": "A support vector regression",
    "novelty": "A one-class support vector machine",
}
SCALINGS = {
    "none": "were not scaled",
    "standard": "were scaled to mean 0 and deviation 1",
    "robust": "were scaled by their medians and spreads",
    "learned": "were scaled by their medians and spreads, and then given scales and shapes learnt from the labels",
}
SERVED = {
    "auc": "balanced_accuracy",
    "auto": "balanced_accuracy",
    "average_precision": "f1",
    "brier": "accuracy",
    "log_loss": "accuracy",
}
"""What a tuned threshold serves, under the metrics that no threshold can change."""


def peculiarities(machine: Machine) -> list[str]:
    """Say whatever sets the machine apart from a plain SVM, whose answer is f(x) or its sign."""
    lines, rule = [], machine.rule
    if machine.parameters.kernel == "blend":
        lines.append("The kernel, blend, is a sum of two kernels, each on its own learned scales.")
    elif machine.learned:
        lines.append("The kernel sees each column on a scale learned from the labels.")
    if isinstance(rule, Regression) and rule.log_shift is not None:
        target = short(machine.reading_layout.label_name or "target")
        logarithm = f"log({target} + {amount(rule.log_shift)})" if rule.log_shift else f"log({target})"
        lines.append(f"It learnt on a log scale, so f(x) and epsilon are in units of {logarithm}.")
    if machine.is_restricted:
        landmarks = count_of(len(machine.support), "landmark")
        lines.append(f"The machine is restricted to {landmarks}. landmarks = none gives the exact one.")
    return lines + kept_lines(machine) + threshold_lines(machine)


def kept_lines(machine: Machine) -> list[str]:
    """Say which columns an L1 penalty has kept."""
    if machine.parameters.penalty != "l1":
        return []
    if (kept := kept_columns(machine)) is None:
        is_kept = machine.functions.hyperplanes().any(axis=0)
        return [f"The L1 penalty kept {is_kept.sum():,} of the {is_kept.size:,} terms made from the columns."]
    layout = machine.reading_layout
    total = count_of(len(layout.placed()) or layout.width, "column")
    others = len(kept) - MOST_NAMED
    names = ", ".join(map(short, kept[:MOST_NAMED])) + f" and {others:,} more" * (others > 0)
    return [f"The L1 penalty kept {len(kept):,} of {total}{': ' * bool(kept)}{names}."]


def threshold_lines(machine: Machine) -> list[str]:
    """Say where the line between the answers lies and why, unless nothing has moved it from f(x) = 0."""
    p, line = machine.parameters, machine.rule.threshold
    if not line and not isinstance(p.threshold, float):
        return []
    if machine.classes is None:
        why = (
            "as you set it"
            if isinstance(p.threshold, float)
            else f"so that {100 * p.false_alarms:g}% of new normal rows are marked"
        )
        return [f"Threshold: a row is a novelty if f(x) is below {line:.4g}, {why}."]
    aim, level = Threshold.aim_of(p.threshold)
    goal = f"a {aim} of {level:g}" if aim else in_sentence(SERVED.get(p.metric, p.metric))
    why = "as you set it" if isinstance(p.threshold, float) else f"chosen on held-out training rows for {goal}"
    where = f"f(x) is {'above' if machine.positive else 'below'} {line:.4g}"
    if machine.calibration is not None:
        where = f"its probability is above {machine.as_threshold(line):.3g} ({where})"
    return [f"Threshold: a row is class {short(machine.classes[machine.positive or 0])} if {where}, {why}."]


def paragraph(machine: Machine) -> str:
    """Return the methods, as a paper would give them."""
    p, record = resolved(machine), machine.record
    kernel = "the blend kernel (a sum of two kernels)" if p.kernel == "blend" else f"the {p.kernel_type.name} kernel"
    task = "A logistic regression" if p.loss == "logistic" else TASKS[p.machine]
    if record is None:
        program = "LIBSVM" if machine.functions.expansion else "LIBLINEAR"
        return f"{task} with {kernel} was read from a {program} model."
    names = [name for name in ("C", "nu", *p.kernel_type.parameters, "epsilon") if SETTINGS[name].applies(p)]
    numbers = [
        (name, value)
        for name in names
        if type(value := getattr(p, name)) is not bool and isinstance(value, int | float)
    ]
    values = ", ".join(f"{name} = {math.inf if (name, value) == ('C', 0) else value:.4g}" for name, value in numbers)
    rows = f" on {count_of(record.rows, 'row')}" if record.rows else ""
    program = f"rhulsv {record.version}" if record.version else "rhulsv"
    loss = f" and the {p.loss} loss" if SETTINGS["loss"].applies(p) and p.loss != "logistic" else ""
    loss += ", under an L1 penalty," * (p.penalty == "l1")
    sentences = [f"{task} with {kernel}{loss} was trained{rows} with {program} ({values})."]
    if machine.reading_layout.has_text:
        is_scored = isinstance(machine.transform[1], TextScores)
        ratios = " and by their log-count ratios" * (p.kernel == "linear" and machine.classes is not None)
        then = ", and reduced to the scores of a cross-fitted ridge regression" if is_scored else ratios
        sentences.append(f"The n-grams of free text were weighted by TF-IDF{then}.")
    if p.kernel_type.takes_attributes and (machine.learned or not machine.reading_layout.has_text):
        into_range = f"were scaled to lie between {p.scale_lower:g} and {p.scale_upper:g}"
        sentences.append(
            f"Attributes {SCALINGS.get(p.scaling, into_range if machine.scaling else f'had {p.scaling} scaling')}."
        )
    if p.kernel_type.structure == "sequences":
        places = (
            "at the same places only" if p.aligned else "on both strands" if p.alphabet == "dna" else "at any place"
        )
        sentences.append(f"The k-mers of {TITLES[p.alphabet]} sequences were matched {places}.")
    if len(machine.biases) > 1:
        scheme = "each pair of classes" if machine.one_vs_one else "each class against the rest"
        scheme = "each class, and all were trained together (Crammer and Singer)" if p.is_crammer_singer else scheme
        sentences.append(f"There is a classifier for {scheme}.")
    if p.class_weight is not None:
        sentences.append(
            "Classes were weighted" + (" inversely to their sizes." if p.class_weight == "balanced" else ".")
        )
    if isinstance(machine.rule, Regression) and machine.rule.log_shift is not None:
        sentences.append("The target was learnt on a log scale, in whose units epsilon is.")
    if record.tuned:
        tried = count_of(record.settings_tried, "setting")
        sentences.append(f"A search of {tried} on held-out training rows chose {_in_words(record.tuned)}.")
    if p.loss == "logistic":
        sentences.append(
            "Probabilities are the model's own" + ", corrected for the class weights" * bool(p.class_weight) + "."
        )
    elif machine.calibration is not None and p.is_crammer_singer and len(machine.biases) > 1:
        sentences.append("Probabilities come from temperature scaling of cross-validated scores.")
    elif machine.classes is not None and machine.calibration is not None:
        sentences.append("Probabilities come from Platt scaling of cross-validated scores.")
    if isinstance(machine.rule, Regression) and machine.rule.errors is not None:
        sentences.append("Prediction intervals are conformal, from the errors on held-out rows.")
    if machine.functions.expansion is None:
        sentences.append("The machine keeps its weights, and no support vectors.")
    elif machine.is_restricted:
        landmarks = count_of(len(machine.support), "training row")
        sentences.append(f"The decision function was restricted to the span of {landmarks} (the Nystroem method).")
    else:
        sentences.append(f"The machine has {count_of(len(machine.support), 'support vector')}.")
    return " ".join(sentences)


def _in_words(names: tuple[str, ...]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
