"""The machine file: an uncompressed zip of .npy arrays and a JSON header. It never holds a pickle."""

import io
import json
import math
import os
import zipfile
from dataclasses import fields
from os import PathLike
from typing import IO, Any, cast

import numpy as np

from rhulsv.arrays import Array, is_sparse
from rhulsv.data.layout import Layout
from rhulsv.data.limits import check_expansion
from rhulsv.data.source import opened
from rhulsv.errors import InputError
from rhulsv.models.formats import version1
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.saving import replacing
from rhulsv.runtime.storable import Storable

VERSION = 2
HEADER = "rhulsv-machine.json"
SPARSE_PARTS = ("data", "indices", "indptr")
# These describe the run and not the machine, and would be wrong on the computer that loads it.
OF_THE_RUN = ("threads", "memory_mb", "time_limit", "max_iterations", "device")


class UnknownKind(Exception):
    """The file names a step or a kernel that no imported module defines."""


def is_machine_file(path: str | PathLike[str]) -> bool:
    """Tell whether a file is as `write` makes them, even if it has been cut short."""
    with open(path, "rb") as file:
        return _begins_as_ours(file)


def holds_machine(path: str | PathLike[str]) -> bool:
    """Tell whether a file is a machine file, or one that has been zipped again."""
    with open(path, "rb") as file:
        return _begins_as_ours(file) or _members(file, path) is not None


def _begins_as_ours(file: IO[bytes]) -> bool:
    file.seek(0)
    start = file.read(30 + len(HEADER))
    return start.startswith(b"PK") and start.endswith(HEADER.encode())


def write(path: str | PathLike[str], machine: Storable) -> None:
    """Save a machine. The same machine always gives the same bytes."""
    with replacing(path) as file:
        _write(file, machine)


def to_bytes(machine: Storable) -> bytes:
    """Return what `write` would put in a file."""
    _write(file := io.BytesIO(), machine)
    return file.getvalue()


def from_bytes(content: bytes) -> Any:
    """Return the machine that a pickle holds as the content of a machine file."""
    return _read(io.BytesIO(content), "pickle")


def _write(file: IO[bytes], machine: Storable) -> None:
    arrays: dict[str, Array] = {}
    header = {"version": VERSION} | _plain(machine, "", arrays)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, indent=1))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _plain(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """Return a value as JSON can hold it, and enter its arrays under names that begin with this one."""

    def part(key: object, inner: Any) -> Any:
        return _plain(inner, f"{name}.{key}".lstrip("."), arrays)

    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if is_sparse(value):
        return {"shape": value.shape} | {key: part(key, getattr(value, key)) for key in SPARSE_PARTS}
    if isinstance(value, Storable):
        saved = [each.name for each in fields(value) if each.metadata.get("saved", True)]  # type: ignore[arg-type]
        return {"kind": value.kind} | {key: part(key, getattr(value, key)) for key in saved}
    if isinstance(value, Parameters):
        settings = {key: each for key, each in vars(value).items() if key not in OF_THE_RUN}
        return {key: "inf" if each == math.inf else part(key, each) for key, each in settings.items()}
    if isinstance(value, tuple):
        return [part(*each) for each in enumerate(value)]
    if callable(value):
        raise InputError("A machine whose kernel is a Python function cannot be saved. Use kernel = precomputed.")
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": str(value)}  # JSON has no such numbers
    if isinstance(value, np.generic):
        return value.item()
    return value.to_json() if isinstance(value, Layout) else value


def read(path: str | PathLike[str]) -> Any:
    """Return the machine in a file of this or any earlier format."""
    with opened(cast(str, path)) as source:  # as for data, which may be compressed or come through a pipe
        return _read(source.rewound(), path)


def _read(file: IO[bytes], path: str | PathLike[str]) -> Any:
    if (members := _members(file, path)) is None and not _begins_as_ours(file):
        raise InputError("This is not a machine file. `sv TRAIN TEST PARAMS MACHINE` writes one.", path)
    try:
        if members is None:
            raise ValueError("no list of entries")
        header = json.loads((members / HEADER).read_bytes())
        if (version := header.pop("version")) <= VERSION:
            return _machine(header, version, members)
    except UnknownKind as error:
        remedy = "Upgrade rhulsv, or import the module that defines it"
        raise InputError(f"This machine has a part that is not known here, {error}. {remedy}.", path) from None
    except Exception as error:  # zipfile, JSON and NumPy each have their own for damage
        raise InputError("This machine file is damaged or cut short. Copy or train it again.", path) from error
    raise InputError(f"This machine file has format {version}, from a later rhulsv. Upgrade rhulsv to read it.", path)


def _members(file: IO[bytes], path: str | PathLike[str], may_wrap: bool = True) -> zipfile.Path | None:
    """Find the folder of a zip that holds the header, if any.

    A machine file that was unpacked and zipped again may have one. A zip may also hold just the machine file itself.
    """
    try:
        archive = zipfile.ZipFile(file)
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
        folders = [name.removesuffix(HEADER) for name in names if name.rpartition("/")[2] == HEADER]
        wraps = may_wrap and len(names) == 1 and _begins_as_ours(archive.open(names[0]))
        if not (folders or wraps):
            return None
        check_expansion(sum(entry.file_size for entry in archive.infolist()), file.seek(0, os.SEEK_END), path)
        return _members(io.BytesIO(archive.read(names[0])), path, False) if wraps else zipfile.Path(archive, folders[0])
    except InputError:
        raise
    except Exception:  # zipfile has several kinds for damage
        return None


def _machine(header: dict[str, Any], version: int, archive: zipfile.Path) -> Any:
    parameters, layout, _ = header.pop("parameters"), header.pop("layout"), header.pop("kind", None)
    parts = _restored(header, archive)
    parts |= {"parameters": Parameters(**parameters), "layout": layout and Layout.from_json(layout)}
    machine = Storable.KINDS["machine"](**version1.migrated(parts) if version == 1 else parts)
    width = machine.transformed(np.zeros((1, machine.attributes))).shape[1]
    if not (machine.functions.fits(width) and machine.rule.fits(len(machine.biases))):
        raise ValueError("sizes disagree")
    return machine


def _restored(value: Any, archive: zipfile.Path) -> Any:
    """Undo `_plain`."""
    if isinstance(value, list):
        return tuple(_restored(each, archive) for each in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        with (archive / f"{value['array']}.npy").open("rb") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read():  # also makes zipfile compare the checksum
                raise ValueError("bytes after the array")
            return array
    parts = {key: _restored(each, archive) for key, each in value.items()}
    if "kind" in parts:
        if (kind := parts.pop("kind")) not in Storable.KINDS:
            raise UnknownKind(repr(kind))
        return Storable.KINDS[kind](**parts)
    if "indptr" in parts:
        from scipy.sparse import csr_array

        matrix = csr_array(tuple(parts[key] for key in SPARSE_PARTS), shape=parts["shape"])
        matrix.check_format(full_check=True)
        return matrix
    return float(parts["number"]) if "number" in parts else parts
