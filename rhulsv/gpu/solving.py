"""The solver of `solvers`, with its arrays on the card from the first round to the certificate."""

from functools import partial
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.gpu import smo as loops
from rhulsv.gpu.device import cupy, launch, own_stream, to_device, to_host, via_host
from rhulsv.gpu.operators import DeviceGram
from rhulsv.solvers import smo
from rhulsv.solvers.iterate import Iterate
from rhulsv.solvers.newton import newton
from rhulsv.solvers.search import Optimizer
from rhulsv.solvers.solve import Solution, solve


@own_stream()
def solve_on_device(iterate: Iterate, *arguments: Any) -> Solution:
    """As `solve`, for an iterate on the host whose operator is on the card."""
    gram = iterate.gram
    assert isinstance(gram, DeviceGram)
    there = Iterate(
        to_device(iterate.qp), gram.on(to_device(gram.rows), gram.dtype), *map(to_device, (iterate.x, iterate.residual))
    )
    there.rounding = to_device(iterate.rounding)
    solution = to_host(solve(there, *arguments, placed=_placed))  # type: ignore[misc]
    iterate.gram, iterate.rounding = gram.on(gram.rows, there.gram.dtype), to_host(there.rounding)
    return solution


def _placed(optimizer: Optimizer) -> Optimizer:
    return partial(smo.smo, loop=optimise, newton=via_host(newton)) if optimizer is smo.smo else via_host(optimizer)


def optimise(H: Array, x: Array, *others: Any) -> int:
    """As `smo.optimise`, which takes the blocks that do not fit in shared memory."""
    if len(x) > loops.CAPACITY:
        moved = to_host(x)
        steps = smo.optimise(to_host(H), moved, *map(to_host, others))
        x[:] = to_device(moved)
        return steps
    *arrays, count, tolerance, steps = others
    taken, largest = cupy.empty(1, np.int64), float(np.abs(H.diagonal()).max()) or 1.0
    launch(loops.optimise, 1, loops.THREADS, H, x, *arrays, count, float(tolerance), steps, largest, taken)
    return int(taken[0])
