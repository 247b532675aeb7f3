"""From an input for each of a table's columns to the attributes, as `data.tables.encoder` makes them.

Each role first reads a cell as one number. All its columns then become attributes together, which takes few nodes.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from rhulsv.arrays import Array, sparse
from rhulsv.data import outliers
from rhulsv.data.labels import label_text
from rhulsv.data.layout import Column, Layout
from rhulsv.data.readers.chunks import join
from rhulsv.data.tables import cycles, reading, typed
from rhulsv.data.tables.categories import Matcher
from rhulsv.data.text.spelling import MISSING, amount, key, unquoted
from rhulsv.models.formats.onnx.refusals import refusal
from rhulsv.models.formats.onnx.tensor import Tensor, looked_up, lower_case, placeholder

SECONDS_A_DAY = 86_400
CASES = (str, str.lower, str.upper, str.title, str.capitalize)
SURROUNDINGS = ("{}", " {}", "{} ", " {} ", "{}.", "'{}'")
UNLISTED = -2
MOST_DIGITS = 20  # of a code for a gap


class Role(NamedTuple):
    dtype: type
    """The type of the graph's input."""
    read: Callable[[Tensor, Column, Layout], Any]
    encode: Callable[[Tensor, list[Column], Layout], Any]
    """Given what was read from all columns of the role, it returns their attributes side by side."""


class TableInputs:
    """A graph's `inputs`, each of shape (rows, 1), and the matrix of the `cells` that are read from them."""

    def __init__(self, layout: Layout) -> None:
        self._layout, placed = layout, layout.placed()
        for column, _ in placed:
            if column.role not in ROLES:
                raise refusal(f"the {column.role} in the column {column.name}", "Train with that column in ignore")
        self._columns = [column for column, _ in placed]
        self.inputs = [placeholder(np.zeros((1, 1), ROLES[each.role].dtype), each.name) for each in self._columns]
        read = [ROLES[each.role].read(x, each, layout) for x, each in zip(self.inputs, self._columns, strict=True)]
        self.cells: Any = np.hstack(read).astype(float)

    def attributes(self, cells: Tensor) -> Any:
        """Return the attributes of some rows of `cells`."""
        blocks, places = [], []
        for name, role in ROLES.items():
            if placed := self._layout.placed(name):
                own = _picked(cells, np.flatnonzero([column.role == name for column in self._columns]))
                blocks.append(role.encode(own, [column for column, _ in placed], self._layout))
                places += [first + at for column, first in placed for at in range(column.width)]
        return _picked(np.hstack(blocks), np.argsort(places))


def _picked(matrix: Any, places: Array) -> Any:
    return matrix if np.array_equal(places, np.arange(matrix.shape[1])) else matrix[:, places]


def _filled(x: Tensor, columns: list[Column], layout: Layout) -> Any:
    """A gap is NaN, a code that the user gave or training found, or a usual code far below the training values."""
    fills, least = np.array([(column.fill, column.least) for column in columns], float).T
    is_gap = np.isnan(x) | (looked_up(x, _usual_codes(), 0).astype(bool) & (x < outliers.CODE_DISTANCE * least))
    codes = [[*column.gap_codes, *(amount(text, False) for text in layout.missing or ())] for column in columns]
    for at in range(max(map(len, codes))):
        is_gap = is_gap | (x == np.array([own[at] if at < len(own) else np.nan for own in codes]))
    return np.where(is_gap, fills, x)


def _usual_codes() -> dict[float, int]:
    """A graph cannot match a number's digits, so it lists those that `new_codes` takes."""
    fractions = ["", ".25", *("." + "9" * count for count in range(1, MOST_DIGITS))]
    wholes = [digit * count + last for digit, count, last in product("6789", range(MOST_DIGITS), "6789")]
    numbers = -np.unique([float(whole + fraction) for whole, fraction in product(wholes, fractions)])
    return dict.fromkeys(numbers[outliers.new_codes(numbers, np.zeros(1))].tolist(), 1)


def _category(words: Tensor, column: Column, layout: Layout) -> Any:
    """Return each word's position among the categories, or -1.

    A graph cannot tidy a word, so it lists the likely spellings, each with what the reader of tables makes of it. Any
    other word is looked up again in lower case.
    """
    known = [*map(unquoted, column.categories), *column.categories, *(layout.missing or ())]
    numbers = [value for text in known if np.isfinite(value := amount(text, False))]
    known += [*map(label_text, numbers), *map(str, numbers)]
    cased = {case(text) for case in CASES for text in known} | MISSING
    spellings = sorted({form.format(text) for form in SURROUNDINGS for text in cased})
    alone = replace(layout, width=column.width, columns=(column,))
    rows, codes = sparse(join(list(reading.later(typed.table_of(spellings), alone, {0: column}))).X).nonzero()
    listed = dict.fromkeys(spellings, -1) | {spellings[row]: code for row, code in zip(rows, codes, strict=True)}
    alike = Matcher(column.categories).alike
    lowered = {text.encode().lower().decode(): alike.get(key(text), -1) for text in spellings}  # only A to Z
    found = looked_up(words, listed, UNLISTED)
    return np.where(found == UNLISTED, looked_up(lower_case(words), lowered, -1), found)


def _one_hot(codes: Tensor, columns: list[Column], layout: Layout) -> Any:
    widths = [column.width for column in columns]
    is_own = codes[:, np.repeat(np.arange(len(widths)), widths)] == np.concatenate(list(map(np.arange, widths)))
    return is_own.astype(float)


def _cycles(days: Tensor, columns: list[Column], layout: Layout) -> Any:
    return np.hstack([cycles.of_days(column, days[:, at]) for at, column in enumerate(columns)])


ROLES = {
    "number": Role(float, lambda numbers, *_: numbers, _filled),
    "category": Role(object, _category, _one_hot),
    "date": Role(float, lambda seconds, *_: seconds / SECONDS_A_DAY, _cycles),
}
