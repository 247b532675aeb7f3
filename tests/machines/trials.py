"""Measures how aims and prediction intervals hold on new rows, and prints the tables of docs/methods.md."""

import numpy as np

import rhulsv

AIMS = ("recall:0.9", "specificity:0.95", "precision:0.8")
FIXED = {"C": 4, "gamma": "scale"}
NEW_ROWS = 4000


def classes(random, rows, share):
    X = random.normal(size=(rows, 6))
    risk = 1.5 * X[:, 0] + X[:, 1] * X[:, 2] + np.abs(X[:, 3]) + 0.7 * random.logistic(size=rows)
    return X, risk > np.quantile(risk, 1 - share)


def targets(random, rows, noise):
    X = random.normal(size=(rows, 5))
    f, normal = np.sin(2 * X[:, 0]) + X[:, 1] + X[:, 2] * X[:, 3] / 2, random.normal(size=rows)
    heavy = f + 0.3 * random.standard_t(3, rows) * np.abs(X[:, 4])
    return X, {"normal": f + normal / 2, "proportional": np.exp(0.7 * f + 0.3 * normal), "heavy-tailed": heavy}[noise]


def reached(seed, rows, share, aim, settings):
    X, y = classes(np.random.default_rng(seed), rows + NEW_ROWS, share)
    claimed = rhulsv.train(X[:rows], 1 * y[:rows], threshold=aim, threads=1, **settings).predict(X[rows:]) == 1
    rates = {"recall": claimed[y[rows:]], "specificity": ~claimed[~y[rows:]], "precision": y[rows:][claimed]}
    return rates[aim.partition(":")[0]].mean() if claimed.any() else np.nan


def covered(seed, rows, noise):
    X, y = targets(np.random.default_rng(seed), rows + NEW_ROWS, noise)
    lower, upper = rhulsv.train(X[:rows], y[:rows], threads=1).predict_interval(X[rows:]).T
    return ((lower <= y[rows:]) & (y[rows:] <= upper)).mean()


def show(*cells):
    texts = (f"{np.nanmean(c):.3f} ± {np.nanstd(c):.3f}" if isinstance(c, list) else str(c) for c in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def main():
    show("rows", "positive", "settings", "trials", *AIMS)
    print("|---" * 7 + "|")
    for rows, share, settings, trials in (
        (150, 0.3, FIXED, 60),
        (600, 0.3, FIXED, 60),
        (600, 0.08, FIXED, 60),
        (300, 0.3, {}, 20),
    ):
        found = [[reached(seed, rows, share, aim, settings) for seed in range(trials)] for aim in AIMS]
        show(rows, f"{share:.0%}", "C and gamma" if settings else "none", trials, *found)
    print()
    noises = "normal", "proportional", "heavy-tailed"
    show("rows", *noises)
    print("|---" * 4 + "|")
    for rows in 100, 400:
        show(rows, *([covered(seed, rows, noise) for seed in range(40 if rows == 100 else 20)] for noise in noises))


if __name__ == "__main__":
    main()
