"""The class with the most votes among hundreds, without scoring every pair.

A class's duels with all others take one pass over the support vectors, and each duel that it wins is a known loss for
the other. So the classes are examined in order of their known losses, until all that remain have lost more than the
best. Usually the first is unbeaten, and that settles it. The answer is the one that `voting.winners` gives.
"""

import numpy as np

from rhulsv.arrays import Array
from rhulsv.models import voting


class Tournament:
    """The pairwise functions of a machine, laid out class by class."""

    def __init__(self, counts: Array, coefficients: Array, biases: Array) -> None:
        classes, self._coefficients = len(counts), coefficients
        self._starts, self._owners = np.append(0, counts.cumsum()), np.repeat(np.arange(classes), counts)
        self._against = np.zeros((classes, len(coefficients)))
        """Each support vector's coefficient in the pair of its own class with another."""
        for code in range(classes):
            own = slice(*self._starts[code : code + 2])
            self._against[np.arange(classes) != code, own] = coefficients[own].T
        first, second = voting.pairs(classes)
        self._biases = np.zeros((classes, classes))
        self._biases[first, second] = self._biases[second, first] = biases

    def duels(self, values: Array, code: int) -> Array:
        """Return the score in favour of a class against each class, given a row's kernel values. Its own is 0."""
        own = slice(*self._starts[code : code + 2])
        scores = self._biases[code] + np.bincount(self._owners, self._against[code] * values, len(self._biases))
        sums = values[own] @ self._coefficients[own]
        scores[:code] += sums[:code]
        scores[code + 1 :] = -(scores[code + 1 :] + sums[code:])
        return scores

    def own_duels(self, values: Array, codes: Array) -> Array:
        """Return for each row of kernel values the `duels` of the class with its code, less the one with itself."""
        found = [np.delete(self.duels(row, code), code) for row, code in zip(values, codes, strict=True)]
        return np.reshape(found, (len(codes), len(self._biases) - 1))

    def standings(self, values: Array) -> Array:
        """Return `voting.standings` for some rows of kernel values, from the pairs of one class at a time."""
        from scipy.sparse import csr_array

        values, classes = np.ascontiguousarray(values.T), len(self._biases)
        votes, margins = np.zeros((2, classes, values.shape[1]))
        for code in range(classes - 1):
            (first, last), later = self._starts[code : code + 2], slice(code + 1, None)
            entries = self._against[code, last:], np.arange(last, len(values)), self._starts[later] - last
            scores = csr_array(entries, shape=(classes - code - 1, len(values))) @ values
            scores += self._coefficients[first:last, code:].T @ values[first:last]
            scores += self._biases[code, later, None]
            votes[later] += (are_lost := scores >= 0)
            votes[code] += len(scores) - np.count_nonzero(are_lost, axis=0)
            margins[later] += scores
            margins[code] -= scores.sum(axis=0)
        return voting.standing(votes, margins).T

    def winners(self, values: Array, ties: str) -> Array:
        """Return the `winner` for each row of kernel values."""
        return np.array([self.winner(row, ties) for row in values], int)

    def winner(self, values: Array, ties: str) -> int:
        """Return the winning class for a row with these kernel values."""
        code = int(self._owners[values.argmax()]) if len(values) else 0
        known, best = np.zeros(len(self._biases)), (np.inf, 0.0, 0)
        while known[code] <= best[0]:
            scores = self.duels(values, code)
            wins = scores > 0
            wins[:code] = scores[:code] >= 0  # a draw goes to the later class
            losses = len(wins) - 1 - int(np.count_nonzero(wins))
            best = min(best, (losses, -float(scores.sum()) if ties == "margin" else 0.0, code))
            known += wins
            known[code] = np.inf
            code = int(known.argmin())
        return best[2]
