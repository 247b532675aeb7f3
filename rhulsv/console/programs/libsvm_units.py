"""Making a LIBSVM model suit the rows that a program has for it, which may or may not have been scaled."""

from argparse import Namespace
from dataclasses import replace

from rhulsv.arrays import Matrix
from rhulsv.console.inputs import ask
from rhulsv.errors import Ambiguous
from rhulsv.models.loading import range_file_of, with_range_file
from rhulsv.models.machine import Machine


def suited(machine: Machine, X: Matrix, options: Namespace) -> Machine:
    """Return the machine, with the scaling of any range file beside it if these first rows of the data need that."""
    if (path := range_file_of(machine, options.machine, scaled := options.scaled)) is None:
        return machine
    from rhulsv.models.formats.libsvm import ranges, units

    if scaled is None and X.shape[0] and (scaled := units.are_scaled(X, machine, ranges.read(path)[0])) is None:
        doubt = f"These rows may or may not have been scaled by {path} already. Give --scaled yes or --scaled no."
        scaled = ask(Ambiguous(doubt, "scaled", ("yes", "no"), options.data)) == "yes"
    if scaled is False:
        note = f"The rows are taken as raw, and scaled by {path}. --scaled yes overrules this."
        return replace(with_range_file(machine, path), notes=(note,))
    return replace(machine, notes=(f"The rows are taken as scaled by {path} already. --scaled no overrules this.",))
