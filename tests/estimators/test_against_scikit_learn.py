import inspect

import numpy as np
import pytest
import scipy.sparse
from sklearn import svm

from rhulsv import estimators
from tests.reference import blobs, dense, kernel_matrix, waves

TWO, FOUR, CURVE = blobs(90, spread=1.5), blobs(120, classes=4), waves(80)
KERNEL_CASES = [
    ("SVC", TWO, {}),
    ("SVC", FOUR, {"C": 3, "class_weight": {0: 2, 3: 0.5}}),
    ("SVC", FOUR, {"decision_function_shape": "ovo", "gamma": "auto"}),
    ("SVC", (FOUR[0], FOUR[1].clip(1)), {"class_weight": "balanced"}),
    ("NuSVC", TWO, {"nu": 0.85}),
    ("NuSVC", FOUR, {"nu": 0.71}),
    ("SVR", CURVE, {"epsilon": 0.2}),
    ("NuSVR", CURVE, {"C": 2}),
    ("OneClassSVM", (TWO[0] + 2, None), {"nu": 0.33}),
]
LINEAR_CASES = [
    ("LinearSVC", TWO, {}),
    ("LinearSVC", TWO, {"loss": "hinge", "class_weight": {1: 3}}),
    ("LinearSVC", TWO, {"fit_intercept": False}),
    ("LinearSVC", (TWO[0] + 3, TWO[1]), {"intercept_scaling": 5, "C": 0.1}),
    ("LinearSVC", FOUR, {}),
    ("LinearSVC", (FOUR[0], FOUR[1].clip(1)), {"class_weight": "balanced"}),
    ("LinearSVC", TWO, {"penalty": "l1", "C": 0.1, "intercept_scaling": 3}),
    ("LinearSVC", FOUR, {"penalty": "l1", "class_weight": {1: 3}}),
    ("LinearSVC", TWO, {"multi_class": "crammer_singer"}),
    ("LinearSVC", FOUR, {"multi_class": "crammer_singer", "class_weight": {1: 3}, "intercept_scaling": 2}),
    ("LinearSVR", CURVE, {}),
    ("LinearSVR", CURVE, {"loss": "squared_epsilon_insensitive", "epsilon": 0.1, "intercept_scaling": 0.2}),
]
FORMS = pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix], ids=["dense", "sparse"])


def both(name, X, y, sample_weight=None, **parameters):
    return [getattr(home, name)(tol=1e-8, **parameters).fit(X, y, sample_weight) for home in (estimators, svm)]


def assert_alike(ours, theirs, X):
    for name in vars(theirs).keys() | {"coef_", "n_support_"}:
        if name.endswith("_") and name[0] != "_" and hasattr(theirs, name):
            own, expected = getattr(ours, name), getattr(theirs, name)
            assert type(own) is type(expected), name
            assert np.shape(own) == np.shape(expected), name
            if name != "n_iter_":
                assert dense(own) == pytest.approx(dense(expected), abs=2e-3), name
    for method in ("predict", "decision_function", "score_samples"):
        assert hasattr(ours, method) == hasattr(theirs, method)
        if hasattr(theirs, method):
            assert getattr(ours, method)(X) == pytest.approx(getattr(theirs, method)(X), abs=1e-4), method


@pytest.mark.parametrize("name", estimators.__all__)
def test_parameters_and_defaults_are_scikit_learns(name):
    ours, theirs = (inspect.signature(getattr(home, name)).parameters for home in (estimators, svm))
    for key, parameter in theirs.items():
        assert ours[key].default == (False if key == "probability" else parameter.default)
        assert ours[key].kind == parameter.kind


@FORMS
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(("name", "data", "parameters"), KERNEL_CASES)
def test_kernel_estimators_have_the_same_attributes_and_answers(name, data, parameters, kernel, form):
    X, y = data
    assert_alike(*both(name, form(X), y, kernel=kernel, **parameters), form(X + 0.1))


@FORMS
@pytest.mark.parametrize(("name", "data", "parameters"), LINEAR_CASES)
def test_linear_estimators_have_the_same_attributes_and_answers(name, data, parameters, form):
    X, y = data
    assert_alike(*both(name, form(X), y, max_iter=10**6, **parameters), form(X + 0.1))


@pytest.mark.parametrize(("name", "data"), [("SVC", FOUR), ("SVR", CURVE), ("LinearSVC", FOUR), ("LinearSVR", CURVE)])
def test_sample_weights_give_the_same_answers(name, data):
    weights = np.random.default_rng(0).uniform(0.2, 3, len(data[1]))
    parameters = {"max_iter": 10**6} if "Linear" in name else {"gamma": 0.3}
    assert_alike(*both(name, *data, weights, **parameters), data[0])


def test_a_precomputed_kernel_gives_the_same_answers():
    K = kernel_matrix(FOUR[0], FOUR[0], gamma=0.3)
    assert_alike(*both("SVC", K, FOUR[1], kernel="precomputed"), K[:30])


def test_a_kernel_function_may_take_strings():
    def shared_letters(first, second):
        return np.array([[len(set(a) & set(b)) for b in second] for a in first])

    words, new = ["banana", "bandana", "cabana", "kettle", "settle", "little"], ["canal", "bottle"]
    ours, theirs = both("SVC", words, [0, 0, 0, 1, 1, 1], kernel=shared_letters)
    assert ours.decision_function(new) == pytest.approx(theirs.decision_function(new), abs=1e-5)


def test_ties_go_to_the_first_class_unless_they_are_broken():
    data, new = blobs(200, 2, classes=5, spread=2), np.random.default_rng(0).normal(0, 2, (2000, 2))
    plain, broken = ([fitted.predict(new) for fitted in both("SVC", *data, break_ties=b)] for b in (False, True))
    assert (plain[0] == plain[1]).all()
    assert (broken[0] == broken[1]).all()
    assert (plain[0] != broken[0]).any()


@pytest.mark.parametrize("name", ["LinearSVC", "LinearSVR"])
def test_linear_weights_can_be_made_sparse_and_written_to(name):
    (X, y), fitted = TWO, both(name, *TWO, max_iter=10**5)[0]
    answers, weights = fitted.predict(X), fitted.coef_
    assert scipy.sparse.issparse(fitted.sparsify().coef_)
    assert fitted.predict(scipy.sparse.csr_array(X)) == pytest.approx(answers)
    assert np.array_equal(fitted.densify().coef_, weights)
    fitted.coef_[:] = 0
    assert np.ptp(fitted.predict(X)) == 0 < np.ptp(answers) and len(answers) == len(y)


def test_the_logistic_loss_gives_the_probabilities_of_logistic_regression():
    from sklearn.linear_model import LogisticRegression

    ours, theirs = estimators.LinearSVC(loss="logistic"), LogisticRegression(solver="liblinear", tol=1e-8)
    assert ours.fit(*TWO).predict_proba(TWO[0]) == pytest.approx(theirs.fit(*TWO).predict_proba(TWO[0]), abs=1e-3)
    assert not hasattr(estimators.LinearSVC(), "predict_proba")


def test_a_linear_score_of_zero_goes_to_the_first_class():
    assert [fitted.predict(np.zeros((1, 4))) for fitted in both("LinearSVC", *TWO, fit_intercept=False)] == [-1, -1]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_close_although_the_folds_differ(classes):
    X, y = blobs(600, classes=classes, seed=1)
    ours, theirs = both("SVC", X, y, probability=True, random_state=0)
    assert abs(ours.predict_proba(X) - theirs.predict_proba(X)).mean() < 0.01
    assert ours.predict_log_proba(X) == pytest.approx(np.log(ours.predict_proba(X)))
    assert ours.probA_ == pytest.approx(theirs.probA_, rel=0.2)
    assert ours.probB_ == pytest.approx(theirs.probB_, abs=0.1)
