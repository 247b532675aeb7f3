"""One view of the rows while it is being learnt: its unknowns, the kernel matrix they give, and the way back."""

import math
from typing import NamedTuple

import numpy as np

from rhulsv.arrays import Array
from rhulsv.kernels import gradients
from rhulsv.models.steps.warps import Cuts

MIXTURES = 4
FIRST_MIXTURE = 0.05  # the deviation of the random start; at zero a mixture would have no gradient


class Prior(NamedTuple):
    """The zero-mean prior of a group of unknowns, and how the ascent treats them."""

    deviation: float
    rate: float
    """The length of a step, against that of the others."""
    is_uncertain: bool = True
    """Whether the ascent keeps a variance for them. The few that all columns share are known well enough without."""
    tails: float = 0.0
    """One over the degrees of freedom of Student's distribution. Heavy tails keep most unknowns small, but not all."""


PRIORS = {
    "width": Prior(3.0, 1.0, False),  # the logarithm of a scale that all columns share
    "evenness": Prior(0.5, 0.3, False),  # 0 leaves every attribute as it is, and 1 replaces it by its rank
    "scales": Prior(1.5, 1.0),  # the logarithm of each column's own scale
    "evennesses": Prior(0.5, 0.5),  # what each attribute adds to `evenness`
    "slopes": Prior(0.35, 0.7),  # the logarithm of each piece's own slope
    "mixtures": Prior(0.3, 0.3),
}


class Batch(NamedTuple):
    """Some rows, each cell with the piece that it lies in and how far along that it lies."""

    X: Array
    pieces: Array
    fractions: Array


class View:
    """A kernel, `matern`, `rbf` or `laplacian`, on its own warping of the attributes.

    The Laplacian view starts half way to ranks and has no mixtures, so it sees a table much as trees do.
    """

    def __init__(self, kernel: str, cuts: Cuts, columns: Array, variance: float) -> None:
        """`columns` numbers each attribute's column. `variance` is the sum of those of the attributes."""
        self.kernel, self.columns, self.is_laplacian = kernel, columns, kernel == "laplacian"
        lengths, count = np.diff(cuts.ends), len(columns)
        self._to_ranks = np.log(np.where(lengths > 0, np.diff(cuts.ranks), 1) / np.where(lengths > 0, lengths, 1))
        self._lengths = lengths * np.exp(self._to_ranks / 2 if self.is_laplacian else 0)
        self._mixing = 0.0 if self.is_laplacian else 1 / math.sqrt(2 * variance or 1)
        sizes = [1, 1, columns.max() + 1, count, lengths.size, count * MIXTURES]
        self._sizes, self._cuts = sizes, np.cumsum(sizes)[:-1]

    def priors(self, groups: dict[str, Prior] = PRIORS) -> Array:
        """Return the `Prior` of each unknown as a row, given that of each group."""
        return np.repeat(np.array([groups[name] for name in PRIORS]), self._sizes, axis=0)

    def start(self, batch: Batch, random: np.random.Generator) -> Array:
        """Return the first unknowns, having set the units in which the mean distance between two rows is 1."""
        unknowns = np.zeros(sum(self._sizes))
        unknowns[self._cuts[-1] :] = FIRST_MIXTURE * random.normal(size=len(self.columns) * MIXTURES)
        distance = float(self._distances(self._positions(unknowns, batch)).mean()) or 1.0
        self._lengths /= distance if self.is_laplacian else math.sqrt(distance)
        return unknowns

    def shape(self, unknowns: Array) -> tuple[Array, Array, Array]:
        """Return how much each piece rises, the height at which it begins, and the mixtures."""
        width, evenness, scales, evennesses, slopes, mixtures = np.split(unknowns, self._cuts)
        logs = (width + scales[self.columns])[:, None] + (evenness + evennesses)[:, None] * self._to_ranks
        rises = self._lengths * np.exp(logs + slopes.reshape(self._lengths.shape))
        tops = rises.cumsum(axis=1)
        return rises, tops - rises - tops[:, -1:] / 2, self._mixing * mixtures.reshape(-1, MIXTURES)

    def kernel_matrix(self, unknowns: Array, batch: Batch, count: int | None = None) -> Array:
        """Return a batch's kernel matrix, or so many columns of it, in float32, and remember what `gradient` needs."""
        self._Z = self._positions(unknowns, batch)
        distances = self._distances(self._Z, count)
        if self.kernel != "matern":
            self._decay = np.exp(np.negative(distances, out=distances), out=distances)
            return self._decay
        r = np.sqrt(np.multiply(distances, 3, out=distances), out=distances)
        self._decay = np.exp(-r)
        return self._decay * (1 + r)

    def gradient(self, W: Array, batch: Batch) -> Array:
        """Return the gradient in the unknowns of a function whose derivative in the last kernel matrix is W."""
        G, Z, count = W * self._decay, self._Z, len(self.columns)
        np.fill_diagonal(G, 0)  # it cancels, and would take the digits of the rest with it
        moves = self._moves(G, Z)
        if G.shape[1] < len(G):  # each value then stands once, where a symmetric matrix has it twice
            moves[: G.shape[1]] += self._moves(G.T, Z)
            moves /= 2
        warped, pieces = moves[:, :count], batch.pieces.ravel()
        within, along = (
            np.bincount(pieces, each.ravel(), self._lengths.size).reshape(count, -1)
            for each in (warped, warped * batch.fractions)
        )
        # A piece lifts the cells in it by their fractions, and all cells in later pieces by its whole rise.
        slopes = self._rises * (along + within.sum(axis=1, keepdims=True) - within.cumsum(axis=1))
        scales, evennesses = slopes.sum(axis=1), (slopes * self._to_ranks).sum(axis=1)
        mixtures = np.zeros((count, MIXTURES)) if self.is_laplacian else self._mixing * batch.X.T @ moves[:, count:]
        shared = [scales.sum(), evennesses.sum()]
        return np.concatenate([shared, np.bincount(self.columns, scales), evennesses, slopes.ravel(), mixtures.ravel()])

    def _positions(self, unknowns: Array, batch: Batch) -> Array:
        self._rises, heights, mixtures = self.shape(unknowns)
        rises, heights, mixtures = (each.astype(batch.X.dtype) for each in (self._rises, heights, mixtures))
        Z = heights.take(batch.pieces) + rises.take(batch.pieces) * batch.fractions
        Z = Z if self.is_laplacian else np.hstack([Z, batch.X @ mixtures])
        return Z - Z.mean(axis=0)

    def _distances(self, Z: Array, count: int | None = None) -> Array:
        return (gradients.absolute_distances if self.is_laplacian else gradients.squared_distances)(Z, count)

    def _moves(self, G: Array, Z: Array) -> Array:
        if self.is_laplacian:
            return -gradients.absolute_distance_gradient(np.ascontiguousarray(G), Z)
        moves = gradients.squared_distance_gradient(G, Z[: len(G)], Z[: G.shape[1]])
        return moves * (-1.5 if self.kernel == "matern" else -1)
