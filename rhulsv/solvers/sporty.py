"""Sporty chunking: the chunk keeps the support vectors, drops the rest, and takes in the worst violators each round."""

from collections.abc import Iterator

import numpy as np

from rhulsv.solvers.capacity import largest_block
from rhulsv.solvers.iterate import Iterate
from rhulsv.solvers.search import Search
from rhulsv.solvers.selection import most_violating, top_up


def sporty(iterate: Iterate, tolerance: float, search: Search) -> Iterator[float]:
    """Ends when a round gains less than `objective_tolerance`."""
    p = search.parameters
    largest = largest_block(p, iterate.gram.memory)
    while True:
        support = iterate.x != 0
        chunk = support | most_violating(iterate, p.chunk_size, ~support)
        if np.count_nonzero(chunk) > largest:
            # The support vectors that are furthest from wanting to move keep their alphas, but sit this round out.
            chunk = most_violating(iterate, min(p.chunk_size, largest // 2))
            top_up(iterate, chunk, support, largest)
        gain = search.optimise(iterate, np.flatnonzero(chunk), tolerance)
        yield gain
        if gain <= p.objective_tolerance:
            return
