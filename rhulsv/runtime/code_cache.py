"""Machine code on disk, so that only the first run waits for the compiler. Trouble with it never stops a job.

numba's own store watches only the file that defines a function, fails on a damaged entry, and numbers its entries in
an index that two processes can write at once. Here each entry is a file of its own that is replaced atomically. It
carries a checksum, and a stamp of all the sources that the code could depend on. An entry that fails either test is
compiled again.
"""

import hashlib
import inspect
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

PACKAGE = Path(__file__).parents[1]
IMPORT = re.compile(rb"^(?:from|import) rhulsv([\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)

unsaved: list[str] = []
"""The reason, for each piece of code that this process has compiled and could not keep."""


def source_stamp(*functions: Callable[..., Any]) -> str:
    """Hash the files that define some functions, and all of rhulsv's files that those import, directly or not."""
    waiting, digests = [Path(inspect.getfile(function)) for function in functions], dict[Path, bytes]()
    while waiting:
        if (path := waiting.pop()) not in digests:
            digests[path], imported = _source(path)
            waiting += imported
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()


def cache_for(function: Callable[..., Any]) -> Any:
    """Return what a numba dispatcher needs to load and save the function's machine code."""
    try:
        return _DiskCache(function)
    except (RuntimeError, OSError):
        return _NoCache()


def place() -> Path | None:
    """Return the folder under which code is kept. If there is none, `unsaved` gets the reason."""
    if isinstance(store := cache_for(place), _NoCache):
        store.save_overload(None, None)
        return None
    folder = Path(store.cache_path).absolute()
    return PACKAGE if folder.is_relative_to(PACKAGE) else folder.parent


def complaint(reason: str) -> str:
    """Tell the user what to do about one of the reasons in `unsaved`."""
    return f"Could not save the compiled code ({reason}). Set NUMBA_CACHE_DIR to a writable folder with room."


class _NoCache(caching.NullCache):
    """Stands in where there is nowhere to keep code, and notes each piece that is lost."""

    def save_overload(self, signature: Any, result: Any) -> None:
        unsaved.append("there is no folder that can be written")


class _DiskCache(caching.FunctionCache):
    """numba finds the folder and serialises the code. The files are our own."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        enclosed = filter(inspect.isfunction, (cell.cell_contents for cell in function.__closure__ or ()))
        # The stamp is taken now, since the files may be edited before the function is first called.
        stem = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        self._cache_file = _CacheFiles(Path(self.cache_path), stem, source_stamp(function, *enclosed))

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # whatever is wrong with an entry, compiling mends it
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            super().save_overload(signature, result)
        except OSError as error:
            unsaved.append(f"{self.cache_path}: {error.strerror}")


class _CacheFiles:
    """One function's files. A key is numba's: a signature, a processor, and hashes of the bytecode and closure."""

    def __init__(self, folder: Path, stem: str, stamp: str) -> None:
        self.folder, self.stem, self.stamp = folder, stem, stamp

    def load(self, key: tuple[Any, ...]) -> Any:
        seal, _, code = self._path(key).read_bytes().partition(b"\n")
        return pickle.loads(code) if seal == self._seal(key, code) else None

    def save(self, key: tuple[Any, ...], data: Any) -> None:
        code, path = serialize.dumps(data), self._path(key)
        draft = path.with_suffix(f".{os.urandom(6).hex()}.tmp")
        try:
            draft.write_bytes(self._seal(key, code) + b"\n" + code)
            draft.replace(path)
        finally:
            with suppress(OSError):
                draft.unlink()

    def _path(self, key: tuple[Any, ...]) -> Path:
        """Name an entry without its stamp, so that new code takes the place of the old."""
        name = hashlib.sha256(repr((key[:2], sys.implementation.cache_tag)).encode()).hexdigest()
        return self.folder / f"{self.stem}.{name[:16]}.nbc"

    def _seal(self, key: tuple[Any, ...], code: bytes) -> bytes:
        return hashlib.sha256(repr((key, self.stamp, numba.__version__)).encode() + code).hexdigest().encode()


@cache
def _source(path: Path) -> tuple[bytes, list[Path]]:
    """Return a file's hash, and the files of rhulsv that it imports at its top level."""
    text, candidates = path.read_bytes(), []
    for module, names in IMPORT.findall(text):
        stem = PACKAGE.joinpath(*module.decode().split("."))
        candidates.append(stem)
        if stem.is_dir():
            candidates += [stem / name.decode() for name in re.findall(rb"\w+", names)]
    files = (stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py") for stem in candidates)
    return hashlib.sha256(text).digest(), [file for file in files if file.is_file()]
