"""scikit-learn's support vector estimators, trained by rhulsv. Import them from here in place of `sklearn.svm`."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "rhulsv.estimators needs scikit-learn. Install it with `pip install scikit-learn`, or use rhulsv.train.",
        name="sklearn",
    )

from rhulsv.estimators.differences import DifferenceWarning as DifferenceWarning
from rhulsv.estimators.kernel import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from rhulsv.estimators.linear import LinearSVC, LinearSVR

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM"]
