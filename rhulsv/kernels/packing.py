"""The compiled loops that put examples into the layouts of `points`."""

import numpy as np

from rhulsv.arrays import ALIGNMENT, Array
from rhulsv.kernels.strips import REGISTER_BYTES, prefetch, transpose
from rhulsv.runtime.compiling import compiler
from rhulsv.runtime.scalars import larger, smaller

AHEAD = 8  # examples; they lie all over memory, so each is sent for this long before it is needed
SAME = 2.0**-22  # relative
SCRAMBLE = 0x2C1B3C6D  # an odd multiplier that mixes bits well

compiled = compiler(fastmath={"reassoc", "contract"}, allocates=False)
allocating = compiler(fastmath={"reassoc", "contract"})


@compiled
def measure(X: Array, origin: Array, norms: Array, counts: Array, first: int, last: int) -> None:
    """Find some examples' squared distances from the origin, and their numbers of entries that differ from it."""
    for i in range(first, last):
        total, count = 0.0, 0
        for k in range(len(origin)):
            entry = X[i, k] - origin[k]
            total += entry * entry
            count += entry != 0
        norms[i], counts[i] = total, count


@compiled
def off_lattice(X: Array, origin: Array, unit: float, usual: float, strays: Array, first: int, last: int) -> None:
    """Count in some examples the entries that are not a whole number of units from the origin.

    They need only be so to float32's digits of themselves and of an entry of the `usual` number of units.
    """
    per_unit = 1 / unit
    for i in range(first, last):
        count = 0
        for k in range(len(origin)):
            units = (X[i, k] - origin[k]) * per_unit
            count += abs(units - np.rint(units)) > SAME * (abs(units) + usual)
        strays[i] = count


@compiled
def list_entries(X: Array, origin: Array, starts: Array, places: Array, values: Array, first: int, last: int) -> None:
    """Write the entries that `measure` has counted. A zero is written too and then overwritten, which saves a branch.

    Should the caller's X have changed in between, every place is still an attribute.
    """
    width = np.uint64(len(origin))
    for i in range(first, last):
        count, end, k = np.uint64(starts[i]), np.uint64(starts[i + 1]), np.uint64(0)
        while count < end and k < width:
            entry = X[i, k] - origin[k]
            places[count], values[count] = k, entry
            count, k = count + np.uint64(entry != 0), k + np.uint64(1)
        for e in range(count, end):
            places[e], values[e] = 0, 0


@allocating
def listed_norms(starts: Array, values: Array) -> Array:
    norms = np.zeros(len(starts) - 1)
    for i in range(len(norms)):
        for value in values[starts[i] : starts[i + 1]]:
            norms[i] += value * value
    return norms


@allocating
def rare_last(starts: Array, places: Array, values: Array, frequent: Array, ranks: Array) -> tuple[Array, Array, Array]:
    """Reorder each example's entries with the frequent ones first, and give each place as a rank among its own kind."""
    splits, new_places, new_values = np.empty_like(starts[1:]), np.empty_like(places), np.empty_like(values)
    for i in range(len(splits)):
        front, back = starts[i], starts[i + 1] - 1
        for e in range(starts[i], starts[i + 1]):
            is_frequent = frequent[places[e]]
            position = front if is_frequent else back
            new_places[position], new_values[position] = ranks[places[e]], values[e]
            front, back = front + is_frequent, back - (not is_frequent)
        splits[i] = front
    return splits, new_places, new_values


@compiled
def gather(X: Array, origin: Array, unit: float | None, index: Array, rows: Array, first: int, last: int) -> None:
    """Set rows = X[index] - origin, for some of the rows. Given a `unit`, they are narrow: whole numbers of it.

    Those are rounded up or down at random, so that the errors of equal entries cancel.
    """
    for i in range(first, last):
        example, row = X[index[i]], rows[i]
        if unit is None:
            for k in range(len(origin)):
                row[k] = example[k] - origin[k]
        else:
            narrow, seed, per_unit = row.view(np.int16), np.uint32(index[i] * SCRAMBLE), 1 / unit
            for k in range(len(origin)):
                noise = np.uint32(np.uint32(seed + k) * SCRAMBLE)
                noise = np.uint32(np.uint32(noise ^ (noise >> 15)) * SCRAMBLE) >> 24
                fine = np.int32(np.rint((example[k] - origin[k]) * per_unit * 256))
                narrow[k] = np.int32(fine + noise) >> 8


def pack_dense(X: Array, origin: Array, unit: float | None, index: Array, panels: Array, first: int, last: int) -> None:
    """Write all of some panels, with zeros after the last example."""
    side = REGISTER_BYTES // panels.itemsize
    lines, corner = np.zeros((side, panels.shape[1] + side), panels.dtype), np.empty((side, side), panels.dtype)
    _pack_dense(X, origin, unit, index, panels, lines, corner, first, last)


@compiled
def _pack_dense(
    X: Array,
    origin: Array,
    unit: float | None,
    index: Array,
    panels: Array,
    lines: Array,
    corner: Array,
    first: int,
    last: int,
) -> None:
    attributes, width, side = panels.shape[1], panels.shape[2], REGISTER_BYTES // panels.itemsize
    whole = attributes - attributes % side
    for row in range(first * width, last * width, side):
        panel, offset, count = panels[row // width], row % width, smaller(larger(len(index) - row, 0), side)
        for i in range(row + side, smaller(row + 2 * side, len(index))):
            prefetch(X, index[i] * len(origin))
        gather(X, origin, unit, index[row:], lines, np.int64(0), count)  # a literal would compile it again
        lines[count:] = 0
        for k in range(0, whole, side):
            transpose(lines, 0, k, panel, k, offset)
        transpose(lines, 0, whole, corner, 0, 0)
        for k in range(whole, attributes):
            for i in range(side):
                panel[k, np.uint64(offset + i)] = corner[k - whole, i]


@allocating
def pack_frequent(
    starts: Array, splits: Array, places: Array, values: Array, index: Array, panels: Array, first: int, last: int
) -> None:
    """Write all of some panels, from the entries of frequent attributes."""
    width, final = panels.shape[2], len(index) - 1
    for number in range(first, last):
        panels[number].ravel()[:] = 0
        for offset in range(smaller(width, len(index) - number * width)):
            row = number * width + offset
            far, near = index[smaller(row + 2 * AHEAD, final)], starts[index[smaller(row + AHEAD, final)]]
            i = index[row]
            prefetch(starts, far)
            prefetch(places, near)
            prefetch(values, near)
            prefetch(values, near + ALIGNMENT // values.itemsize)
            for e in range(np.uint64(starts[i]), np.uint64(splits[i])):
                panels[number, np.uint32(places[e]), offset] = values[e]


@allocating
def pack_rare(
    starts: Array, splits: Array, places: Array, values: Array, index: Array, panels: Array, rare: int
) -> tuple[Array, Array, Array]:
    """List the rare entries by panel and attribute, in a counting sort whose cursors end as the lists' starts."""
    width, pointers = panels.shape[2], np.zeros(len(panels) * rare + 2, np.int64)
    for i in range(len(index)):
        lists = i // width * rare
        for e in range(splits[index[i]], starts[index[i] + 1]):
            pointers[lists + places[e] + 2] += 1
    for k in range(1, len(pointers)):
        pointers[k] += pointers[k - 1]
    rows, entries = np.empty(pointers[-1], np.uint32), np.empty(pointers[-1], panels.dtype)
    for i in range(len(index)):
        lists, offset = i // width * rare, i % width
        for e in range(splits[index[i]], starts[index[i] + 1]):
            k = lists + places[e] + 1
            rows[pointers[k]], entries[pointers[k]] = offset, values[e]
            pointers[k] += 1
    return pointers[:-1], rows, entries
