"""Training very many classes, one against one. Pairs are solved a class at a time, straight into the machine."""

import math
from dataclasses import replace

import numpy as np

from rhulsv.arrays import Array, aligned
from rhulsv.kernels.gram import Gram
from rhulsv.kernels.kernel import Kernel
from rhulsv.kernels.sources import store_columns
from rhulsv.models import voting
from rhulsv.models.functions import KernelExpansions
from rhulsv.models.machine import Machine
from rhulsv.models.record import TrainingRecord
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.hardware import SMALL_ROWS
from rhulsv.solvers.certificate import Status, verdict
from rhulsv.solvers.pairs import (
    BIAS,
    GAP,
    ITERATIONS,
    LARGEST_PAIR,
    OBJECTIVE,
    RESULTS,
    VIOLATION,
    room_for,
    solve_pairs,
)
from rhulsv.training import formulations
from rhulsv.training.assembly import ADVICE, check_separable, rule_for, status_of
from rhulsv.training.engines import KernelEngine, LinearEngine, engine_for
from rhulsv.training.subproblems import Pairs, most_rows
from rhulsv.training.trainer import Trainer

UNSOLVED = 2.0  # the violation of a pair whose alphas are all zero
LIGHT_PAIR = 3e7  # multiplications in the whole kernel matrix, for each pair
TINY_ALPHA = 1e-12  # a `sv_zero_threshold` up to this changes nothing that matters


def trains_by_class(trainer: Trainer, p: Parameters) -> bool:
    """Tell whether this is a plain C machine of very many classes, with no wish for a particular solver."""
    is_plain = p.nu is None and p.bias == "free" and 0 < p.C < math.inf
    is_auto = (p.form, p.chunking, p.optimizer, p.device, p.gap_tolerance) == ("auto", "auto", "smo", "cpu", None)
    is_exact = isinstance(trainer.engine, KernelEngine | LinearEngine) and p.sv_zero_threshold <= TINY_ALPHA
    is_many = isinstance(trainer.subproblems, Pairs) and p.loss in ("linear", "squared") and _are_light(trainer)
    return is_many and is_plain and is_auto and is_exact and p.max_iterations is None and Kernel.of(p).definite


def _are_light(trainer: Trainer) -> bool:
    """Tell whether the Python that the pairs would take one by one outweighs having their kernel values in float64."""
    X, count = trainer.examples.X, len(trainer.subproblems)
    return count >= math.comb(voting.MANY_CLASSES, 2) or X.shape[0] * X.size <= LIGHT_PAIR * count


def heeds_starts(trainer: Trainer, p: Parameters) -> bool:
    """Tell whether warm starts are worth finding. A small pair is solved afresh in less time than that takes."""
    return not trains_by_class(trainer, p) or most_rows(trainer.subproblems) > LARGEST_PAIR


def machine_by_class(trainer: Trainer, p: Parameters, task: str) -> Machine:
    """Return the machine. A pair that is large, or that plain steps leave short of the tolerance, is fitted alone."""
    examples, resources, pairs = trainer.examples, trainer.engine.resources, trainer.subproblems
    assert isinstance(pairs, Pairs)
    rows, sizes = np.concatenate(pairs.members), np.array([len(each) for each in pairs.members])
    coefficients, results = np.zeros((len(rows), len(sizes) - 1)), np.zeros((len(pairs), len(RESULTS)))
    results[:, VIOLATION] = UNSOLVED
    rounding = _solve_small(trainer, p, rows, sizes, coefficients, results, task)
    results[:, [OBJECTIVE, GAP]] *= p.regularization

    left = np.flatnonzero(~(results[:, VIOLATION] <= p.tolerance) | (2 * rounding > p.tolerance))
    statuses, places = [Status.OPTIMAL], np.empty(len(examples.y), int)
    places[rows] = np.arange(len(rows))
    for first in range(0, len(left), len(sizes)):
        if resources.seconds_left <= 0:
            statuses.append(verdict(results[left[first:], VIOLATION].max(), rounding, p.tolerance, out_of_time=True))
            break
        numbers = left[first : first + len(sizes)].tolist()
        some = [pairs[number] for number in numbers]
        fits = replace(trainer, subproblems=some, starts=[trainer.starts[number] for number in numbers]).fit(p)
        statuses.append(status_of(fits))
        for number, pair, fit in zip(numbers, some, fits, strict=True):
            is_positive = examples.y[pair.rows] == pair.positive
            coefficients[places[pair.rows], np.where(is_positive, pair.negative, pair.positive - 1)] = fit.coefficients
            gap = fit.primal_objective - fit.objective
            results[number] = fit.bias, fit.solution.violation, fit.objective, gap, fit.solution.iterations
        resources.progress(task, 1 - (len(left) - first - len(numbers)) / len(pairs))
    check_separable(status := Status.worst(statuses), p)

    is_support, kernel = coefficients.any(axis=1), Kernel.of(p)
    functions = KernelExpansions(
        kernel=kernel,
        support=(support := rows[is_support]),
        vectors=kernel.stored(examples.X, support),
        counts=np.bincount(examples.y[support], minlength=len(sizes)),
        coefficients=coefficients if is_support.all() else coefficients[is_support],
        biases=results[:, BIAS].copy(),
        is_warm=len(examples.y) > SMALL_ROWS,
    )
    objectives, primal = results[:, OBJECTIVE].copy(), float(results[:, [OBJECTIVE, GAP]].sum())
    iterations = results[:, ITERATIONS].astype(int)
    return Machine(
        parameters=p,
        transform=examples.transform,
        functions=functions,
        rule=rule_for(examples, p),
        record=TrainingRecord(str(status), float(results[:, VIOLATION].max()), objectives, primal, iterations),
        layout=examples.layout,
        notes=(ADVICE[status],) if status in ADVICE else (),
    )


def _solve_small(
    trainer: Trainer, p: Parameters, rows: Array, sizes: Array, coefficients: Array, results: Array, task: str
) -> float:
    """Fill in the coefficients and results of the small pairs, and return a bound on their residuals' rounding."""
    examples, engine, on = trainer.examples, trainer.engine, trainer.engine.resources
    engine = engine if isinstance(engine, KernelEngine) else engine_for(p.trusting(form="dual"), examples, on)
    assert isinstance(engine, KernelEngine)
    gram, starts = Gram(engine.gram.source, np.float64, on, 0, rows), np.append(0, sizes.cumsum())
    small = np.flatnonzero((sizes > 0) & (sizes < LARGEST_PAIR))
    squares = [gram.take(np.arange(starts[code], starts[code + 1])).block().ravel() for code in small]
    corners = np.zeros(len(sizes), int)
    corners[small] = np.cumsum(sizes[small] ** 2) - sizes[small] ** 2
    qp = formulations.classification(np.ones(len(rows)), examples.costs(p)[rows], p).qp
    ridges = np.zeros(len(rows)) if qp.diagonal is None else qp.diagonal
    problem = np.concatenate([[], *squares]), corners, qp.constraints.upper, ridges, float(p.tolerance)
    packed, solved = gram.source.pack(rows, np.float64, on), []
    firsts = np.searchsorted(voting.pairs(len(sizes))[0], np.arange(len(sizes) + 1))

    def solve_class(code: int) -> None:
        if on.seconds_left > 0:
            own, strip = rows[starts[code] : starts[code + 1]], aligned(np.empty, (sizes[code], len(rows)), np.float64)
            store_columns(gram.source, packed, own, (np.arange(len(own)), strip), on)
            found, room = results[firsts[code] : firsts[code + 1]], room_for(min(len(own) + sizes.max(), LARGEST_PAIR))
            solve_pairs(code, starts, strip, *problem, coefficients, found, room)
            solved.append(int(np.count_nonzero(found[:, OBJECTIVE])))
            on.progress(task, sum(solved) / len(results))

    on.map(solve_class, small.tolist())
    if not math.isfinite(gram.accuracy.largest):
        raise gram.source.kernel.overflow()
    largest = max(coefficients.max(), -coefficients.min())
    worst = np.full(min(2 * sizes.max(), LARGEST_PAIR), largest)
    return float(gram.accuracy.of_sum(worst))
