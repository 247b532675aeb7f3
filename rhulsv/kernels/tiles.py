"""The compiled loops that make kernel values a tile at a time, and use each tile while it is in the CPU's cache."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from rhulsv.arrays import Array
from rhulsv.kernels import vectorised
from rhulsv.kernels.vectorised import OPTIONS, inlined
from rhulsv.parameters import elementary, kernels
from rhulsv.parameters.kernels import KernelType

compiled = njit(cache=True, nogil=True, **OPTIONS)


@inlined
def _dense_products(columns: Array, first: int, panel: Array, lists: None, number: int, tile: Array) -> None:
    np.dot(columns[first : first + len(tile)], panel, tile)


@inlined
def _sparse_products(columns: Any, first: int, panel: Array, lists: Any, number: int, tile: Array) -> None:
    index, starts, attributes, entries = columns
    places, pointers, rows, listed = lists
    pointers = pointers[number * (len(places) - len(panel)) :]
    frequent, factors = np.zeros(len(panel) + 4, np.uint32), np.zeros(len(panel) + 4, tile.dtype)
    for i in range(len(tile)):
        line, count = tile[i], 0
        for j in range(len(line)):
            line[j] = 0
        for e in range(np.uint64(starts[index[first + i]]), np.uint64(starts[index[first + i] + 1])):
            place = places[np.uint32(attributes[e])]
            factors[count] = entries[e]
            if place >= 0:
                frequent[count] = place
                count += 1
            else:
                factor = factors[count]
                for k in range(pointers[np.uint32(~place)], pointers[np.uint32(-place)]):
                    line[rows[k]] += factor * listed[k]
        factors[count] = factors[count + 1] = factors[count + 2] = 0
        for k in range(0, count, 4):  # four at a time saves most loads and stores of the line
            a, b, c, d = panel[frequent[k]], panel[frequent[k + 1]], panel[frequent[k + 2]], panel[frequent[k + 3]]
            fa, fb, fc, fd = factors[k], factors[k + 1], factors[k + 2], factors[k + 3]
            for j in range(len(line)):
                line[j] = line[j] + fa * a[j] + fb * b[j] + fc * c[j] + fd * d[j]


@inlined
def _unchanged(total: Any, *arguments: Any) -> Any:
    return total


@cache
def _formula_stamp() -> str:
    """numba's disk cache watches this file alone, but it does tell closures apart by what they hold."""
    sources = [Path(str(module.__file__)).read_bytes() for module in (kernels, elementary, vectorised)]
    return hashlib.sha256(b"".join(sources)).hexdigest()


@cache
def sweep_for(kernel: KernelType, is_sparse: bool) -> Callable[..., None]:
    """The tile loop of one kernel on one layout of the data."""
    formula = inlined(kernel.formula)
    finish = inlined(kernel.finish) if kernel.finish else _unchanged
    products = _sparse_products if is_sparse else _dense_products
    by_attribute, start, stamp = kernel.by_attribute, kernel.start, _formula_stamp()

    @compiled
    def sweep(
        columns: Any,
        column_norms: Array,
        panels: Array,
        panel_norms: Array,
        lists: Any,
        arguments: Any,
        coefficients: Array,
        sums: Array,
        slots: Array,
        store: Array,
        depth: int,
        first_panel: int,
        last_panel: int,
    ) -> None:
        """Over some panels of rows: sums += coefficients.T @ K[columns], and store[slots] = K[columns].

        A column whose slot is negative is not stored. A tile has `depth` columns.
        """
        _ = stamp
        width, outputs = panels.shape[2], len(sums)
        room, partial = np.empty((depth, width), panels.dtype), np.zeros((outputs, width), panels.dtype)
        zero = panels.dtype.type(0)
        for number in range(first_panel, last_panel):
            panel, norms, offset = panels[number], panel_norms[number], number * width
            rows = min(width, sums.shape[1] - offset)
            for first in range(0, len(column_norms), depth):
                tile = room[: min(depth, len(column_norms) - first)]
                if not by_attribute:
                    products(columns, first, panel, lists, number, tile)
                for i in range(len(tile)):
                    line, slot = tile[i], slots[first + i]
                    if by_attribute:
                        for j in range(width):
                            line[j] = start
                        for k in range(len(panel)):
                            x, attribute = columns[first + i, k], panel[k]
                            for j in range(width):
                                line[j] = formula(line[j], x, attribute[j], *arguments)
                        for j in range(width):
                            line[j] = finish(line[j], *arguments)
                    else:
                        norm = column_norms[first + i]
                        for j in range(width):
                            distance = norm + norms[j] - line[j] - line[j]
                            line[j] = formula(line[j], distance if distance > zero else zero, *arguments)
                    if slot >= 0:
                        stored = store[slot, offset:]
                        for j in range(rows):
                            stored[j] = line[j]
                if outputs:
                    np.dot(coefficients[first : first + len(tile)].T, tile, partial)
                for output in range(outputs):
                    total = sums[output, offset:]
                    for j in range(rows):
                        total[j] += partial[output, j]

    return sweep


@compiled
def add_stored(store: Array, slots: Array, coefficients: Array, sums: Array, first: int, last: int) -> None:
    """sums += coefficients @ store[slots], between two rows of the kernel matrix."""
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
def copy_stored(store: Array, slots: Array, rows: Array, target: Array, target_slots: Array) -> None:
    """target[target_slots] = store[slots][:, rows]."""
    for i in range(len(slots)):
        line, copy = store[slots[i]], target[target_slots[i]]
        for j in range(len(rows)):
            copy[j] = line[np.uint64(rows[j])]
