"""Small jobs through the estimators and `rhulsv.train`, beside the same estimator of scikit-learn.

On these the Python around the solver counts most. Every figure but the two times is scikit-learn's time over ours.
"""

import statistics
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn import datasets, svm
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.multiclass import OneVsRestClassifier

import rhulsv
from rhulsv import estimators
from tests.benchmarks.cases import generated, standardised
from tests.benchmarks.harness import print_head, print_row

FIT_SECONDS, PREDICTION_SECONDS = 0.12, 0.02
BATCHES = {"1 row": 1, "30 rows": 30, "300 rows": 300}
METHODS = ("predict", "decision_function", "predict_proba")


def bundled(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return (X / 16 if name == "digits" else standardised(X)), y


def words(rows=600, vocabulary=5000, length=60):
    """Documents of three topics, in which words follow Zipf's law and a third of them are the topic's own."""
    rng = np.random.default_rng(0)
    y, ranks = np.arange(rows) % 3, rng.zipf(1.3, (rows, length))
    columns = (ranks + (rng.random(ranks.shape) < 1 / 3) * 100 * y[:, None]) % vocabulary
    places = np.repeat(np.arange(rows, dtype=np.int32), length), columns.ravel().astype(np.int32)
    counts = scipy.sparse.csr_array((np.ones(ranks.size), places), shape=(rows, vocabulary))
    return TfidfTransformer().fit_transform(counts), y


def data_sets():
    sets = {name: bundled(name) for name in ("iris", "wine", "breast_cancer", "digits", "diabetes")}
    X, y = sets["wine"]
    return sets | {
        "wine, float32": (X.astype(np.float32), y),
        "wine, sparse": (scipy.sparse.csr_array(X * (X > 0)), y),
        "wine, pandas": (pd.DataFrame(X).add_prefix("x"), pd.Series(np.array(["red", "rosé", "white"])[y])),
        "words": words(),
        "3,000 rows": generated(3000, 20),
        "40 classes": datasets.make_blobs(600, 20, centers=40, cluster_std=6, random_state=0),
        "friedman": datasets.make_friedman1(2000, noise=1, random_state=0),
    }


WINES = ("wine", "wine, float32", "wine, sparse", "wine, pandas")
JOBS = [
    ("SVC", {}, ("iris", *WINES, "breast_cancer", "digits", "words", "3,000 rows", "40 classes")),
    ("SVC", {"kernel": "linear"}, ("iris", "breast_cancer", "digits", "words")),
    ("SVC", {"kernel": "poly"}, ("wine", "breast_cancer")),
    ("SVC", {"probability": True}, ("iris", "breast_cancer", "digits", "40 classes")),
    ("SVC", {"multiclass_method": 0}, ("iris", "digits")),
    ("NuSVC", {}, ("iris", "breast_cancer", "40 classes")),
    ("SVR", {"C": 100}, ("diabetes", "friedman")),
    ("NuSVR", {"C": 100}, ("diabetes",)),
    ("OneClassSVM", {}, ("iris", "breast_cancer")),
    ("LinearSVC", {}, ("iris", "wine, pandas", "breast_cancer", "digits", "words", "3,000 rows")),
    ("LinearSVR", {}, ("diabetes", "friedman")),
    ("train", {}, ("iris", "wine", "breast_cancer")),
]


def contenders(name, settings):
    """For us and for scikit-learn, a function from X and y to something that predicts."""
    if name == "train":
        return partial(rhulsv.train, C=1, gamma="scale", scaling="none"), svm.SVC().fit
    theirs = OneVsRestClassifier(svm.SVC()) if "multiclass_method" in settings else getattr(svm, name)(**settings)
    return getattr(estimators, name)(**settings).fit, theirs.fit


def in_turns(functions, arguments, enough):
    """Each function's median seconds. They take turns, so that a change in the computer's speed meets both."""
    seconds = [[] for _ in functions]
    while sum(map(sum, seconds)) < enough:
        for function, own in zip(functions, seconds, strict=True):
            start = time.perf_counter()
            function(*arguments)
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in seconds]


def prediction_ratios(models, X):
    """For each size of batch, the least ratio among the methods that scikit-learn's model has."""
    for rows in BATCHES.values():
        chosen, ratios = np.arange(rows) % X.shape[0], []
        batch = X.iloc[chosen] if isinstance(X, pd.DataFrame) else X[chosen]
        for method in filter(partial(hasattr, models[1]), METHODS):
            functions = [getattr(model, method) for model in models]
            functions[0](batch)
            ours, theirs = in_turns(functions, (batch,), PREDICTION_SECONDS)
            ratios.append(theirs / ours)
        yield min(ratios)


def main(names: list[str]) -> None:
    warnings.simplefilter("ignore")  # scikit-learn's, of its own limits and plans
    sets, fits, predictions = data_sets(), [], []
    print_head("interface", "data", "fit, ms", "scikit-learn", "ratio", *BATCHES)
    for name, settings, own in JOBS:
        for data in own if not names or name in names else set(own) & set(names):
            functions = contenders(name, settings)
            models = [function(*sets[data]) for function in functions]
            ours, theirs = in_turns(functions, sets[data], FIT_SECONDS)
            ratios = list(prediction_ratios(models, sets[data][0]))
            title = " ".join([name, *(f"{key}={value}" for key, value in settings.items())])
            print_row(title, data, 1000 * ours, 1000 * theirs, theirs / ours, *ratios)
            fits.append(theirs / ours)
            predictions += ratios
    for task, ratios in (("Fitting", fits), ("Predicting", predictions)):
        print(f"\n{task}: geometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}.")
