"""The decomposer and the optimizer that the parameters name. Any pair works."""

import math
from collections.abc import Iterator

import numpy as np

from rhulsv.errors import InputError
from rhulsv.kernels.gram import Gram
from rhulsv.parameters.schema import Parameters
from rhulsv.solvers.bottou import bottou
from rhulsv.solvers.capacity import check_capacity
from rhulsv.solvers.cvxopt_qp import cvxopt_qp
from rhulsv.solvers.iterate import Iterate
from rhulsv.solvers.loqo import loqo
from rhulsv.solvers.nested import nested
from rhulsv.solvers.posh import posh
from rhulsv.solvers.search import Decomposer, Optimizer, Search
from rhulsv.solvers.smo import smo
from rhulsv.solvers.sporty import sporty
from rhulsv.solvers.unchunked import unchunked

DECOMPOSERS: dict[str, Decomposer] = {"auto": nested, "none": unchunked, "sporty": sporty, "posh": posh}
OPTIMIZERS: dict[str, Optimizer] = {"smo": smo, "cvxopt": cvxopt_qp, "loqo": loqo, "bottou": bottou}
INTERIOR_POINT = ("cvxopt", "loqo")
BLOCK_TOLERANCE = 0.5  # of the whole problem's, so that a solved block leaves room for the variables outside it
ZIGZAGS, ZIGZAGS_PER_VARIABLE = 1000, 10  # blocks in which posh or sporty chunking must halve the violation


def rounds(iterate: Iterate, tolerance: float, search: Search) -> Iterator[float]:
    """Those of the chosen decomposer.

    Posh and sporty chunking can stall, or zigzag down a valley for ever. That proves no optimum, so `auto` takes over.
    """
    p, mark, deadline = search.parameters, math.inf, 0
    check(iterate.size, iterate.gram, p)
    if p.optimizer != "smo" and iterate.gram.dtype is np.float32:
        # These take long steps in flat directions, where float32's rounding is all the curvature there is.
        iterate.gram = iterate.gram.in_float64()
    share = 1 if p.chunking == "auto" else BLOCK_TOLERANCE
    for gain in DECOMPOSERS[p.chunking](iterate, share * tolerance, search):
        yield gain
        if iterate.violation < mark / 2:
            mark, deadline = iterate.violation, search.blocks + ZIGZAGS + ZIGZAGS_PER_VARIABLE * iterate.size
        if p.chunking in ("posh", "sporty") and search.blocks > deadline:
            break
    yield from nested(iterate, tolerance, search)


def optimizer(parameters: Parameters) -> Optimizer:
    return OPTIMIZERS[parameters.optimizer]


def rescuer(parameters: Parameters, gram: Gram) -> Optimizer | None:
    """What takes over when SMO or conjugate gradients crawl. They might otherwise never end."""
    return loqo if parameters.optimizer not in INTERIOR_POINT and gram.source.kernel.definite else None


def check(variables: int, gram: Gram, parameters: Parameters) -> None:
    """Refuse, before any work, a QP that the chosen methods cannot solve."""
    kernel = gram.source.kernel
    if parameters.optimizer in INTERIOR_POINT and not kernel.definite and kernel.type.formula is not None:
        raise InputError(
            f"The {parameters.optimizer} optimizer needs a convex problem, which the {kernel.type.name} kernel with "
            "these parameters does not promise. Set optimizer = smo or bottou, or choose another kernel."
        )
    check_capacity(variables, parameters, gram.memory)
