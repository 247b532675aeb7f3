"""`evidence` from Python."""

import numpy as np
import pandas
import pytest
from scipy.sparse import csr_array

import rhulsv
from rhulsv.parameters import files
from rhulsv.tuning.evidence.run import evidence
from rhulsv.tuning.evidence.split import subsample
from tests.shared import data_file, needs_data


def rings(rows=150, seed=0, noise=4):
    """The first two attributes decide the class. The units differ widely."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2 + noise))
    y = np.where(X[:, 0] ** 2 + X[:, 1] ** 2 + random.normal(size=rows) / 4 > 1.4, "out", "in")
    return X * 10.0 ** (np.arange(2 + noise) % 6) + 7, y


def public(name, part="train"):
    data = rhulsv.read(data_file(name, part))
    return data.X, data.y


@pytest.mark.parametrize("loss", ["linear", "squared"])
@pytest.mark.parametrize("method", ["ep", "hmc", "nystrom"])
def test_noise_ranks_last_and_the_error_falls(method, loss):
    found = evidence(*rings(), test=rings(500, seed=1), method=method, loss=loss, steps=10)
    assert set(found.ranking[:2]) == {0, 1}
    assert found.step.errors["test"] < min(0.1, found.steps[0].errors["test"])


def test_a_constant_attribute_has_no_relevance():
    X, y = rings()
    found = evidence(np.column_stack([np.full(len(y), 0.1), X]), y)
    assert (found.ranking[-1], found.relevance[0]) == (0, 0)


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_an_attribute_that_repeats_a_leader_is_told_from_noise(form):
    X, y = rings()
    blurred = 1e9 - X[:, 0] + np.random.default_rng(1).normal(size=len(y)) * 0.7
    found = evidence(form(np.column_stack([X, blurred, np.full(len(y), 0.1)])), y)
    assert set(found.ranking[:2]) == {0, 1}
    assert found.repeats == {6: 0}


def test_unscaled_data_get_length_scales_in_their_own_units():
    X, y = rings()
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    usual, huge = evidence(X, y), evidence(1e6 * X, y, scaling="none")
    assert huge.relevance == pytest.approx(usual.relevance, rel=0.02)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": "squared"},
        {"subsample": 60},
        {"class_weight": "balanced"},
        {"scaling": "local"},
        {"scaling": "robust"},
        {"threshold": "recall:0.99"},
    ],
)
def test_the_saved_parameters_train_the_very_same_machine(tmp_path, settings):
    X, y = rings()
    found = evidence(X, y, steps=5, **settings)
    found.save(tmp_path / "tuned.par")
    again, new = rhulsv.train(X, y, parameters=files.read(tmp_path / "tuned.par")), rings(seed=1)[0]
    assert (again.decision_function(new) == found.machine.decision_function(new)).all()


def test_a_row_of_weight_two_counts_as_two_rows():
    X, y = rings(80)
    weights = np.arange(80) % 3
    weighted = evidence(X, y, weights, loss="squared")
    repeated = evidence(X.repeat(weights, axis=0), y.repeat(weights), loss="squared")
    assert weighted.log_evidence == pytest.approx(repeated.log_evidence, rel=0.02)  # one site is not quite two
    assert weighted.relevance == pytest.approx(repeated.relevance, rel=0.05)


def test_wide_sparse_data_stay_sparse():
    random = np.random.default_rng(0)
    X = 1.0 * (random.random((100, 1500)) < 0.01)
    X[:, 700] = y = np.arange(100) % 2
    found = evidence(csr_array(X), y, steps=8)
    assert found.machine.functions.vectors.nnz < 0.02 * X.size
    assert found.ranking[0] == 700
    assert 700 not in found.repeats.values()
    assert (found.predict_proba(csr_array(X)).argmax(axis=1) == y).all()


def test_many_rows_are_subsampled_but_all_train_and_inform_the_probabilities():
    (X, y), (new, truth) = rings(600), rings(500, seed=1)
    found, few = evidence(X, y, subsample=80), evidence(X[:80], y[:80])
    assert (found.rows, len(found.split.training)) == (80, 600)
    assert "subsample of 80 rows" in found.notes[0]
    surprise = [-np.log(each.predict_proba(new)[range(500), (truth == "out") * 1]).mean() for each in (found, few)]
    assert surprise[0] < 0.8 * surprise[1]


def test_a_subsample_keeps_a_rare_class_and_its_share_of_the_weight():
    signs = np.where(np.arange(10_000) < 30, 1.0, -1)
    positions, weights = subsample(signs, 200, np.random.default_rng(0))
    assert (len(set(positions)), (signs[positions] > 0).sum()) == (200, 20)
    assert (weights.sum(), weights @ (signs[positions] > 0)) == pytest.approx((200, 0.6))


def test_the_split_is_in_file_order_or_seeded():
    X, y = rings()
    split = evidence(X, y, steps=0, train=100, validation=20, random_split=False).split
    assert [list(rows) for rows in vars(split).values()] == [[*range(80)], [*range(80, 100)], [*range(100, 150)]]
    first, again, other = (evidence(X, y, steps=0, train=0.4, seed=seed).split.training for seed in (1, 1, 2))
    assert len(first) == 60
    assert list(first) == list(again) != list(other)


@pytest.mark.parametrize("random_split", [True, False])
def test_a_split_never_divides_a_group(random_split):
    groups = np.arange(150) % 15
    split = evidence(*rings(), groups=groups, steps=0, train=0.6, validation=0.3, random_split=random_split).split
    assert [len(set(groups[rows])) for rows in vars(split).values()] == [7, 2, 6]


def test_with_an_order_the_earliest_rows_train():
    X, y = rings()
    frame = pandas.DataFrame(X).add_prefix("x").assign(day=np.arange(150.0)[::-1] / 7)
    split = evidence(frame, y, order="day", steps=0, train=100, validation=20).split
    assert [list(rows) for rows in vars(split).values()] == [[*range(70, 150)], [*range(50, 70)], [*range(50)]]


def test_a_threshold_is_honoured():
    (X, y), (new, truth) = rings(), rings(500, seed=1)
    usual, eager = (evidence(X, y, steps=3, positive="in", threshold=each) for each in ("auto", "recall:0.99"))
    assert np.mean(eager.predict(new)[truth == "in"] == "in") > np.mean(usual.predict(new)[truth == "in"] == "in")


def test_robust_scaling_ranks_the_attributes_that_it_makes():
    X, y = rings()
    frame = pandas.DataFrame({"flat": 3.0, "a": X[:, 0], "b": X[:, 1], "c": np.where(X[:, 3] > 7, X[:, 2], np.nan)})
    found = evidence(frame, y, scaling="robust", steps=8)
    assert found.names == ["a", "b", "c", "c=(missing)"]
    assert set(found.ranking[:2]) == {0, 1}
    assert np.mean(found.predict_proba(frame).argmax(axis=1) == (y == "out")) > 0.85


def test_rows_left_out_of_training_influence_nothing():
    X, y = rings()
    split, alone = evidence(X, y, train=90, random_split=False), evidence(X[:90], y[:90])
    assert split.step.point == pytest.approx(alone.step.point, abs=1e-6)
    assert split.step.errors["test"] == np.mean(alone.predict(X[90:]) != y[90:])


def test_validation_stops_early_and_keeps_its_best_step():
    X, y = rings(200)
    y[120:] = np.where(y[120:] == "in", "out", "in")  # so that learning makes the validation error rise
    found = evidence(X, y, validation=80, random_split=False, patience=2)
    errors = [step.errors["validation"] for step in found.steps]
    assert "validation" in found.ending.reason
    assert (found.step.number, errors[-3]) == (len(errors) - 3, min(errors))
    assert np.mean(found.predict(X[120:]) != y[120:]) == min(errors)


def test_the_start_is_given_or_random_by_the_seed():
    X, y = rings(40)
    given = evidence(X, y, steps=0, C=3, k0=2, koff=0.5, length_scales=[1, 4]).step.hyperparameters
    assert given == {"C": 3, "k0": 2, "koff": 0.5, "length_scales": pytest.approx((1, 4, 4, 4, 4, 4))}
    first, again, other = (evidence(X, y, steps=0, random_start=True, seed=seed).step.point for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()


def test_settings_with_no_effect_are_reported():
    found = evidence(*rings(40), steps=0, rank=5, C_rate=2, C_max=5, chunk_size=9, target_scale="log", order="rows")
    assert found.notes[0] == "Set, but of no effect on this run: order, rank, C_rate, chunk_size, target_scale."


def test_weights_that_sum_to_one_are_reported():
    assert "weights sum to 1," in evidence(*rings(40), np.full(40, 1 / 40), steps=0).notes[0]


def test_a_time_limit_ends_the_ascent_and_still_gives_an_optimal_machine():
    found = evidence(*rings(), time_limit=1e-9)
    assert (len(found.steps), found.ending.converged, found.machine.status) == (1, False, "optimal")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"y": np.arange(150) % 20}, "classes or amounts"),
        ({"y": np.ones(150), "machine": "regression"}, "two different targets"),
        ({"machine": "novelty"}, "machine cannot be novelty"),
        ({"scaling": "learned"}, "scaling cannot be learned"),
        ({"loss": "tune"}, "loss cannot be tune"),
        ({"bias": "regularized"}, "bias cannot be set"),
        ({"method": "exact"}, "no closed form"),
        ({"screen": True, "shared_scale": True}, "screen sets the start"),
        ({"y": np.arange(150) % 3, "threshold": 0.5}, "threshold = 0.5 cannot be honoured"),
        ({"y": np.ones(150)}, "only one class"),
        ({"y": None}, "needs labels"),
        ({"y": np.arange(10) % 2}, "10 labels for 150 rows"),
        ({"y": np.arange(150) // 75, "train": 50, "random_split": False}, "sorted by class"),
        ({"train": 151}, "train cannot be 151 of 150"),
        ({"validation": 150}, "both classes"),
        ({"stpes": 3}, "Did you mean steps"),
        ({"method": "hmc", "ascent": "lbfgs"}, "only its gradient"),
        ({"kernel": "rbf"}, "kernel cannot be set"),
        ({"nu": 0.5}, "nu cannot be set"),
        ({"C": 0}, "starting C"),
        ({"C_min": 30}, "lower bound on C"),
        ({"length_scales": [1] * 7}, "7 starting length scales for 6"),
        ({"loss": "logistic"}, "loss = logistic cannot be set"),
        ({"length_scales": 1e-200}, "out of all proportion"),
        ({"class_weight": {"in": 0}}, "only one class"),
        ({"test": (np.ones((2, 3)), ["in", "in"])}, "3 attributes"),
        ({"X": np.arange(10_002.0)[:, None], "y": np.arange(10_002) % 2, "subsample": None}, "at most 10,000 rows"),
    ],
)
def test_what_cannot_be_done_is_refused(settings, complaint):
    X, y = rings()
    with pytest.raises(rhulsv.InputError, match=complaint):
        evidence(**{"X": X, "y": y} | settings)


@needs_data
def test_splice_is_learnt_from_the_attributes_at_the_junction():
    found = evidence(*public("splice"), test=public("splice", "test"))
    assert found.steps[0].errors["test"] == pytest.approx(0.114, abs=0.001)
    assert found.step.errors["test"] <= 0.065
    assert {29, 30, 32} <= set(found.ranking[:5] + 1)


@needs_data
def test_pima_is_learnt():
    assert evidence(*public("pima"), test=public("pima", "test")).step.errors["test"] <= 0.21


@needs_data
def test_tuning_does_not_spoil_wdbc():
    X, y = public("wdbc")
    runs = [evidence(X, y, train=300, seed=seed) for seed in range(20)]
    assert np.mean([run.step.errors["test"] - run.steps[0].errors["test"] for run in runs]) <= 0.01
