"""What the shards must agree on before training: how they are read, the classes and the kind of machine."""

import operator
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rhulsv.arrays import Array, is_sparse
from rhulsv.data.labels import as_labels, choose_machine, listed
from rhulsv.data.layout import Layout
from rhulsv.data.limits import MAX_CLASSES
from rhulsv.data.shards import Reader, common_layout, shard_paths
from rhulsv.errors import InputError
from rhulsv.models.steps.scaling import Scaling
from rhulsv.parameters import rules
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.jobs import Jobs, counting, given
from rhulsv.runtime.resources import Resources
from rhulsv.training.examples import Examples
from rhulsv.training.given import Given
from rhulsv.training.preparing import prepare, steps_of
from rhulsv.training.sharded.statistics import Statistics


class Count(NamedTuple):
    """Of one shard."""

    rows: int
    layout: Layout
    is_sparse: bool
    attributes: Statistics
    labels: Array
    """The distinct ones, as far as they could all be classes."""
    sizes: Array
    """The weight of each label's rows."""
    members: Array
    """The number of each label's rows."""
    targets: Statistics | None
    notes: list[str]


@dataclass(frozen=True)
class Census:
    counts: dict[str, Count]
    """By path, for the shards that have rows."""
    reader: Reader
    parameters: Parameters
    """The kind of machine is chosen, and the other words are still there."""
    examples: Examples
    """Stand-ins for the rows: their classes and class sizes, or their targets' spread, are those of all shards."""
    attributes: Statistics
    notes: tuple[str, ...]

    @property
    def rows(self) -> int:
        return sum(count.rows for count in self.counts.values())

    @property
    def firsts(self) -> Array:
        """The number of each shard's first row among all rows."""
        return np.cumsum([0, *(count.rows for count in self.counts.values())])[:-1]

    @property
    def target_range(self) -> tuple[float, float] | None:
        if self.examples.classes is not None:
            return None
        targets = reduce(operator.add, (count.targets for count in self.counts.values() if count.targets))
        return float(targets.least[0]), float(targets.greatest[0])

    @property
    def reading_notes(self) -> list[str]:
        return [note for count in self.counts.values() for note in count.notes]

    @classmethod
    def of(cls, folder: str | Path, parameters: Parameters, resources: Resources, **options: Any) -> "Census":
        _check(parameters, folder)
        rules.check(parameters)
        reader = Reader(replace(parameters, form="consensus") if _is_linear(parameters) else parameters, options)
        counts = _counted(shard_paths(folder), reader, resources)
        if not counts:
            raise InputError("This folder has no rows to train on.", folder)
        layouts = {path: count.layout for path, count in counts.items()}
        reader = replace(reader, layout=common_layout(layouts, {path: count.rows for path, count in counts.items()}))
        wide = list(
            dict.fromkeys(column.name for layout in layouts.values() for column in layout.columns if column.span)
        )
        left_out = (f"Left out {listed(wide)}, which shards cannot use. Train on one file to use it.",) if wide else ()
        if reader.layout and not reader.layout.width:
            raise InputError(" ".join(["The shards have no attribute.", *left_out]), folder)
        counts |= _counted([path for path in counts if layouts[path] != reader.layout], reader, resources)

        attributes = reduce(operator.add, (count.attributes for count in counts.values()))
        examples, p = _stand_ins(list(counts.values()), reader.parameters)
        p = replace(p, consensus_chunks=len(counts)) if p.form == "consensus" else p
        return cls(counts, reader, p, examples, attributes, left_out)


def _is_linear(p: Parameters) -> bool:
    return p.kernel == "linear" and not isinstance(p.landmarks, int)


def _check(p: Parameters, folder: str | Path) -> None:
    is_linear, solver = _is_linear(p), rules.named_solver(p)
    for is_wrong, remedy in (
        (p.linear_only, f"Leave {p.linear_only} out"),
        (not (p.kernel_type.takes_attributes and rules.is_definite(p)), "Set kernel = auto"),
        (is_linear and p.form not in ("auto", "consensus"), "Set form = consensus"),
        (not is_linear and solver, f"Leave {solver} out"),
        (p.nu is not None or p.machine == "novelty", "Leave out nu and novelty detection"),
        (p.C in (0, np.inf), "Give a finite C above 0"),
        (isinstance(p.class_weight, dict) and not all(p.class_weight.values()), "Give no class a weight of 0"),
        (is_linear and steps_of(p) != (Scaling,), "Set scaling = auto"),
        (p.device == "gpu", "Set device = cpu"),
    ):
        if is_wrong:
            what = "the consensus form of a linear machine" if is_linear else "a machine on landmarks"
            raise InputError(f"A folder is read as shards for {what}. {remedy}, or name one data file.", folder)


def _counted(paths: list[str], reader: Reader, resources: Resources) -> dict[str, Count]:
    counts = Jobs(resources, given, reader).map(_count, paths, counting(resources, "Reading", len(paths)))
    return {path: count for path, count in zip(paths, counts, strict=True) if count}


def _count(reader: Reader, path: str) -> Count | None:
    data = reader(path)
    if data.y is None or data.weights is None or not len(data.y):
        return None
    labels, codes = np.unique(as_labels(data.y), return_inverse=True)
    some, sizes = slice(MAX_CLASSES + 1), np.bincount(codes, data.weights)
    targets = Statistics.of(labels[:, None].astype(float), sizes) if labels.dtype.kind in "biuf" else None
    attributes, notes = Statistics.of(data.X, data.weights), [f"{Path(path).name}: {note}" for note in data.notes]
    of_labels = labels[some], sizes[some], np.bincount(codes)[some]
    return Count(len(codes), data.layout, is_sparse(data.X), attributes, *of_labels, targets, notes)


def _stand_ins(counts: list[Count], parameters: Parameters) -> tuple[Examples, Parameters]:
    """A row for each label of each shard; or for regression two rows, with the spread of the targets."""
    numeric = [count.targets for count in counts if count.targets]
    if 0 < len(numeric) < len(counts):
        raise InputError("The labels are numbers in some shards and words in others. Write them alike.")
    y, weights = np.concatenate([count.labels for count in counts]), np.concatenate([count.sizes for count in counts])
    p = replace(parameters, machine=choose_machine(np.repeat(y, 1 + (weights > 1)), parameters))
    if p.machine == "regression" and numeric:
        y, weights = reduce(operator.add, numeric).likeness[:, 0], np.ones(2)
    return prepare(Given(np.zeros((len(y), 1)), y, weights), p)
