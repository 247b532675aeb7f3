import gc
import weakref

import numpy as np
import pytest
import scipy.sparse

import rhulsv
from rhulsv.kernels import expansion
from rhulsv.kernels.accuracy import NARROW
from rhulsv.kernels.gram import Gram
from rhulsv.kernels.kernel import Kernel
from rhulsv.kernels.packing import list_entries
from rhulsv.kernels.points import LatticePoints, prepare
from rhulsv.kernels.sources import Computed, source_of
from rhulsv.runtime.resources import Resources
from tests.kernels import both_routes
from tests.reference import blobs, dense, documents, kernel_matrix

random = np.random.default_rng(0)
LAYOUTS = {
    "few attributes": blobs(700, 5)[0],
    "many attributes": blobs(700, 150, spread=0.3)[0] / 5,
    "mostly minus one": np.where(random.random((700, 200)) < 0.1, 1.0, -1.0) / 5,
    "like pixels": random.random((700, 400)) * (random.random((700, 400)) < 0.2) / 4,
    "pixels": (random.integers(-200, 256, (700, 301)).clip(0) / 255 / 4).astype(np.float32),
    "far from the origin": blobs(700, 5)[0] + 1e6,
    "sparse": documents(700)[0],
    "sparse held densely": dense(documents(700, 1500)[0]),
    "sparse with a time stamp": scipy.sparse.csr_array(
        scipy.sparse.hstack([documents(700)[0], 1e9 + random.random((700, 1))])
    ),
}


def gram_of(X, dtype=np.float32, memory=1e9, threads=2, kernel="rbf", gamma=0.4):
    on = Resources(threads)
    return Gram(source_of(Kernel.of(rhulsv.Parameters(kernel=kernel, gamma=gamma)), X, on), dtype, on, memory)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", LAYOUTS)
@both_routes
def test_blocks_and_sums_are_within_their_stated_rounding(layout, dtype):
    X = LAYOUTS[layout]
    K, gram = kernel_matrix(X, X, gamma=0.4), gram_of(X, dtype)
    assert gram.accuracy.rounding < (1e-4 if dtype is np.float32 else 1e-12)
    assert abs(gram.block() - K).max() <= 2 * gram.accuracy.rounding
    columns, coefficients = random.permutation(700)[:333], random.normal(size=333)
    error = gram.expand(columns, coefficients) - K[:, columns] @ coefficients
    assert abs(error).max() <= gram.accuracy.of_sum(coefficients)


@pytest.mark.parametrize("gamma", [1e-4, 0.01, 1, 30])
@pytest.mark.parametrize("attributes", [5, 300])
@pytest.mark.parametrize("spread", [0, 0.01, 1])
@both_routes
def test_the_bounds_hold_in_tight_clusters_whose_errors_fall_one_way(spread, attributes, gamma):
    for seed in range(4):
        own = np.random.default_rng(seed)
        X = own.normal(size=(3, attributes))[own.integers(0, 3, 900)] + spread * own.normal(size=(900, attributes))
        X *= np.sqrt(gamma / 0.4 / attributes)
        gram, columns, coefficients = gram_of(X), np.arange(900), np.where(X[:, 0] > X[:, 0].mean(), 1.0, -1.0)
        truth = kernel_matrix(X, X, gamma=0.4) @ coefficients
        sums = gram.expand(columns, coefficients)
        assert (abs(sums - truth) <= gram.accuracy.of_sum(coefficients) + gram.accuracy.drift * abs(sums)).all()
        gram.hold()
        sums, rounding = gram.expand_again(columns, coefficients)
        assert (abs(sums - truth) <= rounding).all()


@pytest.mark.parametrize(("kernel", "gamma"), [("linear", 1), ("rbf", 1), ("rbf", 30)])
@pytest.mark.parametrize(("width", "density"), [(1024, 0.4), (1024, 0.7), (6000, 0.2)])
@both_routes
def test_the_bounds_hold_on_binary_data_whose_dot_products_round_one_way(width, density, kernel, gamma):
    columns, coefficients = np.arange(7), np.full(7, 0.1)
    for value in np.linspace(0.11, 0.97, 9):
        X = value * (np.random.default_rng(5).random((7, width)) < density)
        settings = {"kernel": kernel, "gamma": gamma / (X[0] @ X[0])}
        gram, truth = gram_of(X, **settings), kernel_matrix(X, X, **settings) @ coefficients
        sums = gram.expand(columns, coefficients)
        assert (abs(sums - truth) <= gram.accuracy.of_sum(coefficients) + gram.accuracy.drift * abs(sums)).all()
        gram.hold()
        sums, rounding = gram.expand_again(columns, coefficients)
        assert (abs(sums - truth) <= rounding).all()


@pytest.mark.parametrize(("change", "is_exact"), [(0, True), (1e-3, False)])
def test_only_whole_numbers_of_one_unit_are_trained_on_in_sixteen_bits(change, is_exact):
    X = np.tile(LAYOUTS["pixels"], (2, 1))
    X[1399, 300] += change * (1 / 255 / 4) * 50  # in a row that the first look passes over
    assert isinstance(gram_of(X).source.rows, LatticePoints) == is_exact


@pytest.mark.parametrize("kernel", ["rbf", "matern"])
@pytest.mark.parametrize("style", ["normal", "binary", "one long row", "clusters"])
def test_narrow_sums_are_within_their_stated_rounding(style, kernel):
    own, on = np.random.default_rng(1), Resources(2)
    X = own.normal(size=(500, 333))
    X = {
        "normal": X,
        "binary": 0.37 * (X > 0),
        "one long row": X * np.r_[6, np.ones(499)][:, None],
        "clusters": X[own.integers(0, 3, 500)] + 1e-3 * X,
    }[style]
    settings = {"kernel": kernel, "gamma": 1 / X.var(axis=0).sum()}
    formula = Kernel.of(rhulsv.Parameters(**settings))
    points, everyone = prepare(formula, X, on, narrows=True), np.arange(500)
    source, K = Computed(formula, points, points), kernel_matrix(X, X, **settings)
    for coefficients in (own.normal(size=500), np.ones(500)):
        sums, accuracy = np.zeros((1, 500)), source.accuracy(NARROW)
        source.sweep(source.pack(everyone, NARROW, on), everyone, coefficients[:, None], sums, on)
        errors = abs(sums[0] - K @ coefficients)
        assert (errors <= 4 * accuracy.of_sum(coefficients) + 4 * accuracy.drift * abs(sums[0])).all()
        assert errors.max() < 1e-3 * (abs(K) @ abs(coefficients)).max()


@pytest.mark.parametrize("columns_that_fit", [350, 1400])
@pytest.mark.parametrize("layout", ["many attributes", "pixels", "sparse"])
def test_a_core_and_cached_columns_share_their_memory_and_change_no_value(layout, columns_that_fit):
    X, own = LAYOUTS[layout][np.arange(1400) % 700], np.random.default_rng(2)
    K, gram = kernel_matrix(X, X, gamma=0.4), gram_of(X, memory=4 * 1400 * columns_that_fit)
    members = own.integers(1400, size=300)
    for staying, joining in [(300, 0), (290, 110), (400, 250), (500, 1), (100, 77), (0, 33), (33, 667)]:
        members = own.permutation(np.append(members[:staying], own.integers(1400, size=joining)))  # with repeats
        order, part = gram.take_core(members)
        members, (columns, coefficients) = members[order], (own.permutation(1400)[:150], own.normal(size=150))
        expected = K[:, columns] @ coefficients
        assert gram.expand(columns, coefficients) == pytest.approx(expected, abs=1e-4)
        assert gram.expand(columns, coefficients, (members, expected[members])) == pytest.approx(expected, abs=1e-4)
        np.testing.assert_allclose(part.block(), K[np.ix_(members, members)], atol=1e-5)
        assert gram.cached <= 4 * 1400 * columns_that_fit


@pytest.mark.parametrize(
    "settings",
    [{"C": 1}, {"C": 1e-3, "class_weight": "balanced"}, {"machine": "novelty", "nu": 0.5}, {"classes": 4, "C": 1}],
    ids=str,
)
def test_narrow_prediction_gives_float64_s_labels_at_every_distance_from_the_boundary(settings, monkeypatch):
    settings, chosen, precision = dict(settings), set(), expansion.FormulaExpansion._precision
    X, y = blobs(2000, 60, classes=settings.pop("classes", 2), spread=4)
    machine = rhulsv.train(X, y, gamma=0.5 / X.var(axis=0).sum(), scaling="none", **settings)
    inside, outside, labels = X[:200], X[200:400], machine.predict(X[:200])
    steps = [inside]
    for _ in range(25):
        steps.append(middle := (inside + outside) / 2)
        same = (machine.rule.predictions(machine.scores(middle)) == labels)[:, None]
        inside, outside = np.where(same, middle, inside), np.where(same, outside, middle)
    close = np.vstack(steps)
    monkeypatch.setattr(
        expansion.FormulaExpansion, "_precision", lambda *given: chosen.add((got := precision(*given))[0]) or got
    )
    assert (machine.predict(close) == machine.rule.predictions(machine.scores(close))).all()
    assert NARROW in chosen


def test_listing_stays_within_examples_that_have_changed_since_they_were_counted():
    X, starts = np.array([[0.0, 5, 0], [7, 7, 7]]), np.array([0, 3])
    X.flags.writeable = False
    places, values = np.full(3, 99, np.int32), np.full(3, np.nan)
    list_entries(X, np.zeros(3), starts, places, values, 0, 1)
    assert (places.tolist(), values.tolist()) == ([1, 0, 0], [5, 0, 0])


def test_a_matrix_held_in_another_order_serves_the_same_blocks():
    X = LAYOUTS["many attributes"]
    gram, positions = gram_of(X), random.permutation(700)[:90]
    gram.fill(random.permutation(700))
    np.testing.assert_allclose(
        gram.take(positions).block(), kernel_matrix(X[positions], X[positions], gamma=0.4), atol=1e-5
    )


@pytest.mark.parametrize("columns_that_fit", [0, 37, 700])
def test_caches_change_no_answer_and_keep_to_their_memory(columns_that_fit):
    X = LAYOUTS["many attributes"]
    K, gram, rows = kernel_matrix(X, X, gamma=0.4), gram_of(X, memory=4 * 700 * columns_that_fit), np.arange(700)
    chain = [gram]
    for _ in range(3):
        for _ in range(3):
            columns, coefficients = random.permutation(gram.size)[:60], random.normal(size=60)
            expected = K[np.ix_(rows, rows[columns])] @ coefficients
            assert gram.expand(columns, coefficients) == pytest.approx(expected, abs=1e-4)
        positions = random.integers(gram.size, size=gram.size * 2 // 3)  # with repeats, as in regression
        gram, rows = gram.take(positions), rows[positions]
        np.testing.assert_allclose(gram.block(), K[np.ix_(rows, rows)], atol=1e-5)
        chain.append(gram)
    cached = sum(each.cached for each in chain)
    assert (cached > 0) == (columns_that_fit > 0)
    assert cached <= 4 * 700 * columns_that_fit


def test_the_number_of_threads_changes_no_digit():
    X, y = blobs(5000, 6, spread=2)
    one, four = (rhulsv.train(X, y, C=3, gamma=1, threads=threads) for threads in (1, 4))
    assert (one.functions.expansion.coefficients == four.functions.expansion.coefficients).all()


@pytest.mark.parametrize("method", [0, 1])
@pytest.mark.parametrize("data", [blobs(900, classes=5, spread=2), documents(600, classes=5)], ids=["dense", "sparse"])
def test_compiled_prediction_gives_numpy_s_labels_even_on_the_boundary(data, method, monkeypatch):
    X, y = data
    machine = rhulsv.train(X, y, C=30, gamma=0.5, multiclass_method=method, scaling="none")
    inside, outside, labels = dense(X[:100]), dense(X[100:200]), machine.predict(X[:100])
    for _ in range(28):  # bisect to within far less than float32 can tell
        middle = (inside + outside) / 2
        same = (machine.predict(middle) == labels)[:, None]
        inside, outside = np.where(same, middle, inside), np.where(same, outside, middle)
    close = np.vstack([inside, outside])
    labels, scores = machine.rule.predictions(machine.scores(close)), machine.scores(close)
    monkeypatch.setattr(expansion, "WORTH_CALLING", 1)
    monkeypatch.setattr(expansion, "WORTH_LOADING", 1)
    assert machine.scores(close) == pytest.approx(scores, abs=1e-10)
    assert (machine.predict(close) == labels).all()


def test_nested_jobs_leave_nothing_in_the_pool_s_queue():
    resources = Resources(threads=2)

    def outer(_):
        held = np.zeros(1)
        resources.map(held.__add__, range(2))
        reference = weakref.ref(held)
        del held
        gc.collect()
        return reference() is None

    assert sum(resources.map(outer, range(6))) >= 5  # the last may have had a helper that has yet to return
