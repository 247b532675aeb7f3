"""Scaling, fitted on the training set and applied to every row that a machine sees: scaled = x * factor + shift."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rhulsv.arrays import Array, Matrix, dense, is_sparse
from rhulsv.data.limits import MAX_FILLED_CELLS
from rhulsv.data.matrix import column_ranges, row_blocks, row_norms
from rhulsv.errors import InputError
from rhulsv.parameters.kernels import Domain
from rhulsv.parameters.schema import Parameters

NORM_HEADROOM = 0.9
"""The longest training example's share of a kernel's bound on norms. The rest is room for new examples."""


@dataclass(frozen=True, eq=False)
class Scaling:
    method: str = "none"
    """none, global, local or standard."""
    lower: float = -1.0
    upper: float = 1.0
    factor: Array | None = None
    shift: Array | None = None

    @staticmethod
    def fit(X: Matrix, parameters: Parameters, weights: Array | None = None) -> Scaling:
        method, lower, upper = parameters.scaling, parameters.scale_lower, parameters.scale_upper
        if method == "none" or parameters.kernel == "precomputed" or 0 in X.shape:
            return Scaling()
        if weights is not None and not weights.all():
            X, weights = X[weights > 0], weights[weights > 0]
        if method == "auto":
            return _automatic(X, parameters.kernel_type.domain, weights)
        least, greatest = column_ranges(X)
        if method == "standard":
            return _standard(X, least < greatest, weights)
        if method == "global":
            least, greatest = np.full_like(least, least.min()), np.full_like(greatest, greatest.max())
        return _into_range(method, lower, upper, least, greatest)

    def apply(self, X: Matrix) -> Matrix:
        """Columns beyond the training width keep their values, and missing ones count as zeros."""
        if self.factor is None:
            return X
        if self.shift is None and is_sparse(X):
            factor = _widened(self.factor, X.shape[1], 1.0)
            return type(X)((X.data * factor[X.indices], X.indices, X.indptr), shape=X.shape)
        width = max(X.shape[1], len(self.factor))
        if is_sparse(X) and X.shape[0] * width - X.nnz > MAX_FILLED_CELLS:
            raise InputError(
                f"This scaling moves zero, so it would fill all {X.shape[0]:,} x {width:,} cells of sparse data. "
                "Set scaling = auto, which keeps zeros, or scaling = none."
            )
        if X.shape[1] < width:
            X = np.pad(dense(X), ((0, 0), (0, width - X.shape[1])))
        factor = _widened(self.factor, width, 1.0)
        shift = None if self.shift is None else _widened(self.shift, width, 0.0)
        scaled = np.empty(X.shape, X.dtype)
        for rows in row_blocks(X):
            block = dense(X[rows]) * factor  # in float64 even for float32 data, since the shift may cancel most digits
            scaled[rows] = block if shift is None else np.add(block, shift, out=block)
        return scaled


def _automatic(X: Matrix, domain: Domain, weights: Array | None) -> Scaling:
    lower, upper = max(-1.0, domain.lowest), 1.0
    values = X.data if is_sparse(X) else X
    bounds_norms = domain.norm_below < np.inf
    within_range = values.max(initial=0) <= upper and values.min(initial=0) >= lower
    if within_range and not (bounds_norms and row_norms(X).max() >= domain.norm_below):
        return Scaling()
    least, greatest = column_ranges(X)
    if least.min() >= domain.lowest and _mostly_zeros(X, weights):
        factor = _ratio(upper, np.maximum(-least, greatest), least < greatest)
        scaling = Scaling("local", lower if least.min() < 0 else 0.0, upper, factor)
    else:
        scaling = _into_range("local", lower, upper, least, greatest)
    return _shrunk(scaling, X, domain.norm_below) if bounds_norms else scaling


def _mostly_zeros(X: Matrix, weights: Array | None) -> bool:
    if weights is None:
        return 2 * np.count_nonzero(X.data if is_sparse(X) else X) < X.shape[0] * X.shape[1]
    return 2 * np.average((X != 0).sum(axis=1), weights=weights) < X.shape[1]


def _shrunk(scaling: Scaling, X: Matrix, norm_below: float) -> Scaling:
    by = NORM_HEADROOM * norm_below / (float(row_norms(scaling.apply(X)).max()) or 1.0)
    factor, shift = (None if part is None else part * by for part in (scaling.factor, scaling.shift))
    return Scaling(scaling.method, scaling.lower * by, scaling.upper * by, factor, shift)


def _into_range(method: str, lower: float, upper: float, least: Array, greatest: Array) -> Scaling:
    """As in svm-scale, a constant attribute becomes 0."""
    factor = _ratio((upper - lower) / 2, greatest / 2 - least / 2, least < greatest)  # halves cannot overflow
    shift = np.where(factor > 0, lower - least * factor, 0.0)
    return Scaling(method, lower, upper, factor, shift if shift.any() else None)


def _standard(X: Matrix, varies: Array, weights: Array | None) -> Scaling:
    shares = np.full(X.shape[0], 1 / X.shape[0]) if weights is None else weights / weights.sum()
    mean = sum(shares[rows] @ X[rows] for rows in row_blocks(X))
    variances = sum(shares[rows] @ (dense(X[rows]) - mean) ** 2 for rows in row_blocks(X))
    factor = _ratio(1.0, np.sqrt(variances), varies)
    return Scaling("standard", factor=factor, shift=-mean * factor)


def _ratio(wanted: float, spread: Array, varies: Array) -> Array:
    usable = varies & (spread > wanted * np.finfo(float).tiny)
    return np.divide(wanted, spread, out=np.zeros(len(spread)), where=usable)


def _widened(values: Array, width: int, fill: float) -> Array:
    return values if width <= len(values) else np.concatenate([values, np.full(width - len(values), fill)])
