import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas
import pytest
import scipy.sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rhulsv
from rhulsv import InputError, estimators
from rhulsv.estimators import SVC, SVR, LinearSVC, LinearSVR, NuSVC
from tests.reference import blobs, kernel_matrix, waves

X, y = blobs(120, classes=3)


def test_a_grid_search_over_a_pipeline_scores_as_with_scikit_learn():
    grid = {"svc__C": [0.1, 10], "svc__gamma": [0.01, 1]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), kind(tol=1e-6)), grid, cv=3).fit(X, y) for kind in (SVC, svm.SVC)
    )
    assert ours.cv_results_["mean_test_score"] == pytest.approx(theirs.cv_results_["mean_test_score"])


def test_cross_validation_splits_a_precomputed_kernel_both_ways():
    by_matrix = cross_val_score(SVC(kernel="precomputed", tol=1e-6), kernel_matrix(X, X), y)
    assert by_matrix == pytest.approx(cross_val_score(SVC(gamma=1, tol=1e-6), X, y))


@pytest.mark.parametrize("name", ["SVC", "LinearSVC"])
def test_calibration_gives_the_same_probabilities_as_with_scikit_learn(name):
    ours, theirs = (CalibratedClassifierCV(getattr(home, name)(tol=1e-7), cv=3).fit(X, y) for home in (estimators, svm))
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-3)


@pytest.mark.filterwarnings("ignore:NuSVC honours")
@pytest.mark.parametrize("kind", [SVC, NuSVC, LinearSVC])
def test_data_frames_with_text_labels_fit_and_pickle(kind):
    frame, labels = pandas.DataFrame(X, columns=list("abcd")), pandas.Series(np.array(["x", "y", "z"])[y])
    fitted = pickle.loads(pickle.dumps(kind(class_weight={"x": 1.2}).fit(frame, labels)))
    assert fitted.feature_names_in_.tolist() == list("abcd")
    assert fitted.predict(frame).dtype == fitted.classes_.dtype == object
    assert fitted.score(frame, labels) > 0.7
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(frame[list("dcba")])


def test_a_dense_fit_predicts_sparse_rows_of_its_own_width_only():
    fitted = SVC().fit(X, y)
    assert (fitted.predict(scipy.sparse.csr_array(X)) == fitted.predict(X)).all()
    with pytest.raises(ValueError, match="expecting 4 features"):
        fitted.predict(scipy.sparse.csr_array(X[:, :3]))


def test_the_extra_options_reach_the_machine_which_can_be_saved(tmp_path):
    options = {"kernel": "laplacian", "loss": "squared", "bias": "none", "scaling": "standard", "multiclass_method": 0}
    fitted = SVC(**options, settings={"regularization": 3}).fit(X, y)
    expected = rhulsv.train(X, y, C=1, gamma="scale", regularization=3, **options)
    fitted.machine_.save(tmp_path / "m.sv")
    assert rhulsv.load(tmp_path / "m.sv").scores(X) == pytest.approx(expected.scores(X))


def test_a_linear_estimator_with_a_free_bias_is_the_linear_kernel_machine():
    points, targets = waves(80)
    linear, kernel = LinearSVR(bias="free", epsilon=0.1, tol=1e-8), svm.SVR(kernel="linear", tol=1e-8)
    assert linear.fit(points, targets + 50).predict(points) == pytest.approx(
        kernel.fit(points, targets + 50).predict(points), abs=1e-4
    )


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LinearSVC(penalty="l1", loss="hinge"), "penalty"),
        (LinearSVC(multi_class="pairs"), "multi_class"),
        (LinearSVC(loss="log"), "hinge or squared_hinge"),
        (LinearSVR(intercept_scaling=0), "intercept_scaling"),
        (LinearSVR(intercept_scaling=2, scaling="auto"), "intercept_scaling"),
        (LinearSVR(bias="free", fit_intercept=False), "needs an intercept"),
        (SVC(C=0), "above 0"),
        (SVC(max_iter=-2), "max_iter"),
        (SVC(kernel="rfb"), "kernel cannot be"),
        (SVC(decision_function_shape="ovo", multiclass_method=0), "decision_function_shape"),
        (SVC(decision_function_shape="ovo", kernel="linear", multiclass_method=2), "decision_function_shape"),
        (SVC(kernel="linear", loss="logistic"), "Use LinearSVC"),
        (SVR(kernel="linear", loss="squared", settings={"penalty": "l1"}), "no support vectors"),
        (SVR(settings={"tolerance": 0.1}), "its own parameters"),
    ],
    ids=str,
)
def test_what_cannot_be_honoured_is_refused(estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(X, y)
    with pytest.raises(NotFittedError):
        estimator.predict(X)


@pytest.mark.filterwarnings("error")
def test_limits_and_early_ends_are_warned_of():
    assert LinearSVC(max_iter=500).fit(X, y).n_iter_ <= 500
    assert SVC(max_iter=500).fit(X, y).n_iter_.max() <= 500
    for name in estimators.__all__:
        harder = {"loss": "hinge"} if name == "LinearSVC" else {}  # one Newton step solves the squared loss here
        with pytest.warns(ConvergenceWarning, match="max_iter=1"):
            stopped = getattr(estimators, name)(max_iter=1, tol=1e-6, **harder).fit(X, y)
        assert np.all(stopped.n_iter_ == 1) and len(stopped.predict(X)) == len(X)
    with pytest.warns(ConvergenceWarning, match="time limit"):
        assert SVC(time_limit=1e-9).fit(X, y).fit_status_ == 1


def test_probabilities_exist_only_when_asked_for():
    fitted = SVC().fit(X, y)
    assert not hasattr(fitted, "predict_proba")
    with pytest.raises(NotFittedError):
        fitted.set_params(probability=True).predict_proba(X)


def test_without_scikit_learn_the_import_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import rhulsv.estimators"
    assert (
        "pip install scikit-learn"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


@pytest.mark.parametrize("name", estimators.__all__)
def test_a_warm_start_goes_on_from_the_last_fit_to_the_same_answer(name):
    kind = getattr(estimators, name)
    change = {"nu": 0.6} if hasattr(kind, "nu") else {"C": 2}
    warm = kind(tol=1e-8, warm_start=True).fit(X[:100], y[:100]).set_params(**change).fit(X, y)
    cold = kind(tol=1e-8, **change).fit(X, y)
    method = "decision_function" if hasattr(cold, "decision_function") else "predict"
    # With no time to train, the answer can only have come from the last fit.
    for fitted in copy.deepcopy(warm), warm.set_params(tol=1e-5, time_limit=1e-9).fit(X, y):
        assert getattr(fitted, method)(X) == pytest.approx(getattr(cold, method)(X), abs=1e-4)


def test_asked_to_tune_an_estimator_picks_what_train_picks():
    chosen = SVC(C="tune", gamma="tune", scaling="auto").fit(X, y)
    expected = rhulsv.train(X, y, kernel="rbf", loss="linear").parameters
    assert (chosen.C_, chosen.gamma_) == (expected.C, expected.gamma)
