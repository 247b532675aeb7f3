import math

import numpy as np
import pytest
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier

import rhulsv
from rhulsv import InputError
from rhulsv.models import probabilities, voting
from rhulsv.training.calibration import density_marks, laplace_scale
from rhulsv.training.sigmoids import fit_sigmoid, fit_sigmoids
from tests.reference import blobs, waves

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def train(X, y=None, sample_weight=None, **settings):
    settings = {"gamma": 0.3, "scaling": "none", "probability": True} | settings
    return rhulsv.Problem(X, y, sample_weight, **settings).solve()


def logistic_scores(rows=5000):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=rows)
    return scores, rng.random(rows) < 1 / (1 + np.exp(1 - 2 * scores)), rng.integers(1, 4, rows).astype(float)


@pytest.mark.parametrize("unit", [1e-6, 1, 1000])
def test_the_sigmoid_is_the_logistic_regression_on_the_scores(unit):
    scores, positive, weights = logistic_scores()
    peer = LogisticRegression(C=1e9, tol=1e-8).fit(scores[:, None], positive, weights)
    slope, intercept = fit_sigmoid(unit * scores, positive, weights)
    assert (slope * unit, intercept) == pytest.approx((peer.coef_[0, 0], peer.intercept_[0]), rel=0.005)


def test_sigmoids_fitted_together_are_those_fitted_alone():
    sizes = np.array([0, 40, 1, 2, 300, 0, 7, 20, 30, 0])
    scores, positive, weights = logistic_scores(sizes.sum())
    scores[-30:], scores[-50:-30] = 3, -1000 * positive[-50:-30]  # a run that is flat, and one that runs backwards
    runs = zip(*(np.split(each, sizes.cumsum()[:-1]) for each in (scores, positive, weights)), strict=True)
    alone = np.array([fit_sigmoid(*run) or (np.nan, np.nan) for run in runs])
    assert fit_sigmoids(scores, positive, weights, sizes) == pytest.approx(alone, nan_ok=True)
    assert np.isnan(alone[[0, 2, 5, 9]]).all() and alone[7, 0] > 0 == alone[8, 0]


def test_a_weight_counts_as_copies_and_tiny_weights_as_rows():
    scores, positive, weights = logistic_scores(50)
    copies, ones = np.repeat(np.arange(50), weights.astype(int)), np.ones(int(weights.sum()))
    assert fit_sigmoid(scores, positive, weights) == pytest.approx(fit_sigmoid(scores[copies], positive[copies], ones))
    assert laplace_scale(scores, weights) == pytest.approx(laplace_scale(scores[copies], ones))
    assert density_marks(scores, weights) == pytest.approx(density_marks(scores[copies], ones))
    assert fit_sigmoid(scores, positive, ones[:50] / 50) == pytest.approx(fit_sigmoid(scores, positive, ones[:50]))


def test_small_probabilities_keep_their_digits():
    chances = probabilities.of_classes(np.array([[64.0], [-64.0]]), np.array([[1.0, 0.0]]), 2, True)
    assert chances == pytest.approx(np.array([[math.exp(-64), 1], [1, math.exp(-64)]]), rel=1e-12, abs=0)


@pytest.mark.parametrize(("classes", "one_vs_one", "functions"), [(2, True, 1), (4, True, 6), (4, False, 4)])
def test_scores_of_a_thousand_give_finite_probabilities(classes, one_vs_one, functions):
    scores = np.random.default_rng(0).choice([-1000.0, 1000.0], (200, functions))
    sigmoid = fit_sigmoid(scores[:, 0], scores[:, 0] > 0, np.ones(200))
    for line in (sigmoid, (5, 0)):
        chances = probabilities.of_classes(scores, np.tile(line, (functions, 1)), classes, one_vs_one)
        assert chances.min() >= 0
        assert chances.sum(axis=1) == pytest.approx(1)


def test_coupling_recovers_the_probabilities_behind_consistent_pairs_row_by_row():
    truth, (first, second) = np.random.default_rng(0).dirichlet(np.ones(6) * 3, 50), voting.pairs(6)
    scores, sigmoids = np.log(truth[:, second] / truth[:, first]), np.tile([1.0, 0.0], (15, 1))
    chances = probabilities.of_classes(scores, sigmoids, 6, True)
    assert chances == pytest.approx(truth, abs=0.005)
    assert probabilities.of_classes(scores[7:8], sigmoids, 6, True) == pytest.approx(chances[7:8], abs=1e-12)


@pytest.mark.parametrize(
    ("classes", "settings", "peer"),
    [
        (2, {}, svm.SVC(gamma=0.3)),
        (2, {"nu": 0.7}, svm.NuSVC(nu=0.7, gamma=0.3)),
        (2, {"class_weight": {"1": 5}}, svm.SVC(class_weight={1: 5}, gamma=0.3)),
        (4, {}, svm.SVC(gamma=0.3)),
        (4, {"multiclass_method": 0}, OneVsRestClassifier(svm.SVC(gamma=0.3))),
    ],
)
def test_probabilities_are_as_good_as_scikit_learns_and_change_no_prediction(classes, settings, peer):
    X, y = blobs(1600, classes=classes, spread=1.2)
    (X, new), (y, truth) = np.split(X, [600]), np.split(y, [600])
    machine = train(X, y, **settings)
    peer = CalibratedClassifierCV(peer, ensemble=False).fit(X, y)
    assert log_loss(truth, machine.predict_proba(new)) < 1.03 * log_loss(truth, peer.predict_proba(new))
    assert np.array_equal(machine.scores(new), train(X, y, probability=False, **settings).scores(new))


def test_a_machine_that_predicts_only_the_majority_still_gives_useful_probabilities():
    X, y = blobs(6000, seed=1)
    kept = (y < 0) | (np.arange(6000) % 20 == 1)
    (X, new), (y, truth) = np.split(X[kept], [1000]), np.split(y[kept], [1000])
    machine = train(X, y, C=0.001, gamma=0.1)
    peer = CalibratedClassifierCV(svm.SVC(C=0.001, gamma=0.1), ensemble=False).fit(X, y)
    assert (machine.predict(new) == -1).all()
    assert log_loss(truth, machine.predict_proba(new)) < 1.03 * log_loss(truth, peer.predict_proba(new))


def test_a_machine_that_learns_noise_by_heart_is_not_confident():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 6)), rng.integers(2, size=400)
    machine = train(X, y, C=100, gamma=1)
    assert (machine.predict(X) == y).all()
    assert machine.predict_proba(X).max() < 0.7


@pytest.mark.parametrize("settings", [{}, {"C": 0.01}, {"multiclass_method": 0}, {"nu": 0.5}])
@pytest.mark.parametrize(("rows", "classes"), [(2, 2), (3, 2), (4, 2), (6, 3)])
def test_two_rows_a_class_never_run_backwards(rows, classes, settings):
    for seed in range(4):
        X, y = blobs(rows, classes=classes, seed=seed)
        machine = train(X, y, **settings)
        chances = machine.predict_proba(X)
        assert chances.sum(axis=1) == pytest.approx(1)
        assert (machine.calibration[:, 0] > 0).all()
        if classes == 2:
            assert (np.diff(chances[np.argsort(machine.decision_function(X)), 1]) >= 0).all()


def test_the_laplace_scale_is_the_held_out_error_without_far_outliers():
    X, y = waves(600)
    y[:2] += 500
    noise = 0.2 * math.sqrt(2 / math.pi)
    machine = train(X, y, gamma=1, epsilon=0.1)
    assert noise * 0.9 < machine.laplace_scale < noise * 1.3
    with pytest.raises(InputError, match="laplace_scale"):
        machine.predict_proba(X)


def test_novelty_probabilities_rise_with_the_score_and_pass_a_half_at_the_boundary():
    X, _ = blobs(500)
    machine = train(X, machine="novelty", nu=0.3)
    scores, (outside, inside) = machine.decision_function(X), machine.predict_proba(X).T
    assert outside + inside == pytest.approx(1)
    assert (np.diff(inside[np.argsort(scores)]) >= 0).all()
    assert len(set(inside)) == 11
    assert inside[scores < 0].max() == inside[scores >= 0].min() == 0.5


def test_a_machine_without_probabilities_says_why():
    X, y = blobs(8)
    with pytest.raises(InputError, match="probability = true"):
        train(X, y, probability=False).predict_proba(X)
    with pytest.raises(InputError, match="fewer than 5"):
        train(X, machine="novelty").predict_proba(X)
