"""Long jobs: what they say on the way, what an interruption keeps, time limits, and tuning once."""

import csv
import re
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import rhulsv as package
from rhulsv.console import interrupts, predicting, progress
from rhulsv.console.programs import sv_run
from rhulsv.console.timeline import Timeline, duration
from rhulsv.runtime.resources import STOP, Reached, Resources
from rhulsv.solvers.blocks import BlockSolver
from rhulsv.training.examples import Examples
from rhulsv.tuning import training, tuning_once
from rhulsv.tuning.contest import Contest
from rhulsv.tuning.validation import folds_for

SETTINGS = "--set C=10 --set gamma=2 --json"


def noisy(rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    return X, np.sign(X[:, 0] * X[:, 1] + 0.3 * random.normal(size=rows))


@pytest.fixture
def data(rhulsv):
    X, y = noisy(6000)
    np.savez("rows.npz", X=X, y=y)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler), signal.getsignal(signal.SIGTERM)
    signal.signal(signal.SIGTERM, interrupts._unwind)
    yield X, y
    signal.signal(signal.SIGINT, earlier[0])
    signal.signal(signal.SIGTERM, earlier[1])


def signal_in_block(patch, block, *numbers):
    """Has the process signal itself while the solver is at one of its blocks."""
    solve, calls = BlockSolver.solve, []

    def signalling(*arguments):
        calls.append(None)
        for number in numbers if len(calls) == block else ():
            signal.raise_signal(number)
        return solve(*arguments)

    patch.setattr(BlockSolver, "solve", signalling)


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_keeps_what_was_reached_and_start_goes_on_from_it(rhulsv, data, number, status):
    whole = rhulsv("sv rows.npz /dev/null --save m.sv", SETTINGS).json
    before = Path("m.sv").read_bytes()
    with pytest.MonkeyPatch.context() as patch:
        signal_in_block(patch, 4, number)
        stopped = rhulsv("sv rows.npz /dev/null --save m.sv", SETTINGS)
    assert (stopped.status, stopped.out, Path("m.sv").read_bytes()) == (status, "", before)
    assert "--start m.partial.sv" in stopped.err and not STOP.is_set()
    kept = package.load("m.partial.sv")
    assert kept.status == "interrupted" and 0 < kept.objective < whole["objective"]
    assert "interrupted" in rhulsv("loadsv m.partial.sv").out
    resumed = rhulsv("sv rows.npz /dev/null --save m.sv --start m.partial.sv", SETTINGS).json
    assert resumed["objective"] == pytest.approx(whole["objective"], rel=1e-5)


def test_what_is_kept_replaces_no_file(rhulsv, data, monkeypatch):
    Path("rows.partial.sv").write_text("mine")
    signal_in_block(monkeypatch, 4, signal.SIGINT)
    assert "--start rows.partial2.sv" in rhulsv("sv rows.npz /dev/null", SETTINGS).err
    assert Path("rows.partial.sv").read_text() == "mine" and len(package.load("rows.partial2.sv").support)


@pytest.mark.parametrize("echo, kept", [(-1, []), (60, ["rows.partial.sv"])])
def test_a_second_signal_stops_at_once_unless_it_is_an_echo(rhulsv, data, monkeypatch, echo, kept):
    monkeypatch.setattr(interrupts, "ECHO_SECONDS", echo)
    signal_in_block(monkeypatch, 4, signal.SIGINT, signal.SIGINT)
    assert rhulsv("sv rows.npz /dev/null", SETTINGS).status == 130
    assert [path.name for path in Path().glob("*.sv")] == kept and not STOP.is_set()


def test_a_signal_before_the_search_has_a_result_keeps_nothing(rhulsv, data, monkeypatch):
    choose = training.choose
    monkeypatch.setattr(training, "choose", lambda *each: signal.raise_signal(signal.SIGINT) or choose(*each))
    stopped = rhulsv("sv rows.npz /dev/null --auto")
    assert stopped.status == 130 and "anything to keep" in stopped.err and not list(Path().glob("*.sv"))


def test_a_signal_during_cross_validation_keeps_the_finished_machine(rhulsv, data, monkeypatch):
    monkeypatch.setattr(sv_run, "estimate", lambda *_: signal.raise_signal(signal.SIGINT))
    assert "saved as m.sv" in rhulsv("sv rows.npz --save m.sv", SETTINGS).err
    assert rhulsv("sv rows.npz", SETTINGS).status == 130
    assert package.load("m.sv").status == package.load("rows.partial.sv").status == "optimal"


def test_the_callback_still_gets_fractions_and_they_tell_where_the_solver_stands():
    heard = []
    machine = package.train(*noisy(6000), C=10, gamma=2, progress=lambda task, done: heard.append((task, done)))
    fractions = [done for task, done in heard if task == "Training"]
    assert fractions == sorted(fractions) and fractions[0] == 0 and 0.5 < fractions[-1] <= 1
    assert fractions[-1].support_vectors == pytest.approx(len(machine.support), rel=0.02)
    assert fractions[-1].violation < fractions[1].violation


def test_the_forecast_goes_by_the_pace_so_far():
    now = [0.0]
    timeline = Timeline(lambda: now[0])
    timeline.stages = {"Tuning": 1, "Training": 1, "Cross-validating": 6}
    timeline("Tuning", 0)
    assert timeline.line() == "[0:00:00] Tuning: 0%. Then: training, cross-validating."
    now[0] = 40
    timeline("Training", 0)
    now[0] = 70
    timeline("Training", Reached.at(0.5, 0.123, 4567))
    assert timeline.line() == (
        "[0:01:10] Training: 50%, violation 0.12, 4,567 support vectors, about 30 s left. "
        "Then: cross-validating (about 5 min)."
    )
    assert [duration(seconds) for seconds in (0.1, 43, 100, 7000)] == ["1 s", "45 s", "2 min", "2 h"]


def test_a_log_gets_lines_unless_quiet(rhulsv, data, monkeypatch):
    monkeypatch.setattr(progress, "SHORTEST_SILENCE", 0.01)
    monkeypatch.setattr(progress, "SILENCE", 0)
    solve = BlockSolver.solve
    monkeypatch.setattr(BlockSolver, "solve", lambda *each: time.sleep(0.02) or solve(*each))
    line = r"^\[0:\d\d:\d\d\] Training: \d+%, violation \S+, [\d,]+ support vectors.* Then: predicting"
    assert re.search(line, rhulsv("sv rows.npz /dev/null", SETTINGS).err, re.MULTILINE)
    assert rhulsv("sv rows.npz /dev/null --quiet", SETTINGS).err == ""


def test_with_no_time_left_only_some_training_rows_are_predicted(rhulsv, data, monkeypatch):
    monkeypatch.setattr(predicting, "GRACE_SECONDS", 0)
    monkeypatch.setattr(sv_run, "within_time", lambda *each: predicting.within_time(*each[:2], Resources(time_limit=0)))
    result = rhulsv("sv rows.npz /dev/null", SETTINGS).json
    assert result["train"]["samples"] == 1000 and "1,000 random rows" in " ".join(result["notes"])


@pytest.fixture
def searches(rhulsv, monkeypatch):
    """Makes 500 rows a large file, and lists the weights that each search was given."""
    monkeypatch.setattr(tuning_once, "MANY_ROWS", 500)
    choose, seen = training.choose, []
    monkeypatch.setattr(training, "choose", lambda raw, *rest: seen.append(raw.weights) or choose(raw, *rest))
    return seen


def test_a_large_lone_file_is_tuned_once_without_the_rows_that_score_it(rhulsv, searches):
    X, y = noisy(600)
    np.savez("rows.npz", X=X, y=y)
    result = rhulsv("sv rows.npz --auto --json --save m.sv").json
    (weights,), machine = searches, package.load("m.sv")
    assert result["cv"]["samples"] == np.count_nonzero(weights == 0) == 120
    assert machine.record.rows == 600 and (weights[machine.support] == 0).any() and "C" in result["tuned"]
    X, y = noisy(5000, seed=1)
    low, high = result["cv"]["interval"]
    assert not result["cv"]["shares_search"]
    assert 0.7 < low < np.mean(machine.predict(X) == y) < high


def test_predictions_and_the_latest_rows_take_no_other_search(rhulsv, searches, monkeypatch):
    (X, y), days, contests = noisy(600), np.datetime64("2020-01-01") + np.arange(600), []
    lines = (f"{day},{a},{b},{c},{label:g}\n" for day, (a, b, c), label in zip(days, X, y, strict=True))
    Path("rows.csv").write_text("day,a,b,c,label\n" + "".join(lines))
    best = Contest.best
    monkeypatch.setattr(Contest, "best", lambda contest: contests.append(None) or best(contest))
    report = rhulsv("sv rows.csv --auto --predictions p.csv").out
    assert len(contests) == 1 and "On the latest 120 rows" in report and "afresh" not in report
    assert "5 folds, with settings that were tuned on most of these rows" in report and "tuned on all dates" in report
    rows = list(csv.DictReader(Path("p.csv").read_text().splitlines()))
    assert np.bincount([int(row["fold"]) for row in rows]).tolist() == [0, *[120] * 5]
    assert 0.7 < np.mean([row["prediction"] == row["truth"] for row in rows]) < 0.9


def test_one_search_finds_no_signal_in_noise(rhulsv, searches):
    random = np.random.default_rng(0)
    np.savez("rows.npz", X=random.normal(size=(600, 10)), y=random.integers(2, size=600))
    low, high = rhulsv("sv rows.npz --auto --json").json["cv"]["interval"]
    assert low < 0.5 < high and len(searches) == 1


@pytest.mark.parametrize("classes, each, folds", [(1000, 10, 1), (1000, 4, 5), (100, 900, 5), (2, 50_001, 1)])
def test_one_fold_scores_very_many_rows_or_coefficients(classes, each, folds):
    y = np.repeat(np.arange(classes), each)
    examples = Examples(np.zeros((len(y), 1)), y, np.ones(len(y)), np.arange(classes), ())
    assert (folds_for(examples, False), folds_for(examples, True)) == (folds, 5)
