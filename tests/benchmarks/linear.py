"""Linear machines against LIBLINEAR, on the problem that both solve: a regularised bias and C = 1.

rhulsv runs at its default tolerance, timed from the caller's arrays to the finished machine. Each of LIBLINEAR's
solvers runs at the loosest tolerance that brings its primal objective as near the optimum, though it is never asked
to be nearer than 1e-5, and is timed on data already in its own format. Where its limit on iterations stops it sooner,
that shorter time counts, and the ratio is marked ">".
"""

import statistics
import time

import numpy as np
import psutil
import scipy.sparse

import rhulsv
from tests.benchmarks.cases import covtype, load
from tests.benchmarks.harness import isolated, peak_megabytes, print_head, print_row, timed

CASES = ("a9a", "w8a", "ijcnn1", "reuters", "sector", "covtype")
SOLVERS = {"linear": (3,), "squared": (2, 1)}
TOLERANCES = [10 ** (-k / 2) for k in range(2, 13)]
NEAREST_ASKED = 1e-5
ENOUGH_SECONDS = 0.5
MILLION = 10**6
ENTRIES_PER_ROW = 30


def train(X, y, **settings):
    usual = {"kernel": "linear", "C": 1, "scaling": "none", "machine": "multiclass", "multiclass_method": 0}
    machine = rhulsv.train(X, y, **usual | settings)
    assert machine.status == "optimal", machine.status
    return machine


def primal(X, y, positives, weights, biases, loss):
    """Summed over the functions, each of one class against the rest."""
    slacks = np.maximum(1 - np.where(y[:, None] == positives, 1, -1) * (X @ weights.T + biases), 0)
    return (np.sum(weights**2) + biases @ biases) / 2 + np.sum(slacks ** (2 if loss == "squared" else 1))


def liblinear(X, y, loss, optimum, wanted):
    """Seconds, error and number of the fastest solver that gets there, or else of the one that gets nearest."""
    from liblinear import liblinearutil as peer

    problem, results = peer.problem(y, scipy.sparse.csr_matrix(X)), []
    for solver in SOLVERS[loss]:
        runs = []
        for tolerance in TOLERANCES:
            settings = peer.parameter(f"-s {solver} -c 1 -B 1 -e {tolerance} -q")
            seconds, model = timed(lambda settings=settings: peer.train(problem, settings), ENOUGH_SECONDS)
            functions = 1 if model.nr_class == 2 else model.nr_class
            w = np.ctypeslib.as_array(model.w, (X.shape[1] + 1, functions)).T
            error = primal(X, y, model.get_labels()[:functions], w[:, :-1], w[:, -1], loss) / optimum - 1
            runs.append((max(error, wanted), seconds, error, solver))
            beaten = any(result[0] == wanted and result[1] < seconds for result in results)
            at_its_limit = len(runs) > 2 and seconds < 1.05 * runs[-3][1] and error > runs[-3][2] / 2
            if error <= wanted or beaten or at_its_limit:
                break
        results.append(min(runs))
    return min(results)[1:]


def compare(name):
    X, y = covtype() if name == "covtype" else load(name)
    X, ratios = scipy.sparse.csr_array(X), []
    for loss in SOLVERS:
        optimum = train(X, y, loss=loss, bias="regularized", tolerance=1e-6).objective  # a lower bound
        seconds, machine = timed(lambda loss=loss: train(X, y, loss=loss, bias="regularized"), ENOUGH_SECONDS)
        free = timed(lambda loss=loss: train(X, y, loss=loss), ENOUGH_SECONDS)[0]
        error = primal(X, y, machine.classes[-len(machine.biases) :], *machine.hyperplanes(), loss) / optimum - 1
        wanted = max(error, NEAREST_ASKED)
        theirs, their_error, solver = liblinear(X, y, loss, optimum, wanted)
        ratios.append(theirs / seconds)
        ratio = f"{'>' * int(their_error > wanted)}{ratios[-1]:.1f}"
        print_row(name, loss, seconds, f"{error:.0e}", theirs, f"{their_error:.0e}", solver, ratio, free / seconds)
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
    names = names or [*CASES, "million"]
    if chosen := [name for name in names if name != "million"]:
        print_head("data", "loss", "rhulsv", "error", "LIBLINEAR", "error", "its solver", "ratio", "free bias costs")
        ratios = [ratio for name in chosen for ratio in compare(name)]
        print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}.")
    if "million" in names:
        seconds, size, peak = isolated(million)
        print_head("a million rows by a million attributes: seconds", "data MB", "peak MB", "ratio")
        print_row(seconds, round(size), round(peak), peak / size)
