"""LIBLINEAR's conventions in terms of our parameters, for its command and for the linear estimators."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix, dense
from rhulsv.models.machine import Machine

Task = tuple[Array, dict[str, Any]]
"""The labels and the settings of one machine."""


@dataclass(frozen=True)
class Stretch:
    """A constant attribute of this size gives the machine that one of 1 gives on X / size, with another C."""

    size: float = 1

    def rows(self, X: Matrix) -> Matrix:
        return X if self.size == 1 else X.astype(float) / self.size

    def cost(self, penalty: str) -> float:
        """Return the factor on C, and on the objective."""
        return self.size if penalty == "l1" else self.size**2

    def hyperplanes(self, machines: list[Machine]) -> tuple[Array, Array]:
        """Return the weights and biases of all the functions of some machines, for the rows as they were."""
        weights, biases = zip(*(machine.hyperplanes() for machine in machines), strict=True)
        return np.vstack([dense(part) for part in weights]) / self.size, np.concatenate(biases)


def tasks_for(y: Array, classes: Array, factors: Array, settings: dict[str, Any]) -> list[Task]:
    """Return the machines to train for classes with these weights, whose functions follow the order of the classes.

    Against the rest, LIBLINEAR weights a class only in that class's own function, which is then a machine apart.
    """
    if len(classes) > 2 and (factors != 1).any() and settings["multiclass_method"] == 0:
        own = ({"machine": "pattern", "class_weight": {True: factor}} for factor in factors.tolist())
        return [(y == label, settings | each) for label, each in zip(classes, own, strict=True)]
    table = None if (factors == 1).all() else dict(zip(classes.tolist(), factors.tolist(), strict=True))
    return [(y, settings | {"machine": "pattern" if len(classes) == 2 else "multiclass", "class_weight": table})]
