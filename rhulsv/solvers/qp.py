"""The one quadratic programme behind every machine.

    minimise    F(x) = x'Hx / 2 - targets'x,    H = K + offset + diag(diagonal)
    subject to  lower <= x <= upper,  and the sum of x over each group stays what it is at the start.

The variables are signed: x is a multiplier times its label's sign, and so the coefficient of its example in the
decision function. There may be no group (no equality), one, or two.

The residual, targets - Hx, is minus the gradient: raising a variable with a large residual lowers F. At the optimum
each group has a level, its equality's multiplier, such that variables that can rise have residuals at or below it and
variables that can fall have residuals at or above it. With no equality the level is 0.
"""

from dataclasses import dataclass, replace

import numpy as np

from rhulsv.arrays import Array
from rhulsv.kernels.gram import Gram
from rhulsv.resources import Resources


@dataclass(frozen=True, kw_only=True)
class Constraints:
    lower: Array
    upper: Array
    equalities: int
    groups: Array | None = None
    """With two equalities, each variable's group, 0 or 1."""

    def members(self) -> list[Array | slice]:
        """An index for each group; for all variables when there are fewer than two."""
        return [slice(None)] if self.groups is None else [np.flatnonzero(self.groups == g) for g in (0, 1)]

    def is_free(self, x: Array) -> Array:
        """A mask of the variables strictly between their bounds."""
        return (x > self.lower) & (x < self.upper)

    def less_levels(self, residual: Array, levels: tuple[float, ...]) -> Array:
        """The pull on each variable: positive where it wants to rise."""
        pull = residual.copy()
        for group, level in zip(self.members(), levels, strict=False):
            pull[group] -= level
        return pull

    def take(self, subset: Array) -> "Constraints":
        groups = None if self.groups is None else self.groups[subset]
        return replace(self, lower=self.lower[subset], upper=self.upper[subset], groups=groups)


@dataclass(frozen=True, kw_only=True)
class QP:
    """The problem, apart from the kernel matrix."""

    targets: Array
    constraints: Constraints
    start: Array
    """A feasible point. It sets the groups' sums."""
    diagonal: Array | None = None
    offset: float = 0.0
    examples: Array | None = None
    """Each variable's example, where that is not its own position: regression has two variables for each."""

    def take(self, subset: Array) -> tuple["QP", Array]:
        """The QP of some variables, and the example of each."""
        part = QP(
            targets=self.targets[subset],
            constraints=self.constraints.take(subset),
            start=self.start[subset],
            diagonal=None if self.diagonal is None else self.diagonal[subset],
            offset=self.offset,
        )
        return part, subset if self.examples is None else self.examples[subset]

    def objective(self, x: Array, residual: Array) -> float:
        """-F, which grows towards its maximum."""
        return float(x @ (self.targets + residual)) / 2

    def beside_kernel(self, x: Array) -> Array | float:
        """(H - K) x."""
        constant = self.offset * x.sum() if self.offset else 0.0
        return constant if self.diagonal is None else constant + self.diagonal * x

    def by_example(self, values: Array, examples: int) -> Array:
        """Values of variables, summed for each example."""
        return values if self.examples is None else np.bincount(self.examples, values, examples)

    def by_variable(self, values: Array) -> Array:
        return values if self.examples is None else values[self.examples]


@dataclass(frozen=True)
class Block:
    """A sub-problem small enough to hold: minimise d'Hd / 2 - residual'd over steps d that keep x + d feasible."""

    H: Array
    """In float32 or float64. It may be the cache itself, so it must not be changed."""
    x: Array
    residual: Array
    constraints: Constraints
    resources: Resources


class Iterate:
    """A feasible point of a QP with its residual, which `move` keeps up to date."""

    def __init__(self, qp: QP, gram: Gram, x: Array, residual: Array) -> None:
        self.qp, self.gram, self.x, self.residual = qp, gram, x, residual
        self.constraints, self.size = qp.constraints, len(x)
        self.rounding = np.zeros(len(x))
        """A bound on the error in each residual."""

    @classmethod
    def at(cls, qp: QP, gram: Gram, x: Array) -> "Iterate":
        iterate = cls(qp, gram, np.zeros(len(x)), qp.targets.astype(float))
        if x.any():
            iterate.move(np.arange(len(x)), x)
        return iterate

    @property
    def objective(self) -> float:
        return self.qp.objective(self.x, self.residual)

    def restrict(self, subset: Array) -> "Iterate":
        """The problem in some of the variables, with the others frozen."""
        qp, examples = self.qp.take(subset)
        return Iterate(qp, self.gram.take(examples), self.x[subset], self.residual[subset])

    def block(self) -> Block:
        qp, H = self.qp, self.gram.block()
        if qp.examples is not None:
            H = H[qp.examples].take(qp.examples, axis=1)
        if qp.offset or qp.diagonal is not None:
            H = H + qp.offset
        if qp.diagonal is not None:
            H.ravel()[:: self.size + 1] += qp.diagonal
        return Block(H, self.x, self.residual, self.constraints, self.gram.resources)

    def move(self, subset: Array, values: Array) -> float:
        """Set x[subset] to values that are feasible, and return the gain in the objective."""
        qp, step = self.qp, np.zeros(self.size)
        step[subset] = values - self.x[subset]
        coefficients = qp.by_example(step, self.gram.size)
        moved = np.flatnonzero(coefficients != 0)  # only these cost kernel values
        change = qp.beside_kernel(step)
        if len(moved):
            sums, accuracy = qp.by_variable(self.gram.expand(moved, coefficients[moved])), self.gram.accuracy
            change = change + sums
            self.rounding += accuracy.of_sum(coefficients[moved], self.gram.dtype) + accuracy.drift * np.abs(sums)
        gain = float(step @ (self.residual - change / 2))
        self.x[subset] = values
        self.residual -= change
        return gain

    def refresh(self, subset: Array) -> Array:
        """Compute some residuals afresh, in float64, and return how far off they were."""
        qp, before = self.qp, self.residual[subset]
        coefficients = qp.by_example(self.x, self.gram.size)
        support = np.flatnonzero(coefficients != 0)
        self.residual[subset] = (qp.targets - qp.beside_kernel(self.x))[subset]
        if len(support):
            examples, places = np.unique(qp.by_variable(np.arange(self.gram.size))[subset], return_inverse=True)
            self.residual[subset] -= self.gram.expand_exactly(examples, support, coefficients[support])[places]
        self.rounding[subset] = self.rounding_in_float64
        return before - self.residual[subset]

    @property
    def rounding_in_float64(self) -> float:
        return float(self.gram.source.accuracy(np.float64).of_sum(self.x, np.float64))
