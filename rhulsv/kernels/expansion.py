"""The kernel operator of prediction: K[new rows, support vectors] @ coefficients, never held whole."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix, dense, is_sparse, sparse
from rhulsv.kernels.kernel import BlendKernel, FormulaKernel, Kernel, Stored
from rhulsv.kernels.structured import TermKernel
from rhulsv.runtime.hardware import ATTRIBUTE_WORK, FORMULA_WORK, WORTH_CALLING, WORTH_LOADING, WORTH_WAITING
from rhulsv.runtime.limits import ONE_JOB
from rhulsv.runtime.resources import Resources, even_slices, serial_blas

NUMPY_VALUES = 2**14  # in one block
DEEP_PRODUCT = 800  # attributes; up to here, the more there are, the more rows BLAS needs to reach its speed
ROWS_PER_TASK = 4096  # roughly; the tasks are even in number, and do not depend on the threads
CELLS_PER_TASK, FEWEST_ROWS = 2**19, 512  # wide rows come fewer at a time, to stay in the cache between passes
THREADED_WORK = 5e5  # BLAS keeps a smaller product to one thread by itself
THIN = 4  # rows
NARROW_ERROR = 0.15  # of a margin; with more, too many rows would be close calls
CAUTION = 4  # in training, errors that all rows share cancel; here they do not, and close calls are cheap
SMALL_WEIGHTS = 2**23  # this many are quick to form and faster to use, however few the support vectors


def expansion_of(kernel: Kernel, vectors: Stored, coefficients: Array, counts: Array, is_warm: bool) -> "Expansion":
    """Return the fastest operator for this kind of kernel. It `is_warm` if training has loaded the compiled loops."""
    if isinstance(kernel, BlendKernel):
        return SummedExpansion(kernel, vectors, coefficients, counts, is_warm)
    if isinstance(kernel, TermKernel) and len(coefficients):
        return TermExpansion(kernel, vectors, coefficients, counts)
    if not isinstance(kernel, FormulaKernel) or not len(coefficients):
        return Expansion(kernel, vectors, coefficients, counts)
    weights = len(counts) * coefficients.shape[1] * vectors.shape[1]
    if kernel.name == "linear" and weights <= max(vectors.size, vectors.shape[1], SMALL_WEIGHTS):
        return LinearExpansion(kernel, vectors, coefficients, counts)
    return FormulaExpansion(kernel, vectors, coefficients, counts, is_warm)


class Expansion:
    """The support vectors come in consecutive runs, of the sizes in `counts`, and each run is summed on its own.

    This class serves any kind of kernel through its NumPy values.
    """

    def __init__(self, kernel: Kernel, vectors: Stored, coefficients: Array, counts: Array) -> None:
        self.kernel, self.vectors, self.coefficients, self.counts = kernel, vectors, coefficients, counts
        self.runs = [slice(*ends) for ends in pairwise([0, *np.cumsum(counts).tolist()])]

    def exact(self, X: Matrix, resources: Resources) -> Array:
        """Return the sums in float64, of shape (runs, columns of coefficients, rows)."""
        sums = np.zeros((len(self.runs), self.coefficients.shape[1], X.shape[0]))
        if not len(self.coefficients):
            return sums
        step = 16 + NUMPY_VALUES // len(self.coefficients) + min(X.shape[1], DEEP_PRODUCT) // 8
        for first in range(0, X.shape[0], step):
            values = self.values(X[first : first + step] if X.shape[0] > step else X).T
            for number, run in enumerate(self.runs):
                sums[number, :, first : first + step] = self.coefficients[run].T @ values[run]
        return sums

    def rough(self, X: Matrix, resources: Resources) -> tuple[Array, Array]:
        """Return the sums as fast as they can be had, and a bound on the error of each (run, column)."""
        return self.exact(X, resources), np.zeros((len(self.runs), self.coefficients.shape[1]))

    def values(self, X: Matrix) -> Array:
        """Return the kernel values themselves, of shape (rows, support vectors), by NumPy."""
        return self._against(X)

    @cached_property
    def _against(self) -> Any:
        return self.kernel.against(self.vectors)


class LinearExpansion(Expansion):
    """With the linear kernel each sum is one product with a vector of weights."""

    def exact(self, X: Matrix, resources: Resources) -> Array:
        return (X @ self._weights).T.reshape(len(self.runs), self.coefficients.shape[1], -1)

    @cached_property
    def _weights(self) -> Array:
        return np.hstack([self.vectors[run].T @ self.coefficients[run] for run in self.runs])


class SummedExpansion(Expansion):
    """Each kernel of a sum has an operator of its own."""

    kernel: BlendKernel

    def __init__(self, kernel: BlendKernel, vectors: Matrix, coefficients: Array, counts: Array, is_warm: bool) -> None:
        super().__init__(kernel, vectors, coefficients, counts)
        self._terms = [expansion_of(*term, coefficients, counts, is_warm) for term in kernel.terms(vectors)]

    def exact(self, X: Matrix, resources: Resources) -> Array:
        return np.sum([term.exact(view, resources) for term, view in self._with_views(X)], axis=0)

    def rough(self, X: Matrix, resources: Resources) -> tuple[Array, Array]:
        sums, errors = zip(*(term.rough(view, resources) for term, view in self._with_views(X)), strict=True)
        return np.sum(sums, axis=0), np.sum(errors, axis=0)

    def _with_views(self, X: Matrix) -> list[tuple[Expansion, Matrix]]:
        return [(term, view) for term, (_, view) in zip(self._terms, self.kernel.terms(X), strict=True)]


class TermExpansion(Expansion):
    """Each term of a kernel on sequences, graphs or objects makes the sums in its own way."""

    kernel: TermKernel

    def exact(self, X: Matrix, resources: Resources) -> Array:
        sums = np.zeros((len(self.runs), self.coefficients.shape[1], X.shape[0]))
        if X.shape[0]:
            terms, rows, columns = self.kernel.joined(X, self.vectors)
            for run, total in zip(self.runs, sums, strict=True):
                for term in terms if len(columns[run]) else ():
                    total += term.sums(rows, columns[run], self.coefficients[run], resources)
        return sums


class FormulaExpansion(Expansion):
    """Large jobs go through the compiled tile loops. Small ones stay with NumPy, and need not load those."""

    kernel: FormulaKernel

    def __init__(
        self, kernel: FormulaKernel, vectors: Matrix, coefficients: Array, counts: Array, is_warm: bool = False
    ) -> None:
        super().__init__(kernel, vectors, coefficients, counts)
        self._work_before_loading = 0.0 if is_warm else WORTH_LOADING

    def exact(self, X: Matrix, resources: Resources) -> Array:
        """The way of computing does not depend on what came before, so the same call gives the same digits."""
        if self._work(X) < self._least_exact_work() or self._is_too_thin(X):
            # BLAS's own threads gain nothing on such blocks, and on a busy computer they wait for one another.
            with nullcontext() if ONE_JOB.is_set() or self._work(X) < THREADED_WORK else serial_blas():
                return super().exact(X, resources)
        return self._compiled(X, np.float64, resources)[0]

    def rough(self, X: Matrix, resources: Resources) -> tuple[Array, Array]:
        """The loops are loaded once NumPy has spent as long on this machine as loading them takes."""
        self._work_before_loading -= (work := self._work(X))
        if work < WORTH_CALLING or self._work_before_loading > 0 or self._is_too_thin(X):
            return super().rough(X, resources)
        return self._compiled(X, np.float32, resources)

    def _least_exact_work(self) -> float:
        return WORTH_LOADING if ONE_JOB.is_set() else WORTH_WAITING

    def _is_too_thin(self, X: Matrix) -> bool:
        """Tell whether the rows would fill so little of a panel that one matrix product is faster."""
        return X.shape[0] < THIN and not (is_sparse(self.vectors) or self.kernel.type.by_attribute)

    def _work(self, X: Matrix) -> float:
        count, width = self.vectors.shape
        terms = width * ATTRIBUTE_WORK if self.kernel.type.by_attribute else width
        if is_sparse(self.vectors) and not self.kernel.type.by_attribute:
            terms = ATTRIBUTE_WORK * self.vectors.nnz / count
        return X.shape[0] * count * (terms + FORMULA_WORK)

    def values(self, X: Matrix) -> Array:
        return self._against(sparse(X) if is_sparse(self.vectors) else dense(X))

    @cached_property
    def _order(self) -> Array:
        """Each run is shuffled, or the running sums would grow large and lose digits before they cancel."""
        random = np.random.default_rng(0)
        return np.concatenate([run.start + random.permutation(run.stop - run.start) for run in self.runs])

    @cached_property
    def _points(self) -> Any:
        from rhulsv.kernels.points import prepare

        return prepare(self.kernel, self.vectors[self._order], Resources(threads=1))

    @cached_property
    def _rough_points(self) -> Any:
        """The support vectors for float32 sums, in which dense products are narrow and so repay more zeros."""
        from rhulsv.kernels.points import ListedPoints, prepare

        if not isinstance(self._points, ListedPoints) or self._pruning:
            return self._points
        return prepare(self.kernel, self.vectors[self._order], Resources(threads=1), narrows=True)

    @cached_property
    def _copies(self) -> int:
        from rhulsv.kernels.accuracy import duplicates, most_copies

        return most_copies(duplicates(self.vectors, self._points.norms))

    @cached_property
    def _pruning(self) -> Any:
        from rhulsv.kernels.pruning import pruning_of

        return pruning_of(self.kernel, self._points, Resources(threads=1))

    def _prunes(self, rows: int) -> bool:
        return rows >= ROWS_PER_TASK and self._pruning is not None

    def _source(self, rows: Any, columns: Any) -> Any:
        from rhulsv.kernels.pruning import SpatialOrder
        from rhulsv.kernels.sources import Computed, Pruned

        if self._prunes(len(rows.norms)):
            return Pruned(self.kernel, SpatialOrder(rows, Resources(threads=1)), columns, self._pruning)
        return Computed(self.kernel, rows, columns)

    def _compiled(self, X: Matrix, dtype: type, resources: Resources) -> tuple[Array, Array]:
        """Each thread lays out its own rows, which with few support vectors is half the work.

        Where blocks are skipped the rows stay together, since the more there are, the smaller their boxes.
        """
        tasks = max(X.shape[0] / ROWS_PER_TASK, min(X.size / CELLS_PER_TASK, X.shape[0] / FEWEST_ROWS))
        count = 1 if self._prunes(X.shape[0]) else 2 * round(tasks / 2) or 1
        points = self._rough_points if dtype is np.float32 else self._points
        task = partial(self._compiled_rows, points=points, dtype=dtype, resources=resources)
        sums, errors = zip(*resources.map(task, list(_cut(X, count))), strict=True)
        return np.concatenate(sums, axis=2), np.max(errors, axis=0)

    def _compiled_rows(self, X: Matrix, points: Any, dtype: type, resources: Resources) -> tuple[Array, Array]:
        source = self._source(points.like(self.kernel.stretch(X), resources), points)
        sums, columns = np.zeros((len(self.runs), self.coefficients.shape[1], X.shape[0])), np.arange(len(self._order))
        dtype, errors, drift = self._precision(source, dtype)
        packed = source.pack(np.arange(X.shape[0]), dtype, resources)
        if keep := getattr(points, "keep_columns", None):
            keep(dtype, resources)
        for run, total in zip(self.runs, sums, strict=True):
            source.sweep(packed, columns[run], self._shuffled[run], total, resources)
        return sums, errors + drift * np.maximum(sums.max(axis=2), -sums.min(axis=2)) if drift else errors

    def _precision(self, source: Any, dtype: type) -> tuple[type, Array, float]:
        """Choose the quickest precision that serves. Return it with the error in each sum, and their drift."""
        from rhulsv.kernels.accuracy import NARROW

        if dtype is np.float32:
            for each in (NARROW, dtype) if source.gains_by_narrowing else (dtype,):
                accuracy = source.accuracy(each)._replace(copies=self._copies)
                if np.isfinite(accuracy.rounding):
                    errors = CAUTION * accuracy.of_norms(*self._norms)
                    if each is dtype:
                        return each, errors, accuracy.drift
                    if (errors := errors + accuracy.of_narrow_row(self._norms[1])).mean() < NARROW_ERROR:
                        return each, errors, accuracy.drift * (CAUTION if len(self.runs) == 1 else 1)
        return np.float64, np.zeros((len(self.runs), self.coefficients.shape[1])), 0.0

    @cached_property
    def _shuffled(self) -> Array:
        return self.coefficients[self._order]

    @cached_property
    def _norms(self) -> list[Array]:
        """The Euclidean and the absolute norm of each run of each column of the coefficients."""
        return [np.array([np.linalg.norm(self.coefficients[run], p, axis=0) for run in self.runs]) for p in (2, 1)]


def _cut(X: Matrix, count: int) -> Iterator[Matrix]:
    if count <= 1:
        return iter([X])
    return (X[rows] for rows in even_slices(X.shape[0], count))
