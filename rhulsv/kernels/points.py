"""Examples laid out for the tile loops.

A tile is a few *columns* of the kernel matrix against one *panel* of its rows. Panels hold their examples transposed,
so that the innermost loops run along memory. They are packed once and then met by many columns.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from rhulsv.arrays import Array, Matrix, dense, is_sparse, sparse
from rhulsv.kernels.kernel import ROWS_FOR_CENTRE, Kernel, centre, moved, squared_norms

PANEL_WIDTH = 256
VECTOR = 16  # floats in the widest register; panels are a whole number of them
FREQUENT = 1 / 20  # an attribute filled in this share of the rows is faster to multiply whole than entry by entry
POINTERS_PER_ENTRY = 2  # bounds the memory of the sparse panels' index

# Nanoseconds for one float32 kernel value on one core. Only their ratios matter: they choose between layouts, and
# between computing values again and caching them.
FORMULA_COST = 0.13
BLAS_COST = 0.008  # for each attribute
SPARSE_COST = 0.035  # for each entry
ATTRIBUTE_COST = 0.05

compiled = njit(cache=True, nogil=True, fastmath=True)


class Panels(NamedTuple):
    values: Array
    """(panels, attributes, width), padded with zeros. Of sparse data, only the frequent attributes."""
    norms: Array
    """(panels, width), squared."""
    rows: int


class DensePoints:
    def __init__(self, X: Array, origin: Array, by_attribute: bool) -> None:
        self.X, self.origin = X.view(), origin
        self.X.flags.writeable = False  # one compiled version then serves callers' read-only arrays too
        self.norms = _norms(self.X, origin)
        self.terms = X.shape[1]
        self.cost = FORMULA_COST + self.terms * (ATTRIBUTE_COST if by_attribute else BLAS_COST)

    def like(self, X: Matrix) -> "DensePoints":
        return DensePoints(dense(X), self.origin, False)

    def columns(self, index: Array, dtype: type) -> Array:
        values: Array = np.empty((len(index), self.terms), dtype)
        _gather(self.X, self.origin, index, values)
        return values

    def panels(self, index: Array, dtype: type) -> tuple[Panels, None]:
        panels = _empty_panels(self.norms[index], self.terms, PANEL_WIDTH, dtype)
        _pack_dense(self.X, self.origin, index, panels.values)
        return panels, None


class SparsePoints:
    """Frequent attributes go into dense panels; each panel lists the entries of the rare ones by attribute."""

    def __init__(self, X: Matrix, origin: Array) -> None:
        X, self.origin = moved(X, origin), origin
        self.csr = (X.indptr.astype(np.int64), X.indices.astype(np.int32), X.data.astype(float))
        self.norms = squared_norms(X.astype(float, copy=False))
        frequent = np.bincount(X.indices, minlength=X.shape[1]) >= max(FREQUENT * X.shape[0], 1)
        self.frequent = int(frequent.sum())
        # A frequent attribute's place in the dense panels, or, complemented, a rare one's place in the lists.
        self.places = np.where(frequent, frequent.cumsum() - 1, -(~frequent).cumsum()).astype(np.int32)
        self.terms = max(X.nnz / X.shape[0], 1)
        self.cost = FORMULA_COST + self.terms * SPARSE_COST

    def like(self, X: Matrix) -> "SparsePoints":
        return SparsePoints(_compressed(X), self.origin)

    def columns(self, index: Array, dtype: type) -> tuple[Array, ...]:
        return (index, *self.csr)

    def panels(self, index: Array, dtype: type) -> tuple[Panels, tuple[Array, ...]]:
        rare = len(self.places) - self.frequent
        width = max(PANEL_WIDTH, int(rare / (POINTERS_PER_ENTRY * self.terms)))
        panels = _empty_panels(self.norms[index], self.frequent, width, dtype)
        return panels, (self.places, *_pack_sparse(*self.csr, self.places, index, panels.values))


Points = DensePoints | SparsePoints


def prepare(kernel: Kernel, X: Matrix) -> Points:
    """The examples in whichever layout is faster, whatever form they came in."""
    X = kernel.stretch(X)
    origin = centre(X) if kernel.type.stationary else np.zeros(X.shape[1])
    some = X[:: 1 + X.shape[0] // ROWS_FOR_CENTRE]
    filled = some.nnz if is_sparse(some) else np.count_nonzero(some)
    entries = filled / some.shape[0] + np.count_nonzero(origin) / 2
    if kernel.type.by_attribute or X.shape[1] * BLAS_COST < entries * SPARSE_COST + FORMULA_COST:
        return DensePoints(dense(X), origin, kernel.type.by_attribute)
    return SparsePoints(_compressed(X), origin)


def _compressed(X: Matrix) -> Matrix:
    return X if is_sparse(X) else sparse(X)


def _empty_panels(norms: Array, attributes: int, widest: int, dtype: type) -> Panels:
    rows = len(norms)
    count = -(-rows // widest)
    width = -(-rows // (count * VECTOR)) * VECTOR
    count = -(-rows // width)
    padded: Array = np.zeros((count, width), dtype)
    padded.ravel()[:rows] = norms
    return Panels(np.zeros((count, attributes, width), dtype), padded, rows)


@compiled
def _norms(X: Array, origin: Array) -> Array:
    norms = np.empty(len(X))
    for i in range(len(X)):
        total = 0.0
        for k in range(len(origin)):
            total += (X[i, k] - origin[k]) * (X[i, k] - origin[k])
        norms[i] = total
    return norms


@compiled
def _gather(X: Array, origin: Array, index: Array, values: Array) -> None:
    for i in range(len(index)):
        row = X[index[i]]
        for k in range(len(origin)):
            values[i, k] = row[k] - origin[k]


@compiled
def _pack_dense(X: Array, origin: Array, index: Array, values: Array) -> None:
    width = values.shape[2]
    for first in range(0, len(index), VECTOR):
        panel, offset, group = values[first // width], first % width, index[first : first + VECTOR]
        for k in range(len(origin)):
            line = panel[k, offset:]
            for i in range(len(group)):
                line[i] = X[np.uint64(group[i]), k] - origin[k]


@compiled
def _pack_sparse(
    starts: Array, attributes: Array, entries: Array, places: Array, index: Array, values: Array
) -> tuple[Array, Array, Array]:
    """Fill the dense panels, and return the rare entries sorted by panel and attribute: pointers, rows, values."""
    panels, frequent, width = values.shape
    rare = len(places) - frequent
    pointers = np.zeros(panels * rare + 2, np.int64)
    for i in range(len(index)):
        panel, offset = divmod(i, width)
        for e in range(starts[index[i]], starts[index[i] + 1]):
            place = places[attributes[e]]
            if place >= 0:
                values[panel, place, offset] = entries[e]
            else:
                pointers[panel * rare + ~place + 2] += 1
    for k in range(1, len(pointers)):
        pointers[k] += pointers[k - 1]
    rows, listed = np.empty(pointers[-1], np.uint32), np.empty(pointers[-1], values.dtype)
    for i in range(len(index)):
        panel, offset = divmod(i, width)
        for e in range(starts[index[i]], starts[index[i] + 1]):
            place = places[attributes[e]]
            if place < 0:
                k = panel * rare + ~place + 1
                rows[pointers[k]], listed[pointers[k]] = offset, entries[e]
                pointers[k] += 1
    return pointers[:-1].view(np.uint64), rows, listed
