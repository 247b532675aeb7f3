"""The kinds of kernel. A kind owns how its examples are stored, taken and evaluated.

The values here are in plain float64 NumPy. `sources` and `expansion` give any kind the operators of training and of
prediction, and run formulas through compiled loops.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from rhulsv.arrays import Array, Matrix, dense, is_sparse, sparse, stack, widened
from rhulsv.errors import InputError
from rhulsv.kernels.geometry import centre, moved, squared_norms
from rhulsv.parameters.elementary import Values
from rhulsv.parameters.kernels import BLENDED, KERNELS, USER_FUNCTION, KernelType, catalogue
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.hardware import FUNCTION_COST, LOOKUP_COST
from rhulsv.runtime.storable import Storable

ASYMMETRY = 1e-3  # relative; more than rounding to a few digits leaves

Stored = Any
"""These are examples in the form in which their kernel keeps them, such as a machine's support vectors."""


@dataclass(frozen=True)
class Kernel(Storable):
    """A kernel with its parameters settled. A new kind need only define `values`.

    `class Mine(Kernel, kind="mine", title="My kernel")` makes `kernel = mine` a setting. Any further keywords are the
    fields of its `KernelType`. The other methods suit examples that are the rows of a matrix.
    """

    name: str
    arguments: tuple[float, ...] = ()
    """The values of the parameters that `type.arguments` names."""

    cost: ClassVar[float] = FUNCTION_COST
    """The nanoseconds that one value takes."""
    _kinds: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls, kind: str, title: str | None = None, **properties: Any) -> None:
        super().__init_subclass__(kind=f"{kind} kernel")
        cls._kinds[kind] = cls
        if title is not None:
            catalogue(KernelType(kind, title, None, **properties))

    @staticmethod
    def of(parameters: Parameters) -> "Kernel":
        """Return the kernel of some parameters, among which the kernel's own are all numbers."""
        return Kernel.kind_of(parameters).configured(parameters)

    @classmethod
    def configured(cls, parameters: Parameters, **fields: Any) -> Self:
        """Return the kernel of this kind that the parameters describe."""
        entry = parameters.kernel_type
        return cls(entry.name, tuple(float(getattr(parameters, name)) for name in entry.arguments), **fields)

    @staticmethod
    def kind_of(parameters: Parameters) -> Any:
        """Return the class of the parameters' kernel, which can handle examples before any numbers are chosen."""
        entry = parameters.kernel_type
        return Kernel._kinds["formula" if entry.formula else entry.name]

    @property
    def type(self) -> KernelType:
        return KERNELS[self.name]

    @property
    def definite(self) -> bool:
        """Whether every kernel matrix is positive semi-definite."""
        return self.type.definite and min(self.arguments, default=0) >= 0

    def values(self, A: Matrix, B: Stored) -> Array:
        """Return K[i, j] for row i of A and stored example j of B."""
        raise NotImplementedError

    def against(self, B: Stored) -> Callable[[Matrix], Array]:
        """Return `values` with B fixed, and the work that depends on B alone done once."""
        return lambda A: self.values(A, B)

    def between(self, X: Matrix, rows: Array, B: Stored) -> Array:
        """Return the values of some rows of a training set against stored examples."""
        return self.values(X[rows], B)

    @staticmethod
    def stored(X: Matrix, rows: Array) -> Stored:
        """Return some rows of a training set in the form in which a machine keeps them."""
        return X[rows] if is_sparse(X) else np.ascontiguousarray(X[rows])

    @staticmethod
    def fits(B: Stored, count: int, width: int) -> bool:
        """Tell whether B is so many stored examples, against which rows of this width can be evaluated."""
        return bool(B.shape == (count, width))

    @staticmethod
    def fingerprints(B: Stored) -> Array:
        """Return a hash of each stored example, which is the same for its dense and sparse forms."""
        factors = np.random.default_rng(0).integers(2**63, size=B.shape[1], dtype=np.uint64)

        def bits(values: Array) -> Array:
            return (values.astype(np.float32) + np.float32(0)).view(np.uint32)  # adding 0 makes -0 into 0

        if not is_sparse(B):
            return np.einsum("ij,j->i", bits(B), factors)
        totals = np.concatenate([np.zeros(1, np.uint64), (bits(B.data) * factors[B.indices]).cumsum()])
        return np.diff(totals[B.indptr])

    @staticmethod
    def check(X: Matrix) -> None:
        """Raise `InputError` if X cannot be a training set of this kind."""

    @staticmethod
    def subset(X: Matrix, rows: Array) -> Matrix:
        """Return the training set that has only some of the rows of X."""
        return X[rows]

    @staticmethod
    def extended(X: Matrix, new: Matrix) -> Matrix:
        """Return the training set X with new rows at its end."""
        return stack([X, _of_width(new, X.shape[1])])

    def overflow(self) -> InputError:
        """Return the error for values that are not finite."""
        settings = [f"{name} = {value:g}" for name, value in zip(self.type.arguments, self.arguments, strict=True)]
        remedy = f", or lower {' or '.join(settings)}" if settings and not self.type.by_attribute else ""
        if self.type.start == 1:
            remedy = ", or choose another kernel: this one is a product over the attributes, and there are too many"
        return InputError(
            f"The values of the {self.type.name} kernel are not finite on these data. Scale the data{remedy}."
        )


def _of_width(new: Matrix, width: int) -> Matrix:
    new = widened(new, width) if is_sparse(new) else new
    if new.shape[1] != width:
        raise InputError(f"The new rows have {new.shape[1]} attributes, but the problem takes {width}.")
    return new


@dataclass(frozen=True)
class FormulaKernel(Kernel, kind="formula"):
    """A kernel whose formula is in the catalogue, `parameters.kernels`."""

    length_scales: tuple[float, ...] | None = None

    @classmethod
    def configured(cls, parameters: Parameters, **fields: Any) -> Self:
        scales = parameters.length_scales if parameters.kernel_type.uses_length_scales else None
        return super().configured(parameters, length_scales=scales)

    @property
    def is_radial(self) -> bool:
        """Whether it is definite and depends on the Euclidean distance alone."""
        return self.type.stationary and self.definite and not self.type.by_attribute

    def stretch(self, X: Matrix) -> Matrix:
        """Return the examples divided by any length scales, and dense if the formula takes attributes."""
        if self.type.by_attribute:
            return dense(X)
        if self.length_scales is None:
            return X
        factors = np.ones(X.shape[1])
        factors[: len(self.length_scales) if len(self.length_scales) > 1 else None] /= self.length_scales
        return sparse(X * factors) if is_sparse(X) else X * factors

    def values(self, A: Matrix, B: Matrix) -> Array:
        return self.against(B)(A)

    def against(self, B: Matrix) -> Callable[[Matrix], Array]:
        formula = self.type.formula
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
        """Evaluate a formula that takes attributes, which lie along the last axis. The other axes broadcast."""
        assert self.type.formula is not None
        total: Values = self.type.start
        for k in range(A.shape[-1]):
            total = self.type.formula(total, A[..., k], B[..., k], *self.arguments)
        return self.type.finish(total, *self.arguments) if self.type.finish else total


class BlendKernel(Kernel, kind="blend"):
    """A sum of kernels, each on its own view of the examples. A row holds the views side by side, equally wide."""

    def terms(self, X: Matrix) -> list[tuple[FormulaKernel, Array]]:
        """Return each kernel of the sum with its view of some rows. gamma narrows them all alike."""
        (gamma,) = self.arguments
        kernels = [FormulaKernel(name, (gamma**0.5 if KERNELS[name].by_attribute else gamma,)) for name in BLENDED]
        return list(zip(kernels, np.hsplit(dense(X), len(kernels)), strict=True))

    def values(self, A: Matrix, B: Matrix) -> Array:
        pairs = zip(self.terms(A), self.terms(B), strict=True)
        return np.sum([kernel.values(first, second) for (kernel, first), (_, second) in pairs], axis=0)


class PrecomputedKernel(Kernel, kind="precomputed"):
    """Each row holds its kernel values against all the training rows, so an example is stored as its row number."""

    cost = LOOKUP_COST

    def values(self, A: Matrix, B: Array) -> Array:
        return dense(A[:, B]).astype(float, copy=False)

    def between(self, X: Matrix, rows: Array, B: Array) -> Array:
        return dense(X[np.ix_(rows, B)]).astype(float, copy=False)

    @staticmethod
    def stored(X: Matrix, rows: Array) -> Array:
        return rows

    @staticmethod
    def fits(B: Array, count: int, width: int) -> bool:
        return B.shape == (count,) and B.dtype.kind in "iu" and bool(((B >= 0) & (width > B)).all())

    @staticmethod
    def fingerprints(B: Array) -> Array:
        return B

    @staticmethod
    def check(X: Matrix) -> None:
        """Without symmetry there is no objective, and training need never end. Two products tell, with no copy."""
        if X.shape[0] != X.shape[1]:
            raise InputError(
                f"A precomputed kernel matrix must be square, but this one is {X.shape[0]} x {X.shape[1]}."
            )
        direction = np.random.default_rng(0).normal(size=X.shape[0]).astype(X.dtype)
        with np.errstate(all="ignore"):
            by_rows, by_columns = X @ direction, direction @ X
            if np.abs(by_rows - by_columns).max() > ASYMMETRY * np.abs(by_rows).max():
                raise InputError(
                    "A precomputed kernel matrix must be symmetric, and this one is not. Put its columns in the order "
                    "of its rows, or average it with its transpose."
                )

    @staticmethod
    def subset(X: Matrix, rows: Array) -> Matrix:
        return X[rows][:, rows]

    @staticmethod
    def extended(X: Matrix, new: Matrix) -> Matrix:
        new = dense(_of_width(new, X.shape[1] + new.shape[0]))
        return np.vstack([np.hstack([dense(X), new[:, : X.shape[1]].T]), new])


@dataclass(frozen=True)
class FunctionKernel(Kernel, kind=USER_FUNCTION.name):
    """The user's Python function of two blocks of rows."""

    function: Any = None

    @classmethod
    def configured(cls, parameters: Parameters, **fields: Any) -> Self:
        return super().configured(parameters, function=parameters.kernel)

    @property
    def type(self) -> KernelType:
        return USER_FUNCTION

    def values(self, A: Matrix, B: Matrix) -> Array:
        values = np.asarray(dense(self.function(A, B)), float)
        if values.shape != (A.shape[0], B.shape[0]):
            raise InputError(
                f"The kernel function returned shape {values.shape} for {A.shape[0]} rows against {B.shape[0]}. "
                "It must return one value for each pair of rows."
            )
        return values
