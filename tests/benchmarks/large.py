"""The whole job with no settings on very many rows, beside LightGBM with its own and the best possible score.

Cases: the name of one of `GENERATORS`, a size (`100k`, `1m`, `10m`), `covtype`, `shards` and `wide_shards`. With none,
every generator runs at the first two sizes.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

import rhulsv
from tests.benchmarks.harness import isolated, peak_megabytes, print_head, print_row
from tests.shared import DATA

SIZES = {"100k": 10**5, "1m": 10**6, "10m": 10**7}
TESTED = 200_000
SHARDS = 8
ON_SHARDS = {
    "shards": (400_000, 0, 2, {}),
    "wide_shards": (400_000, 290, 8, {"C": 1, "gamma": 0.1, "scaling": "none", "loss": "squared", "landmarks": 100}),
}
"""The rows, some more attributes of faint noise, the workers and the settings. The second has 960 MB of data."""
WORKER_LIMIT = "800MB"


def waves(random, rows):
    """Each generator returns the attributes, the labels and the best possible answers."""
    X = random.normal(size=(rows, 10))
    f = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]
    return X, np.sign(f + 0.3 * random.normal(size=rows)), np.sign(f)


def logistic(random, rows):
    X = random.normal(size=(rows, 20))
    f = X[:, :8].sum(axis=1) / 2 + np.abs(X[:, 8]) * X[:, 9] + 2 * (X[:, 10] > 0.5) * X[:, 11] - np.cos(2 * X[:, 12])
    return X, np.sign(f + random.logistic(size=rows)), np.sign(f)


def friedman(random, rows):
    X = random.random((rows, 10))
    f = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    return X, f + random.normal(size=rows), f


def chequers(random, rows):
    X = random.random((rows, 8))
    f = np.sign(np.sin(4 * np.pi * X[:, 0]) * np.sin(4 * np.pi * X[:, 1]))
    return X, np.where(random.random(rows) < 0.1, -f, f), f


def shells(random, rows):
    X = random.normal(size=(rows, 12))
    f = 3 * np.cos(2 * np.linalg.norm(X[:, :4], axis=1))
    return X, np.sign(f + random.logistic(size=rows)), np.sign(f)


def loans(random, rows):
    X = np.hstack([random.lognormal(size=(rows, 6)), random.poisson(2, (rows, 4)), random.random((rows, 5)) < 0.3])
    f = 1.5 * np.log(X[:, 0] / X[:, 1]) * (1 - X[:, 10]) + 0.7 * (X[:, 6] - 2) - 2 * (X[:, 2] > 2) + X[:, 11] * X[:, 7]
    return X, np.sign(f + random.logistic(size=rows)), np.where(f < 0, -1, 1)


def mixture(random, rows):
    """No constant was chosen on this generator or the next."""
    centres, signs = 1.3 * np.random.default_rng(5).normal(size=(24, 5)), np.resize([1, -1], 24)
    own = random.integers(len(centres), size=rows)
    X = random.normal(size=(rows, 14))
    X[:, :5] = centres[own] + 0.7 * X[:, :5]
    f = sum(
        sign * np.exp(-((X[:, :5] - centre) ** 2).sum(axis=1) / 0.98)
        for centre, sign in zip(centres, signs, strict=True)
    )
    return X, signs[own], np.sign(f)


def demand(random, rows):
    X = np.hstack([random.random((rows, 3)) * [24, 7, 365], random.normal(size=(rows, 9))])
    hour, day, season = X[:, 0], X[:, 1], np.cos(2 * np.pi * X[:, 2] / 365)
    peaks = np.exp(-((hour - 8) ** 2) / 4) + np.exp(-((hour - 18) ** 2) / 8)
    f = 4 * peaks * np.where(day < 5, 1, 0.4) + np.abs(season + X[:, 3] / 2) + np.tanh(X[:, 4] * X[:, 5])
    return X, f + random.normal(size=rows), f


GENERATORS = {each.__name__: each for each in (mixture, demand, waves, logistic, friedman, chequers, shells, loans)}


def drawn(name, rows, seed=0):
    return GENERATORS[name](np.random.default_rng(seed), rows)


def score(predicted, truth):
    """Accuracy or R squared, in percent."""
    if len(np.unique(truth)) == 2:
        return f"{100 * np.mean(predicted == truth):.2f}"
    return f"{100 - 100 * np.mean((predicted - truth) ** 2) / truth.var():.2f}"


def trees(X, y):
    from lightgbm import LGBMClassifier, LGBMRegressor

    return (LGBMClassifier if len(np.unique(y[:1000])) == 2 else LGBMRegressor)(verbose=-1).fit(X, y)


def problem(name, rows):
    """The training rows and labels, then the test set's, and its best answers."""
    if name != "covtype":
        return *drawn(name, rows)[:2], *drawn(name, TESTED, 1)
    data = rhulsv.read(DATA / "covtype-binary" / "train.libsvm.xz")
    tested, trained = np.split(np.random.default_rng(0).permutation(len(data.y)), [len(data.y) // 5])
    return data.X[trained], data.y[trained], data.X[tested], data.y[tested], None


def contend(is_ours, name, rows):
    X, y, new, truth, best = problem(name, rows)
    train = rhulsv.train if is_ours else trees
    train(X[:300], y[:300])
    if is_ours:
        rhulsv.train(X[:300], y[:300], kernel="blend", landmarks=20, memory_mb=0.01)
    start, used = time.perf_counter(), time.process_time()
    model = train(X, y)
    costs = time.perf_counter() - start, time.process_time() - used, round(peak_megabytes())
    kind = f"{len(model.support)} {'landmarks' if model.is_restricted else 'SVs'}" if is_ours else len(y)
    return kind, *costs, score(model.predict(new), truth), "" if best is None else score(best, truth)


def compare(cases):
    ours = "machine", "seconds", "CPU s", "peak MB", "score"
    print_head("data", "rows", *ours, "best possible", "LightGBM's score", "LightGBM s")
    for name, rows in cases:
        own, (count, seconds, _, _, theirs, _) = (isolated(contend, each, name, rows) for each in (True, False))
        print_row(name, count, *own, theirs, seconds)


def on_shards(rows, more, workers, settings):
    """Eight files on workers of this computer, beside the same rows in one array."""
    from distributed import Client, LocalCluster

    from rhulsv.training.machines import TASK

    (X, y, _), (new, truth, _) = drawn("waves", rows), drawn("waves", TESTED // 4, 1)
    X, new = (np.hstack([each, np.random.default_rng(2).random((len(each), more)) / 100]) for each in (X, new))
    heard = []
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit=WORKER_LIMIT, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
        rhulsv.connected(client),
    ):
        for number, own in enumerate(np.split(np.arange(rows), SHARDS)):
            np.savez(Path(folder) / f"part-{number}.npz", X=X[own], y=y[own])

        def listen(task, fraction):
            if task == TASK and not heard:
                heard.extend([time.perf_counter(), _loopback_bytes(), client.run(time.process_time)])

        start = time.perf_counter()
        machine = rhulsv.train_shards(folder, progress=listen, **settings)
        end, sent, steps = time.perf_counter(), _loopback_bytes() - heard[1], int(machine.record.iterations.sum())
        used = sum(client.run(time.process_time).values()) - sum(heard[2].values())
        peak = max(client.run(peak_megabytes).values())
    agreement = np.mean(machine.predict(new) == rhulsv.train(X, y, **settings).predict(new))
    titles = "seconds", "training s", "workers' CPU s", "steps", "KB a step and shard", "worker's peak MB"
    print_head("landmarks", "loss", *titles, "score", "agreement with one file, %")
    figures = end - start, end - heard[0], used, steps, round(sent / steps / SHARDS / 1000), round(peak)
    scores = score(machine.predict(new), truth), f"{100 * agreement:.3f}"
    print_row(len(machine.support), machine.parameters.loss, *figures, *scores)


def _loopback_bytes():
    import psutil

    return sum(each.bytes_sent for name, each in psutil.net_io_counters(pernic=True).items() if name.startswith("lo"))


def main(names: list[str]) -> None:
    if unknown := set(names) - {*GENERATORS, *SIZES, "covtype", *ON_SHARDS}:
        raise SystemExit(f"There is no case {', '.join(unknown)}.\n{__doc__}")
    generators, sizes = ([name for name in names if name in known] for known in (GENERATORS, SIZES))
    cases = [(name, SIZES[size]) for size in sizes or ("100k", "1m") for name in generators or GENERATORS]
    cases = (cases if generators or sizes or not names else []) + [("covtype", None)] * ("covtype" in names)
    if cases:
        compare(cases)
    for name in ON_SHARDS.keys() & names:
        on_shards(*ON_SHARDS[name])
