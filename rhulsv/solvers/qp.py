"""The one quadratic programme behind every machine.

    minimise    F(x) = x'Hx / 2 - targets'x,    H = K + offset + diag(diagonal)
    subject to  lower <= x <= upper,  and the sum of x over each group stays what it is at the start.

The variables are signed: x is a multiplier times its label's sign, and so the coefficient of its example in the
decision function. There may be no group (no equality), one, or two.

The residual, targets - Hx, is the gradient of the dual objective -F: raising a variable with a large residual gains.
At the optimum each equality has a multiplier, which for a single equality is the bias. The variables of its group that
can rise have residuals at or below it, and those that can fall have residuals at or above it. These are the KKT
conditions. A residual less its group's multiplier is the reduced gradient; with no equality it is the residual itself.

C.-C. Chang and C.-J. Lin, "LIBSVM: a library for support vector machines", ACM TIST 2(3), 2011.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rhulsv.arrays import EPSILON, Array
from rhulsv.runtime.resources import Resources


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """The bounds on the variables, and the groups whose sums are fixed."""

    lower: Array
    upper: Array
    equalities: int
    groups: Array | None = None
    """With two equalities, each variable's group, 0 or 1."""

    @cached_property
    def widths(self) -> tuple[float, float]:
        """The least and the greatest distance between a variable's bounds."""
        widths = self.upper - self.lower
        return float(widths[widths.argmin()]), float(widths[widths.argmax()])

    def members(self) -> list[Array | slice]:
        """Return an index of each group's variables. With fewer than two equalities, all are in one group."""
        return [slice(None)] if self.groups is None else [np.flatnonzero(self.groups == g) for g in (0, 1)]

    def is_free(self, x: Array) -> Array:
        """Return a mask of the variables strictly between their bounds."""
        return (x > self.lower) & (x < self.upper)

    def reduced_gradient(self, residual: Array, multipliers: tuple[float, ...]) -> Array:
        """Subtract the equalities' multipliers from the residuals. The result is positive where rising would gain."""
        if self.groups is None or not multipliers:
            return residual - sum(multipliers)
        return residual - np.where(self.groups == 0, *multipliers)

    def each_group(self, x: Array, residual: Array) -> list[tuple[Array, Array, Array, Array]]:
        """Split the values, residuals, lower bounds and upper bounds by group."""
        if self.groups is None:
            return [(x, residual, self.lower, self.upper)]
        return [(x[group], residual[group], self.lower[group], self.upper[group]) for group in self.members()]

    def take(self, subset: Array) -> "Constraints":
        groups = None if self.groups is None else self.groups[subset]
        return Constraints(
            lower=self.lower[subset], upper=self.upper[subset], equalities=self.equalities, groups=groups
        )


@dataclass(frozen=True, kw_only=True)
class QP:
    """The problem that this module's docstring states, apart from its kernel matrix."""

    targets: Array
    constraints: Constraints
    start: Array
    """A feasible point. It sets the groups' sums."""
    diagonal: Array | None = None
    offset: float = 0.0
    examples: Array | None = None
    """Each variable's example, where that is not its own position: regression has two variables for each."""

    def take(self, subset: Array) -> tuple["QP", Array]:
        """Return the QP of some variables, and the example that each belongs to."""
        part = QP(
            targets=self.targets[subset],
            constraints=self.constraints.take(subset),
            start=self.start[subset],
            diagonal=None if self.diagonal is None else self.diagonal[subset],
            offset=self.offset,
        )
        return part, self.examples_of(subset)

    def examples_of(self, variables: Array) -> Array:
        return variables if self.examples is None else self.examples[variables]

    def objective(self, x: Array, residual: Array) -> float:
        """Return the dual objective, -F, which grows towards its maximum."""
        return float(x @ (self.targets + residual)) / 2

    def target_rounding(self, x: Array) -> float:
        """Bound the error that the free variables' residuals have for being differences from their targets."""
        return EPSILON * float(np.abs(self.targets * self.constraints.is_free(x)).max())

    def beside_kernel(self, x: Array) -> Array | float:
        """Return (H - K) x, the part of Hx that takes no kernel values."""
        constant = self.offset * x.sum() if self.offset else 0.0
        return constant if self.diagonal is None else constant + self.diagonal * x

    def by_example(self, values: Array, examples: int) -> Array:
        """Sum the values of the variables that belong to each example."""
        return values if self.examples is None else np.bincount(self.examples, values, examples)

    def by_variable(self, values: Array) -> Array:
        """Give each variable the value of its example."""
        return values if self.examples is None else values[self.examples]


@dataclass
class Steps:
    """The most steps that SMO may take on a block, and how many it has taken."""

    most: float = float("inf")
    taken: int = 0


@dataclass(frozen=True)
class Block:
    """A sub-problem small enough to hold: minimise d'Hd / 2 - residual'd over steps d that keep x + d feasible."""

    H: Array
    """The matrix, in float32 or float64. It may be the cache itself, so it must not be changed."""
    x: Array
    residual: Array
    constraints: Constraints
    resources: Resources
    steps: Steps = field(default_factory=Steps)
