"""Which rows train, which validate and which are left to test."""

from dataclasses import dataclass

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.folds import spread_order
from rhulsv.errors import InputError
from rhulsv.tuning.evidence.settings import Settings

RARE_SHARE = 0.1
"""The least share of a subsample that goes to each class, if it has the rows."""


@dataclass(frozen=True)
class Split:
    """Row numbers from 0, in order."""

    training: Array
    validation: Array
    test: Array


def split(rows: Array, codes: Array, groups: Array | None, settings: Settings, seed: int) -> Split:
    """Of `rows`, the first so many train, less the last few of those, which validate. Groups are never divided."""
    kept = len(rows) if settings.train is None else _count("train", settings.train, len(rows))
    trained = kept - _count("validation", settings.validation, kept)
    order = spread_order(codes, seed) if settings.random_split else np.arange(len(rows))
    places = np.argsort(order)
    if groups is not None:
        _, first, members = np.unique(groups[rows], return_index=True, return_inverse=True)
        ranks = (
            np.random.default_rng(seed).permutation(len(first)) if settings.random_split else first.argsort().argsort()
        )
        sizes = np.bincount(ranks[members])
        places = (sizes.cumsum() - sizes)[ranks[members]]
    trains, validates = places < trained, (places >= trained) & (places < kept)
    if len(np.unique(codes[trains])) < 2:
        remedy = "Train on more rows" if settings.random_split else "If the file is sorted by class, use a random split"
        raise InputError(f"The {trains.sum():,} rows chosen for training do not include both classes. {remedy}.")
    return Split(rows[trains], rows[validates], rows[places >= kept])


def _count(name: str, amount: float, available: int) -> int:
    """A fraction below 1 is a share of the rows."""
    if amount < 1:
        return max(round(amount * available), int(amount > 0))
    if amount % 1 or amount > available:
        raise InputError(
            f"{name} cannot be {amount:g} of {available:,} rows. Give a whole number of them, or a fraction below 1."
        )
    return int(amount)


def subsample(signs: Array, most: int, random: np.random.Generator) -> tuple[Array, Array]:
    """At most so many positions, and a weight for each. A rare class gets extra rows, which weigh less to make up."""
    if len(signs) <= most:
        return np.arange(len(signs)), np.ones(len(signs))
    rare, common = sorted((np.flatnonzero(signs > 0), np.flatnonzero(signs < 0)), key=len)
    count = min(len(rare), round(most * max(len(rare) / len(signs), RARE_SHARE)))
    classes = (rare, count), (common, most - count)
    positions = np.concatenate([random.permutation(members)[:taken] for members, taken in classes])
    weights = np.concatenate([np.full(taken, len(members) / len(signs) * most / taken) for members, taken in classes])
    return positions, weights
