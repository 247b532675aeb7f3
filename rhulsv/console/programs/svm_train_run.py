"""What svm-train does once its command line is understood."""

import math
from argparse import Namespace
from dataclasses import replace

import numpy as np

from rhulsv.arrays import Array
from rhulsv.console.programs.libsvm_training import class_factors, classes_in_order, training_data, validation_lines
from rhulsv.console.programs.svm_train_report import report, solver_reports
from rhulsv.console.progress import compiling_noted, progress_bar
from rhulsv.console.terminal import exit_status, note, show
from rhulsv.data.dataset import Dataset
from rhulsv.data.labels import label_text
from rhulsv.errors import InputError
from rhulsv.models.formats.libsvm import KERNEL_PARAMETERS, KERNEL_TYPES, SVM_TYPES, writing
from rhulsv.parameters.schema import USUAL, Parameters
from rhulsv.solvers.certificate import Status
from rhulsv.training.absent import constant_machine, with_classes
from rhulsv.training.assembly import ADVICE, rule_for
from rhulsv.training.given import Given
from rhulsv.tuning.training import Request
from rhulsv.tuning.validation import Scheme, validate

SETTINGS = {
    "c_svc": ("multiclass", "C"),
    "nu_svc": ("multiclass", "nu"),
    "one_class": ("novelty", "nu"),
    "epsilon_svr": ("regression", "C", "epsilon"),
    "nu_svr": ("regression", "C", "nu"),
}
"""Each type's machine, and the flags that it heeds."""


def train_and_report(options: Namespace) -> int:
    data, y = training_data(options.train, list(KERNEL_TYPES)[options.kernel_type])
    has_classes = SETTINGS[SVM_TYPES[options.svm_type]][0] == "multiclass"
    classes = classes_in_order(data, "LIBSVM", "-s 3") if has_classes else None
    p = _parameters(options, data, classes)
    with compiling_noted(options.quiet), progress_bar(options.quiet) as progress:
        only = _only_class(classes, p)
        request = None if only is not None else _reordered(Request.of(Given.of_file(data), p, progress), classes)
        if options.folds:
            scheme = Scheme(options.folds)
            predicted, status = _held_out(request, scheme) if request else (np.full(len(y), only), Status.OPTIMAL)
            lines = validation_lines(y, predicted, p.machine, options.folds)
            notes = [*filter(None, [ADVICE.get(status)])]
        else:
            machine = request.train().machine if request else constant_machine(data.X, np.array([only]), p)
            margin = 1 if p.probability else math.inf  # from an infinite rho, LIBSVM's probabilities are not numbers
            model = machine if classes is None else with_classes(machine, classes, margin)
            writing.write(options.model, model)
            solved = solver_reports(machine, request.examples, data.X) if request else iter(())
            lines = [] if options.quiet else list(report(model, machine.classes, solved))
            status, notes = Status(machine.status), list(machine.notes)
    show(lines)
    note(*notes)
    return exit_status(status)


def _parameters(options: Namespace, data: Dataset, classes: Array | None) -> Parameters:
    kernel, (machine, *heeded) = list(KERNEL_TYPES)[options.kernel_type], SETTINGS[SVM_TYPES[options.svm_type]]
    largest_index = data.X.shape[1] - (data.layout.index_base == 0)
    given = vars(options) | {"gamma": options.gamma or 1 / max(1, largest_index)}
    if "C" in heeded and options.C <= 0:  # to rhulsv, 0 would mean no bound
        raise InputError(f"-c cannot be {options.C:g}. Give a number above 0.")
    return Parameters(**USUAL).changed(
        machine=machine,
        kernel=kernel,
        scaling="none",
        tolerance=options.tolerance,
        memory_mb=options.megabytes,
        probability=bool(options.probability),
        class_weight=_class_weights(options, classes) or None,
        **{name: given[name] for name in (*heeded, *KERNEL_PARAMETERS.get(kernel, ()))},
    )


def _class_weights(options: Namespace, classes: Array | None) -> dict[str, float]:
    if SVM_TYPES[options.svm_type] == "c_svc":
        return {label_text(label): factor for label, factor in class_factors(options, classes).items()}
    for label, _ in options.weights:
        note(f"-w{label_text(label)} has no effect: as in LIBSVM, only -s 0 has class weights.")
    return {}


def _only_class(classes: Array | None, p: Parameters) -> float | None:
    """Return the one class that is left if all others have weight 0. There is then nothing to train."""
    if classes is None or len(classes) == 1 or not p.class_weight:
        return None
    left = [label for label in classes.tolist() if p.class_weight.get(label_text(label), 1)]
    return left[0] if len(left) == 1 else None


def _reordered(request: Request, classes: Array | None) -> Request:
    """Put those of a request's classes that have weight in the order that they have among all."""
    examples = request.examples
    if classes is None or examples.classes is None:
        return request
    order = np.searchsorted(examples.classes, classes[np.isin(classes, examples.classes)])
    y = np.where(examples.weights > 0, np.argsort(order)[examples.y], examples.y)
    return replace(request, examples=replace(examples, classes=examples.classes[order], y=y))


def _held_out(request: Request, scheme: Scheme) -> tuple[Array, Status]:
    """Return each row's prediction when its fold is left out.

    Those of a class of weight 0 are NaN, and so count as errors.
    """
    p, classes = request.parameters, request.examples.classes
    can_tie = classes is not None and len(classes) > 2
    held = validate(request, scheme, with_scores=classes is not None and p.probability).held
    values = held.predicted
    if held.probabilities is not None:  # with -b 1, LIBSVM scores the most probable class
        values = held.probabilities.argmax(axis=1)
    elif can_tie:
        values = held.decisions.round().argmax(axis=1)  # whole votes, without the margins
    labels, predicted = rule_for(request.examples, p).labels, np.full(len(request.examples.y), np.nan)
    predicted[held.rows] = values if labels is None else labels[values]
    return predicted, Status(held.status)
