"""LIBLINEAR's conventions in terms of our parameters, for its command and for the linear estimators."""

from dataclasses import dataclass

import numpy as np

from rhulsv.arrays import Array, Matrix, dense
from rhulsv.models.machine import Machine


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


def tasks_for(y: Array, classes: Array, factors: Array, is_joint: bool) -> list[tuple[Array, Array, Array]]:
    """Return the labels, classes and class weights of each machine to train. Their functions follow the classes' order.

    Against the rest, LIBLINEAR weights a class only in that class's own function, which is then a machine apart.
    """
    if len(classes) <= 2 or is_joint or (factors == 1).all():
        return [(y, classes, factors)]
    sides = np.arange(2)
    return [(1 * (y == label), sides, np.array([1, factor])) for label, factor in zip(classes, factors, strict=True)]
