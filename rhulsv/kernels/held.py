"""The sources of a kernel that is a sum of terms, whose values cost far more than it does to keep them.

Its whole matrix is computed once if that fits, and then serves every fold and every subsample of a search. Otherwise
values are computed as they are needed, and `gram` caches columns as for any kernel.
"""

import math
import threading
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from rhulsv.arrays import LINE, Array, Matrix
from rhulsv.kernels.accuracy import Accuracy
from rhulsv.kernels.sources import Keep, Source, store_columns
from rhulsv.kernels.stored import CHUNK, add_stored, copy_stored
from rhulsv.kernels.structured import ObjectKernel, TermKernel
from rhulsv.kernels.terms import SHORT_SIDE, tiles
from rhulsv.runtime.hardware import GATHER_COST, READ_COST
from rhulsv.runtime.resources import Resources

SHARE_OF_MEMORY, SHARE_OF_TIME = 0.5, 0.3  # the rest is for the solver, and for a rival in a search
TASK = "Computing the kernel matrix"


def _accuracy(largest: float, dtype: type) -> Accuracy:
    """The values are exact but for the rounding to their precision."""
    epsilon = float(np.finfo(dtype).eps)
    return Accuracy(largest, epsilon * largest, epsilon, drift=epsilon)


class Tiled:
    """Values that the kernel's terms compute, a tile for each thread."""

    duplicates: Array | None = None
    norms: Array | None = None

    def __init__(self, kernel: TermKernel, X: Matrix) -> None:
        self.kernel, self.terms, self.size = kernel, kernel.terms(X), X.shape[0]
        self.cost = sum(term.cost for term in self.terms)
        self.largest = float(len(self.terms))
        """Of the values met so far. Only a user's function has any above 1 for each term."""

    def accuracy(self, dtype: type) -> Accuracy:
        is_unbounded = isinstance(self.kernel, ObjectKernel) and dtype is np.float32
        return Accuracy(self.largest, math.inf) if is_unbounded else _accuracy(self.largest, dtype)

    def pack(self, rows: Array, dtype: type, on: Resources) -> Any:
        return rows

    def sweep(
        self, packed: Any, columns: Array, coefficients: Array, sums: Array, on: Resources, keep: Keep | None = None
    ) -> None:
        is_kept = keep[0] >= 0 if keep else np.zeros(len(columns), bool)
        if keep and is_kept.any():
            (slots, store), kept = (keep[0][is_kept], keep[1]), columns[is_kept]

            def fill(own: slice, theirs: slice) -> Array:
                store[slots[theirs], own] = values = self._block(packed[own], kept[theirs])
                return coefficients[is_kept][theirs].T @ values

            cuts = tiles(len(packed), len(kept))
            for (own, _), part in zip(cuts, on.map(lambda cut: fill(*cut), cuts), strict=True):
                sums[:, own] += part
        for term in self.terms if len(sums) and not is_kept.all() else ():
            sums += term.sums(packed, columns[~is_kept], coefficients[~is_kept], on)

    def square(self, packed: Any, rows: Array, values: Array, on: Resources) -> None:
        """Each strip of tiles stops at the diagonal, and is mirrored."""
        cuts = [(own, slice(theirs.start, min(theirs.stop, own.stop))) for own, theirs in tiles(len(rows), len(rows))]
        cuts, done = [(own, theirs) for own, theirs in reversed(cuts) if theirs.start < theirs.stop], list[None]()

        def fill(own: slice, theirs: slice) -> None:
            values[theirs, own] = block = self._block(rows[own], rows[theirs])
            values[own, theirs] = block.T
            done.append(None)
            if len(rows) == self.size > SHORT_SIDE:
                on.progress(TASK, len(done) / len(cuts))

        on.map(lambda cut: fill(*cut), cuts)

    def _block(self, rows: Array, columns: Array) -> Array:
        values = self.terms[0].block(rows, columns)
        for term in self.terms[1:]:
            values += term.block(rows, columns)
        self.largest = max(self.largest, float(values.max()), -float(values.min()))
        return values


@dataclass(eq=False)
class Held:
    """Values that are read from the float64 matrix of a larger set, in which the examples have these `places`."""

    kernel: Any
    matrix: Array
    largest: float
    places: Array
    cost: float = GATHER_COST + READ_COST
    duplicates: Array | None = None
    norms: Array | None = None

    def __post_init__(self) -> None:
        self.size = len(self.places)

    def accuracy(self, dtype: type) -> Accuracy:
        return _accuracy(self.largest, dtype)

    def pack(self, rows: Array, dtype: type, on: Resources) -> Any:
        return self.places[rows]

    def sweep(
        self, packed: Any, columns: Array, coefficients: Array, sums: Array, on: Resources, keep: Keep | None = None
    ) -> None:
        lines, work = self.places[columns], len(columns) * len(packed) * self.cost
        if keep:
            (kept,) = (keep[0] >= 0).nonzero()
            on.share(partial(copy_stored, self.matrix, lines[kept], packed, keep[1], keep[0][kept]), len(kept), work)
        if len(sums) and LINE * len(packed) < (size := len(self.matrix)):
            sums += coefficients.T @ self.matrix[np.ix_(lines, packed)]
            return
        for own, total in zip(np.ascontiguousarray(coefficients.T), sums, strict=True):
            whole = np.zeros(size)  # most of each line would be read anyway, and in order that is faster
            on.share(
                partial(add_stored, self.matrix, lines, own, whole), -(-size // CHUNK), len(lines) * size * READ_COST
            )
            total += whole[packed]

    def square(self, packed: Any, rows: Array, values: Array, on: Resources) -> None:
        store_columns(self, packed, rows, (np.arange(len(rows)), values), on)


@dataclass(eq=False)
class Whole:
    """A training set, which keeps the matrix of the last kernel that was asked of it or of any part of it."""

    X: Matrix
    _held: Held | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def is_held(self) -> bool:
        return self._held is not None

    def source(self, kernel: TermKernel, places: Array, on: Resources, memory: float) -> Source | None:
        """Return the source of the examples at some places, unless there is no room or no time for the matrix."""
        size = self.X.shape[0]
        with self._lock:
            if self._held is None or self._held.kernel != kernel:
                self._held = None
                if 8 * size**2 > SHARE_OF_MEMORY * memory:
                    return None
                source, rows, matrix = Tiled(kernel, self.X), np.arange(size), np.empty((size, size))
                if 1e-9 * size**2 / 2 * source.cost / on.threads > SHARE_OF_TIME * on.seconds_left:
                    return None
                source.square(rows, rows, matrix, on)
                self._held = Held(kernel, matrix, max(float(matrix.max()), -float(matrix.min())), rows)
            return Held(kernel, self._held.matrix, self._held.largest, places)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker on a cluster computes the matrix for itself."""
        return Whole, (self.X,)


@dataclass(frozen=True, eq=False)
class Subset:
    """The rows X, which are those of a whole training set at some places."""

    X: Matrix
    whole: Whole
    places: Array

    @staticmethod
    def of(X: Matrix) -> "Subset":
        return Subset(X, Whole(X), np.arange(X.shape[0]))


def source_of_terms(kernel: TermKernel, part: Subset, on: Resources, memory: float) -> tuple[Source, float]:
    """Return the source of the kernel values among some rows, and the memory that is left for caches."""
    held = part.whole.source(kernel, part.places, on, memory)
    return (held, max(memory - 8 * part.whole.X.shape[0] ** 2, 0)) if held else (Tiled(kernel, part.X), memory)
