"""The RHUL chunkings and optimizers. Cases: `interior`, or a pair on ijcnn1 such as `posh-loqo`."""

import sys
from functools import partial

import numpy as np

import rhulsv
from tests.benchmarks.cases import CASES
from tests.benchmarks.harness import LARGEST_CERTIFIED, certificate, peer, print_head, print_row, timed

INTERIOR_CASES = ("ijcnn1", "svmguide1", "a9a", "phishing")
INTERIOR_ROWS = 2000
LEAST_RATIO = 3
MOST_SECONDS = 120
PAIRS = [f"{c}-{o}" for o in ("smo", "bottou", "loqo", "cvxopt") for c in ("posh", "sporty")]


def measure(case, X, y, **methods):
    """Seconds, the machine, and its violation as recomputed in float64."""
    train = partial(rhulsv.train, **case.parameters, **methods)
    train(X[:500], y[:500])
    seconds, machine = timed(partial(train, X, y))
    return (
        seconds,
        machine,
        certificate(X, y, machine.support, machine.functions.expansion.coefficients.T, **case.settings),
    )


def verdict(is_fast_enough, *violations):
    return "NOT CERTIFIED" if max(violations) > LARGEST_CERTIFIED else "met" if is_fast_enough else "MISSED"


def interior():
    print_head(f"{INTERIOR_ROWS:,} rows, no chunking", "loqo s", "cvxopt s", "ratio", f"at least {LEAST_RATIO}")
    for name in INTERIOR_CASES:
        X, y = CASES[name].data()
        rows = np.random.default_rng(0).permutation(len(y))[:INTERIOR_ROWS]
        (ours, _, first), (theirs, _, second) = (
            measure(CASES[name], X[rows], y[rows], chunking="none", optimizer=each) for each in ("loqo", "cvxopt")
        )
        print_row(name, ours, theirs, theirs / ours, verdict(theirs >= LEAST_RATIO * ours, first, second))


def chunked(pairs):
    case = CASES["ijcnn1"]
    X, y = case.data()
    print_head("ijcnn1", "seconds", "iterations", "support vectors", "violation", "target s", "target")
    to_beat = MOST_SECONDS
    if any(pair.endswith("smo") for pair in pairs):
        model, _ = peer("scikit-learn", "SVC", X, **case.settings)
        to_beat, _ = timed(partial(model.fit, X, y))
        violation = certificate(X, y, model.support_, model.dual_coef_, **case.settings)
        print_row("scikit-learn", to_beat, "", len(model.support_), violation, "", "")
    for pair in pairs:
        chunking, optimizer = pair.split("-")
        seconds, machine, violation = measure(case, X, y, chunking=chunking, optimizer=optimizer)
        target, sizes = (
            to_beat if optimizer == "smo" else MOST_SECONDS,
            (machine.record.iterations.sum(), len(machine.support)),
        )
        print_row(pair, seconds, *sizes, violation, target, verdict(seconds < target, violation))


def main(names: list[str]) -> None:
    known = ["interior", *PAIRS]
    if unknown := set(names) - set(known):
        sys.exit(f"There is no case {unknown.pop()!r}. The cases are {', '.join(known)}.")
    if not names or "interior" in names:
        interior()
    if pairs := [pair for pair in PAIRS if not names or pair in names]:
        chunked(pairs)
