"""Problems that are large enough for a core of free variables, for steps on several threads and for 16-bit products."""

import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest

import rhulsv
from rhulsv.kernels.gram import Gram
from rhulsv.solvers import refinement
from rhulsv.solvers.iterate import Iterate
from rhulsv.solvers.optimizers import scans
from tests.optimality import check_optimal
from tests.reference import kernel_matrix, kkt_violation


def problem(rows=4000, attributes=80, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, attributes))
    return X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 3 + X[:, 3]


def calls(monkeypatch, owner, name):
    """Note the length of the first argument of each call of a method."""
    seen, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda self, first: seen.append(len(first)) or method(self, first))
    return seen


def peak_bytes(X, y, settings):
    tracemalloc.start()
    try:
        rhulsv.train(X, y, **settings)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"memory_mb": 16},
        {"loss": "squared"},
        {"bias": "regularized"},
        {"nu": 0.15, "C": 1},
        {"machine": "regression", "epsilon": 0.4},
    ],
    ids=str,
)
def test_the_solution_on_a_core_is_optimal(settings, monkeypatch):
    (X, y), cores = problem(), calls(monkeypatch, Gram, "take_core")
    y = y if "epsilon" in settings else np.sign(y)
    machine = rhulsv.train(X, y, **{"C": 10, "gamma": 1 / 160, "scaling": "none"} | settings)
    assert machine.status == "optimal"
    assert max(cores) > 1000
    check_optimal(machine, X, y, np.ones(len(y)))


def test_free_variables_take_turns_in_a_core_that_is_too_small(monkeypatch):
    (X, y), cores = problem(6000, 120), calls(monkeypatch, Gram, "take_core")
    machine = rhulsv.train(X, np.sign(y), C=10, gamma=1 / 120, scaling="none", memory_mb=16)
    is_free = abs(machine.functions.expansion.coefficients) < 10
    assert machine.status == "optimal"
    assert 1000 < max(cores) <= 2048 < np.count_nonzero(is_free)
    check_optimal(machine, X, np.sign(y), np.ones(len(y)))


@pytest.mark.parametrize("unit", [1, 1e5])
def test_the_squared_loss_holds_one_float32_matrix_whatever_the_targets_unit(unit):
    X, y = problem(3000)
    y, settings = unit * y, {"machine": "regression", "target_scale": "plain", "epsilon": unit / 50, "loss": "squared"}
    settings |= {"C": 3, "gamma": 1 / 160, "scaling": "none"}
    check_optimal(rhulsv.train(X, y, **settings), X, y, np.ones(len(y)))
    assert peak_bytes(X, y, settings) < 2.5 * 4 * len(y) ** 2  # the kernel matrix and a core of it


@pytest.mark.parametrize("settings", [{"loss": "squared"}, {"bias": "regularized"}], ids=str)
def test_a_core_keeps_to_memory_mb(settings):
    X, y = problem()
    y, settings = np.sign(y), {"C": 10, "gamma": 1 / 80, "scaling": "none", "memory_mb": 32} | settings
    check_optimal(rhulsv.train(X, y, **settings), X, y, np.ones(len(y)))
    assert peak_bytes(X, y, settings) < 1.4 * 32e6  # there are copies of the data too


def test_classes_that_share_a_matrix_never_see_each_others_diagonal(monkeypatch):
    (X, y), diagonals, block = problem(900, 150), [], Iterate.block

    @contextmanager
    def watched(iterate):
        with block(iterate) as own:
            if iterate.gram.is_shared:
                diagonals.append(iterate.gram.block().diagonal().max())
            yield own

    monkeypatch.setattr(Iterate, "block", watched)
    classes = np.argsort(np.argsort(y)) // 150
    rhulsv.train(X, classes, C=1, gamma=1 / 150, scaling="none", loss="squared", multiclass_method=0)
    assert diagonals and np.allclose(diagonals, 1, atol=1e-4)


def test_the_matrix_is_computed_once_where_half_the_rows_are_support_vectors(monkeypatch):
    (X, y), held = problem(1500, 400), []
    hold = Gram.hold
    monkeypatch.setattr(Gram, "hold", lambda self: held.append(self.size) or hold(self))
    X[:, 4:] /= 6
    machine = rhulsv.train(X, np.sign(y), C=1, gamma=0.02, scaling="none")
    assert 0.4 < len(machine.support) / len(y) < 0.7
    assert len(y) in held


@pytest.mark.parametrize(("C", "far", "is_spared"), [(10, 0, True), (10, 40, False), (1000, 40, False)])
def test_a_few_probes_spare_the_float64_check_only_where_rounding_is_small(C, far, is_spared, monkeypatch):
    X, y = problem(4500, 200)
    X[:12] += far  # a distant cluster, whose own values lose digits
    y, refreshed = np.sign(y), calls(monkeypatch, Iterate, "refresh")
    machine = rhulsv.train(X, y, C=C, gamma=1 / 600, scaling="none")
    coefficients = np.zeros(len(y))
    coefficients[machine.support] = machine.functions.expansion.coefficients[:, 0]
    assert machine.status == "optimal"
    assert kkt_violation(kernel_matrix(X, X, gamma=1 / 600) @ coefficients, coefficients, y, C) <= 2e-3
    assert (0 < sum(refreshed) < 400) == is_spared


@pytest.mark.parametrize("settings", [{}, {"nu": 0.3}], ids=str)
def test_threads_that_share_each_step_change_no_digit(settings, monkeypatch):
    (X, y), members, follow = problem(), set(), scans.follow
    monkeypatch.setattr(scans, "follow", lambda team, *rest: members.add(len(team)) or follow(team, *rest))
    settings = {"C": 10, "gamma": 1 / 40, "scaling": "none"} | settings
    alone, *teams = (rhulsv.train(X, np.sign(y), threads=count, **settings) for count in (1, 2, 3))
    assert members == {2, 3}
    for machine in teams:
        assert np.array_equal(machine.support, alone.support)
        assert np.array_equal(*(each.functions.expansion.coefficients for each in (machine, alone)))


@pytest.mark.parametrize("settings", [{}, {"memory_mb": 4}, {"machine": "regression", "epsilon": 0.5}], ids=str)
def test_wide_data_trained_in_16_bits_is_optimal_in_64(settings, monkeypatch):
    random, narrowed, refresh = np.random.default_rng(0), [], refinement._refresh_narrow
    monkeypatch.setattr(refinement, "_refresh_narrow", lambda *given: narrowed.append(refresh(*given)))
    latent = random.normal(size=(4000, 6))
    X = np.tanh(latent @ random.normal(size=(6, 300)) / 2) + 0.2 * random.normal(size=(4000, 300))
    y = latent[:, 0] + latent[:, 1] * latent[:, 2] / 2 + 0.2 * random.normal(size=4000)
    y = y if "epsilon" in settings else np.sign(y)
    machine = rhulsv.train(X, y, **{"C": 3, "gamma": 1 / 200, "scaling": "none"} | settings)
    assert narrowed and machine.status == "optimal"
    check_optimal(machine, X, y, np.ones(len(y)))
