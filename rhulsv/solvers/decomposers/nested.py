"""The `auto` decomposer: nested working sets.

Updating every residual is the expensive part of a round, so it is done seldom. The *active* variables are those that
are free, or on the wrong side of the margin, or near it. A problem is solved in one of four ways:

1. A small one is a single block.
2. Where thousands of variables will be free, the active ones are a *core*, whose matrix is held from round to round.
   It is one large block, since SMO reads far fewer values when it may choose among them all.
3. Where a minority of the variables are active, they are solved on their own by this same method, and only then are
   the others' residuals updated. This is shrinking, applied recursively.
4. Where most are active, a round solves one block of them.

A cold start first solves a random sample of the variables roughly, which places the margin and foretells the support.

T. Joachims, "Making large-scale SVM learning practical", in Advances in Kernel Methods, MIT Press, 1999.
"""

from collections.abc import Generator

import numpy as np

from rhulsv.arrays import Array
from rhulsv.runtime.hardware import ROUNDS_COST
from rhulsv.solvers.blocks import BlockSolver
from rhulsv.solvers.budget import StallDetector
from rhulsv.solvers.decomposers.working_sets import SMALL_BLOCK, Way, block_size_for, working_sets
from rhulsv.solvers.iterate import Iterate
from rhulsv.solvers.progress import Watch

SAMPLE, SAMPLE_IF_KEPT = 0.25, 0.15  # of the variables; a cache would keep columns that only the sample needs
SAMPLE_REDUCTION = 0.15  # of the violation
THINNING = 0.7  # the share of support vectors in the whole problem, against that in its sample
FINAL = 0.9  # of the tolerance, which leaves room for rounding
FINAL_BLOCK = 0.55  # a block that stopped at the very goal would drift back over it when the next one moves


def rounds(
    iterate: Iterate, tolerance: float, solver: BlockSolver, watch: Watch | None
) -> Generator[float, None, None]:
    """Improve the iterate a round at a time. `watch` hears of each round of a nested problem."""
    size, subset, gram = iterate.size, iterate.everything, iterate.gram
    while size <= SMALL_BLOCK or (size**2 * gram.source.cost < ROUNDS_COST and size <= block_size_for(size, solver)):
        yield solver.solve(iterate, subset, FINAL * tolerance)
    random = np.random.default_rng(0)
    if not iterate.x.any():
        count, goal = (SAMPLE_IF_KEPT if gram.keeps_columns else SAMPLE) * size, SAMPLE_REDUCTION * iterate.violation
        subset = np.asarray(np.sort(random.choice(size, int(count), replace=False)), like=subset)
        sample = _solved(iterate, subset, iterate.restrict(subset), goal, solver, watch)
        gram.expect(THINNING * size / count * np.count_nonzero(sample.x))
        yield iterate.move(subset, sample.x, sample)
    for chosen, reduction, way in working_sets(iterate, tolerance, solver, subset, random):
        is_partial_block = way is Way.BLOCK and len(chosen) < size
        goal = max((FINAL_BLOCK if is_partial_block else FINAL) * tolerance, reduction * iterate.violation)
        if way is Way.BLOCK:
            yield solver.solve(iterate, chosen, goal)
        else:
            chosen, part = iterate.restrict_to_core(chosen) if way is Way.CORE else (chosen, iterate.restrict(chosen))
            yield iterate.move(chosen, _solved(iterate, chosen, part, goal, solver, watch).x, part)


def _solved(
    iterate: Iterate, subset: Array, part: Iterate, goal: float, solver: BlockSolver, watch: Watch | None
) -> Iterate:
    """Solve the part of the problem in some variables, and return it without its kernel values."""
    detector, budget = StallDetector(), solver.budget

    def watch_part(gained: int) -> None:
        if watch:
            watch(gained + int(np.count_nonzero(part.x)) - int(np.count_nonzero(iterate.x[subset])))

    inner, deferred = rounds(part, goal, solver, watch_part), budget.deferred_values
    budget.outer_rows += iterate.gram.size
    while part.violation > goal and not solver.must_stop(part):
        gain = next(inner)
        budget.deferred_values = deferred + budget.outer_rows * int(np.count_nonzero(part.x != iterate.x[subset]))
        watch_part(0)
        if detector.has_stalled(part, gain):
            break
    budget.outer_rows, budget.deferred_values = budget.outer_rows - iterate.gram.size, deferred
    inner.close()
    del part.gram  # its cache is freed before the iterate's grows
    return part
