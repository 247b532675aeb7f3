"""Where kernel values come from: a formula through the tile loops, or a matrix or function of the user's."""

import math
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from rhulsv.arrays import EPSILON, Array, Matrix, dense
from rhulsv.compiling import array_code
from rhulsv.kernels.kernel import Kernel
from rhulsv.kernels.points import ListedPoints, Points, prepare
from rhulsv.kernels.stored import mirror
from rhulsv.kernels.tiles import sweep_for
from rhulsv.resources import Resources

MIRROR_COST = 0.7  # nanoseconds to copy a value across the diagonal
FLOAT32_RANGE = (1e-15, 1e15)  # sizes whose squares and sums neither overflow nor lose digits in float32
PROBES = np.linspace(-1, 1, 33)
LOOKUP_VALUES = 2**20  # asked of a user's matrix or function at a time


class Accuracy(NamedTuple):
    largest: float
    """No kernel value is larger than this in size."""
    rounding: float
    """How far a computed value may be from the true one."""
    epsilon: float = EPSILON
    """Of the precision in which values are summed."""
    drift: float = 0.0
    """A sum's further error, relative to its own size. Adding nearly equal terms rounds the same way every time."""
    relative: float = math.inf
    """A value's rounding relative to its own size, apart from `epsilon`. A decaying exponential has such a bound."""

    def of_sum(self, coefficients: Array) -> Any:
        """A generous bound on the rounding in a sum of coefficients times kernel values, for each column of them.

        The values' errors are independent and add like a random walk. Those of the summation may all fall one way.
        The terms must come in random order, and `drift` is to be added.
        """
        squares, sizes = _norms(coefficients)
        return 2 * self.rounding * squares**0.5 + self.epsilon / 4 * self.largest * sizes

    def of_exact_sums(self, coefficients: Array, sums: Array, squares: Array) -> Array:
        """The same for each of some sums that were added up in float64, given the sums of their terms' squares.

        Small kernel values then count for less. Equal ones still round the same way, by up to half an `epsilon`.
        """
        plain = self.of_sum(coefficients) + self.drift * np.abs(sums)
        if self.relative == math.inf:
            return plain
        length, terms = math.sqrt(coefficients @ coefficients), np.sqrt(squares)
        walk = self.epsilon * self.largest * length + self.relative * (terms + np.abs(sums))
        return np.minimum(plain, 2 * walk + self.epsilon / 2 * math.sqrt(len(coefficients)) * terms)


@array_code
def _norms(coefficients: Array) -> tuple[Any, Any]:
    return (coefficients * coefficients).sum(axis=0), np.abs(coefficients).sum(axis=0)


class Source(Protocol):
    kernel: Kernel
    size: int
    cost: float
    """Nanoseconds for one value."""

    def accuracy(self, dtype: type) -> Accuracy: ...

    def pack(self, rows: Array, dtype: type, on: Resources) -> Any:
        """Whatever `sweep` needs to know about these rows."""

    def sweep(
        self, packed: Any, columns: Array, coefficients: Array, sums: Array, slots: Array, store: Array, on: Resources
    ) -> None:
        """sums += coefficients.T @ K[columns, rows], and store[slots] = K[columns, rows] where slots >= 0."""

    def square(self, packed: Any, rows: Array, values: Array, on: Resources) -> None:
        """values = K[rows, rows]."""


def source_of(kernel: Kernel, X: Matrix, on: Resources) -> Source:
    """The kernel values among the rows of X."""
    if kernel.type.formula is None:
        return LookedUp(kernel, X)
    points = prepare(kernel, X, on)
    return Computed(kernel, points, points)


class Computed:
    def __init__(self, kernel: Kernel, rows: Points, columns: Points) -> None:
        self.kernel, self.rows, self.columns = kernel, rows, columns
        self.size, self.cost = len(rows.norms), columns.cost
        self._sweep = sweep_for(kernel.type, isinstance(columns, ListedPoints))
        self._accuracies: dict[type, Accuracy] = {}

    def pack(self, rows: Array, dtype: type, on: Resources) -> Any:
        return self.rows.panels(rows, dtype, on)

    def sweep(
        self, packed: Any, columns: Array, coefficients: Array, sums: Array, slots: Array, store: Array, on: Resources
    ) -> None:
        loop = partial(self._sweep, *self._operands(packed, columns, coefficients, on), sums, slots, store, False)
        on.share(loop, len(packed.values), sums.shape[1] * len(columns) * self.cost)

    def square(self, packed: Any, rows: Array, values: Array, on: Resources) -> None:
        size, halved = len(rows), self.cost > MIRROR_COST and len(packed.values) > 1
        operands = self._operands(packed, rows, np.empty((size, 0)), on)
        loop = partial(self._sweep, *operands, np.empty((0, size)), np.arange(size), values, halved)
        on.share(loop, len(packed.values), size * size * self.cost)
        if halved:
            on.share(partial(mirror, values), size, size * size / 2 * MIRROR_COST)

    def _operands(self, packed: Any, columns: Array, coefficients: Array, on: Resources) -> tuple[Any, ...]:
        real = packed.values.dtype.type
        return (
            self.columns.columns(columns, real, on),
            self.columns.norms[columns].astype(real),
            self.columns.depth,
            self.columns.step,
            *packed,
            tuple(map(real, self.kernel.arguments)),
            np.array(coefficients, real, order="C"),
        )

    def accuracy(self, dtype: type) -> Accuracy:
        if dtype not in self._accuracies:
            with np.errstate(all="ignore"):
                self._accuracies[dtype] = self._accuracy(dtype)
        return self._accuracies[dtype]

    def _accuracy(self, dtype: type) -> Accuracy:
        kind, arguments = self.kernel.type, self.kernel.arguments
        assert kind.formula is not None
        reach = max(self.rows.norms.max(), self.columns.norms.max())
        epsilon = float(np.finfo(dtype).eps)
        unit = epsilon * (1 + math.sqrt(self.columns.terms) / 4)
        if kind.by_attribute:
            # Rounding the attributes moves the total. A product over the attributes needs float64 for its range.
            largest = self._largest_on_diagonal
            spread = math.sqrt(reach * self.columns.terms) * math.prod(arguments)
            tame = dtype is np.float64 or kind.finish is not None
            rounding, relative = largest * unit * (4 + spread) if tame else math.inf, math.inf
        else:
            # Try the formula over all possible dot products, at the distance where kernels are steepest.
            dots, slip = reach * PROBES, unit * reach
            values = kind.formula(dots, 0 * dots, *arguments)
            nudged = kind.formula(dots + slip, 0 * dots + 2 * slip, *arguments)
            largest, errors = float(np.abs(values).max()), np.abs(nudged - values)
            size = 1.0 if kind.name == "sigmoid" else largest  # the compiled tanh is a difference from 1, however small
            rounding = float(errors.max()) + epsilon * size
            relative = float((errors / values).max()) if kind.stationary and self.kernel.definite else math.inf
        low, high = FLOAT32_RANGE
        if dtype is np.float32 and not (low < reach < high and low < largest < high):
            return Accuracy(largest, math.inf)
        shared = relative / 2 if relative < math.inf else 0.0  # rounding an example scales all of its values alike
        return Accuracy(largest, rounding, epsilon, epsilon * self.columns.depth / 8 + shared, relative)

    @cached_property
    def _largest_on_diagonal(self) -> float:
        sides: set[Any] = {self.rows, self.columns}
        return float(max(self.kernel.along(X, X).max() for X in (points.X.astype(float) for points in sides)))


class LookedUp:
    """Precomputed values, or those of a Python function."""

    def __init__(self, kernel: Kernel, X: Matrix) -> None:
        self.kernel, self.X, self.size = kernel, X, X.shape[0]
        self.cost = 20.0 if kernel.function else 2.0
        self._largest = 0.0

    def accuracy(self, dtype: type) -> Accuracy:
        """Of the values met so far, which are the only ones that any sum holds."""
        return Accuracy(self._largest, 0.0 if dtype is np.float64 else math.inf)

    def pack(self, rows: Array, dtype: type, on: Resources) -> Any:
        return self.X[rows] if self.kernel.function else rows

    def sweep(
        self, packed: Any, columns: Array, coefficients: Array, sums: Array, slots: Array, store: Array, on: Resources
    ) -> None:
        step = 1 + LOOKUP_VALUES // packed.shape[0]
        for first in range(0, len(columns), step):
            part = slice(first, first + step)
            if self.kernel.function:
                values = self.kernel.values(self.X[columns[part]], packed)
            else:
                values = dense(self.X[np.ix_(columns[part], packed)])
            self._largest = max(float(np.abs(values).max()), self._largest)
            if not math.isfinite(self._largest):
                raise self.kernel.overflow()
            sums += coefficients[part].T @ values
            if (kept := slots[part] >= 0).any():
                store[slots[part][kept]] = values[kept]

    def square(self, packed: Any, rows: Array, values: Array, on: Resources) -> None:
        size = len(rows)
        self.sweep(packed, rows, np.empty((size, 0)), np.empty((0, size)), np.arange(size), values, on)
