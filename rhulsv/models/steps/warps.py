"""Cutting attributes into the pieces of piecewise linear functions."""

from typing import NamedTuple

import numpy as np

from rhulsv.arrays import Array

PIECES = 8
DECIMALS = 9  # of robustly scaled values; a piece between two that differ by rounding could get any slope


class Cuts(NamedTuple):
    """The pieces of each attribute. The arrays have a row for each attribute."""

    ends: Array
    """Each attribute has one end more than there are pieces. One with fewer pieces repeats its last."""
    ranks: Array
    """Where the ends would lie if the attribute were evenly spread, with the deviation that it has."""

    @staticmethod
    def of(X: Array, pieces: int = PIECES) -> "Cuts":
        """Cut half way between the quantiles of the rows and those of the distinct values.

        A value that most rows share, such as a count of zero, then gets a piece to itself.
        """
        ends, ranks = np.zeros((2, X.shape[1], pieces + 1))
        for attribute, x in enumerate(X.T):
            values, counts = np.unique(x.round(DECIMALS), return_counts=True)
            middles = (counts.cumsum() - counts / 2) / len(x) - 0.5
            places = middles + np.linspace(0, 1, len(values))
            chosen = np.unique(
                np.searchsorted(places, np.linspace(places[0], places[-1], pieces + 1)).clip(max=len(values) - 1)
            )
            chosen = chosen[np.minimum(np.arange(pieces + 1), len(chosen) - 1)]
            ends[attribute] = values[chosen]
            ranks[attribute] = middles[chosen] * x.std() / (np.sqrt(counts @ middles**2 / len(x)) or 1)
        return Cuts(ends, ranks)

    @property
    def knots(self) -> Array:
        """Where each piece but the first begins, or infinity if there is no such piece."""
        return np.where(np.diff(self.ends)[:, 1:] > 0, self.ends[:, 1:-1], np.inf)


def pieces_of(X: Array, knots: Array) -> Array:
    """Return the piece that each cell lies in, as a position in a flattened array of shape (attributes, pieces)."""
    passed = np.zeros(X.shape, np.min_scalar_type(knots.shape[1]))
    for knot in np.ascontiguousarray(knots.T):
        passed += (knot <= X).view(np.uint8)
    return passed + np.arange(len(knots)) * (knots.shape[1] + 1)
