"""How far computed kernel values, and sums of them, may be from the true ones. These are estimates, not proofs."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from rhulsv.arrays import EPSILON, FLOAT32_RANGE, Array, Matrix, is_sparse
from rhulsv.kernels.kernel import FormulaKernel

ONE_WAY = 1 / 8  # epsilons of a sum that each of a run of equal terms may lose
FEW_COPIES = 16  # of an example; the margin in the bounds covers so many
NARROW = np.int16
"""The precision in which dot products are of 16-bit integers, and the rest is float32."""
NARROW_LENGTH = 32_000  # units, of the longest example
NARROW_ROUNDING = 1.2 / NARROW_LENGTH  # of such a dot product: two standard deviations, whatever the attributes
PROBES = np.linspace(-1, 1, 33)  # dot products at which a formula is tried, as shares of the largest


class Accuracy(NamedTuple):
    """What is known of the size and the rounding of one source's kernel values, in one precision."""

    largest: float
    """No kernel value is larger than this in size."""
    rounding: float
    """How far a computed value may be from the true one."""
    epsilon: float = EPSILON
    """The machine epsilon of the precision in which values are summed."""
    drift: float = 0.0
    """A sum's further error, relative to its own size. Adding nearly equal terms rounds the same way every time."""
    relative: float = math.inf
    """A value's rounding relative to its own size, apart from `epsilon`. A decaying exponential has such a bound."""
    skew: float = 0.0
    """The part of `drift` that is in the values themselves: a dot product's equal terms all round one way too."""
    copies: int = 1
    """The most terms of a sum that belong to duplicates of one example. Their errors are the same, and so add up."""
    skipped: float = 0.0
    """A value that a sum leaves out is at most this. Unlike the rest, that is proved."""

    def of_sum(self, coefficients: Array) -> Any:
        """Bound the rounding in a sum of coefficients times kernel values.

        The values' errors are independent and add like a random walk. Those of the summation may all fall one way.
        The terms must come in random order, and `drift` is to be added.
        """
        return self.of_norms((coefficients @ coefficients) ** 0.5, np.abs(coefficients).sum())

    def of_norms(self, length: Any, sizes: Any) -> Any:
        """Do as `of_sum`, for coefficients of this Euclidean length and this sum of sizes."""
        return 2 * self._in_step * self.rounding * length + (self.epsilon / 4 * self.largest + self.skipped) * sizes

    def of_narrow_row(self, sizes: Any) -> Any:
        """Bound what a row's own rounding to `NARROW` adds to a classifier's score, whose terms may all feel it alike.

        The slope of the score is at most the length of the weights, whose square is at most the sum of the alphas.
        """
        return 2 * np.sqrt(self.rounding * NARROW_ROUNDING * sizes)

    def of_exact_sums(self, coefficients: Array, sums: Array, squares: Array) -> Array:
        """Bound the rounding in each of some sums that were added up in float64, from their terms' squares.

        Small kernel values then count for less. Equal ones still round the same way, by up to half an `epsilon`.
        """
        plain = self.of_sum(coefficients) + self.drift * np.abs(sums)
        if self.relative == math.inf:
            return plain
        length, terms = math.sqrt(coefficients @ coefficients), np.sqrt(squares)
        walk = self.epsilon * self.largest * length + self.relative * (self._in_step * terms + np.abs(sums))
        one_way = self.epsilon / 2 * math.sqrt(len(coefficients)) * terms + self.skew * np.abs(sums)
        return np.minimum(plain, 2 * walk + one_way)

    @property
    def _in_step(self) -> float:
        """How much further a walk goes when it takes each step `copies` times."""
        return math.sqrt(max(self.copies / FEW_COPIES, 1))


@np.errstate(over="ignore", invalid="ignore")  # such data are refused later, or solved in float64
def duplicates(X: Matrix, norms: Array) -> Array | None:
    """Give the examples that have many copies a number from 1 that they share, and the others 0; or return None.

    Examples are told apart by one projection, as far as float32 can. A false match only widens a bound.
    """
    if not len(_repeated(norms.astype(np.float32))):  # which spares most data a pass
        return None
    direction = np.sin(np.arange(1, X.shape[1] + 1), dtype=X.dtype)
    keys = X @ direction if is_sparse(X) else np.einsum("ij,j->i", X, direction)  # BLAS treats some rows differently
    keys = (keys - keys.mean()).astype(np.float32)
    if not len(repeated := _repeated(keys)):
        return None
    places = np.searchsorted(repeated, keys).clip(max=len(repeated) - 1)
    return (places + 1) * (repeated[places] == keys)


def most_copies(numbers: Array | None) -> int:
    """Count the copies of the commonest example, among some with these numbers from `duplicates`."""
    return 1 if numbers is None else int(np.bincount(numbers, minlength=2)[1:].max())


def _repeated(values: Array) -> Array:
    """List the values that occur more than a few times, in order."""
    ordered = np.sort(values)
    repeated = ordered[FEW_COPIES:][ordered[FEW_COPIES:] == ordered[:-FEW_COPIES]]
    return np.unique(repeated) if len(repeated) else repeated


class Summation(Protocol):
    """What rounding depends on in a layout of examples."""

    @property
    def terms(self) -> float:
        """The entries of an average example."""

    @property
    def run(self) -> float:
        """The terms of a dot product that are added one after another."""

    @property
    def depth(self) -> int:
        """The kernel values that are added in their own precision, before the sum goes into float64."""


def of_formula(kernel: FormulaKernel, dtype: type, points: Summation, reach: float, diagonal: float | None) -> Accuracy:
    """Estimate the accuracy of a formula on examples of squared length up to `reach`.

    A kernel that takes the attributes one by one needs `diagonal`, the largest K(x, x).
    """
    kind, arguments, terms = kernel.type, kernel.arguments, points.terms
    assert kind.formula is not None
    epsilon = float(np.finfo(np.float32 if dtype is NARROW else dtype).eps)
    unit = NARROW_ROUNDING if dtype is NARROW else epsilon * (1 + math.sqrt(terms) / 4)  # of a dot product, relative
    if diagonal is not None:
        # Rounding the attributes moves the total. A product over the attributes needs float64 for its range.
        largest, spread = diagonal, math.sqrt(reach * terms) * math.prod(arguments)
        tame = dtype is np.float64 or kind.finish is not None
        rounding, relative, skew = largest * unit * (4 + spread) if tame else math.inf, math.inf, 0.0
    else:
        # Try the formula over all possible dot products, at the distance where kernels are steepest.
        dots, slip = reach * PROBES, unit * reach
        values = kind.formula(dots, 0 * dots, *arguments)
        nudged = kind.formula(dots + slip, 0 * dots + 2 * slip, *arguments)
        largest, errors = float(np.abs(values).max()), np.abs(nudged - values)
        size = 1.0 if kind.name == "sigmoid" else largest  # the compiled tanh is a difference from 1, however small
        rounding = float(errors.max()) + epsilon * size
        relative = float((errors / values).max()) if kind.stationary and kernel.definite else math.inf
        steepness = float(errors.max()) / (unit * size or math.inf)
        skew = steepness * ONE_WAY * epsilon * points.run
    low, high = FLOAT32_RANGE
    if dtype is not np.float64 and not (low < reach < high and low < largest < high):
        return Accuracy(largest, math.inf)
    shared = relative / 2 if relative < math.inf else 0.0  # rounding an example scales all of its values alike
    return Accuracy(largest, rounding, epsilon, ONE_WAY * epsilon * points.depth + shared + skew, relative, skew)


def of_summed(terms: list[Accuracy]) -> Accuracy:
    """Return the accuracy of a sum of kernels. The terms' own sums may cancel, so their drift counts twice."""
    largest, epsilon = sum(term.largest for term in terms), max(term.epsilon for term in terms)
    rounding = sum(term.rounding for term in terms) + epsilon * largest
    drift, skipped = 2 * sum(term.drift for term in terms), sum(term.skipped for term in terms)
    return Accuracy(largest, rounding, epsilon, drift, skipped=skipped)
