"""The kernel operator of training: a kernel matrix that is never held whole unless that pays.

It has two verbs, `block` and `expand`. `take` gives the operator of a subset of the examples, which draws on the
caches of those it came from.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.kernels.sources import Accuracy, Source, spans
from rhulsv.kernels.tiles import add_stored, copy_stored
from rhulsv.resources import Resources

# Nanoseconds a value, to set against `Source.cost`.
READ_COST = 0.25  # from the cache, in order, with the threads sharing the memory's bandwidth
GATHER_COST = 0.8  # from the cache of a larger set of examples
CHUNK = 1024  # rows whose sums stay in the first-level cache while cached columns pass by


class Gram:
    def __init__(
        self, source: Source, dtype: type, resources: Resources, memory: float, rows: Array | None = None
    ) -> None:
        """`memory` is the most bytes that this operator and those taken from it may cache."""
        self.source, self.dtype, self.resources, self.memory = source, dtype, resources, memory
        self.rows = np.arange(source.size) if rows is None else rows
        self.size = len(self.rows)
        self._parent: tuple[Gram, Array] | None = None
        self._store: Array = np.empty((0, self.size), dtype)
        self._stored, self._whole = 0, False

    @property
    def accuracy(self) -> Accuracy:
        return self.source.accuracy(self.dtype)

    @property
    def keeps_columns(self) -> bool:
        """Whether values are dear enough to cache. Cheap ones are computed as fast as fresh memory can take them."""
        return self.source.cost > GATHER_COST

    def seconds(self, columns: int) -> float:
        """About how long it takes to compute this many columns."""
        nanoseconds = columns * self.size * self.source.cost * (2 if self.dtype is np.float64 else 1)
        return 1e-9 * nanoseconds / self.resources.threads

    def take(self, positions: Array, share: float = 1) -> "Gram":
        """The operator of some of these examples, with a share of the memory that is left."""
        left = self.memory - self._store[: self._stored].nbytes
        part = Gram(self.source, self.dtype, self.resources, share * left, self.rows[positions])
        part._parent = (self, positions)
        return part

    def in_float64(self) -> "Gram":
        return Gram(self.source, np.float64, self.resources, self.memory, self.rows)

    def block(self) -> Array:
        """All of K, in this operator's precision."""
        if self._whole:
            return self._store
        values: Array = np.empty((self.size, self.size), self.dtype)
        self._evaluate(np.arange(self.size), np.empty((self.size, 0)), np.arange(self.size), values)
        return values

    def expand(self, columns: Array, coefficients: Array) -> Array:
        """K[:, columns] @ coefficients in float64, for distinct columns."""
        if self._whole:
            sums = np.zeros((1, self.size))
            self._add(self._store, columns, coefficients[:, None], sums)
            return sums[0]
        slots = self._admit(columns)
        sums = self._evaluate(columns, coefficients[:, None], slots, self._store)
        self._slots[columns[slots >= 0]] = slots[slots >= 0]
        return sums[0]

    def expand_exactly(self, positions: Array, columns: Array, coefficients: Array) -> Array:
        """K[positions, columns] @ coefficients from float64 kernel values."""
        sums, packed = np.zeros((1, len(positions))), self.source.pack(self.rows[positions], np.float64)
        no_slots, no_store = np.full(len(columns), -1), np.empty((0, 0))
        self.source.sweep(packed, self.rows[columns], coefficients[:, None], sums, no_slots, no_store, self.resources)
        return sums[0]

    def hold(self) -> None:
        """Cache the whole matrix, if it fits."""
        if not self._whole and self._capacity == self.size:
            self._store, self._slots, self._stored, self._whole = self.block(), np.arange(self.size), self.size, True

    def fill(self) -> None:
        """Hold the matrix if the operators taken from this one would gain by that."""
        if self.keeps_columns:
            self.hold()

    def inherit(self, old: "Gram", origin: Array) -> None:
        """Begin the cache with that of the same kernel on other examples. `origin` is each example's position there,
        or -1 for a new one, whose values alone are computed."""
        columns = np.flatnonzero((origin >= 0) & (old._slots[origin] >= 0))[: self._capacity]
        if old.dtype is not self.dtype or not len(columns):
            return
        self._store, slots = np.empty((self._capacity, self.size), self.dtype), np.arange(len(columns))
        self._copy(old._store, old._slots[origin[columns]], origin.clip(0), self._store, slots)
        if len(new := np.flatnonzero(origin < 0)):
            values: Array = np.empty((len(columns), len(new)), self.dtype)
            packed, none = self.source.pack(self.rows[new], self.dtype), np.empty((len(columns), 0))
            self.source.sweep(packed, self.rows[columns], none, np.empty((0, len(new))), slots, values, self.resources)
            self._store[: len(columns), new] = values
        self._slots[columns], self._stored = slots, len(columns)

    @cached_property
    def _packed(self) -> Any:
        return self.source.pack(self.rows, self.dtype)

    @cached_property
    def _slots(self) -> Array:
        """Where each column is in the store, or -1."""
        return np.full(self.size, -1)

    @property
    def _capacity(self) -> int:
        return min(self.size, int(self.memory // (self.size * self._store.itemsize)))

    def _admit(self, columns: Array) -> Array:
        """Slots for the columns to keep, or -1.

        Nothing is evicted. When the store is full the other columns are computed each time, so speed falls gradually.
        """
        room = self._capacity - self._stored if self.keeps_columns else 0
        admitted = np.flatnonzero(self._slots[columns] < 0)[:room]
        if len(admitted) and not len(self._store):
            self._store = np.empty((self._capacity, self.size), self.dtype)  # takes up memory only as it fills
        slots = np.full(len(columns), -1)
        slots[admitted] = self._stored + np.arange(len(admitted))
        self._stored += len(admitted)
        return slots

    def _ancestors(self) -> Iterator[tuple["Gram", Array]]:
        """The operators that this one was taken from, each with the positions there of these examples."""
        if self._parent is not None and self.keeps_columns:
            parent, positions = self._parent
            yield parent, positions
            for ancestor, above in parent._ancestors():
                yield ancestor, above[positions]

    def _evaluate(self, columns: Array, coefficients: Array, slots: Array, store: Array) -> Array:
        """coefficients.T @ K[columns], with store[slots] = K[columns] where slots >= 0; from the caches if it can."""
        sums = np.zeros((coefficients.shape[1], self.size))
        missing = np.arange(len(columns))
        if self._stored and len(sums):
            held = self._slots[columns] >= 0
            self._add(self._store, self._slots[columns[held]], coefficients[held], sums)
            missing = missing[~held]
        for ancestor, positions in self._ancestors():
            if ancestor._stored:
                there = ancestor._slots[positions[columns[missing]]]
                held = (there >= 0) & (slots[missing] >= 0)
                found, missing = missing[held], missing[~held]
                self._copy(ancestor._store, there[held], positions, store, slots[found])
                self._add(store, slots[found], coefficients[found], sums)
        if len(missing):
            columns, coefficients, slots = self.rows[columns[missing]], coefficients[missing], slots[missing]
            self.source.sweep(self._packed, columns, coefficients, sums, slots, store, self.resources)
        return sums

    def _copy(self, store: Array, slots: Array, positions: Array, target: Array, target_slots: Array) -> None:
        def copy(span: tuple[int, int]) -> None:
            copy_stored(store, slots[slice(*span)], positions, target, target_slots[slice(*span)])

        self.resources.map(copy, spans(len(slots), len(slots) * self.size * GATHER_COST, self.resources))

    def _add(self, store: Array, slots: Array, coefficients: Array, sums: Array) -> None:
        if len(slots) and len(sums):
            factors: Array = coefficients[:, 0].astype(self.dtype)
            chunks = -(-self.size // CHUNK)
            work = spans(chunks, len(slots) * self.size * READ_COST, self.resources)
            self.resources.map(
                lambda span: add_stored(store, slots, factors, sums[0], span[0] * CHUNK, span[1] * CHUNK), work
            )
