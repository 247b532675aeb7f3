"""The large cases: one thread against two, the distance from the machine's limit, and all of covtype."""

from functools import partial

import numpy as np

import rhulsv
from tests.benchmarks import harness
from tests.benchmarks.cases import STANDARD, covtype
from tests.benchmarks.harness import print_head, print_row, timed

LARGE = ("ijcnn1", "a9a", "w8a", "cod-rna", "cadata", "mnist", "covtype-100k")


def threads():
    """A certificate needs each row's decision value, so the limit is one product of rows and support vectors."""
    rate = harness.flops()
    print(f"Float32 matrix products run at {rate / 1e9:.0f} GFLOP/s.")
    print_head("case", "one thread", "two threads", "speed-up", "bare product", "two threads / bare product")
    for name in LARGE:
        (X, y), parameters = STANDARD[name].data(), STANDARD[name].parameters
        rhulsv.train(X[::20], y[::20], **parameters)
        (one, machine), (two, _) = (timed(partial(rhulsv.train, X, y, threads=n, **parameters)) for n in (1, 2))
        share = 1 if len(machine.biases) == 1 else 2 / len(machine.classes)  # of the rows, in a pair of classes
        bare = 2 * share * X.size * np.count_nonzero(machine.functions.expansion.coefficients) / rate
        print_row(name, one, two, one / two, bare, two / bare)


def train_covtype():
    (X, y), case = covtype(), STANDARD["covtype-100k"]
    rhulsv.train(X[:3000], y[:3000], **case.parameters)
    seconds, machine = timed(partial(rhulsv.train, X, y, **case.parameters))
    megabytes = harness.peak_megabytes()
    print(f"({seconds:.0f} seconds; checking the certificate)", flush=True)
    violation = harness.certificate(X, y, machine.support, machine.functions.expansion.coefficients.T, **case.settings)
    return f"{len(y):,}", seconds, f"{megabytes:.0f}", f"{len(machine.support):,}", machine.status, f"{violation:.4f}"


def all_of_covtype():
    cells = harness.isolated(train_covtype)
    print_head("covtype rows", "seconds", "peak MB", "support vectors", "status", "KKT")
    print_row(*cells)


def main(names):
    parts = {"threads": threads, "covtype": all_of_covtype}
    for name in names or parts:
        parts[name]()
