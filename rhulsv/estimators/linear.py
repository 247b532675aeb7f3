"""The two linear estimators. Like scikit-learn's they keep the weights alone, and none of the training rows."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from rhulsv.arrays import Array, Matrix, dense
from rhulsv.data.matrix import as_matrix
from rhulsv.errors import InputError
from rhulsv.estimators.base import Estimator, iterations_of
from rhulsv.estimators.classes import class_settings, weighted_classes


@dataclass(kw_only=True, eq=False, repr=False)
class LinearEstimator(Estimator):
    tol: float = 1e-4
    max_iter: int = 1000
    C: float | str = 1.0
    dual: bool | str = "auto"
    """This chooses between LIBLINEAR's solvers of the same problem. rhulsv makes its own choice."""
    fit_intercept: bool = True
    intercept_scaling: float = 1
    random_state: Any = None
    loss: str
    bias: str = "regularized"

    LOSSES: ClassVar[dict[str, str]]

    def _settings(self) -> dict[str, Any]:
        if self.loss not in self.LOSSES:
            raise InputError(f"loss cannot be {self.loss!r}. Give {' or '.join(self.LOSSES)}.")
        if not self.intercept_scaling > 0:
            raise InputError(f"intercept_scaling cannot be {self.intercept_scaling!r}. Give a number above 0.")
        if self._stretch != 1 and (self.scaling != "none" or self.C == "tune"):
            raise InputError("intercept_scaling cannot be combined with scaling or tuning. Set bias = 'free' instead.")
        if self.bias == "free" and not self.fit_intercept:
            raise InputError("bias = 'free' needs an intercept. Set fit_intercept = True.")
        return super()._settings() | {
            "kernel": "linear",
            "loss": self.LOSSES[self.loss],
            "bias": self.bias if self.fit_intercept else "none",
            "C": self.C if self._stretch == 1 else float(self.C) * self._stretch**2,
        }

    @property
    def _stretch(self) -> float:
        """A constant attribute of s gives the machine that one of 1 gives on X / s, with C times s squared."""
        return self.intercept_scaling if self.fit_intercept and self.bias == "regularized" else 1

    def _training_data(self, X: Any, y: Any, sample_weight: Any) -> tuple[Matrix, Any, Any]:
        X, y, weights = super()._training_data(X, y, sample_weight)
        return X if self._stretch == 1 else X.astype(float) / self._stretch, y, weights

    def _fit(self, X: Matrix, row_weights: Array, tasks: list[tuple[Array, dict[str, Any]]]) -> None:
        """Train a machine for each task's labels and settings, and join their functions."""
        last = dict(enumerate(getattr(self, "_machines", [])))
        machines = [self._train(X, y, row_weights, settings, last.get(k)) for k, (y, settings) in enumerate(tasks)]
        self._machines = machines if self.warm_start else []
        weights, biases = zip(*(machine.hyperplanes() for machine in machines), strict=True)
        self.coef_ = np.vstack([dense(part) for part in weights]) / self._stretch
        self.intercept_ = np.concatenate(biases) if self.fit_intercept else 0.0
        self.n_iter_ = max(int(iterations_of(machine).max()) for machine in machines)

    def _scores(self, X: Any) -> Array:
        return as_matrix(self._new_data(X)) @ self.coef_.T + self.intercept_


@dataclass(eq=False, repr=False)
class LinearSVC(ClassifierMixin, LinearEstimator):
    """Linear classification, each class against the rest, in place of `sklearn.svm.LinearSVC`.

    It adds `bias`, `scaling`, `time_limit`, `threads`, `warm_start` and `settings`.
    """

    penalty: str = "l2"
    loss: str = "squared_hinge"
    _: KW_ONLY
    multi_class: str = "ovr"
    class_weight: Any = None

    LOSSES: ClassVar = {"hinge": "linear", "squared_hinge": "squared"}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on X of shape (rows, attributes), dense or sparse, with a class and a weight for each row."""
        if self.penalty != "l2":
            raise InputError("rhulsv has only penalty = 'l2'. For 'l1' use sklearn.svm.LinearSVC.")
        if self.multi_class != "ovr":
            raise InputError("rhulsv has only multi_class = 'ovr'. For 'crammer_singer' use sklearn.svm.LinearSVC.")
        settings = self._settings() | {"multiclass_method": 0}
        X, y, weights = self._training_data(X, y, sample_weight)
        classes, factors, weights = weighted_classes(self.class_weight, y, weights)
        tasks = [(y, class_settings(classes, factors))]
        if len(classes) > 2 and (factors != 1).any():  # LIBLINEAR weights a class only in that class's own function
            sides = np.array([False, True])
            tasks = [(y == c, class_settings(sides, np.array([1, f]))) for c, f in zip(classes, factors, strict=True)]
        self._fit(X, weights, [(labels, settings | task) for labels, task in tasks])
        self.classes_ = classes
        return self

    def decision_function(self, X: Any) -> Array:
        """Return the scores of the rows of X, of shape (rows,) with two classes and otherwise (rows, classes)."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        """Return the class of each row of X."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]


@dataclass(kw_only=True, eq=False, repr=False)
class LinearSVR(RegressorMixin, LinearEstimator):
    """Linear regression, in place of `sklearn.svm.LinearSVR`.

    It adds `bias`, `scaling`, `time_limit`, `threads`, `warm_start` and `settings`.
    """

    epsilon: float | str = 0.0
    loss: str = "epsilon_insensitive"

    LOSSES: ClassVar = {"epsilon_insensitive": "linear", "squared_epsilon_insensitive": "squared"}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on X of shape (rows, attributes), dense or sparse, with a target and a weight for each row."""
        settings = self._settings() | {"machine": "regression"}
        X, y, weights = self._training_data(X, y, sample_weight)
        self._fit(X, weights, [(y, settings)])
        self.coef_ = self.coef_[0]
        return self

    def predict(self, X: Any) -> Array:
        """Return the value of each row of X."""
        return self._scores(X)
