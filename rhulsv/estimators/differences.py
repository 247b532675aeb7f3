"""The warnings of the kernel estimators where, on purpose, they do not give scikit-learn's answer."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.data.matrix import as_matrix, variance
from rhulsv.errors import InputError
from rhulsv.kernels.kernel import PrecomputedKernel

NOTABLE = 0.25  # a relative change in gamma that is worth a word
AS_COPIES = "so that a row of weight k counts as k rows. scikit-learn's leaves it out."


class DifferenceWarning(UserWarning):
    """An estimator differs from scikit-learn's on this input, where that one is at fault."""


def warn(*messages: str) -> None:
    """Give each message as a warning about the line that called an estimator's method."""
    for message in messages:
        warnings.warn(message, DifferenceWarning, stacklevel=3)


def of_sample_weights(estimator: Any, X: Matrix, y: Array | None, weights: Array) -> Iterator[str]:
    """Yield a message for each thing that these weights have changed, and that scikit-learn computes without them."""
    own, p = vars(estimator), estimator.machine_.parameters
    if p.probability and np.ptp(weights[weights > 0]):
        yield (
            f"The probabilities are fitted with sample_weight, {AS_COPIES} To move the boundary and leave the "
            "probabilities true to the rows as they are, give class_weight in its place."
        )
    if own.get("class_weight") == "balanced" and y is not None:
        counts = np.unique(y, return_counts=True)[1]
        if not np.allclose(estimator.class_weight_, len(y) / len(counts) / counts):
            yield (
                f"class_weight='balanced' is computed with sample_weight, {AS_COPIES} For its weights, give "
                "class_weight a dict."
            )
    if own["gamma"] == "scale" and "gamma" in p.kernel_type.parameters and p.scaling == "none":
        theirs = 1 / (X.shape[1] * variance(as_matrix(X)) or 1)
        if abs(p.gamma / theirs - 1) > NOTABLE:
            yield f"gamma='scale' is computed with sample_weight, {AS_COPIES} For its value, give gamma a number."


def of_classes(estimator: Any) -> Iterator[str]:
    """Yield a message for each way in which a classifier's class weights have acted otherwise than in scikit-learn."""
    if "nu" in vars(estimator) and np.ptp(estimator.class_weight_):
        yield "NuSVC honours class_weight, which scikit-learn's ignores. For its answers, leave class_weight out."
    if not len(estimator.support_) and not estimator.fit_status_:
        yield "Only one class has any weight, so it is the prediction for every row. scikit-learn refuses such weights."


def symmetric(K: Matrix) -> Matrix:
    """Return a kernel matrix as it is, or its mean with its transpose. Without symmetry there is no optimum."""
    try:
        PrecomputedKernel.check(K)
    except InputError:
        if K.shape[0] != K.shape[1]:
            raise
        warn(
            "The kernel matrix is not symmetric, so its mean with its transpose is used. scikit-learn uses it as it "
            "is. Check that its columns are in the order of its rows."
        )
        return (K + K.T) / 2
    return K
