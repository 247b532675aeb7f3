"""Columns of dates and times as attributes: a trend, and a place in each cycle that the training rows span."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.layout import Column
from rhulsv.data.readers.chunks import SparseRows
from rhulsv.data.tables import clues, dates
from rhulsv.data.tables.profile import FEW_CATEGORIES, Profile
from rhulsv.errors import Ambiguous, InputError
from rhulsv.parameters.schema import Parameters

TREND = "trend"
MOSTLY = 0.9
FEWEST_DATES = 10
"""Fewer different dates show no cycle."""


class Cycle(NamedTuple):
    days: float
    origin: float
    """Where the cycle begins, in days since 1970."""
    least_span: float
    """The days that the data must span."""
    parts: int
    """It has so many months, days or hours."""

    def phases(self, days: Array) -> Array:
        return (days - self.origin) / self.days % 1


CYCLES = {
    "year": Cycle(365.2425, 0, 330, 12),
    "week": Cycle(7, 3, 13, 7),  # from Sunday at midnight, so that the cosine alone tells the weekend
    "day": Cycle(1, 0, 0.9, 24),
}


def suits(column: Profile) -> bool:
    if column.type == "date":
        return True
    if not column.words:
        return bool(clues.DATES.fullmatch(column.header)) and dates.are_numbered(column.mean_without(())[0])
    texts, is_varied = column.some_texts, column.distinct > FEW_CATEGORIES
    alike = [
        text for text in texts if clues.DATE.fullmatch(text) or (is_varied and clues.MONTH_OR_CLOCK.fullmatch(text))
    ]
    if len(alike) < MOSTLY * len(texts):
        return False
    return all(map(clues.DATE.fullmatch, alike)) or bool(dates.forms_of(alike))


def learn(column: Profile, parameters: Parameters) -> tuple[Column, str]:
    name, is_gap = column.name, column.cells.vocabulary.is_gap
    texts = ["" if is_gap(text) else text for text in column.spellings.texts]
    forms = dates.forms_of([text for text in texts if text], MOSTLY)
    if not forms:
        example = next(filter(None, texts), "")[:40]
        if not (column.type == "date" or clues.DATE.fullmatch(example)):
            raise InputError(
                f"{name} holds no dates that can be read, but {example!r} and the like. Write them like 2024-01-31."
            )
        reason = f"holds dates such as {example!r}, in a form that is not known; write them like 2024-01-31"
        return Column(name, "ignored"), f"Left out {name}, which {reason}."
    form = _chosen(forms, texts, column, parameters)
    days = days_of(column, form)
    known = ~np.isnan(days)
    fill, least = float(np.average(days[known], weights=column.weights[known])), float(days[known].min())
    if not (np.ptp(days[known]) and fill > least):
        return Column(name, "ignored"), f"Left out {name}, which is the same in every row."
    parts = [TREND] * (parameters.machine != "novelty") + _cycles(days[known])  # every later date would be novel
    if not parts:
        return Column(name, "ignored"), f"Left out {name}, whose dates span no cycle."
    return with_parts(Column(name, "date", fill, has_gaps=not known.all(), least=least, form=form), parts)


def days_of(column: Profile, form: str) -> Array:
    """Return the days of a training column, with NaN for a gap."""
    texts = column.cells.texts(column.at).tolist()
    return _days(Column(column.name, "date", form=form), texts, column.cells.lines.tolist())


def with_parts(column: Column, parts: list[str]) -> tuple[Column, str]:
    """Return a column of dates that gives these of the trend and the cycles, and a note that says so."""
    names = [name for part in parts for name in ([part] if part == TREND else [f"{part} cosine", f"{part} sine"])]
    cycles = [part for part in parts if part != TREND]
    places = " and ".join(filter(None, [", ".join(cycles[:-1]), *cycles[-1:]]))
    uses = ["a trend"] * (TREND in parts) + [f"its place in the {places}"] * bool(cycles)
    return replace(
        column, categories=tuple(names), span=len(names)
    ), f"Read {column.name} as a date: {', and '.join(uses)}."


def cycles_of(column: Column) -> list[str]:
    return [cycle for cycle in CYCLES if f"{cycle} sine" in column.categories]


def rows(column: Column, texts: list[str], lines: list[int]) -> SparseRows:
    return SparseRows.of(of_days(column, _days(column, texts, lines)))


def of_days(column: Column, days: Any) -> Array:
    """The trend is -1 on the first day of training and 0 on the mean one. A gap is 0 in every attribute."""
    assert column.fill is not None and column.least is not None
    attributes = [(days - column.fill) / (column.fill - column.least)] * (TREND in column.categories)
    for cycle in cycles_of(column):
        angles = 2 * math.pi * CYCLES[cycle].phases(days)
        attributes += [np.cos(angles), np.sin(angles)]
    return np.nan_to_num(np.column_stack(attributes))


def _days(column: Column, texts: list[str], lines: list[int]) -> Array:
    days = dates.days_in(texts, column.form)
    for row in (row for row in np.flatnonzero(np.isnan(days)).tolist() if texts[row]):
        raise InputError(
            f"{column.name} holds dates, but {texts[row][:40]!r} is not one as the column writes them. Write it like "
            "2024-01-31, or leave the cell empty. If it means a gap, list it in missing.",
            line=lines[row],
        )
    return days


def _chosen(forms: list[str], texts: list[str], column: Profile, parameters: Parameters) -> str:
    """Return the form to read a column in. Only the user can tell the day from the month where both are possible."""
    if len(forms) == 1 or not dates.may_swap(forms):
        return forms[0]
    if parameters.date_order != "auto":
        return dates.in_order(forms, parameters.date_order)[0]
    differ = np.flatnonzero(np.abs(dates.days_in(texts, forms[0]) - dates.days_in(texts, forms[1])) > 0)
    if not len(differ) or column.distinct == 1:
        return forms[0]
    line, text = column.cells.place(np.isin(column.spellings.places, differ).argmax(), column.at)
    raise Ambiguous(
        f"The dates in {column.name}, such as {text!r}, could have the day or the month first. "
        "Set date_order = day_first or date_order = month_first.",
        "date_order",
        ("day_first", "month_first"),
        line=line,
    )


def _cycles(days: Array) -> list[str]:
    """Return the cycles that the dates go round, and in which they take several places."""
    distinct = np.unique(days)
    spanned = [name for name, cycle in CYCLES.items() if np.ptp(days) >= cycle.least_span]
    if not np.ptp(np.round(CYCLES["day"].phases(distinct), 6)) and "day" in spanned:
        spanned.remove("day")
    if len(whole := np.unique(np.floor(distinct))) > 1 and (np.diff(whole).min() >= 28 or not np.ptp(whole % 7)):
        spanned = [name for name in spanned if name != "week"]
    if len(whole) > 1 and np.diff(whole).min() >= 365:
        spanned.remove("year")
    return spanned if len(distinct) >= FEWEST_DATES else []
