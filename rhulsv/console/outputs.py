"""Output files are checked before any work, so that no training is wasted and nothing of the user's is replaced."""

import csv
import os
import re
from argparse import Namespace
from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple

from rhulsv.errors import InputError
from rhulsv.parameters import files
from rhulsv.runtime.saving import STANDARD_STREAMS

WRITTEN_BY_FLAG = {"predictions": "predictions", "plot": "plot", "save": "machine", "out": "parameters"}
PREDICTED_COLUMN = re.compile(r"prediction|truth|lower|upper|fold|(score|probability)(_.*)?", re.DOTALL)


class Output(NamedTuple):
    """A file that a run is going to write."""

    path: str | None
    """It is None if the file was not asked for."""
    kind: str
    """What messages call it, such as "a machine file"."""
    recognises: Callable[[str], bool]
    """Whether an existing file is of this kind, and so may be replaced without --force."""


def check_inputs(*paths: str | None) -> None:
    """Refuse a mistyped name, before the menus and the heavy imports."""
    for path in paths:
        if path not in (None, "-") and not os.path.exists(str(path)):
            raise InputError("There is no such file.", path)


def check_outputs(outputs: Iterable[Output], inputs: Iterable[str | None], force: bool) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or, unless forced, a foreign file."""
    taken = {path: "an input of this run" for path in inputs if path}
    for path, kind, recognises in outputs:
        if path is None or is_stream(path):
            continue
        for other, role in taken.items():
            if same_file(path, other):
                raise InputError(f"This is {role}, so it cannot also become {kind}. Choose another name.", path)
        _check_writable(path)
        if not force and os.path.exists(path) and os.path.getsize(path) and not recognises(path):
            raise InputError(
                f"This exists and is not {kind}. Choose another name, or give --force to replace it.", path
            )
        taken[path] = "another output of this run"


def same_file(first: str, second: str) -> bool:
    """Tell whether two paths name one file, through any links, and whether or not it exists yet."""
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


def unused_name(stem: str, joint: str, *endings: str) -> str:
    """Return the stem, numbered from 2 if need be, so that no file has it with one of these endings."""
    names = (f"{stem}{joint}{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if not any(os.path.lexists(name + ending) for ending in endings))


def saved(options: Namespace) -> list[str]:
    """Make a note for each file that the flags asked for, once they are all written."""
    paths = {what: getattr(options, flag, None) for flag, what in WRITTEN_BY_FLAG.items()}
    return [f"Saved the {what} as {path}." for what, path in paths.items() if path]


def is_stream(path: str) -> bool:
    """Tell whether a path is a pipe or a device, where a second write would not replace the first."""
    return path in STANDARD_STREAMS or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def _check_writable(path: str) -> None:
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path) or not os.path.basename(path):
        raise InputError("This names a folder. Give the name of a file.", path)
    if not os.path.isdir(folder):
        raise InputError(f"There is no folder {folder}. Create it, or choose another place.", path)
    if not os.access(folder, os.W_OK) or (os.path.exists(path) and not os.access(path, os.W_OK)):
        raise InputError("You may not write here. Choose another place.", path)


def starts_with(*openings: bytes) -> Callable[[str], bool]:
    def recognises(path: str) -> bool:
        with open(path, "rb") as file:
            return file.read(max(map(len, openings))).startswith(openings)

    return recognises


def machine_output(path: str | None) -> Output:
    if path and path.lower().endswith(".onnx"):
        remedy = "Save it as model.sv, and then export that with `rhulsv convert model.sv model.onnx`."
        raise InputError(f"A machine file is not an ONNX model. {remedy}", path)
    return Output(path, "a machine file", _is_machine_file)


def _is_machine_file(path: str) -> bool:
    from rhulsv.models.formats.archive import is_machine_file

    return is_machine_file(path)


def predictions_output(path: str | None) -> Output:
    return Output(path, "a file of predictions as rhulsv wrote it", _is_predictions_file)


def _is_predictions_file(path: str) -> bool:
    """Tell by the header: our own columns up to `line`, then any identifiers, and `note` last."""
    with open(path, encoding="utf-8", errors="replace", newline="") as file:
        try:
            names = next(csv.reader(file), [])
        except csv.Error:
            return False
    if names[:1] != ["prediction"] or names[-1] != "note" or "line" not in names:
        return False
    return all(map(PREDICTED_COLUMN.fullmatch, names[: names.index("line")]))


def parameters_output(path: str | None) -> Output:
    return Output(path, "a parameter file", is_parameter_file)


def is_parameter_file(path: str) -> bool:
    try:
        files.read(path)
    except InputError:
        return False
    return True
