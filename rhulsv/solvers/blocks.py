"""The step that all decomposers share: solve for a working set while the other variables stay frozen."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers.budget import Budget
from rhulsv.solvers.certificate import violation
from rhulsv.solvers.iterate import Iterate
from rhulsv.solvers.optimizers import INTERIOR_POINT, Optimizer

LARGEST_BLOCK = 2048  # variables; a larger block counts as several against a limit on the work
RUNAWAY = 1e14  # an alpha's effect on its own score, against the targets; float64 keeps few digits of them
# The interior point method takes over once the blocks left unfinished in a row have cost about what it would. That is
# this many blocks, and one more for so many variables.
UNFINISHED, VARIABLES_PER_UNFINISHED = 2, 200


@dataclass
class BlockSolver:
    """Gives working sets to the chosen optimizer, or to LOQO once that converges too slowly.

    SMO and conjugate gradients might never end where the kernel matrix is nearly singular and C is large.
    """

    optimizers: Mapping[str, Optimizer]
    optimizer: str
    budget: Budget
    converges_slowly: bool = False
    diverged: bool = False
    """Whether an indefinite kernel has let unbounded alphas run away, so that there is no optimum."""
    _unfinished: int = 0
    _fruitless: tuple[object, Array] | None = None
    """How the last block was tried, and its residuals, if that gained nothing. It is not solved a second time."""

    @property
    def steps_quickly(self) -> bool:
        """Whether blocks go to SMO, which unlike the other optimizers can take large ones."""
        return self.optimizer == "smo" and not self.converges_slowly

    def must_stop(self, iterate: Iterate) -> bool:
        """Tell whether the rounds must end: for good, or to go on in the float64 that LOQO needs."""
        needs_float64 = self.converges_slowly and iterate.gram.dtype is np.float32
        return self.budget.is_exhausted(iterate.gram) or self.diverged or needs_float64

    def solve(self, iterate: Iterate, working_set: Array, tolerance: float) -> float:
        """Move the variables of the working set to their optimum, and return the gain in the objective."""
        working_set = self.budget.affordable(working_set, iterate.gram)
        self.budget.blocks += 1 + len(working_set) // LARGEST_BLOCK
        if whole := len(working_set) == iterate.size:
            iterate.gram.hold()
        with (iterate if whole else iterate.restrict(working_set)).block() as block:
            block.steps.most = self.budget.most_iterations - self.budget.iterations
            name = "loqo" if self.converges_slowly and block.H.dtype == float else self.optimizer
            attempt = (name, tolerance, block.H.dtype)
            if self._fruitless and self._fruitless[0] == attempt and np.array_equal(self._fruitless[1], block.residual):
                x = block.x.copy()
            else:
                x = self.optimizers[name](block, tolerance)
            if block.constraints.widths[1] == math.inf:
                self.diverged = _has_run_away(iterate, block.H, x)
        self.budget.iterations += max(block.steps.taken, 1)
        gain = iterate.move(working_set, x)
        self._fruitless = None if gain else (attempt, block.residual.copy())
        if not self.converges_slowly and name not in INTERIOR_POINT and iterate.gram.source.kernel.definite:
            left = iterate.violation if whole else violation(block.constraints, x, iterate.residual[working_set])
            self._unfinished = 0 if left <= 2 * tolerance else self._unfinished + 1
            self.converges_slowly = self._unfinished > UNFINISHED + len(working_set) / VARIABLES_PER_UNFINISHED
        return gain


def _has_run_away(iterate: Iterate, H: Array, x: Array) -> bool:
    """Tell whether the alphas are heading for infinity. Rounding can make the matrix of any kernel indefinite."""
    if np.abs(x).max() * np.abs(H.diagonal()).max() <= RUNAWAY * np.abs(iterate.qp.targets).max():
        return False
    return not iterate.gram.source.kernel.definite or bool(x @ H @ x < 0)
