"""Training: examples and parameters in, a Machine out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rhulsv.errors import InputError
from rhulsv.kernels.gram import Gram
from rhulsv.kernels.kernel import Kernel
from rhulsv.kernels.sources import source_of
from rhulsv.machines.examples import prepare, settled
from rhulsv.machines.formulations import Fit, Formulation
from rhulsv.machines.machine import Machine
from rhulsv.machines.parts import assemble, check_nu, divide
from rhulsv.parameters.schema import Parameters
from rhulsv.resources import Progress, Resources, serial_blas
from rhulsv.solvers.certificate import Status
from rhulsv.solvers.solve import begin, solve


class Problem:
    def __init__(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        parameters: Parameters | None = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> None:
        self.examples, chosen = prepare(X, y, sample_weight, (parameters or Parameters()).changed(**settings))
        self.parameters = settled(chosen, self.examples)
        self.progress = progress

    def solve(self) -> Machine:
        p, examples = self.parameters, self.examples
        costs = examples.costs(p)
        parts = divide(examples, costs, p)
        check_nu(parts, examples, costs, p.nu)
        resources = Resources(p.threads, p.memory_mb, p.time_limit, self.progress)
        done = np.zeros(len(parts))

        def report(number: int, fraction: float) -> None:
            done[number] = max(done[number], fraction)
            resources.progress("Training", float(done.mean()))

        def fit_part(number: int) -> Fit:
            part = parts[number]
            share = 1 if len(parts) == 1 else 1 / min(len(parts), resources.threads)
            progress = partial(report, number) if self.progress else None
            return fit(part.formulation(examples, costs, p), gram.take(part.rows, share), p, progress)

        with serial_blas():
            gram = Gram(source_of(Kernel.of(p), examples.X), np.float32, resources, resources.memory)
            if len(parts) > 20 and gram.size < 200 * np.sqrt(2 * len(parts)):
                gram.fill()
            fits = resources.map(fit_part, range(len(parts)))
        return assemble(parts, fits, examples, p)


def fit(formulation: Formulation, gram: Gram, parameters: Parameters, progress: Callable[[float], None] | None) -> Fit:
    tolerance = formulation.tolerance
    iterate = begin(formulation.qp, gram, tolerance)
    solution = solve(iterate, tolerance, parameters, progress)
    while solution.status == Status.OPTIMAL and solution.violation > formulation.tolerance_at(solution):
        tolerance = max(formulation.tolerance_at(solution), tolerance / 100)
        solution = solve(iterate, tolerance, parameters)
    if solution.status == Status.INSEPARABLE:
        raise InputError(
            "With unbounded alphas every training example must be fitted exactly, and this kernel cannot do that for "
            "these data. Give a finite C, such as C = 10."
        )
    if progress:
        progress(1.0)
    return formulation.read(solution)
