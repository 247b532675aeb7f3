"""Which examples are the landmarks of a restricted machine."""

from dataclasses import dataclass

import numpy as np

from rhulsv.arrays import Array
from rhulsv.errors import InputError
from rhulsv.kernels.kernel import Kernel
from rhulsv.parameters.schema import Parameters
from rhulsv.training.examples import Examples
from rhulsv.training.sampling import codes_of, distinct, even_quotas, keys_of, leading


def is_restricted(p: Parameters, examples: Examples) -> bool:
    """Tell whether there are more examples than the machine may have support vectors."""
    return isinstance(p.landmarks, int) and p.landmarks < int(np.count_nonzero(examples.weights))


@dataclass(frozen=True)
class Candidates:
    """Some examples, of which each class gives its share of the landmarks at random.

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

    def among(self, rows: Array) -> Array:
        """Return the landmarks of a function that is trained on these rows, as positions among them."""
        return leading(distinct(self.keys[rows]), self.codes[rows], self.quotas)


def places_among(rows: Array, some: Array) -> Array:
    """Return the position of each of some rows among others, which hold them all."""
    order = np.argsort(rows)
    return order[np.searchsorted(rows, some, sorter=order)]
