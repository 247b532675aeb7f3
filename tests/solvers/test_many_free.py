"""Problems with over a thousand free variables, which are solved on a core."""

import numpy as np
import pytest

import rhulsv
from rhulsv.kernels.gram import Gram
from rhulsv.solvers.iterate import Iterate
from tests.optimality import check_optimal
from tests.reference import kernel_matrix, kkt_violation


def problem(rows=4000, attributes=80, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, attributes))
    return X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 3 + X[:, 3]


def calls(monkeypatch, owner, name):
    """Note the length of the first argument of each call of a method."""
    seen, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda self, first: seen.append(len(first)) or method(self, first))
    return seen


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"memory_mb": 16},
        {"loss": "squared"},
        {"bias": "regularized"},
        {"nu": 0.15, "C": 1},
        {"machine": "regression", "epsilon": 0.4},
    ],
    ids=str,
)
def test_the_solution_on_a_core_is_optimal(settings, monkeypatch):
    (X, y), cores = problem(), calls(monkeypatch, Gram, "take_core")
    y = y if "epsilon" in settings else np.sign(y)
    machine = rhulsv.train(X, y, **{"C": 10, "gamma": 1 / 160, "scaling": "none"} | settings)
    assert machine.status == "optimal"
    assert max(cores) > 1000
    check_optimal(machine, X, y, np.ones(len(y)))


@pytest.mark.parametrize(("C", "far", "is_spared"), [(10, 0, True), (10, 40, False), (1000, 40, False)])
def test_a_few_probes_spare_the_float64_check_only_where_rounding_is_small(C, far, is_spared, monkeypatch):
    X, y = problem(3000, 200)
    X[:12] += far  # a distant cluster, whose own values lose digits
    y, refreshed = np.sign(y), calls(monkeypatch, Iterate, "refresh")
    machine = rhulsv.train(X, y, C=C, gamma=1 / 600, scaling="none")
    coefficients = np.zeros(len(y))
    coefficients[machine.support] = machine.functions.expansion.coefficients[:, 0]
    assert machine.status == "optimal"
    assert kkt_violation(kernel_matrix(X, X, gamma=1 / 600) @ coefficients, coefficients, y, C) <= 2e-3
    assert (0 < sum(refreshed) < 400) == is_spared
