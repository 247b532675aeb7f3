"""One file's rows, as the process that holds them sees them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.dataset import Dataset
from rhulsv.data.folds import USUAL_FOLDS
from rhulsv.data.labels import as_targets, class_codes
from rhulsv.data.shards import Reader
from rhulsv.models.steps.step import Step
from rhulsv.parameters.schema import Parameters
from rhulsv.solvers.qp import QP
from rhulsv.training.examples import Examples
from rhulsv.training.parts import posed
from rhulsv.training.sampling import codes_of, priorities, ranks
from rhulsv.training.subproblems import Subproblem

Sides = tuple[int | None, int | None]
"""A decision function's positive and negative class, as in a Subproblem."""


def examples_of(data: Dataset, classes: Array | None) -> Examples:
    """Return a shard's rows, not yet transformed, with the classes of all shards."""
    assert data.weights is not None
    y = as_targets(data.y) if classes is None else class_codes(data.y, classes)
    return Examples(data.X, y, data.weights, classes, ())


def held_out(keys: Array, examples: Examples) -> Array:
    """Return a mask of the rows in one fold, from their priorities. The first of each class is never among them."""
    return (keys % USUAL_FOLDS == 0) & (ranks(codes_of(examples)) > 0)


@dataclass(frozen=True)
class Plan:
    """What a shard needs to know of the others."""

    reader: Reader
    parameters: Parameters
    """With numbers in place of words."""
    classes: Array | None
    class_costs: Array
    transform: tuple[Step, ...]
    log_shift: float | None
    holds_out: bool = False
    """Whether the rows of one fold take no part."""

    def read(self, path: str) -> "CostedRows":
        """Return the rows of a shard with their labels as training sees them, and their attributes as they are."""
        examples = examples_of(self.reader(path), self.classes)
        costs = examples.weights * (1 if self.classes is None else self.class_costs[examples.y])
        if self.holds_out:
            costs[held_out(priorities(examples, self.parameters), examples)] = 0
        if self.log_shift is not None:
            examples = replace(examples, y=np.log(examples.y + self.log_shift), log_shift=self.log_shift)
        return CostedRows(examples, costs, self.parameters)


class CostedRows(NamedTuple):
    """Some examples, each with the cost of its errors."""

    examples: Examples
    costs: Array
    parameters: Parameters

    def takes_part(self, sides: Sides) -> Array:
        """Return a mask of the examples that train one decision function."""
        return belongs(self.examples.y, *sides) & (self.costs > 0)

    def posed(self, sides: Sides) -> tuple[QP, Array]:
        """Return the QP of one decision function on these examples, and those that take part in it."""
        rows = np.flatnonzero(self.takes_part(sides))
        return posed(Subproblem(rows, *sides), self.examples, self.costs, self.parameters), rows


def belongs(y: Array, positive: int | None, negative: int | None) -> Array:
    """Return a mask of the labels whose rows train the decision function with these sides."""
    return (y == positive) | (y == negative) | (negative is None)
