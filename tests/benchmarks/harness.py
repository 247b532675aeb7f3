"""Timing, peak memory, the peers, and a certificate that shares nothing with any solver."""

import functools
import logging
import math
import multiprocessing
import os
import platform
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import psutil
import scipy.sparse
from threadpoolctl import threadpool_info, threadpool_limits

from tests.reference import dense, kkt_violation

PEERS = ("intelex f32", "intelex f64", "scikit-learn")
LARGEST_CERTIFIED = 0.002
ENOUGH_SECONDS = 1.0
WORTH_A_HEAT, HEAT_MARGIN = 4.0, 1.1  # the leader's seconds, and how far behind it a peer may be in the heat
MOST_RUNS = 25


def describe_machine():
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    blas = ", ".join(sorted({f"{pool['internal_api']} {pool.get('architecture')}" for pool in pools}))
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, BLAS: {blas}"


def timed(function, enough=ENOUGH_SECONDS):
    """The median seconds of runs that fill `enough` seconds, and the last result. Warm up first."""
    seconds = []
    while sum(seconds) < enough and len(seconds) < MOST_RUNS:
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


@functools.cache
def flops():
    """Of a large float32 matrix product, on all cores."""
    square = np.ones((3000, 3000), np.float32)
    return 2 * len(square) ** 3 / timed(lambda: square @ square)[0]


def peak_megabytes():
    """The most memory that this process has held so far."""
    if sys.platform != "linux":
        memory = psutil.Process().memory_info()
        return getattr(memory, "peak_wset", memory.rss) / 2**20
    with open("/proc/self/status") as status:  # getrusage would count the parent's peak too
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 2**10


def isolated(function, *arguments):
    """Call a module-level function in a new process, which has its own peak memory. None if it gives up."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "sklearn.svm"])
    here, there = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(there, function, arguments))
    process.start()
    there.close()
    try:
        return here.recv()
    except EOFError:
        process.join()
        if process.exitcode:
            raise RuntimeError(f"{function.__name__} failed") from None
        return None
    finally:
        process.join()


def race(contend, name, path, seconds, heat=None):
    """Our result and, by name, those of the peers that finished. Each peer gets as long as the fastest so far.

    `contend(contender, name, path, patience)` runs in a new process, and `seconds` reads the time from its result.
    `heat` is the path of a part of the data. In a long race, a peer that falls behind on that is not run on the whole.
    """
    ours, peers, patience = isolated(contend, "rhulsv", name, path), {}, math.inf

    @functools.cache
    def in_heat(contender, patience=math.inf):
        result = isolated(contend, contender, name, heat, patience)
        return seconds(result) if result else math.inf

    for each in PEERS:
        if heat and peers and patience > WORTH_A_HEAT:
            allowed = HEAT_MARGIN * in_heat(min(peers, key=lambda peer: seconds(peers[peer])))
            if in_heat(each, allowed) > allowed:
                continue
        if result := isolated(contend, each, name, path, patience):
            peers[each], patience = result, min(patience, seconds(result))
    return ours, peers


def _answer(pipe, function, arguments):
    pipe.send(function(*arguments))


def give_up_after(seconds):
    """In an isolated process: a timer that ends it unless it is cancelled. A peer that has lost need not finish."""
    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), os._exit, [0])
    timer.daemon = True
    timer.start()
    return timer


class _Fallbacks(logging.Handler):
    def emit(self, record):
        if "fallback" in record.getMessage():
            raise NotImplementedError("intelex falls back to scikit-learn")


def peer(name, estimator, X, **settings):
    """A peer's estimator of this class name, and X in its precision.

    NotImplementedError, now or in `fit`, says that intelex is missing or would only hand the work to scikit-learn.
    """
    from sklearn import svm

    if name.startswith("intelex"):
        try:
            from sklearnex import svm
        except ImportError:
            raise NotImplementedError("intelex is not installed") from None
        if not hasattr(svm, estimator):
            raise NotImplementedError(f"intelex has no {estimator}")
        logger = logging.getLogger("sklearnex")
        logger.handlers, logger.propagate = [_Fallbacks()], False
        logger.setLevel(logging.INFO)
    model = getattr(svm, estimator)(cache_size=4000, **settings)
    return model, X.astype(np.float32) if name.endswith("f32") else X


def kernel_sums(X, coefficients, kernel="rbf", **settings):
    """K(X, X) @ coefficients in float64, for a matrix with a row for each example."""
    from sklearn.metrics.pairwise import pairwise_kernels

    coefficients = scipy.sparse.csr_array(coefficients)
    support = np.flatnonzero(np.diff(coefficients.indptr))
    vectors, transposed, step = X[support], coefficients[support].T.tocsr(), 1000
    if kernel == "rbf" and not scipy.sparse.issparse(X):
        return _rbf_sums(X, vectors, coefficients[support].toarray(), settings["gamma"])
    blocks = (
        transposed @ pairwise_kernels(vectors, X[first : first + step], kernel, filter_params=True, **settings)
        for first in range(0, X.shape[0], step)
    )
    return np.hstack(list(blocks)).T


def _rbf_sums(X, vectors, coefficients, gamma, step=256):
    """Several times faster than scikit-learn's kernel, which the largest cases need."""
    rows = np.c_[2 * gamma * X, -gamma * (X * X).sum(axis=1), np.ones(len(X))]
    columns = np.c_[vectors, np.ones(len(vectors)), -gamma * (vectors * vectors).sum(axis=1)]

    def block(first):
        pieces = (slice(k, k + step) for k in range(0, len(columns), step))
        return sum(np.exp(rows[first : first + step] @ columns[piece].T) @ coefficients[piece] for piece in pieces)

    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        return np.vstack(list(pool.map(block, range(0, len(X), step))))


def coefficient_matrix(y, support, dual, is_regression=False):
    """From LIBSVM's layout, of shape (classes - 1, support vectors), to a column for each decision function."""
    dual = dense(dual).astype(float)
    if is_regression:
        return scipy.sparse.csc_array((dual[0], (support, 0 * support)), shape=(len(y), 1))
    classes, codes = np.unique(y, return_inverse=True)
    own, values, rows, columns = [np.flatnonzero(codes[support] == c) for c in range(len(classes))], [], [], []
    for number, (first, second) in enumerate(combinations(range(len(classes)), 2)):
        values += [-abs(dual[second - 1, own[first]]), abs(dual[first, own[second]])]
        rows += [support[own[first]], support[own[second]]]
        columns.append(np.full(len(own[first]) + len(own[second]), number))
    return scipy.sparse.csc_array(
        (np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))), shape=(len(y), len(columns))
    )


def certificate(X, y, support, dual, C, epsilon=None, **kernel):
    """The largest KKT violation of a C-classifier (each pair of classes) or an epsilon regression.

    `dual` is scikit-learn's `dual_coef_`, or the transposed coefficients of a machine's expansion.
    """
    coefficients = coefficient_matrix(y, support, dual, epsilon is not None)
    coefficients.eliminate_zeros()
    at_bound = abs(coefficients.data) > C * (1 - 1e-7)  # as a float32 peer writes C
    coefficients.data[at_bound] = C * np.sign(coefficients.data[at_bound])
    values = kernel_sums(X, coefficients, **kernel)
    if epsilon is not None:
        return kkt_violation(values[:, 0], coefficients.toarray()[:, 0], y, C, epsilon)
    worst = 0.0
    for number, (first, second) in enumerate(combinations(np.unique(y), 2)):
        rows, column = (y == first) | (y == second), coefficients[:, [number]].toarray()[:, 0]
        worst = max(worst, kkt_violation(values[rows, number], column[rows], np.where(y[rows] == second, 1, -1), C))
    return worst


def print_row(*cells):
    """A line of a Markdown table, printed as soon as it is known."""
    print("| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |", flush=True)


def print_head(*titles):
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))
