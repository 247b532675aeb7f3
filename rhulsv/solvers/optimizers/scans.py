"""The two passes over a block's variables in each step of SMO, which a team of threads may share.

A step on thousands of variables waits for two rows to come from memory, and takes microseconds. That is too short to
wake a thread for, so helpers spin. A share that no helper has claimed falls to the leader, who therefore never waits
for a thread that has not started.
"""

from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.runtime.atomics import claim, observe, publish
from rhulsv.runtime.compiling import compiler, helper
from rhulsv.runtime.scalars import float32_bits, larger, smaller

FASTMATH = {"contract", "nsz", "nnan", "arcp"}
RESIDUAL, DIAGONAL, MIDDLE, NO_RISE, NO_FALL, WORK_LINES = 0, 1, 2, 3, 5, 7  # the lines of `work`
TURN, DISMISSED, SIZE, FIRST_PASS, GROUP, ROW_I, ROW_J, MASK = range(8)  # the leader's orders: the first line of `team`
CLAIMED, DONE, BEST, WIDEST = range(4)  # each other line is a helper's
TEAM_WIDTH = 16  # entries, so that no two lines share a cache line
SHARE_UNIT = 256  # variables; shares begin where the vector loops would, so the number of threads changes no digit


@helper(inline="always")
def most_rising(
    work: Array, H: Array, i: int, j: int, group: int, mask: Any, length: Any, first: int, last: int
) -> Any:
    """Apply the last step to some residuals, and find among them the variable that most wants to rise.

    The result orders as that residual does and ends in its position, so that the arg-max vectorises.
    """
    residual, barred, centre, row_i, row_j = work[RESIDUAL], work[NO_RISE + group], work[MIDDLE, group], H[i], H[j]
    best = np.int32(-(2**31))
    for k in range(np.uint64(first), np.uint64(last)):
        residual[k] -= length * (row_i[k] - row_j[k])
        bits = float32_bits(residual[k] - centre - barred[k])
        ordered = np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))
        best = larger(best, np.int32((ordered & ~mask) | np.int32(k)))
    return best


@helper(inline="always")
def best_partner(work: Array, H: Array, i: int, group: int, mask: Any, scales: Any, first: int, last: int) -> Any:
    """Find among some variables the partner of i that gains most, and the bits of the widest gap in tolerances."""
    residual, diagonal, barred, row_i = work[RESIDUAL], work[DIAGONAL], work[NO_FALL + group], H[i]
    highest, own, zero = residual[i] - work[NO_RISE + group, i], diagonal[i], H.dtype.type(0)
    unit, largest, least_curvature = scales[0], scales[1], scales[2]
    best, widest = np.int32(0), np.int32(0)
    for k in range(np.uint64(first), np.uint64(last)):
        gap = larger(highest - residual[k] - barred[k], zero) * unit
        curvature = larger(own + diagonal[k] - row_i[k] - row_i[k], least_curvature)
        gain = float32_bits(gap * gap * largest / curvature)
        best = larger(best, np.int32((gain & ~mask) | np.int32(k)))
        widest = larger(widest, float32_bits(gap))
    return best, widest


@compiler(fastmath=FASTMATH, allocates=False)
def _do_share(team: Array, member: int, work: Array, H: Array) -> tuple[Any, Any]:
    """Carry out the leader's orders on one member's variables. The numbers of a pass follow the middles in `work`."""
    orders, numbers = team[0], work[MIDDLE, 2:]
    each = -(-orders[SIZE] // (len(team) * SHARE_UNIT)) * SHARE_UNIT
    first, last = smaller(member * each, orders[SIZE]), smaller((member + 1) * each, orders[SIZE])
    i, group, mask = orders[ROW_I], orders[GROUP], np.int32(orders[MASK])
    if orders[FIRST_PASS]:
        return most_rising(work, H, i, orders[ROW_J], group, mask, numbers[3], first, last), np.int32(0)
    return best_partner(work, H, i, group, mask, numbers, first, last)


@compiler(allocates=False)
def lead(team: Array, work: Array, H: Array, is_first: bool, i: int, j: int, group: int) -> tuple[Any, Any]:
    """Have the team make one pass, and return its best and its widest."""
    orders = team[0]
    orders[FIRST_PASS], orders[ROW_I], orders[ROW_J], orders[GROUP], turn = is_first, i, j, group, orders[TURN] + 1
    publish(orders, TURN, turn)
    best, widest = _do_share(team, np.int64(0), work, H)
    for member in range(1, len(team)):
        own = team[member]
        if claim(own, CLAIMED, turn):
            own[BEST], own[WIDEST] = _do_share(team, member, work, H)
        else:
            while observe(own, DONE) != turn:
                pass
        best, widest = larger(best, np.int32(own[BEST])), larger(widest, np.int32(own[WIDEST]))
    return best, widest


@compiler(allocates=False)
def follow(team: Array, member: int, work: Array, H: Array) -> None:
    """Do one member's share of each pass, until the team is dismissed."""
    own, last = team[member], 0
    while not observe(team[0], DISMISSED):
        turn = observe(team[0], TURN)
        if turn != last and claim(own, CLAIMED, turn):
            own[BEST], own[WIDEST] = _do_share(team, member, work, H)
            publish(own, DONE, turn)
        last = turn
