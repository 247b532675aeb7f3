"""Skipping the blocks of a kernel matrix that are provably negligible.

A narrow kernel is all but zero between most examples. With the rows in spatial order, each panel of them lies in a
small box, and a column whose example is far from the box has no value there that the precision in use could notice.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rhulsv.arrays import FLOAT32_RANGE, Array
from rhulsv.kernels import boxes
from rhulsv.kernels.kernel import FormulaKernel
from rhulsv.kernels.points import Panels, Points
from rhulsv.runtime.resources import Resources

NEGLIGIBLE = 1 / 16  # of the machine epsilon times the largest value
MOST_ATTRIBUTES = 128  # with more, a box is seldom far from anything, and columns may be cached or sliced instead
FEWEST_ROWS = 2048  # fewer fill too few panels for their boxes to be small
FEWEST_EXAMPLES = 8000
MOST_NEAR = 0.5  # of the values; if more are left, skipping the others gains too little
PROBED = 64  # examples
LADDER = 2.0 ** (np.arange(-1600, 1) / 16)  # squared distances at which a formula is tried, as shares of the greatest
MARGIN, ROUNDINGS = 1.001, 8  # for the rounding in a distance to a box, and in the examples that it is between


def negligible(dtype: type) -> float:
    """Return the most that a skipped value may be, as a share of the largest."""
    return NEGLIGIBLE * float(np.finfo(dtype).eps)


class Boxed(NamedTuple):
    """Some rows in spatial order, with the box of each panel."""

    places: Array
    """Where each row stood in the order that the caller gave."""
    panels: Panels
    lows: Array
    """The boxes' corners have the shape (panels, attributes)."""
    highs: Array


class SpatialOrder:
    """An order of some points in which neighbours stand together. It serves any subset of them."""

    def __init__(self, points: Points, on: Resources) -> None:
        self.points, self._on = points, on

    @cached_property
    def ranks(self) -> Array:
        order = np.arange(len(self.points.norms))
        boxes.spatial_order(self.points.panels(order, np.float32, self._on).values, order)
        return np.argsort(order)

    def boxed(self, rows: Array, dtype: type, on: Resources) -> Boxed:
        places = np.argsort(self.ranks[rows])
        panels = self.points.panels(rows[places], dtype, on)
        values, rest = panels.values, 1 + (len(rows) - 1) % panels.values.shape[2]
        lows, highs = values.min(axis=2), values.max(axis=2)
        lows[-1], highs[-1] = values[-1, :, :rest].min(axis=1), values[-1, :, :rest].max(axis=1)
        return Boxed(places, panels, lows, highs)


class Pruning(NamedTuple):
    """What makes it possible and worthwhile to skip values among some points."""

    order: SpatialOrder
    reaches: dict[type, float]
    """For each precision, the squared distance beyond which values are negligible."""
    share: float
    """Roughly the share of the values that are still computed."""


def pruning_of(kernel: FormulaKernel, points: Points, on: Resources) -> Pruning | None:
    """Return how to skip values among these points, or None if too few can be. The cheapest tests come first.

    A definite kernel that depends on the distance alone falls as that grows, by Schoenberg's theorem.
    """
    if not kernel.is_radial or (count := len(points.norms)) < FEWEST_EXAMPLES or len(points.origin) > MOST_ATTRIBUTES:
        return None
    if not (greatest := 4 * float(points.norms.max())) < FLOAT32_RANGE[1]:
        return None
    if (reach := _reach(kernel, greatest, np.float32)) == math.inf:
        return None
    probes = points.panels(np.arange(PROBED) * (count // PROBED), np.float32, on)
    some, norms = probes.values[0, :, :PROBED], probes.norms[0, :PROBED]
    if np.mean(norms + norms[:, None] - 2 * some.T @ some <= reach) > MOST_NEAR:
        return None
    order = SpatialOrder(points, on)
    _, _, lows, highs = order.boxed(np.arange(count), np.float32, on)
    runs = boxes.near_columns(probes.values, PROBED, lows, highs, reach)
    share = sum(starts[last - first] for first, last, (starts, _) in runs) / (PROBED * len(lows))
    reaches: dict[type, float] = {np.float32: reach, np.float64: _reach(kernel, greatest, np.float64)}
    return Pruning(order, reaches, float(share)) if share <= MOST_NEAR else None


def _reach(kernel: FormulaKernel, greatest: float, dtype: type) -> float:
    """Return a squared distance beyond which the kernel is negligible, or infinity if `greatest` is not one."""
    assert kernel.type.formula is not None
    distances = np.append(0, greatest * LADDER)
    with np.errstate(all="ignore"):
        values = kernel.type.formula(0 * distances, distances, *kernel.arguments)
    least = distances[values <= negligible(dtype) * values[0]].min(initial=math.inf)
    return float(MARGIN * math.sqrt(least) + ROUNDINGS * float(np.finfo(dtype).eps) * math.sqrt(greatest)) ** 2
