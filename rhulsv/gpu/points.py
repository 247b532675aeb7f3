"""Examples for the device loops. They stay on the card if they fit, and otherwise go there a tile at a time."""

from functools import reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from rhulsv.arrays import Array, Matrix, dense, is_sparse, sparse
from rhulsv.gpu import tiles
from rhulsv.gpu.device import cupy, launch, own_stream, to_device, to_host
from rhulsv.kernels.geometry import centre, moved, squared_norms
from rhulsv.kernels.kernel import FormulaKernel
from rhulsv.runtime.resources import Resources

BYTES_PER_ENTRY = 24  # at the most, while the examples are laid out
BYTES_PER_CELL = 64  # a tile has a few arrays, of up to 8 bytes a cell
MOST_CELLS = 2**26
FUSED_ATTRIBUTES = 64  # with more, cuBLAS's products should repay their trip through memory
LONGEST_PRODUCT = 1024  # attributes; cuBLAS may add them one after another, and longer runs lose too many digits
DEEP_TILE = 384  # kernel values that are added in their own precision
DENSE_ENOUGH = 1 / 10


class Packed(NamedTuple):
    """Some examples on the card, as one tile needs them."""

    lines: Array
    """A line for each attribute, unless the examples are sparse, and then one of squared norms."""
    lists: tuple[Array, ...] = ()
    """For sparse examples, where their entries start, the places, the values, and which examples these are."""


class DeviceDensePoints:
    """Dense examples, transposed so that neighbouring threads read neighbouring memory."""

    depth = DEEP_TILE

    def __init__(self, X: Matrix, origin: Array, memory: float, by_attribute: bool) -> None:
        self.X, self.origin, self.memory, self.terms = dense(X), origin, memory, X.shape[1]
        self.fused, self._by_attribute = by_attribute or self.terms <= FUSED_ATTRIBUTES, by_attribute
        self.run = self.terms if self.fused else min(self.terms, LONGEST_PRODUCT)
        self._held: dict[type, Array] = {}
        with own_stream():
            if self.X.size * BYTES_PER_ENTRY <= memory:
                lines = self._lines(self.X)
                self._held = {np.float64: lines, np.float32: lines.astype(np.float32)}
            parts = pieces(len(self.X), cells_within(memory) // (self.terms + 1))
            index = cupy.arange(len(self.X))
            self.norms = np.concatenate([to_host(self.pack(index[part], np.float64).lines[-1]) for part in parts])

    def like(self, X: Matrix, on: Resources) -> "DeviceDensePoints":
        return DeviceDensePoints(X, self.origin, self.memory, self._by_attribute)

    def pack(self, index: Array, dtype: type) -> Packed:
        if self._held:
            return Packed(self._held[dtype].take(index, axis=1))
        return Packed(self._lines(self.X[to_host(index)]).astype(dtype, copy=False))

    def dots(self, columns: Packed, rows: Packed) -> Array:
        products = (columns.lines[run].T @ rows.lines[run] for run in pieces(self.terms, LONGEST_PRODUCT))
        return cupy.ascontiguousarray(reduce(iadd, products))

    def _lines(self, X: Array) -> Array:
        lines = cupy.empty((self.terms + 1, len(X)))
        lines[:-1] = to_device(X).T
        lines[:-1] -= to_device(self.origin)[:, None]
        lines[-1] = (lines[:-1] * lines[:-1]).sum(axis=0)
        return lines


class DeviceSparsePoints:
    """Sparse examples, as lists of their entries."""

    fused, depth = False, DEEP_TILE

    def __init__(self, X: Matrix, origin: Array, memory: float) -> None:
        self.X, self.origin, self.memory = moved(sparse(X).astype(float, copy=False), origin), origin, memory
        self.terms, self.norms = max(self.X.nnz / X.shape[0], 1), squared_norms(self.X)
        self.run, self._held = int(np.diff(self.X.indptr).max()), None
        if self.X.nnz * BYTES_PER_ENTRY <= memory:
            with own_stream():
                self._held = _uploaded(self.X, self.norms)
                cupy.cuda.get_current_stream().synchronize()

    def like(self, X: Matrix, on: Resources) -> "DeviceSparsePoints":
        return DeviceSparsePoints(X, self.origin, self.memory)

    def pack(self, index: Array, dtype: type) -> Packed:
        held = self._held
        if held is None:
            wanted, index = to_host(index), cupy.arange(len(index))
            held = _uploaded(self.X[wanted], self.norms[wanted])
        starts, places, values, norms = held
        return Packed(norms[index].astype(dtype)[None], (starts, places, values.astype(dtype, copy=False), index))

    def dots(self, columns: Packed, rows: Packed) -> Array:
        """Return the dot products. The columns are written in full, so that each entry of a row meets a run of them."""
        count, size, dtype = columns.lines.shape[1], rows.lines.shape[1], rows.lines.dtype
        full, tile = cupy.zeros((len(self.origin), count), dtype), cupy.zeros((count, size), dtype)
        launch(tiles.spread, count, tiles.THREADS, *columns.lists, full)
        launch(tiles.sparse_dots, size, tiles.THREADS, *rows.lists, full, tile)
        return tile


DevicePoints = DeviceDensePoints | DeviceSparsePoints


def prepare(kernel: FormulaKernel, X: Matrix, memory: float) -> DevicePoints:
    X = kernel.stretch(X)
    origin = centre(X) if kernel.type.stationary else np.zeros(X.shape[1])
    if is_sparse(X) and X.nnz < DENSE_ENOUGH * X.shape[0] * X.shape[1]:
        return DeviceSparsePoints(X, origin, memory)
    return DeviceDensePoints(X, origin, memory, kernel.type.by_attribute)


def cells_within(memory: float) -> int:
    """Return the size of one array of a tile."""
    return int(min(memory / BYTES_PER_CELL, MOST_CELLS))


def pieces(count: int, most: int, unit: int = 1) -> list[slice]:
    """Cut `count` items into runs of at most so many, in whole units, but of one unit at the least."""
    step = max(most // unit, 1) * unit
    return [slice(first, min(first + step, count)) for first in range(0, count, step)]


def _uploaded(X: Matrix, norms: Array) -> list[Any]:
    """Copy sparse rows to the card, with one entry to spare, since an empty array has no address to give to a loop."""
    places, values = np.append(X.indices, 0).astype(np.int32), np.append(X.data, 0)
    return [to_device(part) for part in (X.indptr.astype(np.int64), places, values, norms)]
