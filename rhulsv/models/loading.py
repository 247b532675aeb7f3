"""Opening a saved machine, whatever its format."""

from os import PathLike

from rhulsv.models.formats import archive, liblinear, libsvm
from rhulsv.models.machine import Machine


def load(path: str | PathLike[str]) -> Machine:
    """Return the machine that `Machine.save` or `sv` wrote at `path`, or the LIBSVM or LIBLINEAR model there.

    A file that is missing, damaged or of a later format raises `InputError`.
    """
    if libsvm.is_model_file(path):
        from rhulsv.models.formats.libsvm import reading

        return reading.read(path)
    if liblinear.is_model_file(path):
        return liblinear.read(path)
    return archive.read(path)
