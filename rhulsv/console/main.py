"""The entry points: which module is which program, and how every program ends."""

import difflib
import gc
import io
import os
import sys
from functools import partial
from importlib import import_module

from rhulsv.console.interrupts import Terminated, unwind_on_signals
from rhulsv.console.terminal import BAD_INPUT, DONE, INTERRUPTED, note
from rhulsv.errors import InputError
from rhulsv.runtime.limits import ONE_JOB, has_room_for_threads
from rhulsv.version import __version__

# A program is a module of `programs` with `main(arguments: list[str]) -> int`. It is imported only when it runs.
PROGRAMS = {
    "sv": "train a machine, test it and save it",
    "loadsv": "predict with a saved machine, or describe it",
    "paragen": "write or edit a parameter file with menus",
    "cv": "cross-validate one setting",
    "tune": "search a grid of settings and write the best parameter file",
    "explain": "tell which columns matter to a saved machine, and how",
    "convert": "convert data, and machines to ONNX or to and from LIBSVM",
    "svm-train": "train with LIBSVM's flags, and write its model",
    "svm-predict": "predict with LIBSVM's flags and model",
    "svm-scale": "scale with LIBSVM's flags and range files",
    "liblinear-train": "train with LIBLINEAR's flags, and write its model",
    "liblinear-predict": "predict with LIBLINEAR's flags and model",
    "evidence": "tune by Bayesian evidence, and rank the attributes",
    "compile": "compile the inner loops ahead of the first job",
}
OWN_COMMANDS = ("rhulsv", "sv", "loadsv", "paragen")
OBJECTS_BETWEEN_COLLECTIONS = 500_000  # more than loading numba makes, none of which is garbage
BLAS_WAIT = "20"  # 2**20 cycles. OpenBLAS's idle threads would spin for 2**28, on the cores that ours need
BLAS_LIBRARIES = 3  # NumPy, SciPy and CVXOPT each bring their own
REUSED_BLOCK = 30 * 2**20  # bytes; just under the most that glibc's threshold follows
SIGNALLED = 128  # plus the signal's number is the exit status, as shells report it


def run(arguments: list[str]) -> int:
    """Run `rhulsv ARGUMENTS` and return the exit status. Whatever a user can put right ends in one message."""
    name = arguments[0] if arguments and arguments[0] in PROGRAMS else "rhulsv"
    prefix = name if name in OWN_COMMANDS else f"rhulsv {name}"
    try:
        ONE_JOB.set()
        if name in PROGRAMS:
            status = import_module(f"rhulsv.console.programs.{name.replace('-', '_')}").main(arguments[1:])
        else:
            status = _without_program(arguments)
        sys.stdout.flush()  # so that a full disk is reported here, and not by the interpreter as it exits
        return status
    except SystemExit as request:  # argparse, after --help or a usage message
        return int(request.code or DONE)
    except BrokenPipeError:
        return DONE
    except Terminated as request:
        note(f"{prefix}: terminated.")
        return SIGNALLED + request.number
    except KeyboardInterrupt:
        note(f"{prefix}: interrupted.")
        return INTERRUPTED
    except InputError as error:
        complaint = str(error)
    except OSError as error:
        complaint = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    except MemoryError:
        complaint = "Out of memory. Use fewer rows, chunking = auto or a lower memory_mb."
    finally:
        ONE_JOB.clear()
    note(f"{prefix}: {complaint}")
    return BAD_INPUT


def _without_program(arguments: list[str]) -> int:
    if arguments == ["--version"]:
        print(f"rhulsv {__version__}")
    elif arguments in (["--help"], ["-h"], ["help"]):
        print(_overview())
    elif arguments:
        nearest = difflib.get_close_matches(arguments[0], PROGRAMS, n=1)
        guess = f" Did you mean {nearest[0]}?" if nearest else ""
        raise InputError(f"There is no program {arguments[0]!r}.{guess} The programs are {', '.join(PROGRAMS)}.")
    else:
        print(_overview(), file=sys.stderr)
        return BAD_INPUT
    return DONE


def _overview() -> str:
    programs = "".join(f"  {name:<19}{summary}\n" for name, summary in PROGRAMS.items())
    return (
        "usage: rhulsv PROGRAM [ARGUMENTS]\n\n"
        "Support vector machines: two-class and multi-class classification, regression\nand novelty detection.\n\n"
        f"programs:\n{programs}\n"
        "`rhulsv PROGRAM --help` describes one.\nsv, loadsv and paragen are also commands of their own, and so are\n"
        "rhulsv-svm-train, rhulsv-svm-predict and rhulsv-svm-scale."
    )


def _prepare_runtime() -> None:
    """Make the settings of the whole process, which a program may make and a library may not."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", BLAS_WAIT)
    if not has_room_for_threads(BLAS_LIBRARIES):  # OpenBLAS interrupts the process if it cannot start its threads
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    unwind_on_signals()
    # Once glibc has freed a block this large it reuses the memory of smaller ones (see mallopt's M_MMAP_THRESHOLD).
    # Until then each temporary array gets new pages from the system, which is a third of the time of reading a file.
    bytes(REUSED_BLOCK)


def _prepare_streams() -> None:
    """Put the null device in the place of a standard stream that is closed, and settle the encodings."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # it takes the lowest free descriptor, which an output file would otherwise get
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            # Files and pipes get UTF-8, like all that we write. A word that a terminal cannot spell must not end a run.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def _process(*program: str) -> int:
    """Do as `run` for a whole process, which also answers for its standard streams and signals."""
    _prepare_streams()
    _prepare_runtime()
    status = run([*program, *sys.argv[1:]])
    gc.freeze()  # spares the interpreter a last search for garbage among objects that are all about to go
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # the interpreter would try again, complain, and change the exit status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    if status > SIGNALLED:  # the interpreter would wait for the threads that are still computing
        os._exit(status)
    return status


rhulsv = _process
sv = partial(_process, "sv")
loadsv = partial(_process, "loadsv")
paragen = partial(_process, "paragen")
svm_train = partial(_process, "svm-train")  # LIBSVM's grid.py and easy.py take the path of one executable
svm_predict = partial(_process, "svm-predict")
svm_scale = partial(_process, "svm-scale")
