"""Machines trained with device = gpu, judged by float64 code that shares nothing with the solver."""

from unittest.mock import patch

import numpy as np
import pytest
import scipy.sparse

import rhulsv
from rhulsv.estimators import SVC
from rhulsv.solvers.blocks import BlockSolver
from tests.optimality import check_optimal

MACHINES = {
    "classes": {},
    "nu": {"nu": 0.7},
    "regression": {"machine": "regression", "epsilon": 0.2},
    "nu regression": {"machine": "regression", "nu": 0.4},
    "novelty": {"machine": "novelty", "nu": 0.3},
    "no bias": {"bias": "none"},
    "squared, regularized bias": {"loss": "squared", "bias": "regularized"},
}


def data(rows, classes=2, width=2):
    random, y = np.random.default_rng(0), np.arange(rows) % classes
    return random.normal(size=(rows, width)) + y[:, None], y


def trained(X, y, **settings):
    machine = rhulsv.train(X, y, **{"C": 2, "gamma": 0.5, "scaling": "none", "device": "gpu"} | settings)
    assert machine.status == "optimal", machine.violation
    check_optimal(machine, X, y, np.ones(len(y)))
    return machine


@pytest.mark.parametrize("name", MACHINES)
def test_the_device_loops_solve_each_kind_of_machine(name):
    trained(*data(8), **MACHINES[name])


def test_the_device_loops_reach_a_tolerance_beyond_float32():
    trained(*data(6), tolerance=1e-10)


@pytest.mark.parametrize("name", MACHINES)
def test_nested_working_sets_run_on_the_cards_arrays(name, quick_loops):
    trained(*data(1000 if "regression" in name else 2600), **MACHINES[name])


@pytest.mark.parametrize(
    "settings",
    [
        {"chunking": "posh", "working_set_size": 40, "pivoting_size": 20},
        {"chunking": "sporty", "chunk_size": 30},
        {"chunking": "none", "optimizer": "loqo"},
        {"optimizer": "cvxopt"},
        {"optimizer": "bottou"},
        {"kernel": "linear"},
        {"C": 1e5, "gamma": 0.05},
        {"C": 0, "gamma": 30},
        {"sv_zero_threshold": 0.1},
        {"probability": True},
        {"multiclass_method": 0, "threads": 3},
    ],
    ids=str,
)
def test_every_method_works_with_the_card(settings, quick_loops):
    trained(*data(150, classes=3), **settings)


def test_a_block_too_large_for_shared_memory_is_solved_on_the_host(quick_loops, monkeypatch):
    monkeypatch.setattr("rhulsv.gpu.smo.CAPACITY", 10)
    monkeypatch.setattr("rhulsv.gpu.smo.take_steps", None)
    trained(*data(40))


def test_inseparable_data_are_refused_a_hard_margin(quick_loops):
    with pytest.raises(rhulsv.InputError, match="Give a finite C"):
        trained(*data(60), kernel="linear", C=0)


def test_sparse_data_train():
    X = scipy.sparse.random_array((8, 60), density=0.08, rng=0, format="csr")
    trained(X, np.arange(8) % 2)


def test_data_residuals_and_selection_stay_on_the_card(quick_loops, traffic):
    X, y = data(2600, width=5)
    with patch.object(BlockSolver, "solve", autospec=True, side_effect=BlockSolver.solve) as blocks:
        rhulsv.train(X, y, C=2, gamma=0.5, scaling="none", device="gpu")
    assert blocks.call_count >= 5
    assert traffic.fetched == [len(y)] * 4  # the norms; and at the end x, the residuals and their rounding
    assert traffic.sent.count(X.size) == 1 and sum(traffic.sent) < X.size + 12 * len(y)


def test_data_larger_than_the_memory_train_in_tiles(quick_loops):
    trained(*data(300, width=80), gamma=0.01, memory_mb=0.4)


def test_a_problem_is_solved_again_from_where_it_was_on_either_device(quick_loops):
    X, y = data(300, width=100)
    problem = rhulsv.Problem(X[:250], y[:250], C=1, gamma=0.01, scaling="none")
    problem.solve()
    check_optimal(problem.set(device="gpu").add(X[250:], y[250:]).solve(), X, y, np.ones(300))
    for settings in ({"C": 3}, {"device": "cpu", "C": 4}):
        check_optimal(problem.set(**settings).solve(), X, y, np.ones(300))


def test_tuning_chooses_as_well_as_on_the_cpu_and_does_not_fork(quick_loops, monkeypatch):
    X, y = data(60)
    expected = rhulsv.train(X, y, gamma=0.5, threads=1)
    monkeypatch.setattr("os.fork", lambda: pytest.fail("CUDA does not survive a fork"))
    monkeypatch.setattr("rhulsv.training.engines.source_of", lambda *_: pytest.fail("a fold ran on the CPU"))
    assert rhulsv.train(X, y, gamma=0.5, threads=2, device="gpu").parameters.C == expected.parameters.C


def test_the_default_job_learns_scales_for_a_kernel_that_the_card_has(quick_loops):
    X, _ = data(60, width=3)
    machine = rhulsv.train(X, y := np.sin(2 * X[:, 0]), device="gpu", scaling="learned")
    assert (machine.parameters.kernel, machine.status) == ("matern", "optimal")
    check_optimal(machine, X, y, np.ones(len(y)))


@pytest.mark.parametrize(("settings", "stays"), [({}, True), ({"memory_mb": 0.01}, False)])
def test_an_estimators_cache_size_does_not_limit_the_card(quick_loops, traffic, settings, stays):
    X, y = data(300, width=5)
    fitted = SVC(cache_size=0.01, settings={"device": "gpu"} | settings).fit(X, y)
    assert (X.size in traffic.sent) == stays
    assert (fitted.predict(X) == SVC().fit(X, y).predict(X)).all()
