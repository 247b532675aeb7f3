"""The training examples, checked and scaled, and the parameters that are settled by looking at them."""

import math
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix, dense, is_sparse
from rhulsv.data.domain import check_domain
from rhulsv.data.labels import as_labels, as_targets, choose_machine, class_codes, encode_classes, find_class, listed
from rhulsv.data.matrix import as_matrix, as_vector, as_weights, one_a_row, variance
from rhulsv.data.scaling import Scaling
from rhulsv.errors import InputError
from rhulsv.kernels.kernel import Kernel, centre, some_rows
from rhulsv.parameters import rules
from rhulsv.parameters.schema import SETTINGS, Parameters

USUAL_C = 1.0
USUAL_NU = 0.5
FAR_FROM_ORIGIN = 100  # times the spread of the data
EPSILON_SHARE = 0.1  # of the targets' standard deviation
TARGET_STRATA = 10
PROBED_ROWS = 64
ALIKE = 1e-10  # kernel values this near each other, relative to their size, may differ by rounding alone
ASYMMETRY = 1e-3  # relative; more than rounding to a few digits leaves
# The parameters that `prepare` depends on.
OF_THE_SCALING = {"scaling", "scale_lower", "scale_upper"}
OF_THE_EXAMPLES = OF_THE_SCALING | {"machine", "kernel", "bias", "class_weight", "continuous_classes"}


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
    groups: Array | None = None
    """Rows with the same number here share a fold."""

    @property
    def class_sizes(self) -> Array | None:
        return None if self.classes is None else np.bincount(self.y.clip(0), self.weights, len(self.classes))

    @property
    def target_spread(self) -> float:
        return math.sqrt(variance(self.y[:, None], self.weights))

    def costs(self, parameters: Parameters) -> Array:
        """Each row's weight times its class's."""
        table = parameters.class_weight
        if table is None or self.classes is None:
            return self.weights
        factors, totals = np.ones(len(self.classes)), self.class_sizes
        assert totals is not None
        if table == "balanced":
            np.divide(totals.sum() / np.count_nonzero(totals), totals, out=factors, where=totals > 0)
        elif table:
            codes = class_codes(list(table), self.classes)
            factors[codes[codes >= 0]] = np.array(list(table.values()))[codes >= 0]
        return self.weights * factors[self.y]

    def probe(self, rows: Array, p: Parameters) -> Array:
        """The kernel matrix of a few of these rows."""
        rows = rows[:: 1 + len(rows) // PROBED_ROWS]
        X = self.X[rows]
        with np.errstate(all="ignore"):
            return dense(X[:, rows]).astype(float) if p.kernel == "precomputed" else Kernel.of(p).values(X, X)

    def kernel_unit(self, rows: Array, p: Parameters) -> float:
        """The variance of these rows in feature space, if that is below 1."""
        K = self.probe(rows, p)
        if not 0 < (largest := float(np.abs(K).max())) < math.inf:
            return 1.0
        spread = abs(float((K.diagonal() / largest).mean() - (K / largest).mean()))
        return min(largest * (spread if spread > ALIKE else 1), 1.0)

    def without(self, held: Array) -> "Examples":
        """With the rows in a mask at weight 0."""
        return replace(self, weights=np.where(held, 0, self.weights))

    def take(self, rows: Array, square: bool = False) -> "Examples":
        """Some of the rows. A precomputed kernel matrix must stay `square`."""
        X = self.X[rows][:, rows] if square else self.X[rows]
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, X=X, y=self.y[rows], weights=self.weights[rows], groups=groups)

    @cached_property
    def by_content(self) -> Array:
        """The rows of positive weight, in an order that does not depend on the caller's."""
        rows = np.flatnonzero(self.weights)
        direction = np.random.default_rng(0).random(self.X.shape[1]).astype(self.X.dtype)
        return rows[np.lexsort(((self.X @ direction)[rows], self.y[rows]))]

    @property
    def strata(self) -> Array:
        """For the rows `by_content`: the class, or the band that the target lies in."""
        count = len(self.by_content)
        return np.arange(count) * TARGET_STRATA // count if self.classes is None else self.y[self.by_content]

    def split(self, method: Callable[..., Array], size: float, seed: int) -> Array:
        """Each row's fold by a method of `data.folds`. Rows of weight 0 are in none."""
        rows, folds = self.by_content, np.full(len(self.y), -1)
        folds[rows] = method(self.strata, size, seed, None if self.groups is None else self.groups[rows])
        return folds


def prepare(
    X: Any,
    y: Any,
    sample_weight: Any,
    parameters: Parameters,
    groups: Any = None,
    scaling: Scaling | None = None,
    changing: bool = False,
) -> tuple[Examples, Parameters]:
    """The examples, and the parameters with the kind of machine chosen. The scaling is fitted unless it is given.

    While rows are `changing`, class_weight may name a class that is not there just now.
    """
    X = as_matrix(X)
    rows = X.shape[0]
    if 0 in X.shape:
        raise InputError(f"There is nothing to train on: the data have {rows} rows of {X.shape[1]} attributes.")
    if parameters.kernel == "precomputed" and rows != X.shape[1]:
        raise InputError(f"A precomputed kernel matrix must be square, but this one is {rows} x {X.shape[1]}.")
    weights = as_weights(sample_weight, rows)
    weights = np.ones(rows) if weights is None else weights.copy()
    y = None if y is None or parameters.machine == "novelty" else one_a_row(as_labels(y), rows, "label")
    if y is not None and isinstance(parameters.class_weight, dict) and parameters.machine != "regression":
        _drop_weightless_classes(y, weights, parameters.class_weight, must_exist=not changing)
    parameters = replace(parameters, machine=choose_machine(y if y is None else y[weights > 0], parameters))
    rules.check(parameters)

    classes = None
    if y is None:
        y = np.zeros(rows)
    elif parameters.machine == "regression":
        y = as_targets(y).copy()
    else:
        classes, y = _classes(y, weights, parameters)
    if groups is not None:
        groups = np.unique(one_a_row(as_vector(groups, "groups"), rows, "group"), return_inverse=True)[1]
    scaling = scaling or Scaling.fit(X, parameters, None if weights.min() == weights.max() else weights)
    if scaling.method == "none":
        movable = parameters.kernel == "linear" and parameters.bias == "free" and parameters.machine != "novelty"
        scaling = _near_origin(X) if movable else Scaling()
    X = scaling.apply(X)
    check_domain(X if weights.all() else X[weights > 0], parameters.kernel_type)
    if parameters.kernel == "precomputed":
        _check_symmetric(X)
    return Examples(X, y, weights, classes, scaling, groups), parameters


def _check_symmetric(K: Matrix) -> None:
    """Otherwise there is no objective, and training need never end. Two products tell without a transposed copy."""
    direction = np.random.default_rng(0).normal(size=K.shape[0]).astype(K.dtype)
    with np.errstate(all="ignore"):
        by_rows, by_columns = K @ direction, direction @ K
        if np.abs(by_rows - by_columns).max() > ASYMMETRY * np.abs(by_rows).max():
            raise InputError(
                "A precomputed kernel matrix must be symmetric, and this one is not. Put its columns in the order of "
                "its rows, or average it with its transpose."
            )


def warn_of_unused(keywords: Collection[str], p: Parameters) -> None:
    """For callers in Python, who see no report."""
    of_files = [name for name in keywords if SETTINGS[name].section == "columns" and getattr(p, name)]
    for name in of_files:
        warnings.warn(f"{name} has no effect on arrays. Give it to rhulsv.read.", stacklevel=3)
    for name in rules.unused(p):
        if name in keywords:
            warnings.warn(f"{name} is set, but has no effect on this machine.", stacklevel=3)


def _drop_weightless_classes(labels: Array, weights: Array, table: dict[str, float], must_exist: bool) -> None:
    distinct = np.unique(labels)
    for label, weight in table.items():
        code = find_class(label, distinct) if must_exist else class_codes([label], distinct)[0]
        if code >= 0 and not weight:
            weights[labels == distinct[code]] = 0


def _near_origin(X: Matrix) -> Scaling:
    """A linear machine with a free bias does not depend on the origin, but far from it dot products lose digits."""
    if is_sparse(X):
        return Scaling()
    origin = centre(X)
    far = np.abs(origin) > FAR_FROM_ORIGIN * (np.ptp(some_rows(X), axis=0).max() or math.inf)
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


def leaves_C_open(p: Parameters) -> bool:
    return p.C == "tune" and SETTINGS["C"].applies(p)


def settled(parameters: Parameters, examples: Examples) -> Parameters:
    """The parameters with a number for each word that this machine needs. `tune` gets the usual value."""
    p, kernel, X = parameters, parameters.kernel_type, examples.X
    numbers: dict[str, Any] = {}
    if leaves_C_open(p):
        numbers["C"] = USUAL_C
    if p.nu is None and p.machine == "novelty":
        numbers["nu"] = USUAL_NU
    if p.epsilon == "scale" and p.machine == "regression" and p.nu is None:
        numbers["epsilon"] = EPSILON_SHARE * examples.target_spread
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
