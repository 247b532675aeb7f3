"""Inputs on which an estimator must either do as scikit-learn's does, or say that it does not."""

import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse
from sklearn import svm
from sklearn.ensemble import BaggingClassifier

import rhulsv
from rhulsv import InputError
from rhulsv.estimators import SVC, SVR, DifferenceWarning, LinearSVC, NuSVC, OneClassSVM
from rhulsv.models.formats import archive
from tests.reference import blobs, kernel_matrix, waves

pytestmark = pytest.mark.filterwarnings("error")
X, y = blobs(160, classes=4)
CLASSIFIERS = [
    (SVC, {}),
    (SVC, {"kernel": "linear", "settings": {"form": "primal"}}),
    (SVC, {"multiclass_method": 0}),
    (NuSVC, {}),
    (LinearSVC, {}),
    (LinearSVC, {"penalty": "l1"}),
    (LinearSVC, {"multi_class": "crammer_singer"}),
]


@pytest.mark.parametrize("absent", [[0], [2], [1, 3]], ids=str)
@pytest.mark.parametrize(("kind", "settings"), CLASSIFIERS, ids=str)
def test_a_class_without_weight_keeps_its_place_and_changes_no_answer(kind, settings, absent):
    kept, settings = ~np.isin(y, absent), settings | {"tol": 1e-6} | ({} if kind is LinearSVC else {"gamma": 0.2})
    fitted, without = kind(**settings).fit(X, y, kept), kind(**settings).fit(X[kept], y[kept])
    fitted, new = pickle.loads(pickle.dumps(fitted)), 2 * X
    assert fitted.classes_.tolist() == [0, 1, 2, 3]
    assert (fitted.predict(new) == without.predict(new)).all()
    assert fitted.decision_function(new).shape == (len(new), 4)
    assert not np.isin(fitted.decision_function(new).argmax(axis=1), absent).any()


@pytest.mark.parametrize("method", [0, 1])
@pytest.mark.parametrize("absent", [[1], [0, 2]], ids=str)
def test_a_class_of_weight_zero_has_no_probability_and_no_support(absent, method):
    kept, settings = ~np.isin(y, absent), {"probability": True, "gamma": 0.2, "multiclass_method": method}
    fitted = SVC(class_weight=dict.fromkeys(absent, 0), **settings).fit(X, y)
    chances, expected = fitted.predict_proba(X), SVC(**settings).fit(X[kept], y[kept]).predict_proba(X)
    assert np.delete(chances, absent, axis=1) == pytest.approx(expected, abs=0.01)
    assert chances[:, absent].max() < 1e-15 and not fitted.n_support_[absent].any()
    assert fitted.dual_coef_.shape == (4 - method, len(fitted.support_))


def test_the_logistic_loss_gives_a_class_without_weight_no_probability():
    assert LinearSVC(loss="logistic").fit(X, y, y != 1).predict_proba(X)[:, 1].max() < 1e-9


@pytest.mark.parametrize("weights", [{1: 0}, {0: 0, 3: 2}], ids=str)
def test_a_linear_class_of_weight_zero_is_as_in_scikit_learn(weights):
    ours, theirs = (kind(class_weight=weights, tol=1e-8).fit(X, y) for kind in (LinearSVC, svm.LinearSVC))
    assert ours.coef_.shape == theirs.coef_.shape
    counted = [code for code in range(4) if weights.get(code, 1)]
    assert ours.coef_[counted] == pytest.approx(theirs.coef_[counted], abs=1e-4)
    assert np.isin(ours.predict(X), counted).mean() > 0.95


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("estimator", [SVC(), SVC(probability=True), LinearSVC()], ids=str)
def test_bagging_survives_a_bootstrap_that_misses_a_class(estimator, classes):
    points, labels = blobs(60, classes=classes)
    common = labels != labels[0]
    rows = np.append(0, np.flatnonzero(common))
    with warnings.catch_warnings(action="ignore"):
        bag = BaggingClassifier(estimator, 8, random_state=0).fit(points[rows], labels[rows])
    assert any(0 not in drawn for drawn in bag.estimators_samples_)
    assert bag.decision_function(points).shape[1:] == ((3,) if classes == 3 else ())
    assert bag.predict_proba(points).sum(axis=1) == pytest.approx(1)
    assert bag.score(points[common], labels[common]) > 0.8


@pytest.mark.parametrize("kind", [SVC, LinearSVC])
@pytest.mark.parametrize("unit", ["datetime64[D]", "datetime64[ns]", "timedelta64[s]"])
def test_labels_may_be_dates_and_durations(kind, unit):
    labels = (9 * y).astype(unit)
    predicted = kind(class_weight={labels[0]: 3}).fit(X, labels).predict(X)
    assert predicted.dtype == labels.dtype
    assert (predicted == (9 * kind(class_weight={y[0]: 3}).fit(X, y).predict(X)).astype(unit)).all()


def test_an_asymmetric_kernel_is_averaged():
    K = kernel_matrix(X, X, gamma=0.2)
    noise = np.random.default_rng(0).normal(0, 0.01, K.shape)
    with pytest.warns(DifferenceWarning, match="not symmetric"):
        fitted = SVC(kernel="precomputed", tol=1e-7).fit(K + noise - noise.T, y)
    assert fitted.intercept_ == pytest.approx(svm.SVC(kernel="precomputed", tol=1e-7).fit(K, y).intercept_, abs=1e-4)


@pytest.mark.parametrize(("nu", "width"), [(0.01, 20), (0.02, 5), (0.3, 5)])
def test_about_as_many_outliers_are_flagged_as_in_scikit_learn(nu, width):
    points = np.random.default_rng(0).normal(size=(1500, width))
    ours, theirs = (np.count_nonzero(kind(nu=nu).fit_predict(points) < 0) for kind in (OneClassSVM, svm.OneClassSVM))
    assert ours == pytest.approx(theirs, rel=0.35)


def test_no_row_is_an_outlier_among_equals_or_where_nu_allows_none():
    with pytest.warns(DifferenceWarning, match="exactly on the boundary"):
        assert (OneClassSVM().fit_predict(np.ones((10, 3))) == 1).all()
    assert (OneClassSVM(nu=1e-6).fit_predict(X) == 1).all()


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SVC(gamma=0.2, probability=True), "probabilities are fitted with sample_weight"),
        (SVC(gamma=0.2, class_weight="balanced"), "'balanced' is computed with sample_weight"),
        (SVR(), "gamma='scale' is computed with sample_weight"),
    ],
    ids=str,
)
def test_weights_that_scikit_learn_would_leave_out_draw_a_warning(estimator, message):
    estimator.fit(X, y, np.full(len(y), 2))
    with pytest.warns(DifferenceWarning, match=message):
        estimator.fit(X, y, np.where((y == 0) & (abs(X).max(axis=1) < 2), 1000, 1))


def test_class_weights_that_scikit_learn_would_ignore_or_refuse_draw_a_warning():
    with pytest.warns(DifferenceWarning, match="NuSVC honours class_weight"):
        NuSVC(class_weight={0: 1.2}).fit(X, y)
    with pytest.warns(DifferenceWarning, match="Only one class"):
        assert SVC(class_weight={True: 0}).fit(X, y == 0).predict(X).tolist() == [False] * len(X)


def test_scaled_support_vectors_are_warned_of_and_the_remedy_gives_the_predictions():
    points, targets = waves(60)
    fitted = SVR(scaling="auto").fit(points := 50 * points, targets)
    assert "support_vectors_" in dir(fitted) and fitted._repr_html_()  # these draw no warning
    with pytest.warns(DifferenceWarning, match="machine_.transformed"):
        vectors = fitted.support_vectors_
    assert (vectors == points[fitted.support_]).all()
    K = kernel_matrix(*map(fitted.machine_.transformed, (points, vectors)), gamma=fitted.gamma_)
    assert K @ fitted.dual_coef_[0] + fitted.intercept_ == pytest.approx(fitted.predict(points))


@pytest.mark.parametrize("scaling", ["none", "auto"])
def test_the_intercept_goes_with_the_weights(scaling):
    fitted = SVC(kernel="linear", scaling=scaling).fit(X + 1e4, y == 0)
    assert (X + 1e4) @ fitted.coef_[0] + fitted.intercept_ == pytest.approx(fitted.decision_function(X + 1e4), abs=1e-6)


def test_writing_into_the_weights_acts_or_raises():
    with pytest.raises(ValueError, match="read-only"):
        SVC(kernel="linear").fit(X, y).coef_[0, 0] = 0
    with pytest.raises(ValueError, match="read-only"):
        SVC(kernel="linear").fit(scipy.sparse.csr_array(X), y).coef_.data[0] = 0
    fitted = LinearSVC().fit(X, y)
    fitted.coef_[:] = 0
    assert (fitted.decision_function(X) == fitted.intercept_).all()


def test_a_pickle_holds_the_machine_file_and_none_of_its_classes(tmp_path):
    fitted = SVC(threads=1).fit(X, y)
    fitted.machine_.save(tmp_path / "m.sv")
    pickled = pickle.dumps(fitted)
    assert (tmp_path / "m.sv").read_bytes() in pickled and b"rhulsv.models.functions" not in pickled
    assert pickle.loads(pickled).machine_.parameters.threads == 1


@pytest.mark.parametrize("fit", [SVC().fit, LinearSVC().fit, lambda *data: rhulsv.train(*data, C=1, gamma=1)])
def test_a_pickle_from_a_later_release_is_refused(fit, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(archive, "VERSION", archive.VERSION + 1)
        pickled = pickle.dumps(fit(X, y))
    with pytest.raises(InputError, match="from a later rhulsv. Upgrade"):
        pickle.loads(pickled)
