"""A kernel with its parameters settled, and its values in plain float64 NumPy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rhulsv.arrays import Array, Matrix, dense, is_sparse, sparse
from rhulsv.errors import InputError
from rhulsv.parameters.elementary import Values
from rhulsv.parameters.kernels import KernelType
from rhulsv.parameters.schema import Parameters

SOME_ROWS = 100  # are enough to find a median example and to guess the number of entries
FEW_ROWS, WIDE = 15, 2000  # must do for dense data of more attributes, where 100 rows may be all that there are
MOSTLY = 0.8  # of the rows. Centring an attribute that fewer of them have would add entries


@dataclass(frozen=True)
class Kernel:
    type: KernelType
    arguments: tuple[float, ...] = ()
    length_scales: tuple[float, ...] | None = None
    function: Callable[[Matrix, Matrix], Matrix] | None = None

    @classmethod
    def of(cls, parameters: Parameters) -> "Kernel":
        """From parameters in which the kernel's own are all numbers."""
        kind = parameters.kernel_type
        return cls(
            kind,
            tuple(float(getattr(parameters, name)) for name in kind.arguments),
            parameters.length_scales if kind.uses_length_scales else None,
            parameters.kernel if callable(parameters.kernel) else None,
        )

    @property
    def definite(self) -> bool:
        return self.type.definite and min(self.arguments, default=0) >= 0

    def stretch(self, X: Matrix) -> Matrix:
        """The examples as the formula sees them: divided by the length scales, and dense if it takes attributes."""
        if self.type.by_attribute:
            return dense(X)
        if self.length_scales is None:
            return X
        factors = np.ones(X.shape[1])
        factors[: len(self.length_scales) if len(self.length_scales) > 1 else None] /= self.length_scales
        return sparse(X * factors) if is_sparse(X) else X * factors

    def values(self, A: Matrix, B: Matrix) -> Array:
        """K[i, j] for row i of A and row j of B."""
        return self.against(B)(A)

    def against(self, B: Matrix) -> Callable[[Matrix], Array]:
        """`values` with B fixed, and the work that depends on B alone done once."""
        function, formula = self.function, self.type.formula
        if function is not None:
            return lambda A: self._ask_function(function, A, B)
        assert formula is not None
        B = self.stretch(B).astype(float, copy=False)
        if self.type.by_attribute:
            B = np.asfortranarray(B)
            return lambda A: self.along(self.stretch(A).astype(float)[:, None], B)
        origin = centre(B) if self.type.stationary else np.zeros(B.shape[1])
        B = moved(B, origin)
        transposed, norms = sparse(B.T) if is_sparse(B) else B.T, squared_norms(B)

        def from_dots(A: Matrix) -> Array:
            # For one row, SciPy's product of two sparse matrices is mostly overhead.
            alone = is_sparse(B) and A.shape[0] == 1 and A.shape[1] <= B.nnz
            A = moved(self.stretch(dense(A) if alone else A), origin)
            dot = (B @ A[0])[None] if alone else dense(A @ transposed)
            distance = np.maximum(squared_norms(A)[:, None] + norms - 2 * dot, 0)
            return formula(dot, distance, *self.arguments)

        if is_sparse(B) or not self.type.stationary:
            return from_dots
        lines = np.vstack([-2 * transposed, norms, np.ones(len(B))])

        def from_distances(A: Matrix) -> Array:
            """One product gives them, and the formula has no use for the dots."""
            A = dense(moved(self.stretch(A), origin))
            distance = np.column_stack([A, np.ones(len(A)), squared_norms(A)]) @ lines
            return formula(None, np.abs(distance, out=distance), *self.arguments)

        return from_distances

    def along(self, A: Array, B: Array) -> Array:
        """The values of a kernel that takes attributes, which lie along the last axis; the other axes broadcast."""
        assert self.type.formula is not None
        total: Values = self.type.start
        for k in range(A.shape[-1]):
            total = self.type.formula(total, A[..., k], B[..., k], *self.arguments)
        return self.type.finish(total, *self.arguments) if self.type.finish else total

    @staticmethod
    def _ask_function(function: Callable[[Matrix, Matrix], Matrix], A: Matrix, B: Matrix) -> Array:
        values = np.asarray(dense(function(A, B)), float)
        if values.shape != (A.shape[0], B.shape[0]):
            raise InputError(
                f"The kernel function returned shape {values.shape} for {A.shape[0]} rows against {B.shape[0]}. "
                "It must return one value for each pair of rows."
            )
        return values

    def overflow(self) -> InputError:
        settings = [f"{name} = {value:g}" for name, value in zip(self.type.arguments, self.arguments, strict=True)]
        remedy = f", or lower {' or '.join(settings)}" if settings and not self.type.by_attribute else ""
        if self.type.start == 1:
            remedy = ", or choose another kernel: this one is a product over the attributes, and there are too many"
        return InputError(
            f"The values of the {self.type.name} kernel are not finite on these data. Scale the data{remedy}."
        )


def some_rows(X: Matrix) -> Matrix:
    is_wide = not is_sparse(X) and X.shape[1] > WIDE
    return X[:: 1 + X.shape[0] // (FEW_ROWS if is_wide else SOME_ROWS)]


def centre(X: Matrix) -> Array:
    """A point among the examples. Distances computed from dot products lose their digits unless it is the origin.

    It is a median, so an attribute that mostly has one value is mostly zero afterwards. One that is often zero
    already stays as it is.
    """
    some, origin = some_rows(X), np.zeros(X.shape[1])
    entries = np.bincount(some.indices, minlength=X.shape[1]) if is_sparse(X) else (some != 0).sum(axis=0)
    if (filled := entries > MOSTLY * some.shape[0]).any():
        origin[filled] = np.sort(dense(some[:, filled]), axis=0)[some.shape[0] // 2]
    return origin


def moved(X: Matrix, origin: Array) -> Matrix:
    if not is_sparse(X):
        return X - origin
    return X - sparse(np.ones((X.shape[0], 1))) @ sparse(origin[None]) if origin.any() else X


def squared_norms(X: Matrix) -> Array:
    return (X * X).sum(axis=1) if is_sparse(X) else np.einsum("ij,ij->i", X, X)
