"""The device's tile loops, against textbook kernels in float64."""

import dis

import numpy as np
import pytest
import scipy.sparse

import rhulsv
from rhulsv.kernels.kernel import FormulaKernel, Kernel
from rhulsv.parameters.kernels import KERNELS
from rhulsv.runtime.resources import Resources
from tests.reference import kernel_matrix

SETTINGS = {"gamma": 0.4, "degree": 3, "coef0": 0.5, "k0": 2.0, "koff": 0.25, "length_scales": 0.7}
REFERENCE_ROUNDING = 16 * np.finfo(float).eps  # the textbook's values are float64 too
LAYOUTS = {
    "few attributes": lambda rows, random: random.normal(size=(rows, 3)),
    "far from the origin": lambda rows, random: random.normal(size=(rows, 3)) + 1e6,
    "many attributes": lambda rows, random: random.normal(size=(rows, 70)).astype(np.float32) / 8,
    "sparse": lambda rows, random: scipy.sparse.random_array((rows, 90), density=0.05, rng=random, format="csr"),
    "sparse and empty": lambda rows, random: scipy.sparse.csr_array((rows, 90)),
}


@pytest.fixture
def rows():
    """Enough for two panels, the second not full."""
    from rhulsv.gpu import tiles

    return tiles.THREADS * tiles.ROWS + 3


def errors(X, name, dtype, coefficients, memory_mb=None, **settings):
    """The largest error in a value and in a sum, each over its stated bound; and in a value, over the largest value."""
    from rhulsv.gpu.device import own_stream, to_device, to_host
    from rhulsv.gpu.operators import DeviceGram

    own, random = {key: (SETTINGS | settings)[key] for key in KERNELS[name].parameters}, np.random.default_rng(0)
    K, kernel = kernel_matrix(X, X, name, **own), Kernel.of(rhulsv.Parameters().changed(kernel=name, **own))
    gram = DeviceGram.of(kernel, X, Resources(memory_mb=memory_mb), 1)
    order = random.permutation(len(K))
    gram, K = gram.on(order, dtype), K[np.ix_(order, order)]
    columns = random.permutation(len(K))[: len(coefficients)]
    with own_stream():
        block = to_host(gram.block())
        sums = to_host(gram.on(to_device(order), dtype).expand(to_device(columns), to_device(coefficients)))
    assert block.dtype == dtype
    accuracy, largest = gram.accuracy, abs(K).max()
    own_error, wrong = REFERENCE_ROUNDING * largest, abs(block - K).max()
    of_sum = accuracy.of_sum(coefficients) + accuracy.drift * abs(sums) + own_error * np.linalg.norm(coefficients)
    in_sums = (abs(sums - K[:, columns] @ coefficients) / of_sum).max()
    return wrong / (2 * accuracy.rounding + own_error), in_sums, wrong / largest


def check(X, name, dtype, memory_mb=None):
    coefficients = np.random.default_rng(0).normal(size=X.shape[0] - 2)
    in_values, in_sums, relative = errors(X, name, dtype, coefficients, memory_mb)
    assert in_values <= 1 and in_sums <= 1 and relative <= 200 * np.finfo(dtype).eps


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [name for name, kernel in KERNELS.items() if kernel.formula])
def test_every_formula_is_within_its_stated_rounding(name, dtype, rows):
    check(np.random.default_rng(1).random((rows, 3)) / 2, name, dtype)


@pytest.mark.parametrize("memory_mb", [None, 1e-4], ids=["resident", "in tiles"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_within_its_stated_rounding(layout, dtype, memory_mb, rows):
    check(LAYOUTS[layout](rows, np.random.default_rng(2)), "rbf", dtype, memory_mb)


@pytest.mark.parametrize(("name", "width"), [("linear", 1000), ("rbf", 30_000)])
@pytest.mark.parametrize("value", [0.23, 0.31, 0.37])
def test_the_equal_terms_of_wide_binary_data_are_within_the_rounding_of_sums(name, width, value):
    X = value * (np.random.default_rng(5).random((7, width)) < 0.7)
    assert errors(X, name, np.float32, np.full(7, 0.1), gamma=30 / (width * value**2))[1] <= 1


def test_a_block_of_threads_takes_several_runs_of_columns(rows, monkeypatch):
    monkeypatch.setattr("rhulsv.gpu.operators.BLOCKS", 1)
    check(LAYOUTS["few attributes"](rows, np.random.default_rng(6)), "rbf", np.float32)


def test_a_float32_operator_gives_the_certificate_float64_sums(rows):
    from rhulsv.gpu.operators import DeviceGram

    X, some = np.random.default_rng(7).normal(size=(rows, 3)), np.arange(1, rows, 2)
    gram = DeviceGram.of(FormulaKernel("rbf", (0.4,)), X, Resources(), 1)
    sums = gram.expand_exactly(some, some - 1, np.ones(len(some)))
    assert abs(sums / kernel_matrix(X[some], X[some - 1], gamma=0.4).sum(axis=1) - 1).max() < 1e-12


def test_sparse_data_serve_a_kernel_that_takes_attributes(rows):
    check(LAYOUTS["sparse"](rows, np.random.default_rng(3))[:, :20], "laplacian", np.float32)


@pytest.mark.parametrize("width", [20, 200])
def test_data_larger_than_the_memory_are_never_on_the_card_whole(width, quick_loops, traffic):
    from rhulsv.gpu.operators import DeviceGram

    X, memory = np.random.default_rng(4).normal(size=(2000, width)) / 5, 2000 * width * 4
    gram = DeviceGram.of(FormulaKernel("rbf", (0.4,)), X, Resources(memory_mb=memory / 2**20), 1)
    sums = gram.expand(np.arange(100), np.ones(100))
    assert abs(sums - kernel_matrix(X, X[:100], gamma=0.4).sum(axis=1)).max() < 1e-4
    assert 8 * max(traffic.made) <= memory / 4


@pytest.mark.parametrize("name", [name for name, kernel in KERNELS.items() if kernel.formula])
def test_a_float32_formula_loads_no_number_of_64_bits(name, monkeypatch):
    from rhulsv.gpu import compiling

    monkeypatch.setattr(compiling.cuda, "jit", lambda function, device: function)
    loaded = [
        each.argval
        for each in dis.get_instructions(compiling.in_precision(KERNELS[name].formula, np.float32))
        if each.opname in ("LOAD_CONST", "LOAD_SMALL_INT")
    ]
    assert not {int, float} & set(map(type, loaded))
