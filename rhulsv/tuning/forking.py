"""Jobs made of many small fits, in forked processes. Such fits are mostly Python, so threads would only take turns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rhulsv.runtime.hardware import SMALL_ROWS
from rhulsv.runtime.jobs import Jobs, State
from rhulsv.runtime.processes import can_fork, map_in_processes
from rhulsv.runtime.resources import MEGABYTE, Item, Resources, Result
from rhulsv.training.examples import settled
from rhulsv.training.preparing import transformed
from rhulsv.training.trainer import Trainer
from rhulsv.tuning.open_choices import designs
from rhulsv.tuning.training import Request

MOST_ROWS = 20_000  # larger fits spend their time in compiled loops, which threads do run side by side
WARM_UP_ROWS, WARM_UP_TOLERANCES = 30, (1e-2, 1e-10)  # the second needs float64


def run_jobs(
    request: Request,
    build: Callable[[Resources, Any], State],
    data: Any,
    function: Callable[[State, Item], Result],
    items: Sequence[Item],
    done: Callable[[int, Result], None],
) -> list[Result]:
    """Do as `Jobs.map`, but in a pool of forked processes where that pays and is safe."""
    resources, jobs = request.resources, Jobs(request.resources, build, data)
    count = min(resources.threads, len(items))
    on_gpu = request.parameters.device == "gpu"  # CUDA does not survive a fork
    pays = count > 1 and len(request.examples.y) <= MOST_ROWS and not jobs.is_remote(len(items))
    if not pays or on_gpu or not can_fork(count):
        return jobs.map(function, items, done)
    _warm_up(request)
    own = Resources(resources.threads // count, resources.memory / count / MEGABYTE, resources.seconds_left)
    return map_in_processes(partial(function, build(own, data)), items, count, done)


def _warm_up(request: Request) -> None:
    """Compile or load the inner loops once, and not in each process. A small problem seldom needs float64."""
    rows, is_small = request.examples.by_content, len(request.examples.y) <= SMALL_ROWS
    for design in designs(request.parameters, request.examples):
        few = replace(request.examples.take(rows[:: 1 + len(rows) // WARM_UP_ROWS], design), classes=None)
        p = design.trusting(machine="regression", C=1.0, epsilon=0.0, nu=None, target_scale="plain")
        few = transformed(few, p, Resources(1))
        if not is_small and p.kernel_type.takes_attributes:
            few = few.take(np.arange(SMALL_ROWS + 1) % len(few.y), p)
        for tolerance in WARM_UP_TOLERANCES[: 1 if is_small else None]:
            own = settled(p.trusting(tolerance=tolerance, max_iterations=1), few)
            Trainer.of(few, own, Resources(1)).fit(own, again=False, effort=1)
