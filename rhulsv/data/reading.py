"""Reading a data file of any format, whole or in chunks."""

import os
from collections.abc import Iterator
from dataclasses import replace
from os import PathLike
from typing import Unpack

import numpy as np

from rhulsv.data import label_checks
from rhulsv.data.dataset import FILE_ORDER, Dataset, count_of
from rhulsv.data.formats import BINARY_FORMATS, TABLE_FORMATS, tu_names
from rhulsv.data.layout import EXPANDED_ROLES, Layout
from rhulsv.data.readers import arrays, libsvm, rhul, tu
from rhulsv.data.readers.chunks import join
from rhulsv.data.readers.options import ReadOptions
from rhulsv.data.readers.recognition import recognise
from rhulsv.data.source import DataFile, opened
from rhulsv.errors import InputError, about
from rhulsv.parameters.keywords import Keywords, shows_keywords
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.decoding import CODE_PAGES

CHUNK_VALUES = 2**21
CHUNK_ROWS = 2**17
COLUMN_SETTINGS = ("label", "ignore", "categorical", "weights", "group", *EXPANDED_ROLES)
FIXED_WAY_ROUND = ("rhul", "libsvm", "parquet", "arff", "fasta")


@shows_keywords
def read(
    path: str | PathLike[str],
    *,
    format: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    transpose: bool | None = None,
    encoding: str | None = None,
    like: Layout | None = None,
    all_rows: bool = False,
    parameters: Parameters | None = None,
    **settings: Unpack[Keywords],
) -> Dataset:
    """Return the examples in a file, as `.X` and `.y`. `.notes` tells what was filled, encoded or left out.

    Args:
        path: A file in any of the formats of docs/files.md, a TU folder of graphs, or `-` for standard input.
        format, header, sheet, encoding: These settle what the file's content does not.
        transpose: Whether the file has a column for each sample.
        like: The training file's `.layout`. Give it for every other file, which then has a row for each of its own.
        all_rows: Whether to keep the rows of a training file that lack a label.
        parameters: The parameters that the keywords are applied on top of.
        **settings: Any parameter. Those about columns, such as `label` and `ignore`, steer the reading.
    """
    parameters = (parameters or Parameters()).changed(**settings)
    options = ReadOptions(like, parameters, all_rows, format, header, sheet, transpose, encoding)
    if tu_names(path):
        return _graphs(os.fspath(path), options)
    with opened(os.fspath(path), encoding, like.code_page if like else None) as source:
        data = join(list(chunks_of(source, options)))
        data = data if like else _with_row_order(data, parameters)
        if options.needs_labels:
            data = _labelled_rows(data)
            if data.layout.format not in (*BINARY_FORMATS, "libsvm", "fasta") and source.ends_in_mid_line:
                label_checks.check_last(data)
            label_checks.check(data, parameters)
        return data


def read_chunks(
    path: str | PathLike[str],
    *,
    like: Layout,
    format: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    transpose: bool | None = None,
    encoding: str | None = None,
    parameters: Parameters | None = None,
    **settings: Unpack[Keywords],
) -> Iterator[Dataset]:
    """Yield what `read` gives, in one or more pieces of bounded size. The last piece's notes cover the whole file."""
    parameters = (parameters or Parameters()).changed(**settings)
    options = ReadOptions(like, parameters, False, format, header, sheet, transpose, encoding)
    if tu_names(path):
        yield _graphs(os.fspath(path), options)
        return
    with opened(os.fspath(path), encoding, like.code_page) as source:
        batch: list[Dataset] = []
        rows = values = 0
        for chunk in chunks_of(source, options):
            if rows >= CHUNK_ROWS or values >= CHUNK_VALUES:
                yield join(batch)
                batch, rows, values = [], 0, 0
            batch.append(chunk)
            rows, values = rows + len(chunk.lines), values + chunk.X.size
        yield join(batch)


def _graphs(folder: str, options: ReadOptions) -> Dataset:
    with about(folder):
        _refuse_columns("tu", options)
        data = tu.read(folder, options)
    return data if options.like else _with_row_order(data, options.parameters)


def chunks_of(source: DataFile, options: ReadOptions) -> Iterator[Dataset]:
    """Yield the file's rows in pieces. An empty file gives one piece with no rows."""
    chunk, like, format = None, options.like, _settled_format(source, options.format)
    code_page = source.encoding if format not in BINARY_FORMATS and source.encoding in CODE_PAGES else None
    notes = [f"Read the text as {code_page}; --encoding overrules this."] if code_page else []
    missing = like.missing if like and like.missing is not None else options.parameters.missing
    for chunk in _reader(source, format, options) if format else ():
        layout = chunk.layout if like else replace(chunk.layout, missing=missing, code_page=code_page)
        chunk = chunk if format in (*TABLE_FORMATS, "text") else label_checks.without_missing(chunk, missing)
        yield replace(chunk, path=source.path, layout=layout, notes=notes + chunk.notes)
    if chunk is None:
        layout = like or Layout(0)
        yield Dataset(np.zeros((0, layout.width)), None, np.zeros(0, bool), np.zeros(0, np.int64), layout, source.path)


def _reader(source: DataFile, format: str, options: ReadOptions) -> Iterator[Dataset]:
    like, parameters = options.like, options.parameters
    if options.transpose and format in FIXED_WAY_ROUND:
        raise InputError(f"A file in {format} format always has a row for each sample. Leave transpose out.")
    folder, name = os.path.split(source.path)
    if name.endswith("_A.txt") and name.removesuffix("_A.txt") in tu_names(folder or os.curdir):
        raise InputError(f"This lists only the edges of some graphs. Give their whole folder, {folder or os.curdir}.")
    if like and like.format == "tu":
        raise InputError("The machine was trained on graphs. Give a TU folder of them.")
    if format in (*TABLE_FORMATS, "text"):
        from rhulsv.data.tables import opening, reading

        table = opening.table_in(source, format, options)
        return reading.chunks(table, options) if table else iter(())
    _refuse_columns(format, options)
    if format == "fasta":
        from rhulsv.data.tables import fasta

        return fasta.chunks(source, options)
    if format == "libsvm":
        return libsvm.chunks(source, like, parameters.kernel_type.is_precomputed, parameters.threads)
    if format == "rhul":
        return rhul.chunks(source, like, options.needs_labels)
    return arrays.chunks(source, format, like, bool(options.transpose))


def _refuse_columns(format: str, options: ReadOptions) -> None:
    for name in COLUMN_SETTINGS + (() if options.parameters.order == FILE_ORDER else ("order",)):
        if getattr(options.parameters, name) and not options.like:
            raise InputError(f"{name} names a table's column, but this file is in {format} format. Leave {name} out.")


def _settled_format(source: DataFile, given: str | None) -> str | None:
    found = recognise(source)
    if found is None or given is None:
        return found
    if given != found and (given in BINARY_FORMATS or found in BINARY_FORMATS):
        raise InputError(f"This file is {found if found in BINARY_FORMATS else 'text'}, not {given}. Leave format out.")
    return given


def _with_row_order(data: Dataset, parameters: Parameters) -> Dataset:
    return replace(data, times=np.arange(len(data.lines), dtype=float)) if parameters.order == FILE_ORDER else data


def _labelled_rows(data: Dataset) -> Dataset:
    if data.y is None or data.labelled.all():
        return data
    lines = data.lines[~data.labelled]
    note = f"Left out {count_of(len(lines), 'row')} without a label (the first on line {lines[0]})."
    return replace(data.take(data.labelled), numbers=np.flatnonzero(data.labelled), notes=[*data.notes, note])
