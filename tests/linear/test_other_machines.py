"""The L1 penalty, the logistic loss, and Crammer and Singer's machine, against cvxopt and their definitions."""

import cvxopt
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Lasso
from sklearn.metrics import log_loss

import rhulsv
from tests.console.conftest import column
from tests.console.conftest import rhulsv as program  # noqa: F401
from tests.linear.common import train
from tests.linear.objectives import primal
from tests.reference import blobs, dense, documents, waves

MACHINES = {
    "logistic": {"loss": "logistic"},
    "l1 squared": {"loss": "squared", "penalty": "l1"},
    "l1 logistic": {"loss": "logistic", "penalty": "l1"},
    "crammer singer": {"multiclass_method": 2},
}
every_machine = pytest.mark.parametrize("settings", MACHINES.values(), ids=MACHINES)
every_bias = pytest.mark.parametrize("bias", ["free", "regularized", "none"])
THREE = blobs(60, classes=3, spread=1.5)


def objective_of(machine, X, y, settings, **more):
    return primal(X, y, machine.classes[-len(machine.biases) :], *machine.hyperplanes(), **settings, **more)


def smooth_optimum(X, signs, costs, bias, loss, penalty="l2"):
    """By L-BFGS-B, with each weight as the difference of two that are not negative."""
    Z = np.column_stack([dense(X), np.full(len(signs), float(bias != "none"))]) * signs[:, None]
    shares = np.append(np.ones(X.shape[1]), bias != "free")

    def value(parts):
        up, down = parts.reshape(2, -1)
        margins, w = Z @ (up - down), up - down
        slacks = np.maximum(1 - margins, 0)
        losses, slopes = (np.logaddexp(0, -margins), expit(-margins)) if loss == "logistic" else (slacks**2, 2 * slacks)
        gradient = -(costs * slopes) @ Z + (penalty == "l2") * shares * w
        size = shares @ (up + down if penalty == "l1" else w * w / 2)
        return size + costs @ losses, np.append(gradient, -gradient) + (penalty == "l1") * np.tile(shares, 2)

    start, options = np.zeros(2 * len(shares)), {"ftol": 1e-15, "gtol": 1e-9}
    return scipy.optimize.minimize(value, start, jac=True, bounds=[(0, None)] * len(start), options=options).fun


def joint_optimum(X, y, costs, bias):
    """By cvxopt, in the weights and a slack for each row."""
    Z, codes = np.column_stack([X, np.full(len(y), float(bias != "none"))]), np.unique(y, return_inverse=True)[1]
    rows, each = np.eye(len(y)), np.eye(codes.max() + 1)
    G = [
        np.append(np.kron(other - each[own], z), -row)
        for z, own, row in zip(Z, codes, rows, strict=True)
        for other in each
    ]
    ridges = np.tile(np.append(np.ones(X.shape[1]), bias != "free"), len(each))
    ridges[-1] = 1  # free biases may all shift together, so this only settles where they are
    parts = np.diag(np.append(ridges, 0 * costs)), np.append(0 * ridges, costs), np.array(G), each[codes].ravel() - 1
    options = {"show_progress": False, "abstol": 1e-9, "reltol": 1e-9}
    return cvxopt.solvers.qp(*map(cvxopt.matrix, parts), options=options)["primal objective"]


def optimum_of(X, y, costs, bias, settings):
    if "multiclass_method" in settings:
        return joint_optimum(X, y, costs, bias)
    classes = np.unique(y)
    positives = classes[1:] if len(classes) == 2 else classes
    return sum(smooth_optimum(X, np.where(y == each, 1, -1), costs, bias, **settings) for each in positives)


def assert_brackets(machine, optimum, found, tolerance):
    assert machine.status == "optimal"
    assert machine.primal_objective == pytest.approx(found, rel=1e-9)
    assert machine.objective <= optimum * (1 + 1e-8)
    assert optimum * (1 - 1e-7) <= found <= machine.objective / (1 - tolerance)


@every_machine
@every_bias
@pytest.mark.parametrize("data", [blobs(60, spread=2), THREE], ids=["two", "three"])
@pytest.mark.parametrize("tolerance", [1e-2, 1e-7])
def test_the_certificate_brackets_the_optimum(data, settings, bias, tolerance):
    (X, y), weights = data, np.random.default_rng(0).uniform(0.5, 2, 60)
    machine = train(X, y, weights, **{"multiclass_method": 0} | settings, bias=bias, C=2, tolerance=tolerance)
    found = objective_of(machine, X, y, settings, bias=bias, C=2 * weights)
    assert_brackets(machine, optimum_of(X, y, 2 * weights, bias, settings), found, tolerance)


@pytest.mark.parametrize("name", list(MACHINES)[:3])
@pytest.mark.parametrize("form", [dense, scipy.sparse.csr_array])
def test_wide_data_reach_the_optimum(name, form):
    (X, y), settings = documents(80, 600), MACHINES[name]
    machine = train(form(X), y, **settings, C=20, tolerance=1e-6)
    found = objective_of(machine, X, y, settings, C=20)
    assert_brackets(machine, optimum_of(X, y, np.full(80, 20), "free", settings), found, 1e-6)


@every_machine
def test_unscaled_columns_and_a_large_C_are_solved(settings):
    X, y = THREE[0] * [1e-2, 1, 30, 1e3] + [0, 5, 100, 1e3], THREE[1]
    machine = train(X, y, **{"multiclass_method": 0} | settings, C=100)
    assert machine.status == "optimal"
    assert objective_of(machine, X, y, settings, C=100) == pytest.approx(machine.objective, rel=1e-3)


def test_l1_regression_is_the_lasso():
    X, y = waves(80, 10)
    machine, theirs = (
        train(X, y, penalty="l1", epsilon=0, C=0.02, tolerance=1e-9),
        Lasso(1 / (2 * 0.02 * 80), tol=1e-12),
    )
    assert machine.hyperplanes()[0][0] == pytest.approx(theirs.fit(X, y).coef_, abs=1e-6)
    assert np.array_equal(machine.weights[0] == 0, theirs.coef_ == 0) and not theirs.coef_.all()


@every_machine
def test_a_machine_that_is_stopped_says_so_and_goes_on_from_there(settings, tmp_path):
    stopped = train(*THREE, **settings, max_iterations=1)
    assert stopped.status == "iteration_limit" and stopped.gap > 1e-3 * stopped.primal_objective
    assert train(*THREE, **settings, time_limit=1e-9).status == "time_limit"
    train(*THREE, **settings, start=stopped, tolerance=1e-7).save(tmp_path / "m.sv")
    assert not train(*THREE, **settings, start=rhulsv.load(tmp_path / "m.sv")).record.iterations.any()


@every_machine
def test_a_changed_problem_is_solved_as_a_new_one(settings):
    (X, y), settings = THREE, settings | {"scaling": "none", "tolerance": 1e-7}
    problem = rhulsv.Problem(X[:40], y[:40], C=4, **settings)
    problem.solve()
    machine = problem.set(C=1).add(X[40:], y[40:]).remove([0]).solve()
    assert machine.objective == pytest.approx(train(X[1:], y[1:], **settings).objective, rel=1e-6)


@every_machine
def test_C_is_tuned_and_probabilities_are_given(settings):
    X, y = blobs(400, 12, classes=3, spread=1.5)
    machine = rhulsv.train(X[:150], y[:150], **settings, probability=True)
    assert machine.record.tuned == ("C",) and machine.parameters.kernel == "linear"
    usual = LinearDiscriminantAnalysis().fit(X[:150], y[:150]).score(X[150:], y[150:])  # its model is the true one
    assert np.mean(machine.predict_proba(X[150:]).argmax(axis=1) == y[150:]) > usual - 0.04


@pytest.mark.parametrize("settings", [{"multiclass_method": 2}, {"loss": "logistic", "metric": "log_loss"}])
def test_probabilities_are_nearly_as_good_as_the_true_models(settings):
    X, y = blobs(2000, classes=4, spread=0.7)
    machine, best = rhulsv.train(X[:400], y[:400], **settings, probability=True), LinearDiscriminantAnalysis().fit(X, y)
    ours, least = (log_loss(y[400:], each.predict_proba(X[400:])) for each in (machine, best))
    assert ours < 1.15 * least


def test_logistic_probabilities_are_its_own_and_true_to_the_classes_sizes():
    X, y = blobs(2000, spread=3)
    X, y = X[(y < 0) | (np.arange(2000) < 200)], y[(y < 0) | (np.arange(2000) < 200)]
    plain, weighted = (train(X, y, loss="logistic", class_weight=each) for each in (None, "balanced"))
    assert plain.predict_proba(X)[:, 1] == pytest.approx(expit(plain.decision_function(X)))
    assert weighted.predict_proba(X)[:, 1].mean() == pytest.approx(np.mean(y > 0), rel=0.1)


@every_machine
@pytest.mark.parametrize("method", [0, 1])
def test_leave_one_out_is_that_of_training_without_each_row(program, settings, method):  # noqa: F811
    X, y, settings = THREE[0][:20], np.append(THREE[1][:19], 3), {"multiclass_method": method} | settings
    np.savez("rows.npz", X=X, y=y)
    words = " ".join(f"--set {name}={value}" for name, value in settings.items())
    found = program(f"cv rows.npz --folds loo --json --metric accuracy --set C=1 --set scaling=none {words}").json
    right = [train(np.delete(X, k, 0), np.delete(y, k), **settings).predict(X[[k]])[0] == y[k] for k in range(20)]
    assert found["score"] == pytest.approx(np.mean(right))


def test_the_reports_name_the_columns_that_l1_has_kept(program):  # noqa: F811
    X = np.random.default_rng(0).normal(size=(100, 4))
    np.savetxt("t.csv", np.c_[X, X[:, 1] > X[:, 3]], delimiter=",", header="a,b,c,d,label", comments="")
    words = "--set penalty=l1 --set C=0.1"
    assert "The L1 penalty kept 2 of 4 columns: b, d." in (report := program(f"sv t.csv {words} --save m.sv").out)
    assert "lpha" not in report and "Duality gap" in report
    assert "kept 2 of 4 columns" in program("loadsv m.sv").out
    assert program(f"sv t.csv {words} --set scaling=robust --json").json["kept"] == ["b", "d"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"penalty": "l1", "kernel": "rbf"}, "penalty = l1 needs the linear kernel"),
        ({"penalty": "l1", "loss": "linear"}, "does not go with loss = linear"),
        ({"penalty": "l1", "nu": 0.5}, "penalty = l1 cannot be honoured"),
        ({"penalty": "l1", "multiclass_method": 2}, "does not go with multiclass_method = 2"),
        ({"loss": "logistic", "machine": "regression"}, "is for classes"),
        ({"loss": "logistic", "C": 0}, "finite C"),
        ({"loss": "logistic", "form": "primal"}, "Leave form out"),
        ({"multiclass_method": 2, "loss": "squared"}, "only the linear loss"),
        ({"multiclass_method": 2, "nu": 0.5}, "no nu form"),
        ({"multiclass_method": 2, "landmarks": 5}, "no landmarks"),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(settings, words):
    with pytest.raises(rhulsv.InputError, match=words):
        train(*THREE, **settings)


@pytest.mark.parametrize("folds", ["5", "loo"])
def test_a_logistic_threshold_is_a_probability_in_cross_validation_too(program, folds):  # noqa: F811
    X, y = blobs(60, spread=1.5)
    np.savez("rows.npz", X=X, y=y)
    program(f"cv rows.npz --set loss=logistic --set C=1 --set threshold=0.9 --folds {folds} --predictions out.csv")
    chances, is_positive = column("probability_1"), column("prediction") > 0
    assert ((chances > 0.72) & (chances < 0.9)).any() and (is_positive == (chances >= 0.9)).all()


def test_a_grid_never_takes_a_probability_for_a_score(program):  # noqa: F811
    X, y = blobs(60, spread=1.5)
    np.savez("rows.npz", X=X, y=y)
    command = "tune rows.npz --set kernel=linear --set probability=true --json --grid"
    plain, moved = (program(command, "C=0.01,1", more).json for more in ("", "--set threshold=0.5"))
    assert moved["grid"] == plain["grid"] and moved["best"]["threshold"] == 0.5
    assert "run cv for each" in program(command, "threshold=0.2,0.8").err
