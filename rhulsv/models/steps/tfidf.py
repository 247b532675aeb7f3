"""Free text as a kernel sees it: the terms that the training rows support, weighted by TF-IDF."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rhulsv.arrays import Array, Matrix, sparse
from rhulsv.data.layout import Layout
from rhulsv.models.steps.robust import RobustScaling
from rhulsv.models.steps.scaling import Scaling
from rhulsv.models.steps.step import Step, TrainingSet
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.resources import Resources
from rhulsv.runtime.storable import Storable

FEW_TERMS, MOST_TERMS = 2**14, 2**17
"""A term of a single row is kept only in a vocabulary that stays small with them. None grows past the second."""
BESIDE_TEXT = 0.7
"""The typical length of all other columns together, where all text has 1."""


@dataclass(frozen=True, eq=False)
class KeptTerms(Storable, kind="vocabulary"):
    """The terms that are kept from one block of counts: a column's words and pairs, or its runs of letters."""

    column: str
    first: int
    span: int
    """The block is so many attributes from the `first`."""
    places: Array
    """The place of each kept term in the block."""
    weights: Array
    """The weight of each, and last that of any other term."""

    @staticmethod
    def of_columns(examples: TrainingSet, by_class: bool = False) -> "tuple[KeptTerms, ...]":
        """Return those of all the columns of text. A row of any weight counts at least once.

        A term's weight is its inverse document frequency. If it goes `by_class`, that is multiplied by the root of
        the log-count ratio, as in S. Wang and C. Manning, "Baselines and bigrams", ACL 2012.
        """
        assert examples.layout
        X, shares = sparse(examples.X), np.where(examples.weights > 0, np.maximum(examples.weights, 1), 0)
        X, found = type(X)((np.ones(X.nnz), X.indices, X.indptr), shape=X.shape), []
        frequencies = shares @ X
        for column, start in examples.layout.placed("text"):
            span = column.span // (2 if column.form == "runs" else 1)
            for first in range(start, start + column.span, span):
                places = _kept(own := frequencies[first : first + span])
                weights = 1 + np.log((1 + shares.sum()) / (1 + np.append(own[places], 1)))
                found.append(KeptTerms(column.name, first, span, places.astype(np.int32), weights))
        ratios = _log_count_ratios(X, shares, examples.y, found) if by_class else [1] * len(found)
        pairs = zip(found, ratios, strict=True)
        return tuple(replace(each, weights=(each.weights * np.sqrt(own)).astype(np.float32)) for each, own in pairs)

    @cached_property
    def positions(self) -> Array:
        """The position among the kept terms of each place in the block, or -1."""
        positions = np.full(self.span, -1, np.int32)
        positions[self.places] = np.arange(len(self.places))
        return positions

    def weighted(self, X: Matrix, length: float) -> Matrix:
        """Return (1 + log count) x weight for the kept terms, in rows that have this length with all their terms."""
        block = X[:, self.first : self.first + self.span]
        positions, sizes = self.positions.take(block.indices), np.diff(block.indptr)
        values = np.log(np.maximum(block.data, 1))
        values += block.data > 0
        values *= self.weights.take(positions)
        norms = np.sqrt(np.add.reduceat(np.append(values * values, 0), block.indptr[:-1]))
        values *= np.repeat(length / np.where(norms > 0, norms, 1), sizes)
        values[positions < 0] = 0
        Z = type(X)((values, positions.clip(0), block.indptr), shape=(X.shape[0], len(self.places)))
        Z.eliminate_zeros()
        return Z


def _kept(frequencies: Array) -> Array:
    places = np.flatnonzero(frequencies >= (1 if np.count_nonzero(frequencies) <= FEW_TERMS else 2))
    if len(places) > MOST_TERMS:
        places = np.sort(places[np.argsort(-frequencies[places], kind="stable")[:MOST_TERMS]])
    return places if len(places) else np.zeros(1, int)


def _log_count_ratios(X: Matrix, shares: Array, y: Array, vocabularies: list[KeptTerms]) -> list[Any]:
    """Return for each term the log of how much commoner it is in one class than in another, at the most."""
    least, most = ([np.full(len(each.places), start) for each in vocabularies] for start in (np.inf, 0.0))
    for code in np.unique(y[shares > 0]):
        rows = np.flatnonzero((y == code) & (shares > 0))
        frequencies = shares[rows] @ X[rows]
        for each, low, high in zip(vocabularies, least, most, strict=True):
            counts = 1 + frequencies[each.first + each.places]
            np.minimum(low, counts / counts.sum(), out=low)
            np.maximum(high, counts / counts.sum(), out=high)
    return [np.log(np.append(high / low, 2)) for low, high in zip(least, most, strict=True)]


def side_by_side(blocks: list[Matrix]) -> Matrix:
    from scipy.sparse import hstack

    return hstack([sparse(block) for block in blocks], format="csr")


def beside_text(layout: Layout) -> tuple[Array, Layout]:
    """Return the attributes of the columns that are not text, and a layout of those alone."""
    placed = [(column, first) for column, first in layout.placed() if column.role != "text"]
    attributes = np.array([first + at for column, first in placed for at in range(column.width)], int)
    return attributes, replace(layout, width=len(attributes), columns=tuple(column for column, _ in placed))


def factor_beside_text(robust: RobustScaling) -> float:
    """Return what the other columns are multiplied by, so that however many they are, they do not drown the text."""
    return BESIDE_TEXT / math.sqrt(robust.column.max() + 1)


@dataclass(frozen=True, eq=False)
class TermWeights(Step, kind="tfidf"):
    """The weighted terms of each vocabulary side by side, and then any other columns, scaled. The output is sparse.

    For a linear classifier the weights depend on the labels. Like every vocabulary, they are learnt in each fold.
    """

    vocabularies: tuple[KeptTerms, ...]
    others: Array
    """The attributes that are not text."""
    scaling: Step | None
    factor: float
    """What the other columns are multiplied by, once scaled."""

    reads_labels = True  # and even where it does not, a held-out row must add nothing to the vocabulary

    @classmethod
    def fit(cls, examples: TrainingSet, parameters: Parameters, resources: Resources) -> Self:
        assert examples.layout
        vocabularies = KeptTerms.of_columns(examples, parameters.kernel == "linear" and examples.classes is not None)
        others, layout = beside_text(examples.layout)
        if not len(others):
            return cls(vocabularies, others, None, 1.0)
        rest = examples.seen_as(examples.X[:, others], layout)
        if parameters.scaling in ("none", "global", "local", "standard"):
            return cls(vocabularies, others, Scaling.fit(rest, parameters, resources), 1.0)
        robust = RobustScaling.fit(rest, parameters, resources)
        return cls(vocabularies, others, robust, factor_beside_text(robust))

    def apply(self, X: Matrix) -> Matrix:
        X = sparse(X)
        blocks = [each.weighted(X, len(self.vocabularies) ** -0.5) for each in self.vocabularies]
        return side_by_side(blocks + ([self.factor * self.scaling.apply(X[:, self.others])] if self.scaling else []))

    def sources(self, inputs: Array) -> Array:
        of_text = [np.full(len(each.places), inputs[each.first]) for each in self.vocabularies]
        return np.concatenate(of_text + ([self.scaling.sources(inputs[self.others])] if self.scaling else []))

    def layout_after(self, layout: Layout | None) -> None:
        return None
