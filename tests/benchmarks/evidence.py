"""Evidence tuning with its defaults: time, memory, test errors before and after, and where noise ranks."""

import time

import numpy as np

from rhulsv.tuning.evidence.run import evidence
from tests.benchmarks.cases import load
from tests.benchmarks.harness import isolated, peak_megabytes, print_head, print_row

SPLITS = 20
SAMPLED_ROWS = 300  # full sampling takes minutes on all of splice
NOISE_ATTRIBUTES = 10


def given_split(name, rows=None):
    X, y = load(name)
    chosen = np.random.default_rng(0).permutation(len(y))[:rows] if rows else slice(None)
    return X[chosen], y[chosen], *load(name, "test", X.shape[1])


def random_split(X, y, rows, seed):
    training, test = np.split(np.random.default_rng(seed).permutation(len(y)), [rows])
    return X[training], y[training], X[test], y[test]


def twonorm(rows, seed):
    random = np.random.default_rng(seed)
    y = random.choice([-1, 1], rows)
    return random.normal(size=(rows, 20)) + y[:, None] * 2 / 20**0.5, y


def ringnorm(rows, seed):
    random = np.random.default_rng(seed)
    y, X = random.choice([-1, 1], rows), random.normal(size=(rows, 20))
    return np.where(y[:, None] > 0, 2 * X, X + 1 / 20**0.5), y


def percent_wrong(found, X, y):
    return float(100 * np.mean(found.predict(X) != y))


def measure(name, rows):
    X, y, X_test, y_test = given_split(name, rows)
    untuned = evidence(X, y, steps=0)  # which also loads the compiled loops
    start = time.perf_counter()
    found = evidence(X, y)
    seconds, errors = time.perf_counter() - start, [percent_wrong(each, X_test, y_test) for each in (untuned, found)]
    first = " ".join(map(str, found.ranking[:5] + 1))
    return len(y), X.shape[1], found.step.number, seconds, round(peak_megabytes()), *errors, first


def times():
    print_head("data", "rows", "attributes", "steps", "seconds", "peak MB", "untuned %", "tuned %", "most relevant")
    for name, rows in [("pima", None), ("splice", None), ("ijcnn1", 20_000), ("a9a", 20_000)]:
        print_row(name, *isolated(measure, name, rows))


def splits():
    wdbc, crabs, heart = load("wdbc"), load("crabs"), load("heart_scale")
    sets = {
        "wdbc": (lambda seed: wdbc, 300),
        "crabs": (lambda seed: crabs, 80),
        "heart_scale": (lambda seed: heart, 150),
        "twonorm": (lambda seed: twonorm(3300, seed), 300),
        "ringnorm": (lambda seed: ringnorm(3300, seed), 300),
    }
    print_head(f"mean test error of {SPLITS} splits", "training rows", "untuned %", "tuned %", "with no prior %")
    for name, (data, rows) in sets.items():
        errors = []
        for seed in range(SPLITS):
            X, y, *test = random_split(*data(seed), rows, seed)
            errors.append([percent_wrong(evidence(X, y, **k), *test) for k in ({"steps": 0}, {}, {"prior": np.inf})])
        print_row(name, rows, *np.mean(errors, axis=0).tolist())


def noise():
    """In the generated sets every attribute carries information. In the real ones, some carry as little as noise."""
    sets = {"twonorm": twonorm(1000, 0), "ringnorm": ringnorm(1000, 0)} | {
        n: load(n) for n in ("crabs", "pima", "wdbc", "splice")
    }
    print_head("data", "own attributes", f"ranks of {NOISE_ATTRIBUTES} added noise attributes")
    for name, (X, y) in sets.items():
        found = evidence(np.hstack([X, np.random.default_rng(1).normal(size=(len(y), NOISE_ATTRIBUTES))]), y)
        print_row(name, X.shape[1], " ".join(map(str, np.flatnonzero(found.ranking >= X.shape[1]) + 1)))


def methods():
    X, y, *test = given_split("splice", SAMPLED_ROWS)
    print_head(f"{SAMPLED_ROWS} rows of splice by", "steps", "seconds", "test error %")
    for method in ("ep", "nystrom", "hmc"):
        start = time.perf_counter()
        found = evidence(X, y, method=method)
        print_row(method, found.step.number, time.perf_counter() - start, percent_wrong(found, *test))


PARTS = {part.__name__: part for part in (times, splits, noise, methods)}


def main(names: list[str]) -> None:
    if not set(names) <= PARTS.keys():
        raise SystemExit(f"The parts of this benchmark are {', '.join(PARTS)}.")
    for name in names or PARTS:
        PARTS[name]()
