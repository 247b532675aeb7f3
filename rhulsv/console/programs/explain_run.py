"""What `rhulsv explain` does once its command line is understood."""

from argparse import Namespace
from dataclasses import replace
from typing import TYPE_CHECKING

from rhulsv.console.inputs import read_like, reading_lines
from rhulsv.console.outputs import saved
from rhulsv.console.programs.libsvm_units import suited
from rhulsv.console.progress import compiling_noted, progress_bar
from rhulsv.console.reports import explanation as report
from rhulsv.console.reports.tables import Lists
from rhulsv.console.terminal import DONE, note, show, show_json
from rhulsv.data.dataset import Dataset, count_of
from rhulsv.errors import InputError, about
from rhulsv.models.explaining.explanation import Explanation
from rhulsv.models.explaining.subject import Subject, check_explicable
from rhulsv.models.loading import as_saved
from rhulsv.models.machine import Machine
from rhulsv.runtime.resources import Progress

if TYPE_CHECKING:
    from rhulsv.tuning.selection import Selection


def explain_and_report(options: Namespace) -> int:
    machine = as_saved(options.machine)
    with about(options.machine):
        check_explicable(machine)
    data = _read(machine, options)
    if (scaling := suited(machine, data.X, options)) is not machine:
        machine, data = scaling, replace(data, notes=[*data.notes, *scaling.notes])
    with about(options.data), progress_bar(options.quiet) as progress:
        subject = _subject(machine, data)
        explanation = Explanation.of(subject, progress)
        selection, notes = _selection(subject, options, progress)
    if unscored := data.X.shape[0] - subject.X.shape[0]:
        notes.append(f"Left out {count_of(unscored, 'row')} with no label that the machine could be scored against.")
    if options.plot:
        from rhulsv.console.plots.explanation import draw

        draw(explanation, selection, options.plot)
    if options.json:
        show_json(report.to_json(explanation, selection) | {"notes": [*data.notes, *notes]})
    else:
        read = reading_lines(options.data, count_of(data.X.shape[0], "row"), [*data.notes, *notes])
        show([*read, *report.lines(explanation, selection, Lists.for_output(options.full))])
    if not options.quiet:
        note(*saved(options))
    return DONE


def _read(machine: Machine, options: Namespace) -> Dataset:
    """A later file gives no groups, but they serve as its rows' identifiers once it has no others."""
    layout, p = machine.reading_layout, machine.parameters
    if options.label is not None and layout.is_of_table and options.label != layout.label_name:
        raise InputError(f"This machine predicts {layout.label_name or 'no column'}. Leave --label out.")
    columns = tuple(replace(each, role="ignored") if each.role == "identifier" else each for each in layout.columns)
    p = p if options.label is None else p.changed(label=options.label)
    data = read_like(options.data, options, replace(layout, columns=columns), p)
    if data.identifiers is not None and any(column.role == "group" for column in columns):
        return replace(data, groups=data.identifiers.astype(str))
    return data


def _subject(machine: Machine, data: Dataset) -> Subject:
    is_novelty = machine.parameters.machine == "novelty"
    if data.y is None or not (data.labelled.all() if is_novelty else data.labelled.any()):
        return Subject.of(machine, data.X, None, data.weights, data.groups)
    scored = data.take(data.labelled)
    return Subject.of(machine, scored.X, scored.y, scored.weights, scored.groups)


def _selection(subject: Subject, options: Namespace, progress: Progress | None) -> "tuple[Selection | None, list[str]]":
    """Return the selection curve if it is wanted, and any note. The solvers are loaded only for this."""
    if not (subject.is_wide if options.select is None else options.select):
        return None, []
    from rhulsv.tuning.selection import select

    try:
        with compiling_noted(options.quiet):
            return select(subject, progress), []
    except InputError as error:
        if options.select:
            raise
        return None, [f"There are no scores for fewer columns. {error.message}"]
