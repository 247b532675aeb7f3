"""Tables in Parquet files. Their rows are numbered from 1, in place of lines."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars

from rhulsv.data.limits import check_expansion
from rhulsv.data.source import Source, unpacking
from rhulsv.data.tables.grid import BLOCK_CELLS, TOP_ROWS, Grid, top_of
from rhulsv.data.text.words import CELL_END, ROW_END, Words, split_at
from rhulsv.errors import InputError

BYTES_A_CELL = 8
CELLS_FETCHED = 2**22
"""At one time. Each fetch decodes whole row groups, so it is larger than a block."""


def grid(source: Source) -> Grid:
    with unpacking("Parquet"):
        table = polars.scan_parquet(source.rewound().read())
        schema = table.collect_schema()
        rows = table.select(polars.len()).collect().item()
        check_expansion(rows * len(schema) * BYTES_A_CELL, source.size, source.path)
        for name, kind in schema.items():
            if kind.is_nested() or kind in (polars.Binary, polars.Duration):
                raise InputError(f"Column {name!r} holds {kind}. Save the table with one number or text in each cell.")
        top = top_of(enumerate(map(list, _as_text(table.head(TOP_ROWS).collect()).rows()), 1))
    blocks = partial(_blocks, table, rows, len(schema))
    return Grid("parquet", top, blocks, names=schema.names(), has_stored_fractions=True)


def _blocks(table: Any, rows: int, width: int, from_line: int) -> Iterator[Words]:
    step, line = max(1, CELLS_FETCHED // width), from_line
    for start in range(from_line - 1, rows, step):
        with unpacking("Parquet"):
            cells = _as_text(table.slice(start, step).collect())
            joined = cells.select(polars.concat_str(polars.all(), separator=CELL_END) + ROW_END)
        for block in joined.iter_slices(max(1, BLOCK_CELLS // width)):
            yield split_at(CELL_END, "".join(block.to_series().to_list()), line, ROW_END)
            line += len(block)


def _as_text(table: Any) -> Any:
    exact = table.cast({polars.Float32: polars.Float64})
    return exact.select(polars.all().cast(polars.String).fill_null("").str.replace_all(f"[{CELL_END}{ROW_END}]", " "))
