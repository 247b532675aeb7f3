"""A table's rows of data, block by block, as rectangles of numbers with the text at hand."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.dataset import count_of
from rhulsv.data.tables.grid import Grid
from rhulsv.data.tables.heading import Heading
from rhulsv.data.text.spelling import MISSING, amount, is_missing_number, number_text, tidy
from rhulsv.data.text.words import Words
from rhulsv.errors import InputError


@dataclass(frozen=True)
class Cells:
    words: Words
    positions: Array
    """Of each cell among the words."""
    numbers: Array
    """NaN where a cell is not a number."""
    filled: Array
    """Whether each cell holds anything."""
    lines: Array

    def texts(self, column: int, rows: Array | slice = slice(None)) -> list[str]:
        texts = self.words.texts(self.positions[rows, column])
        tidied = {text: tidy(text) for text in set(texts)}
        return [tidied[text] for text in texts]

    def categories(self, column: int) -> list[str]:
        """Each cell's text, with one spelling for equal numbers and the empty text for what is missing."""
        texts = self.texts(column)
        meanings = {
            text: ("" if text in MISSING else text) if math.isnan(value) else number_text(text, value)
            for text, value in dict(zip(texts, self.numbers[:, column].tolist(), strict=True)).items()
        }
        return [meanings[text] for text in texts]

    def are_words(self, columns: list[int]) -> Array:
        """For these columns, the mask of the cells that are neither numbers nor missing."""
        mask = (np.isnan(self.numbers) & self.filled)[:, columns]
        texts = self.words.texts(self.positions[:, columns][mask]) if mask.any() else []
        missing = {text for text in set(texts) if is_missing_number(tidy(text))}
        if missing:
            mask[mask] = [text not in missing for text in texts]
        return mask

    def place(self, row: Any, column: int) -> tuple[int, str]:
        """A cell's line and text."""
        return int(self.lines[row]), self.texts(column, slice(row, row + 1))[0]

    def only_rows(self, kept: Array | list[int]) -> Cells:
        return Cells(self.words, self.positions[kept], self.numbers[kept], self.filled[kept], self.lines[kept])


@dataclass(frozen=True)
class Table:
    grid: Grid
    heading: Heading
    file_size: int
    decimal_comma: bool

    def blocks(self, may_lack_last: bool = False) -> Iterator[Cells]:
        """Every row that holds anything. None is dropped or padded: a wrong number of cells is an error."""
        for words in self.grid.blocks(self.heading.first_line):
            cells = self._rectangle(words, may_lack_last) if len(words.counts) else None
            if cells and len(cells.lines):
                yield cells

    def _rectangle(self, words: Words, may_lack_last: bool) -> Cells:
        width, numbers = len(self.heading.names), words.numbers(self.file_size, self.decimal_comma)
        filled = self._read_odd_cells(words, numbers)
        firsts = words.firsts
        places = np.arange(1, len(numbers) + 1) - np.repeat(firsts, words.counts)
        extents = np.maximum.reduceat(places * filled, firsts)
        kept = extents > 0
        wrong = kept & ((extents > width) | (words.counts < width - may_lack_last))
        if wrong.any():
            raise InputError(
                f"The row that begins {words.texts(firsts[wrong])[0][:20]!r} has "
                f"{count_of(words.counts[wrong][0], 'cell')}, but the table has {count_of(width, 'column')}. "
                "Mark a missing value with NA, put quotes round a cell that holds the separator, and delete remarks.",
                line=int(words.lines[wrong][0]),
            )
        positions = firsts[kept, None] + np.arange(width)
        if (short := words.counts[kept] < width).any():
            positions[short, -1] = len(numbers)  # an empty word, added at the end
            words = replace(words, starts=np.append(words.starts, 0), ends=np.append(words.ends, 0))
            numbers, filled = np.append(numbers, np.nan), np.append(filled, False)
        return Cells(words, positions, numbers.take(positions), filled.take(positions), words.lines[kept])

    def _read_odd_cells(self, words: Words, numbers: Array) -> Array:
        """Fill in the numbers that are not written plainly, and return the mask of the cells that hold anything."""
        filled = words.ends > words.starts
        odd = np.flatnonzero(np.isnan(numbers) & filled)
        first = np.frombuffer(words.text, np.uint8)[words.starts[odd]]
        odd = odd[(first < ord("?")) | (first > ord("z"))]  # what begins with a letter is no number
        texts = words.texts(odd)
        tidied = {text: tidy(text) for text in set(texts)}
        amounts = {text: amount(clean, self.decimal_comma) for text, clean in tidied.items()}
        numbers[odd] = [amounts[text] for text in texts]
        filled[odd] = [bool(tidied[text]) for text in texts]
        return filled


def stray_word(name: str, line: int, text: str, remedy: str = "") -> InputError:
    if text == name:
        return InputError("This row repeats the header. Delete it.", line=line)
    return InputError(
        f"{name} holds numbers, but {text[:40]!r} is not a finite number as the table writes them. "
        f"Correct it, or leave the cell empty{remedy}.",
        line=line,
    )
