"""The `auto` decomposer: nested working sets.

Updating every residual is the dear part of a round, so it is done seldom: the free variables and the worst violators
are solved on their own first. If they are too many for one block, they are decomposed in the same way.
"""

from collections.abc import Iterator

import numpy as np

from rhulsv.solvers.qp import Iterate
from rhulsv.solvers.search import Search, current_violation, everything
from rhulsv.solvers.selection import free, least, most_violating

BLOCK = 1024
FIRST = 256
REDUCTION = 0.1
WHOLE = 3e5


def nested(iterate: Iterate, tolerance: float, search: Search, depth: int = 0) -> Iterator[float]:
    last_used = np.zeros(iterate.size)
    while True:
        if iterate.size**2 * iterate.gram.source.cost < WHOLE or iterate.size <= FIRST:
            yield search.optimise(iterate, everything(iterate), 0.9 * tolerance)
            continue
        violation, is_free = current_violation(iterate), free(iterate)
        goal, frees = max(0.9 * tolerance, REDUCTION * violation), int(np.count_nonzero(is_free))
        new = frees // 2 if depth else int(np.count_nonzero(iterate.x)) if violation > 0.5 else frees
        active = np.flatnonzero(is_free | most_violating(iterate, max(FIRST, new), ~is_free))
        if len(active) <= BLOCK:
            yield search.optimise(iterate, active, goal)
        elif len(active) <= iterate.size * 0.6:
            part = iterate.restrict(active)
            for gain in nested(part, goal, search, depth + 1):
                if current_violation(part) <= goal or gain <= 0 or search.exhausted:
                    break
            yield iterate.move(active, part.x)
        else:
            chosen = most_violating(iterate, BLOCK // 2)
            others = np.flatnonzero(is_free & ~chosen)
            last_used[chosen] = search.blocks
            chosen[least(others, -last_used[others], BLOCK - int(np.count_nonzero(chosen)))] = True
            yield search.optimise(iterate, np.flatnonzero(chosen), goal)
