"""A machine on landmarks is the optimum of the usual problem with the Nystroem kernel, which LIBSVM solves here."""

import re
import tracemalloc
import warnings
from contextlib import suppress
from itertools import product

import numpy as np
import pytest
import scipy.sparse
from sklearn import svm

import rhulsv
from rhulsv.console.main import run
from rhulsv.runtime.resources import Resources
from rhulsv.training import deferred, parts, preparing
from tests.optimality import costs_of, kernel_of
from tests.reference import blobs, kernel_matrix, waves
from tests.test_schema import drawn

GIVEN = {"C": 2, "gamma": 0.5, "landmarks": 25, "tolerance": 1e-6}
HELD_OR_NOT = pytest.mark.parametrize("memory_mb", [None, 0.001], ids=["held", "computed"])


def nystroem(machine, X, landmarks):
    K = kernel_of(machine, X)
    return K[:, landmarks] @ np.linalg.solve(K[np.ix_(landmarks, landmarks)], K[landmarks])


def check_against(peer, machine, X, y, weights=None, more=0.0):
    """`more` is added to the diagonal in training, which makes the squared loss of a hard margin."""
    K = nystroem(machine, X, machine.support)
    peer.set_params(kernel="precomputed", tol=1e-7).fit(K + more * np.eye(len(K)), y, sample_weight=weights)
    expected = peer.predict(K) if isinstance(peer, svm.SVR | svm.NuSVR) else peer.decision_function(K)
    assert machine.status == "optimal"
    assert machine.is_restricted
    assert 0 < len(machine.support) <= machine.parameters.landmarks
    assert machine.scores(X)[:, 0] == pytest.approx(expected, abs=2e-3)
    alphas, own = peer.dual_coef_[0], np.ix_(peer.support_, peer.support_)
    return np.abs(alphas).sum() - alphas @ (K[own] @ alphas + more * alphas) / 2


@HELD_OR_NOT
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly", "blend"])
def test_two_classes_with_weights(kernel, memory_mb):
    (X, y), weights = blobs(spread=2), np.random.default_rng(0).uniform(0.5, 2, 300)
    machine = rhulsv.train(X, y, weights, kernel=kernel, memory_mb=memory_mb, **GIVEN)
    assert machine.objective == pytest.approx(check_against(svm.SVC(C=2), machine, X, y, weights), rel=1e-5)
    assert 0 <= machine.gap + 1e-9 < 1e-3


@HELD_OR_NOT
def test_the_other_formulations(memory_mb):
    (X, y), (Z, targets), settings = blobs(spread=2), waves(), GIVEN | {"memory_mb": memory_mb}
    check_against(svm.SVC(C=1e9), rhulsv.train(X, y, loss="squared", **settings), X, y, more=1 / 4)
    check_against(svm.SVR(C=2, epsilon=0.1), rhulsv.train(Z, targets, epsilon=0.1, **settings), Z, targets)
    check_against(svm.NuSVR(C=2, nu=0.4), rhulsv.train(Z, targets, nu=0.4, **settings), Z, targets)
    del settings["C"]
    check_against(svm.NuSVC(nu=0.8), rhulsv.train(X, y, nu=0.8, **settings), X, y)
    check_against(svm.OneClassSVM(nu=0.3), rhulsv.train(X, machine="novelty", nu=0.3, **settings), X, None)


@pytest.mark.parametrize("method", [0, 1])
def test_each_function_of_several_classes_has_the_landmarks_of_its_classes(method):
    X, y = blobs(classes=3, spread=2)
    machine = rhulsv.train(X, y, multiclass_method=method, **GIVEN)
    first, second, _ = machine.classes
    rows = np.flatnonzero((y == first) | (y == second) | (not method))
    K = nystroem(machine, X, np.intersect1d(machine.support, rows))
    peer = svm.SVC(C=2, kernel="precomputed", tol=1e-7)
    peer.fit(K[np.ix_(rows, rows)], y[rows] == (second if method else first))
    assert len(machine.support) == 25
    assert machine.scores(X)[:, 0] == pytest.approx(peer.decision_function(K[:, rows]), abs=2e-3)


def test_the_order_and_form_of_the_rows_and_the_threads_do_not_matter():
    X, y = blobs(40_000, spread=2)
    settings = GIVEN | {"scaling": "none", "loss": "squared", "memory_mb": 1}
    order, machine = np.random.default_rng(0).permutation(len(y)), rhulsv.train(X, y, threads=1, **settings)
    assert (rhulsv.train(X, y, threads=3, **settings).scores(X[:99]) == machine.scores(X[:99])).all()
    other = rhulsv.train(scipy.sparse.csr_array(X[order]), y[order], **settings)
    assert sorted(order[other.support]) == sorted(machine.support)
    assert other.scores(X[:99]) == pytest.approx(machine.scores(X[:99]), abs=1e-5)


def test_kernel_values_that_the_user_supplies():
    X, y = blobs(spread=2)
    K, settings = kernel_matrix(X, X, gamma=0.2), {"C": 2, "landmarks": 25, "tolerance": 1e-6}
    check_against(svm.SVC(C=2), rhulsv.train(K, y, kernel="precomputed", **settings), K, y)
    by_function = rhulsv.train(X, y, kernel=lambda A, B: kernel_matrix(A, B, gamma=0.2), scaling="none", **settings)
    assert by_function.scores(X) == pytest.approx(rhulsv.train(X, y, gamma=0.2, scaling="none", **settings).scores(X))


def test_landmarks_that_span_everything_give_the_exact_machine():
    X, y = blobs(spread=2)
    for rows, labels, kernel in (X, y, {"kernel": "linear"}), (X[:20].repeat(9, 0), y[:20].repeat(9), {"gamma": 0.5}):
        exact, machine = (rhulsv.train(rows, labels, C=2, tolerance=1e-6, landmarks=m, **kernel) for m in ("none", 25))
        assert len(machine.support) == (4 if "kernel" in kernel else 20)
        assert machine.scores(X) == pytest.approx(exact.scores(X), abs=1e-4)
    assert not rhulsv.train(X, y, **GIVEN | {"landmarks": 300}).is_restricted


def test_memory_does_not_grow_with_rows_times_landmarks():
    X, y = blobs(60_000, spread=2)
    settings = GIVEN | {"landmarks": 200, "gamma": 4, "loss": "squared", "memory_mb": 5, "threads": 1}
    rhulsv.train(X[:5000], y[:5000], **settings)
    tracemalloc.start()
    rhulsv.train(X, y, **settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 60_000 * 200 / 3


def test_tuning_probabilities_and_later_changes_keep_to_the_landmarks(tmp_path):
    (X, y), (new, truth) = (part for part in zip(*(np.split(each, 2) for each in blobs(1200, spread=2)), strict=True))
    machine = rhulsv.train(X, y, landmarks=20, probability=True)
    machine.save(tmp_path / "small.sv")
    loaded = rhulsv.load(tmp_path / "small.sv")
    assert loaded.is_restricted
    assert "20 landmarks" in repr(loaded)
    assert np.mean(loaded.predict(new) == truth) > svm.SVC().fit(X, y).score(new, truth) - 0.03
    assert loaded.predict_proba(new).max(axis=1).mean() == pytest.approx(
        np.mean(loaded.predict(new) == truth), abs=0.05
    )
    problem = rhulsv.Problem(X, y, scaling="none", **GIVEN)
    problem.solve()
    changed = problem.set(landmarks=10).add(new, truth).solve()
    cold = rhulsv.train(np.vstack([X, new]), np.append(y, truth), scaling="none", **GIVEN | {"landmarks": 10})
    assert changed.scores(new) == pytest.approx(cold.scores(new), abs=1e-4)


def test_the_report_says_that_the_machine_is_restricted(tmp_path, capsys):
    np.savetxt(tmp_path / "rows.csv", np.column_stack(blobs()), delimiter=",")
    assert run(["sv", str(tmp_path / "rows.csv"), "--set", "landmarks=12", "--set", "C=1", "--set", "gamma=1"]) == 0
    report = capsys.readouterr().out
    assert "restricted to 12 landmarks" in report
    assert "for the problem restricted to the landmarks" in report


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "sigmoid"}, "positive definite"),
        ({"kernel": "poly", "coef0": -1}, "positive definite"),
        ({"optimizer": "loqo"}, "Leave optimizer out"),
        ({"landmarks": 2}, "too few for 3 classes"),
        ({"landmarks": 0}, "landmarks cannot be 0"),
    ],
)
def test_what_cannot_be_restricted_is_refused(settings, message):
    with pytest.raises(rhulsv.InputError, match=message):
        rhulsv.train(*blobs(classes=3), **GIVEN | settings)


@pytest.mark.parametrize("seed", range(40))
def test_awkward_data_and_settings_close_the_gap_of_the_machine_as_it_predicts(seed):
    """The primal objective is worked out from the machine's own scores and norm."""
    usual = {"form": "auto", "chunking": "auto", "optimizer": "smo", "device": "cpu", "C": 1, "gamma": "scale"}
    X, y, weights, settings = drawn(seed, landmarks=7, machine="pattern", nu=None, time_limit=None, **usual)
    with warnings.catch_warnings(action="ignore"), suppress(rhulsv.InputError):
        machine = rhulsv.train(X, y, weights, **settings)
        assert len(machine.support) <= 7
        if machine.is_restricted and machine.status == "optimal":
            p, (_, values), rows = machine.parameters, machine.function(0), machine.support
            norm = values @ kernel_of(machine, X)[np.ix_(rows, rows)] @ values
            norm += (p.bias == "regularized") * machine.biases[0] ** 2
            slacks = (1 - np.where(y == machine.classes[1], 1, -1) * machine.scores(X)[:, 0]).clip(0)
            costs = costs_of(machine, y, weights)
            primal = p.regularization * norm / 2 + costs @ slacks ** (1 + (p.loss == "squared"))
            assert primal == pytest.approx(machine.objective, rel=1e-4, abs=2 * p.tolerance * costs.sum())


def test_sequences():
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("ACGT"), 30)) for _ in range(120)]
    texts = [text + "GATTACAGG" * (number % 2) for number, text in enumerate(texts)]
    y, words = np.arange(120) % 2, ["".join(word) for word in product("ACGT", repeat=3)]
    machine = rhulsv.train(texts, y, kernel="spectrum", kmer=3, alphabet="any", C=2, landmarks=10, tolerance=1e-6)
    counts = np.array([[sum(text.startswith(word, at) for at in range(40)) for word in words] for text in texts])
    units = counts / np.linalg.norm(counts, axis=1, keepdims=True)
    features = units @ np.linalg.qr(units[machine.support].T)[0]
    expected = svm.SVC(C=2, kernel="linear", tol=1e-7).fit(features, y).decision_function(features)
    assert len(machine.support) == 10
    assert machine.decision_function(texts) == pytest.approx(expected, abs=2e-3)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "MOST_VARIABLES", 0)
    monkeypatch.setattr(parts, "PART_ROWS", 0)
    monkeypatch.setattr(parts, "ROWS_PER_LANDMARK", 1)


def test_parts_give_the_same_machines(small_parts):
    (X, y), (Z, targets), settings = blobs(spread=2), waves(), GIVEN | {"landmarks": 10, "tolerance": 1e-5}
    weights = np.random.default_rng(0).uniform(0.5, 2, 300)
    machine = rhulsv.train(X, y, weights, **settings)
    assert machine.objective == pytest.approx(check_against(svm.SVC(C=2), machine, X, y, weights), rel=1e-5)
    check_against(svm.SVC(C=1e9), rhulsv.train(X, y, loss="squared", **settings), X, y, more=1 / 4)
    check_against(svm.SVR(C=2, epsilon=0.1), rhulsv.train(Z, targets, epsilon=0.1, **settings), Z, targets)


def test_with_no_time_for_all_rows_some_stand_for_them(small_parts, monkeypatch):
    solve = parts.solve_summed

    def last(*arguments):
        solution = solve(*arguments)
        monkeypatch.setattr(Resources, "seconds_left", 0)
        return solution

    monkeypatch.setattr(parts, "solve_summed", last)
    X, y = blobs()
    machine = rhulsv.train(X, y, **GIVEN)
    assert machine.status == "time_limit"
    assert re.search(r"only \d\d of the 300 rows", " ".join(machine.notes))
    assert np.mean(machine.predict(X) == y) > 0.6


def test_a_large_table_is_transformed_a_block_at_a_time(monkeypatch):
    monkeypatch.setattr(preparing, "SMALL_SAMPLE", 100)
    (X, y), settings = blobs(classes=3, spread=2), GIVEN | {"scaling": "robust", "probability": True}
    held = rhulsv.train(X, y, **settings)
    monkeypatch.setattr(deferred, "MOST_HELD", 0)
    monkeypatch.delattr(deferred.DeferredRows, "__array__")
    assert rhulsv.train(X, y, **settings).predict_proba(X) == pytest.approx(held.predict_proba(X))
