"""The nu machines, one-class and training with probabilities, beside the fastest peer."""

import math
import pickle
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import rhulsv
from tests.benchmarks import harness
from tests.benchmarks.cases import load, scaled, standardised
from tests.benchmarks.harness import PEERS, print_head, print_row, timed
from tests.benchmarks.training import WARM_UP_ROWS
from tests.reference import dense

MACHINES = {"SVC": "pattern", "NuSVC": "pattern", "NuSVR": "regression", "OneClassSVM": "novelty"}
ROUNDING = 1e-6  # of a bound, as a float32 peer writes it
DRIFT = 1e-4  # of the multipliers' total


@dataclass(frozen=True)
class Case:
    estimator: str
    data: Callable
    settings: dict


CASES = {
    "nu-svc": Case("NuSVC", lambda: load("ijcnn1"), {"nu": 0.1, "gamma": 2}),
    "nu-svr": Case("NuSVR", lambda: scaled("cadata", standardised, 1e5), {"nu": 0.5, "C": 1, "gamma": 0.5}),
    "one-class": Case("OneClassSVM", lambda: load("ijcnn1"), {"nu": 0.1, "gamma": 0.5}),
    "probabilities": Case("SVC", lambda: load("ijcnn1"), {"C": 16, "gamma": 4, "probability": True}),
}


def contend(contender, name, path, patience=math.inf):
    """Seconds, support and multipliers; or None if the contender cannot run this case or is slower than `patience`."""
    case, (X, y) = CASES[name], pickle.loads(path.read_bytes())
    some = np.random.default_rng(0).permutation(len(y))[:WARM_UP_ROWS]
    warnings.simplefilter("ignore", FutureWarning)
    try:
        if contender == "rhulsv":
            fit = partial(rhulsv.train, machine=MACHINES[case.estimator], scaling="none", **case.settings)
        else:
            model, X = harness.peer(contender, case.estimator, X, **case.settings)
            fit = model.fit
        fit(X[some], y[some])
    except NotImplementedError:
        return None
    timer = harness.give_up_after(patience + harness.ENOUGH_SECONDS)
    seconds, model = timed(lambda: fit(X, y))
    timer.cancel()
    if contender == "rhulsv":
        return seconds, model.support, model.functions.expansion.coefficients.T
    return seconds, model.support_, model.dual_coef_


def certificate(case, X, y, support, dual):
    """LIBSVM's stopping measure in float64, or infinity if the multipliers break their constraints."""
    if case.estimator == "SVC":
        return harness.certificate(X, y, support, dual, **case.settings)
    x, targets = np.zeros(len(y)), y if case.estimator == "NuSVR" else 0
    x[support] = dense(dual)[0]
    bound = case.settings.get("C", 1)
    total = bound * case.settings["nu"] * len(y)
    if case.estimator == "NuSVC":  # undo the division by the margin
        x = abs(x) * np.sign(y) * total / abs(x).sum()
    signs = [1] if case.estimator == "OneClassSVM" else [1, -1]
    pull, worst = targets - harness.kernel_sums(X, x[:, None], gamma=case.settings["gamma"])[:, 0], 0.0
    for sign in signs:
        rows = y * sign > 0 if case.estimator == "NuSVC" else slice(None)
        alphas, pulls = np.maximum(sign * x[rows], 0), sign * pull[rows]
        if abs(alphas.sum() - total / len(signs)) > DRIFT * total or alphas.max() > bound * (1 + DRIFT):
            return math.inf
        worst = max(worst, pulls[alphas < bound * (1 - ROUNDING)].max() - pulls[alphas > 0].min())
    return worst


def run(name, folder):
    case, path = CASES[name], folder / "data"
    X, y = case.data()
    path.write_bytes(pickle.dumps((X, y)))
    ours, peers = harness.race(contend, name, path, lambda result: result[0])
    fastest = min(peers.values(), key=lambda result: result[0])
    own, theirs = (certificate(case, X, y, *result[1:]) for result in (ours, fastest))
    ratio = fastest[0] / ours[0] if own <= harness.LARGEST_CERTIFIED else math.nan
    times = [peers[peer][0] if peer in peers else "-" for peer in PEERS]
    print_row(name, len(y), ours[0], *times, ratio, f"{own:.4f} / {theirs:.4f}")


def main(names: list[str]) -> None:
    if unknown := set(names) - set(CASES):
        raise SystemExit(f"There is no case {unknown.pop()}. Choose from {', '.join(CASES)}.")
    print_head("case", "rows", "rhulsv", *PEERS, "ratio", "KKT, ours / peer")
    with tempfile.TemporaryDirectory() as folder:
        for name in names or CASES:
            run(name, Path(folder))
    print("\nA dash is a peer that was stopped when it fell behind the fastest, or that cannot run the case.")
