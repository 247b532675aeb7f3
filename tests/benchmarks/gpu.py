"""Training on a GPU, warm and with the transfers; and on the CPU with one thread against all.

Name cases to run only those, or `card` or `cores` for one table. A number cuts each case to so many rows.
"""

from functools import partial

import numpy as np

import rhulsv
from rhulsv.gpu import require_card
from rhulsv.runtime.limits import available_cores
from tests.benchmarks import harness
from tests.benchmarks.cases import STANDARD, case, covtype, load
from tests.benchmarks.harness import print_head, print_row, timed

WARM_UP_ROWS = 5000
PREDICTED_ROWS = 10_000


def odd_against_even():
    X, y = load("mnist")
    return X, y % 2


ON_THE_CARD = {  # with the seconds to aim for on an H100
    "ijcnn1": (STANDARD["ijcnn1"], 0.15),
    "mnist-odd-even": (case(odd_against_even, **STANDARD["mnist"].settings), 0.3),
    "covtype-100k": (STANDARD["covtype-100k"], 3.0),
    "covtype": (case(covtype, **STANDARD["covtype-100k"].settings), 35.0),
}
ON_THE_CORES = ("mnist", "covtype-100k")


def trained(chosen, X, y, **settings):
    """The seconds and the machine. The warm-up compiles, and its tight tolerance brings in float64 too."""
    fit = partial(rhulsv.train, **chosen.parameters, **settings)
    for tolerance in (1e-3, 1e-6):
        fit(X[:WARM_UP_ROWS], y[:WARM_UP_ROWS], tolerance=tolerance)
    return timed(lambda: fit(X, y))


def violation(chosen, X, y, machine):
    """From float64 code on the CPU that shares nothing with the solver."""
    found = harness.certificate(X, y, machine.support, machine.functions.expansion.coefficients.T, **chosen.settings)
    return f"{found:.4f}" + ("" if machine.status == "optimal" and found <= harness.LARGEST_CERTIFIED else " FAILED")


def card(names, rows):
    try:
        require_card()
    except rhulsv.InputError as error:
        raise SystemExit(str(error)) from None
    print_head("case", "rows", "seconds", "aim on an H100", "KKT", "SVs", "iterations", "predict")
    for name in names:
        chosen, aim = ON_THE_CARD[name]
        X, y = (part[:rows] for part in chosen.data())
        seconds, machine = trained(chosen, X, y, device="gpu")
        predict = partial(machine.predict, X[:PREDICTED_ROWS])
        predict()
        sizes = len(machine.support), np.sum(machine.record.iterations)
        print_row(name, len(y), seconds, aim, violation(chosen, X, y, machine), *sizes, timed(predict, enough=1)[0])


def cores(names, rows):
    print_head("case", "rows", "1 thread", f"{available_cores()} threads", "ratio", "KKT")
    for name in names:
        chosen = STANDARD[name]
        X, y = (part[:rows] for part in chosen.data())
        (one, _), (every, machine) = (trained(chosen, X, y, threads=count) for count in (1, available_cores()))
        print_row(name, len(y), one, every, one / every, violation(chosen, X, y, machine))


def main(words):
    tables = {card: ON_THE_CARD, cores: ON_THE_CORES}
    rows = next((int(word) for word in words if word.isdigit()), None)
    known = {"card", "cores", *ON_THE_CARD, *ON_THE_CORES}
    if unknown := [word for word in words if word not in known and not word.isdigit()]:
        raise SystemExit(f"There is no case {unknown[0]}. Choose from {', '.join(sorted(known))}.")
    named = set(words) - {"card", "cores"} & known
    for table in [table for table in tables if table.__name__ in words] or tables:
        if names := [name for name in tables[table] if name in named or not named]:
            table(names, rows)
