"""What svm-train and liblinear-train share: their training file, its classes, and the lines of `-v`."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from rhulsv.arrays import Array, widened
from rhulsv.console.programs.libsvm_results import accuracy, labels_of, regression_scores
from rhulsv.console.terminal import note
from rhulsv.data.dataset import Dataset
from rhulsv.data.labels import label_text, listed
from rhulsv.data.reading import read
from rhulsv.errors import InputError
from rhulsv.models.formats.libsvm.writing import fit_for_labels


def training_data(path: str, kernel: str) -> tuple[Dataset, Array]:
    """Return a training file's rows, which have at least one attribute, and their labels."""
    data = read(path, format="libsvm", missing="none", kernel=kernel)
    note(*data.notes)
    if not len(y := labels_of(data)):
        raise InputError("There are no rows to train on.", path)
    return replace(data, X=widened(data.X, 1), y=y), y


def classes_in_order(data: Dataset, program: str, regression: str) -> Array:
    """Return the classes as a model lists them, where the first wins a tie: as they first appear, but +1 before -1.

    `regression` is the program's flag for it, in case the labels are no classes.
    """
    classes, first_seen = np.unique(labels_of(data), return_index=True)
    if not fit_for_labels(classes):
        cause = f"{program}'s classes are whole numbers of 32 bits, but the labels are {listed(classes)}."
        raise InputError(f"{cause} Give {regression} for regression, or use `sv`, which takes any labels.", data.path)
    return classes[::-1] if classes.tolist() == [-1, 1] else classes[np.argsort(first_seen)]


def class_factors(options: Namespace, classes: Array | None) -> dict[float, float]:
    """Return what `-w` multiplies C by, for each class that it names."""
    table: dict[float, float] = {}
    for label, factor in options.weights:
        if classes is None or label not in classes:
            note(f"-w{label_text(label)} has no effect: there is no class {label_text(label)}.")
        else:
            table[label] = table.get(label, 1) * factor
    return table


def validation_lines(y: Array, predicted: Array, machine: str, folds: int) -> list[str]:
    """Return the result of `-v` for a kind of machine."""
    if folds > len(y):
        note(f"There are only {len(y)} rows, so each is a fold.")
    scores = regression_scores(y, predicted) if machine == "regression" else [accuracy(y, predicted)]
    return [f"Cross Validation {score}" for score in scores]
