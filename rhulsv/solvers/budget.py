"""The limits on one solve's time and work, and the test that its rounds have stopped making progress."""

import math
from dataclasses import dataclass

from rhulsv.arrays import Array
from rhulsv.kernels.gram import Gram
from rhulsv.runtime.resources import Resources
from rhulsv.solvers.iterate import Iterate

PATIENCE = 30  # rounds without a new least violation or a real gain
REAL_GAIN = 1e-9  # of the objective, or of the largest gain
SMALLEST_WORKING_SET = 32


@dataclass
class Budget:
    """How much more a solve may do.

    With a million rows, the kernel values of one round can take longer than the whole time limit. So time is reserved
    for the residuals that nested problems have left out of date, and the last working sets are cut to what is left.
    """

    resources: Resources
    most_blocks: int | None = None
    """A limit on the work that, unlike one on the time, ends every run at the same point."""
    most_iterations: float = math.inf
    blocks: int = 0
    """The number of blocks solved so far."""
    iterations: int = 0
    """The steps of SMO so far. A block that another optimizer solves counts as one."""
    outer_rows: int = 0
    """The number of residuals outside the nested problem in hand, which each variable that moves in it will change."""
    deferred_values: int = 0
    """The kernel values that it will take to bring those up to date, for which time is reserved."""

    def is_exhausted(self, gram: Gram) -> bool:
        """Tell whether the solve must stop now to end within its limits. `gram` is the problem in hand's operator."""
        has_blocks = self.most_blocks is None or self.blocks < self.most_blocks
        return not has_blocks or self.iterations >= self.most_iterations or self._spare_seconds(gram) <= 0

    def can_afford(self, count: int, gram: Gram) -> bool:
        """Tell whether there is the time to update all residuals for so many variables."""
        return self._seconds_for(count, gram) <= self._spare_seconds(gram)

    def affordable(self, working_set: Array, gram: Gram) -> Array:
        """Return as much of a working set as there is the time to update all residuals for."""
        seconds = self._seconds_for(len(working_set), gram)
        if seconds <= (spare := self._spare_seconds(gram)):
            return working_set
        count = max(int(len(working_set) * max(spare, 0) / seconds), SMALLEST_WORKING_SET)
        return working_set[:: math.ceil(len(working_set) / count)]

    def _seconds_for(self, count: int, gram: Gram) -> float:
        return gram.seconds(count * (1 + self.outer_rows / gram.size))

    def _spare_seconds(self, gram: Gram) -> float:
        return self.resources.seconds_left - gram.seconds(self.deferred_values / gram.size)


@dataclass
class StallDetector:
    """Watches a series of rounds for a long run in which neither the violation nor the objective improves."""

    least_violation: float = math.inf
    largest_gain: float = 0.0
    idle_rounds: int = 0

    def has_stalled(self, iterate: Iterate, gain: float) -> bool:
        """Take note of a round that has brought the iterate this gain in the objective."""
        self.largest_gain = max(self.largest_gain, gain)
        if iterate.violation < self.least_violation:
            self.least_violation, self.idle_rounds = iterate.violation, 0
        elif gain > REAL_GAIN * max(abs(iterate.objective), self.largest_gain):
            self.idle_rounds = 0
        else:
            self.idle_rounds += 1
        return self.idle_rounds > PATIENCE
