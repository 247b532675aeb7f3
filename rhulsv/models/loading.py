"""Opening a saved machine, whatever its format."""

import os
import warnings
from dataclasses import replace
from os import PathLike

from rhulsv.errors import InputError
from rhulsv.models.formats import archive, liblinear, libsvm
from rhulsv.models.machine import Machine


def load(path: str | PathLike[str], *, scaled: bool | None = None) -> Machine:
    """Return the machine that `Machine.save` or `sv` wrote at `path`, or the LIBSVM or LIBLINEAR model there.

    A LIBSVM model may have svm-scale's range file beside it. `scaled` then says whether the rows to be predicted are
    scaled already; if it is False, the machine scales them. Left unset, it gives the model as it is, with a warning.

    A file that is missing, damaged or of a later format raises `InputError`.
    """
    machine = as_saved(path)
    range_file = range_file_of(machine, path, scaled)
    if range_file is None or scaled:
        return machine
    if scaled is None:
        remedy = "Give load scaled=False to predict raw rows, or scaled=True for scaled ones."
        warnings.warn(f"This model takes rows scaled by {range_file}. {remedy}", stacklevel=2)
        return replace(machine, notes=scaling_notes(machine, path))
    return with_range_file(machine, range_file)


def as_saved(path: str | PathLike[str]) -> Machine:
    """Return the machine or model in a file, whatever lies beside it."""
    if libsvm.is_model_file(path):
        from rhulsv.models.formats.libsvm import reading

        return reading.read(path)
    return liblinear.read(path) if liblinear.is_model_file(path) else archive.read(path)


def range_file_of(machine: Machine, path: str | PathLike[str], scaled: bool | None = None) -> str | None:
    """Return any range file beside the LIBSVM model that a machine is from. Refuse a `scaled` that cannot be heeded."""
    is_model, found = libsvm.is_model_file(path) and machine.parameters.kernel_type.takes_attributes, None
    if is_model:
        from rhulsv.models.formats.libsvm import ranges

        found = ranges.beside(os.fspath(path))
    if found is None and scaled is not None and scaled != is_model:
        raise InputError("This is no LIBSVM model with its range file beside it, so leave out scaled.", path)
    return found


def scaling_notes(machine: Machine, path: str | PathLike[str]) -> tuple[str, ...]:
    """Return a note if a model has a range file beside it that is not applied."""
    if (found := range_file_of(machine, path)) is None:
        return ()
    return (f"This model takes scaled data. Use `rhulsv svm-scale -r {found}`, or convert it with --range {found}.",)


def with_range_file(machine: Machine, path: str) -> Machine:
    """Return a LIBSVM model that takes raw rows, and scales them by a range file."""
    from rhulsv.models.formats.libsvm import ranges, reading

    return reading.with_ranges(machine, *ranges.read(path))
