"""Robust and learned scaling: their mathematics, the SVM on top of them, and the honesty of what is held out."""

import numpy as np
import pandas as pd
import pytest

import rhulsv
from rhulsv.models.steps.learning import ascent, likelihood, restricted
from rhulsv.models.steps.learning.views import Batch, View
from rhulsv.models.steps.warps import Cuts, pieces_of
from rhulsv.training.given import Given
from rhulsv.tuning import grid
from rhulsv.tuning.training import Request
from rhulsv.tuning.validation import Scheme, validate
from tests.optimality import check_optimal
from tests.reference import blobs, waves

LEARNED = {"scaling": "learned", "kernel": "blend", "C": 3, "gamma": 2}


def covariance(rng, rows=12):
    root = rng.normal(size=(rows, rows))
    return root @ root.T + np.eye(rows)


@pytest.mark.parametrize("groups", [None, np.arange(12) // 3])
def test_left_out_errors_are_those_of_solving_again_and_their_derivative_is_right(groups):
    rng = np.random.default_rng(0)
    A, Y, weights = covariance(rng), rng.normal(size=(12, 2)), rng.normal(size=(12, 2))

    def predictions(A):
        others = (np.arange(12) if groups is None else groups)[:, None] != (np.arange(12) if groups is None else groups)
        return np.array([A[i, own] @ np.linalg.solve(A[np.ix_(own, own)], Y[own]) for i, own in enumerate(others)])

    left_out, step = likelihood.LeftOut(likelihood.inverse(A.copy()), Y, groups), 1e-7 * covariance(rng)
    assert Y - left_out.errors == pytest.approx(predictions(A))
    change = np.vdot(weights, predictions(A + step) - predictions(A - step)) / 2
    assert np.vdot(left_out.derivative(weights), step) == pytest.approx(change, rel=1e-5)


@pytest.mark.parametrize("kernel", ["matern", "rbf", "laplacian"])
@pytest.mark.parametrize("count", [None, 9])
def test_a_views_gradient_matches_differences(kernel, count):
    rng = np.random.default_rng(0)
    X, W = rng.normal(size=(40, 5)) ** 3, covariance(rng, 40)[:, :count]
    cuts = Cuts.of(X)
    pieces = pieces_of(X, cuts.knots)
    batch = Batch(X, pieces, (X - cuts.ends[:, :-1].take(pieces)) / np.diff(cuts.ends).take(pieces))
    view = View(kernel, cuts, np.array([0, 1, 1, 2, 3]), X.var(axis=0).sum())
    unknowns = view.start(batch, rng) + 0.2 * rng.normal(size=len(view.priors()))
    step = 1e-6 * rng.normal(size=len(unknowns))
    above, below, _ = (np.vdot(W, view.kernel_matrix(unknowns + k * step, batch, count)) for k in (1, -1, 0))
    assert view.gradient(W, batch) @ step == pytest.approx((above - below) / 2, rel=1e-4)


def test_the_derivative_of_a_fit_on_landmarks_matches_differences():
    rng = np.random.default_rng(0)
    K, Y, weights = covariance(rng, 40)[:, :6], rng.normal(size=(40, 2)), rng.uniform(0.5, 2, 40)

    def fitted(K):
        """The weighted squares of the errors, and the penalty, of ridge regression with a free bias."""
        A, penalty = np.c_[K[6:], np.ones(34)], 3 * np.pad(K[:6], (0, 1))
        own = np.linalg.solve(A.T * weights[6:] @ A + penalty, A.T * weights[6:] @ Y[6:])
        return weights[6:] @ ((Y[6:] - A @ own) ** 2).sum(axis=1), np.vdot(own, penalty @ own)

    step, variance = 1e-7 * covariance(rng, 40)[:, :6], fitted(K)[0] / 68
    change = (sum(fitted(K - step)) - sum(fitted(K + step))) / (4 * variance)
    assert np.vdot(restricted.derivative(K, Y, weights, 3, False), step) == pytest.approx(change, rel=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_scales_for_landmarks_become_steep_where_the_labels_jump(classes, monkeypatch):
    monkeypatch.setattr(ascent, "PLENTY", 1000)
    monkeypatch.setattr(restricted, "LANDMARKS", 48)
    X = np.c_[np.random.default_rng(0).random((3000, 3)), np.ones(3000)]
    y = ((X[:, 0] > 0.3) * 1 + (X[:, 1] > 0.6)) % classes
    machine = rhulsv.train(X, y, landmarks=48, loss="squared", **LEARNED)
    ends = machine.transformed(np.array([[x, 0.5, 0.5, 1] for x in (0.27, 0.33, 0.7, 0.76)]))
    assert np.abs(ends[1] - ends[0]).sum() > 5 * np.abs(ends[3] - ends[2]).sum()
    assert np.mean(machine.predict(X) == y) > 0.99


def test_robust_scaling_squashes_wild_cells_and_gives_gaps_an_attribute():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.normal(50, 5, 200), "depth": rng.normal(size=200), "same": 3.0})
    frame.loc[0, "size"], frame.loc[1:20, "depth"] = 1e9, np.nan
    Z = rhulsv.train(frame, np.arange(200) % 2, scaling="robust", C=1, gamma=1).transformed(frame)
    assert Z.shape == (200, 3) and Z[0, 0] < 8 and Z[1:, 0].std() > 0.5
    assert not Z[1:21, 1].any() and ((Z[:, 2] > 0) == frame.depth.isna()).all()


@pytest.mark.parametrize("chunking", ["auto", "none", "sporty", "posh"])
@pytest.mark.parametrize("optimizer", ["smo", "cvxopt", "loqo", "bottou"])
def test_any_chunking_and_optimizer_solves_the_sum_of_kernels(chunking, optimizer):
    X, y = waves(60) if len(chunking + optimizer) % 2 else blobs(60, classes=3)
    sizes = {"sporty": {"chunk_size": 20}, "posh": {"working_set_size": 20, "pivoting_size": 8}}.get(chunking, {})
    machine = rhulsv.train(X, y, chunking=chunking, optimizer=optimizer, **LEARNED, **sizes)
    assert machine.status == "optimal"
    check_optimal(machine, X, y, np.ones(len(y)))


@pytest.fixture(scope="module")
def noise():
    rng = np.random.default_rng(0)
    return rng.normal(size=(60, 20)), np.arange(60) % 2


def test_no_fold_learns_from_the_rows_that_it_scores(noise, monkeypatch):
    taught, learn = [], ascent.learn
    monkeypatch.setattr(ascent, "learn", lambda own, *more: taught.append(own.weights > 0) or learn(own, *more))
    request = Request.of(Given(*noise), rhulsv.Parameters(threads=1, **LEARNED))
    for job in (lambda: validate(request, Scheme()), lambda: grid.search(request, Scheme(), {"C": [1.0, 10.0]})):
        taught.clear()
        job()
        marks = Scheme().split(request.examples, 0)
        assert [each.tolist() for each in taught] == [(marks != fold).tolist() for fold in range(5)]
    taught.clear()
    rhulsv.train(*noise, probability=True, threads=1, **LEARNED)
    assert taught[0].all() and (np.sum(taught[1:], axis=0) == 4).all()


def test_noise_gives_no_confident_probabilities(noise):
    new = np.random.default_rng(1).normal(size=(200, 20))
    assert rhulsv.train(*noise, probability=True, **LEARNED).predict_proba(new).max(axis=1).mean() < 0.68


def test_rows_of_weight_zero_teach_nothing():
    X, y = waves(80)
    weights, other = np.arange(80) < 60, np.where(np.arange(80) < 60, y, 1e3)
    first, second = (rhulsv.train(X, each, 1.0 * weights, epsilon=0.1, **LEARNED) for each in (y, other))
    assert (first.transformed(X) == second.transformed(X)).all()
