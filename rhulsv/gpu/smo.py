"""The innermost loop of `solvers.optimizers.smo` for the card: all the steps in one launch of one thread block."""

from typing import Any

import numpy as np
from numba import cuda

from rhulsv.arrays import Array
from rhulsv.gpu.compiling import compiled
from rhulsv.solvers.optimizers.smo import ALL_BUT_ROUNDING, EXACT_STEPS, LEAST_CURVATURE, OVERSHOOT

THREADS, EACH = 512, 4  # variables for each thread
CAPACITY = THREADS * EACH
POSITION = 2047  # the bits of a key that hold a position
NO_KEY = -(2**31)
RISE, FALL = 1, 2
# Keys have few digits, so they are taken relative to the highest residual of the last look. Each look without a step
# gains 12 bits of that.
LOOKS = 4


@cuda.jit(device=True)
def _key(value: Any, position: int) -> Any:
    """Make an integer that orders as the value does and ends in the position, so one atomic maximum finds both."""
    bits = np.float32(value).view(np.int32)
    return np.int32(((bits ^ ((bits >> 31) & 0x7FFFFFFF)) & ~POSITION) | position)


@cuda.jit(device=True)
def _ways(x: float, lower: float, upper: float, group: int) -> int:
    """Say whether a variable can rise and fall, in its group's two bits."""
    return ((RISE if x < upper else 0) | (FALL if x > lower else 0)) << (2 * group)


@compiled
def take_steps(
    H: Array,
    x: Array,
    start: Array,
    lower: Array,
    upper: Array,
    groups: Array,
    count: int,
    tolerance: float,
    steps: int,
    largest: float,
    taken: Array,
) -> None:
    """Do as the CPU's `take_steps`, and put the number of steps in `taken`.

    Only a variable's own thread writes to it. Places beyond the last variable copy it, but cannot move.
    """
    residual = cuda.shared.array(CAPACITY, np.float64)
    diagonal = cuda.shared.array(CAPACITY, H.dtype)
    ways = cuda.shared.array(CAPACITY, np.uint8)
    best = cuda.shared.array(2, np.int32)
    row = cuda.local.array(EACH, H.dtype)  # this thread's part of H[i]
    thread, last = cuda.threadIdx.x, len(x) - 1
    for a in range(EACH):
        k = np.uint64(thread + a * THREADS)
        at = min(k, np.uint64(last))
        residual[k], diagonal[k], row[a] = start[at], H[at, at], 0
        ways[k] = _ways(x[at], lower[at], upper[at], groups[at]) if k == at else 0
    if thread == 0:
        best[0], taken[0] = NO_KEY, steps
    cuda.syncthreads()

    i = j = settled = 0
    unit, scale, length, centre, other_centre = 1 / tolerance, H.dtype.type(1 / largest), 0.0, 0.0, 0.0
    for step in range(steps):
        # Apply the last step, and find the variable that most wants to rise.
        shift, key = 2 * (step & (count - 1)), np.int32(NO_KEY)
        for a in range(EACH):
            k = np.uint64(thread + a * THREADS)
            residual[k] -= length * (row[a] - H[j, min(k, np.uint64(last))])
            key = max(key, _key(residual[k] - centre, thread + a * THREADS) if ways[k] >> shift & RISE else key)
        if thread == 0:
            best[1] = 0
        cuda.atomic.max(best, 0, key)
        cuda.syncthreads()
        i = best[0] & POSITION
        can_rise, highest, own = ways[i] >> shift & RISE, residual[i], diagonal[i]

        # Find the partner that gains most. The loads come first, so that they wait together.
        for a in range(EACH):
            row[a] = H[i, min(np.uint64(thread + a * THREADS), np.uint64(last))]
        key, widest = np.int32(0), np.float32(0)
        for a in range(EACH):
            k = np.uint64(thread + a * THREADS)
            gap = np.float32((highest - residual[k]) * unit)
            gap = max(gap, np.float32(0)) if ways[k] >> shift & FALL else np.float32(0)
            bend = max(np.float32((own + diagonal[k] - row[a] - row[a]) * scale), np.float32(LEAST_CURVATURE))
            key, widest = max(key, _key(gap * gap / bend, thread + a * THREADS)), max(widest, gap)
        cuda.atomic.max(best, 1, key)
        violated = cuda.syncthreads_or(np.int32(can_rise != 0 and widest > 1))
        j = min(best[1] & POSITION, last)

        # Every thread works out the step, and none writes until all have read.
        curvature = max(np.float64(own + diagonal[j] - H[i, j] - H[i, j]), LEAST_CURVATURE * largest)
        room_i, room_j = upper[i] - x[i], x[j] - lower[j]
        overshoot = OVERSHOOT if step >= EXACT_STEPS else 1.0
        length = min(overshoot * (highest - residual[j]) / curvature, room_i, room_j) if violated else 0.0
        if thread == 0:
            best[0] = NO_KEY
        cuda.syncthreads()
        if violated and thread == i % THREADS:
            x[i] = upper[i] if length >= ALL_BUT_ROUNDING * room_i else x[i] + length
            ways[i] = _ways(x[i], lower[i], upper[i], groups[i])
        if violated and thread == j % THREADS:
            x[j] = lower[j] if length >= ALL_BUT_ROUNDING * room_j else x[j] - length
            ways[j] = _ways(x[j], lower[j], upper[j], groups[j])
        centre, other_centre = highest if count == 1 else other_centre, highest
        settled = 0 if violated else settled + 1
        if settled == LOOKS * count:
            if thread == 0:
                taken[0] = step
            return
