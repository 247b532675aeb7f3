"""Warm starts from a saved machine or an earlier solve, whose training rows may have grown, shrunk or moved since."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rhulsv.arrays import Array, Matrix, widened
from rhulsv.data.labels import class_codes
from rhulsv.models import voting
from rhulsv.models.machine import Machine
from rhulsv.models.steps.step import through
from rhulsv.training.examples import Examples
from rhulsv.training.subproblems import Subproblem
from rhulsv.training.trainer import Trainer
from rhulsv.training.warm_starts import WarmStart


def starts_from(
    machine: Machine, X: Matrix, examples: Examples, subproblems: Sequence[Subproblem]
) -> list[WarmStart | None]:
    """Start each subproblem from the machine's function for the same classes, if its support vectors are still here.

    X is the examples before their transform.
    """
    has_start = len(machine.support) or machine.weights is not None
    if (machine.classes is None) != (examples.classes is None) or not has_start or machine.is_restricted:
        return [None] * len(subproblems)
    codes = np.zeros(1, int) if examples.classes is None else class_codes(machine.classes, examples.classes)
    rows, functions = _rows_of_support(machine, X, examples, codes), _functions(machine, codes.tolist())
    starts: list[WarmStart | None] = []
    for subproblem in subproblems:
        plane = None
        coefficients = np.zeros(len(examples.y) + 1)  # the last entry is for the support vectors that have no row
        if (subproblem.positive, subproblem.negative) in functions:
            number, sign = functions[subproblem.positive, subproblem.negative]
            own, values = machine.function(number)
            coefficients[rows[own]] = sign * values
            if machine.weights is not None:  # the solver drops them if they no longer suit the attributes
                plane = sign * np.append(machine.weights[number], machine.biases[number])
        sizes = np.abs(coefficients[subproblem.rows])
        largest = (sizes == sizes.max()) & (sizes > 0)  # if several share the largest size, it must be a bound
        start = WarmStart(subproblem.rows, coefficients[subproblem.rows], largest & (largest.sum() > 1), weights=plane)
        starts.append(start if sizes.any() or plane is not None else None)
    return starts


def _functions(machine: Machine, codes: list[int]) -> dict[tuple[int | None, int | None], tuple[int, int]]:
    """Map a positive and a negative class to the number of their function and its sign."""
    if machine.classes is None:
        return {(None, None): (0, 1)}
    if not machine.one_vs_one:
        return {(code, None): (number, 1) for number, code in enumerate(codes)}
    functions: dict[tuple[int | None, int | None], tuple[int, int]] = {}
    for number, (first, second) in enumerate(zip(*voting.pairs(len(codes)), strict=True)):
        functions[codes[second], codes[first]], functions[codes[first], codes[second]] = (number, 1), (number, -1)
    return functions


def _rows_of_support(machine: Machine, X: Matrix, examples: Examples, codes: Array) -> Array:
    """Return for each support vector a row of its own with the same attributes and class, or -1."""
    if not len(machine.support):
        return np.zeros(0, int)
    seen = through(machine.transform[1:], widened(X, machine.attributes))
    if (functions := machine.functions.restored(lambda: seen).expansion) is None:
        return np.full(len(machine.support), -1)
    kernel = functions.kernel
    keys, wanted = map(kernel.fingerprints, (kernel.stored(seen, np.arange(X.shape[0])), functions.vectors))
    labels = np.zeros(X.shape[0], int) if examples.classes is None else examples.y
    free = defaultdict(list)  # a false match only makes a poorer start
    for row in np.flatnonzero(np.isin(keys, wanted) & (examples.weights > 0))[::-1].tolist():
        free[keys[row], labels[row]].append(row)
    pairs = zip(wanted, np.repeat(codes, functions.counts), strict=True)
    return np.array([free[pair].pop() if free[pair] else -1 for pair in pairs])


def follow(trainer: Trainer, old: Trainer, moved: Array, same_kernel: bool) -> None:
    """Start a trainer where an old one is, whose rows have `moved` to these numbers, or to -1."""
    numbers = {each.name(old.examples.classes): number for number, each in enumerate(old.subproblems)}
    for number, subproblem in enumerate(trainer.subproblems):
        before, rows = numbers.get(subproblem.name(trainer.examples.classes)), subproblem.rows
        if before is None or (start := old.starts[before]) is None:
            continue
        places = np.full(len(trainer.examples.y) + 1, -1)  # the last entry is for the rows that moved to -1
        places[rows] = np.arange(len(rows))
        stays = places[moved[start.rows]] >= 0
        start = (start if same_kernel else start.without_sums()).among(stays, old.engine.sums)
        trainer.starts[number] = replace(start, rows=moved[start.rows]).on(rows, trainer.engine.sums)
        if same_kernel and before in old.kept and old.kept[before].cached:
            origin = np.full(len(rows), -1)
            origin[places[moved[start.rows]]] = np.flatnonzero(stays)
            trainer.kept[number] = trainer.engine.take(rows, 1 / len(trainer.subproblems))
            trainer.kept[number].inherit(old.kept.pop(before), origin)
