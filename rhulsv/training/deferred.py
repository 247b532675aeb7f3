"""Transformed rows that are made when they are asked for, since learned scales would treble a large table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix, is_sparse
from rhulsv.data.matrix import row_blocks
from rhulsv.models.steps.step import Step, through
from rhulsv.parameters.kernels import Domain
from rhulsv.parameters.schema import Parameters

MOST_HELD = 2**29  # bytes of transformed rows; making them afresh in each pass adds a third to the time


def can_defer(X: Matrix, p: Parameters) -> bool:
    """Tell whether the rows are dense, and nothing but the kernel values will be wanted of their transform."""
    kernel = p.kernel_type
    return not is_sparse(X) and kernel.takes_attributes and kernel.domain == Domain() and p.scaling != "none"


@dataclass(frozen=True, eq=False)
class DeferredRows:
    """It stands for the dense matrix `through(steps, X)`, of which landmarks only ever need a block at a time."""

    X: Array
    steps: tuple[Step, ...]

    @classmethod
    def of(cls, X: Array, steps: tuple[Step, ...]) -> Matrix:
        """Return the rows of X after some steps, as an ordinary matrix unless that would be large."""
        rows = cls(X, steps)
        return rows if len(X) * rows._first.nbytes > MOST_HELD else np.asarray(rows)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.X), self._first.shape[1]

    @property
    def dtype(self) -> np.dtype:
        return self._first.dtype

    def __getitem__(self, rows: Array | slice) -> Array:
        return through(self.steps, self.X[rows])

    def __matmul__(self, vector: Array) -> Array:
        return np.concatenate([self[rows] @ vector for rows in row_blocks(self.X)])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        Z = np.empty(self.shape, dtype or self.dtype)
        for rows in row_blocks(Z):
            Z[rows] = self[rows]
        return Z

    @cached_property
    def _first(self) -> Array:
        return self[:1]
