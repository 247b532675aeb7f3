"""On a large table the default job is tuned on samples, and takes landmarks only where they are enough."""

import numpy as np
import pytest

import rhulsv
from rhulsv.training import preparing
from rhulsv.training.given import Given
from rhulsv.training.preparing import prepare
from rhulsv.training.sampling import sampled
from rhulsv.tuning import large, shards

ROWS = 9000
PLAIN = {"scaling": "plain", "loss": "linear"}


def noisy(rows, seed=0):
    """Returns the best answers too."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    f = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]
    return X, np.sign(f + 0.3 * random.normal(size=rows)), np.sign(f)


def chequered(rows, seed=0):
    X = np.random.default_rng(seed).random((rows, 2))
    return X, np.floor(16 * X).sum(axis=1) % 2


@pytest.fixture
def small_samples(monkeypatch):
    """A few thousand rows then count as a large table."""
    for module in large, preparing, shards:
        monkeypatch.setattr(module, "SMALL_SAMPLE", 1500)
    monkeypatch.setattr(large, "PROBE_ROWS", 1000)


@pytest.fixture
def exact_is_slow(small_samples, monkeypatch):
    monkeypatch.setattr(large, "QUICK", 0)


def test_noisy_rows_get_a_few_landmarks_and_nearly_the_best_score(exact_is_slow):
    (X, y, _), (new, truth, best) = noisy(ROWS), noisy(20_000, 1)
    machine = rhulsv.train(X, y)
    assert machine.is_restricted
    assert machine.status == "optimal"
    assert len(machine.support) <= machine.parameters.landmarks <= 512
    assert "landmarks" in machine.record.tuned
    assert np.mean(machine.predict(new) == truth) > np.mean(best == truth) - 0.007
    again = rhulsv.train(X[::-1], y[::-1], parameters=machine.parameters)
    assert again.scores(new) == pytest.approx(machine.scores(new), abs=0.01)


def test_fine_detail_gets_the_exact_machine(exact_is_slow):
    machine, (new, truth) = rhulsv.train(*chequered(ROWS), gamma=600, **PLAIN), chequered(5000, 1)
    assert machine.parameters.landmarks == "none"
    assert not machine.is_restricted
    assert np.mean(machine.predict(new) == truth) > 0.9


def test_a_heavy_exact_machine_has_one_kernel(exact_is_slow, monkeypatch):
    monkeypatch.setattr(large, "RUNGS", (2,))  # which are surely too few
    (X, y, _), (new, truth, best) = noisy(3000), noisy(5000, 1)
    assert rhulsv.train(X, y, scaling="learned").parameters.kernel == "blend"
    monkeypatch.setattr(large, "HEAVY", 0)
    machine = rhulsv.train(X, y, scaling="learned")
    assert (machine.parameters.kernel, machine.is_restricted) == ("rbf", False)
    assert np.mean(machine.predict(new) == truth) > np.mean(best == truth) - 0.02


def test_the_machine_is_exact_where_that_is_quick_or_asked_for(small_samples, monkeypatch):
    X, y, _ = noisy(ROWS)
    assert not rhulsv.train(X, y, gamma=4, **PLAIN).is_restricted
    monkeypatch.setattr(large, "QUICK", 0)
    assert not rhulsv.train(X, y, C=1, gamma=4).is_restricted
    assert not rhulsv.train(X, y, gamma=4, landmarks="none", **PLAIN).is_restricted


def test_a_time_limit_puts_a_slow_exact_machine_out_of_reach(exact_is_slow, monkeypatch):
    monkeypatch.setattr(large, "PACE", 1)
    monkeypatch.setattr(large, "RUNGS", large.RUNGS[:2])
    assert rhulsv.train(*chequered(ROWS), time_limit=1000, gamma=600, **PLAIN).is_restricted


def test_a_time_limit_still_gives_a_machine(exact_is_slow):
    X, y, _ = noisy(ROWS)
    machine = rhulsv.train(X, y, time_limit=0.01)
    assert machine.status == "time_limit"
    assert len(machine.predict(X[:5])) == 5


def test_a_sample_keeps_rare_classes_the_shares_of_copies_and_the_least_target():
    random, p = np.random.default_rng(0), rhulsv.Parameters()
    X, y = (random.random((50_000, 1)) < 0.3) * 1.0, (np.arange(50_000) < 20) * 1
    rows = sampled(prepare(Given(X, y), p)[0], p, 5000)
    assert 4500 < len(rows) <= 5000
    assert y[rows].sum() == 20
    assert X[rows].mean() == pytest.approx(0.3, abs=0.02)
    targets = random.normal(size=50_000)
    assert targets[sampled(prepare(Given(X, targets), p)[0], p, 100)].min() == targets.min()
