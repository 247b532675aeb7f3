"""What sv does once its command line is understood: read, train, save, score, report."""

import os
import time
from argparse import Namespace
from dataclasses import dataclass, replace

# First, since its import can take twice as long from deep in a chain of others: one of its loops then calls across the
# end of a block of CPython's stack, and each call maps and unmaps the next block.
import numba  # noqa: F401

from rhulsv.arrays import Array
from rhulsv.console.inputs import read_like, read_training
from rhulsv.console.interrupts import stopping_gently
from rhulsv.console.options import overrides
from rhulsv.console.out_of_fold import Folded
from rhulsv.console.outputs import is_stream, same_file, saved
from rhulsv.console.plots import new_plot
from rhulsv.console.predicting import predict, within_time
from rhulsv.console.predictions_file import predictions_file
from rhulsv.console.programs.sv_report import Job, Outcome, report, to_json
from rhulsv.console.programs.sv_stopped import keep
from rhulsv.console.progress import compiling_noted, progress_bar
from rhulsv.console.reports.plan import plan, stages, unused_notes
from rhulsv.console.reports.tables import Lists
from rhulsv.console.reports.validation import NO_TIME
from rhulsv.console.tally import Tally
from rhulsv.console.terminal import exit_status, note, show, show_json
from rhulsv.console.timeline import Timeline
from rhulsv.data.dataset import Dataset
from rhulsv.errors import InputError, about
from rhulsv.models.loading import as_saved
from rhulsv.models.machine import Machine
from rhulsv.models.rules import Regression
from rhulsv.parameters import rules
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.resources import Progress
from rhulsv.training.given import Given
from rhulsv.training.intervals import with_intervals
from rhulsv.tuning.advice import advice, on_results
from rhulsv.tuning.scoring import with_scoring
from rhulsv.tuning.training import Request, Trained
from rhulsv.tuning.tuning_once import can_tune_once, latest_with, tuned_once, with_other_folds
from rhulsv.tuning.validation import ONE_FOLD_IS_ENOUGH, Validation, estimate, folds_for, for_intervals, on_latest_rows

IN_SAMPLE = "No rows could be held out, so the predictions and the plot are of rows that the machine has seen."
HURRIED = "To keep to the time limit, the training set's figures are of {:,} random rows."


@dataclass
class _Reached:
    """What there is to keep, should the run be interrupted now."""

    trained: Trained | None = None
    is_finished: bool = False


def train_and_report(options: Namespace, parameters: Parameters) -> int:
    start = as_saved(options.start) if options.start else None
    if start and not options.parameters:
        parameters = start.parameters.changed(**overrides(options))
    job, reached = _job(options, parameters), _Reached()
    try:
        with compiling_noted(options.quiet):
            with progress_bar(options.quiet) as progress:
                outcome = _work(job, start, options, progress, reached)
            if options.json:
                show_json(to_json(job, outcome))
            else:
                show(report(job, outcome, Lists.for_output(options.full)))
    except KeyboardInterrupt:
        if reached.trained:
            note(*keep(reached.trained.machine, reached.trained.tuning, reached.is_finished, options))
        raise
    if not options.quiet:
        note(*outcome.notes, *saved(options))
    return exit_status(outcome.machine.status)


def _job(options: Namespace, parameters: Parameters) -> Job:
    """Read both files before training, so that a fault in either wastes none."""
    rules.check(parameters)  # before the data, which are not to blame
    training, parameters = read_training(options.train, options, parameters)
    is_other = options.test is not None and not same_file(options.test, options.train)
    test = training if options.test or options.predictions else None
    # Training leaves out the rows that lack a label, but they get predictions too.
    if is_other or (options.predictions and training.numbers is not None and os.path.isfile(options.train)):
        test = read_like(options.test or options.train, options, training.layout, parameters)
        test = test if test.X.shape[0] else None
    has_test = test is not None and options.test is not None
    return Job(training, parameters, test, has_test, has_test and is_other)


def _work(job: Job, start: Machine | None, options: Namespace, progress: Timeline | None, reached: _Reached) -> Outcome:
    data, started = job.training, time.perf_counter()
    with about(data.path):
        request = Request.of(Given.of_file(data), job.parameters, progress)
        request = request.resuming(start)
        # The metric and the positive class depend on the training set, so the machine keeps them for loadsv.
        request = replace(request, parameters=with_scoring(request.parameters, request.examples))
        if not options.quiet:
            note(*unused_notes(job.parameters), plan("Training", data, request))
        is_alone, for_every_row = options.test is None, bool(options.predictions or options.plot)
        once = is_alone and can_tune_once(request)
        if progress:
            folds = folds_for(request.examples, for_every_row) * is_alone
            progress.stages = stages(request, folds, once, for_every_row)
        with stopping_gently(options.quiet):
            reached.trained, validation = tuned_once(request, for_every_row) if once else (request.train(), None)
    machine, tuning, examples = reached.trained
    seconds, notes = time.perf_counter() - started, list(machine.notes)
    if options.save and not is_stream(options.save):
        machine.save(options.save)  # so that nothing which follows can lose it
    reached.is_finished = True
    validation, latest = _held_out(request, validation, machine, job, options, notes)
    if validation and validation.is_complete:
        raw, held = request.examples, validation.held
        machine = with_intervals(machine, raw.y[held.rows], held.predicted, raw.weights[held.rows])
    validation = validation if options.test is None else None
    folded = Folded(validation, data, machine) if validation and validation.is_complete else None
    sample = None if job.test is data and not folded else within_time(machine, data, request.resources)
    on_training, on_test, answers = _scored(machine, job, sample or data, folded, options, progress)
    found = folded.assessment if folded else on_test.assessment if job.is_tested else None
    if options.save:
        machine.with_record(validation=found and found.score).save(options.save)
    warnings = on_results(found, machine.parameters, bool(tuning.tuned), tuning.learnt_nothing)
    warnings += [HURRIED.format(len(answers))] if sample else advice(machine, examples, answers, tuning.tuned)
    notes += _prediction_hints(job, on_test, folded, options)
    results = on_training, on_test, validation, latest, found
    return Outcome(machine, tuning, seconds, *results, warnings, notes, request.resources)


def _held_out(
    request: Request, known: Validation | None, machine: Machine, job: Job, options: Namespace, notes: list[str]
) -> tuple[Validation | None, Validation | None]:
    """Cross-validate a lone file, also by date. With a test set, hold rows out only for intervals that will be kept."""
    for_every_row = bool(options.predictions or options.plot)
    lacks_intervals = isinstance(machine.rule, Regression) and machine.rule.errors is None
    if request.resources.seconds_left <= 0 and job.training.X.shape[0] > ONE_FOLD_IS_ENOUGH and not known:
        notes += [NO_TIME] * (options.test is None)  # even splitting so many rows would outlast the limit
        return None, None
    try:
        if known:  # the one search serves every other fit too
            known = with_other_folds(request, known, machine.parameters) if for_every_row else known
            return known, latest_with(request, machine.parameters)
        if options.test is None:
            return estimate(request, for_every_row), on_latest_rows(request)
        if lacks_intervals and job.is_tested and (options.predictions or options.save):
            return for_intervals(request), None
    except InputError as error:  # what holds for all rows need not for a fold, and the machine is still good
        notes.append(f"There is no cross-validated score. In one fold: {error}")
    return None, None


def _prediction_hints(job: Job, on_test: Tally, folded: Folded | None, options: Namespace) -> list[str]:
    """Point out where the user has probably not got the predictions that they wanted."""
    if options.test is None:
        return [IN_SAMPLE] * bool(not folded and (options.predictions or options.plot))
    if options.predictions and job.test is None:
        return [f"TEST has no rows, so {options.predictions} has none. Leave TEST out to predict the rows of TRAIN."]
    if job.has_test and not on_test.labelled and not options.predictions:
        return [f"{options.test} has no labels to score. --predictions FILE writes the predictions for its rows."]
    return []


def _scored(
    machine: Machine, job: Job, training: Dataset, folded: Folded | None, options: Namespace, progress: Progress | None
) -> tuple[Tally, Tally, Array]:
    """Return both sets' tallies, and the answers for the `training` rows. This also writes --predictions and --plot."""
    test = None if folded else job.test
    on_training, on_test, plot = Tally(machine), Tally(machine), new_plot(options.plot, machine)
    with predictions_file(None if folded else options.predictions, machine) as file:
        own = predict(machine, training, file is not None and test is training, progress)
        on_training.add(training, own, None if training.weights is None else training.weights > 0)
        if plot:
            plot.add(training, own, is_training=True)
        if test is not None:
            predicted = own if test is training else predict(machine, test, file is not None, progress)
            if job.has_test:
                on_test.add(test, predicted)
            if file:
                file.add(test, predicted)
            if plot and job.is_tested:
                plot.add(test, predicted)
    if folded and options.predictions:
        folded.write(options)
    if folded and plot:
        plot.add_out_of_fold(job.training.take(folded.held.rows), folded.predicted)
    if plot:
        plot.save(options.plot)
    return on_training, on_test, own.values
