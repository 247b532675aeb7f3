"""Where examples lie in relation to the margin."""

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers.certificate import levels
from rhulsv.solvers.qp import Constraints


def trespass(c: Constraints, x: Array, residual: Array) -> Array:
    """How far each variable's example is on the wrong side of the margin. It is negative on the right side."""
    pull = residual.copy()
    for group, level in zip(c.members(), levels(c, x, residual), strict=False):
        pull[group] -= level
    return np.maximum(np.where(x < c.upper, pull, -np.inf), np.where(x > c.lower, -pull, -np.inf))
