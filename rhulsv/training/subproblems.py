"""The binary subproblems of a machine: which examples each decision function is trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.labels import label_text
from rhulsv.errors import InputError
from rhulsv.models import voting
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.hardware import SMALL_ROWS
from rhulsv.training import formulations
from rhulsv.training.engines import uses_linear_solvers
from rhulsv.training.examples import USUAL_C, Examples
from rhulsv.training.formulations import Formulation
from rhulsv.training.landmarks import is_restricted

TINY_SUBPROBLEM = 250  # rows; a smaller one is mostly Python, in which threads only take turns
MANY_SMALL_CLASSES, SMALL_CLASS = 12, 125  # classes and their rows, whose pairs would be mostly Python one by one


@dataclass(frozen=True)
class Subproblem:
    """The examples of one decision function, and the classes on its two sides."""

    rows: Array
    """The kernel solvers get them in a seeded random order, so that ties favour no stretch of a sorted file."""
    positive: int | None = None
    negative: int | None = None
    """None stands for all the other classes."""

    def formulation(self, examples: Examples, costs: Array, parameters: Parameters) -> Formulation:
        """Return the QP of this subproblem, given every example's cost."""
        y, weights = examples.y[self.rows], costs[self.rows]
        if parameters.machine == "novelty":
            return formulations.novelty(weights, parameters, examples.kernel_unit(self.rows, parameters))
        if parameters.machine == "regression":
            return formulations.regression(y, weights, parameters)
        if parameters.nu is not None and parameters.nu > (largest := self.largest_nu(examples, costs)):
            # Only in a fold, whose classes are a little less even than those of the whole set, or which lacks one.
            parameters = parameters.trusting(nu=largest or None, C=USUAL_C)
        if parameters.is_crammer_singer and self.negative is not None:
            # Two classes' weights are opposite, so their penalty is half that of their difference.
            parameters = parameters.trusting(regularization=parameters.regularization / 2)
        unit = 1.0 if parameters.nu is None else examples.kernel_unit(self.rows, parameters)
        return formulations.classification(np.where(y == self.positive, 1.0, -1.0), weights, parameters, unit)

    def largest_nu(self, examples: Examples, costs: Array) -> float:
        """Return the largest nu for which the subproblem is feasible."""
        negatives, positives = np.bincount(examples.y[self.rows] == self.positive, costs[self.rows], 2)
        return float(2 * min(negatives, positives) / (negatives + positives))

    def has_both_sides(self, y: Array) -> bool:
        """Tell whether rows with these labels are enough to train on."""
        return len(y) > 0 and (self.positive is None or 0 < int(np.sum(y == self.positive)) < len(y))

    def name(self, classes: Array | None) -> tuple[Any, ...]:
        """Return a key that is the same for the same function, whatever other classes there are."""
        return tuple(
            code if code is None or classes is None else classes[code] for code in (self.positive, self.negative)
        )

    def title(self, classes: Array) -> str:
        other = "the rest" if self.negative is None else f"class {label_text(classes[self.negative])}"
        return f"class {label_text(classes[self.positive])} against {other}"


class Pairs(Sequence[Subproblem]):
    """The subproblems of each pair of classes. Each is made when it is asked for, since there may be millions."""

    def __init__(self, rows: Array, codes: Array, classes: int) -> None:
        self._rows, self._codes = rows, voting.pairs(classes)
        self._places = np.split(np.argsort(codes, kind="stable"), np.bincount(codes, minlength=classes).cumsum()[:-1])

    @property
    def members(self) -> list[Array]:
        """The rows of each class, in order."""
        return [np.sort(self._rows[places]) for places in self._places]

    def __len__(self) -> int:
        return len(self._codes[0])

    def __getitem__(self, number: Any) -> Any:
        first, second = int(self._codes[0][number]), int(self._codes[1][number])
        places = np.sort(np.concatenate([self._places[first], self._places[second]]))
        return Subproblem(self._rows[places], second, first)


def divide(examples: Examples, parameters: Parameters) -> Sequence[Subproblem]:
    """Return the subproblems in the order of `Machine.scores`. Rows of weight 0 are left out."""
    rows = np.flatnonzero(examples.weights > 0)
    # The linear solvers are faster on rows in the order of memory.
    if not (uses_linear_solvers(parameters) or is_restricted(parameters, examples)):
        rows = rows[(_small_order if len(rows) <= SMALL_ROWS else _order)(parameters.seed, len(rows))]
    if examples.classes is None:
        return [Subproblem(rows)]
    count, codes = len(examples.classes), examples.y[rows]
    if count > 2 and parameters.multiclass_method != 1:
        return [Subproblem(rows, positive) for positive in range(count)]
    pairs = Pairs(rows, codes, count)
    are_many_and_small = count >= MANY_SMALL_CLASSES and len(rows) <= SMALL_CLASS * count
    return pairs if count >= voting.MANY_CLASSES or are_many_and_small else list(pairs)


def _order(seed: int, count: int) -> Array:
    return np.random.default_rng(seed).permutation(count)


_small_order = lru_cache(32)(_order)  # seeding a generator takes a twentieth of a small fit


def most_rows(subproblems: Sequence[Subproblem]) -> int:
    """Return the size of the largest subproblem."""
    if isinstance(subproblems, Pairs):
        return sum(sorted(map(len, subproblems.members))[-2:])
    return max(len(each.rows) for each in subproblems)


def are_tiny(subproblems: Sequence[Subproblem]) -> bool:
    """Tell whether the subproblems are too small to be worth handing to threads."""
    return sum(len(each.rows) for each in subproblems) < TINY_SUBPROBLEM * len(subproblems)


def check_nu(subproblems: Sequence[Subproblem], examples: Examples, parameters: Parameters) -> None:
    """Refuse a nu that is infeasible for some pair of classes."""
    if (nu := parameters.nu) is None or examples.classes is None:
        return
    costs = examples.costs(parameters)
    limits = [each.largest_nu(examples, costs) for each in subproblems]
    if nu > min(limits) * (1 + 1e-12):
        worst = subproblems[int(np.argmin(limits))].title(examples.classes)
        raise InputError(
            f"nu = {nu:g} is infeasible for {worst}, whose sizes differ too "
            f"much. The largest feasible nu is {min(limits):.6g}. Lower nu, or set class_weight = balanced."
        )
