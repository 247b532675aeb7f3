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
from rhulsv.kernels.accuracy import Accuracy, most_copies
from rhulsv.kernels.cache import Cache
from rhulsv.kernels.small import add_lines
from rhulsv.kernels.sources import Keep, Source, store_columns
from rhulsv.kernels.stored import CHUNK, add_stored, add_stored_exactly, copy_stored
from rhulsv.runtime.hardware import FRESH_MEMORY_COST, GATHER_COST, READ_COST, SMALL_ROWS, WORTH_HALVING
from rhulsv.runtime.resources import Resources

SYMMETRIC = 0.7  # of the cost, in a block: half its values, and the panels that cross the diagonal
EARLY = 0.1  # before this share of the columns has been used, nothing foretells the rest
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
        self._parent: tuple[Gram, Array] | None = None
        """The operator that this was taken from, and each example's position there."""
        self._reordered: tuple[Gram, Array] | None = None
        """One that holds the matrix on this one's behalf, and each example's position there."""

    @property
    def accuracy(self) -> Accuracy:
        return self.source.accuracy(self.dtype)

    def accuracy_over(self, columns: Array) -> Accuracy:
        """Return the accuracy of a sum of these columns, which may include many duplicates."""
        if (numbers := self.source.duplicates) is None:
            return self.accuracy
        return self.accuracy._replace(copies=most_copies(np.asarray(numbers, like=self.rows)[self.rows[columns]]))

    @property
    def keeps_columns(self) -> bool:
        """Whether a value costs enough to cache. Cheap ones are computed as fast as fresh memory can take them."""
        return self.source.cost > FRESH_MEMORY_COST

    @property
    def cached(self) -> int:
        """The bytes that it holds, unless it only reads its parent's."""
        return 0 if self._parent and self._parent[0]._cache is self._cache else self._cache.nbytes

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
        part._parent, part._pace = (parent, positions), self._pace
        if parent._cache.is_whole and part.size == parent.size and (part.rows == parent.rows).all():
            part._cache = parent._cache  # nothing writes to a whole one
        return part

    def in_float64(self) -> "Gram":
        """Return a float64 operator, which takes this one's place and its memory."""
        self._cache = Cache(self.size, self.dtype, self.memory)
        return Gram(self.source, np.float64, self.resources, self.memory, self.rows)

    def block(self) -> Array:
        """Return all of K, in this operator's precision. It may be the cache itself."""
        if self._cache.is_whole:
            return self._cache.store
        return self._square(aligned(np.empty, (self.size, self.size), self.dtype))

    def expand(self, columns: Array, coefficients: Array) -> Array:
        """Return K[:, columns] @ coefficients in float64, for distinct columns."""
        cache, sums = self._cache, np.zeros((1, self.size))
        if cache.is_whole:
            self._add_cached(columns, coefficients, sums[0])
        elif self.keeps_columns:
            slots, new = cache.admit(columns)
            missing = slots < 0
            missing[new[self._from_ancestor(columns[new], slots[new], cache.store, self.source.cost)]] = True
            self._add_cached(slots[~missing], coefficients[~missing], sums[0])
            self._add_computed(columns[missing], coefficients[missing], sums, (slots[missing], cache.store))
            cache.slots[columns] = slots
        else:
            self._add_computed(columns, coefficients, sums, None)
        return sums[0]

    def expand_exactly(self, positions: Array, columns: Array, coefficients: Array) -> Array:
        """Return K[positions, columns] @ coefficients from float64 kernel values."""
        sums, packed = np.zeros((1, len(positions))), self.source.pack(self.rows[positions], np.float64, self.resources)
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

    def expect(self, used: int, likely: int) -> None:
        """Hear how many columns have been used and how many may be, and fill the cache if that will be most of them.

        Most of the columns take longer than the whole matrix, which is symmetric.
        """
        if self.source.cost > WORTH_HALVING and used > EARLY * self.size and likely > self.size / 2:
            self.fill()

    def fill(self, order: Array | None = None) -> None:
        """Hold the matrix if its values are worth caching, this precision is of use for them, and there is the time.

        It is read several times faster in an `order` of the examples that keeps together those that are taken together.
        """
        if not self.keeps_columns or self._reordered or self.accuracy.rounding == math.inf:
            return
        if self.seconds(self.size) > TIME_TO_FILL * self.resources.seconds_left:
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
        columns = np.flatnonzero((origin >= 0) & (before.slots[origin] >= 0))[: cache.capacity]
        if old.dtype is not self.dtype or cache.used or not len(columns):
            return
        slots = cache.admit(columns)[0]
        copy_stored(before.store, before.slots[origin[columns]], origin.clip(0), cache.store, slots, 0, len(slots))
        if len(new := np.flatnonzero(origin < 0)):
            values: Array = np.empty((len(columns), len(new)), self.dtype)
            packed = self.source.pack(self.rows[new], self.dtype, self.resources)
            store_columns(self.source, packed, self.rows[columns], (slots, values), self.resources)
            cache.store[: len(columns), new] = values
        cache.slots[columns] = slots

    @cached_property
    def _packed(self) -> Any:
        return self.source.pack(self.rows, self.dtype, self.resources)

    def _square(self, values: Array) -> Array:
        everything = np.arange(self.size)
        missing = self._from_ancestor(everything, everything, values, SYMMETRIC * self.source.cost)
        if len(missing) == self.size:
            self.source.square(self._packed, self.rows, values, self.resources)
        elif len(missing):
            store_columns(self.source, self._packed, self.rows[missing], (missing, values), self.resources)
        return values

    def _from_ancestor(self, columns: Array, slots: Array, store: Array, otherwise: float) -> Array:
        """Put in store[slots] what a cache above holds of some columns: the nearest one that saves time.

        `otherwise` is what a value would cost without it. Returns the positions of the columns that are left.
        """
        ancestor, positions = self, None
        while self.keeps_columns and len(columns) and ancestor._parent is not None:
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
        self.source.sweep(packed, self.rows[columns], coefficients[:, None], sums, self.resources, keep)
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
