"""Finding the columns that a machine was trained on in a later table."""

from collections import Counter
from dataclasses import replace

from rhulsv.data.dataset import count_of
from rhulsv.data.labels import listed
from rhulsv.data.layout import ATTRIBUTE_ROLES, Column, Layout
from rhulsv.data.tables.cells import Cells
from rhulsv.data.tables.heading import Heading
from rhulsv.data.tables.roles import assigned, describes_the_row, holds_row_names, holds_text
from rhulsv.data.text.spelling import name_key
from rhulsv.errors import InputError
from rhulsv.parameters.schema import Parameters


def matched(heading: Heading, sample: Cells, like: Layout, parameters: Parameters) -> dict[int, Column]:
    """The training file's columns by their positions in a new file, with the attributes in the training order."""
    if not like.is_of_table:
        return _without_training_table(heading, sample, like, parameters)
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
    raise _lacks(heading, lacking)


def _lacks(heading: Heading, names: list[str]) -> InputError:
    return InputError(f"The machine needs {listed(names)}, which the header lacks. It has {listed(heading.names)}.")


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


def _without_training_table(heading: Heading, sample: Cells, like: Layout, parameters: Parameters) -> dict[int, Column]:
    """For a machine that was not trained on a table: its attributes, and perhaps a label.

    They are taken in order, unless the header has names from the data frame that the machine was trained on.
    """
    count, named = len(heading.names), _by_name(heading, like.columns) if heading.has_header else {}
    if 0 < len(named) < like.width:
        raise _lacks(heading, [column.name for column in like.columns if column not in named.values()])
    others = [at for at in range(count) if at not in named]
    roles = {
        at: "identifier"
        for at in others
        if (describes_the_row(heading, sample, at) if named else holds_row_names(heading, at))
    }
    given = assigned(heading, sample, replace(parameters, machine="novelty"))
    roles |= {at: role for at, role in given.items() if at not in named}
    rest = [at for at in others if at not in roles]
    if len(named) + len(rest) == like.width + 1 and "label" not in roles.values():
        roles[rest.pop()] = "label"
    attributes = named or {at: Column(heading.name(at), "number") for at in rest}
    if len(attributes) != like.width:
        raise InputError(
            f"The table has {count_of(count, 'column')}, but the machine takes {count_of(like.width, 'attribute')} and "
            "perhaps a label. Give the same attributes as in training."
        )
    columns = attributes | {at: Column(heading.name(at), roles[at]) for at in sorted(roles)}
    for at, role in roles.items():
        if role == "label" and holds_text(sample, at):
            columns[at] = replace(columns[at], categories=tuple(sorted(set(sample.categories(at)) - {""})))
    return columns
