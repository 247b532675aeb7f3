"""A kernel machine whose decision function lies in the span of a few examples, the landmarks, as a linear machine.

With K(L, L) = R'R, a row's features are z = K(x, L) R^-1. Weights w then give the function K(x, L) R^-1 w, whose norm
in the kernel's space is that of w. The features of many rows are never held: their kernel values are computed a block
at a time, and R^-1 is applied to the short side of each product.

C. K. I. Williams and M. Seeger, "Using the Nystroem method to speed up kernel machines", NIPS 13, 2001.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from rhulsv.arrays import Array, Matrix
from rhulsv.kernels.kernel import Kernel, Stored
from rhulsv.kernels.rectangles import Rectangle, rectangle_of
from rhulsv.runtime.hardware import CALL_WORK, ROW_WORK
from rhulsv.runtime.resources import Resources
from rhulsv.solvers.linear.rows import Rows, RowSelection

DEPENDENT = 1e-10  # of the largest kernel value: a landmark whose squared distance from the others' span is less goes
WELL_CONDITIONED = 1e7  # up to this condition of K(L, L), sums of outer products keep their digits without R^-1
BLOCK_VALUES, FEWEST_ROWS, MOST_ROWS = 2**19, 512, 4096  # in one block
BLOCKS_PER_TASK = 8
DIAGONAL_ROWS = 64  # at a time
TIMED_ROWS, LAST_PASSES = 2**14, 3
MOST_HELD = 2**28  # bytes of features, whatever memory there is


def matrix_of(kernel: Kernel, X: Matrix, rows: Array) -> Array:
    """Return the kernel matrix of some rows of X, in float64."""
    with np.errstate(all="ignore"):
        K = rectangle_of(kernel, kernel.stored(X, rows))(X[rows])
    if not np.isfinite(K).all():
        raise kernel.overflow()
    return K


@dataclass(frozen=True)
class Basis:
    """An orthonormal basis of the span of some landmarks."""

    kernel: Kernel
    kept: Array
    """The landmarks, as rows of the matrix that they were taken from. Those that add nothing to the span are gone."""
    vectors: Stored
    inverse: Array
    """R^-1, which takes weights to the landmarks' coefficients."""
    largest: float
    """The largest kernel value among the landmarks."""
    transform: Callable[[Matrix], Matrix] | None = None
    """What takes a block of rows to the form that the kernel sees, if they are not held in it."""

    @classmethod
    def of(cls, kernel: Kernel, X: Matrix, rows: Array) -> "Basis":
        """Return the basis of some rows of X, by Cholesky's method with pivots."""
        K = matrix_of(kernel, X, rows)
        if (largest := float(K.diagonal().max())) <= 0:  # the span holds nothing but zero
            kept, inverse = rows[:1], np.zeros((1, 1))
        else:
            R, pivots, rank, _ = lapack.dpstrf(K, DEPENDENT * largest)
            kept, inverse = rows[pivots[:rank] - 1], np.triu(lapack.dtrtri(R[:rank, :rank])[0])
        return cls(kernel, kept, kernel.stored(X, kept), inverse, largest)

    def values(self, X: Matrix) -> Array:
        """Return the kernel values of the landmarks against some rows."""
        return self._rectangle(self.transform(X) if self.transform else X)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _rectangle(self) -> Rectangle:
        return rectangle_of(self.kernel, self.vectors)

    def rows(self, X: Matrix, index: Array, resources: Resources, memory: float) -> Rows:
        """Return the features of some rows of X, which are held only if they are few and fit in so many bytes."""
        rows = LandmarkRows(self, X, index, self._diagonal(X, index), resources)
        if not np.isfinite(rows.norms).all():
            raise self.kernel.overflow()
        return RowSelection.of(rows.matrix()) if 8 * len(index) * rows.width <= min(memory, MOST_HELD) else rows

    @np.errstate(all="ignore")
    def _diagonal(self, X: Matrix, index: Array) -> Array:
        if self.kernel.type.stationary:
            return np.broadcast_to(self.largest, len(index))
        blocks = (index[first : first + DIAGONAL_ROWS] for first in range(0, len(index), DIAGONAL_ROWS))
        return np.concatenate([np.zeros(0), *(self._few_on_diagonal(X, rows) for rows in blocks)])

    def _few_on_diagonal(self, X: Matrix, rows: Array) -> Array:
        if self.transform:
            X, rows = self.transform(X[rows]), np.arange(len(rows))
        return self.kernel.between(X, rows, self.kernel.stored(X, rows)).diagonal().copy()


@dataclass(frozen=True)
class LandmarkRows:
    """The features of some rows of X, with the products of `Rows`. The number of threads changes no digit."""

    basis: Basis
    X: Matrix
    index: Array
    norms: Array
    """Each row's kernel value with itself, which its features' squared length cannot exceed."""
    resources: Resources

    def __len__(self) -> int:
        return len(self.index)

    @property
    def width(self) -> int:
        return len(self.basis.kept)

    @property
    def work(self) -> float:
        return len(self) * (self.width + ROW_WORK) + CALL_WORK

    def take(self, subset: Array | slice) -> "LandmarkRows":
        return replace(self, index=self.index[subset], norms=self.norms[subset])

    def matrix(self) -> Array:
        features = np.empty((len(self), self.width))
        self._each_block(lambda K, span: np.matmul(K.T, self.basis.inverse, out=features[span]))
        return features

    def dot(self, weights: Array, on: Resources) -> Array:
        """A row that is chosen twice, as in regression, is computed once."""
        half, coefficients = len(self) // 2, self.basis.inverse @ weights[: self.width]
        if half and np.array_equal(self.index[:half], self.index[half:]):
            return np.tile(self.take(slice(half)).dot(weights, on), 2)
        results = np.empty(len(self))
        self._each_block(lambda K, span: np.matmul(coefficients, K, out=results[span]))
        return results

    def add(self, factors: Array, total: Array) -> None:
        total[: self.width] += self.exact_sum(factors)

    def exact_sum(self, factors: Array) -> Array:
        """Sums within blocks, and then of blocks, gather hardly more rounding than their products have."""
        used = np.flatnonzero(factors)
        own = factors[used]
        return self.take(used)._summed(lambda K, span: K @ own[span], (self.width,)) @ self.basis.inverse

    def add_outer_products(self, factors: Array, matrix: Array, on: Resources) -> None:
        """Once the time is up, the rest are left out, since no step will be taken."""
        width, inverse = self.width, self.basis.inverse
        by_rows = len(self) < 2 * width or self.basis.largest * np.vdot(inverse, inverse) > WELL_CONDITIONED
        for sign in 1, -1:
            used = np.flatnonzero(sign * factors > 0)
            roots = np.sqrt(sign * factors[used])

            def products(K: Array, span: slice, roots: Array = roots) -> Array:
                scaled = np.empty((width + 1, K.shape[1]))  # a matrix times its own transpose takes half the work
                np.multiply(inverse.T @ K if by_rows else K, roots[span], out=scaled[:width])
                scaled[width] = roots[span]
                return scaled @ scaled.T

            if len(used):
                sums = sign * self.take(used)._summed(products, (width + 1, width + 1), on)[:, :width]
                sums = sums if by_rows else sums @ inverse
                matrix[:width, :width] += sums[:width] if by_rows else inverse.T @ sums[:width]
                matrix[-1, :width] += sums[width]

    def sparing(self, resources: Resources) -> Resources:
        """Return resources whose time is up early enough for the passes that end a solve."""
        if resources.seconds_left == math.inf:
            return resources
        started, some = time.monotonic(), self.take(slice(TIMED_ROWS))
        some.dot(np.zeros(self.width), resources)
        reserved = LAST_PASSES * (time.monotonic() - started) * len(self) / len(some)
        return Resources(resources.threads, resources.memory_mb, resources.seconds_left - reserved)

    def _tasks(self) -> list[list[slice]]:
        step = min(max(BLOCK_VALUES // self.width // FEWEST_ROWS, 1) * FEWEST_ROWS, MOST_ROWS)
        spans = [slice(first, first + step) for first in range(0, len(self), step)]
        return [spans[first : first + BLOCKS_PER_TASK] for first in range(0, len(spans), BLOCKS_PER_TASK)]

    def _values(self, span: slice) -> Array:
        return self.basis.values(self.X[self.index[span]])

    def _each_block(self, use: Callable[[Array, slice], object]) -> None:
        self.resources.map(lambda spans: [use(self._values(span), span) for span in spans], self._tasks())

    def _summed(
        self, term: Callable[[Array, slice], Array], shape: tuple[int, ...], on: Resources | None = None
    ) -> Array:
        """Add up a term for each block. Only a few tasks' sums wait at a time, since each may be a large matrix."""

        def of_task(spans: list[slice]) -> Array:
            total = np.zeros(shape)
            for span in spans:
                if on is None or on.seconds_left > 0:
                    total += term(self._values(span), span)
            return total

        total, tasks = np.zeros(shape), self._tasks()
        at_once = self.resources.threads * (1 + 4 * BLOCK_VALUES // total.size)
        for first in range(0, len(tasks), at_once):
            for each in self.resources.map(of_task, tasks[first : first + at_once]):
                total += each
        return total
