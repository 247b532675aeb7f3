"""What sv does when TRAIN is a folder of shards. This process sees their statistics, labels and a sample."""

import time
from argparse import Namespace
from dataclasses import replace

import numpy as np

from rhulsv.console.inputs import read_test, reading_lines, what_was_read
from rhulsv.console.interrupts import stopping_gently
from rhulsv.console.options import overrides, reading_of
from rhulsv.console.outputs import is_stream, saved
from rhulsv.console.predicting import Predicted, predict
from rhulsv.console.predictions_file import predictions_file
from rhulsv.console.programs.sv_stopped import keep
from rhulsv.console.progress import compiling_noted, progress_bar
from rhulsv.console.reports import description, methods, verdict
from rhulsv.console.reports.plan import unused_notes
from rhulsv.console.reports.scores import performance
from rhulsv.console.reports.tables import RULE, Lists
from rhulsv.console.reports.validation import tuning_lines
from rhulsv.console.tally import Tally
from rhulsv.console.terminal import exit_status, note, show, show_json
from rhulsv.data.dataset import Dataset, count_of
from rhulsv.data.shards import Reader
from rhulsv.errors import InputError
from rhulsv.models.loading import as_saved
from rhulsv.models.machine import Machine
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.jobs import Jobs, given
from rhulsv.runtime.resources import Resources
from rhulsv.training.sharded.census import Census
from rhulsv.tuning.choosing import Tuning
from rhulsv.tuning.open_choices import resumed
from rhulsv.tuning.scoring import with_scoring
from rhulsv.tuning.shards import FromShards, train_counted


def train_on_shards(options: Namespace, parameters: Parameters) -> int:
    _check(options)
    start = as_saved(options.start) if options.start else None
    if start and not options.parameters:
        parameters = start.parameters.changed(**overrides(options))
    census, test = _read(options, parameters)
    census = replace(census, parameters=(p := resumed(census.parameters, start, census.examples)))
    notes = unused_notes(p)
    if not options.quiet:
        scaling = census.attributes.scaling(p).method if p.kernel == "linear" else p.scaling
        note(*notes, f"Training on {_sizes(census)}: machine = {p.machine}, scaling = {scaling}.")
    with compiling_noted(options.quiet):
        started = time.perf_counter()
        machine, tuning, support = _trained(census, options)
        seconds = time.perf_counter() - started
        if options.save and not is_stream(options.save):
            machine.save(options.save)  # so that nothing which follows can lose it
        tallies = _on_shards(machine, census), _on_test(machine, test, options)
        found = tallies[1].assessment
        if options.save:
            machine.with_record(validation=found and found.score).save(options.save)
    if options.json:
        notes += [*census.reading_notes, *(test.notes if test else []), *machine.notes]
        on_test = tallies[1].to_json() | verdict.score_to_json(found)
        results = {"support_vectors": support, "train": tallies[0].to_json(), "test": on_test}
        show_json(
            description.to_json(machine)
            | results
            | {"cv": None, "tuned": tuning.tuned, "seconds": seconds, "notes": notes}
        )
    else:
        opening = reading_lines(options.train, _sizes(census), census.reading_notes)
        lists = Lists.for_output(options.full)
        show(
            [*opening, *(what_was_read(test) if test else []), "", *_report(machine, tuning, support, *tallies, lists)]
        )
    if not options.quiet:
        note(*machine.notes, *saved(options))
    return exit_status(machine.status)


def _trained(census: Census, options: Namespace) -> FromShards:
    """Train on the shards. If that is interrupted, keep what it has reached."""
    found = None
    try:
        with progress_bar(options.quiet) as progress, stopping_gently(options.quiet):
            found = train_counted(census, Resources.of(census.parameters, progress))
    except KeyboardInterrupt:
        if found:
            note(*keep(found.machine, found.tuning, False, options))
        raise
    return found


def _check(options: Namespace) -> None:
    if options.plot:
        raise InputError("--plot needs the training rows in one file. Leave it out for a folder.")
    if options.predictions and not options.test:
        raise InputError("With a folder of shards, --predictions is for TEST. Name a file to predict.")


def _read(options: Namespace, p: Parameters) -> tuple[Census, Dataset | None]:
    """The census with the metric and the positive class settled, and the test set unless there is none."""
    with progress_bar(options.quiet) as progress:
        census = Census.of(
            options.train, p, Resources(p.threads, p.memory_mb, progress=progress), **reading_of(options)
        )
    p = with_scoring(census.parameters, census.examples)
    assert census.reader.layout is not None
    return replace(census, parameters=p), read_test(options, census.reader.layout, p)


def _sizes(census: Census) -> str:
    return f"{count_of(census.rows, 'row')} in {count_of(len(census.counts), 'shard')}"


def _on_shards(machine: Machine, census: Census) -> Tally:
    tally, jobs = Tally(machine), Jobs(Resources(machine.parameters.threads), given, (machine, census.reader))
    for labels, predicted in jobs.map(_predicted, list(census.counts)):
        tally.add(labels, predicted)
    return tally


def _predicted(shared: tuple[Machine, Reader], path: str) -> tuple[Dataset, Predicted]:
    machine, reader = shared
    data = reader(path)
    return Dataset(np.zeros((0, 0)), data.y, data.labelled, data.lines[:0], data.layout, path), predict(machine, data)


def _on_test(machine: Machine, test: Dataset | None, options: Namespace) -> Tally:
    tally = Tally(machine)
    with predictions_file(options.predictions, machine) as file:
        if test is not None:
            predicted = predict(machine, test, file is not None)
            tally.add(test, predicted)
            if file:
                file.add(test, predicted)
    return tally


def _report(
    machine: Machine, tuning: Tuning, support: int, on_training: Tally, on_test: Tally, lists: Lists
) -> list[str]:
    lines = [*description.parameter_lines(machine), RULE, f"There are {support} SVs."]
    lines += [f"B0 is {machine.biases[0] + 0:g}"] if len(machine.biases) == 1 else []
    lines += [f"Objective = {machine.objective:g}", *performance("Training set", on_training, lists)]
    lines += [RULE, *performance("Test set", on_test, lists)] if on_test.rows else []
    lines += [*description.weights(machine, lists), RULE, *description.certificate(machine), *tuning_lines(tuning)]
    lines += [*verdict.OPENING, *([] if on_test.assessment else verdict.unscored("training", on_training))]
    return [*lines, *verdict.on_test(on_test), *methods.peculiarities(machine), verdict.OPTIMALITY[machine.status]]
