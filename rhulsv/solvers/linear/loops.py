"""The compiled loops over rows, each written once for dense and sparse data."""

from typing import Any, NamedTuple

import numpy as np

from rhulsv.arrays import ALIGNMENT, Array
from rhulsv.kernels.strips import prefetch
from rhulsv.runtime.compiling import compiler, helper
from rhulsv.runtime.hardware import ROW_WORK

REORDERED = {"contract", "reassoc", "nsz", "arcp"}  # lets sums vectorise; unbounded alphas need infinities kept
compiled = compiler(fastmath=REORDERED)
in_place = compiler(fastmath=REORDERED, allocates=False)
inlined = helper(fastmath=REORDERED, forceinline=True, _nrt=False, no_cpython_wrapper=True)  # counts no references

NEAR = 0.1  # of the violation. A variable held at its bound by more than this sits out the rest of the round
RELAXATION = 1.15  # steps that overshoot a little converge sooner
AHEAD, FETCHED = 3, 8  # how many rows ahead to prefetch, and how many cache lines of each
ONE = np.uint64(1)  # indices are unsigned, which spares a test for negative ones at every access


class Entries(NamedTuple):
    """Row i has the entries from starts[i] to starts[i + 1]."""

    starts: Array
    attributes: Array
    """Each entry's attribute. It is empty for dense rows."""
    values: Array


@inlined
def _attribute(attributes: Array, first: Any, e: Any) -> Any:
    return attributes[e] if len(attributes) else e - first


@inlined
def row_dot(attributes: Array, values: Array, first: Any, last: Any, weights: Array) -> float:
    total = 0.0
    if len(attributes):
        for e in range(first, last):
            total += values[e] * weights[attributes[e]]
    else:
        for e in range(last - first):
            total += values[first + e] * weights[e]
    return total


@inlined
def add_row(attributes: Array, values: Array, first: Any, last: Any, factor: float, weights: Array) -> None:
    if len(attributes):
        for e in range(first, last):
            weights[attributes[e]] += factor * values[e]
    else:
        for e in range(last - first):
            weights[e] += factor * values[first + e]


@inlined
def shuffle(order: Array, count: int, random: int) -> int:
    """Shuffle the start of `order`, and return the next state of Knuth's generator."""
    for place in range(count - 1):
        random = random * 6364136223846793005 + 1442695040888963407
        other = place + ((((random >> 32) & 0xFFFFFFFF) * (count - place)) >> 32)
        order[place], order[other] = order[other], order[place]
    return random


@inlined
def fetch_ahead(entries: Entries, index: Array, order: Array, position: int, active: int) -> None:
    """Rows are met in random order, so each would be waited for. Its place must be fetched before its entries."""
    starts, attributes, values = entries
    prefetch(starts, index[order[min(position + 2 * AHEAD, active - 1)]])
    coming = np.int64(starts[index[order[min(position + AHEAD, active - 1)]]])
    for line in range(FETCHED):
        prefetch(values, coming + line * (ALIGNMENT // values.itemsize))
        prefetch(attributes, coming * (len(attributes) > 0) + line * (ALIGNMENT // 8))


@in_place
def count_entries(X: Array, starts: Array) -> None:
    for i in range(len(X)):
        count = 0
        for j in range(X.shape[1]):
            count += X[i, j] != 0
        starts[i + 1] = starts[i] + count


@in_place
def compress(X: Array, first: int, attributes: Array, values: Array) -> None:
    """List the entries that are not zero. The arrays need a spare place, since writing every cell saves a branch."""
    e = np.uint64(first)
    for i in range(len(X)):
        for j in range(X.shape[1]):
            attributes[e], values[e] = j, X[i, j]
            e += np.uint64(X[i, j] != 0)


@in_place
def scale_entries(entries: Entries, index: Array, factors: Array, scaled: tuple[Array, Array, Array]) -> None:
    """List some rows' entries times their attributes' factors, without the zeros. The arrays need a spare place."""
    starts, attributes, values = entries
    ends, places, products = scaled
    count = np.uint64(0)
    for k in range(len(index)):
        first = starts[index[k]]
        for e in range(first, starts[index[k] + ONE]):
            j = _attribute(attributes, first, e)
            places[count], products[count] = j, values[e] * factors[j]
            count += np.uint64(products[count] != 0)
        ends[k + 1] = count


@in_place
def squared_norms(entries: Entries, index: Array, norms: Array) -> None:
    starts, _, values = entries
    for k in range(len(index)):
        total = 0.0
        for e in range(starts[index[k]], starts[index[k] + ONE]):
            total += np.float64(values[e]) ** 2
        norms[k] = total


@in_place
def products(entries: Entries, index: Array, weights: Array, results: Array) -> None:
    starts, attributes, values = entries
    for k in range(len(index)):
        results[k] = row_dot(attributes, values, starts[index[k]], starts[index[k] + ONE], weights)


@in_place
def combine(entries: Entries, index: Array, factors: Array, total: Array) -> None:
    starts, attributes, values = entries
    for k in range(len(index)):
        if factors[k] != 0:
            add_row(attributes, values, starts[index[k]], starts[index[k] + ONE], factors[k], total)


@in_place
def hessian_product(entries: Entries, index: Array, slopes: Array, vector: Array, shifts: Array, total: Array) -> None:
    """Add each row, times its slope and its shifted product with the vector, and leave those factors in `shifts`."""
    starts, attributes, values = entries
    for k in range(len(index)):
        first, last = starts[index[k]], starts[index[k] + ONE]
        shifts[k] = slopes[k] * (shifts[k] + row_dot(attributes, values, first, last, vector))
        add_row(attributes, values, first, last, shifts[k], total)


@compiler(allocates=False)
def combine_exactly(entries: Entries, index: Array, factors: Array, total: Array) -> None:
    """Do as `combine` by Kahan's summation. `total` has a column of sums, and one of what they have yet to take in."""
    starts, attributes, values = entries
    for k in range(len(index)):
        if factors[k] != 0:
            first = starts[index[k]]
            for e in range(first, starts[index[k] + ONE]):
                j = _attribute(attributes, first, e)
                before, term = total[j, 0], factors[k] * values[e] + total[j, 1]
                after = before + term
                total[j, 0], total[j, 1] = after, term - (after - before)


@in_place
def add_outer_products(entries: Entries, index: Array, factors: Array, matrix: Array) -> None:
    """Add the rows' outer products to the lower triangle, and the rows themselves to the last line."""
    starts, attributes, values = entries
    for k in range(len(index)):
        first = starts[index[k]]
        for e in range(first, starts[index[k] + ONE]):
            j, factor = _attribute(attributes, first, e), factors[k] * values[e]
            matrix[-1, j] += factor
            for f in range(first, e + ONE):
                matrix[j, _attribute(attributes, first, f)] += factor * values[f]


@in_place
def coordinate_passes(
    entries: Entries,
    variables: tuple[Array, ...],
    bias: tuple[float, ...],
    point: tuple[Array, Array, Array],
    order: Array,
    counters: Array,
    extremes: Array,
    goal: float,
    work: int,
) -> int:
    """Make passes of `descent` over `order` until one sees a violation within the goal, or `work` entries are read.

    Returns the entries read. `counters` and `extremes` keep the place for the next call.
    """
    starts, attributes, values = entries
    index, groups, targets, lower, upper, diagonal, rates, totals = variables
    intercept, ridge, coupling, influence = bias
    x, weights, sums = point
    position, active, random = counters
    highest, lowest, reach = extremes
    biases = weights[len(weights) - len(sums) :]
    read = 0
    while read < work:
        if position >= active:
            violation = highest - lowest
            position, highest, lowest, reach = 0, 0.0, 0.0, NEAR * violation
            for g in range(len(sums)):
                excess = intercept * (sums[g] - totals[g]) - ridge * biases[g]
                biases[g] += coupling * excess
                violation += influence * abs(excess) * (1 - ridge * coupling)
            if violation <= goal:
                active = 0
            random = shuffle(order, active, random)
            if not active:
                break
        fetch_ahead(entries, index, order, position, active)
        k = order[position]
        first, last, g = starts[index[k]], starts[index[k] + ONE], groups[k]
        bias = biases[g] + coupling * (intercept * (sums[g] - totals[g]) - ridge * biases[g])
        residual = (
            targets[k] - diagonal[k] * x[k] - intercept * bias - row_dot(attributes, values, first, last, weights)
        )
        read += int(np.int64(last - first)) + ROW_WORK
        if x[k] >= upper[k] if residual > 0 else x[k] <= lower[k]:
            if abs(residual) > reach:
                active -= 1
                order[position] = order[active]
                continue
        else:
            highest, lowest = max(highest, residual), min(lowest, residual)
            moved = min(max(x[k] + residual * rates[k], lower[k]), upper[k])
            add_row(attributes, values, first, last, moved - x[k], weights)
            sums[g] += moved - x[k]
            x[k] = moved
        position += 1
    counters[0], counters[1], counters[2] = position, active, random
    extremes[0], extremes[1], extremes[2] = highest, lowest, reach
    return read
