import numpy as np
import pytest

import rhulsv
from rhulsv.kernels.gram import Gram
from rhulsv.kernels.kernel import Kernel
from rhulsv.kernels.sources import source_of
from rhulsv.parameters.kernels import KERNELS
from rhulsv.runtime.resources import Resources
from tests.kernels import both_routes
from tests.reference import blobs, coefficients_by_row, kernel_matrix, kkt_violation

VALUES = {"gamma": 0.6, "degree": 3, "coef0": 0.4, "k0": 2.0, "koff": 0.3, "length_scales": (0.5, 1, 2, 4)}
NAMES = [name for name in KERNELS if KERNELS[name].takes_attributes]


def settings_of(name):
    return {"kernel": name} | {key: VALUES[key] for key in KERNELS[name].parameters}


def kernel_of(**settings):
    return Kernel.of(rhulsv.Parameters().changed(**settings))


@pytest.mark.parametrize("name", NAMES)
@both_routes
def test_numpy_and_the_compiled_loops_match_an_independent_evaluation(name):
    X = np.random.default_rng(0).uniform(0, 0.49, (300, 4))
    X[:20, :2] = 0
    kernel, expected = kernel_of(**settings_of(name)), kernel_matrix(X, X, **settings_of(name))
    np.testing.assert_allclose(kernel.values(X, X), expected, rtol=1e-12, atol=1e-14)
    source = source_of(kernel, X, Resources(1))
    for dtype in (np.float32, np.float64):
        if np.isfinite(rounding := source.accuracy(dtype).rounding):
            block = Gram(source, dtype, Resources(), 0).block()
            assert abs(block - expected).max() <= (2 * rounding if dtype is np.float32 else 1e-12 * expected.max())


@pytest.mark.parametrize(
    ("settings", "x", "y", "value"),
    [
        ({"kernel": "spline"}, 0.5, 0.25, 1.1380208333),
        ({"kernel": "fourier_weak", "gamma": 0.5}, 1, 0, 0.4252507677),
        ({"kernel": "fourier_strong", "gamma": 0.5}, 1, 0, 0.5283939952),
        ({"kernel": "vovk_poly", "degree": 5}, 1, 1, 5),
    ],
)
def test_known_values(settings, x, y, value):
    assert kernel_of(**settings).values(np.array([[x]], float), np.array([[y]], float)) == pytest.approx(value, 1e-9)


@pytest.mark.parametrize("name", NAMES)
@both_routes
def test_every_kernel_trains_saves_and_reloads(name, tmp_path):
    X, y = blobs(200)
    machine = rhulsv.train(X, y, C=2, **settings_of(name))
    scaled, coefficients = machine.transformed(X), coefficients_by_row(machine, 200)
    values = kernel_matrix(scaled, scaled, **settings_of(name)) @ coefficients
    assert machine.status == "optimal"
    assert kkt_violation(values, coefficients, y, 2) <= 0.002
    machine.save(tmp_path / "m.sv")
    scores = rhulsv.load(tmp_path / "m.sv").decision_function(X)
    assert (scores == machine.decision_function(X)).all()
    assert scores == pytest.approx(values + machine.biases[0], abs=1e-8)
    assert np.isfinite(machine.decision_function(10 * X)).all()


def test_precomputed_values_and_a_function_give_the_formula_s_machine(tmp_path):
    X, y = blobs(700, classes=3)
    new, common = blobs(50, seed=1)[0], {"C": 2, "tolerance": 1e-8, "scaling": "none"}
    expected = rhulsv.train(X, y, gamma=1, **common).scores(new)
    assert rhulsv.train(X, y, kernel=kernel_matrix, **common).scores(new) == pytest.approx(expected, abs=1e-6)
    rhulsv.train(kernel_matrix(X, X), y, kernel="precomputed", **common).save(tmp_path / "m.sv")
    assert rhulsv.load(tmp_path / "m.sv").scores(kernel_matrix(new, X)) == pytest.approx(expected, abs=1e-6)
