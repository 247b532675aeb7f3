"""onnxruntime gives the answers of machines that were trained on arrays."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn import svm

import rhulsv
from rhulsv.kernels.kernel import Kernel
from rhulsv.models.formats.onnx import loops, refusals
from rhulsv.models.steps.scaling import Scaling
from rhulsv.parameters.kernels import KERNELS
from tests.deployment.common import run
from tests.reference import blobs, documents, waves

FIXED = {"C": 2, "gamma": 0.3}
FORMULAS = [name for name, entry in KERNELS.items() if entry.formula]


def new_rows(X, count=200):
    return np.random.default_rng(1).uniform(X.min(axis=0), X.max(axis=0), (count, X.shape[1]))


def with_kernel(**settings):
    """A machine that is given its kernel after training, which spares compiling that kernel's loops."""
    X, y = waves(40)
    X[:, 1] = X[:, 1].round()  # an attribute with few values is summed in another way
    machine = rhulsv.train((X + 1) / 4, y, **FIXED, scaling="none")
    parameters = machine.parameters.trusting(**settings)
    functions = replace(machine.functions, kernel=Kernel.of(parameters), is_warm=False)
    return replace(machine, parameters=parameters, functions=functions)


def test_one_float32_matrix_gives_scikit_learns_predictions_first(exported):
    X, y = blobs(150, classes=3)
    session = exported(rhulsv.train(X, y, **FIXED, scaling="none", tolerance=1e-8))
    assert [(each.name, each.type, each.shape) for each in session.get_inputs()] == [
        ("X", "tensor(float)", ["rows", 4])
    ]
    other, new = svm.SVC(**FIXED, tol=1e-8, break_ties=True).fit(X, y), new_rows(X).astype(np.float32)
    labels, scores = session.run(None, {"X": new})
    assert (labels == other.predict(new)).all()
    np.testing.assert_allclose(scores, other.decision_function(new), atol=1e-5)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == [0, 1, 2]


@pytest.mark.parametrize("kernel", FORMULAS)
def test_every_formula(agrees, kernel):
    machine = with_kernel(kernel=kernel, coef0=0.7, k0=1.3, koff=0.2, length_scales=(1, 2, 0.3))
    agrees(machine, np.random.default_rng(1).uniform(0, 0.5, (20, 3)))


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    "settings",
    [
        {"probability": True},
        {"probability": True, "multiclass_method": 0},
        {"scaling": "standard"},
        {"scaling": "robust"},
        {"kernel": "linear"},
        {"kernel": "linear", "form": "primal"},
        {"kernel": "linear", "loss": "logistic", "probability": True},
        {"kernel": "linear", "loss": "logistic", "penalty": "l1"},
        {"kernel": "linear", "multiclass_method": 2},
        {"landmarks": 20},
    ],
    ids=str,
)
def test_classifiers(agrees, classes, settings):
    X, y = blobs(150, classes=classes)
    agrees(rhulsv.train(X, y, **FIXED | settings), new_rows(X))


def test_the_default_machine_with_learned_scales(agrees):
    X, y = waves(120, 5)
    machine = rhulsv.train(X, y, scaling="learned", kernel="blend", C=2, gamma=1)
    assert machine.learned
    agrees(machine, 3 * new_rows(X))


def test_attributes_that_all_have_few_values(agrees):
    X, y = waves(60)
    agrees(rhulsv.train(X.round(), y, scaling="learned", kernel="blend", C=2, gamma=1), X)


@pytest.mark.parametrize("labels", [["no", "sí", "так"], [7, -2, 2**40], [1.0, 2.0, 5.0], [False, True]], ids=str)
def test_labels_keep_their_type(agrees, labels):
    X, codes = blobs(60, classes=len(labels))
    y = np.array(labels)[np.unique(codes, return_inverse=True)[1]]
    found = agrees(rhulsv.train(X, y, **FIXED), X)["label"]
    assert set(map(type, found.tolist())) == {type(labels[0])}


def test_both_rules_for_ties(agrees):
    X, y = blobs(90, classes=6, spread=3)
    machine, new = rhulsv.train(X, y, **FIXED), new_rows(X, 500)
    first = replace(machine, rule=replace(machine.rule, ties="first"))
    assert (agrees(machine, new)["label"] != agrees(first, new)["label"]).any()


@pytest.mark.parametrize("probability", [False, True])
def test_a_threshold(agrees, probability):
    X, y = blobs(120, spread=2)
    machine = rhulsv.train(X, y, **FIXED, probability=probability)
    assert (agrees(machine.with_threshold(0.8), X)["label"] != machine.predict(X)).any()


@pytest.mark.parametrize("settings", [{}, {"nu": 0.2, "probability": True}], ids=str)
def test_novelty_detection(agrees, settings):
    X, _ = blobs(150)
    found = agrees(rhulsv.train(X, machine="novelty", gamma=0.5, **settings), 1.5 * new_rows(X))
    assert set(found["label"]) == {-1, 1}


def test_regression_on_a_log_scale(agrees):
    X, y = waves(100)
    machine = rhulsv.train(X, np.exp(y), **FIXED, target_scale="log")
    assert machine.rule.log_shift is not None
    agrees(machine, new_rows(X))


def test_no_support_vectors_at_all_or_in_one_class(agrees):
    X, y = waves(30)
    constant = rhulsv.train(X, y, **FIXED, epsilon=100)
    assert len(constant.support) == 0
    agrees(constant, X)
    machine = rhulsv.train(*blobs(60, 3, classes=3), **FIXED)
    own, kept = machine.functions, slice(machine.functions.counts[0], None)
    parts = {name: getattr(own, name)[kept] for name in ("support", "vectors", "coefficients")}
    agrees(replace(machine, functions=replace(own, counts=own.counts * [0, 1, 1], **parts)), X)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_machine_trained_on_sparse_rows_takes_dense_ones(agrees, kernel):
    X, y = documents(80, 200)
    agrees(rhulsv.train(X, y, **FIXED, kernel=kernel), X.toarray())


def test_a_precomputed_kernel(agrees):
    X, y = blobs(60, classes=3)
    agrees(rhulsv.train(X @ X.T, y, C=1, kernel="precomputed"), new_rows(X) @ X.T)


def test_rows_far_from_the_origin_keep_their_digits(agrees):
    X, y = waves(60)
    agrees(rhulsv.train(X + 1e6, y, **FIXED, scaling="none"), X + 1e6)


@pytest.mark.parametrize("rows", [0, 1, 2, 23, 100])
def test_batches_of_any_size_go_through_in_blocks(agrees, monkeypatch, rows):
    monkeypatch.setattr(loops, "CELLS_AT_ONCE", 150)
    X, y = blobs(100, classes=3)
    agrees(rhulsv.train(X, y, **FIXED, probability=True), X[:rows])


@pytest.mark.parametrize(("cell", "words"), [(np.nan, "missing"), (np.inf, "infinite")])
def test_a_row_that_the_machine_refuses_stops_the_run(exported, cell, words):
    X, y = blobs(60)
    session = exported(rhulsv.train(X, y, **FIXED))
    X[40, 2] = cell
    with pytest.raises(Exception, match=words):
        run(session, X.astype(np.float32))


def test_a_value_that_overflows_stops_the_run(exported):
    session = exported(with_kernel(kernel="poly", degree=9, coef0=1))
    with pytest.raises(Exception, match="scores are not finite"):
        run(session, np.full((1, 3), 1e38, np.float32))


def test_what_cannot_be_expressed_is_named_and_nothing_is_written(tmp_path, monkeypatch):
    @dataclass(frozen=True, eq=False)
    class Squaring(Scaling, kind="squaring for export"):
        def apply(self, X):
            return X * X

    X, y = blobs(40)
    plain = rhulsv.train(X, y, **FIXED)
    machines = {
        "kernel 'spectrum'": rhulsv.train(["ACGTAC", "GGGTTT"] * 3, [0, 1] * 3, kernel="spectrum", kmer=2, C=1),
        "kernel 'function'": rhulsv.train(X, y, kernel=lambda A, B: A @ B.T, C=1),
        "step 'squaring for export'": replace(plain, transform=(plain.transform[0], Squaring())),
    }
    (path := tmp_path / "kept.onnx").write_text("old")
    for name, machine in machines.items():
        with pytest.raises(rhulsv.InputError, match=f"cannot express the {name}. Train with"):
            machine.to_onnx(path)
    monkeypatch.setattr(refusals, "MOST_BYTES", 100)
    with pytest.raises(rhulsv.InputError, match="fewer landmarks"):
        plain.to_onnx(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
