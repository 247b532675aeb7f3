"""Examples laid out for the tile loops.

A tile is a few *columns* of the kernel matrix against one *panel* of its rows. Panels hold their examples transposed,
so that the innermost loops run along memory; they are packed once and then met by many columns. Columns list only
their entries that are not zero, unless there are so many that dense products are faster.
"""

import math
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from rhulsv.arrays import Array, Matrix, aligned, dense, is_sparse
from rhulsv.kernels import packing
from rhulsv.kernels.accuracy import NARROW, NARROW_LENGTH
from rhulsv.kernels.geometry import centre, moved, some_rows
from rhulsv.kernels.kernel import FormulaKernel
from rhulsv.kernels.products import RUN, TOGETHER
from rhulsv.kernels.strips import STRIP
from rhulsv.runtime.hardware import (
    ATTRIBUTE_COST,
    DENSE_COST,
    FAR_COST,
    FORMULA_COST,
    LIST_COST,
    NEAR_COST,
    PACKING_COST,
    SCANNING_COST,
    SLICED_COST,
    WORTH_NARROWING,
)
from rhulsv.runtime.resources import Resources

TILE = 11 * TOGETHER  # columns, which are summed in their own precision before the sum goes into float64
MANY_ROWS = 4096  # enough for panels of two strips, which are a little faster, to share out evenly
FEW_ENTRIES = 16  # with more, the part of such a panel that is in use overflows the first-level cache
RARE_STRIPS = 4  # a wider panel makes the rare attributes' lists long enough to be worth looking up
POINTERS_PER_ENTRY = 2  # bounds the memory of the index to those lists
NEAR_ATTRIBUTES, FAR_ATTRIBUTES = 64, 1024  # a panel of so many fits the first-level cache, and the second
ENTRIES_PER_SLICE = 6  # of an example; with fewer, taking a panel the first cache's worth at a time does not pay
NEARLY_WHOLE = 0.01  # units; if a few rows are further from whole numbers, the others are not looked at
FREQUENT = 1 / 15  # in wider data, only an attribute that this share of the rows have is worth multiplying whole


class Panels(NamedTuple):
    """Some rows of the kernel matrix, as examples transposed into panels of equal width."""

    values: Array
    """The values have the shape (panels, attributes, width), padded with zeros. Rare attributes are left out."""
    norms: Array
    """The squared norms have the shape (panels, width)."""
    rare: tuple[Array, Array, Array] | None
    """Each panel has a list of entries for each rare attribute: where it starts, their rows and their values."""


class DensePoints:
    """Examples as the rows of a matrix. Both kinds of points have the attributes of `accuracy.Summation`, and these:

    `origin` is subtracted from each example, and `norms` are the squared lengths that are left. `cost` is nanoseconds
    for a kernel value. `step` is the attributes in a slice of a panel, if it is taken by slices.
    """

    depth, step = TILE, None

    def __init__(self, X: Array, origin: Array, cost: float, on: Resources, norms: Array | None = None) -> None:
        self.X, self.origin, self.cost, self.terms = _read_only(X), origin, cost, X.shape[1]
        self.norms = _measured(self.X, origin, on)[0] if norms is None else norms
        self.run = min(self.terms, RUN)
        self._kept: dict[type, Array] = {}

    def like(self, X: Matrix, on: Resources) -> "DensePoints":
        return DensePoints(dense(X), self.origin, self.cost, on)

    def keep_columns(self, dtype: type, on: Resources) -> None:
        """Convert all the examples once. From now on they must be asked for in consecutive runs."""
        if dtype not in self._kept:
            self._kept[dtype] = self.columns(np.arange(len(self.norms)), dtype, on)

    def columns(self, index: Array, dtype: type, on: Resources) -> Array:
        if dtype in self._kept and len(index):
            return self._kept[dtype][index[0] : index[-1] + 1]
        entries, kind, given = self._form(dtype)
        values: Array = (np.zeros if dtype is NARROW else np.empty)((len(index), entries), kind)
        loop = partial(packing.gather, *given, index, values)
        on.share(loop, len(index), len(index) * self.terms * SCANNING_COST)
        return values

    def panels(self, index: Array, dtype: type, on: Resources) -> Panels:
        strips = 1 + (self.terms > NEAR_ATTRIBUTES and len(index) > 8 * STRIP)
        entries, kind, given = self._form(dtype)
        values, norms = _empty_panels(self.norms[index], entries, strips, kind)
        loop = partial(packing.pack_dense, *given, index, values)
        on.share(loop, len(values), len(index) * self.terms * PACKING_COST)
        return Panels(values, norms, None)

    @cached_property
    def unit(self) -> float:
        """The step between narrow values. The longest example fits 16 bits, so no dot product overflows 32."""
        return math.sqrt(self.norms.max()) / NARROW_LENGTH or 1.0

    def _form(self, dtype: type) -> tuple[int, type, tuple[Array, Array, float | None]]:
        """Return an example's number of entries in some precision, their type, and what `gather` makes them from."""
        if dtype is NARROW:
            return -(-self.terms // 2), np.int32, (self.X, self.origin, self.unit)
        return self.terms, dtype, (self.X, self.origin, None)


class LatticePoints(DensePoints):
    """Examples whose attributes are whole numbers of one unit, such as pixels. Their narrow products are exact."""

    def __init__(self, X: Array, others: "Points", unit: float, cost: float, on: Resources) -> None:
        super().__init__(X, others.origin, cost, on, others.norms)
        self.unit = unit
        self._narrow = _read_only(super().columns(np.arange(len(X)), NARROW, on))

    def columns(self, index: Array, dtype: type, on: Resources) -> Array:
        return super().columns(index, dtype, on) if dtype is np.float64 else self._narrow.take(index, axis=0)

    def _form(self, dtype: type) -> tuple[int, type, tuple[Array, Array, float | None]]:
        if dtype is not np.float32:
            return super()._form(dtype)
        return self._narrow.shape[1], np.int32, (self._narrow, np.zeros_like(self._narrow[0]), None)


class ListedPoints:
    """Example i has entries starts[i]:starts[i + 1], of frequent attributes up to splits[i] and then of rare ones."""

    depth = TILE

    def __init__(self, X: Matrix, origin: Array, cost: float, on: Resources, frequent: Array | None = None) -> None:
        if is_sparse(X):
            X = moved(X, origin)
            starts, places, values = X.indptr.astype(np.int64), X.indices.astype(np.int32), X.data.astype(float)
            self.norms = packing.listed_norms(starts, values)
        else:
            X = _read_only(X)
            self.norms, counts = _measured(X, origin, on)
            starts = np.concatenate([[0], counts.cumsum()])
            places, values = np.empty(starts[-1], np.int32), np.empty(starts[-1])
            on.share(partial(packing.list_entries, X, origin, starts, places, values), len(X), X.size * PACKING_COST)
        splits = starts[1:]
        if len(origin) > FAR_ATTRIBUTES:
            if frequent is None:
                frequent = np.bincount(places, minlength=len(origin)) > FREQUENT * X.shape[0]
            ranks = np.where(frequent, frequent.cumsum(), (~frequent).cumsum()) - 1
            splits, places, values = packing.rare_last(starts, places, values, frequent, ranks)
        self.origin, self.cost, self.terms = origin, cost, max(starts[-1] / X.shape[0], 1)
        self.run = self.terms
        self.step = NEAR_ATTRIBUTES if _worth_slicing(self.terms, len(origin)) else None
        self._frequent, self._lists, self._values = frequent, (starts, splits, places), values
        self._rare = 0 if frequent is None else int(np.count_nonzero(~frequent))

    def like(self, X: Matrix, on: Resources) -> "ListedPoints":
        return ListedPoints(X, self.origin, self.cost, on, self._frequent)

    def columns(self, index: Array, dtype: type, on: Resources) -> tuple[Array, ...]:
        return (index, *self._entries(dtype))

    def panels(self, index: Array, dtype: type, on: Resources) -> Panels:
        strips = 1 + (len(index) > MANY_ROWS and len(self.origin) <= NEAR_ATTRIBUTES and self.terms <= FEW_ENTRIES)
        if self._rare:
            strips = RARE_STRIPS + int(self._rare / (POINTERS_PER_ENTRY * self.terms * STRIP))
        values, norms = _empty_panels(self.norms[index], len(self.origin) - self._rare, strips, dtype)
        lists = (*self._entries(dtype), index)
        on.share(partial(packing.pack_frequent, *lists, values), len(values), len(index) * self.terms * PACKING_COST)
        rare = packing.pack_rare(*lists, values, self._rare) if self._rare else None
        return Panels(values, norms, rare)

    def _entries(self, dtype: type) -> tuple[Array, ...]:
        return (*self._lists, self._single if dtype is np.float32 else self._values)

    @cached_property
    def _single(self) -> Array:
        return self._values.astype(np.float32)


Points = DensePoints | ListedPoints


def prepare(kernel: FormulaKernel, X: Matrix, on: Resources, narrows: bool = False) -> Points:
    """Lay out the examples in whichever way is faster, whatever form they came in. Dense ones may be `NARROW`."""
    X, width = kernel.stretch(X), X.shape[1]
    origin = centre(X) if kernel.type.stationary else np.zeros(width)
    if kernel.type.by_attribute:
        return DensePoints(X, origin, FORMULA_COST + width * ATTRIBUTE_COST, on)
    some = some_rows(X)
    entries = (some.nnz if is_sparse(X) else np.count_nonzero(some != origin)) / some.shape[0]
    each = NEAR_COST if width <= NEAR_ATTRIBUTES else SLICED_COST if _worth_slicing(entries, width) else FAR_COST
    listing = LIST_COST + entries * each
    if listing <= width * DENSE_COST / (1 + (narrows and suits_narrowing(kernel, width))):
        return ListedPoints(X, origin, FORMULA_COST + listing, on)
    return DensePoints(dense(X), origin, FORMULA_COST + width * DENSE_COST, on)


def suits_narrowing(kernel: FormulaKernel, width: int) -> bool:
    """Tell whether rounding dense examples to 16 bits gains time, with a bound that `accuracy` can give."""
    return kernel.is_radial and width >= WORTH_NARROWING


def on_lattice(kernel: FormulaKernel, X: Matrix, points: Points, on: Resources) -> Points:
    """Return the same examples as `LatticePoints`, if they are such and that is faster."""
    cost = FORMULA_COST + X.shape[1] * DENSE_COST / 2
    if kernel.type.by_attribute or X.shape[1] < WORTH_NARROWING or cost >= points.cost:
        return points
    X, longest = kernel.stretch(X), math.sqrt(points.norms.max())
    some = np.abs(dense(some_rows(X)) - points.origin)
    least, greatest = some[some > 0].min(initial=math.inf), some.max()
    if not 0 < longest / least < NARROW_LENGTH:
        return points
    unit = float(greatest / np.rint(greatest / least))  # which has more true digits than the least
    if np.abs(some / unit - np.rint(some / unit)).max() > NEARLY_WHOLE:
        return points
    strays, X, usual = np.empty(X.shape[0], np.int64), _read_only(dense(X)), longest / unit / math.sqrt(X.shape[1])
    on.share(partial(packing.off_lattice, X, points.origin, unit, usual, strays), len(X), X.size * SCANNING_COST)
    return points if strays.any() else LatticePoints(X, points, unit, cost, on)


def _worth_slicing(entries: float, width: int) -> bool:
    return 3 * NEAR_ATTRIBUTES < width <= FAR_ATTRIBUTES and entries > ENTRIES_PER_SLICE * width / NEAR_ATTRIBUTES


def _measured(X: Array, origin: Array, on: Resources) -> tuple[Array, Array]:
    """Return each example's squared distance from the origin, and its number of entries."""
    norms, counts = np.empty(len(X)), np.empty(len(X), np.int64)
    on.share(partial(packing.measure, X, origin, norms, counts), len(X), X.size * SCANNING_COST)
    return norms, counts


def _read_only(X: Array) -> Array:
    """Return a read-only view, so that one compiled version serves every caller's arrays."""
    view = np.ascontiguousarray(X).view()
    view.flags.writeable = False
    return view


def _empty_panels(norms: Array, attributes: int, strips: int, dtype: type) -> tuple[Array, Array]:
    """Allocate equal panels up to so many strips wide, and their norms. Packing must write every entry."""
    count = -(-len(norms) // (strips * STRIP))
    width = -(-len(norms) // (count * STRIP)) * STRIP
    count = -(-len(norms) // width)
    padded = aligned(np.zeros, (count, width), np.float64 if dtype is np.float64 else np.float32)
    padded.ravel()[: len(norms)] = norms
    return aligned(np.empty, (count, attributes, width), dtype), padded
