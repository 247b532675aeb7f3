"""What the RHUL chunking methods share."""

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers.certificate import levels
from rhulsv.solvers.qp import Iterate

SUBPROBLEM_TOLERANCE = 0.5  # of the whole problem's


def trespass(iterate: Iterate) -> Array:
    """How far each variable's example is on the wrong side of the margin. It is negative on the right side."""
    c, x, pull = iterate.constraints, iterate.x, iterate.residual.copy()
    for group, level in zip(c.members(), levels(c, x, pull), strict=False):
        pull[group] -= level
    return np.maximum(np.where(x < c.upper, pull, -np.inf), np.where(x > c.lower, -pull, -np.inf))
