"""The examples as the linear solvers see them: a choice of rows of one matrix, made without copying them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rhulsv.arrays import Array, Matrix, is_sparse
from rhulsv.runtime.hardware import CALL_WORK, ENTRY_COST, LONGEST_TASK, ROW_WORK, SHORTEST_TASK, SPARSE_WORK
from rhulsv.runtime.resources import Resources, tasks_for
from rhulsv.solvers.linear import loops

SMALL_WORK = SHORTEST_TASK / ENTRY_COST  # entries; fewer are not worth a thread, or a change of layout
WORTH_HALVING = 8  # a sum of outer products must be this many times the cost of a second thread and its matrix
TOO_NARROW_FOR_BLAS = 10  # attributes
ROWS_FOR_FILL = 300
NEARLY_FULL = 2 / 3  # of the cells; the dense form then takes less memory, and far less time
BLOCK_CELLS = 2**15  # of dense rows, copied for BLAS at a time
BLOCK_ROWS = 256  # at least, or BLAS would wait for the matrix to come from memory


class Rows(Protocol):
    """All that Newton's method and the certificate need of the examples. `RowSelection` describes each part."""

    @property
    def width(self) -> int: ...

    @property
    def norms(self) -> Array: ...

    @property
    def work(self) -> float: ...

    def __len__(self) -> int: ...

    def take(self, subset: Array | slice) -> "Rows": ...

    def matrix(self) -> Matrix: ...

    def dot(self, weights: Array, on: Resources) -> Array: ...

    def add(self, factors: Array, total: Array) -> None: ...

    def exact_sum(self, factors: Array) -> Array: ...

    def add_outer_products(self, factors: Array, matrix: Array, on: Resources) -> None: ...


@dataclass(slots=True)
class RowSelection:
    """Some rows of a dense or sparse matrix, with the products that the linear solvers take of them."""

    X: Matrix
    entries: loops.Entries
    index: Array
    """The chosen rows of X. One may be chosen twice."""
    norms: Array
    """The squared lengths of the chosen rows."""
    width: int
    length: float
    """The work of reading one row, in entries."""
    transposed: list[tuple[Array, "RowSelection"]]
    """The last choice whose `columns` were asked for, with them. All choices from one matrix share this list."""

    @classmethod
    def of(cls, X: Matrix) -> "RowSelection":
        """Select all rows of X. It is used as it is, unless it is dense and mostly zeros, or sparse and nearly full."""
        X, (count, width) = _filled_if_smaller(X) if is_sparse(X) else _compressed_if_faster(X), X.shape
        if is_sparse(X):
            starts, attributes, values = X.indptr, X.indices.astype(np.int32, copy=False), X.data
        else:
            starts, attributes, values = width * np.arange(count + 1), np.empty(0, np.int32), X.reshape(-1)
        entries = loops.Entries(starts.astype(np.uint64), attributes.view(np.uint32), values.view())
        for part in entries:
            part.flags.writeable = False  # one compiled version then serves callers' read-only arrays too
        length = len(values) / max(count, 1) + ROW_WORK
        rows = cls(X, entries, np.arange(count, dtype=np.uint64), np.empty(count), width, length, [])
        for span in rows._tasks():
            loops.squared_norms(entries, rows.index[span], rows.norms[span])
        return rows

    def __len__(self) -> int:
        return len(self.index)

    @property
    def work(self) -> float:
        """The work of a pass over the rows, with the Python around it."""
        return len(self.index) * self.length + CALL_WORK

    def take(self, subset: Array | slice) -> "RowSelection":
        index, norms = self.index[subset], self.norms[subset]
        return RowSelection(self.X, self.entries, index, norms, self.width, self.length, self.transposed)

    def columns(self) -> "RowSelection":
        """Return the columns of the chosen rows, as rows. The machines of each class against the rest share them."""
        for index, columns in self.transposed[:]:
            if np.array_equal(index, self.index):
                return columns
        X = self.matrix().T
        columns = RowSelection.of(X.tocsr() if is_sparse(X) else np.ascontiguousarray(X))
        self.transposed[:] = [(self.index, columns)]
        return columns

    def scaled(self, factors: Array, constant: float) -> "RowSelection":
        """Return these rows and then a constant one, with each attribute times its factor, in sparse form."""
        from scipy.sparse import csr_array

        last = np.flatnonzero(constant * factors != 0)
        room = int((self.entries.starts[self.index + loops.ONE] - self.entries.starts[self.index]).sum()) + len(last)
        starts, attributes, values = np.zeros(len(self) + 2, np.int64), np.empty(room + 1, np.int32), np.empty(room + 1)
        loops.scale_entries(self.entries, self.index, factors, (starts, attributes, values))
        starts[-1] = end = starts[-2] + len(last)
        attributes[starts[-2] : end], values[starts[-2] : end] = last, constant * factors[last]
        starts = starts.astype(np.int32) if end < 2**31 else starts
        return RowSelection.of(csr_array((values[:end], attributes[:end], starts), (len(self) + 1, self.width)))

    def matrix(self) -> Matrix:
        """Return a copy of the chosen rows."""
        return self.X[self.index.view(np.int64)].astype(float, copy=False)

    def dot(self, weights: Array, on: Resources) -> Array:
        """Multiply each row by the weights."""
        results = np.empty(len(self.index))

        def loop(first: int, last: int) -> None:
            loops.products(self.entries, self.index[first:last], weights, results[first:last])

        on.share(loop, len(results), len(results) * self.length * ENTRY_COST)
        return results

    def add(self, factors: Array, total: Array) -> None:
        """Add each row, times its factor, to the total."""
        self._accumulate(loops.combine, factors, total)

    def add_hessian_product(self, slopes: Array, vector: Array, shifts: Array, total: Array) -> None:
        """Do as `loops.hessian_product`."""
        for span in self._tasks(2):
            loops.hessian_product(self.entries, self.index[span], slopes[span], vector, shifts[span], total)

    def exact_sum(self, factors: Array) -> Array:
        """Return the sum of the rows times their factors, with no rounding but that of the products."""
        total = np.zeros((self.width, 2))
        self._accumulate(loops.combine_exactly, factors, total)
        return total[:, 0].copy()

    def add_outer_products(self, factors: Array, matrix: Array, on: Resources) -> None:
        """Add each row's outer product, times its factor, to the lower triangle, and the row to the last line."""
        if len(self) * self.length**2 < WORTH_HALVING * (SMALL_WORK + matrix.size):
            self._add_outer_products(factors, matrix)
            return
        other, middle = np.zeros_like(matrix), len(self) // 2  # halves, whatever the threads, keep the digits the same
        halves = [(slice(middle), matrix), (slice(middle, None), other)]
        on.map(lambda half: self.take(half[0])._add_outer_products(factors[half[0]], half[1]), halves)
        matrix += other

    def _add_outer_products(self, factors: Array, matrix: Array) -> None:
        if is_sparse(self.X) or self.width <= TOO_NARROW_FOR_BLAS:
            self._accumulate(loops.add_outer_products, factors, matrix, self.length)
            return
        step = max(BLOCK_CELLS // self.width, BLOCK_ROWS)
        for first in range(0, len(self), step):
            block = self.X.take(self.index[first : first + step].view(np.int64), axis=0)
            own = factors[first : first + step]
            scaled = np.sqrt(np.abs(own))[:, None] * block  # BLAS computes only half of a matrix times its transpose
            matrix[: self.width, : self.width] += scaled.T @ (
                scaled if own.min() >= 0 else np.sign(own)[:, None] * scaled
            )
            matrix[-1, : self.width] += own @ block

    def _tasks(self, passes: float = 1) -> list[slice]:
        """Cut the rows into runs for one thread, between which Ctrl-C is heard."""
        nanoseconds = len(self) * self.length * passes * ENTRY_COST
        return tasks_for(len(self), nanoseconds, 1) if nanoseconds > LONGEST_TASK else [slice(None)]

    def _accumulate(self, loop: Callable[..., None], factors: Array, total: Array, passes: float = 1) -> None:
        for span in self._tasks(passes):
            loop(self.entries, self.index[span], factors[span], total)


def _filled_if_smaller(X: Matrix) -> Matrix:
    """Convert a sparse matrix that has few zeros, as one from a LIBSVM file often does, to dense form."""
    return X.toarray() if X.nnz >= max(NEARLY_FULL * X.shape[0] * X.shape[1], SMALL_WORK) else X


def _compressed_if_faster(X: Array) -> Matrix:
    """Convert a matrix that is mostly zeros to sparse form. SciPy's own conversion would take longer than training."""
    (count, width), some = X.shape, X[:: 1 + len(X) // ROWS_FOR_FILL]
    if X.size < SMALL_WORK or SPARSE_WORK * np.count_nonzero(some) / len(some) + ROW_WORK > width:
        return X
    from scipy.sparse import csr_array  # here, since kernel machines on dense data would wait for it in vain

    X, tasks = X.view(), tasks_for(count, X.size * ENTRY_COST, 1)
    X.flags.writeable = False
    starts = np.zeros(count + 1, np.int64)
    for task in tasks:
        loops.count_entries(X[task], starts[task.start :])
    attributes, values = np.empty(starts[-1] + 1, np.int32), np.empty(starts[-1] + 1)
    for task in tasks:
        loops.compress(X[task], starts[task.start], attributes, values)
    return csr_array((values[:-1], attributes[:-1], starts.astype(np.int32 if X.size < 2**31 else np.int64)), X.shape)
