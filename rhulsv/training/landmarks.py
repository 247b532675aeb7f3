"""Which examples are the landmarks of a restricted machine.

A row is the likelier to be taken, the further it lies from the span of those before it. That covers the rows with
fewer landmarks than an even draw needs.

Y. Chen, E. N. Epperly, J. A. Tropp and R. J. Webber, "Randomly pivoted Cholesky", Communications on Pure and Applied
Mathematics 78(5), 2025.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from rhulsv.arrays import Array, Matrix
from rhulsv.errors import InputError
from rhulsv.kernels.kernel import Kernel
from rhulsv.parameters.schema import Parameters
from rhulsv.solvers.linear.landmarks import DEPENDENT, matrix_of
from rhulsv.training.examples import Examples
from rhulsv.training.sampling import codes_of, distinct, even_quotas, keys_of, leading

CHOICE, LARGEST_POOL = 4, 2048  # rows of a class to choose from: for each landmark, and in all


def is_restricted(p: Parameters, examples: Examples) -> bool:
    """Tell whether there are more examples than the machine may have support vectors."""
    return isinstance(p.landmarks, int) and p.landmarks < int(np.count_nonzero(examples.weights))


@dataclass(frozen=True)
class Candidates:
    """Some examples, of which each class gives its share of the landmarks from a random pool.

    A pair of classes has the landmarks of those two, and a fold has none among the rows that it leaves out.
    """

    keys: Array
    codes: Array
    quotas: Array

    @classmethod
    def of(cls, examples: Examples, p: Parameters) -> "Candidates":
        count = 1 if examples.classes is None else len(examples.classes)
        if p.landmarks < count:
            raise InputError(f"landmarks = {p.landmarks} is too few for {count} classes. Give at least one for each.")
        codes = codes_of(examples)
        keys, rows = keys_of(Kernel.kind_of(p), examples.X, codes, p.seed), np.flatnonzero(examples.weights)
        sizes = np.bincount(codes[rows[distinct(keys[rows])]], minlength=count)
        return cls(keys, codes, even_quotas(sizes, p.landmarks))

    def among(self, kernel: Kernel, X: Matrix, rows: Array) -> Array:
        """Return the landmarks of a function that is trained on these rows of X, as positions among them."""
        codes = self.codes[rows]
        pool = leading(distinct(self.keys[rows]), codes, pool_sizes(self.quotas))
        pools = ((pool[codes[pool] == code], int(self.quotas[code])) for code in np.unique(codes[pool]))
        return np.concatenate([own[_spread(kernel, X, rows[own], quota)] for own, quota in pools])


def pool_sizes(quotas: Array) -> Array:
    """Return the numbers of rows from which so many landmarks are chosen."""
    return np.maximum(quotas, np.minimum(CHOICE * quotas, LARGEST_POOL))


def _spread(kernel: Kernel, X: Matrix, rows: Array, count: int) -> Array:
    """Choose among rows in a random order: each time, that whose squared distance over its place is greatest."""
    if len(rows) <= count:
        return np.arange(len(rows))
    K, priorities = matrix_of(kernel, X, rows), np.arange(1, len(rows) + 1) ** -0.5
    K *= priorities
    K *= priorities[:, None]
    return lapack.dpstrf(K.T, DEPENDENT * K.diagonal().max(), overwrite_a=True)[1][:count] - 1


def places_among(rows: Array, some: Array) -> Array:
    """Return the position of each of some rows among others, which hold them all."""
    order = np.argsort(rows)
    return order[np.searchsorted(rows, some, sorter=order)]
