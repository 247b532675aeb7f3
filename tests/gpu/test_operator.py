"""The device's tile loops, against textbook kernels in float64."""

import numpy as np
import pytest
import scipy.sparse

import rhulsv
from rhulsv.kernels.kernel import Kernel
from rhulsv.parameters.kernels import KERNELS
from rhulsv.resources import Resources
from tests.reference import kernel_matrix

SETTINGS = {"gamma": 0.4, "degree": 3, "coef0": 0.5, "k0": 2.0, "koff": 0.25, "length_scales": 0.7}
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


def check(X, name, dtype, memory_mb=None):
    from rhulsv.gpu.device import own_stream, to_device, to_host
    from rhulsv.gpu.operators import DeviceGram

    own, random = {key: SETTINGS[key] for key in KERNELS[name].parameters}, np.random.default_rng(0)
    K, kernel = kernel_matrix(X, X, name, **own), Kernel.of(rhulsv.Parameters().changed(kernel=name, **own))
    gram = DeviceGram.of(kernel, X, Resources(memory_mb=memory_mb), 1)
    order = random.permutation(len(K))
    gram, K = gram.on(order, dtype), K[np.ix_(order, order)]
    columns, coefficients = random.permutation(len(K))[2:], random.normal(size=len(K) - 2)
    with own_stream():
        block = to_host(gram.block())
        sums = to_host(gram.on(to_device(order), dtype).expand(to_device(columns), to_device(coefficients)))
    assert block.dtype == dtype
    assert abs(block - K).max() <= min(2 * gram.accuracy.rounding, 200 * np.finfo(dtype).eps * abs(K).max())
    assert abs(sums - K[:, columns] @ coefficients).max() <= gram.accuracy.of_sum(coefficients)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [name for name, kernel in KERNELS.items() if kernel.formula])
def test_every_formula_is_within_its_stated_rounding(name, dtype, rows):
    check(np.random.default_rng(1).random((rows, 3)) / 2, name, dtype)


@pytest.mark.parametrize("memory_mb", [None, 1e-4], ids=["resident", "in tiles"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_within_its_stated_rounding(layout, dtype, memory_mb, rows):
    check(LAYOUTS[layout](rows, np.random.default_rng(2)), "rbf", dtype, memory_mb)


def test_sparse_data_serve_a_kernel_that_takes_attributes(rows):
    check(LAYOUTS["sparse"](rows, np.random.default_rng(3))[:, :20], "laplacian", np.float32)


@pytest.mark.parametrize("width", [20, 200])
def test_data_larger_than_the_memory_are_never_on_the_card_whole(width, quick_loops, traffic):
    from rhulsv.gpu.operators import DeviceGram

    X, memory = np.random.default_rng(4).normal(size=(2000, width)) / 5, 2000 * width * 4
    gram = DeviceGram.of(Kernel(KERNELS["rbf"], (0.4,)), X, Resources(memory_mb=memory / 2**20), 1)
    sums = gram.expand(np.arange(100), np.ones(100))
    assert abs(sums - kernel_matrix(X, X[:100], gamma=0.4).sum(axis=1)).max() < 1e-4
    assert 8 * max(traffic.made) <= memory / 4
