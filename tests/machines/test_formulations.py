"""Each formulation against its textbook dual, solved by cvxopt, and its textbook primal, evaluated directly."""

from itertools import product

import cvxopt
import numpy as np
import pytest
from sklearn import svm

import rhulsv
from tests.reference import blobs, coefficients_by_row, dense, documents, kernel_matrix, waves

ROWS = 50
TIGHT = {"scaling": "none", "tolerance": 1e-8}
KERNELS = {"rbf": {"kernel": "rbf", "gamma": 0.4}, "linear": {"kernel": "linear"}}
WEIGHTS = np.random.default_rng(1).uniform(0.3, 3, ROWS)


def maximised_dual(Q, p, upper, equalities=(), totals=()):
    """-min(a'Qa / 2 + p'a) over 0 <= a <= upper, and the a that reaches it."""
    eye, bounded = np.eye(len(p)), np.isfinite(upper)
    terms = [Q, p, np.vstack([-eye, eye[bounded]]), np.append(0 * p, upper[bounded])]
    terms += [np.array(equalities), np.array(totals)] if totals else []
    options = {"show_progress": False, "abstol": 1e-9, "reltol": 1e-10, "feastol": 1e-9}
    answer = cvxopt.solvers.qp(*(cvxopt.matrix(term.astype(float)) for term in terms), options=options)
    assert answer["status"] == "optimal"
    return -answer["primal objective"], np.ravel(answer["x"])


def variables(task, y, epsilon=0.0):
    """Each multiplier's row, sign and required margin."""
    if task == "pattern":
        return np.arange(len(y)), y, np.ones(len(y))
    rows, signs = np.tile(np.arange(len(y)), 2), np.repeat([1.0, -1.0], len(y))
    return rows, signs, signs * y[rows] - epsilon


@pytest.mark.parametrize(
    ("task", "kernel", "loss", "bias", "weighted"),
    list(product(["pattern", "regression"], KERNELS, ["linear", "squared"], ["free", "regularized", "none"], [0, 1])),
)
def test_every_loss_and_bias_solves_its_dual_and_its_primal(task, kernel, loss, bias, weighted):
    X, y = blobs(ROWS) if task == "pattern" else waves(ROWS)
    settings = {"machine": task, "C": 2, "loss": loss, "bias": bias, **KERNELS[kernel], **TIGHT}
    settings |= {"epsilon": 0.15} if task == "regression" else {}
    costs, strength = np.full(ROWS, 2.0), 1
    if weighted:
        costs, strength = costs * WEIGHTS, 2.5
        settings |= {"sample_weight": WEIGHTS, "regularization": strength}
    if weighted and task == "pattern":
        costs, settings["class_weight"] = np.where(y > 0, 3 * costs, costs), {1: 3}
    machine = rhulsv.train(X, y, **settings)

    rows, signs, margins = variables(task, y, 0.15)
    K, costs = kernel_matrix(X, X, **KERNELS[kernel]) + (bias == "regularized"), costs[rows]
    Q = np.outer(signs, signs) * K[np.ix_(rows, rows)] / strength + (loss == "squared") * np.diag(1 / (2 * costs))
    upper = costs if loss == "linear" else np.inf * costs
    optimum, _ = maximised_dual(Q, -margins, upper, *([[signs], [0]] if bias == "free" else []))

    coefficients, f = coefficients_by_row(machine, ROWS), machine.decision_function(X)
    slacks = np.maximum(0, margins - signs * f[rows]) ** (1 if loss == "linear" else 2)
    primal = strength * coefficients @ K @ coefficients / 2 + costs @ slacks
    assert machine.status == "optimal"
    assert [machine.objective, primal, machine.primal_objective] == pytest.approx([optimum] * 3, rel=1e-6)
    assert bias == "free" or f == pytest.approx(K @ coefficients, abs=1e-7)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("task", ["pattern", "regression", "novelty"])
def test_nu_machines_solve_their_duals(task, kernel):
    X, y = waves(ROWS) if task == "regression" else blobs(ROWS, spread=2)
    X, C, nu = X + 2, 3 if task == "regression" else 1, 0.7  # away from the origin, or novelty's weights would be 0
    machine = rhulsv.train(X, y, WEIGHTS, machine=task, C=C, nu=nu, **KERNELS[kernel], **TIGHT)

    rows, signs, margins = variables("pattern", np.ones(ROWS)) if task == "novelty" else variables(task, y)
    Q = np.outer(signs, signs) * kernel_matrix(X, X, **KERNELS[kernel])[np.ix_(rows, rows)]
    equalities, totals = [abs(signs), signs], [C * nu * WEIGHTS.sum(), 0]
    count = 1 if task == "novelty" else 2
    p = -margins * (task == "regression")
    optimum, _ = maximised_dual(Q, p, C * WEIGHTS[rows], equalities[:count], totals[:count])
    assert machine.status == "optimal"
    assert [machine.objective, machine.primal_objective] == pytest.approx([optimum] * 2, rel=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("C", [0, np.inf])
@pytest.mark.parametrize("bias", ["free", "regularized", "none"])
def test_hard_margin_solves_its_dual(kernel, C, bias):
    X, y = blobs(ROWS, spread=0.2)
    X -= X.mean(axis=0)  # so that a plane through the origin separates them too
    machine = rhulsv.train(X, y, C=C, bias=bias, **KERNELS[kernel], **TIGHT)
    Q = np.outer(y, y) * (kernel_matrix(X, X, **KERNELS[kernel]) + (bias == "regularized"))
    optimum, _ = maximised_dual(Q, -abs(y), np.full(ROWS, np.inf), *([[y], [0]] if bias == "free" else []))
    assert [machine.objective, machine.primal_objective] == pytest.approx([optimum] * 2, rel=1e-6)
    assert min(y * machine.decision_function(X)) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    ("loss", "bias", "alphas", "w", "b", "objective"),
    [
        ("linear", "free", [1, 1, 0], 1, -0.5, 1.5),
        ("linear", "regularized", [1, 1, 0], 1, 0, 1.5),
        ("squared", "free", [1, 1, 0], 1, -0.5, 1),
        ("squared", "regularized", [14 / 11, 10 / 11, 0], 10 / 11, -4 / 11, 12 / 11),
    ],
)
@pytest.mark.parametrize("form", ["auto", "dual"])
def test_three_points_give_the_machine_worked_out_by_hand(form, loss, bias, alphas, w, b, objective):
    y = np.array([-1, 1, 1])
    machine = rhulsv.train([[0], [1], [3]], y, kernel="linear", C=1, loss=loss, bias=bias, form=form, **TIGHT)
    weights, biases = machine.hyperplanes()
    assert y * coefficients_by_row(machine, 3) == pytest.approx(alphas, abs=1e-6)
    assert [weights[0, 0], biases[0], machine.objective] == pytest.approx([w, b, objective], abs=1e-6)


@pytest.mark.parametrize("loss", ["linear", "squared"])
def test_at_a_loose_tolerance_the_two_objectives_bracket_the_optimum(loss):
    X, y = blobs(300, spread=2)
    settings = {"C": 5, "gamma": 0.4, "loss": loss, "scaling": "none"}
    rough, exact = (rhulsv.train(X, y, tolerance=tolerance, **settings) for tolerance in (0.3, 1e-8))
    assert rough.objective < exact.objective < rough.primal_objective
    assert rough.gap > 1000 * abs(exact.gap)


@pytest.mark.parametrize(("loss", "name"), [("linear", "hinge"), ("squared", "squared_hinge")])
@pytest.mark.parametrize("bias", ["regularized", "none"])
def test_linear_machines_without_a_free_bias_match_liblinear(loss, name, bias):
    X, y = blobs(200, spread=2)
    peer = svm.LinearSVC(C=0.5, loss=name, fit_intercept=bias != "none", tol=1e-9, max_iter=10**6).fit(X, y)
    weights, biases = rhulsv.train(X, y, kernel="linear", C=0.5, loss=loss, bias=bias, **TIGHT).hyperplanes()
    assert weights == pytest.approx(peer.coef_, abs=1e-5)
    assert biases == pytest.approx(peer.intercept_, abs=1e-5)


@pytest.mark.parametrize("scaling", ["none", "auto", "global", "standard"])
@pytest.mark.parametrize("data", [blobs(90, classes=3), documents(90, 200, classes=3)], ids=["dense", "sparse"])
def test_hyperplanes_are_in_the_units_of_the_data(data, scaling):
    X, y = data[0] * 7, data[1]
    machine = rhulsv.train(X, y, kernel="linear", C=0.1, scaling=scaling)
    weights, biases = machine.hyperplanes()
    assert dense(X) @ dense(weights).T + biases == pytest.approx(machine.scores(X), abs=1e-8)


@pytest.mark.parametrize(
    "settings",
    [
        {"machine": "multiclass", "C": 2},
        {"machine": "multiclass", "C": 2, "multiclass_method": 0, "loss": "squared", "bias": "none"},
        {"machine": "multiclass", "nu": 0.4},
        {"machine": "regression", "C": 2, "bias": "regularized"},
        {"machine": "regression", "C": 2, "nu": 0.4},
        {"machine": "novelty", "nu": 0.3},
    ],
    ids=str,
)
def test_precomputed_and_callable_kernels_give_the_same_machine_as_the_formula(settings):
    X, y = blobs(ROWS + 20, classes=3)
    X, y, new, weights = X[:ROWS], y[:ROWS], X[ROWS:], WEIGHTS * (np.arange(ROWS) % 7 > 0)
    by_formula = rhulsv.train(X, y, weights, gamma=1, **settings, **TIGHT)
    by_function = rhulsv.train(X, y, weights, kernel=kernel_matrix, **settings, **TIGHT)
    by_matrix = rhulsv.train(kernel_matrix(X, X), y, weights, kernel="precomputed", **settings, **TIGHT)
    assert by_function.scores(new) == pytest.approx(by_formula.scores(new), abs=1e-5)
    assert by_matrix.scores(kernel_matrix(new, X)) == pytest.approx(by_formula.scores(new), abs=1e-5)


@pytest.mark.parametrize("method", [0, 1])
def test_many_classes_that_share_one_kernel_matrix_get_the_machines_that_they_get_apart(method):
    X, y = blobs(600, 120, classes=8, spread=6)
    settings = {"C": 3, "gamma": "scale", "multiclass_method": method, "tolerance": 1e-5}
    shared, apart = rhulsv.train(X, y, **settings), rhulsv.train(X, y, memory_mb=0.5, **settings)
    assert shared.status == apart.status == "optimal"
    assert shared.scores(X) == pytest.approx(apart.scores(X), abs=1e-3)
