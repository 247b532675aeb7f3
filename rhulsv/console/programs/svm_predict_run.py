"""What svm-predict and liblinear-predict do once their command lines are understood."""

import os
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.console.programs.libsvm_results import accuracy, labels_of, laplace_lines, regression_scores
from rhulsv.console.terminal import DONE, show
from rhulsv.data.labels import label_text
from rhulsv.data.reading import read_chunks
from rhulsv.errors import InputError
from rhulsv.models.formats import liblinear
from rhulsv.models.formats.libsvm import AS_WRITTEN, is_model_file, reading
from rhulsv.models.machine import Machine
from rhulsv.models.probabilities import LEAST_PAIRWISE
from rhulsv.runtime.saving import replacing


class Family(NamedTuple):
    """All in which the two programs differ."""

    name: str
    is_model_file: Callable[[str], bool]
    read: Callable[[str], Machine]
    no_probabilities: str


LIBSVM = Family(
    "LIBSVM",
    is_model_file,
    partial(reading.read, like=AS_WRITTEN),
    "This model has no probabilities. Train it with -b 1, or predict without.",
)
LIBLINEAR = Family(
    "LIBLINEAR",
    liblinear.is_model_file,
    liblinear.read,
    "Only logistic regression has probabilities. Train with -s 0, 6 or 7, or leave -b out.",
)


def predict_and_report(options: Namespace, family: Family) -> int:
    machine, is_libsvm = _model(options.model, options.probability, family), family is LIBSVM
    (y, predicted), lines = _write_predictions(options, machine), []
    if is_libsvm and machine.calibration is not None and not options.probability:
        lines.append("Model supports probability estimates, but disabled in prediction.")
    if machine.parameters.machine == "regression":
        lines += laplace_lines(f"{machine.laplace_scale:g}") if options.probability else []
        lines += [f"{score} (regression)" for score in regression_scores(y, predicted)]
    else:
        counts = f"{np.count_nonzero(y == predicted)}/{len(y)}"
        lines.append(f"{accuracy(y, predicted)} ({counts})" + " (classification)" * is_libsvm)
    if not options.quiet:
        show(lines)
    return DONE


def _write_predictions(options: Namespace, machine: Machine) -> tuple[Array, Array]:
    """Write a line of output for each row of the test file, and return the rows' labels and predictions."""
    assert machine.layout
    regression = machine.parameters.machine == "regression"
    with_chances, truths, predictions = options.probability and not regression, [], [np.zeros(0)]
    with replacing(options.output, "w") as file:
        if with_chances:
            file.write(_heading(machine))
        for piece in read_chunks(options.test, format="libsvm", like=machine.layout):
            truths.append(labels_of(piece))
            if len(truths[-1]):
                predictions.append((_write_chances if with_chances else _write_plain)(file, machine, piece.X))
    return np.concatenate(truths), np.concatenate(predictions)


def _model(path: str, probability: bool, family: Family) -> Machine:
    if os.path.isfile(path) and os.access(path, os.R_OK) and not family.is_model_file(path):
        remedy = "The order is TEST MODEL OUTPUT. For a machine that sv saved, or another kind of model, use loadsv."
        raise InputError(f"This is not a {family.name} model. {remedy}", path)
    machine = family.read(path)
    if probability and machine.calibration is None:
        raise InputError(family.no_probabilities, path)
    return machine


def _heading(machine: Machine) -> str:
    if machine.classes is None:
        return "label normal outlier\n"
    return f"labels {' '.join(map(label_text, machine.classes))}\n"


def _write_plain(file: IO[str], machine: Machine, X: Matrix) -> Array:
    predicted = machine.predict(X)
    file.write("%.17g\n" * len(predicted) % tuple(predicted.tolist()))
    return predicted


def _write_chances(file: IO[str], machine: Machine, X: Matrix) -> Array:
    """Here alone, as in LIBSVM, the most probable class is the prediction."""
    chances = machine.predict_proba(X)
    if machine.classes is None:
        predicted, chances = machine.predict(X), chances[:, ::-1]
    else:
        predicted = machine.classes[chances.argmax(axis=1)]
        if len(machine.classes) == 2 and machine.parameters.loss != "logistic":
            chances = chances.clip(LEAST_PAIRWISE, 1 - LEAST_PAIRWISE)
    np.savetxt(file, np.column_stack([predicted, chances]), "%d" + " %g" * chances.shape[1])
    return predicted
