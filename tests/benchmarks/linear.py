"""Linear machines against LIBLINEAR, on the problems that both solve: a regularised bias and C = 1.

rhulsv runs at its default tolerance, timed from the caller's arrays to the finished machine. Each of LIBLINEAR's
solvers runs at the loosest tolerance that brings its primal objective as near the optimum, though it is never asked
to be nearer than 1e-5, and is timed on data already in its own format. Where its limit on iterations stops it sooner,
or it has lost already and is slow to run again, that shorter time counts, and the ratio is marked ">".

Names choose among the data sets, the machines and `million`. sector and covtype take minutes, and run only if named.
"""

import statistics
import time
from typing import NamedTuple

import numpy as np
import psutil
import scipy.sparse

import rhulsv
from tests.benchmarks.cases import covtype, load
from tests.benchmarks.harness import isolated, peak_megabytes, print_head, print_row, timed
from tests.linear.objectives import primal

CASES, SLOW_CASES = ("a9a", "w8a", "ijcnn1", "reuters", "letter"), ("usps", "sector", "covtype")
MACHINES = {
    "linear": ((3,), {"loss": "linear"}),
    "squared": ((2, 1), {"loss": "squared"}),
    "logistic": ((0, 7), {"loss": "logistic"}),
    "l1-squared": ((5,), {"loss": "squared", "penalty": "l1"}),
    "l1-logistic": ((6,), {"loss": "logistic", "penalty": "l1"}),
    "crammer-singer": ((4,), {"multiclass_method": 2}),
}
"""LIBLINEAR's solvers of each problem, and our settings."""
TOLERANCES = [10 ** (-k / 2) for k in range(2, 13)]
NEAREST_ASKED = 1e-5
ENOUGH_SECONDS = 0.1
LOST, SLOW_SECONDS = 5, 0.5  # a peer that takes so many times as long, and so many seconds, is not run again
MILLION = 10**6
ENTRIES_PER_ROW = 30


class Run(NamedTuple):
    shortfall: float
    """The error, or that which is wanted if it is less. Runs are ranked by it, and then by their time."""
    seconds: float
    cpu_seconds: float
    error: float
    solver: int


def train(X, y, **settings):
    usual = {"kernel": "linear", "C": 1, "scaling": "none", "machine": "multiclass", "multiclass_method": 0}
    machine = rhulsv.train(X, y, **usual | settings)
    assert machine.status == "optimal", machine.status
    return machine


def clocked(function):
    """The median seconds of some runs, the median of their seconds on all cores together, and the last result."""
    used = []

    def run():
        start, result = time.process_time(), function()
        used.append(time.process_time() - start)
        return result

    seconds, result = timed(run, ENOUGH_SECONDS)
    return seconds, statistics.median(used), result


def liblinear(problem, solvers, error_of, wanted, ours):
    """The run of the fastest solver that gets there, or else of the one that gets nearest. `ours` is in seconds."""
    from liblinear import liblinearutil as peer

    results = []
    for solver in solvers:
        runs = []
        for tolerance in TOLERANCES:
            settings = peer.parameter(f"-s {solver} -c 1 -B 1 -e {tolerance} -q")
            seconds, cpu_seconds, model = clocked(lambda settings=settings: peer.train(problem, settings))
            functions = 1 if model.nr_class == 2 and solver != 4 else model.nr_class
            w = np.ctypeslib.as_array(model.w, (model.nr_feature + 1, functions)).T
            w = w[:1] - w[1:] if len(w) == 2 else w
            error = error_of(model.get_labels()[: len(w)], w[:, :-1], w[:, -1])
            runs.append(Run(max(error, wanted), seconds, cpu_seconds, error, solver))
            beaten = any(result.shortfall == wanted and result.seconds < seconds for result in results)
            at_its_limit = len(runs) > 2 and seconds < 1.05 * runs[-3].seconds and error > runs[-3].error / 2
            if (
                error <= wanted
                or beaten
                or (at_its_limit and solver in (1, 3, 7))
                or seconds > max(LOST * ours, SLOW_SECONDS)
            ):
                break
        results.append(min(runs))
    return min(results)


def compare(name, machines):
    """Return for each machine the ratios of the times, and of the times on all cores together."""
    from liblinear import liblinearutil as peer

    X, y = covtype() if name == "covtype" else load(name)
    X, ratios = scipy.sparse.csr_array(X), {}
    problem = peer.problem(y, scipy.sparse.csr_matrix(X))
    for kind in machines:
        solvers, settings = MACHINES[kind]
        optimum = train(X, y, **settings, bias="regularized", tolerance=1e-5).objective  # a lower bound

        def error_of(positives, weights, biases, settings=settings, optimum=optimum):
            return primal(X, y, positives, weights, biases, bias="regularized", **settings) / optimum - 1

        seconds, cpu_seconds, machine = clocked(lambda own=settings: train(X, y, **own, bias="regularized"))
        free = clocked(lambda own=settings: train(X, y, **own))[0]
        error = error_of(machine.classes[-len(machine.biases) :], *machine.hyperplanes())
        theirs = liblinear(problem, solvers, error_of, wanted := max(error, NEAREST_ASKED), seconds)
        ratios[kind] = theirs.seconds / seconds, theirs.cpu_seconds / cpu_seconds
        marked = (f"{'>' * int(theirs.error > wanted)}{ratio:.1f}" for ratio in ratios[kind])
        errors = f"{error:.0e}", f"{theirs.error:.0e}"
        print_row(name, kind, seconds, errors[0], theirs.seconds, errors[1], theirs.solver, *marked, free / seconds)
    return ratios


def million():
    """Seconds, and megabytes: of the data, and the most held during training, the data included."""
    train(*_sparse_classes(5000))  # loads the libraries and the compiled loops, which are no part of the count
    before = psutil.Process().memory_info().rss / 2**20
    X, y = _sparse_classes(MILLION)
    start = time.perf_counter()
    train(X, y)
    size = sum(part.nbytes for part in (X.data, X.indices, X.indptr, y)) / 2**20
    return time.perf_counter() - start, size, peak_megabytes() - before


def _sparse_classes(size):
    """As many attributes as rows, made without copies that would count in the peak."""
    rng, stretch = np.random.default_rng(0), size // ENTRIES_PER_ROW
    attributes = rng.integers(stretch, size=(size, ENTRIES_PER_ROW), dtype=np.int32)
    attributes += stretch * np.arange(ENTRIES_PER_ROW, dtype=np.int32)
    values = rng.random(attributes.size)
    values *= np.sqrt(3 / ENTRIES_PER_ROW)
    starts = ENTRIES_PER_ROW * np.arange(size + 1, dtype=np.int32)
    X = scipy.sparse.csr_array((values, attributes.ravel(), starts), shape=(size, size))
    return X, np.where(X @ rng.normal(size=size) + 0.2 * rng.normal(size=size) > 0, 1.0, -1.0)


def main(names: list[str]) -> None:
    machines = [name for name in names if name in MACHINES]
    chosen = [name for name in names if name not in (*MACHINES, "million")]
    if names != ["million"]:
        titles = ("rhulsv", "error", "LIBLINEAR", "error", "its solver", "ratio", "CPU ratio", "free bias costs")
        print_head("data", "machine", *titles)
        found = [compare(name, machines or MACHINES) for name in chosen or CASES]
        print_head("machine", "geometric mean", "least", "of CPU time: geometric mean", "least")
        for kind in machines or MACHINES:
            columns = zip(*(ratios[kind] for ratios in found), strict=True)
            print_row(kind, *(figure(column) for column in columns for figure in (statistics.geometric_mean, min)))
    if "million" in names or not names:
        seconds, size, peak = isolated(million)
        print_head("a million rows by a million attributes: seconds", "data MB", "peak MB", "ratio")
        print_row(seconds, round(size), round(peak), peak / size)
