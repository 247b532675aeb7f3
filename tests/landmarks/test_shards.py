"""Shards give the kernel machine of one file, tune on its sample, and give probabilities."""

import signal

import numpy as np
import pytest
from sklearn.metrics import log_loss

import rhulsv
from rhulsv.console.main import run
from rhulsv.runtime.resources import Resources
from rhulsv.solvers.linear import summed
from rhulsv.training.given import Given
from rhulsv.training.preparing import prepare
from rhulsv.training.sampling import sampled
from rhulsv.training.sharded import sample
from rhulsv.training.sharded.census import Census
from rhulsv.tuning import shards
from tests.landmarks.test_auto import ROWS, exact_is_slow, noisy, small_samples  # noqa: F401  fixtures
from tests.reference import blobs, waves

GIVEN = {"C": 2, "gamma": 0.5, "landmarks": 30, "tolerance": 1e-4}


def write_sorted(folder, X, y, count=3):
    """The shards are sorted by label, so that some lack classes. Returns all rows in their order."""
    folder.mkdir(exist_ok=True)
    order = np.argsort(y, kind="stable")
    for number, rows in enumerate(np.array_split(order, count)):
        np.savez(folder / f"part-{number}.npz", X=X[rows], y=y[rows])
    return X[order], y[order]


def prices(rows):
    X, y = waves(rows)
    return X, np.exp(y)


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (blobs(900, spread=2), {}),
        (blobs(900, spread=2), {"loss": "squared", "regularization": 3, "scaling": "standard", "gamma": "scale"}),
        (blobs(900, spread=2), {"bias": "regularized", "kernel": "poly", "memory_mb": 0.01}),
        (blobs(900, spread=2), {"bias": "none", "class_weight": {"1": 3}, "threshold": 0.2}),
        (blobs(900, spread=2), {"kernel": "blend", "memory_mb": 0.01}),
        (blobs(900, classes=3, spread=2), {"class_weight": "balanced"}),
        (blobs(900, classes=3, spread=2), {"multiclass_method": 0, "loss": "squared"}),
        (waves(900), {}),
        (prices(900), {"loss": "squared", "target_scale": "log"}),
    ],
)
def test_shards_give_the_machine_of_one_file(data, settings, tmp_path):
    X, y = write_sorted(tmp_path, *data)
    machine, whole = rhulsv.train_shards(tmp_path, **GIVEN | settings), rhulsv.train(X, y, **GIVEN | settings)
    assert (machine.status, machine.is_restricted, machine.record.rows) == ("optimal", True, 900)
    assert sorted(machine.support) == sorted(whole.support)
    assert machine.record.objectives == pytest.approx(whole.record.objectives, rel=1e-4)
    assert machine.primal_objective == pytest.approx(whole.objective, rel=1e-4)
    assert machine.scores(X) == pytest.approx(whole.scores(X), abs=0.005)
    machine.save(tmp_path / "machine.sv")
    assert rhulsv.load(tmp_path / "machine.sv").predict(X) == pytest.approx(whole.predict(X), rel=0.005, abs=0.005)


def test_the_sample_is_that_of_one_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "LARGE_SAMPLE", 500)
    for X, y in blobs(9000, classes=3), waves(9000):
        (X, y), p = write_sorted(tmp_path, X, y), rhulsv.Parameters()
        found = sample.sample_of(Census.of(tmp_path, p, Resources()), Resources())
        assert (found.places == sampled(prepare(Given(X, y), p)[0], p, 500)).all()
        assert (X[found.places] == found.examples.X).all()


@pytest.mark.usefixtures("exact_is_slow")
def test_with_no_settings_shards_choose_what_one_file_chooses(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "LARGE_SAMPLE", 0)
    (X, y), new = write_sorted(tmp_path, *noisy(ROWS)[:2], 8), noisy(20_000, 1)[0]
    machine, whole = rhulsv.train_shards(tmp_path), rhulsv.train(X, y)
    assert (machine.status, machine.is_restricted) == ("optimal", True)
    assert machine.parameters == whole.parameters
    assert np.mean(machine.predict(new) == whole.predict(new)) >= 0.999
    with pytest.raises(rhulsv.InputError, match="needs all 9,000 rows in one process"):
        rhulsv.train_shards(tmp_path, landmarks="none")


def test_a_small_folder_gets_the_exact_machine(tmp_path):
    X, y = write_sorted(tmp_path, *blobs(spread=2))
    assert rhulsv.train_shards(tmp_path).scores(X) == pytest.approx(rhulsv.train(X, y).scores(X))


@pytest.mark.parametrize("settings", [{"landmarks": 20, "gamma": 1, "scaling": "plain"}, {"kernel": "linear"}])
@pytest.mark.parametrize("classes", [2, 3])
def test_tuned_probabilities_are_as_good_as_those_of_one_file(settings, classes, tmp_path):
    X, y = blobs(3000, classes=classes, spread=1.5)
    rows, new = write_sorted(tmp_path, X[:1500], y[:1500]), X[1500:]
    machine = rhulsv.train_shards(tmp_path, probability=True, **settings)
    whole = rhulsv.train(*rows, probability=True, **settings)
    assert machine.parameters.C == whole.parameters.C
    assert "C" in machine.record.tuned
    assert log_loss(y[1500:], machine.predict_proba(new)) < log_loss(y[1500:], whole.predict_proba(new)) + 0.02


def test_an_aim_and_intervals(tmp_path):
    X, y = write_sorted(tmp_path, *blobs(3000, spread=2))
    machine = rhulsv.train_shards(tmp_path, threshold="recall:0.95", **GIVEN)
    assert 0.93 < np.mean(machine.predict(X[y > 0]) > 0) < 0.99
    X, y = write_sorted(tmp_path, *waves(3000))
    low, high = rhulsv.train_shards(tmp_path, probability=True, **GIVEN).predict_interval(X, 0.9).T
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.9, abs=0.04)


def test_sv_reports_on_a_folder(tmp_path, capsys):
    write_sorted(tmp_path, *blobs(spread=2))
    assert run(["sv", str(tmp_path), "--set", "landmarks=12", "--set", "gamma=1"]) == 0
    report = capsys.readouterr().out
    assert "restricted to 12 landmarks" in report
    assert "Tuning chose C = " in report


def test_a_signal_keeps_the_machine_so_far_and_start_takes_its_settings(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = write_sorted(tmp_path / "parts", *blobs(900))
    search, command = summed._line_search, ["sv", "parts", "--save", "m.sv"]
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(summed, "_line_search", lambda *each: signal.raise_signal(signal.SIGINT) or search(*each))
        status = run([*command, *(f"--set={name}={value}" for name, value in GIVEN.items())])
    signal.signal(signal.SIGINT, earlier)
    assert status == 130 and "--start m.partial.sv" in capsys.readouterr().err
    kept = rhulsv.load("m.partial.sv")
    assert kept.status == "interrupted" and np.mean(kept.predict(X) == y) > 0.7
    assert run([*command, "--start", "m.partial.sv"]) == 0
    assert rhulsv.load("m.sv").objective == pytest.approx(rhulsv.train(X, y, **GIVEN).objective, rel=1e-4)
