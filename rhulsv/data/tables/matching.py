"""Finding the columns that a machine was trained on in a later table."""

from collections import Counter
from dataclasses import replace

from rhulsv.data.dataset import count_of
from rhulsv.data.labels import listed
from rhulsv.data.layout import ATTRIBUTE_ROLES, Column, Layout
from rhulsv.data.tables.cells import Cells
from rhulsv.data.tables.heading import Heading
from rhulsv.data.tables.roles import assigned, holds_row_names, holds_text
from rhulsv.data.text.spelling import name_key
from rhulsv.errors import InputError
from rhulsv.parameters.schema import Parameters


def matched(heading: Heading, sample: Cells, like: Layout, parameters: Parameters) -> dict[int, Column]:
    """The training file's columns by their positions in a new file, with the attributes in the training order."""
    if not like.columns:
        return _without_training_table(heading, sample, like.width, parameters)
    if not (heading.has_header and like.has_header):
        return _by_position(len(heading.names), like)
    found = _by_name(heading, like.columns)
    attributes = Counter(column.name for column in like.columns if column.role in ATTRIBUTE_ROLES)
    lacking = list(attributes - Counter(column.name for column in found.values() if column.role in ATTRIBUTE_ROLES))
    if not lacking:
        return found
    # The file may be one that `convert` wrote, with its categories already encoded.
    encoded = [Column(name, "number") for name in like.attribute_names]
    found = _by_name(heading, (*encoded, *(column for column in like.columns if column.role not in ATTRIBUTE_ROLES)))
    if sum(column.role == "number" for column in found.values()) == like.width:
        return found
    raise InputError(f"The machine needs {listed(lacking)}, which the header lacks. It has {listed(heading.names)}.")


def _by_name(heading: Heading, columns: tuple[Column, ...]) -> dict[int, Column]:
    """Names that are equal come before names that are alike. Repeated names pair up in order."""
    places: dict[int, int] = {}
    for meaning in (str, name_key):
        free: dict[str, list[int]] = {}
        for at in sorted(set(range(len(heading.names))) - set(places.values())):
            free.setdefault(meaning(heading.name(at)), []).append(at)
        for number, column in enumerate(columns):
            if number not in places and free.get(meaning(column.name)):
                places[number] = free[meaning(column.name)].pop(0)
    return {places[number]: columns[number] for number in sorted(places)}


def _by_position(width: int, like: Layout) -> dict[int, Column]:
    for absent in ((), ("label",), ("label", "weights", "group", "ignored", "identifier")):
        columns = [column for column in like.columns if column.role not in absent]
        if len(columns) == width:
            return dict(enumerate(columns))
    raise InputError(
        f"The table has {count_of(width, 'column')}, but the training file had {len(like.columns):,}. "
        "Give the same columns in the same order; the label may be left out."
    )


def _without_training_table(heading: Heading, sample: Cells, width: int, parameters: Parameters) -> dict[int, Column]:
    """For a machine that was not trained on a table: its attributes in order, and perhaps a label."""
    count = len(heading.names)
    roles = assigned(heading, sample, replace(parameters, machine="novelty"))
    roles = {at: "identifier" for at in range(count) if holds_row_names(heading, at)} | roles
    if count - len(roles) == width + 1 and "label" not in roles.values():
        roles[max(set(range(count)) - set(roles))] = "label"
    if count - len(roles) != width:
        raise InputError(
            f"The table has {count_of(count, 'column')}, but the machine takes {count_of(width, 'attribute')} and "
            "perhaps a label. Give the same attributes as in training."
        )
    columns = {at: Column(heading.name(at), roles.get(at, "number")) for at in range(count)}
    for at, role in roles.items():
        if role == "label" and holds_text(sample, at):
            columns[at] = replace(columns[at], categories=tuple(sorted(set(sample.categories(at)) - {""})))
    return columns
