"""Seeded random problems of every shape that has a path of its own through the kernel operator and the solver.

The suite runs a few. `python -m tests.machines.test_random_shapes FIRST LAST` runs the seeds in a range, on more rows.
"""

import sys

import numpy as np
import pytest
import scipy.sparse

import rhulsv
from rhulsv.training.subproblems import MANY_SMALL_CLASSES
from tests.optimality import check_optimal
from tests.reference import dense, documents

ATTRIBUTES = [1, 2, 7, 40, 64, 65, 130, 193, 400, 784, 1024, 1025, 3000]
ROWS = [2, 3, 17, 127, 129, 201, 257, 513, 700, 1025, 1500, 2049, 2500]
TASKS = [
    *[{"multiclass_method": method} for method in (0, 1) for _ in range(3)],
    {"loss": "squared"},
    {"bias": "none"},
    {"probability": True, "multiclass_method": 0},
    {"probability": True},
    {"nu": 0.1, "class_weight": "balanced"},
    {"machine": "regression"},
    {"machine": "regression", "nu": 0.4},
    {"machine": "novelty", "nu": 0.2},
]


def examples(random, rows, attributes, classes):
    codes, shape = np.arange(rows) % classes, (rows, attributes)
    X = random.normal(size=(classes, attributes))[codes] * 3 / attributes**0.5 + random.normal(size=shape)
    layout = random.choice(["dense", "pixels", "text"])
    if layout == "pixels":
        X = (X > 0.9) * random.random(shape)
    if layout == "text":
        X = dense(documents(rows, attributes, classes, random.integers(2**30))[0])
    if random.random() < 0.3:  # duplicates, or tight clusters, with some labels that disagree
        originals = random.integers(min(rows, classes * random.choice([2, 30])), size=rows)
        X = X[originals] * (1 + random.choice([0, 1e-3]) * random.normal(size=shape))
        codes = np.where((random.random(rows) < 0.1) | (np.arange(rows) < classes), codes, codes[originals])
    return scipy.sparse.csr_array(X) if random.random() < 0.4 else X, codes


def problem(seed, most_rows):
    random = np.random.default_rng(seed)
    rows, attributes = min(random.choice(ROWS), most_rows), random.choice(ATTRIBUTES)
    classes = min(random.choice([2, 2, 3, 7, 12, 30 if rows < 1000 else 8]), rows)
    X, y = examples(random, rows, attributes, classes)
    settings = TASKS[random.integers(len(TASKS))] | {
        "scaling": "none",
        "kernel": str(random.choice(["rbf"] * 4 + ["poly"])),
    }
    settings.setdefault("machine", "multiclass")
    settings["gamma"] = random.choice([0.03, 1, 1, 5]) / (dense(X).var(axis=0).sum() + 0.1)
    if settings["machine"] == "regression":
        y = np.sin(y) + 0.1 * random.normal(size=rows)
    if "nu" not in settings or settings["machine"] == "regression":
        settings["C"] = random.choice([0.1, 1, 10, 300, 1e5], p=[0.15, 0.3, 0.3, 0.17, 0.08])
    if random.random() < 0.3:
        settings["memory_mb"] = random.choice([0.02, 0.3, 1.05]) * 4 * rows**2 / 2**20
    if random.random() < 0.15:
        settings["tolerance"] = 1e-6
    weights = np.ones(rows)
    if random.random() < 0.25:
        weights[classes:] = random.choice([0, 0.5, 1, 3], rows - classes)
    return X, y, weights, settings


def check(seed, most_rows):
    X, y, weights, settings = problem(seed, most_rows)
    live = rhulsv.Problem(X, y, weights, threads=2, **settings)
    machine, other = live.solve(), rhulsv.train(X, y, weights, threads=[1, 5][seed % 2], **settings)
    if "memory_mb" not in settings:
        twins = [(machine, other)]
        is_paired = settings["machine"] == "multiclass" and settings.get("multiclass_method", 1) == 1
        is_plain = is_paired and not {"nu", "bias"} & set(settings)
        if is_plain and len(machine.classes) >= MANY_SMALL_CLASSES:  # `train` takes a shortcut that a problem does not
            alone = rhulsv.Problem(X, y, weights, threads=1, **settings).solve()
            twins = [(machine, alone), (rhulsv.train(X, y, weights, threads=2, **settings), other)]
        for one, two in twins:
            assert np.array_equal(one.functions.expansion.coefficients, two.functions.expansion.coefficients)
    _check_machine(machine, X, y, weights)
    _check_machine(other, X, y, weights)
    if len(y) > 100:  # the caches and the solution carry over to other rows, and then to another cost
        order = np.r_[: len(y) - 40, len(y) - 20 : len(y), len(y) - 40 : len(y) - 25]
        X, y, weights = X[order], y[order], weights[order]
        live.remove(np.arange(len(live) - 40, len(live) - 20)).add(X[-15:], y[-15:], weights[-15:])
        _check_machine(live.solve(), X, y, weights)
        name = "nu" if "nu" in settings else "C"
        _check_machine(live.set(**{name: 2 * settings[name]}).solve(), X, y, weights)


def _check_machine(machine, X, y, weights):
    assert machine.status == "optimal"
    if not machine.notes:  # a degenerate nu machine has no margin to measure the conditions by
        check_optimal(machine, X, y, weights)


@pytest.mark.parametrize("seed", range(12))
def test_the_solution_is_optimal_and_the_same_on_any_number_of_threads(seed):
    check(seed, most_rows=450)


@pytest.mark.parametrize("seed", [18, 20, 32, 39])
def test_so_it_is_where_one_decision_function_outgrows_the_largest_block(seed):
    X, y, weights, settings = problem(seed, max(ROWS))
    pairs = settings["machine"] == "multiclass" and settings.get("multiclass_method", 1)
    assert np.count_nonzero(weights) > 1536 and not (pairs and len(set(y)) > 2)
    check(seed, max(ROWS))


def test_the_independent_check_fails_where_it_cannot_compute_the_kernel(monkeypatch):
    X, y, weights, settings = problem(0, most_rows=50)
    machine = rhulsv.train(X, y, weights, **settings)
    monkeypatch.setattr("tests.optimality.kernel_matrix", lambda *arguments, **settings: np.inf)
    with pytest.raises(AssertionError, match="kernel"):
        check_optimal(machine, X, y, weights)


if __name__ == "__main__":
    for seed in range(*map(int, sys.argv[1:])):
        check(seed, most_rows=max(ROWS))
