"""What sv does once its command line is understood: read, train, save, score, report."""

import os
import time
from argparse import Namespace
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rhulsv.console import description
from rhulsv.console.inputs import about, read_like, read_training, what_was_read
from rhulsv.console.outputs import same_file
from rhulsv.console.performance import headline, performance
from rhulsv.console.predictions import new_plot, predictions_file
from rhulsv.console.progress import compiling_noted, progress_bar
from rhulsv.console.scoring import Tally, predict
from rhulsv.console.tables import RULE, Lists
from rhulsv.console.terminal import DONE, NOT_OPTIMAL, note, show, show_json
from rhulsv.data.dataset import Dataset, count_of
from rhulsv.data.labels import encode_classes, label_text
from rhulsv.data.scaling import Scaling
from rhulsv.machines.machine import Machine, load
from rhulsv.parameters import rules
from rhulsv.parameters.schema import MACHINES, Parameters
from rhulsv.solvers.certificate import Status
from rhulsv.tuning.metrics import choose_metric, positive_class
from rhulsv.tuning.training import train

NO_TEST = "The test set is the training set, so this is no test: new rows will do worse."


@dataclass(frozen=True)
class Job:
    training: Dataset
    parameters: Parameters
    test: Dataset | None
    """The rows to predict besides the training set, if there are any."""
    has_test: bool
    """Whether `test` was given as TEST, and so is scored."""
    is_tested: bool
    """Whether it is also another file than TRAIN."""

    @property
    def unused(self) -> list[str]:
        return [f"{name} is set, but has no effect on this machine." for name in rules.unused(self.parameters)]


@dataclass(frozen=True)
class Outcome:
    machine: Machine
    seconds: float
    """Of training."""
    on_training: Tally
    on_test: Tally


def train_and_report(options: Namespace, parameters: Parameters) -> int:
    start = load(options.start) if options.start else None
    job = _job(options, parameters)
    if not options.quiet:
        note(*job.unused, _plan(job.training, job.parameters))
    with compiling_noted(options.quiet):
        machine, seconds = _trained(job, start, options)
        if options.save:
            machine.save(options.save)
        outcome = Outcome(machine, seconds, *_scored(machine, job, options))
        if options.json:
            show_json(_to_json(job, outcome))
        else:
            show(_report(job, outcome, Lists.for_output(options.full)))
    if not options.quiet:
        note(*machine.notes, *([f"Saved the machine as {options.save}."] if options.save else []))
    return DONE if machine.status == Status.OPTIMAL else NOT_OPTIMAL


def _job(options: Namespace, parameters: Parameters) -> Job:
    """Both files are read before training, so that a fault in either wastes none."""
    training, parameters = read_training(options.train, options, parameters)
    rules.check(parameters)
    is_other = options.test is not None and not same_file(options.test, options.train)
    test = training if options.test or options.predictions else None
    # Training leaves out the rows that lack a label, but they get predictions too.
    if is_other or (options.predictions and training.numbers is not None and os.path.isfile(options.train)):
        test = read_like(options.test or options.train, options, training.layout, parameters)
        test = test if test.X.shape[0] else None
    has_test = test is not None and options.test is not None
    return Job(training, _with_scoring(parameters, training), test, has_test, has_test and is_other)


def _with_scoring(parameters: Parameters, data: Dataset) -> Parameters:
    """The metric and the positive class depend on the training set, so they are settled here for loadsv too."""
    y, weights = data.y, data.weights
    if y is None or parameters.machine == "novelty":
        return parameters
    if parameters.machine == "regression":
        return replace(parameters, metric=choose_metric(parameters, None))
    used = slice(None) if weights is None else weights > 0
    with about(data.path):
        classes, codes = encode_classes(y[used])
    sizes = np.bincount(codes, None if weights is None else weights[used])
    positive = positive_class(classes, sizes, parameters)
    named = None if positive is None else label_text(classes[positive])
    return replace(parameters, metric=choose_metric(parameters, sizes), positive=named)


def _plan(data: Dataset, p: Parameters) -> str:
    """The automatic choices, said before the wait so that a wrong one can be interrupted."""
    scaling = Scaling.fit(data.X, p, data.weights).method if p.scaling == "auto" else p.scaling
    choices = {"machine": p.machine, "label": data.layout.label_name, "kernel": p.kernel, "scaling": scaling}
    if p.machine != "novelty":
        choices["metric"] = p.metric
    made = ", ".join(f"{name} = {value}" for name, value in choices.items() if value)
    return f"Training on {count_of(data.X.shape[0], 'row')}: {made}."


def _trained(job: Job, start: Machine | None, options: Namespace) -> tuple[Machine, float]:
    data, p, started = job.training, job.parameters, time.perf_counter()
    with about(data.path), progress_bar(options.quiet) as progress:
        machine = train(data.X, data.y, data.weights, groups=data.groups, start=start, parameters=p, progress=progress)
    return replace(machine, layout=data.layout), time.perf_counter() - started


def _scored(machine: Machine, job: Job, options: Namespace) -> tuple[Tally, Tally]:
    """The tallies of the training and test sets. This also writes --predictions and --plot."""
    training, test = job.training, job.test
    on_training, on_test, plot = Tally(machine), Tally(machine), new_plot(options.plot, machine)
    with predictions_file(options.predictions, machine) as file, progress_bar(options.quiet) as progress:
        predicted = predict(machine, training, file is not None and test is training, progress)
        on_training.add(training, predicted, None if training.weights is None else training.weights > 0)
        if plot:
            plot.add(training, predicted, is_training=True)
        if test is not None:
            predicted = predicted if test is training else predict(machine, test, file is not None, progress)
            if job.has_test:
                on_test.add(test, predicted)
            if file:
                file.add(test, predicted)
            if plot and job.is_tested:
                plot.add(test, predicted)
    if plot:
        plot.save(options.plot)
    return on_training, on_test


def _to_json(job: Job, outcome: Outcome) -> dict[str, Any]:
    on_test = job.test.notes if job.test and job.is_tested else [NO_TEST] if job.has_test else []
    return description.to_json(outcome.machine) | {
        "train": outcome.on_training.to_json(),
        "test": outcome.on_test.to_json(),
        "seconds": outcome.seconds,
        "notes": [*job.training.notes, *on_test, *job.unused, *outcome.machine.notes],
    }


def _report(job: Job, outcome: Outcome, lists: Lists) -> list[str]:
    machine = outcome.machine
    lines = what_was_read(job.training) + (what_was_read(job.test) if job.test and job.is_tested else [])
    classes = "" if machine.classes is None else f", {len(machine.classes)} classes"
    lines += [f"Machine: {MACHINES[machine.parameters.machine]}{classes}.", ""]
    as_in_file = replace(machine, support=description.file_positions(job.training, machine.support))
    lines += description.overview(as_in_file, lists) + performance("Training set", outcome.on_training, lists)
    if job.has_test:
        lines += [RULE, *([] if job.is_tested else [NO_TEST]), *performance("Test set", outcome.on_test, lists)]
    lines += description.weights(machine, lists) + description.multipliers(machine, job.training, lists)
    # The verdict comes last, where a terminal leaves it in view.
    lines += [RULE, *description.certificate(machine), headline("On the training set", outcome.on_training)]
    if job.is_tested and (outcome.on_test.is_scored or machine.parameters.machine == "novelty"):
        lines.append(headline("On the test set", outcome.on_test))
    return lines
