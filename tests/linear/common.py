"""The primal objective and the KKT violation of a linear machine, from its public face and the caller's data."""

import numpy as np

import rhulsv
from tests.reference import coefficients_by_row, kkt_violation


def train(X, y=None, sample_weight=None, **settings):
    usual = {"kernel": "linear", "scaling": "none"} | ({} if "nu" in settings else {"C": 1})
    return rhulsv.train(X, y, sample_weight, **usual | settings)


def primal_objective(machine, X, y, sample_weight=1.0):
    p, ((w,), (b,)) = machine.parameters, machine.hyperplanes()
    f = X @ w + b
    slacks = np.maximum(np.abs(y - f) - p.epsilon if p.machine == "regression" else 1 - y * f, 0)
    size = w @ w + b * b * (p.bias == "regularized")
    return p.regularization * size / 2 + p.C * np.sum(sample_weight * slacks ** (2 if p.loss == "squared" else 1))


def violation(machine, X, y):
    """For the linear loss and a free bias."""
    p, coefficients = machine.parameters, coefficients_by_row(machine, len(y))
    assert abs(coefficients.sum()) <= 1e-12 * np.abs(coefficients).sum()
    values = machine.decision_function(X)
    return kkt_violation(values, coefficients, y, p.C or np.inf, p.epsilon if p.machine == "regression" else None)
