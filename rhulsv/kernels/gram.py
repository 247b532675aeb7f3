"""The kernel operator of training: a kernel matrix that is never held whole unless that pays.

It has two verbs, `block` and `expand`. `take` gives the operator of a subset of the examples, which draws on the
caches of those it came from. Threads may share an operator for `take` and `expand_exactly`, which change nothing.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from rhulsv.arrays import LINE, Array, aligned
from rhulsv.kernels.accuracy import NARROW, Accuracy, most_copies
from rhulsv.kernels.cache import Cache
from rhulsv.kernels.small import add_lines
from rhulsv.kernels.sources import Keep, Source, store_columns
from rhulsv.kernels.stored import BAND, CHUNK, add_stored, add_stored_exactly, copy_stored, mirror
from rhulsv.runtime.hardware import (
    FRESH_MEMORY_COST,
    GATHER_COST,
    MIRROR_COST,
    READ_COST,
    SHORTEST_TASK,
    SMALL_ROWS,
    holding_cost,
)
from rhulsv.runtime.resources import Resources

SYMMETRIC = 0.7  # of the cost, in a block: half its values, and the panels that cross the diagonal
REPACKING = 150  # columns, whose values take as long as laying out their rows
FEW_COLUMNS = 0.4  # of all. Narrow products save half of their values, and their own are then computed again
MANY_COLUMNS = 0.45  # of all. So many are left out of the cache, whose room a core will need
REPEATS = 1.7  # the times that a solve computes each column of its support, if it does not hold the matrix
TIME_TO_FILL = 0.5  # of the time that is left. Filling does not look at the clock, and leaves no machine to show


@dataclass
class Pace:
    """The seconds that kernel values have taken under a time limit, beside those that `hardware` foretold.

    This computer may be slower than the one that was measured, or busy with other work.
    """

    taken: float = 1e-6
    foretold: float = 1e-6


class Gram:
    """The kernel matrix of some of a source's examples, in one precision, with a cache of its columns."""

    def __init__(
        self, source: Source, dtype: type, resources: Resources, memory: float, rows: Array | None = None
    ) -> None:
        """`memory` is the most bytes that this operator and those taken from it may cache."""
        self.source, self.dtype, self.resources, self.memory = source, dtype, resources, memory
        self.rows = np.arange(source.size) if rows is None else rows
        self.size = len(self.rows)
        self._cache, self._pace = Cache(self.size, dtype, memory), Pace()
        self.may_narrow = False
        """Whether `expect` may go over to `NARROW` products."""
        self.precision = dtype
        """The precision of its products. The values are in `dtype`."""
        self._parent: tuple[Gram, Array] | None = None
        """The operator that this was taken from, and each example's position there."""
        self._reordered: tuple[Gram, Array] | None = None
        """One that holds the matrix on this one's behalf, and each example's position there."""

    @property
    def accuracy(self) -> Accuracy:
        return self.source.accuracy(self.precision)

    def accuracy_over(self, columns: Array, dtype: type | None = None) -> Accuracy:
        """Return the accuracy of a sum of these columns, which may include many duplicates."""
        accuracy = self.source.accuracy(dtype or self.precision)
        if (numbers := self.source.duplicates) is None:
            return accuracy
        return accuracy._replace(copies=most_copies(np.asarray(numbers, like=self.rows)[self.rows[columns]]))

    def lengths(self, positions: Array) -> Array:
        """Return a measure of some examples' lengths, with which the rounding in their kernel values grows."""
        norms = self.source.norms
        return positions if norms is None else np.asarray(norms, like=self.rows)[self.rows[positions]]

    @property
    def keeps_columns(self) -> bool:
        """Whether a value costs enough to cache. Cheap ones are computed as fast as fresh memory can take them."""
        return self.source.cost > FRESH_MEMORY_COST

    @property
    def is_shared(self) -> bool:
        """Whether it only reads its parent's matrix, as other threads may be doing."""
        return self._parent is not None and self._parent[0]._cache is self._cache

    @property
    def cached(self) -> int:
        """The bytes that it holds for itself."""
        return 0 if self.is_shared else self._cache.nbytes

    @property
    def is_held(self) -> bool:
        """Whether the whole matrix is in memory."""
        return self._cache.is_whole

    @property
    def core_capacity(self) -> int:
        """The most examples that `take_core` has room for. Cached columns give way, but a whole matrix stays."""
        cache = self._cache
        values = (self.memory - self.cached) / cache.store.itemsize if self.is_held else cache.capacity * self.size
        return int(math.sqrt(min(max(values, 0), 4 * self.size**2)))

    def seconds(self, columns: float) -> float:
        """Estimate how long it takes to compute this many columns, at the pace that has been seen so far."""
        return self._foretold(columns) * self._pace.taken / self._pace.foretold

    def _foretold(self, columns: float) -> float:
        nanoseconds = columns * self.size * self.source.cost * (2 if self.dtype is np.float64 else 1)
        return 1e-9 * nanoseconds / self.resources.threads

    def take(self, positions: Array, share: float = 1) -> "Gram":
        """Return the operator of some of these examples, with a share of the memory that is left."""
        parent = self
        if self._reordered:
            parent, places = self._reordered
            positions = places[positions]
        memory = share * (parent.memory - parent.cached)
        part = Gram(self.source, self.dtype, self.resources, memory, parent.rows[positions])
        part._parent, part._pace, part.precision = (parent, positions), self._pace, self.precision
        if parent._cache.is_whole and part.size == parent.size and (part.rows == parent.rows).all():
            part._cache = parent._cache
        return part

    def take_core(self, positions: Array) -> tuple[Array, "Gram"]:
        """Return an order of some examples, and their operator in that order, which holds its whole matrix.

        It takes over the memory and the values of the one that was taken last, which must not be used again.
        """
        if self.is_held:
            (part := self.take(positions)).hold()
            return np.arange(len(positions)), part
        order, known, values = self._cache.make_core(positions)
        part = self.take(positions[order])
        part._cache.adopt(part._square(values, known))
        part.memory += values.nbytes
        self._cache.core = positions[order]
        return order, part

    def in_precision(self, dtype: type) -> "Gram":
        """Return an operator of this precision, which takes this one's place and its memory."""
        self._cache = Cache(self.size, self.dtype, self.memory)
        return Gram(self.source, dtype, self.resources, self.memory, self.rows)

    def block(self) -> Array:
        """Return all of K, in this operator's precision. It may be the cache itself."""
        if self._cache.is_whole:
            return self._cache.store
        return self._square(aligned(np.empty, (self.size, self.size), self.dtype))

    def expand(self, columns: Array, coefficients: Array, known: tuple[Array, Array] | None = None) -> Array:
        """Return K[:, columns] @ coefficients in float64, for distinct columns.

        `known` lists some rows and their sums, which are then computed only for the columns that enter the cache.
        """
        cache, sums = self._cache, np.zeros((1, self.size))
        if cache.is_whole:
            self._add_cached(columns, coefficients, sums[0])
            return sums[0]
        if self.keeps_columns:
            slots, new = cache.admit(columns)
            new, cached = new[self._from_ancestor(columns[new], slots[new], cache.store, self.source.cost)], slots >= 0
            cached[new] = False
            self._add_cached(slots[cached], coefficients[cached], sums[0])
            self._add_computed(self.rows[columns[new]], coefficients[new], sums, (slots[new], cache.store))
            cache.slots[columns] = slots
            columns, coefficients = columns[slots < 0], coefficients[slots < 0]
        if known is None:
            self._add_computed(self.rows[columns], coefficients, sums, None)
        else:
            if len(others := np.delete(np.arange(self.size), known[0])):
                rest = np.zeros((1, len(others)))
                self.take(others)._add_computed(self.rows[columns], coefficients, rest, None)
                sums[0, others] += rest[0]
            sums[0, known[0]] = known[1]
        return sums[0]

    def gains_by_skipping(self, rows: int, columns: int) -> bool:
        """Tell whether `expand` of so many columns is faster for being told the sums of so many rows."""
        if self.is_held or (self.keeps_columns and self._cache.room >= columns):
            return False
        return (rows * columns - (self.size - rows) * REPACKING) * self.source.cost > SHORTEST_TASK

    def expand_exactly(self, positions: Array, columns: Array, coefficients: Array, dtype: type = np.float64) -> Array:
        """Return K[positions, columns] @ coefficients from kernel values that are computed afresh."""
        sums, packed = np.zeros((1, len(positions))), self.source.pack(self.rows[positions], dtype, self.resources)
        self.source.sweep(packed, self.rows[columns], coefficients[:, None], sums, self.resources)
        return sums[0]

    def expand_again(self, columns: Array, coefficients: Array) -> tuple[Array, Array] | None:
        """Do as `expand`, with a bound on the rounding in each sum, if all the columns are cached.

        The sums are in float64, so the bound is far below what a series of updates gathers.
        """
        cache = self._cache
        if not cache.used or (slots := cache.slots[columns]).min(initial=0) < 0:
            return None
        sums, squares = np.zeros((2, self.size))
        if self.source.size <= SMALL_ROWS:
            add_lines(cache.store, slots, coefficients, sums, squares)
        else:
            self._read(partial(add_stored_exactly, cache.store, slots, coefficients, sums, squares), len(slots))
        return sums, self.accuracy_over(columns).of_exact_sums(coefficients, sums, squares)

    def hold(self) -> None:
        """Cache the whole matrix, if it fits."""
        if not self._cache.is_whole and self._cache.capacity == self.size:
            self._cache.make_whole(self._square)

    def expect(self, columns: float) -> None:
        """Hear how many columns may be needed. Many of them take longer than the whole matrix, which is symmetric."""
        if self._is_below_held:
            return
        size, cost = self.size, self.source.cost
        if REPEATS * columns * cost > size * (cost / 2 + holding_cost(size * size)) and self._may_fill():
            self.hold()
        if self.is_held:
            return
        is_worth_it = 0 < columns < FEW_COLUMNS * size or columns > self.core_capacity
        if self.may_narrow and self.precision is not NARROW and is_worth_it:
            self.precision = NARROW
            self.__dict__.pop("_packed", None)
        saving = (REPEATS - 1) * cost / (2 if self.precision is NARROW else 1)
        self._cache.is_open = columns < MANY_COLUMNS * size and saving > holding_cost(columns * size)

    def fill(self, order: Array | None = None) -> None:
        """Hold the matrix if its values are worth caching.

        It is read several times faster in an `order` of the examples that keeps together those that are taken together.
        """
        if not (self.keeps_columns and self._may_fill()):
            return
        if order is None:
            self.hold()
        elif self._cache.capacity == self.size:
            whole = Gram(self.source, self.dtype, self.resources, self.memory, self.rows[order])
            whole.hold()
            self._reordered = (whole, np.argsort(order))

    def inherit(self, old: "Gram", origin: Array) -> None:
        """Begin the cache with that of the same kernel on other examples.

        `origin` is each example's position there, or -1 for a new one, whose values alone are computed.
        """
        cache, before = self._cache, old._cache
        columns = np.flatnonzero((origin >= 0) & (before.slots[origin] >= 0))[: cache.room]
        if old.precision is not self.precision or cache.used or not len(columns):
            return
        new, copy = np.flatnonzero(origin < 0), partial(copy_stored, before.store, before.slots[origin[columns]])

        def write(matrix: Array) -> None:
            copy(origin.clip(0), matrix, columns, 0, len(columns))
            if len(new):
                store_columns(self.source, self._packed, self.rows[new], (new, matrix), self.resources)
                matrix[:, new] = matrix[new].T

        if old.is_held and len(columns) + len(new) == cache.capacity == self.size:
            cache.make_whole(write)
            return
        slots = cache.admit(columns)[0]
        copy(origin.clip(0), cache.store, slots, 0, len(slots))
        if len(new):
            values: Array = np.empty((len(columns), len(new)), self.dtype)
            packed = self.source.pack(self.rows[new], self.dtype, self.resources)
            store_columns(self.source, packed, self.rows[columns], (slots - slots[0], values), self.resources)
            cache.store[slots[0] :, new] = values
        cache.slots[columns] = slots

    def _may_fill(self) -> bool:
        """Tell whether this precision is of use for the whole matrix, and there is the time to compute it."""
        has_time = self.seconds(self.size) <= TIME_TO_FILL * self.resources.seconds_left
        return has_time and not self._reordered and self.accuracy.rounding < math.inf

    @property
    def _is_below_held(self) -> bool:
        return self._parent is not None and (self._parent[0].is_held or self._parent[0]._is_below_held)

    @cached_property
    def _packed(self) -> Any:
        return self.source.pack(self.rows, self.precision, self.resources)

    def _square(self, values: Array, known: int = 0) -> Array:
        """Write the matrix, of which the leading `known` rows and columns are there already."""
        new = np.arange(known, self.size)
        missing = new[self._from_ancestor(new, new, values, SYMMETRIC * self.source.cost)]
        if len(missing) > SYMMETRIC * self.size:
            self.source.square(self._packed, self.rows, values, self.resources)
            return values
        if len(missing):
            store_columns(self.source, self._packed, self.rows[missing], (missing, values), self.resources)
        if known:
            self.resources.share(partial(mirror, values, known), -(-self.size // BAND), known * len(new) * MIRROR_COST)
        return values

    def _from_ancestor(self, columns: Array, slots: Array, store: Array, otherwise: float) -> Array:
        """Put in store[slots] what a cache above holds of some columns: the nearest one that saves time.

        `otherwise` is what a value would cost without it. Returns the positions of the columns that are left.
        """
        ancestor, positions = self, None
        while otherwise > GATHER_COST and len(columns) and ancestor._parent is not None:
            ancestor, above = ancestor._parent
            positions, cache = above if positions is None else above[positions], ancestor._cache
            if not cache.used:
                continue
            there = cache.slots[positions[columns]]
            (held,), touched = (there >= 0).nonzero(), LINE * int(np.count_nonzero(np.bincount(positions // LINE)))
            gather = GATHER_COST + READ_COST * touched / self.size
            if len(held) * gather + (len(columns) - len(held)) * self.source.cost < len(columns) * otherwise:
                loop = partial(copy_stored, cache.store, there[held], positions, store, slots[held])
                self.resources.share(loop, len(held), len(held) * self.size * gather)
                return (there < 0).nonzero()[0]
        return np.arange(len(columns))

    def _add_computed(self, columns: Array, coefficients: Array, sums: Array, keep: Keep | None) -> None:
        if not len(columns):
            return
        packed, before = self._packed, self.resources.seconds_left
        self.source.sweep(packed, columns, coefficients[:, None], sums, self.resources, keep)
        if math.isfinite(taken := before - self.resources.seconds_left):
            self._pace.taken += taken
            self._pace.foretold += self._foretold(len(columns))

    def _add_cached(self, slots: Array, coefficients: Array, sums: Array) -> None:
        if self.source.size <= SMALL_ROWS:
            add_lines(self._cache.store, slots, coefficients, sums)
        elif len(slots):
            self._read(partial(add_stored, self._cache.store, slots, coefficients.astype(self.dtype), sums), len(slots))

    def _read(self, loop: Callable[[int, int], None], lines: int) -> None:
        """Share out the chunks of a loop over some lines of the cache."""
        self.resources.share(loop, -(-self.size // CHUNK), lines * self.size * READ_COST)
