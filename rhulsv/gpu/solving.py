"""The solver of `solvers`, with its arrays on the card from the first round to the certificate."""

from functools import partial
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.gpu import smo as loops
from rhulsv.gpu.device import cupy, launch, own_stream, to_device, to_host, via_host
from rhulsv.gpu.operators import DeviceGram
from rhulsv.runtime.resources import Resources
from rhulsv.solvers.iterate import Iterate
from rhulsv.solvers.optimizers import OPTIMIZERS, smo
from rhulsv.solvers.optimizers.newton import newton_step
from rhulsv.solvers.solution import Solution
from rhulsv.solvers.solve import solve


@own_stream()
def solve_on_device(iterate: Iterate, *arguments: Any) -> Solution:
    """Run `solve` on the card, for an iterate on the host whose kernel operator is on the card."""
    gram = iterate.gram
    assert isinstance(gram, DeviceGram)
    there = Iterate(
        to_device(iterate.qp), gram.on(to_device(gram.rows), gram.dtype), *map(to_device, (iterate.x, iterate.residual))
    )
    there.rounding = to_device(iterate.rounding)
    solution = to_host(solve(there, *arguments, optimizers=DEVICE_OPTIMIZERS))  # type: ignore[misc]
    iterate.gram, iterate.rounding = gram.on(gram.rows, there.gram.dtype), to_host(there.rounding)
    return solution


def take_steps(H: Array, x: Array, *others: Any, on: Resources = smo.ALONE) -> int:
    """Take SMO steps on the card, or on the host if the block does not fit in shared memory."""
    if len(x) > loops.CAPACITY:
        moved = to_host(x)
        steps = smo.take_steps(to_host(H), moved, *map(to_host, others), on=on)
        x[:] = to_device(moved)
        return steps
    *arrays, count, tolerance, steps = others
    taken, largest = cupy.empty(1, np.int64), float(np.abs(H.diagonal()).max()) or 1.0
    launch(loops.take_steps, 1, loops.THREADS, H, x, *arrays, count, float(tolerance), steps, largest, taken)
    return int(taken[0])


DEVICE_OPTIMIZERS = {name: via_host(optimizer) for name, optimizer in OPTIMIZERS.items()}
DEVICE_OPTIMIZERS["smo"] = partial(smo.smo, take_steps=take_steps, newton_step=via_host(newton_step))
