"""The whole job with no settings, judged on rows that it never saw.

For more easy problems, set RHULSV_DRAWS to a range of seeds such as 100:400.
"""

import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rhulsv
from rhulsv.training.given import Given
from rhulsv.tuning import contest
from rhulsv.tuning.collapse import Promise, kept_to
from rhulsv.tuning.training import Request
from tests.reference import blobs, dense

SEEDS = range(*map(int, os.environ.get("RHULSV_DRAWS", "0:24").split(":")))


def trained(X, y=None, **settings):
    p = rhulsv.Parameters(**settings)
    return Request.of(Given.of(X, y, None, None, p), p).train()


def error(machine, X, y):
    """The share of wrong classes, or of the targets' variance that is left."""
    predicted = machine.predict(X)
    return np.mean((predicted - y) ** 2) / y.var() if machine.classes is None else np.mean(predicted != y)


def easy_problem(seed):
    """Clean training rows, the same rows spoilt as users' are, their labels, and likewise for new rows."""
    rng = np.random.default_rng(seed)
    classes, width = rng.choice([0, 2, 2, 3, 12]), rng.choice([2, 4, 9])
    rows = (classes or 3) * rng.choice([6, 15, 50] if classes > 3 else [8, 25, 120, 400]) + rng.choice([0, 1])
    y = np.append(np.arange(rows), np.arange(300)) % (classes or 1)
    X = rng.normal(size=(len(y), width))
    if classes:
        X += 6 * rng.normal(size=(classes, width))[y]
    else:
        y = (X[:, 0] + np.sin(X[:, 1]) + 0.1 * rng.normal(size=len(y))) * 10.0 ** rng.integers(-4, 6)
    spoilt = np.hstack([X, rng.normal(size=(len(X), rng.choice([0, 1, 3] if rows < 100 else [0, 5, 20])))])
    if rows >= 50 and rng.random() < 0.5:
        spoilt[rng.integers(rows), 0] = 1e6
    spoilt = (spoilt + rng.choice([0, 0, 1e3], spoilt.shape[1])) * 10.0 ** rng.integers(-6, 7, spoilt.shape[1])
    return (X[:rows], spoilt[:rows], y[:rows]), (X[rows:], spoilt[rows:], y[rows:])


@pytest.mark.parametrize("seed", SEEDS)
def test_no_easy_problem_scores_far_below_a_sensible_setting_on_clean_rows(seed):
    (X, spoilt, y), (new, spoilt_new, truth) = easy_problem(seed)
    kind = "multiclass" if y.dtype.kind == "i" else "regression"
    C = 10 if kind == "multiclass" else 10 * y.std()
    sensible = rhulsv.train(X, y, machine=kind, scaling="standard", C=C, gamma="scale")
    machine = rhulsv.train(spoilt, y, machine=kind, threads=1)
    assert machine.status == "optimal"
    assert error(machine, spoilt_new, truth) <= error(sensible, new, truth) + 0.05 + 1 / np.sqrt(len(y)) / 2


def separated(sizes, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).normal(size=(len(y), 3)) + 12 * y[:, None], y


@pytest.mark.parametrize("sizes", [(10, 11), (20, 20), (2500, 2501), (*[5] * 11, 6)])
@pytest.mark.parametrize("settings", [{}, {"scaling": "plain"}, {"kernel": "linear"}])
def test_classes_of_equal_size_do_not_lure_the_search_to_a_tiny_C(sizes, settings):
    machine = rhulsv.train(*separated(sizes), machine="multiclass", **settings)
    assert error(machine, *separated([20] * len(sizes), 1)) == 0 and not machine.notes


def test_a_start_whose_C_only_suited_equal_classes_is_mended():
    start = rhulsv.train(*separated((10, 10)), C=1e-4, gamma=1)
    assert error(rhulsv.train(*separated((10, 11)), C=1e-4, gamma=1), *separated((20, 20), 1)) == 0.5
    machine = rhulsv.train(*separated((10, 11)), start=start)
    assert error(machine, *separated((20, 20), 1)) == 0 and "C was raised" in machine.notes[0]


def test_a_final_machine_that_breaks_its_promise_is_mended_and_a_sound_one_is_left():
    X, y = separated((30, 31))
    machine, tuning, examples = trained(X, y, scaling="plain", loss="linear")
    for C, is_mended in ((1e-4, True), (tuning.parameters.C, False)):
        p = tuning.parameters.changed(C=C)
        kept = kept_to(tuning.promise, lambda own: rhulsv.train(X, y, parameters=own), p, examples)
        assert error(kept, X, y) == 0 and is_mended == (kept.parameters.C > C)
    hopeless = Promise(np.arange(len(y)), np.zeros(len(y)))
    assert kept_to(hopeless, lambda own: machine, p, replace(examples, y=1 - examples.y)) is machine


@pytest.mark.parametrize("seed", range(3))
def test_where_nothing_can_be_learnt_the_search_ends_as_usual_and_says_so(seed):
    rng = np.random.default_rng(seed)
    _, tuning, _ = trained(rng.normal(size=(120, 3)), rng.random(120) < 0.15)
    assert tuning.points < 150 and tuning.parameters.C > 1e-5 and tuning.learnt_nothing
    assert not trained(*blobs(120, seed=seed, spread=0.5)).tuning.learnt_nothing


def table(rows, seed):
    """A price that rises with the year, among word columns that make the table mostly zeros."""
    rng = np.random.default_rng(seed)
    words = {f"word{k}": rng.choice([f"w{j}" for j in range(8)], rows) for k in range(4)}
    frame = pd.DataFrame({"year": rng.integers(2019, 2023, rows), **words})
    return frame, 10.0 * frame.year.to_numpy() + rng.normal(size=rows)


@pytest.mark.parametrize("settings", [{}, {"C": 100, "gamma": 0.02}])
def test_numbers_are_shifted_however_many_word_columns_there_are(settings):
    assert error(rhulsv.train(*table(300, 0), **settings), *table(300, 1)) < 0.05


@pytest.mark.parametrize("settings", [{}, {"C": 10, "gamma": 1}])
@pytest.mark.parametrize("fault", ["small units", "wild cell", "rounding"])
def test_one_odd_column_costs_nothing(fault, settings):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1500, 3))
    y = X[:, 0] + X[:, 1] > 0
    clean = rhulsv.train(X[:400], y[:400], scaling="local", **settings).predict(X[400:])
    if fault == "small units":
        X[:, 0] *= 1e-5
    elif fault == "wild cell":
        X[7, 0] = 5e4
    else:
        X[:, 2] = np.where(np.arange(1500) % 2, 0.1 + 0.2, 0.3) * 10 + (np.arange(1500) >= 400) * 1e-9
    assert error(rhulsv.train(X[:400], y[:400], **settings), X[400:], y[400:]) < np.mean(clean != y[400:]) + 0.02


def test_a_noise_column_of_a_thousand_categories_costs_nothing():
    X, y = blobs(4000, spread=1.3)
    frame = pd.DataFrame(X, columns=list("abcd"))
    noisy = frame.assign(shop=[f"s{k}" for k in np.random.default_rng(0).integers(1000, size=len(y))])
    plain, machine = (rhulsv.train(each[:2500], y[:2500]) for each in (frame, noisy))
    assert machine.attributes > 100
    assert error(machine, noisy[2500:], y[2500:]) < error(plain, frame[2500:], y[2500:]) + 0.015


def test_learned_scales_find_two_columns_among_forty_and_pixels_keep_plain_scaling():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 40))
    y = X[:, 0] * X[:, 1] + X[:, 0] > 0.3
    machine = rhulsv.train(X[:500], y[:500])
    assert machine.parameters.scaling == "learned" and error(machine, X[500:], y[500:]) < 0.08
    assert error(rhulsv.train(X[:500], y[:500], scaling="plain"), X[500:], y[500:]) > 0.12
    digits = rhulsv.read("docs/examples/digits-train.dat")
    assert rhulsv.train(dense(digits.X), digits.y).scaling is not None


def test_plain_scaling_wins_where_it_is_clearly_better(monkeypatch):
    """A plane wave along no column is smooth, so the plain kernel is all but exact."""
    X = np.random.default_rng(0).uniform(-1, 1, (400, 6)) * np.arange(1, 7)
    y = (X @ (1 / np.arange(1, 7))) ** 2 - 3 * X[:, 0] * X[:, 5] / 6 + X[:, 1] * X[:, 2] / 6 - X[:, 3] * X[:, 4] / 10
    machine = rhulsv.train(X[:200], y[:200])
    monkeypatch.setattr(contest, "UPSET", np.inf)
    learned = rhulsv.train(X[:200], y[:200])
    assert (machine.parameters.kernel, learned.parameters.kernel) == ("rbf", "blend")
    assert error(machine, X[200:], y[200:]) < error(learned, X[200:], y[200:])


@pytest.mark.parametrize("seed", range(3))
def test_a_target_that_multiplies_is_learnt_on_a_log_scale(tmp_path, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (1600, 5))
    y = np.exp(1.2 * X.sum(axis=1) + 0.03 * rng.normal(size=len(X)))
    machine = rhulsv.train(X[:600], y[:600])
    assert machine.parameters.target_scale == "log"
    assert error(machine, X[600:], y[600:]) < error(
        rhulsv.train(X[:600], y[:600], target_scale="plain"), X[600:], y[600:]
    )
    machine.save(tmp_path / "log.sv")
    assert (rhulsv.load(tmp_path / "log.sv").predict(X) == machine.predict(X)).all()


def test_wild_targets_lead_to_the_linear_loss():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (900, 2))
    y = X.sum(axis=1) + 0.05 * rng.standard_cauchy(len(X)).clip(-400, 400)
    assert rhulsv.train(X, y, metric="mae").parameters.loss == "linear"


def test_the_parameters_of_a_tuned_machine_train_it_again():
    frame, y = table(200, 0)
    machine = rhulsv.train(frame, y)
    assert machine.learned is not None
    assert (rhulsv.train(frame, y, parameters=machine.parameters).predict(frame) == machine.predict(frame)).all()


def rare(rows, seed):
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.04
    return rng.normal(size=(rows, 4)) + 0.8 * ill[:, None], np.where(ill, "ill", "well")


@pytest.mark.parametrize(
    ("metric", "least"),
    [
        ("auto", {"recall": 0.65, "specificity": 0.68}),
        ("recall", {"recall": 0.8, "specificity": 0.45}),
        ("precision", {"recall": 0.08, "precision": 0.3}),
        ("f1", {"recall": 0.25, "precision": 0.2}),
    ],
)
def test_a_machine_for_a_rare_class_is_chosen_for_its_metric(metric, least):
    (X, y), machine = rare(10_000, 1), rhulsv.train(*rare(1500, 0), metric=metric)
    called, ill = machine.predict(X) == "ill", y == "ill"
    found = {"recall": called[ill].mean(), "specificity": 1 - called[~ill].mean(), "precision": ill[called].mean()}
    assert all(found[name] >= value for name, value in least.items()), found


def test_rare_ones_among_many_classes_are_weighted_for_balanced_accuracy():
    def least_recall(rng):
        y = rng.choice(3, 4000, p=[0.92, 0.04, 0.04])
        X = rng.normal(size=(4000, 3)) + 1.7 * np.eye(3)[y] * (y > 0)[:, None]
        machine = rhulsv.train(X[:900], y[:900], metric="balanced_accuracy")
        return min((machine.predict(X[900:][y[900:] == each]) == each).mean() for each in range(3))

    assert np.mean([least_recall(np.random.default_rng(seed)) for seed in range(4)]) > 0.6


def test_numbers_for_C_and_gamma_keep_the_usual_machine():
    p = rhulsv.train(*rare(300, 0), C=1, gamma=0.5, metric="f1").parameters
    assert (p.kernel, p.scaling, p.loss, p.threshold, p.class_weight) == ("rbf", "auto", "linear", "none", None)


@pytest.mark.parametrize(("settings", "rate"), [({}, 0.05), ({"nu": 0.05}, 0.05), ({"false_alarms": 0.2}, 0.2)])
@pytest.mark.parametrize("width", [2, 30])
def test_novelty_detection_keeps_to_its_false_alarms_on_new_rows(width, settings, rate):
    rng, rates = np.random.default_rng(0), []
    for _ in range(8):
        X = rng.normal(size=(1300, width))
        machine = rhulsv.train(X[:300], machine="novelty", **settings)
        rates.append(np.mean(machine.predict(X[300:]) < 0))
        assert (machine.predict(X[300:320] + 8) < 0).all()
    assert np.mean(rates) == pytest.approx(rate, rel=0.3)


@pytest.mark.parametrize("settings", [{}, {"nu": 0.1, "gamma": 0.5}])
def test_novelty_detection_watches_a_column_that_was_constant(settings):
    X = np.column_stack([np.random.default_rng(0).normal(size=(80, 2)), np.zeros(80)])
    assert rhulsv.train(X, machine="novelty", **settings).predict([[0, 0, 0], [0, 0, 40]]).tolist() == [1, -1]
