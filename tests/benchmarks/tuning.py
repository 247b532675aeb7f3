"""The grid beside GridSearchCV, solving again after a change, and the default search.

Cases: grid-svmguide1, grid-ijcnn1, add, and the name of any data set in DEFAULTS.
"""

import time

import numpy as np

import rhulsv
from rhulsv.training.given import Given
from rhulsv.tuning import grid
from rhulsv.tuning.training import Request
from rhulsv.tuning.validation import Scheme, validate
from tests.benchmarks.cases import CASES, load, scaled
from tests.benchmarks.harness import print_head, print_row, timed
from tests.reference import blobs
from tests.shared import DATA

AXES = {"C": grid.LIBSVM_C, "gamma": grid.LIBSVM_GAMMA}
REGRESSIONS = ("abalone", "cpusmall", "cadata")
DEFAULTS = (
    *("svmguide1", "svmguide2", "svmguide3", "svmguide4", "heart_scale", "pima", "wdbc", "splice", "phishing"),
    *("letter", "usps", "ijcnn1", "a9a", "cod-rna", "reuters", "sector", *REGRESSIONS),
)


def sample(name, rows):
    X, y = scaled(name)
    chosen = np.random.default_rng(0).permutation(len(y))[:rows]
    return X[chosen], y[chosen]


GRIDS = {"grid-svmguide1": lambda: scaled("svmguide1"), "grid-ijcnn1": lambda: sample("ijcnn1", 10_000)}


def request(X, y, **settings):
    return Request.of(Given(X, y), rhulsv.Parameters().changed(**settings))


def compare_grids(name):
    from sklearn.model_selection import GridSearchCV, PredefinedSplit
    from sklearn.svm import SVC

    X, y = GRIDS[name]()
    seconds, found = timed(lambda: grid.search(request(X, y, scaling="none"), Scheme(), AXES), enough=4)
    folds = PredefinedSplit(Scheme().split(request(X, y, scaling="none").with_copies_grouped().examples, 0))
    GridSearchCV(SVC(), {"C": [1]}, n_jobs=-1).fit(*blobs(50))  # starts its worker processes
    peer = GridSearchCV(SVC(cache_size=1000), AXES, cv=folds, n_jobs=-1, refit=False)
    peer_seconds, _ = timed(lambda: peer.fit(X, y), enough=1e-9)
    rows = np.abs([point.score for point in found.points] - peer.cv_results_["mean_test_score"]) * len(y)
    solved = sum(point.status == "optimal" for point in found.points)
    scores = f"{found.best.score:.4f}", f"{peer.best_score_:.4f}", int((rows < 0.5).sum()), round(rows.max())
    print_row(name, len(y), seconds, peer_seconds, peer_seconds / seconds, solved, *scores)


def add_rows():
    case = CASES["ijcnn1"]
    X, y = case.data()
    order = np.random.default_rng(0).permutation(len(y))
    new, old = np.split(order, [len(y) // 101])
    cold_seconds, cold = timed(lambda: rhulsv.train(X, y, **case.parameters))
    times = []
    for _ in range(5):
        problem = rhulsv.Problem(X[old], y[old], **case.parameters)
        problem.solve()
        start = time.perf_counter()
        warm = problem.add(X[new], y[new]).solve()
        times.append(time.perf_counter() - start)
    seconds = float(np.median(times))
    print_head("ijcnn1, 1% more rows", "cold s", "add and solve s", "ratio", "objectives differ by")
    print_row(warm.status, cold_seconds, seconds, cold_seconds / seconds, abs(warm.objective / cold.objective - 1))


def with_defaults(name):
    """Scored on the test set; with none, or one of a single class, by cross-validation around the search."""
    X, y = load(name)
    settings = {"machine": "regression", "metric": "r2"} if name in REGRESSIONS else {"machine": "multiclass"}
    seconds, machine = timed(lambda: rhulsv.train(X, y, **settings), enough=1)
    test = load(name, "test", X.shape[1]) if any((DATA / name).glob("test.*")) else None
    if test is not None and np.ptp(test[1]):
        how, score = "test accuracy", (machine.predict(test[0]) == test[1]).mean()
    else:
        validation = validate(request(X, y, **settings), Scheme())
        how, score = f"cross-validated {validation.scorer.metric}", validation.score
    p = machine.parameters
    print_row(name, len(y), seconds, p.kernel, p.C, p.gamma, f"{score:.4f}", how)


def main(names: list[str]) -> None:
    names = names or [*GRIDS, "add", *DEFAULTS]
    if unknown := set(names) - {*GRIDS, "add", *DEFAULTS}:
        raise SystemExit(f"There is no case {', '.join(unknown)}.\n{__doc__}")
    grid.search(request(*blobs(600, 2)), Scheme(), {"C": [1.0, 1e4, 1e7], "gamma": [1.0]})  # loads the compiled loops
    if grids := [name for name in names if name in GRIDS]:
        scores = "best", "peer's best", "equal scores of 110", "largest difference, rows"
        print_head("LIBSVM's grid, 5 folds", "rows", "rhulsv s", "GridSearchCV s", "ratio", "optimal of 110", *scores)
        for name in grids:
            compare_grids(name)
    if "add" in names:
        add_rows()
    if defaults := [name for name in names if name in DEFAULTS]:
        print_head("no settings", "rows", "search and fit s", "kernel", "C", "gamma", "score", "which is")
        for name in defaults:
            with_defaults(name)
