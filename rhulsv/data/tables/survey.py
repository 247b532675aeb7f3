"""One pass over a training table, to learn what each column holds and what stands in for its missing cells."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.labels import listed
from rhulsv.data.layout import Column, Layout
from rhulsv.data.limits import MAX_CATEGORIES, MAX_CLASSES
from rhulsv.data.spelling import amount, key
from rhulsv.data.tables import names as naming
from rhulsv.data.tables import percentages
from rhulsv.data.tables import roles as column_roles
from rhulsv.data.tables.cells import Cells, Table, stray_word
from rhulsv.data.tables.encoding import row_weights
from rhulsv.data.tables.totals import Totals
from rhulsv.errors import InputError
from rhulsv.parameters.schema import Parameters

MOST_VALUES_COUNTED = 4 * MAX_CATEGORIES
FEW_CATEGORIES = 20
"""More values than this, if they are also more than half the rows, make a column an identifier."""
FEWEST_IDENTIFIERS = 5
DATES = "holds dates; to use them, give them as days since the first"
CODE_LETTERS = 2
"""Labels this short may differ by case on purpose: a and A, or the genotypes AA and Aa."""

_DECORATED = re.compile(r"([-($\u00a3\u00a5\u20ac]*) ?[-+]?\d[\d.,]* ?([^\d\s]{0,8})")
_MEASURED = re.compile(r"[-+<>~]? ?\d+[.,]\d+( ?\u00b1.*| \(.*|[dD][-+]\d+)|('|=\")[-+]?\d[\d.,]*['\"]?")
"""A value with its error, with Fortran's exponent, or in quotes that are not CSV's."""


@dataclass
class Profile:
    """The values of a column that holds text."""

    values: Counter[str] = field(default_factory=Counter)
    """The weight of each value, up to MOST_VALUES_COUNTED of them."""
    cells_counted: int = 0
    has_gaps: bool = False

    def add_values(self, texts: list[str], weights: Array | None) -> None:
        if weights is None:
            self.values.update(texts)
        else:
            for text, weight in zip(texts, weights.tolist(), strict=True):
                self.values[text] += weight
        self.cells_counted += len(texts) - texts.count("")
        self.has_gaps |= "" in self.values
        del self.values[""]

    def spellings(self) -> dict[str, list[str]]:
        """By key, the commonest first."""
        spellings = defaultdict(list)
        for text in sorted(self.values, key=lambda text: (-self.values[text], text)):
            spellings[key(text)].append(text)
        return spellings

    @property
    def mostly_distinct(self) -> bool:
        distinct = len(self.spellings())
        return distinct == self.cells_counted >= FEWEST_IDENTIFIERS or distinct > max(
            FEW_CATEGORIES, self.cells_counted / 2
        )


class Survey:
    def __init__(self, table: Table, sample: Cells, parameters: Parameters, needs_labels: bool) -> None:
        self.table, self.heading = table, table.heading
        self.roles = column_roles.assigned(self.heading, sample, parameters)
        self.categorical = {column_roles.position(self.heading, name, "categorical") for name in parameters.categorical}
        self.needs_labels = needs_labels
        self.notes: list[str] = []
        self.profiles: dict[int, Profile] = defaultdict(Profile)
        width = len(self.heading.names)
        self.sample, self.percent = sample, np.count_nonzero(percentages.marked(sample), axis=0)
        self.examined = [at for at in range(width) if self.roles.get(at, "label") == "label"]
        self.fractions = np.zeros(width, bool)
        self.numbers, self.words = np.zeros((2, width), np.int64)
        self.sums, self.weights = np.zeros((2, width))
        self.first_words: dict[int, tuple[int, str]] = {}
        self.counts_rows, self.rows = True, 0
        """Whether the first column rises by one from row to row."""

    def layout(self) -> Layout:
        if self.roles and len(self.heading.names) == 1:
            raise InputError(
                f"The table has only one column, which begins {self.sample.place(0, 0)[1][:40]!r}. Separate the cells "
                "with commas, semicolons, tabs or spaces, and put no quotes round whole rows."
            )
        self._count_numbers()
        self._count_values()
        columns = [self._column(at) for at in range(len(self.heading.names))]
        width = sum(len(column.attribute_names) for column in columns)
        if not width:
            raise InputError(" ".join(["The table has no column to use as an attribute.", *self.notes]))
        return Layout(
            width,
            self.table.grid.format,
            columns=tuple(columns),
            has_header=self.heading.has_header,
            decimal_comma=self.table.decimal_comma,
        )

    def _training_rows(self, cells: Cells) -> tuple[Cells, Array | None]:
        """Those with a label and a weight above zero, and their weights."""
        weights = None
        for at, role in self.roles.items():
            if role == "label" and self.needs_labels and np.isnan(cells.numbers[:, at]).any():
                cells = cells.only_rows(np.array(cells.categories(at), dtype=object) != "")
        for at, role in self.roles.items():
            if role == "weights":
                weights = row_weights(cells, at, self.heading.name(at))
                cells, weights = cells.only_rows(weights > 0), weights[weights > 0]
        return cells, weights

    def _count_numbers(self) -> None:
        totals = Totals(len(self.heading.names))
        for block in self.table.blocks():
            self._refuse_totals(block.only_rows(totals.among(block)))
            counter = block.numbers[:, 0] - np.arange(self.rows, self.rows + len(block.lines))
            self.counts_rows &= bool((counter == 0).all() or (counter == 1).all())
            self.rows += len(block.lines)
            cells, weights = self._training_rows(block)
            present = ~np.isnan(cells.numbers)
            weights = np.ones(len(present)) if weights is None else weights
            self.numbers += present.sum(axis=0)
            self.weights += weights @ present
            with np.errstate(over="ignore", invalid="ignore"):
                self.sums += weights @ np.where(present, cells.numbers, 0)
            self.fractions |= (np.trunc(cells.numbers) != cells.numbers).any(axis=0, where=present)
            self._count_words(cells)
        if not self.numbers.any() and not self.words.any():
            raise InputError("No row has both a label and a weight above zero. Check which columns they are.")

    def _count_words(self, cells: Cells) -> None:
        are_words = cells.are_words(self.examined)
        for place in np.flatnonzero(are_words.any(axis=0) & (self.words[self.examined] == 0)):
            self.first_words[self.examined[place]] = cells.place(are_words[:, place].argmax(), self.examined[place])
        self.words[self.examined] += are_words.sum(axis=0)

    def _refuse_totals(self, totals: Cells) -> None:
        for line in self._training_rows(totals)[0].lines[:1]:
            message = "This row looks like the total or mean of those above, not an example. Delete it."
            raise InputError(message, line=int(line))

    def _count_values(self) -> None:
        """A second pass, for the columns that turned out to hold text or may be identifiers."""
        names = self.heading.names
        used = [at for at in self.examined if self.numbers[at] or self.words[at]]
        counted = [at for at in used if self._holds_text(at) or naming.IDENTIFIER.fullmatch(names[at])]
        for block in self.table.blocks() if counted else ():
            cells, weights = self._training_rows(block)
            for at in counted:
                if len(self.profiles[at].values) <= MOST_VALUES_COUNTED:
                    self.profiles[at].add_values(cells.categories(at), weights)

    def _holds_text(self, at: int) -> bool:
        return at in self.categorical or self.words[at] > self.numbers[at] or not self.numbers[at]

    def _column(self, at: int) -> Column:
        name, role = self.heading.name(at), self.roles.get(at)
        if role is None and not (self.numbers[at] or self.words[at]):
            return self._left_out(name, "ignored", "is empty") if self.heading.names[at] else Column(name, "ignored")
        if role is None and at not in self.categorical and column_roles.is_margin(self.heading, self.sample, at):
            return self._left_out(name, "ignored", "has no name and is mostly empty")
        if role not in (None, "label"):
            return Column(name, role or "")
        if self._holds_text(at):
            if at not in self.categorical:
                self._check_not_amounts(at)
            return self._text_label(at) if role else self._text_attribute(at)
        if role is None and self._numbers_identify(at):
            return self._left_out(name, "identifier", "is an identifier")
        if self.words[at]:
            raise self._stray_word(at)
        mean = float(self.sums[at] / self.weights[at])
        if role is None and naming.holds_numbered_dates(name, mean):
            return self._left_out(name, "ignored", DATES)
        return Column(name, role or "number", mean if np.isfinite(mean) else None, percent=bool(self.percent[at]))

    def _stray_word(self, at: int) -> InputError:
        remedy = "; if the column holds codes, list it in categorical" + ("" if at in self.roles else " or ignore")
        return stray_word(self.heading.name(at), *self.first_words[at], remedy)

    def _numbers_identify(self, at: int) -> bool:
        name = self.heading.names[at]
        if len(self.heading.names) - len(self.roles) < 2 or self.fractions[at]:
            return False
        if column_roles.holds_row_names(self.heading, at):
            return True
        if naming.IDENTIFIER.fullmatch(name):
            return self.profiles[at].mostly_distinct
        is_counter = at == 0 and self.counts_rows and self.rows >= FEWEST_IDENTIFIERS
        return is_counter and bool(naming.COUNTER.fullmatch(name))

    def _check_not_amounts(self, at: int) -> None:
        """Numbers with units, or in a foreign notation, would pass for categories or identifiers."""
        profile = self.profiles[at]
        if not self.words[at] or naming.IDENTIFIER.fullmatch(self.heading.names[at]):
            return
        matches = [_DECORATED.fullmatch(text) for text in profile.values if not naming.DATE.fullmatch(text)]
        units = Counter(match[2] for match in matches if match)
        alike = max(units.values(), default=0) + (units[""] if units and units.most_common(1)[0][0] else 0)
        is_money = all(match[1] not in ("", "-") or match[2] in ("", "-") for match in matches if match)
        alike += sum(bool(_MEASURED.fullmatch(text)) for text in profile.values)
        if 2 * alike > len(profile.values) and (is_money or profile.mostly_distinct or alike > FEW_CATEGORIES // 2):
            if self.numbers[at]:
                raise self._stray_word(at)
            line, text = self.first_words[at]
            if not math.isnan(amount(text, not self.table.decimal_comma)):
                raise InputError(
                    f"{text!r} in {self.heading.name(at)} has another decimal mark than the table's other numbers. "
                    "Write them all alike, or list the column in categorical or ignore.",
                    line=line,
                )
            raise InputError(
                f"{self.heading.name(at)} holds amounts such as {text!r}. Write plain numbers, with any unit in the "
                "header; or list the column in categorical or ignore.",
                line=line,
            )

    def _text_attribute(self, at: int) -> Column:
        name, profile = self.heading.name(at), self.profiles[at]
        if at not in self.categorical:
            if all(map(naming.DATE.fullmatch, profile.values)):
                return self._left_out(name, "ignored", DATES)
            if profile.mostly_distinct:
                return self._left_out(name, "identifier", "is an identifier")
        spellings = profile.spellings()
        if len(spellings) == 1 and not profile.has_gaps and at not in self.categorical:
            return self._left_out(name, "ignored", "is the same in every row")
        if len(spellings) > MAX_CATEGORIES:
            raise InputError(f"{name} has more than the limit of {MAX_CATEGORIES:,} categories. List it in ignore.")
        groups = [spellings[meaning] for meaning in sorted(spellings)]
        commonest = int(np.argmax([sum(profile.values[text] for text in group) for group in groups]))
        categories = tuple(group[0] for group in groups)
        self.notes.append(f"Encoded {name} as one attribute for each of its categories ({listed(categories)}).")
        # A lone category is a tick. Filling the gaps with it would erase all that the column says.
        return Column(name, "category", commonest if len(categories) > 1 else None, categories)

    def _text_label(self, at: int) -> Column:
        name, profile = self.heading.name(at), self.profiles[at]
        if not profile.values and self.needs_labels:
            raise InputError(f"The label column, {name}, is empty. Fill it, or choose another with --label.")
        if len(profile.values) > MAX_CLASSES or len(profile.values) == profile.cells_counted > FEW_CATEGORIES:
            raise InputError(
                f"The label column, {name}, has a different text in every row or more than the limit of "
                f"{MAX_CLASSES:,} classes. Choose another with --label, or give numbers for regression."
            )
        if at in self.categorical:
            return Column(name, "label", categories=tuple(sorted(profile.values)))
        groups = profile.spellings().values()
        for usual, *others in (group for group in groups if len(group) > 1):
            if len(usual) <= CODE_LETTERS:
                raise InputError(
                    f"The labels {usual!r} and {others[0]!r} could be one class or two. Spell them alike, or list "
                    f"{name} in categorical to keep them apart."
                )
            self.notes.append(f"Read the label {listed(list(map(repr, others)))} as {usual!r}.")
        return Column(name, "label", categories=tuple(sorted(group[0] for group in groups)))

    def _left_out(self, name: str, role: str, reason: str) -> Column:
        self.notes.append(f"Left out {name}, which {reason}.")
        return Column(name, role)
