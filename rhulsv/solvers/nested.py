"""The `auto` decomposer: nested working sets.

Updating every residual is the dear part of a round, so it is done seldom. The *active* variables, those that are free
or on the wrong side of the margin or near it, are first solved on their own, by this same method. When most
variables are active, a round solves one block of them.
"""

from collections.abc import Iterator

import numpy as np

from rhulsv.arrays import Array
from rhulsv.solvers.qp import Iterate
from rhulsv.solvers.search import Patience, Search, current_violation, everything
from rhulsv.solvers.selection import free, least, most_violating, trespass

SMALLEST_BLOCK, LARGEST_BLOCK = 256, 1536  # the larger still fits the last-level cache
WHOLE_COST = 1e6  # nanoseconds of kernel values; up to this, one block is cheaper than the rounds that would avoid it
SAMPLE, SAMPLE_TOLERANCE = 0.25, 0.3  # a cold start begins with a rough solution for this share of the variables
REDUCTION = 0.1  # of the violation in a round. Solving a subset further is undone by the variables outside it
FINAL = 0.9  # of the tolerance, which leaves room for rounding
MOSTLY_ACTIVE = 0.6
PER_VIOLATOR, PER_FREE = 1.5, 0.4  # active variables at a bound: the spare ones would violate once the others move


def nested(iterate: Iterate, tolerance: float, search: Search) -> Iterator[float]:
    size, last_chosen, subset = iterate.size, None, everything(iterate)
    while size <= SMALLEST_BLOCK or (size**2 * iterate.gram.source.cost < WHOLE_COST and size <= _block(size, search)):
        yield search.optimise(iterate, subset, FINAL * tolerance)
    random = np.random.default_rng(0)
    # Where columns are kept, a round costs little and a column much, so the support grows from the worst violators.
    frugal = iterate.gram.keeps_columns
    if not frugal and not iterate.x.any():
        subset = np.sort(random.choice(size, int(SAMPLE * size), replace=False))
        yield _solve(iterate, subset, SAMPLE_TOLERANCE * current_violation(iterate) / 2, search)
    while True:
        goal = max(FINAL * tolerance, REDUCTION * current_violation(iterate))
        is_free = free(iterate)
        frees, bounded = int(np.count_nonzero(is_free)), np.flatnonzero(~is_free)
        wrong = trespass(iterate, None if frees else subset)[bounded]
        violators, block = bounded[wrong > tolerance / 2], _block(frees, search)
        wanted = max(SMALLEST_BLOCK, int(PER_VIOLATOR * len(violators) + PER_FREE * frees))
        if frugal:
            wanted = min(wanted, max(SMALLEST_BLOCK, int(np.count_nonzero(iterate.x))))
        if frees + wanted <= max(block, MOSTLY_ACTIVE * size):
            balanced = wanted if frugal else max(SMALLEST_BLOCK // 2, len(violators))
            chosen = is_free | most_violating(iterate, balanced, ~is_free)
            chosen[least(bounded, -wrong, 0 if frugal else wanted)] = True
            subset = np.flatnonzero(chosen)
            small = len(subset) <= block + SMALLEST_BLOCK
            yield search.optimise(iterate, subset, goal) if small else _solve(iterate, subset, goal, search)
            continue
        if frees < block // 2 < len(violators):
            chosen = _spread(iterate, violators, block - frees, random)
        else:
            chosen = most_violating(iterate, block // 2)
        # Free variables fill the block. Those that were chosen last are the likeliest to have to move again.
        last_chosen = np.where(chosen, search.blocks, 0 if last_chosen is None else last_chosen)
        others = np.flatnonzero(is_free & ~chosen)
        chosen[least(others, -last_chosen[others], max(block - int(np.count_nonzero(chosen)), 0))] = True
        subset = np.flatnonzero(chosen)
        yield search.optimise(iterate, subset, goal)


def _solve(iterate: Iterate, subset: Array, goal: float, search: Search) -> float:
    part, patience = iterate.restrict(subset), Patience()
    rounds, violation = nested(part, goal, search), current_violation(part)
    while violation > goal and not search.interrupted(part):
        gain, violation = next(rounds), current_violation(part)
        if patience.runs_out(part, gain, violation):
            break
    return iterate.move(subset, part.x)


def _block(frees: int, search: Search) -> int:
    """The size of a block. Any optimizer but SMO takes cubic time, so it gets little more than the free variables."""
    if search.parameters.optimizer == "smo" and not search.crawling:
        return LARGEST_BLOCK
    return min(max(2 * frees, 2 * SMALLEST_BLOCK), LARGEST_BLOCK)


def _spread(iterate: Iterate, violators: Array, count: int, random: np.random.Generator) -> Array:
    """A mask of random violators, half rising and half falling.

    Where most will end at their other bound, the worst ones all pull the same way, and few could move together.
    """
    chosen, rising = most_violating(iterate, 8), iterate.x[violators] < iterate.constraints.upper[violators]
    for side in (violators[rising], violators[~rising]):
        chosen[least(side, random.random(len(side)), count // 2)] = True
    return chosen
