"""Every chunking with every optimizer, on every machine; and what makes each chunking itself."""

import itertools
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
from sklearn import svm

import rhulsv
from rhulsv.solvers.blocks import BlockSolver
from rhulsv.solvers.capacity import largest_block
from rhulsv.solvers.optimizers import OPTIMIZERS
from rhulsv.training.engines import solver_settings
from tests.benchmarks.cases import CASES, scaled
from tests.reference import blobs, coefficients_by_row, kernel_matrix, kkt_violation, waves
from tests.shared import needs_data

PAIRS = list(itertools.product(["auto", "none", "sporty", "posh"], OPTIMIZERS))
SMALL_PIECES = {"chunk_size": 20, "working_set_size": 40, "pivoting_size": 16}
every_pair = pytest.mark.parametrize(("chunking", "optimizer"), PAIRS)
every_optimizer = pytest.mark.parametrize("optimizer", OPTIMIZERS)

MACHINES = {
    "classes": (blobs(120, spread=2), {"C": 3}),
    "weighted": (blobs(120, spread=2), {"C": 3, "class_weight": {"1": 4}}),
    "squared": (blobs(120, spread=2), {"C": 3, "loss": "squared"}),
    "no bias": (blobs(120, spread=2), {"C": 3, "bias": "none"}),
    "regularized bias": (blobs(120, spread=2), {"C": 3, "bias": "regularized", "loss": "squared"}),
    "unbounded": (blobs(120, spread=2), {"C": 0}),
    "nu": (blobs(120, spread=2), {"nu": 0.5}),
    "each pair": (blobs(120, classes=3, spread=2), {"C": 3}),
    "against the rest": (blobs(90, classes=3, spread=2), {"C": 3, "multiclass_method": 0}),
    "novelty": (blobs(120), {"machine": "novelty", "nu": 0.3}),
    "regression": (waves(70), {"C": 3, "epsilon": 0.1}),
    "nu regression": (waves(70), {"C": 3, "nu": 0.4}),
}


def train(data, **settings):
    return rhulsv.train(*data, **{"scaling": "none", "gamma": 0.4} | settings)


@cache
def usual(name):
    data, settings = MACHINES[name]
    return train(data, tolerance=1e-8, **settings)


@pytest.fixture
def blocks(monkeypatch):
    """For each sub-problem: its variables, and all alphas before and after it."""
    seen, solve = [], BlockSolver.solve

    def recorded(self, iterate, subset, tolerance):
        before = iterate.x.copy()
        gain = solve(self, iterate, subset, tolerance)
        seen.append((set(subset), before, iterate.x.copy()))
        return gain

    monkeypatch.setattr(BlockSolver, "solve", recorded)
    return seen


@every_pair
@pytest.mark.parametrize("name", MACHINES)
def test_every_pair_finds_the_same_machine(name, chunking, optimizer):
    data, settings = MACHINES[name]
    machine = train(data, chunking=chunking, optimizer=optimizer, **SMALL_PIECES, **settings)
    assert machine.status == "optimal"
    assert machine.record.objectives == pytest.approx(usual(name).record.objectives, rel=1e-5)
    assert machine.scores(data[0]) == pytest.approx(usual(name).scores(data[0]), abs=0.01)
    assert len(set(machine.support) ^ set(usual(name).support)) <= 2


@cache
def real_problem(is_regression):
    """1,510 distinct rows, with LIBSVM's answer."""
    X, y = scaled("abalone") if is_regression else CASES["svmguide1"].data()
    rows = np.random.default_rng(0).permutation(np.unique(X, axis=0, return_index=True)[1])[:1510]
    settings = {"C": 2, "gamma": 2} | ({"epsilon": 3.0} if is_regression else {})
    peer = (svm.SVR if is_regression else svm.SVC)(tol=1e-6, **settings).fit(X[rows], y[rows])
    dual, own = peer.dual_coef_[0], rows[peer.support_]
    linear = dual @ y[own] - 3.0 * abs(dual).sum() if is_regression else abs(dual).sum()
    objective = linear - dual @ kernel_matrix(X[own], X[own], gamma=2) @ dual / 2
    settings["machine"] = "regression" if is_regression else "pattern"
    return (X[rows], y[rows]), settings, objective, set(peer.support_)


@needs_data
@every_pair
@pytest.mark.parametrize("is_regression", [False, True], ids=["svmguide1", "abalone"])
def test_every_pair_matches_libsvm_on_real_data(is_regression, chunking, optimizer):
    data, settings, objective, support = real_problem(is_regression)
    machine = train(data, chunking=chunking, optimizer=optimizer, **settings)
    assert machine.status == "optimal"
    assert machine.objective == pytest.approx(objective, rel=5e-6)  # so any two agree to 1e-5
    assert len(set(machine.support) ^ support) <= 0.01 * len(support)


@every_optimizer
def test_duplicate_rows_cost_no_more_support_vectors_than_libsvm_takes(optimizer):
    X, y = (np.concatenate([part] * 3) for part in blobs(80, spread=2))
    machine = train((X, y), C=10, chunking="none", optimizer=optimizer)
    assert machine.status == "optimal"
    assert len(machine.support) <= len(svm.SVC(C=10, gamma=0.4).fit(X, y).support_) + 2


def test_no_chunking_gives_the_optimizer_everything(blocks):
    train(blobs(1500), C=1, chunking="none")
    assert {len(subset) for subset, _, _ in blocks} == {1500}


def test_sporty_keeps_the_support_vectors_and_adds_a_chunk(blocks):
    train(blobs(600, spread=2), C=1, chunking="sporty", chunk_size=50)
    assert len(blocks) > 5
    for subset, before, _ in blocks:
        support = set(np.flatnonzero(before))
        assert support <= subset
        assert len(subset - support) <= 50


def test_posh_exchanges_a_few_of_a_fixed_number_and_freezes_the_rest(blocks):
    train(blobs(600, spread=2), C=1, chunking="posh", working_set_size=80, pivoting_size=30)
    assert {len(subset) for subset, _, _ in blocks} == {80}
    assert max(len(b[0] - a[0]) for a, b in itertools.pairwise(blocks)) == 30
    for subset, before, after in blocks:
        assert set(np.flatnonzero(before != after)) <= subset


def test_the_margin_threshold_keeps_slight_violators_out_at_first(blocks):
    def second_round_entrants(threshold):
        blocks.clear()
        machine = train(blobs(600), C=1, chunking="posh", working_set_size=400, margin_threshold=threshold)
        assert machine.status == "optimal"
        return blocks[1][0] - blocks[0][0]

    assert second_round_entrants(0.1) < second_round_entrants(0)


@pytest.mark.parametrize("chunking", ["posh", "sporty"])
def test_a_round_that_gains_too_little_ends_the_chunking(chunking, blocks):
    train(blobs(600, spread=2), C=1, chunking=chunking, objective_tolerance=1e6, **SMALL_PIECES)
    assert len(blocks[0][0]) <= 40
    assert max(len(subset) for subset, _, _ in blocks[1:3]) > 200  # more than either chunking would take so soon


@pytest.mark.parametrize("chunking", ["posh", "sporty"])
@pytest.mark.parametrize(
    "settings",
    [
        {"margin_threshold": 50},
        {"margin_threshold": 0, "objective_tolerance": 0},
        {"objective_tolerance": 1e6},
        {"sv_zero_threshold": 0.5},
        {"chunk_size": 2, "working_set_size": 4, "pivoting_size": 2},
        {"working_set_size": 10, "pivoting_size": 1000},
        {"tolerance": 1e-9},
    ],
    ids=str,
)
def test_no_expert_setting_costs_correctness(chunking, settings):
    X, y = blobs(150, spread=2)
    machine = train((X, y), C=3, chunking=chunking, **SMALL_PIECES | settings)
    coefficients = coefficients_by_row(machine, len(y))
    violation = kkt_violation(kernel_matrix(X, X, gamma=0.4) @ coefficients, coefficients, y, 3)
    assert machine.status == "optimal"
    assert violation <= 2 * machine.parameters.tolerance


@every_pair
def test_inseparable_data_with_unbounded_alphas_are_diagnosed(chunking, optimizer):
    X, y = blobs(60)
    with pytest.raises(rhulsv.InputError, match="finite C"):
        train((np.vstack([X, X[:1]]), np.append(y, -y[0])), C=0, chunking=chunking, optimizer=optimizer, **SMALL_PIECES)


@pytest.mark.parametrize("optimizer", ["smo", "bottou"])
def test_a_slowly_converging_optimizer_is_rescued(optimizer):
    with patch.object(BlockSolver, "solve", autospec=True, side_effect=BlockSolver.solve) as blocks:
        machine = train(blobs(150, spread=2), C=1e7, gamma=0.01, chunking="none", optimizer=optimizer)
    assert machine.status == "optimal"
    assert 0 < blocks.call_count < 10


@every_pair
def test_an_indefinite_kernel_is_solved_or_refused(chunking, optimizer):
    settings = {"kernel": "sigmoid", "C": 10, "chunking": chunking, "optimizer": optimizer, **SMALL_PIECES}
    if optimizer in ("loqo", "cvxopt"):
        with pytest.raises(rhulsv.InputError, match="needs a convex problem"):
            train(blobs(100), **settings)
    else:
        assert train(blobs(100), **settings).status == "optimal"


@pytest.mark.parametrize(
    ("settings", "advice"),
    [({"chunking": "none"}, "Set chunking = auto"), ({"chunking": "posh"}, "Lower working_set_size to 209")],
)
def test_a_block_too_large_for_memory_is_refused_before_any_work(settings, advice, blocks):
    with pytest.raises(rhulsv.InputError, match=advice):
        train(blobs(1000), C=1, memory_mb=1, **settings)
    assert not blocks


def test_sporty_stops_growing_where_memory_ends(blocks):
    data = blobs(600, spread=2)
    machine = train(data, C=1, chunking="sporty", memory_mb=0.2)
    assert max(len(subset) for subset, _, _ in blocks) == largest_block(
        solver_settings(machine.parameters), 0.2 * 2**20
    )
    assert len(machine.support) > 3 * len(blocks[-1][0])
    assert machine.objective == pytest.approx(train(data, C=1).objective, rel=1e-5)


@every_pair
def test_the_time_limit_leaves_a_usable_machine(chunking, optimizer):
    X, y = blobs(200)
    machine = train((X, y), C=1, chunking=chunking, optimizer=optimizer, time_limit=1e-9)
    assert machine.status == "time_limit"
    assert np.isfinite(machine.decision_function(X)).all()
