"""A training set in a folder of files, which no one process need hold: one reading for all, and their statistics."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix, is_sparse
from rhulsv.data.ambiguity import Ambiguous
from rhulsv.data.dataset import Dataset
from rhulsv.data.layout import Column, Layout
from rhulsv.data.matrix import column_ranges, row_blocks
from rhulsv.data.reading import read
from rhulsv.data.scaling import Scaling
from rhulsv.data.spelling import key
from rhulsv.errors import InputError
from rhulsv.parameters.schema import Parameters

NOT_SHARDS = (".", "_")  # hidden files, and the markers that Spark and Hadoop leave


def shard_paths(folder: str | Path) -> list[str]:
    """Absolute, because a worker has a working folder of its own."""
    paths = sorted(path for path in Path(folder).absolute().iterdir() if not path.name.startswith(NOT_SHARDS))
    for path in paths:
        if path.is_dir():
            raise InputError("A folder of shards must hold only data files. Move this folder out of it.", path)
    return list(map(str, paths))


@dataclass(frozen=True)
class Reader:
    parameters: Parameters
    options: dict[str, Any]
    """format, header and sheet."""
    layout: Layout | None = None
    """That of all shards together, once it is known."""

    def __call__(self, path: str) -> Dataset:
        """The rows that take part in training. They all have weights."""
        if not Path(path).exists():
            raise InputError("A worker cannot find this shard. Put the folder at the same path on all of them.", path)
        try:
            data = read(path, like=self.layout, parameters=self.parameters, **self.options)
            data = data if data.labelled.all() or data.y is None else data.take(data.labelled)
            if self.layout and self.parameters.weights is not None:  # only a training file's reading has them
                data = replace(data, weights=read(path, parameters=self.parameters, **self.options).weights)
        except Ambiguous as doubt:  # nobody can be asked from a worker
            raise InputError(doubt.message, path, doubt.line) from None
        if data.y is None and len(data.lines):
            raise InputError("No row of this shard has a label. Give labels, or move it out of the folder.", path)
        if data.weights is None:
            return replace(data, weights=np.ones(len(data.lines)))
        return data.take(data.weights > 0)


def common_layout(layouts: dict[str, Layout], rows: dict[str, int]) -> Layout:
    """A layout that reads every shard, from the one that each gives when it is read alone. Keys are paths."""
    model = max(layouts, key=lambda path: (layouts[path].has_header, rows[path]))
    like = layouts[model]
    for path, layout in layouts.items():
        if _shape(layout) != _shape(like):
            raise InputError(f"This shard's format or columns differ from {model}'s. Save all shards alike.", path)
    if like.index_base is not None:
        base = min(layout.index_base or 0 for layout in layouts.values())
        end = max(layout.width + (layout.index_base or 0) for layout in layouts.values())
        return replace(like, index_base=base, width=end - base)
    if not like.columns:
        return like
    aligned = [_aligned(layout, like, path) for path, layout in layouts.items()]
    columns = tuple(
        _common_column(versions, [rows[path] for path in layouts]) for versions in zip(*aligned, strict=True)
    )
    return replace(like, columns=columns, width=sum(len(column.attribute_names) for column in columns))


def _shape(layout: Layout) -> tuple[bool, int]:
    return bool(layout.columns), len(layout.columns) or (layout.width if layout.index_base is None else -1)


def _aligned(layout: Layout, like: Layout, path: str) -> list[Column]:
    """The layout's columns in the order of the other's: by name, or by position without a header."""
    names = [column.name for column in like.columns]
    if not layout.has_header or names == [column.name for column in layout.columns]:
        return [replace(column, name=name) for column, name in zip(layout.columns, names, strict=True)]
    by_name = {column.name: column for column in layout.columns}
    for name in names:
        if name not in by_name:
            raise InputError(f"This shard lacks the column {name}, which others have. Give all the same header.", path)
    return [by_name[name] for name in names]


def _common_column(versions: tuple[Column, ...], rows: list[int]) -> Column:
    used = [(count, column) for count, column in zip(rows, versions, strict=True) if column.role != "ignored"]
    if not used:
        return versions[0]
    column = max(used, key=lambda pair: pair[0])[1]
    if len(kinds := {(each.role, bool(each.categories)) for _, each in used}) > 1:
        roles = " and as ".join(sorted(role + " of text" * (is_text and role == "label") for role, is_text in kinds))
        raise InputError(
            f"The shards disagree about {column.name}, which reads as {roles}. "
            "Name it in label, categorical or ignore, or correct its cells."
        )
    if column.categories:
        spellings = {key(text): text for _, each in reversed(used) for text in each.categories}
        keys = sorted(spellings, key=spellings.__getitem__)
        fill = None if column.fill is None else keys.index(key(column.categories[int(column.fill)]))
        return replace(column, categories=tuple(map(spellings.__getitem__, keys)), fill=fill)
    fills = [(count, each.fill) for count, each in used if each.fill is not None]
    mean = sum(count * fill for count, fill in fills) / sum(count for count, _ in fills) if fills else None
    return replace(column, fill=mean)


@dataclass(frozen=True)
class Statistics:
    """Of each column of some weighted rows. Those of two sets of rows add up to those of both."""

    weight: float
    mean: Array
    variance: Array
    least: Array
    greatest: Array
    filled: float
    """The weight of the cells that are not zero."""

    @classmethod
    def of(cls, X: Matrix, weights: Array) -> "Statistics":
        shares = weights / weights.sum()
        mean = shares @ X
        if is_sparse(X):
            variance = (shares @ (X * X) - mean**2).clip(min=0)
        else:
            variance = sum(shares[rows] @ (X[rows] - mean) ** 2 for rows in row_blocks(X))
        return cls(weights.sum(), mean, variance, *column_ranges(X), weights @ (X != 0).sum(axis=1))

    def __add__(self, other: "Statistics") -> "Statistics":
        share, apart = other.weight / (self.weight + other.weight), other.mean - self.mean
        return Statistics(
            self.weight + other.weight,
            self.mean + share * apart,
            (1 - share) * (self.variance + share * apart**2) + share * other.variance,
            np.minimum(self.least, other.least),
            np.maximum(self.greatest, other.greatest),
            self.filled + other.filled,
        )

    @property
    def likeness(self) -> Array:
        """Two rows with the same means and variances."""
        deviation = np.where(self.least < self.greatest, np.sqrt(self.variance), 0)
        return np.array([self.mean - deviation, self.mean + deviation])

    def scaling(self, parameters: Parameters) -> Scaling:
        """What `Scaling.fit` would give on the rows themselves, from a few rows that look the same to it."""
        if parameters.scaling == "standard":
            return Scaling.fit(self.likeness, parameters)
        emptiest, fullest = np.clip(0, self.least, self.greatest), np.where(self.greatest, self.greatest, self.least)
        typical = emptiest if 2 * self.filled < self.weight * len(self.mean) else fullest
        return Scaling.fit(np.array([self.least, self.greatest, typical]), parameters, np.array([1e-12, 1e-12, 1]))
