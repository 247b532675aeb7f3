"""Which of a training table's columns are the label, the weights and so on: as the parameters say, or by their look."""

import numpy as np

from rhulsv.data.labels import listed
from rhulsv.data.tables import clues
from rhulsv.data.tables.cells import Cells
from rhulsv.data.tables.heading import Heading
from rhulsv.data.text.spelling import key, name_key
from rhulsv.errors import Ambiguous, InputError
from rhulsv.parameters.schema import Parameters

FEW_VALUES = 30
_ROLE_BY_SETTING = {"label": "label", "weights": "weights", "group": "group", "ignore": "ignored"}


def position(heading: Heading, column: str | int, setting: str) -> int:
    """Of a column given by name or by number from 1. A name comes first, since a header may hold numbers."""
    names = [heading.name(at) for at in range(len(heading.names))]
    if isinstance(column, str):
        same = [at for at, name in enumerate(names) if name == column]
        same = same or [at for at, name in enumerate(names) if name_key(name) == name_key(column)]
        if len(same) > 1:
            raise InputError(f"{setting}: {len(same)} columns are named {column!r}. Give the column's number.")
        if same:
            return same[0]
    if str(column) in map(str, range(1, len(names) + 1)):
        return int(column) - 1
    known = f"The columns are {listed(names)}" if heading.has_header else "The table has no header"
    raise InputError(f"{setting}: there is no column {column!r}. {known}; numbers from 1 to {len(names)} also work.")


def assigned(heading: Heading, sample: Cells, parameters: Parameters) -> dict[int, str]:
    """The role of each column that is not an attribute, by position."""
    roles: dict[int, str] = {}
    for setting, role in _ROLE_BY_SETTING.items():
        given = getattr(parameters, setting)
        for column in given if isinstance(given, tuple) else [given] if given else []:
            at = position(heading, column, setting)
            if roles.setdefault(at, role) != role and (role != "ignored" or roles[at] == "label"):
                raise InputError(f"{heading.name(at)} is given both as {roles[at]} and as {setting}. Choose one.")
    if parameters.label is None:
        free = [at for at in range(len(heading.names)) if at not in roles]
        label = _label(heading, sample, free, needed=parameters.machine != "novelty")
        if label is not None:
            roles[label] = "label"
    return roles


def _label(heading: Heading, sample: Cells, free: list[int], needed: bool) -> int | None:
    named = [at for at in free if name_key(heading.names[at]) in clues.LABEL_NAMES]
    if len(named) > 1:
        raise _which_label(heading, named, "Several columns are named like a label")
    if named or not needed:
        return named[0] if named else None
    filled = np.count_nonzero(sample.filled, axis=0)
    used = [at for at in free if (heading.names[at] or filled[at]) and not is_margin(heading, sample, at)]
    if not used:
        return None
    first, last = (
        next((at for at in order if not describes_the_row(heading, sample, at)), order[0])
        for order in (used, used[::-1])
    )
    if last != used[-1] and not holds_row_names(heading, used[-1]):
        raise _which_label(heading, [last, used[-1]], "The last column looks like identifiers, dates or remarks")
    values = {key(text) for text in sample.categories(first)} - {""}
    few = len(values) <= FEW_VALUES and len(values) < len(sample.lines)
    if few and holds_text(sample, first) and not holds_text(sample, last):
        raise _which_label(heading, [first, last], "The first column holds a few words, and the last numbers")
    return last


def is_margin(heading: Heading, sample: Cells, at: int) -> bool:
    """A column beside the table: it has no name in the header, and holds at most a few notes."""
    return heading.has_header and not heading.names[at] and 2 * sample.filled[:, at].sum() < len(sample.lines)


def holds_row_names(heading: Heading, at: int) -> bool:
    name = heading.names[at]
    return heading.has_header and bool(clues.ROW_NAMES.fullmatch(name)) and (bool(name) or at == 0)


def describes_the_row(heading: Heading, sample: Cells, at: int) -> bool:
    """Identifiers, dates and remarks, which people put at either end and seldom mean to predict."""
    name = heading.names[at]
    if holds_row_names(heading, at) or clues.REMARKS.fullmatch(name):
        return True
    if clues.IDENTIFIER.fullmatch(name) or (name and clues.COUNTER.fullmatch(name)):
        return len(set(sample.texts(at))) == len(sample.lines) and not (sample.numbers[:, at] % 1 > 0).any()
    return bool(clues.DATE.fullmatch(sample.place(0, at)[1]))


def holds_text(sample: Cells, column: int) -> bool:
    return bool(sample.are_words([column]).sum() > np.isfinite(sample.numbers[:, column]).sum())


def _which_label(heading: Heading, positions: list[int], cause: str) -> Ambiguous:
    candidates = [heading.names[at] if heading.names.count(heading.names[at]) == 1 else "" for at in positions]
    candidates = [name or str(at + 1) for name, at in zip(candidates, positions, strict=True)]
    options = " or ".join(f"--label {name if name.isalnum() else repr(name)}" for name in candidates)
    return Ambiguous(f"{cause}, so either could be the one to predict. Give {options}.", "label", candidates)
