"""The entry points: which module is which program, and how every program ends."""

import difflib
import gc
import io
import os
import sys
from functools import partial
from importlib import import_module

from rhulsv import __version__
from rhulsv.console.terminal import BAD_INPUT, DONE, INTERRUPTED, note
from rhulsv.errors import InputError

# A program is a module of this package with `main(arguments: list[str]) -> int`. It is imported only when it runs.
PROGRAMS = {
    "sv": ("sv", "train a machine, test it and save it"),
    "loadsv": ("loadsv", "predict with a saved machine, or describe it"),
    "paragen": ("paragen", "write or edit a parameter file with menus"),
    "cv": ("cv", "cross-validate one setting"),
    "tune": ("tune", "search a grid of settings and write the best parameter file"),
    "convert": ("convert", "change a data file's format, or a machine to or from a LIBSVM model"),
    "svm-train": ("libsvm.svm_train", "train with LIBSVM's flags, and write its model"),
    "svm-predict": ("libsvm.svm_predict", "predict with LIBSVM's flags and model"),
    "svm-scale": ("libsvm.svm_scale", "scale with LIBSVM's flags and range files"),
    "evidence": ("evidence", "tune by Bayesian evidence, and rank the attributes"),
}
OWN_COMMANDS = ("rhulsv", "sv", "loadsv", "paragen")
OBJECTS_BETWEEN_COLLECTIONS = 100_000  # at Python's usual rate, collecting is a fifth of loading numba


def run(arguments: list[str]) -> int:
    """Run `rhulsv ARGUMENTS` and return the exit status. Whatever a user can put right ends in one message."""
    name = arguments[0] if arguments and arguments[0] in PROGRAMS else "rhulsv"
    prefix = name if name in OWN_COMMANDS else f"rhulsv {name}"
    try:
        if name in PROGRAMS:
            status = import_module(f"rhulsv.console.{PROGRAMS[name][0]}").main(arguments[1:])
        else:
            status = _without_program(arguments)
        sys.stdout.flush()  # so that a full disk is reported here, and not by the interpreter as it exits
        return status
    except SystemExit as request:  # argparse, after --help or a usage message
        return int(request.code or DONE)
    except BrokenPipeError:
        return DONE
    except KeyboardInterrupt:
        note(f"{prefix}: interrupted.")
        return INTERRUPTED
    except InputError as error:
        complaint = str(error)
    except OSError as error:
        complaint = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    except MemoryError:
        complaint = "Out of memory. Use fewer rows, chunking = auto or a lower memory_mb."
    note(f"{prefix}: {complaint}")
    return BAD_INPUT


def _without_program(arguments: list[str]) -> int:
    if arguments == ["--version"]:
        print(f"rhulsv {__version__}")
    elif arguments in (["--help"], ["-h"], ["help"]):
        print(_overview())
    elif arguments:
        nearest = difflib.get_close_matches(arguments[0], PROGRAMS, n=1)
        remedy = f"Did you mean {nearest[0]}?" if nearest else f"The programs are {', '.join(PROGRAMS)}."
        raise InputError(f"There is no program {arguments[0]!r}. {remedy}")
    else:
        print(_overview(), file=sys.stderr)
        return BAD_INPUT
    return DONE


def _overview() -> str:
    programs = "".join(f"  {name:<13}{summary}\n" for name, (_, summary) in PROGRAMS.items())
    return (
        "usage: rhulsv PROGRAM [ARGUMENTS]\n\n"
        "Support vector machines: two-class and multi-class classification, regression\nand novelty detection.\n\n"
        f"programs:\n{programs}\n"
        "`rhulsv PROGRAM --help` describes one. sv, loadsv and paragen are also commands of their own."
    )


def _process(*program: str) -> int:
    """`run` as a whole process, which also answers for its standard streams."""
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a word that the locale cannot spell must not end a run
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    status = run([*program, *sys.argv[1:]])
    gc.freeze()  # spares the interpreter a last search for garbage among objects that are all about to go
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # the interpreter would try again, complain, and change the exit status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status


rhulsv = _process
sv = partial(_process, "sv")
loadsv = partial(_process, "loadsv")
paragen = partial(_process, "paragen")
