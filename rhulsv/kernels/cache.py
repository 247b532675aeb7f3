"""The values of a kernel matrix that are held in memory: all of it, or else some columns and a core.

Only a growing core evicts columns. When the cache is full the others are computed each time, so speed falls gradually.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from rhulsv.arrays import Array, aligned
from rhulsv.kernels.stored import resize


class Cache:
    """Up to `memory` bytes of a square matrix. Columns fill the store from its end, and a core from its start."""

    def __init__(self, size: int, dtype: type, memory: float) -> None:
        self.size, self.dtype, self.memory = size, dtype, memory
        self.store: Array = np.empty((0, size), dtype)
        """The values, with a line for each cached column."""
        self.used = 0
        """The lines that have been given out to columns."""
        self.core = np.zeros(0, int)
        """The examples whose own matrix begins the store."""
        self.is_open = True
        """Whether it takes new columns."""
        self.is_whole = False
        """Whether the store is the matrix itself."""
        self._core_lines = 0

    @cached_property
    def slots(self) -> Array:
        """Each column's line, or -1."""
        return np.full(self.size, -1)

    @property
    def capacity(self) -> int:
        """The number of lines that there is memory for."""
        return max(min(self.size, int(self.memory // (self.size * self.store.itemsize))), 0)

    @property
    def room(self) -> int:
        """The number of columns that it would still admit."""
        return self.capacity - self.used - self._core_lines if self.is_open else 0

    @property
    def nbytes(self) -> int:
        return (self.used + self._core_lines) * self.size * self.store.itemsize

    def admit(self, columns: Array) -> tuple[Array, Array]:
        """Find room for some columns. Return each one's slot or -1, and the positions of those whose slots are new.

        The caller enters those in `slots` once their lines are written, so that Ctrl-C leaves none half done.
        """
        slots = self.slots[columns]
        new = np.flatnonzero(slots < 0)[: self.room]
        if len(new):
            self._reserve()
        self.used += len(new)
        slots[new] = self.capacity - self.used + np.arange(len(new))
        return slots, new

    def make_core(self, examples: Array) -> tuple[Array, int, Array]:
        """Make room for the matrix of some examples, and keep what the last core had of it, in place.

        Return an order of the examples that begins with those of the last core, their number, and the matrix with
        their part filled in. The caller sets `core` once the rest is written.
        """
        self._reserve()
        places, old, new = np.full(self.size, -1), len(self.core), len(examples)
        self._core_lines = max(self._core_lines, math.ceil(new * new / self.size))
        self.slots[self.slots < self._core_lines] = -1
        self.used = min(self.used, self.capacity - self._core_lines)
        places[examples] = np.arange(new)
        found, kept = np.unique(places[self.core], return_index=True)  # regression may list an example twice
        kept = _closed_up(kept[found >= 0])
        staying, self.core = places[self.core[kept]], self.core[:0]
        resize(self.store.ravel(), old, kept, new)
        order = np.append(staying, np.delete(np.arange(new), staying))
        return order, len(kept), self.store.ravel()[: new * new].reshape(new, new)

    def make_whole(self, write: Callable[[Array], object]) -> None:
        """Have all of the matrix written over whatever the store holds. It must fit."""
        self._reserve()
        self.used, self.slots, self.core, self._core_lines = 0, np.full(self.size, -1), self.core[:0], 0  # for Ctrl-C
        write(self.store)
        self.adopt(self.store)

    def adopt(self, matrix: Array) -> None:
        """Take the whole matrix as the store."""
        self.store, self.used, self.slots, self.is_whole = matrix, self.size, np.arange(self.size), True

    def _reserve(self) -> None:
        """Allocate the store, which takes up memory only as it fills."""
        if not len(self.store):
            self.store = aligned(np.empty, (self.capacity, self.size), self.dtype)


def _closed_up(positions: Array) -> Array:
    """Order some distinct positions so that as many as possible stand at their own."""
    order, is_beyond = np.full(len(positions), -1), positions >= len(positions)
    order[positions[~is_beyond]] = positions[~is_beyond]
    order[order < 0] = np.sort(positions[is_beyond])
    return order
