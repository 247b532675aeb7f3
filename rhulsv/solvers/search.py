"""What every decomposer is given, and the rounds that it works in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rhulsv.arrays import Array
from rhulsv.parameters.schema import Parameters
from rhulsv.resources import Resources
from rhulsv.solvers.certificate import violation
from rhulsv.solvers.qp import Block, Iterate

Optimizer: TypeAlias = Callable[[Block, float], Array]
"""Returns a feasible x that is no worse than the block's, with a violation within the tolerance if it gets there soon.
Variables at a bound are exactly at it."""


@dataclass
class Search:
    optimizer: Optimizer
    parameters: Parameters
    resources: Resources
    most_blocks: int | None = None
    """A limit on the work that, unlike one on the time, ends every run at the same point."""
    blocks: int = 0
    """Sub-problems solved so far."""

    @property
    def exhausted(self) -> bool:
        return self.resources.seconds_left <= 0 or (self.most_blocks is not None and self.blocks >= self.most_blocks)

    def optimise(self, iterate: Iterate, subset: Array, tolerance: float) -> float:
        """Solve for some variables with the rest frozen, and return the gain in the objective."""
        self.blocks += 1
        part = iterate if len(subset) == iterate.size else iterate.restrict(subset)
        return iterate.move(subset, self.optimizer(part.block(), tolerance))


Decomposer: TypeAlias = Callable[[Iterate, float, Search], Iterator[float]]
"""Given a tolerance, improves the iterate by a round each time it is asked, and yields the gain in the objective.
The caller decides when to stop."""


def current_violation(iterate: Iterate) -> float:
    return violation(iterate.constraints, iterate.x, iterate.residual)


def everything(iterate: Iterate) -> Array:
    return np.arange(iterate.size)
