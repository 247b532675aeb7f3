"""The two linear estimators. Like scikit-learn's they keep the weights alone, and none of the training rows."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from rhulsv.arrays import Array, Matrix, dense
from rhulsv.data.matrix import as_matrix
from rhulsv.errors import InputError
from rhulsv.estimators.base import Estimator, iterations_of
from rhulsv.estimators.classes import class_settings, weighted_classes
from rhulsv.models.probabilities import of_classes
from rhulsv.training.liblinear import Stretch, tasks_for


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

    def sparsify(self) -> Self:
        """Hold `coef_` as a sparse matrix, which saves memory where most weights are zero, and return the estimator."""
        check_is_fitted(self, msg="Estimator, %(name)s, must be fitted before sparsifying.")
        self.coef_: Any = csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Hold `coef_` as an array again, and return the estimator."""
        check_is_fitted(self, msg="Estimator, %(name)s, must be fitted before densifying.")
        self.coef_ = dense(self.coef_) if isinstance(self, ClassifierMixin) else dense(self.coef_).ravel()
        return self

    def _settings(self) -> dict[str, Any]:
        _check_choice("loss", self.loss, tuple(self.LOSSES))
        _check_choice("dual", self.dual, ("auto", True, False))
        if self.fit_intercept and not self.intercept_scaling > 0:
            raise InputError(f"intercept_scaling cannot be {self.intercept_scaling!r}. Give a number above 0.")
        if self._stretch.size != 1 and (self.scaling != "none" or self.C == "tune"):
            raise InputError("intercept_scaling cannot be combined with scaling or tuning. Set bias = 'free' instead.")
        if self.bias == "free" and not self.fit_intercept:
            raise InputError("bias = 'free' needs an intercept. Set fit_intercept = True.")
        settings = super()._settings() | self._problem()
        if self._stretch.size != 1:
            settings["C"] = float(self.C) * self._stretch.cost(settings.get("penalty", "l2"))
        return settings | {"kernel": "linear", "bias": self.bias if self.fit_intercept else "none"}

    def _problem(self) -> dict[str, Any]:
        """Return the parameters that say what is minimised."""
        return {"loss": self.LOSSES[self.loss]}

    @property
    def _stretch(self) -> Stretch:
        return Stretch(self.intercept_scaling if self.fit_intercept and self.bias == "regularized" else 1)

    def _fit(self, X: Matrix, row_weights: Array, tasks: list[tuple[Array, dict[str, Any]]]) -> None:
        """Train a machine for each task's labels and settings, and join their functions."""
        last, X = dict(enumerate(getattr(self, "_machines", []))), self._stretch.rows(X)
        machines = [self._train(X, y, row_weights, settings, last.get(k)) for k, (y, settings) in enumerate(tasks)]
        self._machines = machines if self.warm_start else []
        self.coef_, biases = self._stretch.hyperplanes(machines)
        self.intercept_ = biases if self.fit_intercept else 0.0
        self.n_iter_ = max(int(iterations_of(machine).max(initial=0)) for machine in machines)

    def _scores(self, X: Any) -> Array:
        return dense(as_matrix(self._new_data(X)) @ self.coef_.T) + self.intercept_


def _check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} cannot be {value!r}. Give {', '.join(map(str, choices[:-1]))} or {choices[-1]}.")


@dataclass(eq=False, repr=False)
class LinearSVC(ClassifierMixin, LinearEstimator):
    """Linear classification, in place of `sklearn.svm.LinearSVC`.

    It adds `bias`, `scaling`, `time_limit`, `threads`, `warm_start` and `settings`, and `loss="logistic"`.
    """

    penalty: str = "l2"
    loss: str = "squared_hinge"
    _: KW_ONLY
    multi_class: str = "ovr"
    class_weight: Any = None

    LOSSES: ClassVar = {"logistic": "logistic", "hinge": "linear", "squared_hinge": "squared"}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on X of shape (rows, attributes), dense or sparse, with a class and a weight for each row."""
        settings = self._settings()
        X, y, weights = self._training_data(X, y, sample_weight)
        classes, factors, weights = weighted_classes(self.class_weight, y, weights)
        tasks = tasks_for(y, classes, factors, self.multi_class == "crammer_singer")
        self._fit(X, weights, [(labels, settings | class_settings(*weighted)) for labels, *weighted in tasks])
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

    @available_if(lambda self: self.loss == "logistic" and self.multi_class == "ovr")
    def predict_proba(self, X: Any) -> Array:
        """Return a column for each class, as `LogisticRegression` does with LIBLINEAR. The loss must be logistic."""
        scores, count = self._scores(X), len(self.classes_)
        return of_classes(scores, np.array([[1.0, 0.0]]), count, count == 2)

    def _problem(self) -> dict[str, Any]:
        _check_choice("penalty", self.penalty, ("l1", "l2"))
        _check_choice("multi_class", self.multi_class, ("ovr", "crammer_singer"))
        if self.multi_class == "crammer_singer":
            if self.penalty == "l1" or self.loss == "logistic":
                warnings.warn("As in scikit-learn, crammer_singer ignores penalty and loss.", stacklevel=4)
            return {"multiclass_method": 2}
        if (self.penalty, self.loss) == ("l1", "hinge"):
            raise InputError(
                "Unsupported set of arguments: the combination of penalty='l1' and loss='hinge' is not supported. "
                "Give loss='squared_hinge'."
            )
        return super()._problem() | {"penalty": self.penalty, "multiclass_method": 0}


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
        return self._scores(X).reshape(-1)
