"""What sv keeps when it is asked to stop, and what it says about going on."""

import os
import shlex
from argparse import Namespace
from dataclasses import replace

from rhulsv.console.outputs import is_stream, unused_name
from rhulsv.errors import InputError
from rhulsv.models.machine import Machine
from rhulsv.tuning.choosing import Tuning

ENDING = ".sv"
NOTHING = "Training had not got far enough for there to be anything to keep."
UNFINISHED = "Training was interrupted. Give this machine to --start to go on."
HALF_TUNED = "It has the best settings of an unfinished search, which going on keeps. Without --start, all are tried."


def keep(machine: Machine, tuning: Tuning, is_finished: bool, options: Namespace) -> list[str]:
    """Save what has been reached in a new file, unless it is saved already, and return the lines that tell of it."""
    if is_finished and options.save and not is_stream(options.save):
        return [f"Training had finished, and the machine is saved as {options.save}. loadsv tests or describes it."]
    has_learnt = len(machine.support) > 0 or machine.functions.expansion is not machine.functions
    if not is_finished:
        if not tuning.points and (tuning.out_of_time or not has_learnt):
            return [NOTHING]
        machine = replace(machine.with_record(status="interrupted"), notes=(UNFINISHED,))
    try:
        machine.save(path := _new_path(options))
    except (InputError, OSError) as error:
        return [f"What had been reached could not be kept. {error}"]
    what = "the finished machine" if is_finished else "what had been reached"
    size = f"{len(machine.support):,} support vectors, " * machine.parameters.has_alphas
    return [
        f"Kept {what} as {path}: {size}violation {machine.violation:.2g}.",
        *[HALF_TUNED] * (tuning.out_of_time and not is_finished),
        f"To go on, run the same command with --start {shlex.quote(path)}",
    ]


def _new_path(options: Namespace) -> str:
    """Return a name beside the machine that was asked for, or else after TRAIN in the current folder."""
    if options.save and not is_stream(options.save):
        stem = options.save.removesuffix(ENDING)
    else:
        stem = os.path.basename(options.train).split(".")[0].strip("-") or "machine"
    return unused_name(f"{stem}.partial", "", ENDING) + ENDING
