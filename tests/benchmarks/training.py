"""Training and batch prediction beside the peers. Each contender runs in a process of its own."""

import math
import pickle
import statistics
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import rhulsv
from tests.benchmarks import harness
from tests.benchmarks.cases import CASES, OTHERS, SHAPES, STANDARD
from tests.benchmarks.harness import PEERS, print_head, print_row, timed

WARM_UP_ROWS = 1500
PREDICTED_ROWS, PREDICTED_CELLS = 10_000, 20_000_000


@dataclass
class Result:
    seconds: float
    megabytes: float
    predicting: float
    support: np.ndarray
    dual: np.ndarray


def contend(contender, name, path, patience=math.inf, **more):
    """None if the contender cannot run this case, or is slower than `patience` seconds."""
    case, (X, y) = CASES[name], pickle.loads(path.read_bytes())
    some = np.random.default_rng(0).permutation(len(y))
    try:
        if contender == "rhulsv":
            fit = partial(rhulsv.train, **case.parameters, **more)
        else:
            model, X = harness.peer(contender, "SVR" if case.is_regression else "SVC", X, **case.settings)
            fit = model.fit
        fit(X[some[:WARM_UP_ROWS]], y[some[:WARM_UP_ROWS]])
    except NotImplementedError:
        return None
    timer = harness.give_up_after(patience + harness.ENOUGH_SECONDS)  # quick fits are repeated for that long
    seconds, model = timed(lambda: fit(X, y))
    timer.cancel()
    megabytes, count = harness.peak_megabytes(), min(PREDICTED_ROWS, PREDICTED_CELLS * len(y) // X.size)
    new = X[np.resize(some, count)]
    model.predict(new[:WARM_UP_ROWS])
    predicting = timed(lambda: model.predict(new), enough=1)[0]
    if contender == "rhulsv":
        return Result(seconds, megabytes, predicting, model.support, model.coefficients.T)
    return Result(seconds, megabytes, predicting, model.support_, model.dual_coef_)


def run(name, folder):
    """Print one case's line, and return its training and prediction ratios."""
    case, path = CASES[name], folder / "data"
    X, y = case.data()
    path.write_bytes(pickle.dumps((X, y)))
    ours, peers = harness.race(contend, name, path, lambda result: result.seconds)
    fastest = min(peers.values(), key=lambda result: result.seconds)
    predicting = min(result.predicting for result in peers.values())
    own, theirs = (harness.certificate(X, y, r.support, r.dual, **case.settings) for r in (ours, fastest))
    ratio = fastest.seconds / ours.seconds if own <= harness.LARGEST_CERTIFIED else math.nan
    times = [peers[peer].seconds if peer in peers else "-" for peer in PEERS]
    memory = f"{ours.megabytes:.0f} / {fastest.megabytes:.0f}"
    prediction = f"{ours.predicting:.3g} / {predicting:.3g}", predicting / ours.predicting
    print_row(name, ours.seconds, *times, ratio, f"{own:.4f} / {theirs:.4f}", memory, *prediction)
    if name == "covtype-100k":
        small = harness.isolated(partial(contend, memory_mb=500), "rhulsv", name, path)
        own = harness.certificate(X, y, small.support, small.dual, **case.settings)
        print_row("with memory_mb = 500", small.seconds, *[""] * 4, f"{own:.4f}", f"{small.megabytes:.0f}", "", "")
    return ratio, predicting / ours.predicting


def main(names):
    groups = {"standard": STANDARD, "shapes": SHAPES, "others": OTHERS}
    names = [each for name in names or ["standard"] for each in groups.get(name, [name])]
    if unknown := set(names) - set(CASES):
        raise SystemExit(f"There is no case {unknown.pop()}. Choose from {', '.join([*groups, *CASES])}.")
    print_head("case", "rhulsv", *PEERS, "ratio", "KKT, ours / peer", "peak MB", "predict, ours / peer", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        ratios = [run(name, Path(folder)) for name in names]
    training, prediction = (math.exp(statistics.fmean(map(math.log, part))) for part in zip(*ratios, strict=True))
    print(f"\nGeometric means: training {training:.1f}, prediction {prediction:.1f}.")
    print("A dash is a peer that was stopped when it fell behind the fastest, or that cannot run the case.")
