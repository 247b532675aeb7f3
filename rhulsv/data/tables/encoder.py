"""A table's cells as attributes and labels. The training file and every later one go through the same steps."""

from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.dataset import Dataset, count_of
from rhulsv.data.labels import listed
from rhulsv.data.layout import ATTRIBUTE_ROLES, Column, Layout
from rhulsv.data.readers.chunks import DENSE_SHARE, SparseRows
from rhulsv.data.readers.options import ReadOptions
from rhulsv.data.readers.row_labels import as_in_training, with_all_digits
from rhulsv.data.tables import percentages
from rhulsv.data.tables.cells import Cells, stray_word
from rhulsv.data.tables.totals import Totals
from rhulsv.data.text.spelling import key
from rhulsv.errors import InputError

NONE, ABSENT = -1, -2
COLUMNS_NAMED = 6
TOTAL = "a total or mean of the rows above"


class Encoder:
    """`columns` maps some of the file's `width` positions to the layout's columns, with the attributes in order."""

    def __init__(self, layout: Layout, columns: dict[int, Column], width: int, options: ReadOptions) -> None:
        self.layout, self.columns, self.training = layout, columns, options.like is None
        self.attributes = [at for at, column in columns.items() if column.role in ATTRIBUTE_ROLES]
        widths = [len(columns[at].attribute_names) for at in self.attributes]
        self.offsets = np.cumsum([0, *widths[:-1]], dtype=np.int32)
        self.is_category = np.array([columns[at].role == "category" for at in self.attributes], bool)
        self.first_by_role = {column.role: at for at, column in reversed(columns.items())}
        self.needs_labels = options.needs_labels and "label" in self.first_by_role
        self.fills = np.array([columns[at].fill for at in self.attributes], float)
        self.filled, self.unseen = np.zeros((2, len(self.attributes)), np.int64)
        self.totals = Totals(width)
        self.total_lines: list[int] = []

    def encode(self, cells: Cells) -> Dataset:
        y, labelled = self._labels(cells)
        counted = labelled | (not self.needs_labels)  # rows that are about to be left out need no checks or remarks
        by_row: dict[str, Any] = {}
        if (at := self.first_by_role.get("identifier")) is not None:
            by_row["identifiers"] = np.array(cells.texts(at), dtype=object)
        if (at := self.first_by_role.get("weights")) is not None and self.training:
            by_row["weights"] = np.zeros(len(labelled))
            by_row["weights"][counted] = row_weights(cells.only_rows(counted), at, self.columns[at].name)
        if (at := self.first_by_role.get("group")) is not None and self.training:
            by_row["groups"] = _groups(cells, at)
        X, flags = self._attributes(cells, counted)
        percentages.check(cells, self.columns)
        if not self.training:
            rows = self.totals.among(cells)
            labelled[rows], flags[rows] = False, TOTAL
            self.total_lines += cells.lines[rows].tolist()
        by_row["flags"] = flags if flags.any() else None
        return Dataset(X, y, labelled, cells.lines, self.layout, notes=self._notes(), **by_row)

    def _attributes(self, cells: Cells, counted: Array) -> tuple[Any, Array]:
        values = cells.numbers.take(self.attributes, axis=1)
        self._fill(cells, values, counted)
        flags = np.full(len(values), "", dtype=object)
        if not self.is_category.any():
            return values, flags
        columns = np.tile(self.offsets, (len(values), 1))
        for place in np.flatnonzero(self.is_category):
            codes = self._codes(cells, place, counted, flags)
            values[:, place], columns[:, place] = codes != NONE, self.offsets[place] + np.maximum(codes, 0)
        stored = values != 0
        rows = SparseRows(values[stored], columns[stored], stored.sum(axis=1), self.layout.width)
        is_dense = len(self.attributes) >= DENSE_SHARE * self.layout.width
        return rows.scatter(np.zeros((len(values), rows.width))) if is_dense else rows, flags

    def _fill(self, cells: Cells, values: Array, counted: Array) -> None:
        missing = np.isnan(values) & ~self.is_category
        if not missing.any():
            return
        self._refuse_words(
            cells.only_rows(counted), [self.attributes[at] for at in np.flatnonzero(missing.any(axis=0))]
        )
        for row, place in np.argwhere(missing & np.isnan(self.fills))[:1]:
            name = self.columns[self.attributes[place]].name
            message = f"{name} is missing, and the machine has no training value to fill it with. Give a number."
            raise InputError(message, line=int(cells.lines[row]))
        np.copyto(values, self.fills, where=missing)
        self.filled += missing[counted].sum(axis=0)

    def _refuse_words(self, cells: Cells, positions: list[int]) -> None:
        for row, place in np.argwhere(cells.are_words(positions))[:1]:
            raise stray_word(self.columns[positions[place]].name, *cells.place(row, positions[place]))

    def _codes(self, cells: Cells, place: Any, counted: Array, flags: Array) -> Array:
        """Each cell's position among the categories, or NONE."""
        at = self.attributes[place]
        column, texts = self.columns[at], cells.categories(at)
        known = {key(category): code for code, category in enumerate(column.categories)}
        code_of = {text: known.get(key(text), NONE) if text else ABSENT for text in set(texts)}
        codes = np.array([code_of[text] for text in texts])
        for row in () if self.training else np.flatnonzero(codes == NONE):
            flags[row] += f"{'; ' if flags[row] else ''}unseen {column.name}: {texts[row]}"
            self.unseen[place] += 1
        if column.fill is not None:
            self.filled[place] += np.count_nonzero((codes == ABSENT) & counted)
        return np.where(codes == ABSENT, NONE if column.fill is None else int(column.fill), codes)

    def _labels(self, cells: Cells) -> tuple[Array | None, Array]:
        at = self.first_by_role.get("label")
        if at is None:
            return None, np.zeros(len(cells.lines), bool)
        column = self.columns[at]
        if column.categories:
            y = as_in_training(cells.categories(at), column.categories)
            return y, y != ""
        self._refuse_words(cells, [at])
        numbers = cells.numbers[:, at].copy()
        return with_all_digits(numbers, cells.words, cells.positions[:, at]), ~np.isnan(numbers)

    def _notes(self) -> list[str]:
        notes = []
        if self.total_lines:
            notes.append(f"Line {listed(self.total_lines)} looks like {TOTAL}, and is not scored.")
        if self.filled.any():
            notes.append(
                f"Filled {count_of(self.filled.sum(), 'missing cell')} with the training rows' mean or commonest "
                f"category: {self._by_column(self.filled)}."
            )
        if self.unseen.any():
            notes.append(
                f"Found {count_of(self.unseen.sum(), 'cell')} with a category that training never saw, counted as "
                f"none of the known ones: {self._by_column(self.unseen)}."
            )
        return notes

    def _by_column(self, counts: Array) -> str:
        most = [place for place in np.argsort(-counts, kind="stable")[:COLUMNS_NAMED] if counts[place]]
        named = ", ".join(f"{counts[place]:,} in {self.columns[self.attributes[place]].name}" for place in most)
        others = int(np.count_nonzero(counts)) - len(most)
        return named + (f" and the rest in {count_of(others, 'other column')}" if others else "")


def row_weights(cells: Cells, at: int, name: str) -> Array:
    weights = cells.numbers[:, at]
    wrong = np.flatnonzero(~(weights >= 0))[:1]
    if len(wrong):
        message = f"The weight in {name} is {cells.texts(at, wrong)[0]!r}. Give a number, 0 or more."
        raise InputError(message, line=int(cells.lines[wrong[0]]))
    return weights


def _groups(cells: Cells, at: int) -> Array:
    """A row without a group is a group of its own. Keys are in lower case, so its name can clash with none."""
    pairs = zip(cells.categories(at), cells.lines.tolist(), strict=True)
    return np.array([key(text) or f"Line {line}" for text, line in pairs], dtype=str)
