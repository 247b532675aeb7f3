"""From the scores of several decision functions, of shape (rows, functions), to one class for each row."""

from functools import cache

import numpy as np

from rhulsv.arrays import Array

MANY_CLASSES = 150  # with so many, the pairs are too many to train, score or list one by one
FEW_SCORES = 2**13  # copying so many into place takes less time than a loop over the classes


@cache
def pairs(classes: int) -> tuple[Array, Array]:
    """Return each function's negative class and its positive class."""
    first, second = np.triu_indices(classes, 1)
    return first, second


def winners(scores: Array, classes: int, one_vs_one: bool, ties: str) -> Array:
    if not one_vs_one:
        return scores.argmax(axis=1)
    if classes == 2:
        return (scores[:, 0] >= 0).astype(int)
    counted = votes(scores >= 0, scores < 0, classes)
    best = counted.argmax(axis=0)
    if ties == "margin" and (tied := (counted == counted.max(axis=0)).sum(axis=0) > 1).any():
        best[tied] = standings(scores[tied], classes).argmax(axis=1)
    return best


def votes(to_second: Array, to_first: Array, classes: int) -> Array:
    """Return the sum of what its pairs give each class, of shape (classes, rows)."""
    dtype = np.result_type(to_first, np.int16)
    if to_first.size <= FEW_SCORES:
        return np.concatenate([to_first.T, to_second.T])[_places(classes)].sum(axis=1, dtype=dtype)
    totals, start = np.zeros((classes, len(to_first)), dtype), 0
    for first in range(classes - 1):
        functions = slice(start, start := start + classes - 1 - first)
        totals[first] += to_first.T[functions].sum(axis=0, dtype=dtype)
        totals[first + 1 :] += to_second.T[functions]
    return totals


def standings(scores: Array, classes: int) -> Array:
    """Return the `standing` of each class, of shape (rows, classes)."""
    return standing(votes(scores >= 0, scores < 0, classes), votes(scores, -scores, classes)).T


def standing(count: Array, margins: Array) -> Array:
    """Return a class's votes, plus its summed margins squeezed to less than a third of a vote."""
    return count + margins / (3 * (np.abs(margins) + 1))


def close_calls(scores: Array, errors: Array, classes: int, one_vs_one: bool) -> Array:
    """Return a mask of the rows whose class could change if each function's score moved by its error."""
    if not errors.any():
        return ~np.isfinite(scores.sum(axis=1))
    if scores.shape[1] == 1:
        return ~(np.abs(scores[:, 0]) > errors)
    if one_vs_one:
        least = votes(scores > errors, scores < -errors, classes).T
        most = votes(scores >= -errors, scores <= errors, classes).T
    else:
        least, most = scores - errors, scores + errors
    return (most >= least.max(axis=1, keepdims=True)).sum(axis=1) != 1


@cache
def _places(classes: int) -> Array:
    """Return a row for each class: where it stands in the list of all pairs' first classes and then their second."""
    return np.argsort(np.concatenate(pairs(classes)), kind="stable").reshape(classes, classes - 1)
