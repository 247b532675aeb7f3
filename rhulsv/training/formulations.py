"""Each kind of machine as an instance of the one QP, and its decision function as read from the solution.

The decision function is f(x) = sum of coefficient_i K(x_i, x) + bias. A variable belongs to one example and has a
sign: it pushes f up towards its target from below (+1) or down from above (-1).

C. Cortes and V. Vapnik, "Support-vector networks", Machine Learning 20, 1995.
B. Schölkopf, A. J. Smola, R. C. Williamson and P. L. Bartlett, "New support vector algorithms", Neural Computation
12(5), 2000.
B. Schölkopf, J. C. Platt, J. Shawe-Taylor, A. J. Smola and R. C. Williamson, "Estimating the support of a
high-dimensional distribution", Neural Computation 13(7), 2001.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from rhulsv.arrays import Array
from rhulsv.parameters.schema import Parameters
from rhulsv.solvers.certificate import Status, extremes
from rhulsv.solvers.qp import QP, Constraints
from rhulsv.solvers.solution import Solution

THINNEST_NU_MARGIN = 1e-5
FAR_FROM_ZERO = 1e-3  # targets that differ by a smaller share of their size would cost the residuals their digits
DEGENERATE = "The margin is almost zero, so this machine is degenerate. Raise nu, or scale the data."
REVERSED = "The margin is negative, since this kernel is not positive definite on these data. Try kernel = rbf."


@dataclass(frozen=True)
class Fit:
    """One decision function, over the examples that it was trained on."""

    coefficients: Array
    bias: float
    objective: float
    primal_objective: float
    solution: Solution
    note: str = ""
    weights: Array | None = None
    """The linear solver's own weight vector, where it is more exact than the coefficients."""
    leeway: float = 0.0
    """What has been added to a one-class bias, to put the examples on the boundary inside it."""


@dataclass(frozen=True)
class Formulation:
    """The QP of one decision function, and the way to read that function from its solution."""

    qp: QP
    examples: int
    tolerance: float
    regularization: float = 1.0
    kernel_unit: float = 1.0
    """The size of the differences between kernel values, where that is below 1. Without targets to set the scale of
    the decision function, it shrinks with them."""
    centre: float = 0.0
    """What has been subtracted from the targets, and is added back to the bias."""

    def read(self, solution: Solution) -> Fit:
        """Read the decision function from a solution of the QP."""
        multipliers = solution.equality_multipliers
        bias = sum(multipliers) / len(multipliers) if multipliers else self.qp.offset * solution.x.sum()
        return Fit(
            self.qp.by_example(solution.x, self.examples) if solution.coefficients is None else solution.coefficients,
            float(bias) + self.centre,
            self.regularization * solution.objective,
            self.regularization * (solution.objective + solution.gap),
            solution,
            weights=solution.weights,
        )

    def tolerance_at(self, solution: Solution) -> float:
        """Return the tolerance that this solution should meet, where that depends on the solution."""
        return self.tolerance


class NuClassification(Formulation):
    """The QP finds the margin too. Dividing by it gives the machine that some C would have given."""

    def read(self, solution: Solution) -> Fit:
        fit, margin = super().read(solution), self._margin(solution)
        note = REVERSED if margin < 0 else ""  # as in LIBSVM, dividing by it turns the function round
        if abs(margin) <= self._thinnest:
            margin, note = self._thinnest, DEGENERATE
        if solution.status in (Status.TIME_LIMIT, Status.ITERATION_LIMIT):  # the margin is not known yet
            margin, note = abs(margin), ""
        weights = None if fit.weights is None else fit.weights / margin
        return replace(fit, coefficients=fit.coefficients / margin, bias=fit.bias / margin, note=note, weights=weights)

    def tolerance_at(self, solution: Solution) -> float:
        """Scale the tolerance by the margin. Below the least nu that overlapping classes allow, there is no margin."""
        margin = abs(self._margin(solution))
        return self.tolerance * min(margin, 1) if margin > self._thinnest else self._thinnest

    @property
    def _thinnest(self) -> float:
        """The margin shrinks with the weights, which may sum to 1."""
        return THINNEST_NU_MARGIN * self.kernel_unit * min(float(self.qp.constraints.upper.max()), 1)

    @staticmethod
    def _margin(solution: Solution) -> float:
        return (solution.equality_multipliers[0] - solution.equality_multipliers[1]) / 2


class OneClass(Formulation):
    """The one-class machine, whose boundary separates the examples from the origin of feature space."""

    def read(self, solution: Solution) -> Fit:
        """Of the biases that the tolerance allows, take one that puts the examples on the boundary inside it."""
        fit, (ends,) = super().read(solution), extremes(self.qp.constraints, solution.x, solution.residual)
        bias = max(ends.highest, fit.bias) + self.tolerance / 2
        return replace(fit, bias=bias, leeway=bias - fit.bias)


def classification(signs: Array, weights: Array, p: Parameters, kernel_unit: float = 1.0) -> Formulation:
    """Pose classification of examples with these signs, by C or else by nu."""
    if p.nu is None:
        return Formulation(_soft_margin(signs, signs, weights, p), len(signs), p.tolerance, p.regularization)
    qp = _fixed_total(signs, np.zeros(len(signs)), weights, p.nu * weights.sum())
    return NuClassification(qp, len(signs), p.tolerance, kernel_unit=kernel_unit)


def regression(y: Array, weights: Array, p: Parameters) -> Formulation:
    """Pose regression, in which each example has two variables, one for each side of the tube."""
    spread, least = float(np.ptp(y)), float(y.min())
    centre = least if p.bias == "free" and spread < FAR_FROM_ZERO * abs(least) else 0.0
    y = y - centre
    examples, signs = np.tile(np.arange(len(y)), 2), np.repeat([1.0, -1.0], len(y))
    if p.nu is None:
        qp = _soft_margin(signs, y[examples] - signs * p.epsilon, weights[examples], p)
    else:
        qp = _fixed_total(signs, y[examples], p.C * weights[examples], p.C * p.nu * weights.sum())
    tolerance = p.tolerance * min(spread or 1, 1)  # targets in small units get as many digits as others
    return Formulation(replace(qp, examples=examples), len(y), tolerance, p.regularization, centre=centre)


def novelty(weights: Array, p: Parameters, kernel_unit: float = 1.0) -> Formulation:
    """Pose novelty detection, in which about a share nu of the weight lies outside the boundary."""
    assert p.nu is not None
    total, zeros = p.nu * weights.sum(), np.zeros(len(weights))
    constraints = Constraints(lower=zeros, upper=weights, equalities=1)
    qp = QP(targets=zeros, constraints=constraints, start=_filled(weights, total))
    return OneClass(qp, len(weights), p.tolerance * min(total * kernel_unit, 1))


def _soft_margin(signs: Array, targets: Array, weights: Array, p: Parameters) -> QP:
    """Build the QP of a C machine. A weight on the regulariser gives the same decision function as dividing C by it."""
    costs = (p.C or math.inf) / p.regularization * weights
    squared = p.loss == "squared" and math.isfinite(costs[0])
    return QP(
        targets=targets,
        constraints=_box(signs, np.full(len(signs), math.inf) if squared else costs, int(p.bias == "free")),
        start=np.zeros(len(signs)),
        diagonal=1 / (2 * costs) if squared else None,
        offset=float(p.bias == "regularized"),
    )


def _fixed_total(signs: Array, targets: Array, bounds: Array, total: float) -> QP:
    """Build the QP of a nu machine, in which the multipliers of each sign sum to half the total."""
    start = sum(sign * _filled(bounds * (signs == sign), total / 2) for sign in (1, -1))
    return QP(targets=targets, constraints=_box(signs, bounds, 2), start=np.asarray(start))


def _box(signs: Array, bounds: Array, equalities: int) -> Constraints:
    rising = signs > 0
    return Constraints(
        lower=np.where(rising, 0, -bounds),
        upper=np.where(rising, bounds, 0),
        equalities=equalities,
        groups=rising.astype(int) if equalities == 2 else None,
    )


def _filled(bounds: Array, total: float) -> Array:
    """Return multipliers with this sum: the first ones at their bounds, and the rest at zero."""
    return np.clip(total - (bounds.cumsum() - bounds), 0, bounds)
