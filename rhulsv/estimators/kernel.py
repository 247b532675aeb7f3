"""The five kernel estimators."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, OutlierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from rhulsv.arrays import Array, Matrix
from rhulsv.errors import InputError
from rhulsv.estimators import differences
from rhulsv.estimators.classes import class_settings, weighted_classes
from rhulsv.estimators.kernel_base import KernelEstimator
from rhulsv.estimators.outliers import FEW_FLAGGED, through_the_boundary
from rhulsv.models.rules import Classification


def _gives_probabilities(classifier: Any) -> bool:
    if classifier.probability in (False, "deprecated"):  # the second is scikit-learn's default from 1.9
        raise AttributeError("predict_proba is not available when probability=False")
    return True


@dataclass(kw_only=True, eq=False, repr=False)
class KernelClassifier(ClassifierMixin, KernelEstimator):
    probability: bool = False
    class_weight: Any = None
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    random_state: Any = None
    multiclass_method: int = 1

    def predict(self, X: Any) -> Array:
        """Return the class of each row of X."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")
        X = self._new_data(X)
        if self.break_ties and len(self.classes_) > 2:
            return self.classes_[self.machine_.decision_function(X).argmax(axis=1)]
        return self.classes_[self.machine_.codes(X)]

    def decision_function(self, X: Any) -> Array:
        """Return scores of shape (rows,) with two classes; else (rows, classes), or (rows, pairs) for `ovo`."""
        X = self._new_data(X)
        if self.decision_function_shape == "ovo" and len(self.classes_) > 2:
            return self._sign * self.machine_.scores(X)
        return self.machine_.decision_function(X)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each of `classes_` for each row of X. It needs `probability=True`."""
        X = self._new_data(X)
        if self.machine_.calibration is None:
            raise NotFittedError("predict_proba is not available when fitted with probability=False")
        chances = self.machine_.predict_proba(X)
        if len(self.support_) and not self.n_support_.all():  # coupling stops early, and leaves absent classes a trace
            chances *= self.n_support_ > 0
            chances /= chances.sum(axis=1, keepdims=True)
        return chances

    @available_if(_gives_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _settings(self) -> dict[str, Any]:
        has_pairs = self.multiclass_method == 1
        if self.decision_function_shape not in (shapes := ("ovr", "ovo") if has_pairs else ("ovr",)):
            raise InputError(f"decision_function_shape must be {' or '.join(shapes)} with this multiclass_method.")
        probability = self.probability != "deprecated" and self.probability
        return super()._settings() | {"probability": probability, "multiclass_method": self.multiclass_method}

    def _fit(self, X: Matrix, y: Any, weights: Array, settings: dict[str, Any]) -> None:
        classes, factors, weights = weighted_classes(self.class_weight, y, weights)
        machine = self._train(
            X, y, weights, settings | class_settings(classes, factors), getattr(self, "machine_", None)
        )
        assert isinstance(machine.rule, Classification)
        self.machine_ = replace(machine, rule=replace(machine.rule, ties="first"))
        self.classes_, self.class_weight_ = classes, factors
        slopes, intercepts = np.empty((2, 0)) if machine.calibration is None else machine.calibration.T
        self.probA_, self.probB_ = -slopes, intercepts

    def _describe(self, X: Matrix) -> None:
        super()._describe(X)
        differences.warn(*differences.of_classes(self))


@dataclass(kw_only=True, eq=False, repr=False)
class SVC(KernelClassifier):
    """Classification with a cost C on margin errors, in place of `sklearn.svm.SVC`.

    It adds `loss`, `bias`, `multiclass_method`, `scaling`, `time_limit`, `threads`, `warm_start` and `settings`.
    """

    C: float | str = 1.0
    loss: str = "linear"
    bias: str = "free"


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVC(KernelClassifier):
    """Classification with at most a fraction nu of margin errors, in place of `sklearn.svm.NuSVC`.

    It adds `multiclass_method`, `scaling`, `time_limit`, `threads`, `warm_start` and `settings`.
    """

    nu: float = 0.5


@dataclass(kw_only=True, eq=False, repr=False)
class SVR(RegressorMixin, KernelEstimator):
    """Regression in which errors up to epsilon cost nothing, in place of `sklearn.svm.SVR`.

    It adds `loss`, `bias`, `scaling`, `time_limit`, `threads`, `warm_start` and `settings`.
    """

    C: float | str = 1.0
    epsilon: float | str = 0.1
    loss: str = "linear"
    bias: str = "free"


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVR(RegressorMixin, KernelEstimator):
    """Regression with at most a fraction nu of the rows outside the tube, in place of `sklearn.svm.NuSVR`.

    It adds `scaling`, `time_limit`, `threads`, `warm_start` and `settings`.
    """

    nu: float = 0.5
    C: float | str = 1.0


@dataclass(kw_only=True, eq=False, repr=False)
class OneClassSVM(OutlierMixin, KernelEstimator):
    """Novelty detection with at most a fraction nu of the rows outside, in place of `sklearn.svm.OneClassSVM`.

    It adds `scaling`, `time_limit`, `threads`, `warm_start` and `settings`.
    """

    nu: float = 0.5

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn where the rows of X lie, and return this estimator. y is ignored."""
        super().fit(X, None, sample_weight)
        self.offset_ = -self.intercept_
        return self

    def fit_predict(self, X: Any, y: Any = None, **arguments: Any) -> Array:
        """Learn where the rows of X lie, and return -1 for about a share nu of them, which lie outside, and else +1."""
        flags = self.fit(X, **arguments).predict(X)
        if np.count_nonzero(flags < 0) < int(self.nu * len(flags)) / 2:
            differences.warn(FEW_FLAGGED)
        return flags

    def _fit(self, X: Matrix, y: Any, weights: Array, settings: dict[str, Any]) -> None:
        super()._fit(X, y, weights, settings)
        self.machine_ = through_the_boundary(self.machine_)

    def decision_function(self, X: Any) -> Array:
        """Return a score for each row of X, which is negative for a novelty."""
        X = self._new_data(X)
        return self.machine_.decision_function(X)

    def score_samples(self, X: Any) -> Array:
        """Return `decision_function` without its constant term."""
        return self.decision_function(X) + self.offset_
