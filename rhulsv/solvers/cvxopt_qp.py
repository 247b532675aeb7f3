"""The reference optimizer: CVXOPT's general solver for quadratic programmes."""

from contextlib import suppress
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers.box import EPSILON, Box
from rhulsv.solvers.qp import Block
from rhulsv.solvers.snapping import snap

RIDGE = 4 * EPSILON  # of the diagonal, for each variable: CVXOPT gives up on a matrix that rounding made indefinite
GAP = 1e-4  # of the squared tolerance, for each variable: then a slack or its force is well within the tolerance
MOST_ITERATIONS = 60


def cvxopt_qp(block: Block, tolerance: float) -> Array:
    import cvxopt

    box = Box.of(block)
    c, size, sums = box.constraints, len(box.start), box.sums
    # CVXOPT's start suits variables and residuals of about 1, so it solves for the step in such units.
    unit, force = np.median(c.upper - c.lower), np.abs(box.residual).max()
    P = cvxopt.matrix(box.H.T)
    P *= float(unit / force)
    P[:: size + 1] += cvxopt.matrix(RIDGE * size * box.curvature * unit / force)
    G = cvxopt.spmatrix([-1.0] * size + [1.0] * size, range(2 * size), [*range(size)] * 2)
    h = cvxopt.matrix(np.concatenate([box.start - c.lower, c.upper - box.start]) / unit)
    A = cvxopt.matrix(sums) if len(sums) else cvxopt.matrix(0.0, (0, size))
    options = {
        "show_progress": False,
        "maxiters": MOST_ITERATIONS,
        "abstol": float(GAP * size * tolerance**2 / (box.curvature.mean() * unit * force)),
        "reltol": 0,
        "feastol": float(min(tolerance / force, 1) / 100),
    }
    with suppress(ValueError, ArithmeticError):  # how CVXOPT says that it could not take its first step
        q, b = cvxopt.matrix(-box.residual / force), cvxopt.matrix(0.0, (len(sums), 1))
        found = cvxopt.solvers.qp(P, q, G, h, A, b, kktsolver=_watching_the_clock(P, G, A, box), options=options)
        del P
        return snap(box, np.reshape(found["s"], (2, -1)) * unit, np.reshape(found["z"], (2, -1)) * force, tolerance)
    return box.start


def _watching_the_clock(P: Any, G: Any, A: Any, box: Box) -> Any:
    """CVXOPT's own factorisation. It has no time limit, but returns the point it has reached if that fails."""
    from cvxopt.misc import kkt_chol2

    factorise = kkt_chol2(G, {"l": G.size[0], "q": [], "s": []}, A)

    def in_time(scaling: Any) -> Any:
        if box.resources.seconds_left <= 0:
            raise ArithmeticError
        return factorise(scaling, P)

    return in_time
