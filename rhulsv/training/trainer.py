"""Solving the subproblems of a machine, once or again and again. Fits, folds and searches all come here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from rhulsv.arrays import Array
from rhulsv.models.rules import Rule
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.jobs import Jobs
from rhulsv.runtime.resources import Resources
from rhulsv.solvers.certificate import TRUSTED_ROUNDING, Status
from rhulsv.solvers.solution import Solution
from rhulsv.training.assembly import functions_of
from rhulsv.training.engines import Engine, LinearEngine, engine_for
from rhulsv.training.examples import Examples
from rhulsv.training.formulations import Fit
from rhulsv.training.parts import fit_in_parts, suits_parts
from rhulsv.training.subproblems import Subproblem, are_tiny, divide
from rhulsv.training.warm_starts import WarmStart

NO_FIT = Fit(np.empty(0), 0.0, 0.0, 0.0, Solution(np.empty(0), np.empty(0), (), Status.OPTIMAL, 0.0, 0.0, 0.0, 0))
"""The fit of a pair of classes that are both missing from a fold."""


@dataclass
class Trainer:
    """Holds the examples and the kernel fixed. Each fit may have other costs, and starts from the one before."""

    examples: Examples
    engine: Engine
    subproblems: Sequence[Subproblem]
    starts: list[WarmStart | None]
    share: float = 1
    """The share of the engine's memory that its subproblems may use."""
    kept: dict[int, Engine] = field(default_factory=dict)
    """The engines of the subproblems that will be solved again, with the kernel values that they have cached."""

    @classmethod
    def of(cls, examples: Examples, parameters: Parameters, resources: Resources, share: float = 1) -> "Trainer":
        """Return a trainer of transformed examples, with no warm starts and a share of the memory."""
        subproblems, engine = divide(examples, parameters), engine_for(parameters, examples, resources, share)
        return cls(examples, engine, subproblems, [None] * len(subproblems))

    def fit(
        self,
        p: Parameters,
        again: bool = False,
        effort: float | None = None,
        report: Callable[[int, float], None] | None = None,
        costs: Array | None = None,
    ) -> list[Fit]:
        """Solve every subproblem. Unless there will be a fit `again`, each lets go of its kernel values at once.

        `effort` limits the work, in units of what an easy problem of this size takes; the status then says time_limit.
        `report` hears a subproblem's number and how far it has got. `costs` stand in for those of the examples.
        """
        costs, count = self.examples.costs(p) if costs is None else costs, len(self.subproblems)
        items = list(zip(range(count), self.subproblems, self.starts, strict=True))
        if count > 1 and p.is_crammer_singer:
            results = self._fit_jointly(p, costs, effort, report)
        elif count == 1:
            results = [self._fit_one(items[0], p, costs, again, effort, report)]
        else:
            jobs = self.jobs(p)
            during = None if jobs.is_remote(count) else report
            job = partial(Trainer._fit_one, p=p, costs=costs, again=again, effort=effort, report=during)
            results = jobs.map(job, items, lambda at, _: report(at, 1) if report else None, are_tiny(self.subproblems))
        self.starts = [start for _, start in results]
        return [fit for fit, _ in results]

    def _fit_one(
        self,
        item: tuple[int, Subproblem, WarmStart | None],
        p: Parameters,
        costs: Array,
        again: bool,
        effort: float | None,
        report: Callable[[int, float], None] | None,
    ) -> tuple[Fit, WarmStart | None]:
        number, subproblem, start = item
        if not len(rows := subproblem.rows):
            return NO_FIT, None
        keep = again and p.chunking == "auto"  # the others need the memory for their blocks
        sharers = len(self.subproblems) if keep else min(len(self.subproblems), self.engine.resources.threads)
        engine = self.kept.pop(number, None) or self.engine.take(rows, self.share / sharers)
        engine.use(self.engine.resources)  # a kept one has the time limit of an earlier job
        progress = partial(report, number) if report else None
        if not again and suits_parts(engine, len(rows), p):
            return fit_in_parts(engine, subproblem, self.examples, costs, p, progress), None
        formulation = subproblem.formulation(self.examples, costs, p)
        qp, tolerance = formulation.qp, formulation.tolerance
        solution, rounding = engine.solve(qp, tolerance, p, start and start.scaled_for(qp), progress, effort)
        # A solution may ask for a finer tolerance, as a thin nu margin does. The other forms go by their duality gap.
        while solution.status == Status.OPTIMAL and p.gap_tolerance is None:
            wanted = formulation.tolerance_at(solution)
            if solution.violation <= wanted and 2 * TRUSTED_ROUNDING * tolerance <= wanted:
                break
            tolerance, before = max(wanted, tolerance / 100), solution.iterations
            rest = p if p.max_iterations is None else p.trusting(max_iterations=p.max_iterations - before)
            solution, rounding = engine.solve(
                qp, tolerance, rest, WarmStart.after(rows, qp, solution, rounding), None, effort
            )
            solution = replace(solution, iterations=before + solution.iterations)
        if keep:
            self.kept[number] = engine
        is_useful = (again or p.probability) and solution.status != Status.INSEPARABLE
        fit = formulation.read(_with_limit_named(solution, p))
        return fit, WarmStart.after(rows, qp, solution, rounding) if is_useful else None

    def _fit_jointly(
        self, p: Parameters, costs: Array, effort: float | None, report: Callable[[int, float], None] | None
    ) -> list[tuple[Fit, WarmStart | None]]:
        """Solve for the functions of all classes at once. They have the same rows, and differ only in their signs."""
        first, count = self.subproblems[0], len(self.subproblems)
        formulation, engine = first.formulation(self.examples, costs, p), self.engine.take(first.rows, self.share)
        assert isinstance(engine, LinearEngine)
        qp, labels = formulation.qp, self.examples.y[first.rows]

        def progress(fraction: float) -> None:
            for number in range(count):
                if report:
                    report(number, fraction)

        return [
            (formulation.read(_with_limit_named(solution, p)), WarmStart.after(first.rows, qp, solution, None))
            for solution in engine.solve_jointly(qp, labels, p, self.starts, progress, effort)
        ]

    def jobs(self, parameters: Parameters) -> Jobs["Trainer"]:
        """Return jobs whose state is this trainer, or on a cluster one of the same examples with no starts."""
        return Jobs(self.engine.resources, _built, (self.examples, parameters), self)

    def scores(self, fits: list[Fit], rows: Array, p: Parameters, rule: Rule) -> Iterator[Array]:
        """Yield the scores that this trainer's fits give some examples, in batches, to the digits that a rule needs."""
        if len(fits) > 1 and not (self.examples.part and self.examples.part.whole.is_held):
            yield from functions_of(self.subproblems, fits, self.examples, p).scores(self.examples.X[rows], p, rule)
        elif (fit := fits[0]).weights is not None:
            yield (fit.bias + self.examples.X[rows] @ fit.weights)[:, None]
        else:
            yield np.column_stack([self._scores(*pair, rows) for pair in zip(fits, self.subproblems, strict=True)])

    def _scores(self, fit: Fit, subproblem: Subproblem, rows: Array) -> Array:
        own = np.flatnonzero(fit.coefficients)
        sums = self.engine.sums(rows, subproblem.rows[own], fit.coefficients[own]) if len(own) else np.zeros(len(rows))
        return fit.bias + sums


def _with_limit_named(solution: Solution, p: Parameters) -> Solution:
    is_counted_out = p.max_iterations is not None and solution.iterations >= p.max_iterations
    is_stopped = solution.status == Status.TIME_LIMIT
    return replace(solution, status=Status.ITERATION_LIMIT) if is_stopped and is_counted_out else solution


def _built(resources: Resources, data: tuple[Examples, Parameters]) -> Trainer:
    return Trainer.of(*data, resources)
