"""The compiled loops that make kernel values a tile at a time, and use each tile while it is in the CPU's cache."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from rhulsv.arrays import ALIGNMENT, Array
from rhulsv.kernels.products import dense_dots
from rhulsv.kernels.strips import STRIP_BYTES, filled_like, larger, load, prefetch, put
from rhulsv.kernels.vectorised import inlined
from rhulsv.parameters.kernels import KernelType
from rhulsv.runtime.compiling import compiler
from rhulsv.runtime.scalars import smaller

AHEAD = 8  # columns; the lines of a store lie far apart, so each is sent for this long before it is written

compiled = compiler(fastmath={"contract"}, allocates=False)


@inlined
def _rare_dots(tile: Array, columns: Any, number: int, rare: Any, panel: int, panels: int) -> None:
    """Put in tile[0] what the rare attributes of one column add to its dot products with a panel."""
    (index, starts, splits, places, values), (pointers, rows, entries) = columns, rare
    for j in range(tile.shape[1]):
        tile[0, j] = 0
    lists = panel * ((len(pointers) - 1) // panels)
    for e in range(np.uint64(splits[index[number]]), np.uint64(starts[index[number] + 1])):
        place, value = lists + places[e], values[e]
        for k in range(np.uint64(pointers[np.uint64(place)]), np.uint64(pointers[np.uint64(place + 1)])):
            tile[0, rows[k]] += value * entries[k]


@inlined
def _frequent_dots(total: Any, columns: Any, number: int, panel: Array, j: int) -> Any:
    """Add what the frequent attributes of one column give with the strip of a panel that begins at j."""
    index, starts, splits, places, values = columns
    for e in range(np.uint64(starts[index[number]]), np.uint64(splits[index[number]])):
        total = total + values[e] * load(panel, places[e], j)
    return total


@inlined
def _sliced_dots(tile: Array, cursors: Array, columns: Any, first: int, panel: Array, step: int) -> None:
    """Put a column's dot products in each line of the tile. All meet a slice of the panel while it is in the cache."""
    index, starts, splits, places, values = columns
    for j in range(0, panel.shape[1], STRIP_BYTES // panel.itemsize):
        for i in range(len(tile)):
            cursors[i] = starts[index[first + i]]
            put(tile, i, j, filled_like(load(tile, i, j), 0))
        for end_of_slice in range(step, len(panel) + step, step):
            for i in range(len(tile)):
                if first == j == 0:  # the next slice comes from main memory, in an order that nothing would foresee
                    for k in range(0, panel.shape[1], ALIGNMENT // panel.itemsize):
                        prefetch(panel, (end_of_slice + i) * panel.shape[1] + k)
                total, e, end = load(tile, i, j), np.uint64(cursors[i]), np.uint64(splits[index[first + i]])
                while e < end and places[e] < end_of_slice:
                    total, e = total + values[e] * load(panel, places[e], j), e + np.uint64(1)
                put(tile, i, j, total)
                cursors[i] = e


@inlined
def _unchanged(total: Any, *arguments: Any) -> Any:
    return total


@cache
def sweep_for(kernel: KernelType, listed: bool) -> Callable[..., None]:
    """Return the tile loop of one kernel, for columns that are lists of entries or else rows of a matrix."""
    formula = inlined(kernel.formula)
    finish = inlined(kernel.finish) if kernel.finish else _unchanged
    by_attribute, start = kernel.by_attribute, kernel.start
    is_dense = not (listed or by_attribute)

    def sweep(
        columns: Any,
        column_norms: Array,
        depth: int,
        step: int | None,
        panels: Array,
        norms: Array,
        rare: Any,
        scale: float,
        arguments: Any,
        coefficients: Array,
        sums: Array,
        slots: Array,
        store: Array,
        chosen: Array,
        begins: Array,
        ends: Array,
        first_panel: int,
        room: Array,
        cursors: Array,
    ) -> None:
        """Over some panels of rows, add coefficients.T @ K[columns] to the sums, and put K[columns] in store[slots].

        A column whose slot is negative is not stored. `step` is the attributes in a slice, if listed ones go by slices,
        and `scale` multiplies dense dot products.
        The k-th panel from the first meets only the columns chosen[begins[k]:ends[k]]. `room` holds zeros, and
        `cursors` has `depth` entries. Making those here would double the time of compiling.
        """
        width, count, outputs = panels.shape[2], len(column_norms), len(sums)
        lanes = STRIP_BYTES // panels.itemsize
        dots_first = is_dense or step is not None
        partial, tile = room[: outputs + 1], room[outputs + 1 :]  # the last of `partial` is for values that overhang
        for number in range(first_panel, first_panel + len(begins)):
            panel, offset = panels[number], number * width
            rows = smaller(width, sums.shape[1] - offset)
            begin, end = begins[number - first_panel], ends[number - first_panel]
            for first in range(begin, end, depth):
                last = smaller(first + depth, end)
                if is_dense:
                    dense_dots(columns, chosen[first:last], panel, rows, scale, tile)
                if step is not None:
                    _sliced_dots(tile[: last - first], cursors, columns, first, panel, step)
                for place in range(first, last):
                    i = chosen[place]
                    slot, coming = slots[i], slots[smaller(i + AHEAD, count - 1)]
                    if coming >= 0:
                        for j in range(0, rows, ALIGNMENT // panels.itemsize):
                            prefetch(store, coming * store.shape[1] + offset + j)
                    if rare is not None:
                        _rare_dots(tile, columns, i, rare, number, len(panels))
                    for j in range(0, rows, lanes):
                        values = load(tile, place - first if dots_first else 0, j)
                        if by_attribute:
                            values = filled_like(values, start)
                            for k in range(len(panel)):
                                values = formula(values, columns[i, k], load(panel, k, j), *arguments)
                            values = finish(values, *arguments)
                        else:
                            if listed and not dots_first:
                                values = _frequent_dots(values, columns, i, panel, j)
                            distance = larger(load(norms, number, j) + column_norms[i] - 2 * values, 0)
                            values = formula(values, distance, *arguments)
                        for output in range(outputs):
                            put(partial, output, j, load(partial, output, j) + coefficients[i, output] * values)
                        if slot >= 0 and j + lanes <= rows:
                            put(store, slot, offset + j, values)
                        elif slot >= 0:
                            put(partial, outputs, j, values)
                            for k in range(np.uint64(j), np.uint64(rows)):
                                store[slot, np.uint64(offset) + k] = partial[outputs, k]
                for output in range(outputs):
                    for j in range(rows):
                        sums[output, np.uint64(offset + j)] += partial[output, j]
                        partial[output, j] = 0

    # Cached machine code is linked by name, so each version needs its own.
    sweep.__name__ = sweep.__qualname__ = f"sweep_{kernel.name}_{'listed' if listed else 'dense'}"
    return compiled(sweep)
