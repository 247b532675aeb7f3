"""A table's cells as attributes and labels. The training file and every later one go through the same steps."""

from collections import Counter
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.dataset import DENSE_SHARE, Dataset, SparseRows, count_of
from rhulsv.data.layout import ATTRIBUTE_ROLES, Column, Layout
from rhulsv.data.row_labels import exact, respelt
from rhulsv.data.spelling import key
from rhulsv.data.tables.cells import Cells, stray_word
from rhulsv.errors import InputError

UNSEEN, ABSENT = -1, -2
COLUMNS_NAMED = 6


class Encoder:
    """`columns` maps positions in the file to the layout's columns, with the attributes in the layout's order."""

    def __init__(self, layout: Layout, columns: dict[int, Column], training: bool) -> None:
        self.layout, self.columns, self.training = layout, columns, training
        self.attributes = [at for at, column in columns.items() if column.role in ATTRIBUTE_ROLES]
        widths = [len(columns[at].attribute_names) for at in self.attributes]
        self.offsets = np.cumsum([0, *widths[:-1]], dtype=np.int32)
        self.is_category = np.array([columns[at].role == "category" for at in self.attributes], bool)
        self.first_by_role = {column.role: at for at, column in reversed(columns.items())}
        self.filled: Counter[str] = Counter()
        self.unseen: Counter[str] = Counter()

    def encode(self, cells: Cells) -> Dataset:
        y, labelled = self._labels(cells)
        by_row: dict[str, Any] = {}
        if (at := self.first_by_role.get("identifier")) is not None:
            by_row["identifiers"] = np.array(cells.texts(at), dtype=object)
        if (at := self.first_by_role.get("weights")) is not None and self.training:
            by_row["weights"] = np.zeros(len(labelled))
            used = labelled if "label" in self.first_by_role else ~labelled
            by_row["weights"][used] = row_weights(cells.only_rows(used), at, self.columns[at].name)
        if (at := self.first_by_role.get("group")) is not None and self.training:
            by_row["groups"] = _groups(cells, at)
        # In training, rows that are about to be left out need no remarks.
        counted = labelled if self.training and "label" in self.first_by_role else np.ones(len(labelled), bool)
        X, flags = self._attributes(cells, counted)
        return Dataset(X, y, labelled, cells.lines, self.layout, flags=flags, notes=self._notes(), **by_row)

    def _attributes(self, cells: Cells, counted: Array) -> tuple[Any, Array | None]:
        values = cells.numbers.take(self.attributes, axis=1)
        for place in np.flatnonzero(np.isnan(values).any(axis=0) & ~self.is_category):
            self._fill(cells, self.attributes[place], values[:, place], counted)
        if not self.is_category.any():
            return values, None
        columns, flags = np.tile(self.offsets, (len(values), 1)), np.full(len(values), "", dtype=object)
        for place in np.flatnonzero(self.is_category):
            codes = self._codes(cells, self.attributes[place], counted, flags)
            values[:, place], columns[:, place] = codes != UNSEEN, self.offsets[place] + np.maximum(codes, 0)
        stored = values != 0
        rows = SparseRows(values[stored], columns[stored], stored.sum(axis=1), self.layout.width)
        is_dense = len(self.attributes) >= DENSE_SHARE * self.layout.width
        return rows.scatter(np.zeros((len(values), rows.width))) if is_dense else rows, flags if flags.any() else None

    def _fill(self, cells: Cells, at: int, values: Array, counted: Array) -> None:
        column, missing = self.columns[at], np.isnan(values)
        if (
            words := cells.only_rows(counted).words_among_numbers(at)
            if not counted.all()
            else cells.words_among_numbers(at)
        ):
            raise stray_word(column.name, *words[0])
        if column.fill is None:
            message = f"{column.name} is missing, and the machine has no training value to fill it with. Give a number."
            raise InputError(message, line=int(cells.lines[missing][0]))
        values[missing] = column.fill
        self.filled[column.name] += int(np.count_nonzero(missing & counted))

    def _codes(self, cells: Cells, at: int, counted: Array, flags: Array) -> Array:
        column, texts = self.columns[at], cells.categories(at)
        known = {key(category): code for code, category in enumerate(column.categories)}
        code_of = {text: known.get(key(text), UNSEEN) if text else ABSENT for text in set(texts)}
        codes = np.array([code_of[text] for text in texts])
        self.filled[column.name] += int(np.count_nonzero((codes == ABSENT) & counted))
        for row in () if self.training else np.flatnonzero(codes == UNSEEN):
            flags[row] += f"{'; ' if flags[row] else ''}unseen {column.name}: {texts[row]}"
            self.unseen[column.name] += 1
        return np.where(codes == ABSENT, int(column.fill or 0), codes)

    def _labels(self, cells: Cells) -> tuple[Array | None, Array]:
        at = self.first_by_role.get("label")
        if at is None:
            return None, np.zeros(len(cells.lines), bool)
        column = self.columns[at]
        if column.categories:
            y = respelt(cells.categories(at), column.categories)
            return y, y != ""
        if words := cells.words_among_numbers(at):
            raise stray_word(column.name, *words[0])
        numbers = cells.numbers[:, at].copy()
        return exact(numbers, cells.words, cells.positions[:, at]), ~np.isnan(numbers)

    def _notes(self) -> list[str]:
        notes = []
        if filled := +self.filled:
            notes.append(
                f"Filled {count_of(filled.total(), 'missing cell')} with the training rows' mean or commonest "
                f"category: {_by_column(filled)}."
            )
        if self.unseen:
            notes.append(
                f"Found {count_of(self.unseen.total(), 'cell')} with a category that training never saw, counted as "
                f"none of the known ones: {_by_column(self.unseen)}."
            )
        return notes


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


def _by_column(counts: Counter[str]) -> str:
    named = ", ".join(f"{count:,} in {name}" for name, count in counts.most_common(COLUMNS_NAMED))
    others = len(counts) - COLUMNS_NAMED
    return named + (f" and the rest in {count_of(others, 'other column')}" if others > 0 else "")
