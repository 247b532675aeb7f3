"""Random choices of rows that go by their contents, so that neither their order nor their division into files matters.

Each row has a key, which is a seeded hash, and a choice takes the rows of each class whose keys are least. The choice
from all rows is then also the choice from what each shard would choose.
"""

from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.kernels.kernel import Kernel
from rhulsv.parameters.schema import Parameters
from rhulsv.training.examples import Examples

SMALL_SAMPLE, LARGE_SAMPLE = 25_000, 125_000  # rows; the first is taken from the second
FOR_RARE_CLASSES = 0.04  # of a sample is shared evenly among the classes, for those whose own share would be less
HASHED_ROWS = 2**15  # at a time


def sampled(examples: Examples, p: Parameters, size: int) -> Array:
    """Return at most so many rows of positive weight, among which no class is missing."""
    rows, codes = np.flatnonzero(examples.weights), codes_of(examples)
    return drawn(examples, priorities(examples, p), sample_quotas(np.bincount(codes[rows]), size))


def sample_quotas(sizes: Array, size: int) -> Array:
    """Return how many rows each class of these sizes gives to a sample."""
    shares = np.maximum((1 - FOR_RARE_CLASSES) * sizes / sizes.sum(), FOR_RARE_CLASSES / len(sizes))
    return sizes if sizes.sum() <= size else np.minimum(sizes, (size * shares).astype(int).clip(min=1))


def priorities(examples: Examples, p: Parameters) -> Array:
    """Return a key for each row, by which the copies of a row each have a chance of their own."""
    keys = keys_of(Kernel.kind_of(p), examples.X, examples.y, p.seed)
    return _mixed(keys + ranks(keys).astype(np.uint64))


def drawn(examples: Examples, keys: Array, quotas: Array) -> Array:
    """Return so many rows of each class, in the order of their keys."""
    rows = np.flatnonzero(examples.weights)
    keys = keys[rows]
    if examples.classes is None:  # the least target tells whether and how all have logarithms
        least = np.flatnonzero(examples.y[rows] == examples.y[rows].min())
        keys[least[keys[least].argmin()]] = 0
    return leading(rows[np.argsort(keys)], codes_of(examples), quotas)


def codes_of(examples: Examples) -> Array:
    """Return each row's class, which is the same for all if there are no classes."""
    return np.zeros(len(examples.y), np.int8) if examples.classes is None else examples.y


def keys_of(kernel: Any, X: Matrix, labels: Array, seed: int) -> Array:
    """Return a number for each row, which only rows with the same attributes and label share."""
    blocks = (np.arange(first, min(first + HASHED_ROWS, X.shape[0])) for first in range(0, X.shape[0], HASHED_ROWS))
    prints = np.concatenate([kernel.fingerprints(kernel.stored(X, rows)) for rows in blocks]).astype(np.uint64)
    return _mixed(_mixed(prints + np.uint64(seed)) + (labels + 0.0).view(np.uint64))


def distinct(keys: Array) -> Array:
    """Return the position of one row for each key, in the order of the keys."""
    return np.unique(keys, return_index=True)[1]


def ranks(codes: Array) -> Array:
    """Return for each entry how many before it have the same code."""
    order, places = np.argsort(codes, kind="stable"), np.arange(len(codes))
    ordered, counts = codes[order], np.empty(len(codes), int)
    counts[order] = places - np.maximum.accumulate(places * (ordered != np.roll(ordered, 1)))
    return counts


def even_quotas(sizes: Array, total: int) -> Array:
    """Share a total evenly among classes of these sizes. What a small class cannot take goes to the others."""
    quotas = np.zeros(len(sizes), int)
    for left, code in zip(range(len(sizes), 0, -1), np.argsort(sizes.clip(max=total), kind="stable"), strict=True):
        quotas[code] = min(sizes[code], (total - quotas.sum()) // left)
    return quotas


def leading(order: Array, codes: Array, quotas: Array) -> Array:
    """Return the first rows of each class in an order, as many as its quota."""
    taken, left = [order[:0]], quotas.copy()
    for first in range(0, len(order), HASHED_ROWS):  # the quotas are usually filled long before the end
        own = codes[block := order[first : first + HASHED_ROWS]]
        taken.append(block[ranks(own) < left[own]])
        left -= np.bincount(codes[taken[-1]], minlength=len(left))
        if not left.any():
            break
    return np.concatenate(taken)


def _mixed(bits: Array) -> Array:
    """Scramble 64-bit numbers, as the generator SplitMix64 does."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
