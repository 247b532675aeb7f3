"""The named lines with which the model files of LIBSVM and LIBLINEAR begin."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.dataset import count_of
from rhulsv.data.source import DataFile
from rhulsv.data.text.decimals import number
from rhulsv.errors import InputError

Lines = Iterator[tuple[int, str]]


def lines_of(source: DataFile) -> Lines:
    """Yield each line of a model with its number."""
    return (line for first, block in source.blocks() for line in enumerate(block.split("\n")[:-1], first))


def damaged(program: str, cause: str, line: int | None = None) -> InputError:
    return InputError(f"This {program} model is damaged or cut short: {cause}. Copy or train it again.", line=line)


@dataclass(frozen=True)
class Header:
    program: str
    fields: dict[str, tuple[int, list[str]]]
    """Each one's line and words."""

    @classmethod
    def of(cls, lines: Lines, program: str, names: tuple[str, ...], last: str) -> "Header":
        """Read fields of these names, up to the line that is the word `last`."""
        fields: dict[str, tuple[int, list[str]]] = {}
        for line, text in lines:
            name, *words = text.split() or [""]
            if name == last:
                return cls(program, fields)
            if name and name not in names:
                raise damaged(program, f"{name[:40]!r} is none of its fields", line)
            fields[name] = line, words
        raise damaged(program, f"it ends before the line {last}")

    def choice(self, name: str, choices: tuple[str, ...]) -> str:
        line, words = self.field(name)
        if len(words) != 1 or words[0] not in choices:
            raise InputError(f"{name} must be one of {self.program}'s: {', '.join(choices)}.", line=line)
        return words[0]

    def numbers(self, name: str, count: int) -> Array:
        line, words = self.field(name)
        return self.parsed(words, count, name, line)

    def whole(self, name: str, count: int, least: int, most: int) -> Array:
        numbers = self.numbers(name, count)
        if (numbers % 1 != 0).any() or numbers.min() < least or numbers.max() > most:
            raise damaged(self.program, f"{name} takes whole numbers from {least:,} to {most:,}", self.fields[name][0])
        return numbers.astype(int)

    def parsed(self, words: list[str], count: int, name: str, line: int) -> Array:
        """Return the numbers of any line of the model."""
        numbers = np.array([number(word) for word in words])
        if len(numbers) != count or np.isnan(numbers).any():
            raise damaged(self.program, f"{name} needs {count_of(count, 'finite number')}", line)
        return numbers

    def check_end(self, source: DataFile) -> None:
        """Refuse a model whose last line has no end, which is all that shows of a cut in its last number."""
        source.file.seek(-2, os.SEEK_END)
        if not source.file.read().strip(b"\0")[-1:].isspace():
            raise damaged(self.program, "its last line has no end")

    def field(self, name: str) -> tuple[int, list[str]]:
        if name not in self.fields:
            raise damaged(self.program, f"it has no {name}")
        return self.fields[name]
