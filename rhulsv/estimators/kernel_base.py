"""What the kernel estimators share. Each keeps its `Machine` as `machine_`, and shows it in scikit-learn's terms."""

import sys
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rhulsv.arrays import Array, Matrix, dense, is_sparse
from rhulsv.errors import InputError
from rhulsv.estimators import differences
from rhulsv.estimators.base import DEFAULTS, Estimator, iterations_of

LISTERS = ("inspect", "sklearn.base")  # modules that read every attribute, as to show an estimator in a notebook


@dataclass(kw_only=True, eq=False, repr=False)
class KernelEstimator(Estimator):
    kernel: Any = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    shrinking: bool = True
    """This changes only LIBSVM's speed. rhulsv's working sets always leave settled examples out."""
    cache_size: float | None = 200
    """The size is in MB. None takes a share of the memory that is free."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on X of shape (rows, attributes), dense or sparse, and return this estimator.

        y has a class or a target for each row, and a row of `sample_weight` k counts as k rows. With a precomputed
        kernel, X is the kernel matrix, of shape (rows, rows).
        """
        # As in scikit-learn, a kernel function gets X whole and as it was given, which may be a list of strings.
        self._examples = X if callable(self.kernel) else None
        X, y, weights = self._training_data(self._through_function(X), y, sample_weight)
        settings = self._settings()
        self._check_support_vectors(settings)
        X = differences.symmetric(X) if settings["kernel"] == "precomputed" else X
        self._fit(X, y, weights, settings)
        self._describe(X)
        if sample_weight is not None:
            differences.warn(*differences.of_sample_weights(self, X, y, weights))
        return self

    def predict(self, X: Any) -> Array:
        """Return the value of each row of X, or in novelty detection +1 inside and -1 for a novelty."""
        X = self._new_data(X)
        return self.machine_.predict(X)

    @property
    def coef_(self) -> Matrix:
        """The weights of a machine with the linear kernel, of shape (functions, attributes). They are read-only."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        weights = self._like_the_data(self._sign * self.machine_.hyperplanes()[0])
        (weights.data if is_sparse(weights) else weights).flags.writeable = False
        return weights

    @property
    def support_vectors_(self) -> Matrix:
        """The support vectors, in the data's own units."""
        check_is_fitted(self, "support_")
        if self.kernel != "linear" and self._transforms and sys._getframe(1).f_globals.get("__name__") not in LISTERS:
            differences.warn(
                "support_vectors_ are in the data's units, but gamma and dual_coef_ belong to the scaled data. To "
                "compute kernel values, pass both support_vectors_ and X through machine_.transformed."
            )
        return vars(self)["support_vectors_"]

    @property
    def _gamma(self) -> float:
        """Converters and explainers of scikit-learn's machines read gamma under this name."""
        return self.gamma_ or 0.0

    @property
    def _transforms(self) -> bool:
        """Whether the kernel sees other values than the data's."""
        plain = self.machine_.scaling
        return plain is None or plain.factor is not None or plain.shift is not None

    def _settings(self) -> dict[str, Any]:
        on_gpu = (self.settings or {}).get("device") == "gpu"  # a card has no cache, and memory_mb limits its data
        return super()._settings() | {
            "kernel": "precomputed" if callable(self.kernel) else self.kernel,
            "gamma": 1 / self.n_features_in_ if self.gamma == "auto" else self.gamma,
            "degree": self.degree,
            "coef0": self.coef0,
            **({} if on_gpu else {"memory_mb": self.cache_size}),
            **{name: value for name, value in vars(self).items() if name in ("loss", "bias")},
        }

    def _check_support_vectors(self, settings: dict[str, Any]) -> None:
        """Refuse the machines that keep only their weights."""
        given = settings | (self.settings or {})
        asked = {name: given[name] for name in ("loss", "penalty") if name in given}
        if not (p := DEFAULTS.changed(**asked)).has_alphas:
            raise InputError(f"With {p.linear_only} there are no support vectors. Use LinearSVC or LinearSVR.")

    def _fit(self, X: Matrix, y: Any, weights: Array, settings: dict[str, Any]) -> None:
        settings |= {"machine": "novelty" if y is None else "regression"}
        self.machine_ = self._train(X, y, weights, settings, getattr(self, "machine_", None))

    def _describe(self, X: Matrix) -> None:
        machine, functions, iterations = self.machine_, self.machine_.functions.expansion, iterations_of(self.machine_)
        assert functions
        self.support_ = machine.support.astype(np.int32)
        vectors = X[machine.support] if functions.kernel.type.takes_attributes else np.empty((0, 0))
        self.__dict__["support_vectors_"] = vectors.astype(float, copy=False)
        self.n_support_ = functions.counts.astype(np.int32)
        self.dual_coef_ = self._like_the_data(self._sign * functions.coefficients.T)
        goes_with_weights = self.kernel == "linear" and machine.scaling is not None and self._transforms
        self.intercept_ = self._sign * (machine.hyperplanes()[1] if goes_with_weights else machine.biases)
        self.fit_status_ = int(machine.status != "optimal")
        self.shape_fit_ = X.shape
        self.n_iter_ = iterations.item() if machine.classes is None else iterations.astype(np.int32)

    @property
    def _sign(self) -> int:
        """With more than two classes, scikit-learn's functions are positive for a pair's first class."""
        return -1 if self.machine_.one_vs_one and len(self.machine_.biases) > 1 else 1

    def _like_the_data(self, values: Matrix) -> Matrix:
        vectors = vars(self)["support_vectors_"]
        return type(vectors)(values) if is_sparse(vectors) else dense(values)

    def _through_function(self, X: Any) -> Any:
        return X if getattr(self, "_examples", None) is None else dense(self.kernel(X, self._examples))

    def _new_data(self, X: Any) -> Matrix:
        return super()._new_data(self._through_function(X))
