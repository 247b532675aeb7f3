"""From the caller's arrays to `Examples`: checking them, choosing the kind of machine, and fitting the transform."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.data.dataset import FILE_ORDER
from rhulsv.data.domain import check_domain
from rhulsv.data.labels import as_labels, as_targets, choose_machine, class_codes, encode_classes, find_class, listed
from rhulsv.data.layout import Layout
from rhulsv.data.matrix import as_groups, as_matrix, as_weights, one_a_row
from rhulsv.errors import InputError
from rhulsv.kernels.held import Subset
from rhulsv.kernels.kernel import Kernel
from rhulsv.models.steps.learned import LearnedScaling
from rhulsv.models.steps.robust import RobustScaling
from rhulsv.models.steps.scaling import Scaling
from rhulsv.models.steps.sequences import SequencesFirst
from rhulsv.models.steps.step import Step, through
from rhulsv.models.steps.text_scores import TextScores
from rhulsv.models.steps.tfidf import TermWeights
from rhulsv.models.steps.width import Width
from rhulsv.parameters import rules
from rhulsv.parameters.kernels import Domain
from rhulsv.parameters.schema import SETTINGS, Parameters
from rhulsv.runtime.resources import Resources
from rhulsv.training.deferred import DeferredRows, can_defer
from rhulsv.training.examples import Examples
from rhulsv.training.given import Given
from rhulsv.training.landmarks import is_restricted
from rhulsv.training.sampling import LARGE_SAMPLE, SMALL_SAMPLE, sampled
from rhulsv.training.structures import with_suited_kernel

# The parameters that `prepare` and `transformed` depend on.
OF_THE_SCALING = {"scaling", "scale_lower", "scale_upper", "target_scale"}
OF_THE_EXAMPLES = OF_THE_SCALING | {"machine", "kernel", "bias", "class_weight", "continuous_classes"}


def as_arrays(X: Any, y: Any, sample_weight: Any) -> tuple[Matrix, Any, Array]:
    """Return the rows, their labels unless y is None, and their weights. Only the weights are sure to be a copy."""
    X = as_matrix(X)
    weights = as_weights(sample_weight, rows := X.shape[0])
    labels = None if y is None else one_a_row(as_labels(y), rows, "label")
    return X, labels, np.ones(rows) if weights is None else weights.copy()


def prepare(given: Given, parameters: Parameters, changing: bool = False) -> tuple[Examples, Parameters]:
    """Return the examples, not yet transformed, and the parameters with the kind of machine chosen.

    While rows are `changing`, class_weight may name a class that is not there just now.
    """
    X, y, weights = as_arrays(given.X, None if parameters.machine == "novelty" else given.y, given.weights)
    rows, groups, layout = X.shape[0], given.groups, given.layout
    if 0 in X.shape:
        raise InputError(f"There is nothing to train on: the data have {rows} rows of {X.shape[1]} attributes.")
    if layout is not None and layout.width != X.shape[1] and layout.format != "tu":
        raise InputError(f"The layout is of {layout.width} attributes, but X has {X.shape[1]}.")
    parameters = with_suited_kernel(parameters, X)
    Kernel.kind_of(parameters).check(X)
    if y is not None and isinstance(parameters.class_weight, dict) and parameters.machine != "regression":
        _drop_weightless_classes(y, weights, parameters.class_weight, must_exist=not changing)
    parameters = parameters.trusting(machine=choose_machine(y if y is None else y[weights > 0], parameters))
    rules.check(parameters)
    parameters = rules.implied(parameters)

    classes = None
    if y is None:
        y = np.zeros(rows)
    elif parameters.machine == "regression":
        y = as_targets(y).copy()
    else:
        classes, y = _classes(y, weights, parameters)
    groups = as_groups(groups, rows)
    width = Width.of_training(X.shape[1], parameters.kernel_type)
    times = np.arange(rows) if parameters.order == FILE_ORDER and given.times is None else given.times
    is_ordered = parameters.order is not None and times is not None
    return Examples(X, y, weights, classes, (width,), groups, layout, times=times, is_ordered=is_ordered), parameters


def steps_of(parameters: Parameters, layout: Layout | None = None) -> tuple[type[Step], ...]:
    """Return the classes of the steps that `scaling` names, in order, after any that text needs."""
    if parameters.kernel_type.structure == "sequences":
        return (SequencesFirst,)
    last = Step.BY_SCALING.get("learned" if parameters.kernel == "blend" else parameters.scaling, Scaling)
    if layout is None or not layout.has_text:
        return (*last.follows, last)
    has_scores = parameters.kernel != "linear" and parameters.machine != "novelty" and len(layout.placed()) > 1
    if has_scores or last is LearnedScaling:
        return (TextScores, *last.follows, last)
    return (TermWeights,) if last in (Scaling, RobustScaling) else (TermWeights, *last.follows, last)


def reads_labels(parameters: Parameters, layout: Layout | None = None) -> bool:
    """Tell whether the transform learns from the labels, and so must not be fitted on rows that are to be scored."""
    return any(kind.reads_labels for kind in steps_of(parameters, layout))


def transformed(
    examples: Examples, parameters: Parameters, resources: Resources, like: Examples | None = None
) -> Examples:
    """Return the examples as the kernel sees them. The steps are fitted afresh, or else are those of `like`.

    For landmarks, robust and learned scales are fitted to a sample of a large table, as they must be on shards.
    """
    is_large = isinstance(parameters.landmarks, int) and np.count_nonzero(examples.weights) > SMALL_SAMPLE
    if like is None and is_large and not examples.has_text and RobustScaling in steps_of(parameters):
        sample = examples.take(sampled(examples, parameters, LARGE_SAMPLE), parameters)
        like = _after_steps(sample, parameters, resources, None)
    return _after_steps(examples, parameters, resources, like)


def _after_steps(examples: Examples, parameters: Parameters, resources: Resources, like: Examples | None) -> Examples:
    if parameters.target_scale == "log" and parameters.machine == "regression":
        examples = examples.on_log_scale()
    if like:
        steps, may_defer = like.transform[1:], is_restricted(parameters, examples) and can_defer(examples.X, parameters)
        X = DeferredRows.of(examples.X, steps) if may_defer else through(steps, examples.X)
        examples = replace(examples, X=X, transform=(*examples.transform, *steps))
    layout = examples.layout
    for kind in () if like else steps_of(parameters, layout):
        known = examples.scaling if kind is Scaling else None
        step = known or kind.fit(examples.seen_as(examples.X, layout), parameters, resources)
        examples, layout = examples.through(step), step.layout_after(layout)
    if parameters.kernel_type.domain != Domain():
        check_domain(examples.X if examples.weights.all() else examples.X[examples.weights > 0], parameters.kernel_type)
    return replace(examples, part=Subset.of(examples.X)) if parameters.kernel_type.structure else examples


def warn_of_unused(keywords: Collection[str], p: Parameters, is_frame: bool = False) -> None:
    """Warn a caller in Python, who sees no report, of keywords that have no effect."""
    of_files = [name for name in keywords if SETTINGS[name].section == "columns" and getattr(p, name)]
    for name in () if is_frame else of_files:
        if (name, p.order) != ("order", FILE_ORDER):
            warnings.warn(f"{name} has no effect on arrays. Give it to rhulsv.read.", stacklevel=3)
    for name in rules.unused(p) if keywords else ():
        if name in keywords:
            warnings.warn(f"{name} is set, but has no effect on this machine.", stacklevel=3)


def _drop_weightless_classes(labels: Array, weights: Array, table: dict[str, float], must_exist: bool) -> None:
    distinct = np.unique(labels)
    for label, weight in table.items():
        code = find_class(label, distinct) if must_exist else class_codes([label], distinct)[0]
        if code >= 0 and not weight:
            weights[labels == distinct[code]] = 0


def _classes(labels: Array, weights: Array, parameters: Parameters) -> tuple[Array, Array]:
    codes = np.full(len(labels), -1)
    classes, codes[weights > 0] = encode_classes(labels[weights > 0])
    if parameters.continuous_classes and (
        classes.dtype.kind not in "iuf" or classes[0] % 1 or (np.diff(classes) != 1).any()
    ):
        raise InputError(
            f"continuous_classes promises consecutive whole numbers, but the classes are {listed(classes)}. "
            "Set continuous_classes = false."
        )
    return classes, codes
