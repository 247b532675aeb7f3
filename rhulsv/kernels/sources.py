"""Where kernel values come from: a formula through the tile loops or NumPy, or any other kernel by its own code."""

import math
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any, Protocol, TypeAlias

import numpy as np

from rhulsv.arrays import Array, Matrix, aligned
from rhulsv.kernels.accuracy import NARROW, Accuracy, duplicates, of_formula, of_summed
from rhulsv.kernels.boxes import add_in_place, near_columns
from rhulsv.kernels.kernel import BlendKernel, FormulaKernel, Kernel
from rhulsv.kernels.points import DensePoints, ListedPoints, Points, on_lattice, prepare, suits_narrowing
from rhulsv.kernels.pruning import FEWEST_ROWS, Boxed, Pruning, SpatialOrder, negligible, pruning_of
from rhulsv.kernels.small import Small, is_small
from rhulsv.kernels.stored import BAND, add_into, mirror
from rhulsv.kernels.tiles import sweep_for
from rhulsv.runtime.hardware import MIRROR_COST
from rhulsv.runtime.resources import Resources

BUFFERED_VALUES = 2**19  # few enough to stay in the processor's cache
ASKED_VALUES = 2**20  # of a kernel without a formula, at a time
LEAST_SHARE = 0.02  # of the time of computing all values, which it takes to find that they are negligible

Keep: TypeAlias = tuple[Array, Array]
"""These are slots and a store. Each column's values go to store[slot], unless its slot is negative."""
Loop: TypeAlias = Callable[[Array, Array, Array, int], None]
"""This is a tile loop that lacks only `chosen`, `begins`, `ends` and `first_panel`."""


class Source(Protocol):
    kernel: Any
    size: int
    cost: float
    """The nanoseconds that one value takes."""
    duplicates: Array | None
    """The duplicates are as `accuracy.duplicates` gives them."""
    norms: Array | None
    """The examples' squared lengths, if rounding grows with them."""

    def accuracy(self, dtype: type) -> Accuracy: ...

    def pack(self, rows: Array, dtype: type, on: Resources) -> Any:
        """Return whatever `sweep` needs to know about these rows."""

    def sweep(
        self, packed: Any, columns: Array, coefficients: Array, sums: Array, on: Resources, keep: Keep | None = None
    ) -> None:
        """Add coefficients.T @ K[columns, rows] to the sums."""

    def square(self, packed: Any, rows: Array, values: Array, on: Resources) -> None:
        """Put K[rows, rows] in `values`."""


def source_of(kernel: Kernel, X: Matrix, on: Resources) -> Source:
    """Return the source of the kernel values among the rows of X."""
    if is_small(kernel, X):
        return Small(kernel, X)
    if isinstance(kernel, BlendKernel):
        return Summed(kernel, [source_of(*term, on) for term in kernel.terms(X)])
    if not isinstance(kernel, FormulaKernel):
        return Asked(kernel, X)
    points = prepare(kernel, X, on)
    if pruning := pruning_of(kernel, points, on):
        return Pruned(kernel, pruning.order, points, pruning, duplicates(X, points.norms))
    points = on_lattice(kernel, X, points, on)
    return Computed(kernel, points, points, duplicates(X, points.norms))


def store_columns(source: Source, packed: Any, columns: Array, keep: Keep, on: Resources) -> None:
    """Store some columns, by a sweep that has no sums to make."""
    source.sweep(packed, columns, np.empty((len(columns), 0)), np.empty((0, keep[1].shape[1])), on, keep)


class Computed:
    """The values of a formula, between two sets of points that are laid out alike."""

    def __init__(self, kernel: FormulaKernel, rows: Points, columns: Points, duplicates: Array | None = None) -> None:
        self.kernel, self.duplicates = kernel, duplicates
        self.rows: Any = rows
        self.columns: Any = columns
        self.norms: Array | None = rows.norms
        self.size, self.cost = len(rows.norms), columns.cost
        self._sweep = sweep_for(kernel.type, isinstance(columns, ListedPoints))
        self._accuracies: dict[type, Accuracy] = {}

    @property
    def gains_by_narrowing(self) -> bool:
        """Whether sums come faster in the precision `NARROW`, with a known bound."""
        return type(self.columns) is DensePoints and suits_narrowing(self.kernel, self.columns.terms)

    def pack(self, rows: Array, dtype: type, on: Resources) -> Any:
        return self.rows.panels(rows, dtype, on)

    def sweep(
        self, packed: Any, columns: Array, coefficients: Array, sums: Array, on: Resources, keep: Keep | None = None
    ) -> None:
        slots, store = keep or (np.full(len(columns), -1), np.empty((0, 0), packed.norms.dtype))
        loop = self._loop(packed, columns, coefficients, sums, (slots, store), on)
        self._meet_all(loop, np.zeros(len(packed.values), np.int64), len(columns), sums.shape[1], on)

    def square(self, packed: Any, rows: Array, values: Array, on: Resources) -> None:
        size, halved = len(rows), self.cost > MIRROR_COST and len(packed.values) > 1
        loop = self._loop(packed, rows, np.empty((size, 0)), np.empty((0, size)), (np.arange(size), values), on)
        count, _, width = packed.values.shape
        self._meet_all(loop, np.arange(count) * (width * halved), size, size, on)
        if halved:
            on.share(partial(mirror, values, 0), -(-size // BAND), size * size / 2 * MIRROR_COST)

    def _meet_all(self, loop: Loop, begins: Array, columns: int, rows: int, on: Resources) -> None:
        """Have each panel meet all the columns from its own beginning."""
        chosen, ends = np.arange(columns, dtype=np.int32), np.full(len(begins), columns)
        on.share(lambda a, b: loop(chosen, begins[a:b], ends[a:b], a), len(begins), rows * columns * self.cost)

    def _loop(self, packed: Any, columns: Array, coefficients: Array, sums: Array, keep: Keep, on: Resources) -> Loop:
        real, is_narrow, points = packed.norms.dtype.type, packed.values.dtype.kind == "i", self.columns
        operands = (
            points.columns(columns, NARROW if is_narrow else real, on),
            points.norms[columns].astype(real),
            points.depth,
            points.step,
            *packed,
            real(self.rows.unit * points.unit if is_narrow else 1),
            tuple(map(real, self.kernel.arguments)),
            np.array(coefficients, real, order="C"),
            sums,
            *keep,
        )
        tile = 1 if isinstance(points, ListedPoints) and points.step is None else points.depth
        room = len(sums) + 1 + tile, packed.values.shape[2]
        return lambda *part: self._sweep(*operands, *part, aligned(np.zeros, room, real), np.empty(points.depth, int))

    def accuracy(self, dtype: type) -> Accuracy:
        if dtype not in self._accuracies:
            reach = max(self.rows.norms.max(), self.columns.norms.max())
            with np.errstate(all="ignore"):
                diagonal = self._largest_on_diagonal if self.kernel.type.by_attribute else None
                self._accuracies[dtype] = of_formula(self.kernel, dtype, self.columns, reach, diagonal)
        return self._accuracies[dtype]

    @cached_property
    def _largest_on_diagonal(self) -> float:
        sides: set[Any] = {self.rows, self.columns}
        return float(max(self.kernel.along(X, X).max() for X in (points.X.astype(float) for points in sides)))


class Pruned(Computed):
    """The values of a narrow kernel. Sums over many rows leave out the blocks that `pruning` proves negligible."""

    gains_by_narrowing = False

    def __init__(
        self, kernel: FormulaKernel, rows: SpatialOrder, columns: Points, pruning: Pruning, copies: Array | None = None
    ) -> None:
        super().__init__(kernel, rows.points, columns, copies)
        self._order, self._pruning = rows, pruning

    def pack(self, rows: Array, dtype: type, on: Resources) -> Any:
        """Return two functions that each pack the rows once: in their own order, and in boxes."""
        return cache(partial(self.rows.panels, rows, dtype, on)), cache(partial(self._order.boxed, rows, dtype, on))

    def sweep(
        self, packed: Any, columns: Array, coefficients: Array, sums: Array, on: Resources, keep: Keep | None = None
    ) -> None:
        plain, boxed = packed
        if keep or sums.shape[1] < FEWEST_ROWS or not len(columns):
            super().sweep(plain(), columns, coefficients, sums, on, keep)
        else:
            self._sweep_near(boxed(), columns, coefficients, sums, on)

    def square(self, packed: Any, rows: Array, values: Array, on: Resources) -> None:
        super().square(packed[0](), rows, values, on)

    def accuracy(self, dtype: type) -> Accuracy:
        whole = super().accuracy(dtype)
        return whole._replace(skipped=negligible(dtype) * whole.largest)

    def _sweep_near(self, rows: Boxed, columns: Array, coefficients: Array, sums: Array, on: Resources) -> None:
        real, (count, _, width) = rows.lows.dtype.type, rows.panels.values.shape
        examples, reach = self.columns.panels(columns, real, on).values, self._pruning.reaches[real]
        ordered, unkept = np.zeros(sums.shape), (np.full(len(columns), -1), np.empty((0, 0), real))
        sweep = self._loop(rows.panels, columns, coefficients, ordered, unkept, on)

        def loop(first: int, last: int) -> None:
            lows, highs = rows.lows[first:last], rows.highs[first:last]
            for begin, end, (starts, near) in near_columns(examples, len(columns), lows, highs, reach):
                sweep(near, starts[: end - begin], starts[1:], first + begin)
            add_in_place(ordered, rows.places, sums, first * width, min(last * width, len(rows.places)))

        on.share(loop, count, sums.shape[1] * len(columns) * self.cost * max(self._pruning.share, LEAST_SHARE))


class Summed:
    """The values of a sum of kernels, each of which has a source of its own."""

    def __init__(self, kernel: Kernel, terms: list[Source]) -> None:
        self.kernel, self.terms, self.size, self.duplicates = kernel, terms, terms[0].size, terms[0].duplicates
        self.cost, self.norms = sum(term.cost for term in terms), terms[0].norms
        self._accuracies: dict[type, Accuracy] = {}

    def accuracy(self, dtype: type) -> Accuracy:
        if dtype not in self._accuracies:
            self._accuracies[dtype] = of_summed([term.accuracy(dtype) for term in self.terms])
        return self._accuracies[dtype]

    def pack(self, rows: Array, dtype: type, on: Resources) -> Any:
        return [term.pack(rows, dtype, on) for term in self.terms]

    def sweep(
        self, packed: Any, columns: Array, coefficients: Array, sums: Array, on: Resources, keep: Keep | None = None
    ) -> None:
        """The first term writes the columns that are kept, and the others add to them through a buffer."""
        self.terms[0].sweep(packed[0], columns, coefficients, sums, on, keep)
        for term, own in zip(self.terms[1:], packed[1:], strict=True):
            if keep is None:
                term.sweep(own, columns, coefficients, sums, on)
                continue
            (slots, store), step = keep, min(1 + BUFFERED_VALUES // sums.shape[1], len(columns))
            buffer = aligned(np.empty, (step, sums.shape[1]), store.dtype.type)
            for first in range(0, len(columns), step):
                some = slice(first, first + step)
                term.sweep(own, columns[some], coefficients[some], sums, on, (np.arange(len(slots[some])), buffer))
                add_into(buffer, slots[some], store)

    def square(self, packed: Any, rows: Array, values: Array, on: Resources) -> None:
        store_columns(self, packed, rows, (np.arange(len(rows)), values), on)


class Asked:
    """The values of any kind of kernel, which is asked for them a block at a time."""

    def __init__(self, kernel: Kernel, X: Matrix) -> None:
        self.kernel, self.X, self.size = kernel, X, X.shape[0]
        self.cost = kernel.cost
        self.duplicates: Array | None = None  # these values have no rounding to repeat
        self.norms: Array | None = None
        self._largest = 0.0

    def accuracy(self, dtype: type) -> Accuracy:
        """Return the accuracy of the values met so far, which are the only ones that any sum holds."""
        return Accuracy(self._largest, 0.0 if dtype is np.float64 else math.inf)

    def pack(self, rows: Array, dtype: type, on: Resources) -> Any:
        return self.kernel.stored(self.X, rows)

    def sweep(
        self, packed: Any, columns: Array, coefficients: Array, sums: Array, on: Resources, keep: Keep | None = None
    ) -> None:
        step = 1 + ASKED_VALUES // sums.shape[1]
        for first in range(0, len(columns), step):
            part = slice(first, first + step)
            values = self.kernel.between(self.X, columns[part], packed)
            self._largest = max(float(np.abs(values).max()), self._largest)
            if not math.isfinite(self._largest):
                raise self.kernel.overflow()
            sums += coefficients[part].T @ values
            if keep:
                slots, store = keep[0][part], keep[1]
                store[slots[slots >= 0]] = values[slots >= 0]

    def square(self, packed: Any, rows: Array, values: Array, on: Resources) -> None:
        store_columns(self, packed, rows, (np.arange(len(rows)), values), on)
