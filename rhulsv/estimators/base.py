"""What all estimators share: checking data as scikit-learn does, and turning its parameters into rhulsv's.

The estimators are dataclasses, whose constructors only store, as scikit-learn requires.
"""

import warnings
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from rhulsv.arrays import Array, Matrix, is_sparse
from rhulsv.data.matrix import as_matrix, as_weights
from rhulsv.errors import InputError
from rhulsv.estimators.classes import are_text, train_classes
from rhulsv.models.formats import archive
from rhulsv.models.machine import Machine
from rhulsv.parameters.schema import USUAL, Parameters
from rhulsv.solvers.status import Status
from rhulsv.training.assembly import ADVICE
from rhulsv.tuning.training import train

SHARED_NAMES = ("C", "nu", "epsilon", "scaling", "time_limit", "threads")
"""These parameters have the same name and meaning in rhulsv, in the estimators that have them."""
TUNABLE = ("C", "gamma", "epsilon")
"""After `fit`, each of these that an estimator has is a number under its name with an underscore added."""
FORMAT = "_rhulsv_format"
FLOATS = (np.float64, np.float32)
DEFAULTS = Parameters(**USUAL)


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(BaseEstimator):
    tol: float = 1e-3
    verbose: int = False
    max_iter: int = -1

    scaling: str = "none"
    time_limit: float | None = None
    threads: int | None = None
    warm_start: bool = False
    settings: dict[str, Any] | None = None
    """The settings are any other rhulsv parameters, by name."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A pickle carries the machine file's version, even if it holds only weights and no machine."""
        return super().__getstate__() | {FORMAT: archive.VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (version := state.get(FORMAT, 0)) > archive.VERSION:
            raise InputError(f"This estimator has format {version}, from a later rhulsv. Upgrade rhulsv to read it.")
        super().__setstate__({name: value for name, value in state.items() if name != FORMAT})

    def onnx_parser(self) -> Any:
        """skl2onnx converts an estimator by this method and the next two, with no need to register it."""
        from rhulsv.estimators.onnx import declare

        return partial(declare, self)

    def onnx_shape_calculator(self) -> Any:
        from rhulsv.estimators.onnx import shape

        return shape

    def onnx_converter(self) -> Any:
        from rhulsv.estimators.onnx import convert

        return convert

    def _settings(self) -> dict[str, Any]:
        """Return the parameters under rhulsv's names."""
        own = vars(self)
        if own.get("C") == 0:
            raise InputError("C must be above 0. For a hard margin give C = math.inf.")
        settings = {name: own[name] for name in SHARED_NAMES if name in own} | {"tolerance": self.tol}
        if self.max_iter != -1:
            if not isinstance(self.max_iter, Integral) or self.max_iter < 0:
                raise InputError(f"max_iter cannot be {self.max_iter!r}. Give a whole number, or -1 for no limit.")
            settings["max_iterations"] = self.max_iter
        if (state := own.get("random_state")) is not None:
            settings["seed"] = state if isinstance(state, Integral) else check_random_state(state).randint(2**31 - 1)
        return settings

    def _training_data(self, X: Any, y: Any, sample_weight: Any) -> tuple[Matrix, Any, Any]:
        """Arrays that are plainly in order skip scikit-learn's checks, which take as long as a small fit."""
        labelled = not isinstance(self, OutlierMixin)
        given = (X, y) if labelled else (X,)
        plain = None if labelled and y is None else _plain_arrays(*given)
        if plain and (type(X) is np.ndarray or is_sparse(X)):
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        elif plain:
            validate_data(self, *given, skip_check_array=True)
        else:
            checked = validate_data(self, *given, accept_sparse="csr", dtype=list(FLOATS))
            plain = checked if labelled else (checked, None)
        X, y = plain
        return X, y, np.ones(X.shape[0]) if sample_weight is None else as_weights(sample_weight, X.shape[0])

    def _new_data(self, X: Any) -> Matrix:
        """scikit-learn's checks take longer than predicting a row, so plain arrays of the right width skip them."""
        if not hasattr(self, "n_iter_"):
            check_is_fitted(self, "n_iter_")
        X = X if len(getattr(X, "shape", ())) == 2 else as_matrix(X)
        is_plain = (type(X) is np.ndarray or is_sparse(X)) and not hasattr(self, "feature_names_in_")
        if not is_plain or X.shape[1] != self.n_features_in_:
            validate_data(self, X, reset=False, skip_check_array=True)
        return X

    def _train(self, X: Matrix, y: Array | None, weights: Array, settings: dict[str, Any], last: Any) -> Machine:
        """Train the machine. `last` is that of the previous fit, or None."""
        extra = self.settings or {}
        if twice := sorted(settings.keys() & extra.keys()):
            raise InputError(f"{type(self).__name__} sets {twice[0]} from its own parameters. Take it out of settings.")
        own = DEFAULTS.changed(**settings)  # as in scikit-learn, those that the kernel does not take draw no word
        trainer: Any = train_classes if isinstance(self, ClassifierMixin) else train
        machine = trainer(X, y, weights, start=last if self.warm_start else None, parameters=own, **extra)
        for name in TUNABLE:
            if name in vars(self):
                setattr(self, f"{name}_", _as_number(getattr(self, name), getattr(machine.parameters, name)))
        for note in machine.notes:
            if note == ADVICE[Status.ITERATION_LIMIT] and self.max_iter != -1:
                note = f"Solver terminated early (max_iter={self.max_iter}). Raise max_iter, or scale the data."
            warnings.warn(note, UserWarning if machine.status == "optimal" else ConvergenceWarning, stacklevel=2)
        if self.verbose:
            print(f"{machine} objective {machine.objective:.8g}, violation {machine.violation:.2g}")
        return machine


def iterations_of(machine: Machine) -> Array:
    """Return the iterations that each decision function of a newly trained machine took."""
    assert machine.record
    return machine.record.iterations


def _as_number(given: Any, settled: Any) -> float | None:
    """Return the number that a parameter came to, or None if it was a word and the machine had no use for it."""
    return given if not isinstance(given, str) else None if isinstance(settled, str) else settled


def _plain_arrays(X: Any, y: Any = None) -> tuple[Matrix, Any] | None:
    """Return X and y as arrays, unless scikit-learn would cast or refuse them. `train` finds what is not finite."""
    if len(getattr(X, "shape", ())) != 2 or 0 in X.shape or hasattr(X, "sparse"):  # the last is a sparse data frame
        return None
    X = X.tocsr() if issparse(X) else np.asarray(X)
    if y is not None:
        y = np.asarray(y)
        if y.shape != X.shape[:1] or not (are_text(y) or (y.dtype.kind in "biuf" and np.isfinite(y).all())):
            return None
    return (X, y) if X.dtype in FLOATS else None
