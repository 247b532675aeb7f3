"""A kernel machine from shards, on the landmarks that one file of them all would have."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix, stack
from rhulsv.data.domain import check_domain
from rhulsv.data.matrix import row_blocks
from rhulsv.kernels.kernel import Kernel
from rhulsv.models.functions import KernelExpansions
from rhulsv.models.machine import Machine
from rhulsv.models.steps.step import through
from rhulsv.runtime.jobs import Jobs, Pieces, counting, given
from rhulsv.runtime.resources import Resources
from rhulsv.solvers.linear.landmarks import Basis
from rhulsv.solvers.linear.problem import LinearProblem
from rhulsv.solvers.linear.summed import Summand, solve_summed
from rhulsv.training.assembly import assemble
from rhulsv.training.examples import Examples
from rhulsv.training.formulations import Fit
from rhulsv.training.landmarks import Candidates, places_among, pool_sizes
from rhulsv.training.machines import TASK
from rhulsv.training.parts import fit_of, tolerance_for
from rhulsv.training.sampling import codes_of, distinct, keys_of, leading
from rhulsv.training.sharded.census import Census
from rhulsv.training.sharded.shard import CostedRows, Plan, Sides
from rhulsv.training.subproblems import divide


class RestrictedShard:
    """One file's rows, and their part of the decision function in hand.

    The rows stay as they were read, and are transformed a block at a time, since learned scales would treble them.
    """

    def __init__(self, resources: Resources, piece: tuple[str, Plan, dict[Sides, Basis], float]) -> None:
        path, self.plan, self.bases, self.share = piece
        self.resources, self.rows = resources, self.plan.read(path)
        self._parts: dict[Sides, Summand | None] = {}

    def ask(self, question: tuple[Sides, Callable[[Summand, Any], Any], Any]) -> Any:
        """Return a method's answer for one decision function, or None if no row here trains that."""
        sides, method, item = question
        if sides not in self._parts:
            self._parts.clear()
            self._parts[sides] = self._part(sides)
        return (part := self._parts[sides]) and method(part, item)

    def _part(self, sides: Sides) -> Summand | None:
        if not self.rows.takes_part(sides).any():
            return None
        (qp, index), memory = self.rows.posed(sides), self.share * self.resources.memory
        basis = replace(self.bases[sides], transform=partial(through, self.plan.transform))
        problem = LinearProblem.of(qp, basis.rows(self.rows.examples.X, index, self.resources, memory), self.resources)
        return Summand(lambda: problem)


def train_restricted(census: Census, plan: Plan, sample: Examples, resources: Resources) -> Machine:
    """Return the machine of a plan. The transformed `sample` tells the targets' range."""
    p, (pool, places) = plan.parameters, _offered(census, plan, resources)
    candidates, subproblems, kernel = Candidates.of(pool, p), divide(pool, p), Kernel.of(p)
    bases = {
        (each.positive, each.negative): Basis.of(kernel, pool.X, each.rows[candidates.among(kernel, pool.X, each.rows)])
        for each in subproblems
    }
    shards = Pieces(resources, RestrictedShard, [(path, plan, bases, 1 / len(census.counts)) for path in census.counts])
    fits: list[Fit] = []

    def ask(sides: Sides, method: Callable[[Summand, Any], Any], item: Any) -> list[Any]:
        return [
            each for each in shards.map(RestrictedShard.ask, [(sides, method, item)] * len(shards)) if each is not None
        ]

    def report(fraction: float) -> None:
        resources.progress(TASK, (len(fits) + fraction) / len(subproblems))

    for subproblem, (sides, basis) in zip(subproblems, bases.items(), strict=True):
        report(0)
        qp, index = CostedRows(sample, sample.weights, p).posed(sides)
        like = LinearProblem.of(qp, basis.rows(sample.X, index, resources, 0), resources)
        solution = solve_summed(partial(ask, sides), like, tolerance_for(sample, p), resources, report)
        fits.append(fit_of(solution, basis, places_among(subproblem.rows, basis.kept), len(subproblem.rows), p))
    machine = assemble(subproblems, fits, pool, p)
    assert isinstance(machine.functions, KernelExpansions)
    return replace(machine, functions=replace(machine.functions, support=places[machine.support]))


def _offered(census: Census, plan: Plan, resources: Resources) -> tuple[Examples, Array]:
    """Return the transformed rows that any shard would take for landmarks, and their numbers among all rows."""
    done = counting(resources, "Choosing landmarks", len(census.counts))
    X, y, rows = zip(*Jobs(resources, given, plan).map(_offer, list(census.counts), done), strict=True)
    places = np.concatenate([first + own for first, own in zip(census.firsts, rows, strict=True)])
    pool = Examples(stack(list(X)), np.concatenate(y), np.ones(len(places)), plan.classes, plan.transform)
    return replace(pool, layout=census.reader.layout, log_shift=plan.log_shift), places


def _offer(plan: Plan, path: str) -> tuple[Matrix, Array, Array]:
    examples, p = plan.read(path).examples, plan.parameters
    codes, keys = codes_of(examples), []
    for block in row_blocks(examples.X):
        check_domain(Z := through(plan.transform, examples.X[block]), p.kernel_type)
        keys.append(keys_of(Kernel.kind_of(p), Z, codes[block], p.seed))
    rows = leading(distinct(np.concatenate(keys)), codes, pool_sizes(np.full(codes.max() + 1, p.landmarks)))
    return through(plan.transform, examples.X[rows]), examples.y[rows], rows
