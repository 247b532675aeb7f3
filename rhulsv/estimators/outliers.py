"""The one-class boundary where scikit-learn draws it, so that about a share nu of the training rows lie outside.

With a small nu, most support vectors lie on the boundary, to within the tolerance. A rhulsv machine counts them all as
inside, and may then flag no training row at all. scikit-learn draws the line through their midst.
"""

from dataclasses import replace

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.models.machine import Machine

ROUNDING = 1e-9  # of the bias. Scores that differ by less are equal, as those of identical rows are, and stay inside
FEW_FLAGGED = (
    "Far fewer than a share nu of the rows are flagged, since the others lie exactly on the boundary, which counts as "
    "inside. scikit-learn leaves those to rounding. Raise nu, or lower gamma."
)


def through_the_boundary(machine: Machine, X: Matrix, weights: Array) -> Machine:
    """Return the machine with the bias at which its free support vectors score zero on average."""
    own, alphas = machine.function(0)
    rows, p = machine.support[own], machine.parameters
    free = rows[alphas < weights[rows]]
    is_plain = machine.status == "optimal" and not machine.is_restricted and not machine.rule.threshold
    if not (is_plain and len(free) and p.nu and p.nu * np.count_nonzero(weights) >= 1):
        return machine
    shift = ROUNDING * abs(machine.biases) - machine.scores(X[free]).mean()
    return replace(machine, functions=replace(machine.functions, biases=machine.biases + shift))
