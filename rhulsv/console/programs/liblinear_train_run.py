"""What liblinear-train does once its command line is understood."""

import math
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rhulsv.arrays import Array, widened
from rhulsv.console.programs.libsvm_results import accuracy, labels_of, regression_scores
from rhulsv.console.progress import compiling_noted, progress_bar
from rhulsv.console.terminal import exit_status, note, show
from rhulsv.data.dataset import Dataset
from rhulsv.data.folds import USUAL_FOLDS, k_fold
from rhulsv.data.labels import label_text, listed
from rhulsv.data.matrix import row_norms
from rhulsv.data.reading import read
from rhulsv.errors import InputError
from rhulsv.models.formats.liblinear import SOLVERS, Model, Solver
from rhulsv.models.formats.libsvm.writing import fit_for_labels
from rhulsv.models.machine import Machine
from rhulsv.parameters.schema import SETTINGS, USUAL, Parameters
from rhulsv.runtime.resources import Progress, serial_blas
from rhulsv.solvers.certificate import Status
from rhulsv.training.assembly import ADVICE
from rhulsv.training.cross_validation import folds_of
from rhulsv.training.given import Given
from rhulsv.training.liblinear import Stretch, tasks_for
from rhulsv.tuning.paths import RegularisationPath
from rhulsv.tuning.training import Request

USUAL_EPSILON = 0.1
HIGHEST_C, HIGHEST_REGRESSION_C, EPSILONS = 2.0**10, 2.0**20, 20  # the reach of LIBLINEAR's search
UNCHANGED = 3  # doublings of C that change no prediction, after which a search goes no higher
SAME = 1e-5  # of the largest score


def train_and_report(options: Namespace) -> int:
    if options.search and options.solver is None:
        note("Solver not specified. Using -s 2")
    solver = SOLVERS[options.solver if options.solver is not None else 2 if options.search else 1]
    _check(options, solver)
    data = read(options.train, format="libsvm", missing="none", kernel="linear")
    note(*data.notes)
    with compiling_noted(options.quiet), progress_bar(options.quiet) as progress, serial_blas():
        job = _Job.of(options, solver, data, progress)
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


@dataclass(frozen=True)
class _Job:
    """The data, and a request for each machine that makes a part of the model."""

    solver: Solver
    data: Dataset
    y: Array
    classes: Array | None
    """In sorted order, as the machines have them."""
    stretch: Stretch
    requests: list[Request]
    folds: int

    @classmethod
    def of(cls, options: Namespace, solver: Solver, data: Dataset, progress: Progress | None) -> "_Job":
        if not len(y := labels_of(data)):
            raise InputError("There are no rows to train on.", data.path)
        if data.layout.index_base == 0:
            raise InputError(
                "LIBLINEAR's attributes count from 1, but this file has an index 0. Add 1 to each.", data.path
            )
        stretch = Stretch(options.constant if options.constant > 0 else 1)
        settings = solver.settings | {"tolerance": min(options.tolerance, SETTINGS["tolerance"].default)}
        if solver.machine == "novelty":
            settings |= {"nu": options.nu}
        else:
            bias = "free" if options.is_free else "regularized" if options.constant > 0 else "none"
            settings |= {"C": (options.C or 1) * stretch.cost(solver.penalty), "bias": bias}
            settings |= {"epsilon": USUAL_EPSILON if options.epsilon is None else options.epsilon}
        classes = np.unique(y) if solver.machine == "multiclass" else None
        if classes is not None and not fit_for_labels(classes):
            cause = f"LIBLINEAR's classes are whole numbers of 32 bits, but the labels are {listed(classes)}."
            raise InputError(f"{cause} Give -s 11 for regression, or use `sv`, which takes any labels.", data.path)
        factors, X = _class_weights(options, classes), stretch.rows(widened(data.X, 1))
        tasks = [(y, settings)]
        if classes is not None and (factors != 1).any():
            tasks = [
                (labels, settings | {"class_weight": dict(zip(own.tolist(), weights.tolist(), strict=True))})
                for labels, own, weights in tasks_for(y, classes, factors, solver.multiclass_method == 2)
            ]
        requests = [Request.of(Given(X, own, None), Parameters(**USUAL | each), progress) for own, each in tasks]
        return cls(solver, data, y, classes, stretch, requests, options.folds or USUAL_FOLDS)

    @cached_property
    def _paths(self) -> list[RegularisationPath]:
        first = self.requests[0]
        examples = first.examples
        if len(self.requests) > 1:  # each knows only its own class, and the folds must spread them all
            examples = Request.of(
                Given(examples.X, self.y, None), first.parameters.changed(machine="multiclass", class_weight=None)
            ).examples
        folds = folds_of(examples.split(k_fold, min(self.folds, len(self.y)), 0), False)
        return [RegularisationPath([each.scaled] * len(folds), folds, each.resources) for each in self.requests]

    def held_out(self, **values: float) -> tuple[Array, Array, Status]:
        """Return each row's prediction and scores when its fold is left out, with other values for some parameters."""
        pairs = zip(self._paths, self.requests, strict=True)
        held = [path.step(request.parameters.trusting(**values)) for path, request in pairs]
        scores = np.column_stack([each.decisions for each in held])[places := np.argsort(held[0].rows)]
        codes = held[0].predicted[places] if len(held) == 1 else scores.argmax(axis=1)
        labels = np.array([-1, 1]) if self.solver.machine == "novelty" else self.classes
        return codes if labels is None else labels[codes], scores, Status.worst(each.status for each in held)


def _class_weights(options: Namespace, classes: Array | None) -> Array:
    factors = np.ones(0 if classes is None else len(classes))
    for label, factor in options.weights:
        if factor <= 0:
            raise InputError(
                f"-w{label_text(label)} cannot be {factor:g}. Give a number above 0, or remove the class's rows."
            )
        if classes is None or label not in classes:
            note(f"-w{label_text(label)} has no effect: there is no class {label_text(label)}.")
        else:
            factors[classes == label] *= factor
    return factors


def _train(job: _Job, options: Namespace) -> tuple[list[str], list[str]]:
    machines, classes = [request.train().machine for request in job.requests], job.classes
    weights, biases = job.stretch.hyperplanes(machines)
    order: Array = np.zeros(1, int)
    if classes is not None:  # as they first appear, but +1 before -1
        order = np.array([1, 0]) if classes.tolist() == [-1, 1] else np.argsort(np.unique(job.y, return_index=True)[1])
        classes, sign = classes[order], -1 if len(order) == 2 and order[0] else 1
        order = order if len(order) > 2 else np.zeros(1, int)
        weights, biases = sign * weights[order], sign * biases[order]
    Model(job.solver, classes, weights, biases, options.constant if options.constant >= 0 else -1).write(options.model)
    reports = [lines for machine in machines for lines in _reports(machine, job.stretch)]
    lines = reports[0] if len(reports) == 1 else [line for number in order for line in reports[number]]
    return [] if options.quiet else lines, [machine.status for machine in machines]


def _reports(machine: Machine, stretch: Stretch) -> Iterator[list[str]]:
    """Yield the lines of each problem that was solved. As in LIBLINEAR, a dual objective is one to be minimised."""
    p, record, count = (
        machine.parameters,
        machine.record,
        1 if machine.parameters.is_crammer_singer else len(machine.biases),
    )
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


def _validate(job: _Job, options: Namespace) -> tuple[list[str], list[str]]:
    predicted, _, status = job.held_out()
    if job.folds > len(job.y):
        note(f"There are only {len(job.y)} rows, so each is a fold.")
    scores = regression_scores(job.y, predicted) if job.solver.machine == "regression" else [accuracy(job.y, predicted)]
    return [f"Cross Validation {score}" for score in scores], [status]


def _search(job: _Job, options: Namespace) -> tuple[list[str], list[str]]:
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
