"""Whether a machine is the optimum that it claims to be, from its coefficients and a float64 kernel matrix alone."""

from itertools import combinations

import numpy as np
from scipy.special import entr, expit

from tests.reference import coefficients_by_row, dense, kernel_matrix

NEAR = 1e-9  # relative; a coefficient this near its bound is at it
EPSILON = np.finfo(float).eps


def kernel_of(machine, X):
    p, scaled = machine.parameters, dense(machine.transformed(X)).astype(float)
    if p.kernel == "precomputed":
        return scaled
    own = {name: getattr(p, name) for name in p.kernel_type.parameters}
    with np.errstate(all="ignore"):
        return np.broadcast_to(kernel_matrix(scaled, scaled, p.kernel, **own), (len(scaled),) * 2)


def costs_of(machine, y, weights):
    table = machine.parameters.class_weight
    if machine.classes is None or table is None:
        return weights
    if table == "balanced":
        table = {str(c): weights.sum() / len(machine.classes) / weights[y == c].sum() for c in machine.classes}
    return weights * [table.get(str(label), 1) for label in y]


def signs_of(machine, y):
    """For each function, +1 and -1 on its two sides, and 0 on the rows of other classes."""
    if machine.classes is None:
        return [np.ones(len(y))]
    if not machine.one_vs_one:
        return [np.where(y == label, 1.0, -1.0) for label in machine.classes]
    return [(y == second) - 1.0 * (y == first) for first, second in combinations(machine.classes, 2)]


def check_optimal(machine, X, y, weights):
    p, K, costs, scores = machine.parameters, kernel_of(machine, X), costs_of(machine, y, weights), machine.scores(X)
    assert np.isfinite(K).all(), "kernel"
    y = machine.rule.as_scores(y) if p.machine == "regression" else y
    if p.linear_only:
        Z, bounds = dense(machine.transformed(X)).astype(float), costs * p.C / p.regularization
        (_check_joint if p.is_crammer_singer else _check_smooth)(machine, Z, y, bounds, scores)
        return
    for number, signs in enumerate(signs_of(machine, y)):
        c, own = coefficients_by_row(machine, len(y), number), (signs != 0) & (costs > 0)
        assert not c[~own].any()
        sums, noise = K @ c, 8 * EPSILON * (np.abs(K) @ np.abs(c)).max()
        bias, c, sums, f = machine.biases[number], c[own], sums[own], scores[own, number]
        targets = y[own] if p.machine == "regression" else signs[own] * (p.machine != "novelty")
        if machine.weights is not None:
            _check_gap(p, c, sums, f, targets, costs[own], machine.weights[number], bias)
            continue
        assert np.abs(f - sums - bias).max() <= p.tolerance * _unit(p, targets) + noise, "scores"
        _check_conditions(p, c, sums + bias, targets, costs[own], bias, noise)
        if p.nu is None and p.kernel != "sigmoid":
            dual = _dual(p, c, sums, targets, costs[own])
            allowed = (p.tolerance * _unit(p, targets) + noise) * np.abs(c).sum() + NEAR * abs(dual)
            assert abs(machine.record.objectives[number] / p.regularization - dual) <= allowed, "objective"


def _penalised(p, weights, biases):
    return np.append(weights, biases if p.bias == "regularized" else [])


def _check_smooth(machine, Z, y, bounds, scores):
    """The loss's slopes at the weights, made feasible, are multipliers whose dual objective is a lower bound."""
    p = machine.parameters
    for signs, weights, bias, f in zip(signs_of(machine, y), machine.weights, machine.biases, scores.T, strict=True):
        own, tube = (signs != 0) & (bounds > 0), p.epsilon if p.machine == "regression" else 0
        C, targets, f = bounds[own], (y if p.machine == "regression" else signs)[own], f[own]
        if p.loss == "logistic":
            loss, c = C @ np.logaddexp(0, -targets * f), C * targets * expit(-targets * f)
        else:
            sides = np.sign(targets - f) if p.machine == "regression" else targets
            errors = (sides * (targets - f) - tube).clip(0)
            loss, c = C @ errors**2, 2 * C * sides * errors
        if p.bias == "free":
            up, down = c.clip(0).sum(), -c.clip(None, 0).sum()
            c = c * min(up, down) / np.where(c > 0, up or 1, down or 1)
        w, sums = _penalised(p, weights, bias), _penalised(p, c @ Z[own], c.sum())
        if p.penalty == "l1":
            primal, dual, c = loss + np.abs(w).sum(), 0, c / max(np.abs(sums).max(), 1)
        else:
            primal, dual = loss + w @ w / 2, -sums @ sums / 2
        if p.loss == "logistic":
            dual += C @ (entr(np.abs(c) / C) + entr(1 - np.minimum(np.abs(c) / C, 1)))
        else:
            dual += c @ targets - tube * np.abs(c).sum() - c @ (c / C) / 4
        assert primal - dual <= 2 * p.gap_tolerance * primal + NEAR * C.sum(), f"gap {primal:g} {dual:g}"


def _check_joint(machine, Z, y, bounds, scores):
    """Two classes have one function, of which each class has half."""
    p, is_own = machine.parameters, y[:, None] == machine.classes
    weights, biases = machine.functions.hyperplanes(), machine.biases
    c = np.column_stack([coefficients_by_row(machine, len(y), number) for number in range(len(biases))])
    if len(biases) == 1:
        halves = np.array([-0.5, 0.5])
        c, scores, weights, biases = c * halves, scores * halves, halves[:, None] * weights, halves * biases
    assert (c <= is_own * bounds[:, None] * (1 + NEAR)).all(), "bounds"
    totals = np.append(c.sum(axis=1), c.sum(axis=0) if p.bias == "free" else [])
    assert np.abs(totals).max() <= NEAR * max(np.abs(c).sum(), bounds.max()), "equality"
    w, sums = _penalised(p, weights, biases), _penalised(p, c.T @ Z, c.sum(axis=0))
    primal = w @ w / 2 + bounds @ ((scores + ~is_own).max(axis=1) - (scores * is_own).sum(axis=1))
    dual = c[is_own].sum() - sums @ sums / 2
    assert primal - dual <= 2 * p.gap_tolerance * primal + NEAR * bounds.sum(), f"gap {primal:g} {dual:g}"


def _unit(p, targets):
    return min(np.ptp(targets) or 1, 1) if p.machine == "regression" else 1


def _bounds(p, c, costs):
    if p.machine == "novelty":
        return costs
    if p.nu is not None and p.machine != "regression":
        return costs * np.abs(c).sum() / (p.nu * costs.sum())
    return costs * (p.C or np.inf) / p.regularization


def _check_feasible(p, c, targets, costs):
    bounds, size = _bounds(p, c, costs), np.abs(c).sum()
    assert p.loss == "squared" or (np.abs(c) <= bounds * (1 + NEAR)).all(), "bounds"
    assert p.machine == "regression" or (c * (targets + 0.5) >= 0).all(), "signs"
    if p.bias == "free":
        total = p.nu * costs.sum() if p.machine == "novelty" else 0
        assert abs(c.sum() - total) <= NEAR * max(size, bounds.min() if np.isfinite(bounds[0]) else 0), "equality"
    assert p.nu is None or size <= p.nu * bounds.sum() * (1 + NEAR), "nu"


def _check_conditions(p, c, f, targets, costs, bias, noise):
    """No coefficient could move to the side where its row's residual lies."""
    _check_feasible(p, c, targets, costs)
    bounds, residual = _bounds(p, c, costs), targets - f
    allowed = 2 * p.tolerance * _unit(p, targets) + noise + 8 * EPSILON * np.abs(targets).max()
    if p.machine == "novelty":
        allowed = 3 * p.tolerance * min(c.sum(), 1) + noise  # its boundary is moved out by a tolerance
    if p.bias != "free":
        assert abs(bias - c.sum() * (p.bias == "regularized")) <= allowed, "bias"
    if p.loss == "squared":
        residual, bounds = residual - c / (2 * bounds), np.inf
    can_grow, outward = np.abs(c) < bounds * (1 - NEAR), residual * np.sign(c)
    if p.machine != "regression":
        least, most = (residual * np.sign(targets + 0.5))[can_grow].max(initial=0), outward[c != 0].min(initial=0)
        assert max(least, -most) <= allowed, f"conditions {max(least, -most):g}"
        return
    # The tube must hold the rows that could pull harder, and none of the support vectors.
    least = np.where(c == 0, np.abs(residual), outward)[can_grow].max(initial=0)
    most = outward[c != 0].min(initial=np.inf)
    tube = p.epsilon if p.nu is None else 0 if np.abs(c).sum() < p.nu * bounds.sum() * (1 - NEAR) else least - allowed
    assert max(least - tube, tube - most) <= allowed * (1 + NEAR) + NEAR * abs(tube), f"conditions {least:g} {most:g}"


def _dual(p, c, sums, targets, costs):
    squares = c @ sums + c.sum() ** 2 * (p.bias == "regularized")
    if p.loss == "squared":
        squares += c @ (c / (2 * _bounds(p, c, costs)))
    tube = p.epsilon if p.machine == "regression" and p.nu is None else 0
    return c @ targets - tube * np.abs(c).sum() - squares / 2


def _check_gap(p, c, sums, f, targets, costs, weights, bias):
    """The primal and consensus forms promise a relative duality gap."""
    _check_feasible(p, c, targets, costs)
    bounds, dual = _bounds(p, c, costs), _dual(p, c, sums, targets, costs)
    primal = (weights @ weights + bias**2 * (p.bias == "regularized")) / 2
    errors = {"regression": np.abs(targets - f), "novelty": -f}.get(p.machine, 1 - targets * f)
    if p.nu is not None:  # the tube, the margin or the level is chosen too, and the best is at one of the rows
        levels = np.append(errors, 0)
        levels = levels[levels >= 0] if p.machine == "regression" else levels
        primal += min(p.nu * bounds.sum() * level + bounds @ (errors - level).clip(0) for level in levels)
        if p.machine != "regression":
            dual -= c @ targets
            primal += p.nu * bounds.sum() * (bias if p.machine == "novelty" else -1)
    else:
        errors = (errors - (p.epsilon if p.machine == "regression" else 0)).clip(0)
        if np.isinf(bounds[0]):
            assert errors.max() <= 2 * p.tolerance * _unit(p, targets), "hard margin"
            return
        primal += bounds @ errors ** (2 if p.loss == "squared" else 1)
    assert primal - dual <= 2 * p.tolerance * abs(primal) + NEAR * bounds.sum(), f"gap {primal:g} {dual:g}"
