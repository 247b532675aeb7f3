"""Classes by scikit-learn's rules: every label in y is one, even a date, or one whose rows have no weight."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from rhulsv.arrays import Array, Matrix
from rhulsv.data.labels import as_labels, balanced_factors, class_codes
from rhulsv.data.matrix import as_matrix
from rhulsv.models.machine import Machine
from rhulsv.parameters.schema import Parameters
from rhulsv.training.absent import SURE, constant_machine, with_classes
from rhulsv.tuning.training import train


def are_text(labels: Array) -> bool:
    return labels.dtype.kind == "U" or (labels.dtype.kind == "O" and set(map(type, labels)) == {str})


def weighted_classes(class_weight: Any, y: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return the classes, their weights by scikit-learn's rules, and the rows' weights."""
    if (y.dtype.kind == "O" and not are_text(y)) or (y.dtype.kind == "f" and (y % 1).any()):
        check_classification_targets(y)  # the others pass, and the check is slow
    classes = np.unique(y)
    factors = np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        factors = balanced_factors(np.bincount(np.searchsorted(classes, y), weights))
    elif class_weight is not None:
        if y.dtype.kind in "mM" and isinstance(class_weight, dict):
            class_weight = {int(_plain(np.array(label, y.dtype))): factor for label, factor in class_weight.items()}
        factors = compute_class_weight(class_weight, classes=_plain(classes), y=_plain(y))
    return classes, factors, weights


def class_settings(classes: Array, factors: Array) -> dict[str, Any]:
    """Return the parameters of a machine for these classes and their weights."""
    table = None if (factors == 1).all() else dict(zip(_plain(classes).tolist(), factors, strict=True))
    return {"machine": "pattern" if len(classes) == 2 else "multiclass", "class_weight": table}


def train_classes(X: Matrix, y: Array, weights: Array, start: Any, parameters: Parameters, **extra: Any) -> Machine:
    """Do as `train`, but keep a place in the machine for each class that has no weight."""
    y, table = _plain(y), parameters.class_weight or {}
    if weights.all() and all(table.values()):
        return train(X, y, weights, start=start, parameters=parameters, **extra)
    classes, codes = np.unique(as_labels(y), return_inverse=True)
    has_weight = np.bincount(codes, weights) > 0
    if weightless := [label for label, factor in table.items() if not factor]:
        has_weight[class_codes(weightless, classes)] = False
    if has_weight.sum() == 1 < len(classes):
        machine = constant_machine(as_matrix(X), classes[has_weight], parameters.changed(**extra))
    else:
        machine = train(X, y, weights, start=start, parameters=parameters, **extra)
    return with_classes(machine, classes, SURE if parameters.loss == "logistic" else 1)  # its scores are log odds


def _plain(labels: Array) -> Array:
    """Return labels that a machine can hold, in the same order. Dates and durations become counts of their unit."""
    return labels.astype(np.int64) if labels.dtype.kind in "mM" else labels
