"""What a kernel machine of hundreds of classes says of rows, without ever holding the scores of all its pairs."""

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.models.functions import KernelExpansions
from rhulsv.models.machine import Machine
from rhulsv.models.rules import Classification


def has_tournament(machine: Machine) -> bool:
    """Tell whether the functions of this module serve a machine."""
    return machine.rule.has_many_pairs and isinstance(machine.functions, KernelExpansions) and len(machine.support) > 0


def standings(machine: Machine, X: Matrix) -> tuple[Array, Array]:
    """Return the rows' `codes` and their `decision_function`."""
    functions, rule = machine.functions, machine.rule
    assert isinstance(functions, KernelExpansions) and isinstance(rule, Classification)
    found = functions.in_tournament(machine.transformed(X), machine.parameters, lambda each, K, _: each.standings(K))
    return (found if rule.ties == "margin" else np.rint(found)).argmax(axis=1), found


def least_duels(machine: Machine, X: Matrix, codes: Array) -> Array:
    """Return for each row the least score in favour of the class with its code, over the pairs that the class is in."""
    return own_duels(machine, X, codes).min(axis=1)


def own_duels(machine: Machine, X: Matrix, codes: Array) -> Array:
    """Return for each row the scores in favour of the class with its code, against each other class in order."""
    functions, Z = machine.functions, machine.transformed(X)
    assert isinstance(functions, KernelExpansions)
    return functions.in_tournament(Z, machine.parameters, lambda each, K, rows: each.own_duels(K, codes[rows]))
