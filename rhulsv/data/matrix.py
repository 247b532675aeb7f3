"""The caller's arrays in the forms that the rest of the package works on, checked, and never modified."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix, is_sparse, sparse
from rhulsv.data.limits import MAX_ATTRIBUTES
from rhulsv.errors import InputError

BLOCK_CELLS = 2**16
"""A block of this many float64 values stays in the processor's cache between two passes."""


def as_matrix(X: Any) -> Matrix:
    """Return any array, data frame or SciPy matrix as a finite `Matrix`. Dense float32 stays float32."""
    X = X if is_sparse(X) else _as_array(X, "X")
    if X.ndim != 2:
        raise InputError(
            f"X must be a 2D array with one example a row, but its shape is {X.shape}. Reshape your data: "
            "X.reshape(1, -1) if it is one example, X.reshape(-1, 1) if it is one attribute."
        )
    if X.shape[1] > MAX_ATTRIBUTES:
        raise InputError(f"X has {X.shape[1]:,} attributes; the limit is {MAX_ATTRIBUTES:,}. Drop the unused ones.")
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported. Give the real and imaginary parts as separate attributes.")
    whole = X.dtype.kind in "biu"
    X = _canonical(X) if is_sparse(X) else _as_floats(X, "X", np.float32 if X.dtype == np.float32 else np.float64)
    if not whole:
        _check_finite(X, "X")
    return X


def as_numbers(values: Any, name: str) -> Array:
    """Return the values as a vector of finite float64 numbers. `name` is what an error calls them."""
    numbers = _as_floats(as_vector(values, name), name, np.float64)
    _check_finite(numbers, name)
    return numbers


def as_vector(values: Any, name: str) -> Array:
    vector = _as_array(values, name)
    if vector.ndim == 2 and vector.shape[1] == 1:
        return vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"{name} should be a 1d array with one value for each row, but its shape is {vector.shape}.")
    return vector


def one_a_row(values: Array, rows: int, thing: str) -> Array:
    if len(values) != rows:
        raise InputError(f"There are {len(values):,} {thing}s for {rows:,} rows. Give one {thing} a row.")
    return values


def as_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = as_numbers(np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight, "sample_weight")
    one_a_row(weights, rows, "weight")
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise InputError(f"The weight of row {row + 1} is {weights[row]:g}. Weights cannot be negative.")
    if not weights.any():
        raise InputError("All weights are zero, which leaves no rows. Give some rows a positive weight.")
    return weights


def as_groups(groups: Any, rows: int) -> Array | None:
    """Return a number for each row that the rows of its group share, or None if there are no groups."""
    if groups is None:
        return None
    return np.unique(one_a_row(as_vector(groups, "groups"), rows, "group"), return_inverse=True)[1]


def variance(X: Matrix, weights: Array | None = None) -> float:
    """Return the variance of all cells together. A row of weight k counts as k rows."""
    weights = np.ones(X.shape[0]) if weights is None else weights
    cells = weights.sum() * X.shape[1]
    if not cells:
        return 0.0
    if is_sparse(X):
        cell_weights = np.repeat(weights, np.diff(X.indptr))
        mean = cell_weights @ X.data / cells
        return float((cell_weights @ (X.data - mean) ** 2 + (cells - cell_weights.sum()) * mean**2) / cells)
    # One pass, about a value among the data, so that a large common offset does not cancel the digits that matter.
    pivot = X[np.argmax(weights)].mean(dtype=np.float64)
    total = squares = 0.0
    for rows in row_blocks(X):
        block = X[rows] - pivot
        total += (weights[rows] @ block).sum()
        squares += weights[rows] @ np.einsum("ij,ij->i", block, block)
    return max(0.0, float(squares / cells - (total / cells) ** 2))


def column_ranges(X: Matrix) -> tuple[Array, Array]:
    """Return each attribute's least and greatest value, in float64."""
    if not is_sparse(X):
        return X.min(axis=0).astype(np.float64), X.max(axis=0).astype(np.float64)
    has_zeros = np.bincount(X.indices, minlength=X.shape[1]) < X.shape[0]
    least, greatest = np.where(has_zeros, 0.0, np.inf), np.where(has_zeros, 0.0, -np.inf)
    np.minimum.at(least, X.indices, X.data)
    np.maximum.at(greatest, X.indices, X.data)
    return least, greatest


def row_norms(X: Matrix) -> Array:
    return np.sqrt(X.multiply(X).sum(axis=1) if is_sparse(X) else np.einsum("ij,ij->i", X, X, dtype=np.float64))


def row_blocks(X: Matrix) -> Iterator[slice]:
    step = max(1, BLOCK_CELLS // max(1, X.shape[1]))
    return (slice(start, start + step) for start in range(0, X.shape[0], step))


def _as_array(values: Any, name: str) -> Array:
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked cells. Fill them, or leave their rows out.")
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"The rows of {name} differ in length. Give every row the same number of values.") from None


def _as_floats(values: Array, name: str, dtype: type) -> Array:
    try:
        return np.ascontiguousarray(values, dtype=dtype)
    except (ValueError, TypeError, OverflowError):
        place, cell = next((place, cell) for place, cell in np.ndenumerate(values) if not _is_number(cell))
        raise InputError(
            f"{name} holds {str(cell)!r} at {_place(*place)}, where a number is needed. "
            "rhulsv.read encodes the text in a file's columns."
        ) from None


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (ValueError, TypeError, OverflowError):
        return False
    return True


def _canonical(X: Any) -> Matrix:
    X = sparse(X).astype(np.float64, copy=False)  # a new object, though it may share the caller's arrays
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    index_type = np.int32 if X.nnz <= np.iinfo(np.int32).max else np.int64
    X.data = np.ascontiguousarray(X.data)
    X.indices, X.indptr = (np.ascontiguousarray(part, dtype=index_type) for part in (X.indices, X.indptr))
    return X


def _check_finite(X: Matrix, name: str) -> None:
    values = X.data if is_sparse(X) else X.reshape(-1)
    # The sum needs no array of flags, and is finite unless a value is not or it overflows.
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()) or np.isfinite(values).all():
            return
    at = int(np.argmin(np.isfinite(values)))
    if is_sparse(X):
        place = _place(np.searchsorted(X.indptr, at, side="right") - 1, X.indices[at])
    else:
        place = _place(*np.unravel_index(at, X.shape))
    value = "NaN" if np.isnan(values[at]) else "infinity"
    raise InputError(f"{name} contains {value} at {place}. Fill that cell with a number, or leave the row out.")


def _place(row: Any, column: Any = None) -> str:
    return f"row {row + 1}" + ("" if column is None else f", column {column + 1}") + " (counting from 1)"
