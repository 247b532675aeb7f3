"""What convert does once its command line is understood."""

import os
from argparse import Namespace
from dataclasses import replace

import numpy as np

from rhulsv.console.inputs import read_like, settled, what_was_read
from rhulsv.console.options import load_parameters
from rhulsv.console.outputs import Output, check_inputs, check_outputs, machine_output
from rhulsv.console.terminal import DONE, note, show
from rhulsv.data import writing as data_writing
from rhulsv.data.dataset import Dataset, count_of
from rhulsv.data.formats import ENDINGS, format_by_ending
from rhulsv.data.labels import class_codes, label_text, listed
from rhulsv.data.reading import read
from rhulsv.errors import InputError, about
from rhulsv.models.formats import liblinear
from rhulsv.models.formats.archive import holds_machine
from rhulsv.models.formats.libsvm import RANGE_ENDING, is_model_file, ranges, writing
from rhulsv.models.loading import as_saved, scaling_notes, with_range_file
from rhulsv.models.machine import Machine
from rhulsv.models.rules import Classification

FOR_DATA = ("like", "set", "label", "format", "header", "sheet", "transpose", "encoding")
MODEL_ENDINGS = ("", ".model", ".libsvm", ".svm", ".txt")


def convert(options: Namespace) -> int:
    if options.to == "onnx" or (not options.to and options.target.lower().endswith(".onnx")):
        written, notes = _to_onnx(options)
    elif os.path.isfile(options.source) and holds_machine(options.source):  # a pipe would lose its first bytes
        written, notes = _export(options)
    elif is_model_file(options.source) or liblinear.is_model_file(options.source):
        written, notes = _import(options)
    else:
        written, notes = _rewrite(options)
    if not options.quiet:
        note(*notes)
        if os.path.isfile(options.target) and not options.target.startswith("/dev/"):  # else it may be our output
            show([f"Wrote {written}."])
    return DONE


def _to_onnx(options: Namespace) -> tuple[str, list[str]]:
    """A LIBSVM model is exported too, with the scaling of its range file."""
    from rhulsv.models.formats.onnx.refusals import check_installed
    from rhulsv.models.formats.onnx.writing import is_own_model

    check_installed()
    _refuse(options, FOR_DATA, "an export to ONNX")
    machine, notes = _source(options, Output(options.target, "an ONNX model that rhulsv wrote", is_own_model))
    with about(options.source):
        machine.to_onnx(options.target)
    if names := [column.name for column, _ in machine.reading_layout.placed()]:
        notes.append(f"It has an input for each of {count_of(len(names), 'column')}: {listed(names)}.")
    else:
        notes.append(f"Its input is X, a float32 matrix of {count_of(machine.attributes, 'column')}.")
    return f"the ONNX model {options.target}", notes


def _export(options: Namespace) -> tuple[str, list[str]]:
    _refuse(options, FOR_DATA if options.to == "libsvm" else ("to", *FOR_DATA), "a machine")
    if not options.to and os.path.splitext(options.target)[1].lower() not in MODEL_ENDINGS:
        raise InputError(
            "A machine is converted to an ONNX or a LIBSVM model. End the name with .onnx or .model, or give --to.",
            options.target,
        )
    machine, model = as_saved(options.source), options.target
    range_file = options.range or model + RANGE_ENDING
    # One that an earlier machine left beside this model must not go on describing that machine.
    with_ranges = (
        (machine.scaling and machine.scaling.factor is not None) or options.range or os.path.exists(range_file)
    )
    outputs = [Output(model, "a LIBSVM model", is_model_file), Output(range_file, "a range file", ranges.is_range_file)]
    check_outputs(outputs if with_ranges else outputs[:1], [options.source], options.force)
    attributes = writing.ranges_of(machine) if with_ranges else None
    writing.write(model, machine)
    notes = []
    if machine.layout and machine.layout.columns:
        notes.append(f"Encode tables for it with `rhulsv convert TABLE DATA.libsvm --like {options.source}`.")
    if machine.classes is not None and not writing.fit_for_labels(machine.classes):
        notes.append(_numbering(machine.classes.tolist()))
    if isinstance(machine.rule, Classification) and len(machine.biases) > 1 and machine.rule.ties == "margin":
        notes.append("Where classes tie in votes, LIBSVM takes the first; this machine takes the larger margin.")
    if attributes is None:
        return f"the LIBSVM model {model}", notes
    ranges.write(range_file, attributes)
    notes.append(f"The model takes scaled data: `svm-scale -r {range_file} DATA`.")
    return f"the LIBSVM model {model} and its range file {range_file}", notes


def _import(options: Namespace) -> tuple[str, list[str]]:
    _refuse(options, ("to", *FOR_DATA), f"a {'LIBSVM' if is_model_file(options.source) else 'LIBLINEAR'} model")
    machine, notes = _source(options, machine_output(options.target))
    machine.save(options.target)
    return f"the machine {options.target}", notes


def _source(options: Namespace, output: Output) -> tuple[Machine, list[str]]:
    """Check the output, and return the machine to convert. A LIBSVM model takes in the scaling of its range file."""
    own = options.source + RANGE_ENDING
    if is_model_file(options.source):
        check_inputs(range_file := options.range or (own if os.path.exists(own) else None))
    else:
        _refuse(options, ("range",), "no LIBSVM model")
        range_file = None
    check_outputs([output], [options.source, range_file], options.force)
    machine = as_saved(options.source)
    if range_file is None:
        return machine, list(scaling_notes(machine, options.source))
    notes = [f"The machine scales by the ranges in {range_file}, so it takes data that are not scaled."]
    return with_range_file(machine, range_file), notes


def _rewrite(options: Namespace) -> tuple[str, list[str]]:
    _refuse(options, ("range",), "data")
    if not (format := options.to or format_by_ending(options.target)):
        raise InputError(f"End the name with one of {', '.join(ENDINGS)}, or give --to FORMAT.", options.target)
    output = Output(options.target, "the converted data", _never_replaced)
    check_outputs([output], [options.source, options.like], options.force)
    if options.like:
        _refuse(options, ("set", "label"), "read --like a machine")
        machine = as_saved(options.like)
        data = read_like(options.source, options, machine.reading_layout, machine.parameters)
        data = _with_class_numbers(data, machine) if format == "libsvm" else data
    else:
        parameters = load_parameters(None, options)
        data = settled(lambda how, p: read(options.source, parameters=p, all_rows=True, **how), options, parameters)
    notes = what_was_read(data) + data_writing.write(options.target, data, format)
    return f"{count_of(data.X.shape[0], 'row')} to {options.target} as {format}", notes


def _never_replaced(path: str) -> bool:
    """Nothing tells a converted data file from the user's own."""
    raise InputError("This exists already. Choose another name, or give --force to replace it.", path)


def _with_class_numbers(data: Dataset, machine: Machine) -> Dataset:
    """Return the classes as in the machine's LIBSVM model. Those that it never saw get the numbers after."""
    if data.y is None or machine.classes is None or writing.fit_for_labels(machine.classes):
        return data
    labels = data.y[data.labelled]
    codes, y = class_codes(labels, machine.classes), np.zeros(len(data.y), int)
    unseen, places = np.unique(labels[codes < 0], return_inverse=True)
    codes[codes < 0] = len(machine.classes) + places
    y[data.labelled] = codes + 1
    names = machine.classes.tolist() + unseen.tolist()
    return replace(data, y=y, notes=[*data.notes, _numbering(names)])


def _numbering(labels: list[object]) -> str:
    pairs = (f"{number} is {label_text(label)}" for number, label in enumerate(labels, 1))
    return f"Numbered the classes for LIBSVM: {', '.join(pairs)}."


def _refuse(options: Namespace, names: tuple[str, ...], what: str) -> None:
    for name in names:
        if getattr(options, name) not in (None, []):
            raise InputError(f"--{name} does not apply, since this is {what}. Leave it out.", options.source)
