"""Robust scaling, in which no wild cell, gap or rare category decides what a column looks like."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rhulsv.arrays import Array, Matrix, dense, is_sparse
from rhulsv.data.layout import Column, Layout
from rhulsv.data.limits import MAX_FILLED_CELLS
from rhulsv.data.matrix import row_blocks
from rhulsv.errors import InputError
from rhulsv.models.steps.scaling import varies
from rhulsv.models.steps.step import Step, TrainingSet
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.resources import Resources

NORMAL_RANGE = 3.3  # deviations between the 5th and the 95th percentile of a normal distribution
REACH = 4.0  # the squash takes all numbers to within this many spreads of the median
WILDEST = 100  # spreads; a cell further out adds no more than this to the deviation
APART = math.sqrt(2)  # the distance between two categories, as between two typical values of a number
MOST_CATEGORIES = 200
MOST_ROWS = 50_000  # are enough to find quantiles
WATCHED = 1e-6  # novelty detection takes a change of this share in a constant column for one spread


class Attribute(NamedTuple):
    """How one attribute of the output is made: factor * squash((x - centre) / spread)."""

    source: int
    column: int
    """The number of the column that it stands for. The categories of one column share it."""
    centre: float = 0.0
    spread: float = 1.0
    factor: float = 1.0
    reach: float = math.inf
    gap: float = math.nan
    """The value of x that marks a gap, which becomes the centre."""
    flags_gap: bool = False
    """Whether the attribute tells only if x is a gap."""


@dataclass(frozen=True, eq=False)
class RobustScaling(Step, kind="robust"):
    """Centres each number on its median, squashes its outliers, and gives each column's gaps an attribute.

    Constant columns and rare categories are left out. Each field has the like-named entry of every `Attribute`.
    """

    source: Array
    column: Array
    centre: Array
    spread: Array
    factor: Array
    reach: Array
    gap: Array
    flags_gap: Array
    width: int
    """The number of attributes in the input."""

    @classmethod
    def fit(cls, examples: TrainingSet, parameters: Parameters, resources: Resources) -> Self:
        rows, is_novelty = examples.by_content, parameters.machine == "novelty"
        X, attributes, first = examples.X[rows[:: 1 + len(rows) // MOST_ROWS]], [], 0
        if is_sparse(X) and examples.X.shape[0] * robust_width(examples) > MAX_FILLED_CELLS:
            raise InputError(f"scaling = {parameters.scaling} would fill these sparse data. Set scaling = auto.")
        by_column = X.tocsc() if is_sparse(X) else X
        for number, column in enumerate(_columns(examples.layout, X.shape[1])):
            cells = by_column[:, first : first + column.width]
            if column.role == "category":
                attributes += _of_categories(np.asarray(cells.sum(axis=0)), X.shape[0], first, 2 * number, is_novelty)
            else:
                attributes += _of_numbers(dense(cells)[:, 0].astype(float), column, first, 2 * number, is_novelty)
            first += cells.shape[1]
        by_field = zip(*attributes or [Attribute(0, 0, factor=0.0)], strict=True)
        arrays = dict(zip(Attribute._fields, map(np.array, by_field), strict=True))
        return cls(**arrays | {"column": np.unique(arrays["column"], return_inverse=True)[1]}, width=X.shape[1])

    def apply(self, X: Matrix) -> Array:
        Z = np.empty((X.shape[0], len(self.source)))
        for rows in row_blocks(Z):
            Z[rows] = self.of_block(X[rows])
        return Z

    def of_block(self, X: Matrix) -> Matrix:
        """Return what `apply` does, with all rows at once."""
        x = dense(X[:, self.source])
        is_gap = x == self.gap.astype(x.dtype)
        squashed = _squashed(np.where(is_gap, 0, (x - self.centre) / self.spread), self.reach)
        return self.factor * np.where(self.flags_gap, is_gap, squashed)

    def sources(self, inputs: Array) -> Array:
        return inputs[self.source]

    def invert(self, Z: Array) -> Array:
        X, own = np.full((len(Z), self.width), np.nan), ~self.flags_gap
        with np.errstate(all="ignore"):
            u = Z / self.factor
            X[:, self.source[own]] = (self.centre + self.spread * u / np.sqrt(1 - (u / self.reach) ** 2))[:, own]
        return X


def robust_width(examples: TrainingSet) -> int:
    """Return about how many attributes robust scaling gives these examples."""
    if examples.layout is None or not examples.layout.columns:
        return int(examples.X.shape[1])
    return sum(1 if each.role == "text" else min(each.width, MOST_CATEGORIES) for each in examples.layout.columns)


def _columns(layout: Layout | None, width: int) -> list[Column]:
    if layout is None or not layout.columns:
        return [Column("", "number")] * width
    return [each for column, _ in layout.placed() for each in (_of_date(column) if column.role == "date" else [column])]


def _of_date(column: Column) -> list[Column]:
    """Each of a date's attributes is a number of its own. The first tells the gaps."""
    return [Column("", "number", 0.0, has_gaps=column.has_gaps)] + [Column("", "number")] * (column.span - 1)


def _squashed(u: Array, reach: Array | float) -> Array:
    return u / np.hypot(1, u / reach)


def _of_categories(counts: Array, rows: int, first: int, column: int, is_novelty: bool) -> list[Attribute]:
    """A category of one row tells nothing about other rows. Of two categories, one attribute tells all."""
    kept = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    kept = kept[(counts[kept] > 1) & ((counts[kept] < rows) | is_novelty)]
    if len(kept) == 2 and counts[kept].sum() == rows and not is_novelty:
        return [Attribute(first + kept[1], column, factor=APART)]
    return [Attribute(first + place, column) for place in np.sort(kept)]


def _of_numbers(x: Array, column: Column, source: int, number: int, is_novelty: bool) -> list[Attribute]:
    """Novelty detection squashes nothing and keeps constant columns, since it is there to notice what they do."""
    gap = column.fill if column.has_gaps and column.fill is not None else math.nan
    known = np.sort(x[x != gap])
    flags = [Attribute(source, number + 1, factor=APART, gap=gap, flags_gap=True)] if 0 < len(known) < len(x) else []
    if not len(known):
        return []
    low, centre, high = known[[len(known) // 20, len(known) // 2, -1 - len(known) // 20]]
    if not varies(known[0], known[-1]):
        return flags + [Attribute(source, number, centre, WATCHED * (abs(centre) or 1), gap=gap)] * is_novelty
    if ((known == known[0]) | (known == known[-1])).all():
        return [Attribute(source, number, centre, known[-1] - known[0], APART, gap=gap), *flags]
    distances = np.abs(known - centre)
    bulk = (high - low) / NORMAL_RANGE
    unit = bulk if varies(low, high) else float(np.median(distances[distances > 0]))
    spread = max(bulk, unit * math.sqrt(np.mean(np.minimum(distances / unit, WILDEST) ** 2)) / REACH)
    reach = math.inf if is_novelty else REACH
    factor = 1 / _squashed((known - centre) / spread, REACH).std()
    return [Attribute(source, number, centre, spread, factor, reach, gap), *flags]
