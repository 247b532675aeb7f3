"""The compiled loops of `crammer_singer`.

A class's *claim* on a row is its score, plus 1 unless it is the row's own. At the optimum, only the classes with the
highest claim have a multiplier below its bound. A row's violation is the highest claim less the lowest of those.
"""

from typing import NamedTuple

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers.linear import loops
from rhulsv.solvers.linear.loops import NEAR, ONE, ROW_WORK, Entries, compiled

NEWCOMERS = 4  # classes at their bounds that a row's list may take in for a round
FAR = 5  # goals. Once a bias has moved so far the lists are out of date, and the rows left might never stop it
PAIR_STEPS = 4  # in a visit to a row. The exact solution would spread over classes that must later be dropped again


class Rivals(NamedTuple):
    """The classes that are active in each row, its own among them."""

    classes: Array
    counts: Array


@compiled
def survey(scores: Array, x: Array, labels: Array, costs: Array, reach: float, rivals: Rivals) -> tuple[float, float]:
    """Return the primal's loss and the violation, and list the classes that could move, or could within `reach`."""
    lists, counts = rivals
    classes, loss, violation = scores.shape[1], 0.0, 0.0
    claims = np.empty(classes)
    for i in range(len(scores)):
        count, lowest, highest = 0, np.inf, -np.inf
        for k in range(classes):
            claims[k] = scores[i, k] + (k != labels[i])
            highest = max(highest, claims[k])
            if x[i, k] < costs[i] * (k == labels[i]):
                lists[i, count], lowest, claims[k] = k, min(lowest, claims[k]), -np.inf
                count += 1
        loss, violation = loss + costs[i] * (highest - scores[i, labels[i]]), max(violation, highest - lowest)
        for _ in range(NEWCOMERS):
            best = i % classes  # at the start all claims are equal, and the rows must not all choose one rival
            for k in range(classes):
                best = k if claims[k] > claims[best] else best
            if not claims[best] > lowest - reach:
                break
            lists[i, count], claims[best] = best, -np.inf
            count += 1
        counts[i] = count
    return loss, violation


@compiled
def block_passes(
    entries: Entries,
    variables: tuple[Array, ...],
    bias: tuple[float, ...],
    point: tuple[Array, ...],
    rivals: Rivals,
    order: Array,
    counters: Array,
    extremes: Array,
    goal: float,
    work: int,
) -> int:
    """Do as `loops.coordinate_passes`, with a few steps between pairs of a row's rivals in place of each one step."""
    starts, attributes, values = entries
    index, labels, costs, curvatures = variables
    intercept, ridge, coupling, influence = bias
    x, weights, sums, first_biases = point
    lists, counts = rivals
    position, active, random = counters
    violation, reach = extremes
    read, (claims, rooms, moves) = 0, np.empty((3, len(sums)))
    while read < work:
        if position >= active:
            position, reach, drift = 0, NEAR * violation, 0.0
            for k in range(len(sums)):
                excess = intercept * sums[k] - ridge * weights[k, -1]
                weights[k, -1] += coupling * excess
                drift = max(drift, influence * abs(excess) * (1 - ridge * coupling))
                active *= abs(weights[k, -1] - first_biases[k]) <= FAR * goal
            active, violation, read = active * (violation + drift > goal), 0.0, read + ROW_WORK
            random = loops.shuffle(order, active, random)
            if not active:
                break
        loops.fetch_ahead(entries, index, order, position, active)
        i = order[position]
        first, last, count = starts[index[i]], starts[index[i] + ONE], counts[i]
        for m in range(count):
            k = lists[i, m]
            shifted = weights[k, -1] + coupling * (intercept * sums[k] - ridge * weights[k, -1])
            score = intercept * shifted + loops.row_dot(attributes, values, first, last, weights[k])
            claims[m], rooms[m], moves[m] = score + (k != labels[i]), costs[i] * (k == labels[i]) - x[i, k], 0.0
        read += count * (int(np.int64(last - first)) + ROW_WORK)
        lowest = 0.0
        for step in range(min(count - 1, PAIR_STEPS)):
            high, low, lowest = 0, 0, np.inf
            for m in range(count):
                high = m if claims[m] > claims[high] else high
                if rooms[m] > 0 and claims[m] < lowest:
                    low, lowest = m, claims[m]
            difference = claims[high] - lowest
            violation = max(violation, difference * (step == 0))
            if not difference > NEAR * goal:
                break
            move = min(loops.RELAXATION * difference / (2 * curvatures[i]), rooms[low])
            for m, change in ((low, move), (high, -move)):
                claims[m], rooms[m], moves[m] = claims[m] + change * curvatures[i], rooms[m] - change, moves[m] + change
        kept = 0
        for m in range(count):
            k = lists[i, m]
            if moves[m]:
                loops.add_row(attributes, values, first, last, moves[m], weights[k])
                x[i, k] = x[i, k] + moves[m] if rooms[m] > 0 else costs[i] * (k == labels[i])
                sums[k] += moves[m]
            lists[i, kept] = k
            kept += rooms[m] > 0 or claims[m] >= lowest - reach
        counts[i] = kept
        if kept > 1:
            position += 1
        else:
            active -= 1
            order[position] = order[active]
    counters[0], counters[1], counters[2] = position, active, random
    extremes[0], extremes[1] = violation, reach
    return read
