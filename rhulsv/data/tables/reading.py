"""Reading a table of any format."""

from collections.abc import Iterator
from dataclasses import replace

from rhulsv.data.dataset import Dataset
from rhulsv.data.labels import listed
from rhulsv.data.layout import Layout
from rhulsv.data.readers.options import ReadOptions
from rhulsv.data.source import Source
from rhulsv.data.tables import decimal_mark, heading, matching, percentages, separated
from rhulsv.data.tables.cells import Table
from rhulsv.data.tables.columns import layout_of
from rhulsv.data.tables.encoder import Encoder
from rhulsv.data.tables.grid import Grid
from rhulsv.data.tables.survey import Survey
from rhulsv.parameters.schema import Parameters


def chunks(source: Source, format: str, options: ReadOptions) -> Iterator[Dataset]:
    like, parameters, grid = options.like, options.parameters, _grid(source, format, options.sheet)
    if not grid.top:
        return
    may_ask = like is None or like.has_header
    top = heading.find(grid, options.header, _expected_names(like, parameters), may_ask)
    table = Table(grid, top, source.size, decimal_mark.is_comma(grid, top.first_line, like))
    sample = next(table.blocks(may_lack_last=like is not None), None)
    if sample is None:
        return
    notes = [*grid.notes, *table.heading.notes, *(["Read commas as decimal marks."] if table.decimal_comma else [])]
    if like is None:
        layout, on_columns = layout_of(Survey(table, sample, parameters, options.needs_labels))
        columns = dict(enumerate(layout.columns))
        notes += on_columns
    else:
        layout, columns = like, matching.matched(top, sample, like, parameters)
        unknown = [name for at, name in enumerate(top.names) if name and at not in columns]
        notes += [f"Left out {listed(unknown)}, which the training file did not have."] if unknown else []
    notes += ["Read percentages as fractions: 12% is 0.12."] if percentages.marked(sample).any() else []
    encoder = Encoder(layout, columns, len(top.names), options)
    for cells in table.blocks(may_lack_last=like is not None and _label_may_be_cut_off(table, encoder)):
        chunk = encoder.encode(cells)
        yield replace(chunk, notes=notes + chunk.notes)


def _label_may_be_cut_off(table: Table, encoder: Encoder) -> bool:
    """Whether a row that is one cell short must be one without its label.

    It must if all rows are short, or if the loss of any other cell would put the label's word among numbers.
    """
    last = len(table.heading.names) - 1
    if encoder.first_by_role.get("label") != last:
        return False
    before = encoder.columns.get(last - 1)
    if encoder.columns[last].categories and before and before.role == "number":
        return True
    return all(len(cells) == last for line, cells in table.grid.top if line >= table.heading.first_line)


def _grid(source: Source, format: str, sheet: str | int | None) -> Grid:
    if format == "xlsx":
        from rhulsv.data.tables import workbook

        return workbook.grid(source, sheet)
    if format == "parquet":
        from rhulsv.data.tables import parquet

        return parquet.grid(source)
    return separated.grid(source, format)


def _expected_names(like: Layout | None, parameters: Parameters) -> list[str]:
    if like:
        return [column.name for column in like.columns] if like.has_header else []
    given = (parameters.label, parameters.weights, parameters.group, *parameters.ignore, *parameters.categorical)
    return [name for name in given if isinstance(name, str) and not name.isdecimal()]
