"""What loadsv does once its command line is understood. The data pass through in pieces, so any size fits."""

import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import IO, Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.console.inputs import chunks_like, reading_lines
from rhulsv.console.options import AFTER_TRAINING, overrides
from rhulsv.console.outputs import saved
from rhulsv.console.plots import new_plot
from rhulsv.console.predicting import predict
from rhulsv.console.predictions_file import predictions_file, texts
from rhulsv.console.programs.libsvm_units import suited
from rhulsv.console.progress import progress_bar
from rhulsv.console.reports import description, methods, page, verdict
from rhulsv.console.reports.scores import performance, remarks
from rhulsv.console.reports.tables import RULE, Lists
from rhulsv.console.tally import Tally
from rhulsv.console.terminal import DONE, note, printable, show, show_json
from rhulsv.data.dataset import Dataset, count_of
from rhulsv.errors import InputError
from rhulsv.models.loading import as_saved, scaling_notes
from rhulsv.models.machine import Machine
from rhulsv.parameters.files import as_typed
from rhulsv.tuning.advice import FEW_ROWS
from rhulsv.tuning.metrics import OF_PROBABILITIES, choose_metric

SPOOLED_IN_MEMORY = 2**22  # bytes
NO_BETTER = "On these rows the machine is not clearly better than that baseline."


def load_and_report(options: Namespace) -> int:
    machine = _with_settings(as_saved(options.machine), overrides(options))
    lists = Lists.for_output(options.full)
    if options.data is None:
        notes = (*machine.notes, *scaling_notes(machine, options.machine))
        _describe(replace(machine, notes=notes), options, lists)
    else:
        _predict_and_report(machine, options, lists)
    if not options.quiet:
        note(*saved(options))
    return DONE


def _with_settings(machine: Machine, settings: dict[str, Any]) -> Machine:
    """What training fixed may be repeated, so that one set of flags serves both sv and loadsv."""
    if not settings:
        return machine
    p, layout = machine.parameters.changed(**settings), machine.reading_layout
    fixed = [name for name in settings if getattr(p, name) != getattr(machine.parameters, name)]
    if not layout.is_of_table or p.label == layout.label_name:  # without a training table, any column may be the label
        fixed = [name for name in fixed if name != "label"]
    if "threshold" in fixed and not isinstance(p.threshold, float):
        raise InputError(f"threshold = {p.threshold} needs the training rows. Give a number, or train again with sv.")
    if fixed := [name for name in fixed if name not in AFTER_TRAINING]:
        trained = as_typed(getattr(description.resolved(machine), fixed[0]))
        raise InputError(f"This machine was trained with {fixed[0]} = {trained}. To change that, train again with sv.")
    choose_metric(p, None if p.machine == "regression" else np.ones(1))
    if p.metric in OF_PROBABILITIES and machine.calibration is None:
        raise InputError(f"The metric {p.metric} needs probabilities. Train again with probability = true.")
    changed = replace(machine, parameters=p)
    if p.threshold == machine.parameters.threshold:
        return changed
    return changed.with_threshold(p.threshold).with_record(validation=None)  # that score was of another threshold


def _predict_and_report(machine: Machine, options: Namespace, lists: Lists) -> None:
    pieces = chunks_like(options.data, options, machine.reading_layout, machine.parameters)
    first = next(pieces)
    machine, pieces = suited(machine, first.X, options), chain([first], pieces)
    if not options.quiet:
        note(*machine.notes)
    # Whether any row has a label is known only at the end, so until one does the predictions are kept aside.
    with tempfile.SpooledTemporaryFile(SPOOLED_IN_MEMORY) as spool:
        tally, notes = _pass_through(machine, pieces, options, spool)
        prints_predictions = tally.labelled == 0 and options.predictions is None
        if options.json:
            result = description.to_json(machine) | verdict.to_json(tally.assessment, machine)
            result["test"] = tally.to_json() | verdict.score_to_json(tally.assessment)
            result["notes"] = [*notes, *machine.notes, *verdict.far_rows(tally)]
            if prints_predictions:
                result["predictions"] = [each for piece in _replayed(spool) for each in piece.tolist()]
            show_json(result)
        elif prints_predictions:
            if not options.quiet:
                note(*notes, *remarks(tally), *verdict.far_rows(tally))
            _print_predictions(spool, tally.rows, lists)
        else:
            show(reading_lines(options.data, count_of(tally.rows, "row"), notes) + _report(tally, lists))


def _report(tally: Tally, lists: Lists) -> list[str]:
    machine, found = tally.machine, tally.assessment
    if not tally.labelled:
        return [*remarks(tally), *verdict.on_test(tally)]
    lines = ["", *description.parameter_lines(machine), RULE, *description.certificate(machine), RULE]
    lines += [*performance("Test set", tally, lists), *verdict.trade_off(found, machine)]
    lines += [*verdict.OPENING, *verdict.on_test(tally), *methods.peculiarities(machine)]
    is_doubtful = (
        found is not None
        and tally.labelled >= FEW_ROWS
        and found.can_judge
        and not (found.beats_baseline or found.ranks_rows)
    )
    return lines + [NO_BETTER] * is_doubtful


def _pass_through(
    machine: Machine, pieces: Iterator[Dataset], options: Namespace, spool: IO[bytes]
) -> tuple[Tally, list[str]]:
    tally, notes, plot = Tally(machine), [], new_plot(options.plot, machine)
    with predictions_file(options.predictions, machine) as file, progress_bar(options.quiet) as progress:
        for piece in pieces:
            notes = list(piece.notes)
            if not piece.X.shape[0]:
                continue
            predicted = predict(machine, piece, with_scores=file is not None)
            tally.add(piece, predicted)
            if plot:
                plot.add(piece, predicted)
            if progress:
                progress(f"Predicted {tally.rows:,} rows", None)
            if file:
                file.add(piece, predicted)
            elif not tally.labelled:
                np.save(spool, predicted.values)
    if plot:
        plot.save(options.plot)
    return tally, notes


def _replayed(spool: IO[bytes]) -> Iterator[Array]:
    end = spool.tell()
    spool.seek(0)
    while spool.tell() < end:
        yield np.load(spool)


def _print_predictions(spool: IO[bytes], rows: int, lists: Lists) -> None:
    left = lists.limit or rows
    for piece in _replayed(spool):
        if left > 0:
            sys.stdout.write("\n".join(texts(piece[:left], printable)) + "\n")
        left -= len(piece)
    for line in lists.remainder(rows):
        print(line)


def _describe(machine: Machine, options: Namespace, lists: Lists) -> None:
    if plot := new_plot(options.plot, machine):
        plot.save(options.plot)
    if options.json:
        show_json(description.to_json(machine) | page.to_json(machine) | {"notes": machine.notes})
        return
    lines = [*page.page(options.machine, machine, lists), *machine.notes]
    if options.full:
        lines += [RULE, *description.overview(machine, lists), *description.weights(machine, lists)]
        lines += [RULE, *description.certificate(machine)]
    elif len(machine.biases) == 1 and (weights := description.weights(machine, lists)):
        lines += ["", *weights[:-1]]
    show(lines)
