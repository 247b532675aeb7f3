"""Labels as classes or as targets, and the kind of machine that they call for."""

import math
from decimal import Decimal, InvalidOperation
from numbers import Real
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.limits import MAX_CLASSES
from rhulsv.data.matrix import as_numbers, as_vector
from rhulsv.errors import Ambiguous, InputError
from rhulsv.parameters.schema import Parameters

SURELY_CLASSES = 10
"""So few distinct whole numbers are classes."""
SURELY_TARGETS = 1_000
"""More distinct numbers than this are targets."""
LONE_SHARE = 0.1
"""Whole numbers are targets if more than this share of them occur only once."""
REGRESSION_METRICS = ("mse", "mae", "r2")
LABELS_SHOWN = 10
LONGEST_WHOLE_FLOAT = 1e16


def choose_machine(y: Any, parameters: Parameters) -> str:
    """Return the kind of machine that these labels call for: pattern, multiclass, regression or novelty."""
    if parameters.machine == "novelty":
        return "novelty"
    if y is None:
        raise InputError("The data have no labels. Give labels, or set machine = novelty to look for outliers.")
    if parameters.machine in ("regression", "multiclass"):
        return parameters.machine
    distinct, counts = np.unique(as_labels(y), return_counts=True)
    if parameters.machine == "pattern" and len(distinct) > 2:
        raise InputError(
            f"Pattern recognition takes two classes, but there are {len(distinct):,} labels ({listed(distinct)}). "
            "Set machine = multiclass, or machine = regression if they are amounts."
        )
    if _are_targets(distinct, counts, parameters):
        return "regression"
    return "multiclass" if len(distinct) > 2 else "pattern"


def may_be_targets(y: Array, parameters: Parameters) -> bool:
    """Tell whether the labels are amounts, or could yet be declared to be."""
    if y.dtype.kind not in "iuf" or parameters.machine not in ("auto", "regression") or np.isnan(y).any():
        return False
    try:
        return choose_machine(y, parameters) == "regression"
    except Ambiguous:
        return True


def _are_targets(distinct: Array, counts: Array, parameters: Parameters) -> bool:
    if distinct.dtype.kind not in "iuf" or len(distinct) <= 2 or parameters.class_weight is not None:
        return False
    has_fractions, are_few = bool((distinct % 1 != 0).any()), len(distinct) <= SURELY_CLASSES
    if are_few and not has_fractions:
        return False
    if len(distinct) > SURELY_TARGETS or (has_fractions and not are_few):
        return True
    if (
        parameters.epsilon not in ("auto", "scale")
        or parameters.target_scale == "log"
        or parameters.metric in REGRESSION_METRICS
    ):
        return True
    if parameters.metric != "auto" or parameters.continuous_classes or parameters.multiclass_method != 1:
        return False
    if parameters.loss == "logistic":
        return False
    lone = np.count_nonzero(counts == 1)  # nobody collects many classes of one row each
    if lone == len(distinct) or lone > max(SURELY_CLASSES, LONE_SHARE * len(distinct)):
        return True
    raise Ambiguous(
        f"The labels are {len(distinct)} {'numbers' if has_fractions else 'whole numbers'} from "
        f"{label_text(distinct[0])} to {label_text(distinct[-1])}, which could be classes or amounts. "
        "Set machine = multiclass or machine = regression.",
        "machine",
        ("multiclass", "regression"),
    )


def positive_class(classes: Array, sizes: Array, parameters: Parameters) -> int | None:
    """Return the code of the class named by `positive`; else, of two training classes, +1 or the rarer."""
    if parameters.positive is not None:
        return find_class(parameters.positive, classes)
    if len(classes) != 2:
        return None
    plus_one = int(class_codes(["1"], classes)[0])
    return plus_one if plus_one >= 0 else int(sizes[1] <= sizes[0])


def balanced_factors(sizes: Array) -> Array:
    """Return the factors that give classes of these sizes equal weight. An empty class keeps a factor of 1."""
    return np.divide(sizes.sum() / np.count_nonzero(sizes), sizes, out=np.ones(len(sizes)), where=sizes > 0)


def as_labels(y: Any) -> Array:
    """Return a plain array of numbers, booleans or text, with none missing."""
    labels = as_vector(y, "y")
    if labels.dtype.kind in "OT":
        items = labels.tolist()
        for row, item in enumerate(items):
            if not isinstance(item, str | Real | np.bool_) or item != item:
                raise InputError(f"The label of row {row + 1} is {item!r}. Give it a label, or leave the row out.")
        labels = np.array(items)
    if labels.dtype.kind == "f":
        as_numbers(labels, "y")
    if labels.dtype.kind not in "biufUS":
        raise InputError(f"Unknown label type {labels.dtype}. Give numbers or text.")
    return labels


def as_targets(y: Any) -> Array:
    return as_numbers(y, "y")


def encode_classes(y: Any) -> tuple[Array, Array]:
    """Return the sorted classes, and each row's position among them."""
    classes, codes = np.unique(as_labels(y), return_inverse=True)
    if len(classes) == 0:
        raise InputError("There are no rows to train on.")
    if len(classes) == 1:
        raise InputError(
            f"There is only one class, {label_text(classes[0])}, and classification needs two. "
            "Add examples of another class, or set machine = novelty."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"There are {len(classes):,} distinct labels; the limit is {MAX_CLASSES:,} classes. "
            "If they are amounts, set machine = regression; otherwise check which column is the label."
        )
    return classes, codes


def class_codes(y: Any, classes: Array) -> Array:
    """Return each label's position in `classes`, or -1. A label that is not there as spelt is matched by meaning."""
    labels = as_labels(y)
    distinct = np.unique(labels)
    exact = {label: code for code, label in enumerate(classes.tolist())}
    loose = {_meaning(label): code for label, code in exact.items()}
    codes = [exact[label] if label in exact else loose.get(_meaning(label), -1) for label in distinct.tolist()]
    return np.array(codes, dtype=np.intp)[np.searchsorted(distinct, labels)]


def find_class(label: str, classes: Array) -> int:
    """Return the position of the class that a user named."""
    code = int(class_codes([label], classes)[0])
    if code < 0:
        raise InputError(f"There is no class {label!r}. The classes are {listed(classes)}.")
    return code


def label_text(label: Any) -> str:
    if isinstance(label, float | np.floating) and label.is_integer() and math.fabs(label) < LONGEST_WHOLE_FLOAT:
        return str(int(label))
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label)


def listed(labels: Any) -> str:
    """Return the first few labels or names, joined by commas for a message."""
    return ", ".join(map(label_text, labels[:LABELS_SHOWN])) + (", ..." if len(labels) > LABELS_SHOWN else "")


def _meaning(label: Any) -> Decimal | str:
    """Return a key that is equal for equal numbers, and for texts that differ only in case and outer spaces."""
    text = label_text(label).strip().casefold()
    try:
        number = Decimal({"true": "1", "false": "0"}.get(text, text))
    except InvalidOperation:
        return text
    return number if number.is_finite() else text
