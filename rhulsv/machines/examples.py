"""The training examples, checked and scaled, and the parameters that are settled by looking at them."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix, is_sparse
from rhulsv.data.domain import check_domain
from rhulsv.data.labels import as_labels, as_targets, choose_machine, encode_classes, find_class, listed
from rhulsv.data.matrix import as_matrix, as_weights, variance
from rhulsv.data.scaling import Scaling
from rhulsv.errors import InputError
from rhulsv.kernels.kernel import centre
from rhulsv.parameters import rules
from rhulsv.parameters.schema import Parameters

USUAL_C = 1.0
USUAL_NU = 0.5
FAR_FROM_ORIGIN = 100  # times the spread of the data
EPSILON_SHARE = 0.1  # of the targets' standard deviation


@dataclass(frozen=True)
class Examples:
    """All of the caller's rows, in the caller's order. Those of weight 0 stay, but take no part in training."""

    X: Matrix
    """Scaled."""
    y: Array
    """Positions in `classes` (-1 at weight 0), or targets, or zeros for novelty detection."""
    weights: Array
    classes: Array | None
    scaling: Scaling

    def costs(self, parameters: Parameters) -> Array:
        """Each row's weight times its class's."""
        table = parameters.class_weight
        if table is None or self.classes is None:
            return self.weights
        factors = np.ones(len(self.classes))
        if table == "balanced":
            totals = np.bincount(self.y.clip(0), self.weights, len(self.classes))
            np.divide(totals.sum() / np.count_nonzero(totals), totals, out=factors, where=totals > 0)
        else:
            for label, weight in table.items():
                factors[find_class(label, self.classes)] = weight
        return self.weights * factors[self.y]


def prepare(X: Any, y: Any, sample_weight: Any, parameters: Parameters) -> tuple[Examples, Parameters]:
    """The examples, and the parameters with the kind of machine chosen."""
    X = as_matrix(X)
    rows = X.shape[0]
    if 0 in X.shape:
        raise InputError(f"There is nothing to train on: the data have {rows} rows of {X.shape[1]} attributes.")
    if parameters.kernel == "precomputed" and rows != X.shape[1]:
        raise InputError(f"A precomputed kernel matrix must be square, but this one is {rows} x {X.shape[1]}.")
    weights = as_weights(sample_weight, rows)
    weights = np.ones(rows) if weights is None else weights.copy()
    y = None if y is None or parameters.machine == "novelty" else as_labels(y)
    if y is not None and len(y) != rows:
        raise InputError(f"There are {len(y):,} labels for {rows:,} rows. Give one label a row.")
    parameters = replace(parameters, machine=choose_machine(y if y is None else y[weights > 0], parameters))
    rules.check(parameters)

    classes = None
    if y is None:
        y = np.zeros(rows)
    elif parameters.machine == "regression":
        y = as_targets(y).copy()
    else:
        classes, y = _classes(y, weights, parameters)
    scaling = Scaling.fit(X, parameters, None if sample_weight is None else weights)
    if parameters.kernel == "linear" and parameters.bias == "free" and parameters.machine != "novelty":
        scaling = _near_origin(X) if scaling.method == "none" else scaling
    X = scaling.apply(X)
    check_domain(X if weights.all() else X[weights > 0], parameters.kernel_type)
    return Examples(X, y, weights, classes, scaling), parameters


def _near_origin(X: Matrix) -> Scaling:
    """A linear machine with a free bias does not depend on the origin, but far from it dot products lose digits."""
    if is_sparse(X):
        return Scaling()
    origin = centre(X)
    far = np.abs(origin) > FAR_FROM_ORIGIN * (np.ptp(X, axis=0).max() or math.inf)
    return Scaling(factor=np.ones(len(origin)), shift=-origin * far) if far.any() else Scaling()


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


def settled(parameters: Parameters, examples: Examples) -> Parameters:
    """The parameters with a number for each word that this machine needs. `tune` gets the usual value."""
    p, kernel, X = parameters, parameters.kernel_type, examples.X
    numbers: dict[str, Any] = {}
    if p.C == "tune" and "C" not in rules.unused(replace(p, C=USUAL_C)):
        numbers["C"] = USUAL_C
    if p.nu is None and p.machine == "novelty":
        numbers["nu"] = USUAL_NU
    if p.epsilon == "scale" and p.machine == "regression" and p.nu is None:
        numbers["epsilon"] = EPSILON_SHARE * math.sqrt(variance(examples.y[:, None], examples.weights))
    if "gamma" in kernel.parameters and isinstance(p.gamma, str):
        numbers["gamma"] = kernel.usual_gamma or 1 / (X.shape[1] * variance(X, examples.weights) or 1)
    if "coef0" in kernel.parameters and p.coef0 is None:
        numbers["coef0"] = float(kernel.usual_coef0)
    if kernel.uses_length_scales:
        if p.length_scales is None:
            numbers["length_scales"] = (math.sqrt(X.shape[1] * variance(X, examples.weights) / 2) or 1.0,)
        elif len(p.length_scales) not in (1, X.shape[1]):
            raise InputError(
                f"There are {len(p.length_scales)} length scales for {X.shape[1]} attributes. "
                "Give one for each attribute, or one for all."
            )
    return replace(p, **numbers)
