"""Very many classes, whose pairs are trained a class at a time and whose winner is found without scoring all pairs."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import scipy.sparse
from sklearn.svm import SVC

import rhulsv
from rhulsv.console.main import run
from rhulsv.console.predicting import least_pairwise
from rhulsv.models import functions, many_pairs, voting
from rhulsv.models.tournament import Tournament
from rhulsv.training import subproblems
from rhulsv.training.trainer import Trainer
from tests.optimality import check_optimal

train = partial(rhulsv.train, machine="multiclass")


@pytest.fixture(autouse=True)
def a_dozen_are_many(monkeypatch):
    monkeypatch.setattr(voting, "MANY_CLASSES", 12)


@pytest.fixture
def alone(monkeypatch):
    """Lists the pairs that were fitted one by one."""
    fit, numbers = Trainer._fit_one, []
    monkeypatch.setattr(
        Trainer, "_fit_one", lambda own, item, *a, **k: numbers.append(item[0]) or fit(own, item, *a, **k)
    )
    return numbers


def go_pair_by_pair(monkeypatch):
    monkeypatch.setattr(voting, "MANY_CLASSES", 100)
    monkeypatch.setattr(subproblems, "MANY_SMALL_CLASSES", 100)


def clusters(sizes, seed=0):
    random, y = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    y = random.permutation(y)
    return np.random.default_rng(9).normal(size=(len(sizes), 4))[y] + 0.7 * random.normal(size=(len(y), 4)), y


@pytest.mark.parametrize(
    "settings",
    [{}, {"loss": "squared"}, {"class_weight": "balanced"}, {"regularization": 3}, {"kernel": "linear"}],
    ids=str,
)
def test_every_pair_is_optimal_and_the_record_is_as_pair_by_pair(settings, alone, monkeypatch):
    X, y = clusters([1, 2, *range(5, 17)])
    weights = np.random.default_rng(0).integers(0, 3, len(y)) + (y < 2)
    settings = {"C": 2, "tolerance": 1e-5} | ({} if "kernel" in settings else {"gamma": 1}) | settings
    machine = train(X, y, weights, **settings)
    assert machine.status == "optimal" and len(alone) < 5
    check_optimal(machine, X, y, weights)
    go_pair_by_pair(monkeypatch)
    usual = train(X, y, weights, **settings)
    assert machine.record.objectives == pytest.approx(usual.record.objectives, rel=1e-4)
    assert machine.objective <= machine.primal_objective == pytest.approx(usual.primal_objective, rel=1e-4)


@pytest.mark.parametrize("settings", [{"scaling": "none"}, {"scaling": "learned", "loss": "squared"}], ids=str)
@pytest.mark.parametrize("smallest", [1, 4])
def test_probabilities_are_as_pair_by_pair(settings, smallest, alone, monkeypatch):
    (X, y), new = clusters([smallest, *range(5, 18)]), clusters([10] * 14, seed=1)[0]
    weights = np.random.default_rng(0).integers(0, 3, len(y)) + (y < 2)
    machine = train(X, y, weights, C=2, gamma=0.5, probability=True, **settings)
    assert len(alone) < 30
    go_pair_by_pair(monkeypatch)
    usual = train(X, y, weights, C=2, gamma=0.5, probability=True, **settings)
    assert len(alone) > 400 and machine.notes == usual.notes and bool(machine.notes) == (smallest == 1)
    assert machine.predict_proba(new) == pytest.approx(usual.predict_proba(new), abs=0.01)


def test_probabilities_are_as_pair_by_pair_where_one_class_swamps_the_others(monkeypatch):
    random, y = np.random.default_rng(0), np.arange(1680) % 14
    X = 1.4 * random.normal(size=(14, 8))[y] + random.normal(size=(len(y), 8))
    fit = partial(train, X, np.where(random.random(len(y)) < 0.8, 0, y), C=2, gamma=0.1, probability=True)
    chances = fit().predict_proba(X)
    go_pair_by_pair(monkeypatch)
    assert np.abs(chances - fit().predict_proba(X)).mean() < 0.002


def test_a_large_class_is_fitted_pair_by_pair(alone):
    X, y = clusters([6] * 5 + [810] + [6] * 7)
    machine = train(X, y, C=2, gamma=1)
    assert machine.status == "optimal" and len(alone) == 12
    check_optimal(machine, X, y, np.ones(len(y)))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_predictions_are_those_of_all_the_votes_and_of_libsvm(form):
    (X, y), new = clusters([8] * 30), clusters([20] * 30, seed=1)[0]
    machine = train(form(X), y, C=5, gamma=0.3, scaling="none", tolerance=1e-6)
    assert (machine.predict(form(new)) == machine.decision_function(new).argmax(axis=1)).all()
    by_first = replace(machine, rule=replace(machine.rule, ties="first"))
    assert np.mean(by_first.predict(form(new)) == SVC(C=5, gamma=0.3, tol=1e-6).fit(X, y).predict(new)) > 0.995


@pytest.mark.parametrize("ties", ["margin", "first"])
def test_the_tournament_is_exact_where_votes_are_random_and_scores_are_zero(ties):
    random, counts = np.random.default_rng(0), np.array([2, 0, 1, 3, 0, 2, 2, 1, 0])
    owners, (first, second) = np.repeat(np.arange(9), counts), voting.pairs(9)
    for _ in range(200):
        coefficients, values = random.integers(-1, 2, (11, 8)) * 1.0, random.integers(0, 2, 11) * 1.0
        biases, sums = random.integers(-1, 2, 36) * 1.0, (owners == np.arange(9)[:, None]) * values @ coefficients
        scores = sums[first, second - 1] + sums[second, first] + biases
        assert Tournament(counts, coefficients, biases).winner(values, ties) == voting.winners(
            scores[None], 9, True, ties
        )


def test_with_no_time_the_machine_says_so_and_still_predicts():
    X, y = clusters([8] * 14)
    machine = train(X, y, C=1, gamma=1, time_limit=1e-9, probability=True)
    assert machine.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert machine.status == "time_limit" and machine.violation > 1 and len(machine.predict(X)) == len(y)


def test_the_report_is_whole_and_cross_validation_is_as_usual(tmp_path, capsys, monkeypatch):
    X, y = clusters([1] + [8] * 13)
    np.savez(path := tmp_path / "rows.npz", X=X, y=y)

    def report():
        settings = "C=2", "gamma=1", "machine=multiclass", "threads=1", "scaling=none"
        assert run(["sv", str(path), *(f"--set={each}" for each in settings)]) == 0
        return capsys.readouterr().out

    piped = report()
    assert "(--full" not in piped and piped.count(" against ") > 91
    go_pair_by_pair(monkeypatch)
    (line,) = (line for line in report().splitlines() if line.startswith("Cross-validated"))
    assert line in piped


@pytest.mark.parametrize("ties", ["margin", "first"])
def test_standings_and_deviations_are_those_of_all_pairs(ties, monkeypatch):
    monkeypatch.setattr(functions, "TOURNAMENT_VALUES", 1000)
    random, y = np.random.default_rng(0), np.repeat(np.arange(12), 5)
    seen, X = random.normal(size=(2, 60, 2))
    machine = rhulsv.train(seen, y, machine="multiclass", C=1, gamma=1)
    machine = replace(machine, rule=replace(machine.rule, ties=ties))
    codes, standings = many_pairs.standings(machine, X)
    assert (codes == machine.predict(X)).all()
    assert standings == pytest.approx(machine.decision_function(X))
    assert many_pairs.least_duels(machine, X, y) == pytest.approx(least_pairwise(machine.scores(X), y, 12))
