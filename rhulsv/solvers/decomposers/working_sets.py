"""What each round of the `auto` decomposer solves for, and in which of the ways that `nested` lists."""

import math
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from rhulsv.arrays import LINE, Array
from rhulsv.runtime.hardware import MANY_VALUES, WORTH_A_CORE
from rhulsv.solvers.blocks import BlockSolver
from rhulsv.solvers.decomposers.selection import least, most_violating, violations
from rhulsv.solvers.iterate import Iterate

SMALL_BLOCK, LARGE_BLOCK = 200, 1536  # the larger still fits the last-level cache
REDUCTION = 0.1  # of the violation in a round. Solving a subset further is undone by the variables outside it
FEW_VIOLATORS, DEEP_REDUCTION = 0.5, 0.01  # with so few for each free variable, little will be undone
MOSTLY, MOSTLY_IF_KEPT = 0.6, 0.3  # of the variables. A part with a cache of its own must be smaller to repay that
PER_VIOLATOR, PER_FREE = 1.5, 0.4  # active variables at a bound: the spare ones would violate once the others move
KEPT_GROWTH = 3  # the most that join for each support vector, where their columns are cached
NEIGHBOURHOODS = 12  # in one block: the worst violators whose neighbours join them
STAYING, MOST_GROWTH = 0.7, 5  # the share of the violators that become support vectors, and the most that those grow

MANY_FREE = 900  # variables, which small blocks would have to visit again and again
FREE_SHARE = 0.3  # of a core. With fewer, most of its values would be read once or never
CORE_PER_VIOLATOR, CORE_PER_FREE = 1.0, 0.15  # there are fewer spare ones, since a core costs its size squared
CORE_FEW_VIOLATORS = 0.2  # for each free variable; the core is then solved to the end
TURN_REDUCTION = 0.25  # in a core that has room for only some of the free variables
WHOLE, WHOLE_IF_HELD = 0.75, 0.5  # of the variables. A core of more gains nothing over the whole matrix


class Way(Enum):
    BLOCK = auto()
    PART = auto()
    CORE = auto()


class Choice(NamedTuple):
    variables: Array
    reduction: float
    """The share of the violation that the round may leave."""
    way: Way


class Standing(NamedTuple):
    """Where the variables stand at the start of a round."""

    is_free: Array
    violators: Array
    """A mask of those at a bound that want to leave it."""
    each: Array
    """Each variable's own KKT violation."""
    frees: int
    violating: int
    support: int

    def joining(self, per_violator: float, per_free: float) -> int:
        """Count the variables at a bound that become active."""
        return max(int(per_violator * self.violating + per_free * self.frees), SMALL_BLOCK)


def working_sets(
    iterate: Iterate, tolerance: float, solver: BlockSolver, last: Array, random: np.random.Generator
) -> Iterator[Choice]:
    """Choose for one round after another. `last` lists the variables that have just been solved for.

    The first violators, which are those of a random sample or a warm start, foretell the support. Later ones can be
    far more, since a machine of the worst violators alone is a poor one.
    """
    foretold = math.inf
    while True:
        now = _standing(iterate, tolerance, last)
        if now.support:
            foretold = min(foretold, now.support + STAYING * now.violating, MOST_GROWTH * now.support)
        likely = max(foretold, now.support) if now.support else 0
        iterate.gram.expect(likely)
        choice = _with_core(iterate, now, likely, solver) or _without_core(iterate, now, solver, random)
        last = choice.variables
        yield choice


def _standing(iterate: Iterate, tolerance: float, last: Array) -> Standing:
    is_free = iterate.constraints.is_free(iterate.x)
    each = violations(iterate, None if is_free.any() else last)  # with none free, the last ones place the margin
    violators = ~is_free & (each > tolerance / 2)
    counts = (int(np.count_nonzero(mask)) for mask in (is_free, violators, iterate.x))
    return Standing(is_free, violators, each, *counts)


def _with_core(iterate: Iterate, now: Standing, likely: float, solver: BlockSolver) -> Choice | None:
    """Choose a core or the whole problem, if many variables will be free and their matrix can be held."""
    gram, budget = iterate.gram, solver.budget
    joining = min(now.joining(CORE_PER_VIOLATOR, CORE_PER_FREE), MOST_GROWTH * now.support)
    many_free = likely * now.frees > now.support * max(MANY_FREE, FREE_SHARE * (now.frees + joining))
    if not (many_free and gram.source.cost > WORTH_A_CORE and solver.steps_quickly):
        return None
    if not gram.keeps_columns:  # cheap values do not repay a large store that is mostly for variables at a bound
        joining = min(joining, max(math.isqrt(MANY_VALUES) - now.frees, now.frees // 2))
    active = max(likely * now.frees / now.support, now.frees + joining)
    if not iterate.constraints.equalities and active > min(math.isqrt(MANY_VALUES), gram.core_capacity / 2):
        return None  # with no free bias, SMO works on copies of the matrix
    if active > (WHOLE_IF_HELD if gram.is_held else WHOLE) * gram.size and budget.can_afford(gram.size, gram):
        gram.hold()
        if gram.is_held and iterate.size == gram.size:  # regression has two variables for each example
            return Choice(iterate.everything, DEEP_REDUCTION, Way.BLOCK)
    reduction = 0 if now.violating < CORE_FEW_VIOLATORS * now.frees else REDUCTION
    if (room := gram.core_capacity - now.frees - 2 * SMALL_BLOCK) >= min(joining, CORE_PER_FREE * now.frees):
        subset = _active(iterate, now, min(joining, room))
    elif gram.keeps_columns and (count := gram.core_capacity // LINE * LINE) > LARGE_BLOCK:
        is_worst = most_violating(iterate, NEIGHBOURHOODS)  # whose presence makes sure of progress
        subset = np.sort(least(iterate.everything, np.where(is_worst, -math.inf, -now.each), count))
        reduction = TURN_REDUCTION
    else:
        return None
    if len(subset) > gram.core_capacity or not budget.can_afford(len(subset), gram):
        return None
    return Choice(subset, reduction, Way.CORE)


def _without_core(iterate: Iterate, now: Standing, solver: BlockSolver, random: np.random.Generator) -> Choice:
    """Choose the active variables if they are a minority, or else one block of them."""
    block_size, joining, reduction = block_size_for(now.frees, solver), now.joining(PER_VIOLATOR, PER_FREE), REDUCTION
    if keeps := iterate.gram.keeps_columns:  # a new column costs more than a round
        joining = min(joining, max(KEPT_GROWTH * now.support, SMALL_BLOCK))
    if now.frees + joining <= max(block_size, (MOSTLY_IF_KEPT if keeps else MOSTLY) * iterate.size):
        subset = _active(iterate, now, joining)
        if now.violating < FEW_VIOLATORS * now.frees:
            reduction = DEEP_REDUCTION
    elif now.frees < block_size / 2 < now.violating:
        subset = _random_block(iterate, now, block_size - now.frees, random)
    else:
        subset = _local_block(iterate, now.is_free | now.violators, now.each, block_size)
    is_block = len(subset) <= block_size + 2 * SMALL_BLOCK or len(subset) == iterate.size
    return Choice(subset, reduction, Way.BLOCK if is_block else Way.PART)


def block_size_for(frees: int, solver: BlockSolver) -> int:
    """Size a block. Any optimizer but SMO takes cubic time, so it gets little more than the free variables."""
    if solver.steps_quickly:
        return LARGE_BLOCK
    return min(max(2 * frees, 2 * SMALL_BLOCK), LARGE_BLOCK)


def _active(iterate: Iterate, now: Standing, joining: int) -> Array:
    """Choose the active variables. Violators on one side need partners on the other, so both sides have a share."""
    is_free = now.is_free
    if iterate.gram.keeps_columns or joining < now.violating:
        return _rounded_up(is_free | most_violating(iterate, joining, ~is_free))
    chosen = is_free | most_violating(iterate, max(SMALL_BLOCK // 2, now.violating), ~is_free)
    chosen[least(np.flatnonzero(~is_free), -now.each[~is_free], joining)] = True
    return _rounded_up(chosen)


def _random_block(iterate: Iterate, now: Standing, count: int, random: np.random.Generator) -> Array:
    """Choose the free variables and a random sample of the violators.

    Where most violators will go to their other bound, the worst are all alike, and few of them could move together.
    """
    chosen, rising = now.is_free | most_violating(iterate, NEIGHBOURHOODS), iterate.x < iterate.constraints.upper
    for side in (np.flatnonzero(now.violators & rising), np.flatnonzero(now.violators & ~rising)):
        chosen[least(side, np.asarray(random.random(len(side)), like=side), count // 2)] = True
    return _rounded_up(chosen)


def _local_block(iterate: Iterate, candidates: Array, each: Array, count: int) -> Array:
    """Choose the worst violators and the neighbours of a few. Close examples trade alphas, so they move best together.

    The block is smaller where kernel values are costly: there are many attributes then, and neighbours are less close.
    """
    qp, gram = iterate.qp, iterate.gram
    worst, count = (count // 3, count // 3) if gram.keeps_columns else (SMALL_BLOCK, count)
    chosen = most_violating(iterate, worst)
    centres = np.unique(qp.examples_of(least(iterate.everything, -each, NEIGHBOURHOODS)))
    closeness = qp.by_variable(gram.expand(centres, np.ones_like(centres, float)))
    chosen[least(np.flatnonzero(candidates), -closeness[candidates], count)] = True
    return _rounded_up(chosen)


def _rounded_up(chosen: Array) -> Array:
    """List the variables in a mask, with a few more so that each row of their block begins on a cache line."""
    count = int(np.count_nonzero(chosen))
    chosen[np.flatnonzero(~chosen[: count + LINE])[: -count % LINE]] = True
    return np.flatnonzero(chosen)
