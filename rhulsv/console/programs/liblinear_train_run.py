"""What liblinear-train does once its command line is understood."""

import math
from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from rhulsv.arrays import Array
from rhulsv.console.programs.liblinear_job import Job
from rhulsv.console.programs.libsvm_training import training_data, validation_lines
from rhulsv.console.progress import compiling_noted, progress_bar
from rhulsv.console.terminal import exit_status, note, show
from rhulsv.data.matrix import row_norms
from rhulsv.errors import InputError
from rhulsv.models.formats.liblinear import SOLVERS, Model, Solver
from rhulsv.models.machine import Machine
from rhulsv.runtime.resources import serial_blas
from rhulsv.solvers.certificate import Status
from rhulsv.training.assembly import ADVICE
from rhulsv.training.liblinear import Stretch

HIGHEST_C, HIGHEST_REGRESSION_C, EPSILONS = 2.0**10, 2.0**20, 20  # the reach of LIBLINEAR's search
UNCHANGED = 3  # doublings of C that change no prediction, after which a search goes no higher
SAME = 1e-5  # of the largest score


def train_and_report(options: Namespace) -> int:
    if options.search and options.solver is None:
        note("Solver not specified. Using -s 2")
    solver = SOLVERS[options.solver if options.solver is not None else 2 if options.search else 1]
    _check(options, solver)
    data, _ = training_data(options.train, "linear")
    with compiling_noted(options.quiet), progress_bar(options.quiet) as progress, serial_blas():
        job = Job.of(options, solver, data, progress)
        lines, statuses = (_search if options.search else _validate if options.folds else _train)(job, options)
    show(lines)
    note(*filter(None, [ADVICE.get(status := Status.worst(statuses))]))
    return exit_status(status)


def _check(options: Namespace, solver: Solver) -> None:
    if options.is_free and options.constant != 1:
        raise InputError("-R leaves the bias unpenalised, and needs -B 1 beside it.")
    if solver.machine == "novelty" and options.constant >= 0:
        raise InputError("-s 21 has a bias of its own, rho. Leave -B out.")
    if solver.machine == "novelty" and options.search:
        raise InputError("-s 21 has no C to find. Leave -C out, and choose -n.")
    if math.inf == options.C:
        raise InputError("-c cannot be inf. Give a finite number above 0.")


def _train(job: Job, options: Namespace) -> tuple[list[str], list[str]]:
    machines, classes = [request.train().machine for request in job.requests], job.classes
    weights, biases = job.stretch.hyperplanes(machines)
    order: Array = np.zeros(1, int)
    if classes is not None:
        order = np.searchsorted(np.sort(classes), classes)
        sign = -1 if len(order) == 2 and order[0] else 1
        order = order if len(order) > 2 else np.zeros(1, int)
        weights, biases = sign * weights[order], sign * biases[order]
    Model(job.solver, classes, weights, biases, options.constant if options.constant >= 0 else -1).write(options.model)
    reports = [lines for machine in machines for lines in _reports(machine, job.stretch)]
    lines = reports[0] if len(reports) == 1 else [line for number in order for line in reports[number]]
    return [] if options.quiet else lines, [machine.status for machine in machines]


def _reports(machine: Machine, stretch: Stretch) -> Iterator[list[str]]:
    """Yield the lines of each problem that was solved. As in LIBLINEAR, a dual objective is one to be minimised."""
    p, record = machine.parameters, machine.record
    count = 1 if p.is_crammer_singer else len(machine.biases)
    assert record
    for number in range(count):
        objective = (machine.objective if count == 1 else record.objectives[number]) / stretch.cost(p.penalty)
        lines = ["*", f"optimization finished, #iter = {record.iterations[number]}"]
        lines.append(f"Objective value = {-objective if p.has_alphas else objective:f}")
        if p.penalty == "l1":
            weights = np.append(
                machine.functions.hyperplanes()[number], machine.biases[number : number + (p.bias != "none")]
            )
            lines.append(f"#nonzeros/#features = {np.count_nonzero(weights)}/{len(weights)}")
        elif p.has_alphas:
            lines.append(f"nSV = {len(machine.support if count == 1 else machine.function(number)[0])}")
        yield lines


def _validate(job: Job, options: Namespace) -> tuple[list[str], list[str]]:
    predicted, _, status = job.held_out()
    return validation_lines(job.y, predicted, job.solver.machine, job.folds), [status]


def _search(job: Job, options: Namespace) -> tuple[list[str], list[str]]:
    """Double C from where the weights are all but zero, for each epsilon in regression. Ties go to the first."""
    y, is_regression = job.y, job.classes is None
    epsilons = np.abs(y).max() * np.arange(EPSILONS)[::-1] / EPSILONS if is_regression else np.zeros(1)
    size = len(y) * (float(row_norms(job.data.X).max()) ** 2 + max(options.constant, 0) ** 2 or 1)
    first, lines, trials = options.C or 2.0 ** math.floor(-math.log2(size)), [], []
    highest = max(HIGHEST_REGRESSION_C if is_regression else HIGHEST_C, first)
    for epsilon in epsilons if options.epsilon is None else epsilons[epsilons <= options.epsilon]:
        C, before, idle = first, np.zeros(1), 0
        while highest >= C and idle < UNCHANGED:
            predicted, scores, status = job.held_out(C=C * job.stretch.cost(job.solver.penalty), epsilon=float(epsilon))
            loss = float(np.mean((predicted - y) ** 2 if is_regression else predicted != y))
            result = f"p={epsilon:7.2f}\tMean squared error={loss:g}" if is_regression else f"rate={100 - 100 * loss:g}"
            lines.append(f"log2c={math.log2(C):7.2f}\t{result}")
            trials.append((loss, C, epsilon, status))
            is_same = np.ptp(scores) > 0 and np.abs(scores - before).max() <= SAME * np.abs(scores).max()
            is_young = job.solver.penalty == "l1" and C < 1  # its weights stay zero, or the same, for a while
            C, before, idle = 2 * C, scores, idle + 1 if is_same and not is_young else 0
    loss, C, epsilon, status = min(trials, key=lambda trial: trial[0])
    best = f"Best p = {epsilon:g}  CV MSE = {loss:g}" if is_regression else f" CV accuracy = {100 - 100 * loss:g}%"
    return [*([] if options.quiet else lines), f"Best C = {C:g} {best}"], [status]
