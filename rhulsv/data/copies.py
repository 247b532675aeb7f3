"""Telling copies of a row, which would let a machine see its test rows, from rows that are equal by nature.

In a table of a few coarse columns equal rows are bound to occur, and new rows will repeat them too. Such twins differ
in their labels, or have near neighbours that are as common as they are, or that tell as much of the label. Copies
do none of these.
"""

import numpy as np

from rhulsv.arrays import Array, Matrix, dense, is_sparse
from rhulsv.data.matrix import row_blocks

TOLERATED = 0.05  # of a class; so few copies cannot move a score by much
MIXED = 0.25  # of the disagreement between the labels of any two rows
FINE, FEWEST_VALUES = 0.5, 20  # a column with a value of its own for this share of the distinct rows is a measurement
NEIGHBOURLY, CROWDED = 0.1, 0.45  # neighbours for each twin: in all, and in the average column
MOST_CELLS, MOST_PROBES, WIDEST = 3e7, 100, 300


def copies_among(X: Matrix, rows: Array, y: Array, has_classes: bool) -> Array | None:
    """Return a number for each row of X that only its copies share, or None if these rows have none that matter."""
    if np.diff(np.sort(keys := row_keys(X)[rows])).all():  # this takes a third of the memory of what follows
        return None
    _, firsts, sets, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    y, is_extra = y[rows], firsts[sets] != np.arange(len(rows))
    classes = y if has_classes else np.zeros(len(rows), int)
    if len(sizes) < 2 or not (np.bincount(classes, is_extra) > np.maximum(TOLERATED * np.bincount(classes), 1)).any():
        return None
    among_twins = _disagreement(y, y[firsts][sets], y, has_classes)[is_extra].mean()
    if among_twins > MIXED or (X.shape[1] <= WIDEST and _are_coarse(X, rows[firsts], sizes, y[firsts], has_classes)):
        return None
    groups = np.zeros(X.shape[0], int)
    groups[rows] = sets
    return groups


def equal_rows(X: Matrix) -> Array:
    """Return a number from 0 for each row of X, which only the rows that are equal to it share."""
    return np.unique(row_keys(X), return_inverse=True)[1]


def _disagreement(first: Array, second: Array, among: Array, has_classes: bool) -> Array:
    """Return how far labels differ, where two rows drawn at random from `among` average 1."""
    if has_classes:
        return (first != second) / (1 - np.square(np.bincount(among) / len(among)).sum() or 1)
    return np.square(first - second) / (2 * among.var() or 1)


def row_keys(X: Matrix) -> Array:
    """Return a hash of each row's bits. A matrix product in floats might round equal rows differently."""
    odd = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) * 2 + 1
    if is_sparse(X):
        return type(X)((_bits(X.data), X.indices, X.indptr), shape=X.shape) @ odd
    return np.concatenate([_bits(X[block]) @ odd for block in row_blocks(X)])


def _bits(values: Array) -> Array:
    bits = np.add(values, 0.0, dtype=float, order="C").view(np.uint64)  # the sum makes -0 into 0
    return bits ^ (bits >> 32)


def _are_coarse(X: Matrix, distinct: Array, sizes: Array, y: Array, has_classes: bool) -> bool:
    """Judge the repeated rows by their neighbours, which are the rows that differ from them in a single column.

    A change of category changes two attributes of two values, so such pairs count where none changes alone.
    """
    step = 1 + int(len(distinct) * X.shape[1] / MOST_CELLS)
    Z, sizes, y = dense(X[distinct[::step]]), sizes[::step], y[::step]
    values = np.array([len(np.unique(column)) for column in Z.T])
    if values.max() > max(FINE * len(Z), FEWEST_VALUES):
        return False
    repeated, twins, neighbours, disagreements = np.flatnonzero(sizes > 1), 0.0, 0.0, []
    for row in repeated[:: 1 + len(repeated) // int(min(MOST_PROBES, 10 * MOST_CELLS / Z.size))]:
        differs = Z[row] != Z
        counts = np.count_nonzero(differs, axis=1)
        near = np.flatnonzero(counts == 1)
        if not (differs[near] & (values == 2)).any():
            pairs = np.flatnonzero(counts == 2)
            near = np.append(near, pairs[~differs[pairs][:, values > 2].any(axis=1)])
        twins += sizes[row] - 1
        neighbours += step * sizes[near] @ (1 / ((differs[near] * values).max(axis=1) - 1))
        disagreements += [_disagreement(y[near], y[row], y, has_classes).mean()] if len(near) else []
    if neighbours >= CROWDED * twins * np.count_nonzero(values > 1):
        return True
    return neighbours >= NEIGHBOURLY * twins and bool(np.mean(disagreements) <= 2 * MIXED)
