import numpy as np
import pytest

import rhulsv
from rhulsv.kernels.sources import Computed
from tests.reference import blobs, documents, kernel_matrix, waves

TIGHT = {"scaling": "none", "tolerance": 1e-6}
COSTS = {"C": [0.03, 0.5, 4, 30]}
FORMS = {"loss": ["linear", "squared"], "bias": ["free", "regularized", "none"], "regularization": [1, 3]}
KERNELS = {"gamma": [0.1, 0.5], "kernel": ["rbf", "linear", "poly"]}
CLASSES = {"class_weight": [None, "balanced", {"1": 3}]}
KINDS = {
    "pattern": (blobs, {}, COSTS | FORMS | CLASSES),
    "multiclass": (lambda rows: blobs(rows, classes=4), {}, COSTS | FORMS | CLASSES | {"multiclass_method": [0, 1]}),
    "sparse": (documents, {}, COSTS | FORMS),
    "regression": (waves, {"epsilon": 0.1}, COSTS | FORMS | {"epsilon": [0, 0.1, 0.5]}),
    "nu-classification": (lambda rows: blobs(rows, classes=3), {"nu": 0.6}, {"nu": [0.55, 0.6, 0.7]}),
    "nu-regression": (waves, {"nu": 0.5}, COSTS | {"nu": [0.1, 0.5, 0.9]}),
    "novelty": (blobs, {"machine": "novelty", "nu": 0.3}, {"nu": [0.02, 0.3, 0.9]}),
}


@pytest.mark.filterwarnings("ignore:gamma is set")
@pytest.mark.parametrize(("seed", "tolerance", "agreement"), [(0, 1e-8, 1e-8), (1, 1e-4, 1e-4)], ids=["f64", "f32"])
@pytest.mark.parametrize("kind", KINDS)
def test_any_sequence_of_changes_ends_at_the_cold_objective(kind, seed, tolerance, agreement):
    data, settings, choices = KINDS[kind]
    rng, (X, y), choices = np.random.default_rng(seed), data(400), choices | KERNELS
    weights, rows = rng.choice([0, 1, 1, 1, 2.5], len(y)), np.arange(120)
    settings = settings | TIGHT | {"gamma": 0.3, "tolerance": tolerance}
    problem = rhulsv.Problem(X[rows], y[rows], weights[rows], **settings)
    for _ in range(10):
        for change in rng.choice(["set", "set", "add", "remove", "targets"], rng.integers(1, 3)):
            if change == "set":
                name = rng.choice(list(choices))
                settings[name] = choices[name][rng.integers(len(choices[name]))]
                problem.set(**{name: settings[name]})
            elif change == "add":
                new = rng.choice(len(y), 12)
                rows = np.append(rows, new)
                problem.add(X[new], y[new], weights[new])
            elif change == "remove":
                gone = rng.choice(len(rows), 9, replace=False)
                rows = np.delete(rows, gone)
                problem.remove(gone)
            else:
                y[rng.choice(len(y), 30)] = y[rng.choice(len(y), 30)]
                problem.set_targets(y[rows])
        warm, cold = problem.solve(), rhulsv.Problem(X[rows], y[rows], weights[rows], **settings).solve()
        assert warm.status == cold.status == "optimal"
        assert warm.objective == pytest.approx(cold.objective, rel=agreement, abs=10 * agreement)


@pytest.fixture
def computed(monkeypatch):
    """A function that gives the number of kernel values computed since it was last called."""
    counts, sweep, square = [], Computed.sweep, Computed.square

    def counting(self, packed, columns, coefficients, sums, *others):
        counts.append(len(columns) * sums.shape[1])
        sweep(self, packed, columns, coefficients, sums, *others)

    def counting_half(self, packed, rows, *others):
        counts.append(len(rows) ** 2 // 2)
        square(self, packed, rows, *others)

    monkeypatch.setattr(Computed, "sweep", counting)
    monkeypatch.setattr(Computed, "square", counting_half)
    return lambda: sum(counts.pop() for _ in list(counts))


def test_small_changes_cost_few_kernel_values(computed):
    X, y = blobs(12_000, spread=1.5)
    problem = rhulsv.Problem(X[:-60], y[:-60], C=1, gamma=0.5)
    problem.solve()
    cold = computed()
    assert problem.solve().record.iterations == 0
    assert computed() < cold / 20
    for change in (lambda: problem.add(X[-60:], y[-60:]), lambda: problem.remove(range(60))):
        assert change().solve().status == "optimal"
        assert computed() < cold / 3


def test_dear_kernel_values_are_kept_as_rows_come_and_go(computed):
    X, y = blobs(2000, 300, spread=8)
    settings = {"C": 10, "gamma": "scale", "scaling": "none"}
    problem = rhulsv.Problem(X[:-10], y[:-10], **settings)
    problem.solve()
    cold = computed()
    warm = problem.add(X[-10:], y[-10:]).remove(range(10)).solve()
    assert computed() < cold / 2
    assert warm.objective == pytest.approx(rhulsv.train(X[10:], y[10:], parameters=warm.parameters).objective, 1e-5)


def test_scaling_and_gamma_stay_as_rows_come_until_they_are_set_again():
    X, y = blobs(200)
    problem = rhulsv.Problem(X[:100], y[:100])
    first = problem.solve()
    grown = problem.add(5 * X[100:], y[100:]).solve()
    assert grown.parameters.gamma == first.parameters.gamma
    assert (grown.scaling.factor == first.scaling.factor).all()
    fresh = rhulsv.Problem(np.vstack([X[:100], 5 * X[100:]]), y).solve()
    assert problem.set(scaling="auto").solve().objective == pytest.approx(fresh.objective, rel=1e-5)


def test_classes_come_and_go():
    X, y = blobs(300, classes=3)
    names = np.array(["b", "c", "a"])[y]
    problem = rhulsv.Problem(X[y < 2], names[y < 2], gamma=0.5, **TIGHT)
    assert problem.solve().parameters.machine == "pattern"
    three = problem.add(X[y == 2], names[y == 2]).solve()
    assert three.record.objectives == pytest.approx(
        rhulsv.Problem(X, names, gamma=0.5, **TIGHT).solve().record.objectives
    )
    assert three.record.iterations[2] == 0
    two = problem.remove(np.flatnonzero(names[y < 2] == "b")).solve()
    assert (two.classes.tolist(), two.parameters.machine) == (["a", "c"], "pattern")
    assert two.objective == pytest.approx(three.record.objectives[1])


def test_precomputed_rows_come_and_go():
    X, y = blobs(120)
    K = kernel_matrix(X, X, gamma=0.5)
    problem = rhulsv.Problem(K[:100, :100], y[:100], kernel="precomputed", tolerance=1e-6)
    problem.solve()
    machine = problem.add(K[100:], y[100:]).remove(range(10)).solve()
    assert machine.objective == pytest.approx(rhulsv.train(X[10:], y[10:], C=1, gamma=0.5, **TIGHT).objective)


def test_the_linear_kernels_shift_does_not_reach_another_kernel():
    X, y = blobs(100)
    problem = rhulsv.Problem(X + 1e4, y, kernel="linear", **TIGHT)
    assert problem.solve().scaling.shift is not None
    settings = {"kernel": "poly", "gamma": 1e-9, "C": 1}
    cold = rhulsv.train(X + 1e4, y, **settings, **TIGHT)
    assert problem.set(**settings).solve().objective == pytest.approx(cold.objective)


def test_a_linear_problem_can_change_its_solver():
    problem = rhulsv.Problem(*blobs(100), kernel="linear", **TIGHT)
    objective = problem.solve().objective
    for form in ("dual", "auto"):
        assert problem.set(form=form).solve().objective == pytest.approx(objective)


def test_the_callers_arrays_are_neither_changed_nor_relied_on():
    X, y = waves(100)
    weights, original = np.ones(100), (X.copy(), y.copy())
    problem = rhulsv.Problem(X, y, weights, **TIGHT)
    objective = problem.solve().objective
    assert (original[0] == X).all() and (original[1] == y).all()
    X[:], y[:], weights[:] = 0, 0, 7
    assert problem.set(kernel="linear").set(kernel="rbf").solve().objective == pytest.approx(objective)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: p.set(C=-1), "C cannot be"),
        (lambda p: p.set(nu=0.5, loss="squared"), "cannot be honoured"),
        (lambda p: p.set(class_weight={"7": 2}), "no class '7'"),
        (lambda p: p.add(np.ones((2, 3)), [1, 1]), "3 attributes"),
        (lambda p: p.add(np.ones((2, 4))), "no labels"),
        (lambda p: p.add(np.ones((1, 4)), ["cat"]), "text in some rows"),
        (lambda p: p.remove([100]), "from 0 to 99"),
        (lambda p: p.remove(range(0, 100, 2)), "only one class"),
        (lambda p: p.set_targets([1, -1]), "2 labels for 100 rows"),
    ],
)
def test_a_refused_change_leaves_the_problem_as_it_was(change, message):
    problem = rhulsv.Problem(*blobs(100))
    objective = problem.solve().objective
    with pytest.raises(rhulsv.InputError, match=message):
        change(problem)
    assert problem.solve().objective == pytest.approx(objective)


def test_a_class_of_weight_zero_is_as_if_dropped():
    X, y = blobs(300, classes=3)
    settings = {"C": 1, "gamma": "scale", "tolerance": 1e-7}
    weighted, dropped = (
        rhulsv.train(X, y, class_weight={1: 0}, **settings),
        rhulsv.train(X[y != 1], y[y != 1], **settings),
    )
    assert weighted.classes.tolist() == [0, 2]
    assert weighted.decision_function(X) == pytest.approx(dropped.decision_function(X), abs=1e-5)


def test_a_run_that_met_its_time_limit_goes_on_at_the_next_solve():
    X, y = blobs(300)
    problem = rhulsv.Problem(X, y, time_limit=1e-9)
    assert problem.solve().status == "time_limit"
    assert problem.set(time_limit=None).solve().objective == pytest.approx(rhulsv.Problem(X, y).solve().objective, 1e-5)


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (blobs(900), {"C": 3}),
        (blobs(900, classes=3), {"C": 3}),
        (blobs(900, classes=3), {"C": 3, "multiclass_method": 0}),
        (blobs(900), {"nu": 0.6}),
        (documents(400), {"C": 3}),
        (waves(600), {"C": 3}),
        (blobs(900), {"machine": "novelty"}),
    ],
)
def test_a_saved_machine_is_a_start_for_the_same_rows_in_any_order_and_for_more(data, settings, tmp_path):
    (X, y), settings = data, settings | {"gamma": 0.5}
    rhulsv.train(X[:-30], y[:-30], tolerance=1e-5, **settings).save(tmp_path / "old.sv")
    old, order = rhulsv.load(tmp_path / "old.sv"), np.random.default_rng(0).permutation(len(y) - 30)
    assert not rhulsv.train(X[order], y[order], start=old, **settings).record.iterations.any()
    warm, cold = rhulsv.train(X, y, start=old, **settings), rhulsv.train(X, y, **settings)
    assert warm.objective == pytest.approx(cold.objective, rel=1e-4)


def test_a_machine_of_other_data_is_a_harmless_start():
    X, y = blobs(200)
    cold = rhulsv.train(X, y, C=1, gamma=1)
    for other in (waves(50, 4), blobs(50, 7, classes=3), documents(50), (X, -y)):
        start = rhulsv.train(*other, C=1, gamma=1)
        assert rhulsv.train(X, y, C=1, gamma=1, start=start).objective == pytest.approx(cold.objective, rel=1e-5)
