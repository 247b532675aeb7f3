"""The primal objectives of the linear machines, from their definitions."""

import numpy as np


def primal(X, y, positives, weights, biases, C=1, loss="linear", penalty="l2", bias="free", multiclass_method=0):
    """Summed over the functions, each of one class against the rest. C may have an entry for each row."""
    signs, scores = np.where(y[:, None] == positives, 1, -1), X @ weights.T + biases
    penalised = np.append(weights, [] if bias == "free" else biases)
    size = np.abs(penalised).sum() if penalty == "l1" else penalised @ penalised / 2
    if multiclass_method == 2 and len(weights) > 1:
        return size + np.sum(C * ((scores + (signs < 0)).max(axis=1) - scores[signs > 0]))
    slacks = np.maximum(1 - signs * scores, 0)
    losses = np.logaddexp(0, -signs * scores) if loss == "logistic" else slacks ** (2 if loss == "squared" else 1)
    return size / (2 if multiclass_method == 2 else 1) + np.sum(C * losses.sum(axis=1))
