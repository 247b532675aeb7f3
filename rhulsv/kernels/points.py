"""Examples laid out for the tile loops.

A tile is a few *columns* of the kernel matrix against one *panel* of its rows. Panels hold their examples transposed,
so that the innermost loops run along memory; they are packed once and then met by many columns. Columns list only
their entries that are not zero, unless there are so many that BLAS is faster.
"""

import math
from typing import NamedTuple

import numpy as np

from rhulsv.arrays import Array, Matrix, dense, is_sparse, sparse
from rhulsv.compiling import compiler
from rhulsv.kernels.kernel import Kernel, centre, moved, some_rows, squared_norms
from rhulsv.kernels.strips import STRIP

ALIGNMENT = 64  # bytes
BLAS_WIDTH = 2 * STRIP
FREQUENT = 1 / 15  # an attribute filled in this share of the rows is faster to multiply whole than entry by entry
SPARSE_STRIPS = 4  # wider panels make the rare attributes' lists long enough to be worth looking up
POINTERS_PER_ENTRY = 2  # bounds the memory of the sparse panels' index
WORTH_SPARSE = 0.25  # a sparse matrix that is fuller than this is made dense

# Nanoseconds for one float32 kernel value on one core. Only their ratios matter: they choose between layouts, and
# between computing values again and caching them.
FORMULA_COST = 0.13
BLAS_COST = 0.0085  # for each attribute
NEAR_COST, FAR_COST = 0.0085, 0.03  # for each listed entry, while a panel fits the first-level cache and beyond that
NEAR_ATTRIBUTES = 64
ATTRIBUTE_COST = 0.05

compiled = compiler(fastmath=True)


class Lists(NamedTuple):
    """List k is places[starts[k]:starts[k + 1]], with as many values."""

    starts: Array
    places: Array
    values: Array


class Panels(NamedTuple):
    values: Array
    """(panels, attributes, width), padded with zeros. Of sparse data, only the frequent attributes."""
    norms: Array
    """(panels, width), squared."""
    rare: Lists
    """For each panel and each rare attribute, the rows that have it."""


class DensePoints:
    def __init__(self, X: Array, origin: Array, by_attribute: bool = False) -> None:
        self.X, self.origin = X.view(), origin
        self.X.flags.writeable = False  # one compiled version then serves callers' read-only arrays too
        self.norms, self._entries = _measure(self.X, origin)
        width, self.terms = X.shape[1], float(self._entries.mean())
        listing = self.terms * (NEAR_COST if width <= NEAR_ATTRIBUTES else FAR_COST)
        self.listed = not by_attribute and listing <= width * BLAS_COST
        self.cost = FORMULA_COST + (listing if self.listed else width * (ATTRIBUTE_COST if by_attribute else BLAS_COST))

    def like(self, X: Matrix) -> "DensePoints":
        return DensePoints(dense(X), self.origin)

    def columns(self, index: Array, dtype: type) -> Array | tuple[Array, ...]:
        if not self.listed:
            values: Array = np.empty((len(index), self.X.shape[1]), dtype)
            return np.subtract(self.X[index], self.origin, out=values)
        lists = _empty_lists(2 * len(index), self._entries[index].sum() + 1, dtype)
        _list_dense(self.X, self.origin, index, *lists)
        return tuple(lists)

    def panels(self, index: Array, dtype: type, listed: bool) -> Panels:
        values, norms = _empty_panels(self.norms[index], self.X.shape[1], STRIP if listed else BLAS_WIDTH, dtype)
        _pack_dense(self.X, self.origin, index, values)
        return Panels(values, norms, _empty_lists(0, 0, dtype))


class SparsePoints:
    """Frequent attributes go into the panels' values, and rare ones into their lists."""

    listed = True

    def __init__(self, X: Matrix, origin: Array, places: Array | None = None) -> None:
        X, self.origin = moved(X, origin), origin
        if places is None:
            # A frequent attribute's place among the panels' values, or, complemented, a rare one's among their lists.
            frequent = np.bincount(X.indices, minlength=X.shape[1]) > FREQUENT * X.shape[0]
            places = np.where(frequent, frequent.cumsum() - 1, -(~frequent).cumsum()).astype(np.int32)
        self._places, self._frequent = places, max(int(places.max()) + 1, 0)
        self._rows = Lists(X.indptr.astype(np.int64), places[X.indices], X.data.astype(float))
        self.norms, self.terms = squared_norms(X), max(X.nnz / X.shape[0], 1)
        self.cost = FORMULA_COST + self.terms * FAR_COST

    def like(self, X: Matrix) -> "SparsePoints":
        return SparsePoints(sparse(X), self.origin, self._places)

    def columns(self, index: Array, dtype: type) -> tuple[Array, ...]:
        lists = _empty_lists(2 * len(index), self._entries(index), dtype)
        _list_sparse(*self._rows, index, *lists)
        return tuple(lists)

    def panels(self, index: Array, dtype: type, listed: bool) -> Panels:
        rare = len(self._places) - self._frequent
        widest = STRIP * (SPARSE_STRIPS + int(rare / (POINTERS_PER_ENTRY * self.terms * STRIP)))
        values, norms = _empty_panels(self.norms[index], self._frequent, widest, dtype)
        starts, places, entries = _empty_lists(len(values) * rare + 1, self._entries(index), dtype)
        _pack_sparse(*self._rows, index, values, starts, places, entries)
        return Panels(values, norms, Lists(starts[:-1], places, entries))

    def _entries(self, index: Array) -> int:
        return int((self._rows.starts[index + 1] - self._rows.starts[index]).sum())


Points = DensePoints | SparsePoints


def prepare(kernel: Kernel, X: Matrix) -> Points:
    X = kernel.stretch(X)
    origin = centre(X) if kernel.type.stationary else np.zeros(X.shape[1])
    some = some_rows(X)
    filled = (some.nnz if is_sparse(X) else np.count_nonzero(some)) / math.prod(some.shape)
    if filled < (WORTH_SPARSE if is_sparse(X) else FREQUENT / 8) and not kernel.type.by_attribute:
        return SparsePoints(sparse(X), origin)
    return DensePoints(dense(X), origin, kernel.type.by_attribute)


def _empty_lists(count: int, entries: int, dtype: type) -> Lists:
    return Lists(np.zeros(count + 1, np.int64), np.empty(entries, np.int32), np.empty(entries, dtype))


def _empty_panels(norms: Array, attributes: int, widest: int, dtype: type) -> tuple[Array, Array]:
    count = -(-len(norms) // widest)
    width = -(-len(norms) // (count * STRIP)) * STRIP
    count = -(-len(norms) // width)
    room = _aligned_zeros(count * (attributes + 1) * width, dtype)
    room[: len(norms)] = norms
    return room[count * width :].reshape(count, attributes, width), room[: count * width].reshape(count, width)


def _aligned_zeros(size: int, dtype: type) -> Array:
    """Loads that straddle two cache lines take twice as long."""
    room: Array = np.zeros(size + ALIGNMENT, dtype)
    start = -room.__array_interface__["data"][0] % ALIGNMENT // room.itemsize
    return room[start : start + size]


@compiled
def _measure(X: Array, origin: Array) -> tuple[Array, Array]:
    """Each example's squared distance from the origin, and its number of entries."""
    norms, entries = np.empty(len(X)), np.empty(len(X), np.int64)
    for i in range(len(X)):
        total, count = 0.0, 0
        for k in range(len(origin)):
            total += (X[i, k] - origin[k]) * (X[i, k] - origin[k])
            count += X[i, k] != origin[k]
        norms[i], entries[i] = total, count
    return norms, entries


@compiled
def _list_dense(X: Array, origin: Array, index: Array, starts: Array, places: Array, values: Array) -> None:
    """Two lists for each example: its frequent attributes, which here are all, and its rare ones."""
    count = np.uint64(0)
    for i in range(len(index)):
        row = X[index[i]]
        for k in range(len(origin)):
            places[count], values[count] = k, row[k] - origin[k]
            count += np.uint64(row[k] != origin[k])
        starts[2 * i + 1] = starts[2 * i + 2] = count


@compiled
def _list_sparse(
    row_starts: Array, row_places: Array, entries: Array, index: Array, starts: Array, places: Array, values: Array
) -> None:
    count = 0
    for k in range(2 * len(index)):
        for e in range(row_starts[index[k // 2]], row_starts[index[k // 2] + 1]):
            if (row_places[e] < 0) == k % 2:
                places[count], values[count] = max(row_places[e], ~row_places[e]), entries[e]
                count += 1
        starts[k + 1] = count


@compiled
def _pack_dense(X: Array, origin: Array, index: Array, values: Array) -> None:
    width, together = values.shape[2], 16  # rows that fill a cache line of the panel
    for first in range(0, len(index), together):
        panel, offset, group = values[first // width], first % width, index[first : first + together]
        for k in range(len(origin)):
            for i in range(len(group)):
                panel[k, np.uint64(offset + i)] = X[np.uint64(group[i]), k] - origin[k]


@compiled
def _pack_sparse(
    row_starts: Array,
    row_places: Array,
    entries: Array,
    index: Array,
    values: Array,
    starts: Array,
    rows: Array,
    listed: Array,
) -> None:
    """A counting sort. `starts` has one place too many, which lets it serve as the cursors too."""
    width, rare = values.shape[2], (len(starts) - 2) // len(values)
    for i in range(len(index)):
        panel, offset = divmod(i, width)
        for e in range(row_starts[index[i]], row_starts[index[i] + 1]):
            if row_places[e] >= 0:
                values[panel, row_places[e], offset] = entries[e]
            else:
                starts[panel * rare + ~row_places[e] + 2] += 1
    for k in range(1, len(starts)):
        starts[k] += starts[k - 1]
    for i in range(len(index)):
        panel, offset = divmod(i, width)
        for e in range(row_starts[index[i]], row_starts[index[i] + 1]):
            if row_places[e] < 0:
                k = panel * rare + ~row_places[e] + 1
                rows[starts[k]], listed[starts[k]] = offset, entries[e]
                starts[k] += 1
