"""The benchmark's data sets and training cases."""

import lzma
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file, make_classification, make_friedman1

from tests.shared import DATA, data_file

WIDEST_DENSE = 1000


def load(name, part="train", width=None):
    """A public data set as X and y, read by scikit-learn. X is dense unless it has thousands of attributes."""
    path = data_file(name, part)
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return arrays["X"] / 255, arrays["y"]
    with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as file:
        X, y = load_svmlight_file(file, n_features=width)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return (X if X.shape[1] > WIDEST_DENSE else X.toarray()), y


def into_range(X, lower=-1.0):
    least, spread = X.min(axis=0), np.ptp(X, axis=0)
    return lower + (1 - lower) * (X - least) / np.where(spread > 0, spread, 1)


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def scaled(name, scale=into_range, unit=1):
    X, y = load(name)
    return scale(X), y / unit


def relabelled(name, label=lambda y: y, rows=None):
    X, y = load(name)
    return X[:rows], label(y[:rows]).astype(float)


def covtype(rows=None):
    X, y = load("covtype-binary")
    chosen = np.random.default_rng(0).permutation(len(y))[:rows]
    return into_range(X, 0)[chosen], y[chosen]


def generated(rows, attributes, **options):
    X, y = make_classification(rows, attributes, n_informative=12, random_state=0, **options)
    return standardised(X), y


def table(name, is_regression):
    """A table of the suite as a newcomer would prepare it. Its total variance is 1, so gamma = 1 is "scale"."""
    frame = pd.read_csv(DATA / "suite" / f"{name}.csv.xz", keep_default_na=False, na_values=[""])
    y, numbers = frame.pop("target"), frame.select_dtypes("number").columns
    frame[numbers] = ((frame[numbers] - frame[numbers].mean()) / frame[numbers].std()).fillna(0)
    X = np.ascontiguousarray(pd.get_dummies(frame).to_numpy(float))
    return X / X.var(axis=0).sum() ** 0.5, standardised(y.to_numpy(float)) if is_regression else pd.factorize(y)[0]


def embeddings(rows=20_000, attributes=768):
    """Vectors of unit length near a surface of 32 dimensions, in two classes that overlap."""
    random = np.random.default_rng(0)
    latent = random.normal(size=(rows, 32))
    X = np.tanh(latent @ random.normal(size=(32, attributes)) / 4) + 0.5 * random.normal(size=(rows, attributes))
    y = np.sign(latent[:, 0] + 0.5 * latent[:, 1] * latent[:, 2] + 0.25 * random.normal(size=rows))
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


@dataclass(frozen=True)
class Case:
    data: Callable
    settings: dict
    """In the words that rhulsv and scikit-learn share. With `epsilon`, it is a regression."""

    @property
    def is_regression(self):
        return "epsilon" in self.settings

    @property
    def parameters(self):
        return self.settings | {"scaling": "none", "machine": "regression" if self.is_regression else "multiclass"}


def case(data, C, gamma, **settings):
    return Case((lambda: load(data)) if isinstance(data, str) else data, {"C": C, "gamma": gamma} | settings)


STANDARD = {
    "heart": case("heart_scale", 1, 1 / 13),
    "svmguide1": case(lambda: scaled("svmguide1"), 2, 2),
    "ijcnn1": case("ijcnn1", 16, 4),
    "a9a": case("a9a", 1, 1 / 123),
    "a9a-hard": case("a9a", 32, 1 / 128),
    "w8a": case("w8a", 32, 0.05),
    "cod-rna": case(lambda: scaled("cod-rna"), 32, 1),
    "covtype-100k": case(lambda: covtype(100_000), 32, 32),
    "usps": case("usps", 10, 0.0066),
    "letter": case("letter", 16, 4),
    "mnist": case("mnist", 10, 0.02),
    "cadata": case(lambda: scaled("cadata", standardised, 1e5), 10, 0.5, epsilon=0.1),
    "reuters": case("reuters", 8, 1),
    "sector": case("sector", 8, 0.5),
}

# Shapes that the standard cases lack. The solver's constants were chosen on these too.
SHAPES = {
    "phishing": case("phishing", 8, 0.5),
    "splice": case(lambda: scaled("splice"), 2, 0.03),
    "cpusmall": case(lambda: scaled("cpusmall", standardised), 100, 0.1, epsilon=1.0),
    "friedman": case(lambda: make_friedman1(20_000, noise=1, random_state=0), 10, 0.5, epsilon=0.5),
    "imbalanced": case(lambda: generated(40_000, 30, weights=[0.98]), 10, 0.02),
    "60-attributes": case(lambda: generated(12_000, 60), 10, 1 / 60),
    "500-attributes": case(lambda: generated(10_000, 500), 3, 0.001),
    "20000-attributes": case(lambda: generated(200, 20_000), 10, 1 / 20_000),
    "sector-odd-even": case(lambda: relabelled("sector", lambda y: y % 2), 8, 0.5),
    "svmguide3": case(lambda: scaled("svmguide3"), 128, 0.125),
    "a9a-narrow": case(lambda: relabelled("a9a", rows=15_000), 0.3, 0.3),
    "letter-halves": case(lambda: relabelled("letter", lambda y: y > 13), 200, 1),
    "usps-one-digit": case(lambda: relabelled("usps", lambda y: y == 9), 100, 0.02),
    "abalone-poly": case("abalone", 10, 0.5, epsilon=0.5, kernel="poly", degree=3, coef0=1.0),
    "ijcnn1-sigmoid": case("ijcnn1", 1, 0.02, kernel="sigmoid", coef0=-1.0),
    "reuters-regression": case("reuters", 3, 0.7, epsilon=0.2),
    "forty-classes": case(lambda: generated(16_000, 20, n_classes=40, class_sep=2), 4, 0.05),
    "150-attributes": case(lambda: generated(9000, 150, n_classes=3, class_sep=1.5), 2, 0.004),
    "1200-attributes": case(lambda: generated(4000, 1200, class_sep=3), 5, 0.0005),
}

# Two classes with hundreds of dense attributes, which helped to choose constants too.
WIDE = {
    "images": case(lambda: relabelled("mnist", lambda y: y % 2, 30_000), 10, 0.02),
    "embeddings": case(embeddings, 10, 1),
}

# The suite's tables of over 2,000 rows. No constant in the solver was chosen on these.
TABLES = {
    **{
        name: case(partial(table, name, False), 10, 1)
        for name in ("sick", "spambase", "phoneme", "cells", "hpc_jobs", "email")
    },
    **{
        name: case(partial(table, name, True), 10, 1, epsilon=0.1)
        for name in ("ames", "check_times", "wage", "pol", "house8l")
    },
}

CASES = STANDARD | SHAPES | WIDE | TABLES
