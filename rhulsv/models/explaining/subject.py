"""A machine with the rows that it is to be explained on, checked and in the form in which they are used."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.data.labels import as_labels, as_targets, class_codes, listed
from rhulsv.data.layout import Column, Layout
from rhulsv.data.matrix import as_groups, as_matrix, as_weights, one_a_row
from rhulsv.errors import InputError
from rhulsv.models.functions import DecisionFunctions
from rhulsv.models.rules import Novelty, Regression, Rule
from rhulsv.models.steps.step import Step, through
from rhulsv.parameters.schema import Parameters

FEWEST_ROWS = 6  # three pairs, which is the least that gives an interval
WIDE, MANY_COLUMNS = 0.5, 30  # columns for each row, and in all


class Explained(Protocol):
    """What explaining needs of a `Machine`."""

    @property
    def parameters(self) -> Parameters: ...

    @property
    def transform(self) -> tuple[Step, ...]: ...

    @property
    def functions(self) -> DecisionFunctions: ...

    @property
    def rule(self) -> Rule: ...

    @property
    def reading_layout(self) -> Layout: ...

    @property
    def is_restricted(self) -> bool: ...

    def score_batches(self, X: Any) -> Iterator[Array]: ...


def check_explicable(machine: Explained) -> None:
    """Refuse a machine whose rows are not made of columns."""
    kernel = machine.parameters.kernel_type
    if kernel.structure:
        raise InputError(f"This machine compares whole {kernel.structure}, so it has no columns to rank by importance.")
    if not kernel.takes_attributes:
        raise InputError(
            f"This machine has the {kernel.name} kernel, so its data have no columns whose importance could be told. "
            "To learn which columns matter, train on the columns themselves with another kernel."
        )


@dataclass(frozen=True)
class Subject:
    """The machine and the rows. Rows of weight 0, and of classes that the machine does not know, are left out."""

    machine: Explained
    X: Matrix
    """Of the width that the machine takes, or wider."""
    y: Array | None
    """Positions among the rule's labels, or targets on the scale that the machine learnt. None for unlabelled rows."""
    weights: Array
    groups: Array | None
    """Rows with the same number here are not independent of one another."""
    is_balanced: bool
    """Whether every class counts the same, however rare, as it did when the machine was chosen."""

    @classmethod
    def of(cls, machine: Explained, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> "Subject":
        """Check what a caller gave."""
        check_explicable(machine)
        X = machine.transform[0].apply(as_matrix(X))
        if (functions := machine.functions.restored(lambda: through(machine.transform, X))) is not machine.functions:
            machine = replace(machine, functions=functions)  # type: ignore[type-var]
        rows, weights = X.shape[0], as_weights(sample_weight, X.shape[0])
        weights = np.ones(rows) if weights is None else weights
        truth, is_usable = _truth(machine.rule, None if y is None else one_a_row(as_labels(y), rows, "label"))
        groups = as_groups(groups, rows)
        if len(kept := np.flatnonzero((weights > 0) & is_usable)) < FEWEST_ROWS:
            raise InputError(f"Explaining needs at least {FEWEST_ROWS} rows that can be scored, not {len(kept)}.")
        truth, groups = (None if each is None else each[kept] for each in (truth, groups))
        if isinstance(machine.rule, Regression) and truth is not None and not np.ptp(truth):
            raise InputError("All the targets are equal, so there is nothing to explain. Give rows that differ.")
        p, has_classes = machine.parameters, truth is not None and machine.rule.is_discrete
        favours_rare = p.class_weight is not None if p.metric == "auto" else p.metric != "accuracy"
        X = X if len(kept) == rows else X[kept]
        return cls(machine, X, truth, weights[kept], groups, has_classes and favours_rare)

    @cached_property
    def columns(self) -> list[Column]:
        """The table's columns that have attributes. It is empty if the machine was not trained on a table."""
        return [column for column in self.machine.reading_layout.columns if column.width]

    @cached_property
    def starts(self) -> Array:
        """The first attribute of each column, and last the number of attributes."""
        if not self.columns:
            return np.arange(self.machine.reading_layout.width + 1)
        return np.cumsum([0, *(column.width for column in self.columns)])

    @cached_property
    def owners(self) -> Array:
        """The column of each attribute of X. It is -1 for one that training never saw."""
        owners = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        return np.pad(owners, (0, self.X.shape[1] - len(owners)), constant_values=-1)

    @cached_property
    def names(self) -> list[str]:
        """The name of each column."""
        return [column.name for column in self.columns] or self.machine.reading_layout.attribute_names

    @property
    def is_wide(self) -> bool:
        """Whether there are labels to select by, and so many columns for the rows that some ought to go."""
        is_supervised = not isinstance(self.machine.rule, Novelty)
        return is_supervised and len(self.names) >= max(MANY_COLUMNS, WIDE * len(self.weights))


def _truth(rule: Rule, y: Array | None) -> tuple[Array | None, Array | bool]:
    """Return the labels as `Subject.y` has them, and a mask of those that can be scored."""
    if y is None and not isinstance(rule, Novelty):
        raise InputError("The rows have no labels, and importance is measured against those. Give labelled rows.")
    if y is None:
        return None, True
    if rule.labels is None:
        targets, shift = as_targets(y), rule.log_shift if isinstance(rule, Regression) else None
        if shift is None:
            return targets, True
        return np.log(targets + shift, out=np.zeros(len(y)), where=targets > -shift), targets > -shift
    codes = class_codes(y, rule.labels)
    if isinstance(rule, Novelty):  # its labels serve only if they mark both novelties and normal rows
        return codes if np.unique(codes).tolist() == [0, 1] else None, True
    if len(y) and codes.max() < 0:
        raise InputError(f"The labels ({listed(np.unique(y))}) are not the machine's classes ({listed(rule.labels)}).")
    return codes, codes >= 0
