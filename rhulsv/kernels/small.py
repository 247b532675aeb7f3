"""The kernel values of a small problem, from NumPy. Compiling the tile loops would take far longer than the job.

Whether a problem is small depends on its sizes alone, so a job gives the same digits on every run.
"""

from functools import lru_cache, reduce
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix, dense, is_sparse
from rhulsv.kernels.accuracy import Accuracy, duplicates, of_formula, of_summed
from rhulsv.kernels.geometry import centre, squared_norms
from rhulsv.kernels.kernel import BlendKernel, FormulaKernel, Kernel
from rhulsv.parameters.kernels import Formula
from rhulsv.runtime.hardware import GATHER_COST, SMALL_BY_ATTRIBUTE, SMALL_PRODUCT, SMALL_ROWS
from rhulsv.runtime.resources import Resources

BLOCK_VALUES = 2**15  # at a time, so that a formula's temporary arrays stay in the processor's cache
ULPS = 2.5  # the error of NumPy's exp in float32
FLOOR = 1e-30  # is added to float32 values, since some processors are very slow on subnormal numbers


def is_small(kernel: Kernel, X: Matrix) -> bool:
    """Tell whether NumPy computes the kernel values among the rows of X."""
    rows, width = X.shape
    if not isinstance(kernel, FormulaKernel | BlendKernel) or rows > SMALL_ROWS:
        return False
    if isinstance(kernel, BlendKernel) or kernel.type.by_attribute:
        return bool(rows * rows * width <= SMALL_BY_ATTRIBUTE)
    return bool(rows * (rows + SMALL_ROWS * is_sparse(X)) * width <= SMALL_PRODUCT)  # sparse rows are made dense


def add_lines(store: Array, slots: Array, coefficients: Array, sums: Array, squares: Array | None = None) -> None:
    """Add coefficients @ store[slots] to the sums in float64, and the terms' squares to any `squares`."""
    step = 1 + BLOCK_VALUES // (2 * len(sums))
    for first in range(0, len(slots), step):
        lines = store.take(slots[first : first + step], 0).astype(float, copy=False)
        sums += (own := coefficients[first : first + step]) @ lines
        if squares is not None:
            squares += (own * own) @ np.square(lines, out=lines)


@lru_cache
def _takes_distance(formula: Formula, arguments: tuple[float, ...]) -> bool:
    return bool(np.isnan(formula(np.zeros(1), np.full(1, np.nan), *arguments))[0])


class _Formula:
    """One formula on a set of examples. It has the attributes of `accuracy.Summation`."""

    depth = 16  # sums are made in float64, but equal values share the error of NumPy's exp

    @np.errstate(over="ignore", invalid="ignore")  # such data are refused later
    def __init__(self, kernel: FormulaKernel, X: Matrix) -> None:
        X = np.asarray(dense(kernel.stretch(X)), float)
        self.kernel, self.X = kernel, X - centre(X) if kernel.type.stationary else X
        self.norms, self.terms = squared_norms(self.X), X.shape[1]
        self.run = self.terms

    def accuracy(self, dtype: type) -> Accuracy:
        diagonal = float(self.kernel.along(self.X, self.X).max()) if self.kernel.type.by_attribute else None
        accuracy = of_formula(self.kernel, dtype, self, self.norms.max(), diagonal)
        return accuracy._replace(epsilon=ULPS * accuracy.epsilon) if dtype is np.float32 else accuracy

    def factors(self, dtype: type) -> tuple[Array, Array]:
        """Return the examples as the left and as the right operand of `values`.

        For a stationary kernel they have two more attributes, with which their product is the squared distance.
        """
        if self.kernel.type.by_attribute:
            return (X := self.X.astype(dtype, order="F")), X
        left: Array = np.ones((len(self.X), self.terms + 2), dtype)
        left[:, :-2], left[:, -1] = self.X, self.norms
        if not self.kernel.type.stationary:
            return left, left
        right = -2 * left
        right[:, -2], right[:, -1] = self.norms, 1
        return left, right

    def values(self, left: Array, right: Array) -> Array:
        kernel, formula = self.kernel, self.kernel.type.formula
        assert formula is not None
        if kernel.type.by_attribute:
            return kernel.along(left[:, None], right)
        if kernel.type.stationary:
            dot, distance = None, left @ right.T
        else:
            dot = left[:, :-2] @ right[:, :-2].T
            if not _takes_distance(formula, kernel.arguments):
                return formula(dot, None, *kernel.arguments)
            distance = left[:, -1:] + right[:, -1] - 2 * dot
        return formula(dot, np.abs(distance, out=distance), *kernel.arguments)


class Small:
    """The `Source` of a formula, or of a sum of formulas, on few examples.

    The whole matrix is kept for folds and pairs where reading it is quicker than computing: if it is a single block,
    or if a formula takes the attributes one by one.
    """

    cost = GATHER_COST  # is hopeful, so that the problem is solved as one block and no compiled cache is used

    def __init__(self, kernel: Any, X: Matrix) -> None:
        self.kernel, self.size = kernel, X.shape[0]
        terms = kernel.terms(X) if isinstance(kernel, BlendKernel) else [(kernel, X)]
        self._terms = [_Formula(*term) for term in terms]
        self.duplicates = duplicates(self._terms[0].X, self._terms[0].norms)
        self.norms: Array | None = self._terms[0].norms
        self._is_kept = self.size**2 <= BLOCK_VALUES or any(term.kernel.type.by_attribute for term in self._terms)
        self._accuracies: dict[type, Accuracy] = {}
        self._factors: dict[type, list[tuple[Array, Array]]] = {}
        self._matrices: dict[type, Array] = {}

    def accuracy(self, dtype: type) -> Accuracy:
        if dtype not in self._accuracies:
            with np.errstate(all="ignore"):
                each = [term.accuracy(dtype) for term in self._terms]
            self._accuracies[dtype] = of_summed(each) if len(each) > 1 else each[0]
        return self._accuracies[dtype]

    def pack(self, rows: Array, dtype: type, on: Resources) -> Any:
        return rows, dtype

    @np.errstate(all="ignore")
    def sweep(
        self,
        packed: Any,
        columns: Array,
        coefficients: Array,
        sums: Array,
        on: Resources,
        keep: tuple[Array, Array] | None = None,
    ) -> None:
        (rows, dtype), step = packed, 1 + BLOCK_VALUES // max(sums.shape[1], 1)
        if self._is_kept:
            matrix = self._matrix(dtype)
        else:
            lefts, rights = self._operands(columns, rows, dtype)
        for first in range(0, len(columns), step):
            part = slice(first, first + step)
            if self._is_kept:
                values = matrix.take(columns[part], 0).take(rows, 1, mode="wrap")
            else:
                values = self._values(lefts, part, rights, slice(None))
            sums += coefficients[part].T @ values
            if keep:
                slots, store = keep[0][part], keep[1]
                store[slots[slots >= 0]] = values[slots >= 0]

    def square(self, packed: Any, rows: Array, values: Array, on: Resources) -> None:
        if self._is_kept:
            self._matrix(packed[1]).take(rows, 0).take(rows, 1, values, "wrap")
        else:
            self._fill(values, *self._operands(rows, rows, packed[1]))

    def _matrix(self, dtype: type) -> Array:
        if dtype not in self._matrices:
            lefts, rights = zip(*self._factors_in(dtype), strict=True)
            self._matrices[dtype] = self._fill(np.empty((self.size, self.size), dtype), lefts, rights)
        return self._matrices[dtype]

    @np.errstate(all="ignore")
    def _fill(self, square: Array, lefts: Any, rights: Any) -> Array:
        """Compute a symmetric matrix in strips that stop at the diagonal."""
        size, first, floor = len(square), 0, FLOOR * (square.dtype == np.float32)
        while first < size:
            last = first + 1 + BLOCK_VALUES // (size - first)
            values = self._values(lefts, slice(first, last), rights, slice(first, None))
            np.add(values, floor, out=square[first:last, first:])
            square[last:, first:last] = square[first:last, last:].T
            first = last
        return square

    def _factors_in(self, dtype: type) -> list[tuple[Array, Array]]:
        if dtype not in self._factors:
            with np.errstate(all="ignore"):
                self._factors[dtype] = [term.factors(dtype) for term in self._terms]
        return self._factors[dtype]

    def _operands(self, columns: Array, rows: Array, dtype: type) -> tuple[list[Array], list[Array]]:
        factors = self._factors_in(dtype)
        return [left.take(columns, 0) for left, _ in factors], [right.take(rows, 0) for _, right in factors]

    def _values(self, lefts: Any, columns: slice, rights: Any, rows: slice) -> Array:
        operands = zip(self._terms, lefts, rights, strict=True)
        return reduce(np.add, (term.values(left[columns], right[rows]) for term, left, right in operands))
