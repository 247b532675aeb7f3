"""What svm-train prints of a model, in LIBSVM's words."""

from collections.abc import Iterator

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.console.programs.libsvm_results import laplace_lines
from rhulsv.models import voting
from rhulsv.models.formats.libsvm import writing
from rhulsv.models.machine import Machine
from rhulsv.training.examples import Examples
from rhulsv.training.subproblems import divide

AT_BOUND = 1 - 1e-9


def report(model: Machine, trained: Array | None, solved: Iterator[list[str]]) -> Iterator[str]:
    """Yield the lines of a model. `solved` has those of each pair of the classes that had weight and were `trained`."""
    if model.classes is None or trained is None:
        yield from next(solved)
    else:
        has_weight = np.isin(model.classes, trained)
        for first, second, rho in zip(*voting.pairs(len(has_weight)), writing.rhos(model), strict=True):
            is_solved = has_weight[first] and has_weight[second]
            yield from next(solved) if is_solved else _lines(0, [], 0, rho, 0, 0)
        yield f"Total nSV = {len(model.support)}"
    if model.laplace_scale is not None:
        yield from laplace_lines(f" {model.laplace_scale:g}")


def solver_reports(machine: Machine, examples: Examples, X: Matrix) -> Iterator[list[str]]:
    """Yield the lines of each decision function."""
    p, classes, costs = machine.parameters, machine.classes, examples.costs(machine.parameters)
    assert machine.record
    for number, (subproblem, rho) in enumerate(zip(divide(examples, p), writing.rhos(machine), strict=True)):
        own, coefficients = machine.function(number)
        alphas, objective, found = np.abs(coefficients), -machine.record.objectives[number], []
        mean = alphas.sum() / len(subproblem.rows)
        # A nu machine's alphas sum to nu times the rows times their bound.
        C = p.C if p.nu is None or p.machine == "regression" else mean / p.nu
        if p.nu is None and np.ptp(costs[subproblem.rows]) == 0:
            found.append(f"nu = {mean / (C * costs[subproblem.rows[0]]):f}")
        elif p.nu and classes is not None:
            objective *= C**2
            found.append(f"C = {C:f}")
        elif p.nu and p.machine == "regression":  # the tube that leaves the share nu of the rows outside
            errors = abs(examples.y - machine.predict(X))
            found.append(f"epsilon = {np.quantile(errors, 1 - p.nu, method='averaged_inverted_cdf'):f}")
        bounded = int(np.count_nonzero(alphas >= AT_BOUND * C * costs[machine.support[own]]))
        yield _lines(machine.record.iterations[number], found, objective, rho, len(own), bounded)


def _lines(steps: int, found: list[str], objective: float, rho: float, vectors: int, bounded: int) -> list[str]:
    ending = [f"obj = {objective:f}, rho = {rho:f}", f"nSV = {vectors}, nBSV = {bounded}"]
    return ["*", f"optimization finished, #iter = {steps}", *found, *ending]
