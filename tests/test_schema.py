"""Seeded draws from the parameter schema, on awkward data. Each works, or is refused with a reason.

For a wider search, set RHULSV_DRAWS to a range of seeds such as 1000:9000.
"""

import os
import warnings
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse

import rhulsv
from rhulsv.parameters import rules
from rhulsv.parameters.kinds import Choice, Flag
from rhulsv.parameters.schema import SETTINGS
from rhulsv.training.formulations import DEGENERATE, REVERSED
from tests.optimality import check_optimal
from tests.reference import blobs, dense, kernel_matrix, waves

SEEDS = range(*map(int, os.environ.get("RHULSV_DRAWS", "0:130").split(":")))
FOR_EVER = 20  # seconds
MOST_TRIES, FEW_ROWS = 5000, 130
OF_FILES = {
    "label": ["kind", "size", 2, "absent"],
    "ignore": ["colour", "a,b", "kind", 9],
    "categorical": ["count", "a", "kind"],
    "text": ["colour", "count", "kind"],
    "date": ["colour", "count", "a"],
    "date_order": ["day_first", "month_first"],
    "weights": ["count", "b", "colour"],
    "group": ["count", "colour", "kind"],
    "order": ["a", "rows", "colour"],
    "missing": ["red", "1,2"],
}
OF_STRUCTURES = {"kmer", "gaps", "alphabet", "aligned", "depth", "sequence", "spectrum", "gapped", "weisfeiler_lehman"}
"""These settings and kernels need sequences or graphs, and tests/structured has them."""
# Landmarks pose another problem, which tests/landmarks draws, and a limit on the iterations forgoes the optimum.
NOT_DRAWN = {*OF_FILES, *OF_STRUCTURES, "landmarks", "max_iterations"}
VALUES = {
    "gamma": ["tune", "scale", 1e-4, 0.03, 0.5, 30],
    "degree": [0, 1, 2, 5],
    "coef0": [-1, 0, 2.5],
    "k0": [1e-3, 40],
    "koff": [0.1, 100],
    "length_scales": [0.1, 3, (1, 2, 3)],
    "C": ["tune", 0, np.inf, 1e-4, 0.1, 10, 1e3, 1e5],
    "scale_lower": [-3, 0, 2],
    "scale_upper": [0.1, 5],
    "chunk_size": [2, 7, 60],
    "working_set_size": [4, 11, 90],
    "pivoting_size": [2, 5, 1000],
    "epsilon": [0, 0.01, 5, "tune", "scale"],
    "threshold": ["tune", "none", 0.3, "recall:0.9", "precision:0.8", "specificity:0.95"],
    "false_alarms": [0.01, 0.5],
    "nu": [1e-4, 0.05, 0.3, 0.6, 1],
    "regularization": [0.01, 7],
    "class_weight": ["balanced", {"0": 5}, {"0": 0}, {"0": 0.01, "1": 30}],
    "positive": ["0", "1", "7"],
    "sv_zero_threshold": [0, 1e-4, 10],
    "margin_threshold": [0, 5],
    "objective_tolerance": [0, 0.1],
    "tolerance": [1e-7, 1e-5, 0.1],
    "consensus_chunks": [1, 3, 50],
    "time_limit": [1e-6],
    "memory_mb": [1e-3, 0.3, 8],
    "threads": [1, 3],
    "seed": [1, 2**32 - 1],
}
CHANCES = {"machine": 1, "kernel": 0.8, "C": 0.7, "gamma": 0.6, "chunking": 0.4, "optimizer": 0.4, "nu": 0.25}
NOT_WITH_LINEAR_ONLY = {"kernel", "form", "chunking", "optimizer", "nu"}
RARE = {"device", "time_limit", "metric", "positive"}


def pick(rng, values):
    return values[rng.integers(len(values))]


def values_of(setting):
    if isinstance(setting.kind, Choice):
        return [value for value in setting.kind.titles if value not in OF_STRUCTURES]
    return [True] if isinstance(setting.kind, Flag) else VALUES[setting.name]


def drawn_settings(rng, fixed):
    """Searches are dear, so C and gamma are tuned only when that is drawn. Most draws leave out what has no effect."""
    settings = {"C": 1, "gamma": "scale", "time_limit": FOR_EVER}
    for name, setting in SETTINGS.items():
        if name not in NOT_DRAWN and rng.random() < CHANCES.get(name, 0.03 if name in RARE else 0.25):
            settings[name] = pick(rng, values_of(setting))
    if (settings.get("form") in ("primal", "consensus") and rng.random() < 0.9) or rng.random() < 0.1:
        settings["kernel"] = "linear"
    if rhulsv.Parameters().changed(**settings | fixed).linear_only and rng.random() < 0.9:
        settings = {name: value for name, value in settings.items() if name not in NOT_WITH_LINEAR_ONLY}
    if rng.random() < 0.9:
        for name in rules.unused(rhulsv.Parameters().changed(**settings | fixed)):
            settings.pop(name, None)
    return settings | fixed


def drawn_data(rng, settings, sizes):
    rows, width = pick(rng, sizes), pick(rng, [1, 2, 3, 3, 8, 20])
    codes = np.arange(rows) % (pick(rng, [2, 3, 4]) if settings["machine"] in ("auto", "multiclass") else 2)
    if rng.random() < 0.15:
        codes[codes == 0], codes[0] = 1, 0  # a class of one row
    X = rng.normal(size=(4, width))[codes] + pick(rng, [0.1, 1, 1]) * rng.normal(size=(rows, width))
    y = codes
    if settings["machine"] == "regression":
        y = (np.sin(X[:, 0]) + codes + 0.1 * rng.normal(size=rows)) * pick(rng, [1, 1, 1, 1e-4, 1e3])
    for spoil in SPOILERS:
        X = spoil(X, rng) if rng.random() < 0.12 else X
    if settings.get("kernel") == "precomputed":
        X = kernel_matrix(X, X, pick(rng, ["rbf", "linear"]))
    X = pick(rng, [np.asarray, np.asarray, np.float32, scipy.sparse.csr_array])(X)
    weights = pick(rng, [np.ones(rows)] * 4 + [rng.integers(0, 4, rows) * 1.0, rng.lognormal(0, 2, rows)])
    return X, y, weights * pick(rng, [1] * 6 + [1e-3, 1e3])


SPOILERS = [
    lambda X, rng: X[rng.integers(1 + len(X) // 10, size=len(X))],  # duplicates, with any labels
    lambda X, rng: X.round(),
    lambda X, rng: X * (rng.random(X.shape) < 0.3),
    lambda X, rng: X * (rng.random((len(X), 1)) < 0.8),  # rows of zeros
    lambda X, rng: np.column_stack([X, np.full(len(X), 7)]),
    lambda X, rng: X * np.where(np.arange(len(X)) == 1, 300, 1)[:, None],
    lambda X, rng: X * pick(rng, [1e-6, 1e-2, 1e4]),
    lambda X, rng: np.abs(X),
]


def drawn(seed, /, **fixed):
    rng = np.random.default_rng(seed)
    settings = drawn_settings(rng, fixed)
    is_slow = "tune" in settings.values() or any(name.endswith("_size") for name in settings)
    is_slow |= settings.get("optimizer") in ("cvxopt", "bottou") or settings.get("form") in ("primal", "consensus")
    sizes = [2, 3, 5, 12, 40] + ([] if is_slow else [1, 130, 330, pick(rng, [330, 700, 1800])])
    return *drawn_data(rng, settings, sizes), settings


def gives_a_reason(refusal):
    return len(str(refusal).split()) >= 6


def check_draw(X, y, weights, settings, path):
    """The machine, or the refusal."""
    given = dense(X).copy()
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", ".* has no effect")
        try:
            machine = rhulsv.train(X, y, weights, **settings)
        except rhulsv.InputError as refusal:
            assert gives_a_reason(refusal)
            return refusal
        scores = machine.scores(X)
        assert (dense(X) == given).all()
        assert np.isfinite(scores).all()
        assert (machine.predict(X) == machine.rule.predictions(scores)).all()
        if machine.calibration is not None and machine.parameters.machine != "regression":
            assert machine.predict_proba(X).sum(axis=1) == pytest.approx(1)
        machine.save(path)
        assert (rhulsv.load(path).scores(X) == scores).all()
    if machine.status != "optimal":
        assert machine.notes
        assert machine.status == "stalled" or settings["time_limit"] < FOR_EVER, "it would not end"
    elif not {DEGENERATE, REVERSED} & set(machine.notes):
        check_optimal(machine, X, y, weights)
    return machine


EVERY_VALUE = [(name, value) for name, each in SETTINGS.items() if name not in NOT_DRAWN for value in values_of(each)]


@pytest.mark.parametrize(("name", "value"), [pair for pair in EVERY_VALUE if pair != ("device", "gpu")], ids=str)
def test_every_value_takes_effect_in_a_draw_that_is_trained(name, value, tmp_path):
    """Chance alone would leave out those that need a certain kernel or method, or have them refused."""
    fixed = {name: value} | ({"C": "tune"} if name in ("metric", "positive") else {})
    for attempt in range(MOST_TRIES):
        X, y, weights, settings = drawn([SEEDS.start, EVERY_VALUE.index((name, value)), attempt], **fixed)
        chosen = rhulsv.Parameters().changed(**settings)
        if len(y) <= FEW_ROWS and all(SETTINGS[each].applies(chosen) for each in fixed):
            machine = check_draw(X, y, weights, settings, tmp_path / "machine.sv")
            if isinstance(machine, rhulsv.Machine) and (machine.status == "optimal" or name == "time_limit"):
                return
    pytest.fail("No draw was trained.")


def test_the_settings_of_a_tables_columns_work_or_are_refused(tmp_path):
    X, y = blobs(30)
    colours, path = ("red", "green", "blue"), tmp_path / "table.csv"
    rows = [f"{a},{b},{colours[k % 3]},{1 + k % 4},{c},{y[k]:g}" for k, (a, b, c, _) in enumerate(X)]
    path.write_text("\n".join(["a,b,colour,count,size,kind", *rows]))
    rng, trained = np.random.default_rng(SEEDS.start), set()
    for _ in range(60):
        settings = {name: pick(rng, values) for name, values in OF_FILES.items() if rng.random() < 0.3}
        try:
            data = rhulsv.read(path, **settings)
            machine = rhulsv.train(data.X, data.y, data.weights, groups=data.groups, layout=data.layout, gamma=1)
        except rhulsv.InputError as refusal:
            assert gives_a_reason(refusal)
        else:
            check_optimal(machine, data.X, data.y, np.ones(len(y)) if data.weights is None else data.weights)
            trained.update(settings)
    assert trained == {name for name, setting in SETTINGS.items() if setting.section == "columns"} - OF_STRUCTURES


@pytest.mark.parametrize("settings", [{}, {"nu": 0.6}, {"loss": "squared"}, {"kernel": "linear", "form": "primal"}])
@pytest.mark.parametrize(("data", "kind"), [(blobs, "pattern"), (waves, "regression"), (blobs, "novelty")])
def test_the_check_notices_a_machine_that_is_slightly_off(data, kind, settings):
    (X, y), weights = data(60), np.ones(60)
    settings = {} if kind == "novelty" and "loss" in settings else settings
    machine = rhulsv.train(X + 3, y, machine=kind, parameters=rhulsv.Parameters(C=1.0, gamma=1.0), **settings)
    check_optimal(machine, X + 3, y, weights)
    shrunk = replace(machine.functions.expansion, coefficients=0.95 * machine.functions.expansion.coefficients)
    smaller = shrunk if machine.weights is None else replace(machine.functions, dual=shrunk)
    for wrong in (replace(machine.functions, biases=machine.biases + 0.05), smaller):
        with pytest.raises(AssertionError):
            check_optimal(replace(machine, functions=wrong), X + 3, y, weights)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_draw_works_or_is_refused(seed, tmp_path):
    check_draw(*drawn(seed), tmp_path / "machine.sv")
