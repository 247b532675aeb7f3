"""The whole job with no settings beside CatBoost and LightGBM with theirs, on real tables.

Cases: `capped`, `full` and the name of any table. The tables are the suite's, or the `untuned` ones, or those in a
folder laid out as tables.py says. `seed=N` draws other splits.
"""

import time
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

import rhulsv
from tests.benchmarks.harness import print_head, print_row
from tests.benchmarks.tables import in_folder, untuned
from tests.shared import DATA

CAP, WARM_UP = 4500, 300  # rows
ONE_TEST_IS_ENOUGH = 2500  # rows; in a smaller table each third is tested in turn
FLOOR = 0.01  # added to an error rate, so that a ratio of two nearly perfect scores means something


def ours(X, y, is_regression):
    """It is told the task and the metric, which is all that the trees know too."""
    settings = {"machine": "regression"} if is_regression else {"metric": "accuracy"}
    return rhulsv.train(X, y, **settings).predict


def catboost(X, y, is_regression):
    from catboost import CatBoostClassifier, CatBoostRegressor

    words = list(X.select_dtypes("category"))

    def filled(frame):
        return frame.assign(**{name: frame[name].cat.codes for name in words})

    kind = CatBoostRegressor if is_regression else CatBoostClassifier
    model = kind(one_hot_max_size=10, verbose=0, allow_writing_files=False).fit(filled(X), y, cat_features=words)
    return lambda frame: model.predict(filled(frame)).ravel()


def lightgbm(X, y, is_regression):
    from lightgbm import LGBMClassifier, LGBMRegressor

    def numbered(frame):
        return frame.set_axis(range(frame.shape[1]), axis=1)

    model = (LGBMRegressor if is_regression else LGBMClassifier)(verbose=-1).fit(numbered(X), y)
    return lambda frame: model.predict(numbered(frame))


def splits(table, cap, seed):
    table = table.iloc[np.random.default_rng(seed).permutation(len(table))[:cap]]
    thirds, X, y = np.arange(len(table)) % 3, table.drop(columns="target"), np.array(table.target.tolist())
    for third in range(3 if len(table) < ONE_TEST_IS_ENOUGH else 1):
        yield X[thirds != third], y[thirds != third], X[thirds == third], y[thirds == third]


def measure(contender, table, is_regression, cap, seed):
    """The error over all tested rows, and the mean seconds of training and predicting."""
    seconds, losses = [], []
    for X, y, new, truth in splits(table, cap, seed):
        start = time.perf_counter()
        predicted = contender(X, y, is_regression)(new)
        seconds.append(time.perf_counter() - start)
        losses.append((predicted - truth) ** 2 if is_regression else predicted != truth)
    loss = np.concatenate(losses).mean()
    return float(np.sqrt(loss) if is_regression else loss + FLOOR), float(np.mean(seconds))


def main(names: list[str]) -> None:
    folder = next((Path(name) for name in names if Path(name).is_dir()), DATA / "suite")
    seed = next((int(name[5:]) for name in names if name.startswith("seed=")), 0)
    tables = untuned() if "untuned" in names else in_folder(folder)
    known = {"capped", "full", "untuned", *tables}
    if unknown := {name for name in names if Path(name) != folder and "=" not in name} - known:
        raise SystemExit(f"There is no case {', '.join(unknown)}.\n{__doc__}")
    tables = {name: tables[name] for name in names if name in tables} or tables
    for table, is_regression in tables.values():  # loads the compiled loops
        for contender in (ours, lightgbm):
            measure(contender, table, is_regression, WARM_UP, seed)
    found = {}
    for size in [size for size in ("capped", "full") if size in names] or ("capped", "full"):
        titles = "CatBoost's error", "rhulsv / CatBoost", "LightGBM / CatBoost", "rhulsv s", "CatBoost s", "LightGBM s"
        print_head(size, "rows", *titles)
        rows = []
        for name, (table, is_regression) in tables.items():
            count = min(len(table), CAP) if size == "capped" else len(table)
            if is_new := (name, count) not in found:
                own = (measure(each, table, is_regression, count, seed) for each in (ours, catboost, lightgbm))
                found[name, count] = tuple(zip(*own, strict=True))
            (error, cat, light), seconds = found[name, count]
            rows.append((error / cat, light / cat, *seconds))
            if is_new:
                print_row(name, count, cat, *rows[-1])
        for title, summary in (("geometric mean", geometric_mean), ("median", median), ("worst", max)):
            print_row(f"{title} of {len(rows)}", "", "", *map(summary, zip(*rows, strict=True)))
