"""Reading a table of any format."""

from collections.abc import Iterator
from dataclasses import replace

from rhulsv.data.dataset import Dataset
from rhulsv.data.labels import listed
from rhulsv.data.layout import Layout
from rhulsv.data.request import Request
from rhulsv.data.source import Source
from rhulsv.data.tables import decimal_mark, heading, roles, text
from rhulsv.data.tables.cells import Table
from rhulsv.data.tables.encoding import Encoder
from rhulsv.data.tables.grid import Grid
from rhulsv.data.tables.survey import Survey
from rhulsv.parameters.schema import Parameters


def chunks(source: Source, format: str, request: Request) -> Iterator[Dataset]:
    like, parameters, grid = request.like, request.parameters, _grid(source, format, request.sheet)
    if not grid.top:
        return
    may_ask = like is None or like.has_header
    top = heading.find(grid, request.header, _expected_names(like, parameters), may_ask)
    table = Table(grid, top, source.size, decimal_mark.is_comma(grid, top.first_line, like))
    sample = next(table.blocks(may_lack_last=like is not None), None)
    if sample is None:
        return
    notes = [*grid.notes, *table.heading.notes, *(["Read commas as decimal marks."] if table.decimal_comma else [])]
    if like is None:
        survey = Survey(table, sample, parameters, request.needs_labels)
        layout = survey.layout()
        encoder = Encoder(layout, dict(enumerate(layout.columns)), request)
        notes += survey.notes
    else:
        encoder = Encoder(like, roles.matched(table.heading, sample, like, parameters), request)
        unknown = [name for at, name in enumerate(table.heading.names) if name and at not in encoder.columns]
        notes += [f"Left out {listed(unknown)}, which the training file did not have."] if unknown else []
    label_is_last = encoder.first_by_role.get("label") == len(table.heading.names) - 1
    for cells in table.blocks(may_lack_last=like is not None and label_is_last):
        chunk = encoder.encode(cells)
        yield replace(chunk, notes=notes + chunk.notes)


def _grid(source: Source, format: str, sheet: str | int | None) -> Grid:
    if format == "xlsx":
        from rhulsv.data.tables import workbook

        return workbook.grid(source, sheet)
    if format == "parquet":
        from rhulsv.data.tables import parquet

        return parquet.grid(source)
    return text.grid(source, format)


def _expected_names(like: Layout | None, parameters: Parameters) -> list[str]:
    if like:
        return [column.name for column in like.columns] if like.has_header else []
    given = (parameters.label, parameters.weights, parameters.group, *parameters.ignore, *parameters.categorical)
    return [name for name in given if isinstance(name, str) and not name.isdecimal()]
