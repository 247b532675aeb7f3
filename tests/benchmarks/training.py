"""Training and batch prediction beside the peers. Each contender runs in a process of its own.

Cases: `family` or `family=SEED`, `tables`, `wide`, `standard`, `shapes`, or the name of one in `cases`.
"""

import math
import pickle
import statistics
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse

import rhulsv
from tests.benchmarks import harness
from tests.benchmarks.cases import CASES, SHAPES, STANDARD, TABLES, WIDE, Case
from tests.benchmarks.family import Problem
from tests.benchmarks.harness import print_head, print_row, timed

WARM_UP_ROWS = 1500
PREDICTED_ROWS, PREDICTED_CELLS = 10_000, 20_000_000
SEED, PROBLEMS = 2028, 30  # of the family. Change the seed once the solver has been tuned on it
HEAT = 4  # a heat has one in so many rows
LITTLE_MEMORY = {"covtype-100k": 500, "images": 200, "embeddings": 200}  # MB; 200 is the estimators' default
GROUPS = {"tables": TABLES, "wide": WIDE, "standard": STANDARD, "shapes": SHAPES}


@dataclass
class Result:
    seconds: float
    megabytes: float
    predicting: float
    support: np.ndarray
    dual: np.ndarray


def predicted_rows(X):
    return min(PREDICTED_ROWS, PREDICTED_CELLS * X.shape[0] // X.size)


def contend(contender, settings, path, patience=math.inf, **more):
    """None if the contender cannot run this case, or is slower than `patience` seconds."""
    case, (X, y) = Case(None, settings), pickle.loads(path.read_bytes())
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
    megabytes, new = harness.peak_megabytes(), X[np.resize(some, predicted_rows(X))]
    model.predict(new[:WARM_UP_ROWS])
    predicting = timed(lambda: model.predict(new), enough=0.3)[0]
    if contender == "rhulsv":
        return Result(seconds, megabytes, predicting, model.support, model.functions.expansion.coefficients.T)
    return Result(seconds, megabytes, predicting, model.support_, model.dual_coef_)


def run(name, X, y, settings, folder):
    """Print one case's line. Return the peer's seconds, and the ratios for training and for prediction."""
    path, heat = folder / "data", folder / "heat"
    path.write_bytes(pickle.dumps((X, y)))
    heat.write_bytes(pickle.dumps((X[::HEAT], y[::HEAT])))
    ours, peers = harness.race(contend, settings, path, lambda result: result.seconds, heat)
    peer, fastest = min(peers.items(), key=lambda item: item[1].seconds)
    predicting = min(result.predicting for result in peers.values()) / ours.predicting
    theirs = harness.certificate(X, y, fastest.support, fastest.dual, **settings)

    def report(title, result, *more):
        own = harness.certificate(X, y, result.support, result.dual, **settings)
        ratio = fastest.seconds / result.seconds if own <= harness.LARGEST_CERTIFIED else math.nan
        memory = f"{result.megabytes:.0f} / {fastest.megabytes:.0f}"
        print_row(title, result.seconds, fastest.seconds, peer, ratio, f"{own:.4f} / {theirs:.4f}", memory, *more)
        return ratio

    bare = 2 * predicted_rows(X) * len(ours.support) * X.shape[1] / harness.flops()
    ratio = report(name, ours, ours.predicting, predicting, "" if scipy.sparse.issparse(X) else ours.predicting / bare)
    if megabytes := LITTLE_MEMORY.get(name):
        small = harness.isolated(partial(contend, memory_mb=megabytes), "rhulsv", settings, path)
        report(f"with memory_mb = {megabytes}", small, "", "", "")
    return fastest.seconds, ratio, predicting


def problems(group):
    """Each problem's name, X, y and settings."""
    if group.startswith("family"):
        for number in range(PROBLEMS):
            problem = Problem.drawn(int(group.partition("=")[2] or SEED), number)
            yield str(problem), *problem.data()
    for name in GROUPS.get(group, {group} & set(CASES)):
        yield name, *CASES[name].data(), CASES[name].settings


def summarise(results):
    seconds, training, prediction = np.array(results).T
    long = f", {training[seconds > 0.5].min():.1f} where the peer takes over 0.5 s" if seconds.max() > 0.5 else ""
    print(f"\nTraining: geometric mean {statistics.geometric_mean(training):.1f}, least {training.min():.1f}{long}.")
    print(f"Prediction: geometric mean {statistics.geometric_mean(prediction):.1f}, least {prediction.min():.1f}.")


def main(names):
    if unknown := {name.partition("=")[0] for name in names} - {"family", *GROUPS, *CASES}:
        raise SystemExit(f"There is no case {unknown.pop()}. Choose from family, {', '.join([*GROUPS, *CASES])}.")
    training = "seconds", "peer's", "peer", "ratio", "KKT, ours / peer's", "peak MB, ours / peer's"
    with tempfile.TemporaryDirectory() as folder:
        for group in names or ("family", "tables", "wide", "standard"):
            print_head(group, *training, "predicting, s", "ratio", "over the bare product")
            summarise([run(*problem, Path(folder)) for problem in problems(group)])
