"""The compiled loops over kernel values that are held in memory, a line for each column of the kernel matrix."""

import numpy as np

from rhulsv.arrays import ALIGNMENT, Array
from rhulsv.kernels.strips import REGISTER_BYTES, prefetch, transpose
from rhulsv.runtime.compiling import compiler
from rhulsv.runtime.scalars import larger, smaller

CHUNK = 1024  # rows of the kernel matrix; a thread adds up whole chunks of cached columns
FEW_ROWS, LINES_AHEAD = 512, 4  # the processor does not see so short a read coming, so it is told
BAND = 64  # rows that are mirrored together

compiled = compiler(fastmath={"contract"}, allocates=False)


@compiled
def add_stored(store: Array, slots: Array, coefficients: Array, sums: Array, first: int, last: int) -> None:
    """Add coefficients @ store[slots] to some chunks of the sums. Four lines at a time spare most of the writes."""
    first, last = first * CHUNK, last * CHUNK
    total, whole = sums[first:last], len(slots) - len(slots) % 4
    for i in range(0, whole, 4):
        a, b = store[slots[i], first:last], store[slots[i + 1], first:last]
        c, d = store[slots[i + 2], first:last], store[slots[i + 3], first:last]
        fa, fb, fc, fd = coefficients[i], coefficients[i + 1], coefficients[i + 2], coefficients[i + 3]
        for j in range(len(total)):
            total[j] += fa * a[j] + fb * b[j] + fc * c[j] + fd * d[j]
    for i in range(whole, len(slots)):
        a, fa = store[slots[i], first:last], coefficients[i]
        for j in range(len(total)):
            total[j] += fa * a[j]


@compiled
def copy_stored(
    store: Array, slots: Array, rows: Array, target: Array, target_slots: Array, first: int, last: int
) -> None:
    """Set target[target_slots] = store[slots][:, rows], for some of the slots."""
    for i in range(first, last):
        line, copy, coming = store[slots[i]], target[target_slots[i]], store[slots[smaller(i + LINES_AHEAD, last - 1)]]
        for j in range(0, len(rows) if len(rows) < FEW_ROWS else 0, ALIGNMENT // 8):
            prefetch(coming, rows[j])
        for j in range(len(rows)):
            copy[j] = line[np.uint64(rows[j])]


@compiled
def add_into(lines: Array, slots: Array, store: Array) -> None:
    """Add a line to store[slot] for each of the slots that is not negative."""
    for i in range(len(slots)):
        if slots[i] >= 0:
            line, target = lines[i], store[slots[i]]
            for j in range(len(line)):
                target[j] += line[j]


def resize(room: Array, old: int, kept: Array, new: int) -> None:
    """Make the `kept` rows and columns of a square matrix the leading ones of another, in the same memory.

    Each either keeps its position, or comes from beyond them all to fill a hole. Most of a row is then a plain copy.
    """
    holes = np.flatnonzero(kept != np.arange(len(kept))).astype(np.uint32)
    _move(room, old, new, len(kept), holes, kept[holes].astype(np.uint32), np.empty(old, room.dtype))


@compiled
def _move(room: Array, old: int, new: int, count: int, holes: Array, fillers: Array, line: Array) -> None:
    for k in range(len(holes)):
        _copy(room[fillers[k] * old :], room[holes[k] * old :], old)
    for i in range(count):
        row = i if new <= old else count - 1 - i
        _copy(room[row * old :], line, old if len(holes) else count)
        for k in range(len(holes)):
            line[holes[k]] = line[fillers[k]]
        _copy(line, room[row * new :], count)


@compiled
def _copy(source: Array, target: Array, count: int) -> None:
    for j in range(count):
        target[j] = source[j]


@compiled
def mirror(square: Array, start: int, first: int, last: int) -> None:
    """Copy the lower triangle's lines from `start` on into the upper, in some bands of `BAND` rows."""
    size, side = len(square), REGISTER_BYTES // square.itemsize
    whole = size - size % side
    for band in range(first * BAND, smaller(last * BAND, size), BAND):
        for left in range(larger(band, start - start % side), whole, side):
            for i in range(left + 2 * side, smaller(left + 3 * side, size)):
                for j in range(band, band + BAND, ALIGNMENT // square.itemsize):
                    prefetch(square, i * size + j)
            for top in range(band, smaller(band + BAND, left), side):
                transpose(square, left, top, square, top, left)
        for i in range(band, smaller(band + BAND, size)):
            for j in range(i + 1, smaller(i - i % side + side, whole)):
                square[i, j] = square[j, i]
            for j in range(larger(i + 1, whole), size):
                square[i, j] = square[j, i]


@compiled
def add_stored_exactly(
    store: Array, slots: Array, coefficients: Array, sums: Array, all_squares: Array, first: int, last: int
) -> None:
    """Do as `add_stored`, in float64. The squares of the terms are added up too."""
    first, last = first * CHUNK, last * CHUNK
    total, squares = sums[first:last], all_squares[first:last]
    for i in range(len(slots)):
        line, factor = store[slots[i], first:last], coefficients[i]
        for j in range(len(total)):
            total[j] += factor * line[j]
            squares[j] += (factor * line[j]) ** 2
