"""What compile does: it runs the rehearsals on all cores, and says where their code is kept."""

from argparse import Namespace

from rhulsv.console.progress import progress_bar
from rhulsv.console.terminal import DONE
from rhulsv.errors import InputError
from rhulsv.runtime import code_cache
from rhulsv.runtime.limits import available_cores
from rhulsv.runtime.processes import can_fork, map_in_processes
from rhulsv.tuning.rehearsals import REHEARSALS, Rehearsal


def compile_ahead(options: Namespace) -> int:
    """Use processes, since numba compiles on one thread at a time. Each loads what the others have kept."""
    place, count, finished = code_cache.place(), min(available_cores(), len(REHEARSALS)), list[int]()
    _check(code_cache.unsaved)
    with progress_bar(options.quiet) as progress:

        def done(position: int, unsaved: list[str]) -> None:
            _check(unsaved)
            finished.append(position)
            if progress:
                progress("Compiling", len(finished) / len(REHEARSALS))

        if progress:
            progress("Compiling", 0.0)
        if count > 1 and can_fork(count):
            map_in_processes(_run, REHEARSALS, count, done)
        else:
            for position, rehearsal in enumerate(REHEARSALS):
                done(position, _run(rehearsal))
    if not options.quiet:
        print(f"The compiled code is kept under {place}")
    return DONE


def _run(rehearsal: Rehearsal) -> list[str]:
    rehearsal.run()
    return code_cache.unsaved


def _check(unsaved: list[str]) -> None:
    if unsaved:
        raise InputError(code_cache.complaint(unsaved[0]))
