"""What sv does once its command line is understood: read, train, save, score, report."""

import os
import time
from argparse import Namespace
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.console import description
from rhulsv.console.inputs import read_like, read_training, what_was_read
from rhulsv.console.outputs import same_file
from rhulsv.console.performance import headline, performance
from rhulsv.console.predictions import predictions_file
from rhulsv.console.progress import compiling_noted, progress_bar
from rhulsv.console.scoring import Tally, predict
from rhulsv.console.tables import RULE, Lists
from rhulsv.console.terminal import DONE, NOT_OPTIMAL, note, show, show_json
from rhulsv.data.dataset import Dataset, count_of
from rhulsv.data.labels import encode_classes, label_text
from rhulsv.data.scaling import Scaling
from rhulsv.machines.machine import Machine
from rhulsv.parameters import rules
from rhulsv.parameters.schema import MACHINES, Parameters
from rhulsv.solvers.certificate import Status
from rhulsv.tuning.metrics import choose_metric, positive_class
from rhulsv.tuning.training import train

NO_TEST = "The test set is the training set, so this is no test: new rows will do worse."


@dataclass
class Run:
    training: Dataset
    test: Dataset | None
    """None if there is none or it is empty."""
    is_tested: bool
    """Whether `test` is another file than the training set."""
    machine: Machine
    seconds: float
    """Of training."""
    notes: list[str]
    on_training: Tally
    on_test: Tally


def train_and_report(options: Namespace, parameters: Parameters) -> int:
    training, parameters = read_training(options.train, options, parameters)
    is_tested = options.test is not None and not same_file(options.test, options.train)
    test = _read_test(options, training, parameters, is_tested)  # now, so that a fault in it wastes no training
    rules.check(parameters)
    notes = [f"{name} is set, but has no effect on this machine." for name in rules.unused(parameters)]
    y, weights = None if parameters.machine == "novelty" else training.y, training.weights
    parameters = _with_scoring(parameters, y, weights)
    if not options.quiet:
        for each in [*notes, _plan(training, parameters, weights)]:
            note(each)

    with compiling_noted(options.quiet):
        started = time.perf_counter()
        with progress_bar(options.quiet) as progress:
            machine = train(training.X, y, weights, parameters=parameters, progress=progress)
        seconds = time.perf_counter() - started
        machine = replace(machine, layout=training.layout)
        if options.save:
            machine.save(options.save)
        tallies = _score(machine, training, test, options)
        run = Run(training, test if options.test else None, is_tested, machine, seconds, notes, *tallies)
        if options.json:
            show_json(_to_json(run))
        else:
            show(_report(run, Lists.for_output(options.full)))
    if not options.quiet:
        for each in [*machine.notes, *[f"Saved the machine as {options.save}."] * bool(options.save)]:
            note(each)
    return DONE if machine.status == Status.OPTIMAL else NOT_OPTIMAL


def _read_test(options: Namespace, training: Dataset, parameters: Parameters, is_tested: bool) -> Dataset | None:
    """The rows to test on and to write predictions for. With no TEST, those are the training file's."""
    # Training leaves out the rows that lack a label, but they get predictions too.
    if is_tested or (options.predictions and os.path.isfile(options.train)):
        test = read_like(options.test or options.train, options, training.layout, parameters)
        return test if test.X.shape[0] else None
    return training if options.test or options.predictions else None


def _with_scoring(parameters: Parameters, y: Array | None, weights: Array | None) -> Parameters:
    """The metric and the positive class depend on the training set, so they are settled here for loadsv too."""
    if y is None:
        return parameters
    if parameters.machine == "regression":
        return replace(parameters, metric=choose_metric(parameters, None))
    used = slice(None) if weights is None else weights > 0
    classes, codes = encode_classes(y[used])
    sizes = np.bincount(codes, None if weights is None else weights[used])
    positive = positive_class(classes, sizes, parameters)
    named = None if positive is None else label_text(classes[positive])
    return replace(parameters, metric=choose_metric(parameters, sizes), positive=named)


def _plan(data: Dataset, p: Parameters, weights: Array | None) -> str:
    """The automatic choices, said before the wait so that a wrong one can be interrupted."""
    scaling = Scaling.fit(data.X, p, weights).method if p.scaling == "auto" else p.scaling
    choices = {"machine": p.machine, "label": data.layout.label_name, "kernel": p.kernel, "scaling": scaling}
    if p.machine != "novelty":
        choices["metric"] = p.metric
    made = ", ".join(f"{name} = {value}" for name, value in choices.items() if value)
    return f"Training on {count_of(data.X.shape[0], 'row')}: {made}."


def _score(machine: Machine, training: Dataset, test: Dataset | None, options: Namespace) -> tuple[Tally, Tally]:
    on_training, on_test = Tally(machine), Tally(machine)
    with predictions_file(options.predictions, machine) as file, progress_bar(options.quiet) as progress:
        predicted = predict(machine, training, file is not None and test is training, progress)
        on_training.add(training, predicted, None if training.weights is None else training.weights > 0)
        if test is not None:
            predicted = predicted if test is training else predict(machine, test, file is not None, progress)
            if options.test:
                on_test.add(test, predicted)
            if file:
                file.add(test, predicted)
    return on_training, on_test


def _to_json(run: Run) -> dict[str, Any]:
    on_test = [] if run.test is None else run.test.notes if run.is_tested else [NO_TEST]
    notes = [*run.training.notes, *on_test, *run.notes, *run.machine.notes]
    scores = {"train": run.on_training.to_json(), "test": run.on_test.to_json()}
    return description.to_json(run.machine) | scores | {"seconds": run.seconds, "notes": notes}


def _report(run: Run, lists: Lists) -> list[str]:
    machine, is_tested = run.machine, run.test is not None and run.is_tested
    lines = what_was_read(run.training) + (what_was_read(run.test) if run.test is not None and is_tested else [])
    classes = "" if machine.classes is None else f", {len(machine.classes)} classes"
    lines += [f"Machine: {MACHINES[machine.parameters.machine]}{classes}.", ""]
    as_in_file = replace(machine, support=description.file_positions(run.training, machine.support))
    lines += description.overview(as_in_file, lists) + performance("Training set", run.on_training, lists)
    if run.test is not None:
        lines += [RULE, *[NO_TEST] * (not is_tested), *performance("Test set", run.on_test, lists)]
    lines += description.weights(machine, lists) + description.multipliers(machine, run.training, lists)
    # The verdict comes last, where a terminal leaves it in view.
    lines += [RULE, *description.certificate(machine), headline("On the training set", run.on_training)]
    if is_tested and (run.on_test.is_scored or machine.parameters.machine == "novelty"):
        lines.append(headline("On the test set", run.on_test))
    return lines
