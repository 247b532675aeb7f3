"""Making a LIBSVM model suit the rows that loadsv has for it, which may or may not have been scaled."""

from argparse import Namespace
from dataclasses import replace

from rhulsv.arrays import Matrix
from rhulsv.console.inputs import ask
from rhulsv.errors import Ambiguous, InputError
from rhulsv.models.formats.libsvm import is_model_file, ranges, reading, units
from rhulsv.models.machine import Machine


def suited(machine: Machine, X: Matrix, options: Namespace) -> Machine:
    """Return the machine, with the scaling of any range file beside it if these first rows of the data need that."""
    is_model = is_model_file(options.machine) and machine.parameters.kernel_type.takes_attributes
    if (path := units.range_file_beside(options.machine) if is_model else None) is None:
        if options.scaled is not None and options.scaled != is_model:
            raise InputError("--scaled needs a LIBSVM model with its range file beside it, as MODEL.range.")
        return machine
    attributes, targets = ranges.read(path)
    scaled = options.scaled
    if scaled is None and X.shape[0] and (scaled := units.are_scaled(X, machine, attributes)) is None:
        doubt = f"These rows may or may not have been scaled by {path} already. Give --scaled yes or --scaled no."
        scaled = ask(Ambiguous(doubt, "scaled", ("yes", "no"), options.data)) == "yes"
    if scaled is False:
        note = f"The rows are taken as raw, and scaled by {path}. --scaled yes overrules this."
        return replace(reading.with_ranges(machine, attributes, targets), notes=(note,))
    return replace(machine, notes=(f"The rows are taken as scaled by {path} already. --scaled no overrules this.",))
