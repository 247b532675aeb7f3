import numpy as np
import pytest
import scipy.sparse

import rhulsv
from rhulsv import InputError
from rhulsv.data.labels import class_codes
from tests.reference import blobs, waves

FIXED = {"C": 1, "gamma": "scale", "tolerance": 1e-7}
MACHINES = {
    "pairs": {"machine": "multiclass"},
    "rest": {"machine": "multiclass", "multiclass_method": 0},
    "balanced": {"machine": "multiclass", "class_weight": "balanced"},
    "squared": {"machine": "multiclass", "loss": "squared", "kernel": "linear"},
    "nu": {"machine": "multiclass", "nu": 0.5},
    "regression": {"machine": "regression"},
    "nu regression": {"machine": "regression", "nu": 0.5},
    "novelty": {"machine": "novelty", "nu": 0.3},
}


def train(X, y=None, weights=None, **settings):
    return rhulsv.train(X, y, weights, **FIXED | settings)


@pytest.mark.parametrize(
    "names",
    [["cat", "dog"], [0.2, 0.7], [2**31 + 1, 2**31 + 2], [2**62, 2**62 + 1], [False, True], ["1", "01"]],
    ids=str,
)
def test_labels_come_back_as_given(names, tmp_path):
    X, y = blobs(40, spread=0.1)
    labels = [names[int(sign > 0)] for sign in y]
    train(X, labels).save(tmp_path / "m.sv")
    assert list(map(repr, rhulsv.load(tmp_path / "m.sv").predict(X).tolist())) == list(map(repr, labels))


def test_equal_numbers_are_one_class_and_a_new_label_is_none():
    machine = train(blobs(6)[0], np.array([1, 1.0, True, -1, -1.0, -1], object))
    assert machine.classes.tolist() == [-1, 1]
    assert class_codes(["+1", "1.0", "-1", "7"], machine.classes).tolist() == [1, 1, 0, -1]


@pytest.mark.parametrize("method", [0, 1])
def test_the_order_of_the_rows_and_the_names_of_the_classes_change_no_prediction(method):
    X, y = blobs(200, 2, classes=5, spread=2)
    new, order = np.random.default_rng(0).normal(0, 2, (3000, 2)), np.random.default_rng(1).permutation(200)
    names = np.array(["d", "b", "e", "a", "c"])
    machine, renamed = (train(*data, multiclass_method=method) for data in [(X, y), (X[order], names[y[order]])])
    assert renamed.classes.tolist() == sorted(names)
    assert (names[machine.predict(new)] == renamed.predict(new)).all()
    if method:
        votes = np.sort(machine.decision_function(new).round())
        assert (votes[:, -1] == votes[:, -2]).sum() > 10  # or this would not be a test of ties


@pytest.mark.parametrize("settings", [{}, {"machine": "pattern"}, {"machine": "multiclass"}, {"nu": 0.5}], ids=str)
def test_one_class_is_refused(settings):
    X, y = blobs(20)
    for labels, weights in [(["cat"] * 20, None), (y, y > 0)]:
        with pytest.raises(InputError, match="only one class"):
            train(X, labels, weights, **settings)


@pytest.mark.parametrize("machine", ["pattern", "multiclass"])
def test_a_class_for_each_of_47000_rows_is_refused_with_a_hint(machine):
    with pytest.raises(InputError, match=r"47,000.*machine = regression"):
        train(np.zeros((47_000, 1)), np.arange(47_000), machine=machine)


@pytest.mark.parametrize("name", MACHINES)
@pytest.mark.parametrize("scaling", ["auto", "standard", "none"])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array], ids=["dense", "sparse"])
def test_a_row_of_weight_k_counts_as_k_rows(name, scaling, form):
    X, y = blobs(45, classes=3, spread=1.5)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    new, X[counts == 0], y[counts == 0] = X.copy(), 1000, 9  # would spoil scaling, gamma and epsilon if they counted
    weighted = train(form(X), y, counts, scaling=scaling, **MACHINES[name])
    repeated = train(form(X.repeat(counts, axis=0)), y.repeat(counts), scaling=scaling, **MACHINES[name])
    assert weighted.scores(new) == pytest.approx(repeated.scores(new), abs=1e-4)
    assert counts[weighted.support].all()


@pytest.mark.parametrize("name", ["pairs", "rest", "nu"])
@pytest.mark.parametrize("by", ["sample_weight", "class_weight"])
def test_a_class_of_weight_zero_is_as_if_dropped(name, by):
    X, y = blobs(80, classes=4)
    kept = np.flatnonzero(y != 1)
    weights, table = (y != 1, None) if by == "sample_weight" else (None, {1: 0})
    weighted, dropped = (
        train(X, y, weights, class_weight=table, **MACHINES[name]),
        train(X[kept], y[kept], **MACHINES[name]),
    )
    assert (weighted.predict(X) == dropped.predict(X)).all()
    assert weighted.scores(X) == pytest.approx(dropped.scores(X), abs=1e-4)
    assert weighted.support.tolist() == kept[dropped.support].tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weights": [1, 1, -1, 1]}, "row 3 is -1"),
        ({"weights": [0, 0, 0, 0]}, "All weights are zero"),
        ({"weights": [1, np.nan, 1, 1]}, "NaN at row 2"),
        ({"weights": [1, 1]}, "2 weights for 4 rows"),
        ({"class_weight": {1: -2}}, "class_weight"),
        ({"class_weight": {1: 0}}, "one class"),
        ({"class_weight": {1: 0, -1: 0}}, "zero|no rows"),
        ({"class_weight": {"cat": 2}}, "no class 'cat'"),
    ],
    ids=str,
)
def test_weights_that_make_no_sense_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        train(*blobs(4), **settings)


@pytest.mark.parametrize("setting", [{"loss": "squared"}, {"bias": "none"}, {"regularization": 2}], ids=str)
@pytest.mark.parametrize("name", ["nu", "nu regression", "novelty"])
def test_nu_machines_refuse_what_they_cannot_honour(name, setting):
    with pytest.raises(InputError, match=f"{next(iter(setting))} = .* cannot be honoured"):
        train(*blobs(30, classes=3), **MACHINES[name], **setting)


@pytest.mark.parametrize("name", ["regression", "novelty"])
def test_class_weights_without_classes_are_refused(name):
    with pytest.raises(InputError, match="no classes"):
        train(*waves(30), class_weight="balanced", **MACHINES[name])
