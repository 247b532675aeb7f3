"""The kernel operator of training: a kernel matrix that is never held whole unless that pays.

It has two verbs, `block` and `expand`. `take` gives the operator of a subset of the examples, which draws on the
caches of those it came from.
"""

from functools import cached_property, partial
from typing import Any

import numpy as np

from rhulsv.arrays import LINE, Array, aligned
from rhulsv.kernels.sources import Accuracy, Source
from rhulsv.kernels.stored import CHUNK, add_stored, add_stored_exactly, copy_stored
from rhulsv.resources import Resources

# Nanoseconds a value, to set against `Source.cost`.
READ_COST = 0.25  # from the cache, in order, with the threads sharing the memory's bandwidth
GATHER_COST = 0.3  # more, to pick it out of a longer column; each cache line that it touches is read whole
WORTH_KEEPING = 0.6  # fresh memory takes this long to fill
SYMMETRIC = 0.7  # of the cost, in a block: half its values, and the panels that cross the diagonal
WORTH_HALVING = 1.5
EARLY = 0.1  # before this share of the columns has been used, nothing foretells the rest


class Gram:
    def __init__(
        self, source: Source, dtype: type, resources: Resources, memory: float, rows: Array | None = None
    ) -> None:
        """`memory` is the most bytes that this operator and those taken from it may cache."""
        self.source, self.dtype, self.resources, self.memory = source, dtype, resources, memory
        self.rows = np.arange(source.size) if rows is None else rows
        self.size = len(self.rows)
        self._parent: tuple[Gram, Array] | None = None
        self._reordered: tuple[Gram, Array] | None = None
        self._store: Array = np.empty((0, self.size), dtype)
        self._stored, self._whole = 0, False

    @property
    def accuracy(self) -> Accuracy:
        return self.source.accuracy(self.dtype)

    @property
    def keeps_columns(self) -> bool:
        """Whether values are dear enough to cache. Cheap ones are computed as fast as fresh memory can take them."""
        return self.source.cost > WORTH_KEEPING

    def seconds(self, columns: int) -> float:
        """About how long it takes to compute this many columns."""
        nanoseconds = columns * self.size * self.source.cost * (2 if self.dtype is np.float64 else 1)
        return 1e-9 * nanoseconds / self.resources.threads

    def take(self, positions: Array, share: float = 1) -> "Gram":
        """The operator of some of these examples, with a share of the memory that is left."""
        if self._reordered:
            whole, places = self._reordered
            whole.resources, positions = self.resources, places[positions]
            is_all = len(positions) == self.size and (positions == np.arange(self.size)).all()
            return whole if is_all else whole.take(positions, share)
        left = self.memory - self._store[: self._stored].nbytes
        part = Gram(self.source, self.dtype, self.resources, share * left, self.rows[positions])
        part._parent = (self, positions)
        return part

    def in_float64(self) -> "Gram":
        return Gram(self.source, np.float64, self.resources, self.memory, self.rows)

    def block(self) -> Array:
        """All of K, in this operator's precision."""
        return self._store if self._whole else self._square(aligned(np.empty, (self.size, self.size), self.dtype))

    def expand(self, columns: Array, coefficients: Array) -> Array:
        """K[:, columns] @ coefficients in float64, for distinct columns."""
        sums = np.zeros((1, self.size))
        if self._whole:
            self._add(columns, coefficients, sums[0])
        elif self.keeps_columns:
            slots, new = self._admit(columns)
            missing = slots < 0
            missing[new[self._from_ancestor(columns[new], self._store, slots[new], self.source.cost)]] = True
            self._add(slots[~missing], coefficients[~missing], sums[0])
            self._compute(columns[missing], coefficients[missing, None], sums, slots[missing], self._store)
            self._slots[columns] = slots  # only now, in case of Ctrl-C
        else:
            self._compute(columns, coefficients[:, None], sums, np.full(len(columns), -1), self._store)
        return sums[0]

    def expand_exactly(self, positions: Array, columns: Array, coefficients: Array) -> Array:
        """K[positions, columns] @ coefficients from float64 kernel values."""
        sums, packed = np.zeros((1, len(positions))), self.source.pack(self.rows[positions], np.float64, self.resources)
        no_slots, no_store = np.full(len(columns), -1), np.empty((0, 0))
        self.source.sweep(packed, self.rows[columns], coefficients[:, None], sums, no_slots, no_store, self.resources)
        return sums[0]

    def expand_again(self, columns: Array, coefficients: Array) -> tuple[Array, Array] | None:
        """`expand` with a bound on the rounding in each sum, if all the columns are cached.

        The sums are in float64, so the bound is far below what a series of updates gathers.
        """
        if not self._stored or (slots := self._slots[columns]).min(initial=0) < 0:
            return None
        sums = np.zeros((2, self.size))
        loop = partial(add_stored_exactly, self._store, slots, coefficients, sums)
        self.resources.share(loop, -(-self.size // CHUNK), len(slots) * self.size * READ_COST)
        return sums[0], self.accuracy.of_exact_sums(coefficients, *sums)

    def hold(self) -> None:
        """Cache the whole matrix, if it fits."""
        if not self._whole and self._capacity == self.size:
            self._stored, self._slots = 0, np.full(self.size, -1)  # the store is written over
            self._store = self._square(self._store) if len(self._store) else self.block()
            self._slots, self._stored, self._whole = np.arange(self.size), self.size, True

    def expect(self, used: int, likely: int) -> None:
        """So many columns have been used and so many may be. Most of them take longer than all, which are symmetric."""
        if self.source.cost > WORTH_HALVING and used > EARLY * self.size and likely > self.size / 2:
            self.fill()

    def fill(self, order: Array | None = None) -> None:
        """Hold the matrix if its values are dear, and there is the time.

        It is read several times faster in an `order` of the examples that keeps together those that are taken together.
        """
        if not self.keeps_columns or self._reordered or self.seconds(self.size) > self.resources.seconds_left:
            return
        if order is None:
            self.hold()
        elif self._capacity == self.size:
            whole = self.take(order)
            whole.hold()
            whole._parent, self._reordered = None, (whole, np.argsort(order))

    def inherit(self, old: "Gram", origin: Array) -> None:
        """Begin the cache with that of the same kernel on other examples. `origin` is each example's position there,
        or -1 for a new one, whose values alone are computed."""
        columns = np.flatnonzero((origin >= 0) & (old._slots[origin] >= 0))[: self._capacity]
        if old.dtype is not self.dtype or not len(columns):
            return
        self._store, slots = np.empty((self._capacity, self.size), self.dtype), np.arange(len(columns))
        copy_stored(old._store, old._slots[origin[columns]], origin.clip(0), self._store, slots, 0, len(slots))
        if len(new := np.flatnonzero(origin < 0)):
            values: Array = np.empty((len(columns), len(new)), self.dtype)
            packed, none = self.source.pack(self.rows[new], self.dtype, self.resources), np.empty((len(columns), 0))
            self.source.sweep(packed, self.rows[columns], none, np.empty((0, len(new))), slots, values, self.resources)
            self._store[: len(columns), new] = values
        self._slots[columns], self._stored = slots, len(columns)

    @cached_property
    def _packed(self) -> Any:
        return self.source.pack(self.rows, self.dtype, self.resources)

    @cached_property
    def _slots(self) -> Array:
        """Where each column is in the store, or -1."""
        return np.full(self.size, -1)

    @property
    def _capacity(self) -> int:
        return min(self.size, int(self.memory // (self.size * self._store.itemsize)))

    def _admit(self, columns: Array) -> tuple[Array, Array]:
        """Each column's slot or -1, and the positions of the columns whose slots are new.

        Nothing is evicted. When the store is full the other columns are computed each time, so speed falls gradually.
        """
        slots = self._slots[columns]
        new = np.flatnonzero(slots < 0)[: self._capacity - self._stored]
        if len(new) and not len(self._store):
            self._store = np.empty((self._capacity, self.size), self.dtype)  # takes up memory only as it fills
        slots[new] = self._stored + np.arange(len(new))
        self._stored += len(new)
        return slots, new

    def _square(self, values: Array) -> Array:
        everything = np.arange(self.size)
        missing = self._from_ancestor(everything, values, everything, SYMMETRIC * self.source.cost)
        if len(missing) == self.size:
            self.source.square(self._packed, self.rows, values, self.resources)
        elif len(missing):
            self._compute(missing, np.empty((len(missing), 0)), np.empty((0, self.size)), missing, values)
        return values

    def _from_ancestor(self, columns: Array, store: Array, slots: Array, otherwise: float) -> Array:
        """Put in store[slots] what a cache above holds of some columns: the nearest one that saves time.

        `otherwise` is what a value would cost without it. Returns the positions of the columns that are left.
        """
        ancestor, positions = self, None
        while self.keeps_columns and len(columns) and ancestor._parent is not None:
            ancestor, above = ancestor._parent
            positions = above if positions is None else above[positions]
            if ancestor._stored:
                there, lines = ancestor._slots[positions[columns]], np.count_nonzero(np.bincount(positions // LINE))
                (held,), gather = (there >= 0).nonzero(), GATHER_COST + READ_COST * LINE * int(lines) / self.size
                if len(held) * gather + (len(columns) - len(held)) * self.source.cost < len(columns) * otherwise:
                    loop = partial(copy_stored, ancestor._store, there[held], positions, store, slots[held])
                    self.resources.share(loop, len(held), len(held) * self.size * gather)
                    return (there < 0).nonzero()[0]
        return np.arange(len(columns))

    def _compute(self, columns: Array, coefficients: Array, sums: Array, slots: Array, store: Array) -> None:
        if len(columns):
            self.source.sweep(self._packed, self.rows[columns], coefficients, sums, slots, store, self.resources)

    def _add(self, slots: Array, coefficients: Array, sums: Array) -> None:
        if len(slots):
            loop = partial(add_stored, self._store, slots, coefficients.astype(self.dtype), sums)
            self.resources.share(loop, -(-self.size // CHUNK), len(slots) * self.size * READ_COST)
