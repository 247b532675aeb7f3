"""The training examples, and the parameters that are settled by looking at them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rhulsv.arrays import Array, Matrix
from rhulsv.data.copies import copies_among
from rhulsv.data.folds import in_time, k_fold
from rhulsv.data.labels import balanced_factors, class_codes, label_text, positive_class
from rhulsv.data.layout import GAP_CATEGORY, Layout
from rhulsv.data.matrix import variance
from rhulsv.errors import InputError
from rhulsv.kernels.kernel import Kernel
from rhulsv.models.steps.learned import LearnedScaling
from rhulsv.models.steps.scaling import Scaling
from rhulsv.models.steps.step import Step
from rhulsv.parameters import rules
from rhulsv.parameters.schema import SETTINGS, USUAL, Parameters
from rhulsv.training.structures import candidates

if TYPE_CHECKING:  # it needs numba, which the scoring of a saved machine does not wait for
    from rhulsv.kernels.held import Subset

USUAL_C = 1.0
USUAL_NU = 0.5  # with a small nu the scores are flat among the normal rows, and a threshold on them is unsure
EPSILON_SHARE = 0.1  # of the targets' standard deviation
TARGET_STRATA = 10
SHIFT_QUANTILE = 0.1  # of the positive targets
PROBED_ROWS = 64
ALIKE = 1e-10  # kernel values this near each other, relative to their size, may differ by rounding alone


@dataclass(frozen=True)
class Examples:
    """All of the caller's rows, in the caller's order. Those of weight 0 stay, but take no part in training."""

    X: Matrix
    """As the steps of `transform` leave them."""
    y: Array
    """Positions in `classes` (-1 at weight 0), or targets, or zeros for novelty detection."""
    weights: Array
    classes: Array | None
    transform: tuple[Step, ...]
    groups: Array | None = None
    """Rows with the same number here share a fold."""
    layout: Layout | None = None
    """The columns of the table that the rows came from, if they did."""
    log_shift: float | None = None
    """If this is a number, y holds log(target + log_shift) in place of the targets."""
    times: Array | None = None
    """A number for each row that rises with time, if that is known."""
    is_ordered: bool = False
    """Whether folds follow the `times`, so that they train on earlier rows and score later ones."""
    copies: int = 0
    """How many rows are copies of others, if that is why there are `groups`."""
    part: "Subset | None" = None
    """Where X lies in a set whose costly kernel values all its subsets share."""
    scaling: Scaling | None = None
    """If these rows are a sample, the plain scaling of all rows, which depends on their extremes."""

    @property
    def units(self) -> int:
        """The number of things that can be held out one by one: rows, groups or times."""
        together = self.times if self.is_ordered else self.groups
        return len(self.by_content) if together is None else len(np.unique(together[self.by_content]))

    @property
    def targets(self) -> Array:
        """The targets in their own units."""
        return self.y if self.log_shift is None else np.exp(self.y) - self.log_shift

    @property
    def class_sizes(self) -> Array | None:
        """The total weight of each class."""
        return None if self.classes is None else np.bincount(self.y.clip(0), self.weights, len(self.classes))

    @property
    def target_spread(self) -> float:
        """The standard deviation of the targets."""
        return math.sqrt(variance(self.y[:, None], self.weights))

    def costs(self, parameters: Parameters) -> Array:
        """Return each row's weight times that of its class."""
        table = parameters.class_weight
        if table is None or self.classes is None:
            return self.weights
        factors, totals = np.ones(len(self.classes)), self.class_sizes
        assert totals is not None
        if table == "balanced":
            factors = balanced_factors(totals)
        elif table:
            codes = class_codes(list(table), self.classes)
            factors[codes[codes >= 0]] = np.array(list(table.values()))[codes >= 0]
        return self.weights * factors[self.y]

    def probe(self, rows: Array, p: Parameters) -> Array:
        """Return the kernel matrix of a few of these rows."""
        rows, kernel = rows[:: 1 + len(rows) // PROBED_ROWS], Kernel.of(p)
        with np.errstate(all="ignore"):
            return kernel.between(self.X, rows, kernel.stored(self.X, rows))

    def kernel_unit(self, rows: Array, p: Parameters) -> float:
        """Return the variance of these rows in feature space, if that is below 1."""
        K = self.probe(rows, p)
        if not 0 < (largest := float(np.abs(K).max())) < math.inf:
            return 1.0
        spread = abs(float((K.diagonal() / largest).mean() - (K / largest).mean()))
        return min(largest * (spread if spread > ALIKE else 1), 1.0)

    def without(self, held: Array) -> "Examples":
        """Return these examples with the rows in a mask at weight 0."""
        return replace(self, weights=np.where(held, 0, self.weights))

    def through(self, step: Step) -> "Examples":
        """Return these examples after one more step of the transform."""
        return replace(self, X=step.apply(self.X), transform=(*self.transform, step))

    def seen_as(self, X: Matrix, layout: Layout | None) -> "Examples":
        """Return the same rows with other attributes, for a step to be fitted on."""
        return self if X is self.X and layout is self.layout else replace(self, X=X, layout=layout)

    @property
    def has_text(self) -> bool:
        return self.layout is not None and self.layout.has_text

    def on_log_scale(self) -> "Examples":
        """Return these examples with the logarithms of their targets, shifted if some are zero."""
        y = self.y[self.weights > 0]
        if y.min() < 0 or not y.any():
            raise InputError(f"A target of {y.min():g} has no logarithm. Set target_scale = plain.")
        shift = 0.0 if y.all() else float(np.quantile(y[y > 0], SHIFT_QUANTILE))
        return replace(self, y=np.log(np.maximum(self.y, y.min() / 2) + shift), log_shift=shift)

    def take(self, rows: Array, p: Parameters) -> "Examples":
        """Return a training set of only some rows, for the kernel of these parameters."""
        X = Kernel.kind_of(p).subset(self.X, rows)
        groups, times = (None if each is None else each[rows] for each in (self.groups, self.times))
        part = replace(self.part, X=X, places=self.part.places[rows]) if self.part and self.part.X is self.X else None
        return replace(self, X=X, y=self.y[rows], weights=self.weights[rows], groups=groups, times=times, part=part)

    def with_copies_grouped(self) -> "Examples":
        """Return these examples, not yet transformed, with a group for each row and its copies if there are any."""
        rows = np.flatnonzero(self.weights)
        if self.groups is not None or (found := copies_among(self.X, rows, self.y, self.classes is not None)) is None:
            return self
        return replace(self, groups=found, copies=len(rows) - len(np.unique(found[rows])))

    @cached_property
    def by_content(self) -> Array:
        """The rows of positive weight, in an order that does not depend on the caller's."""
        rows = np.flatnonzero(self.weights)
        direction = np.random.default_rng(0).random(self.X.shape[1]).astype(self.X.dtype)
        return rows[np.lexsort(((self.X @ direction)[rows], self.y[rows]))]

    @property
    def strata(self) -> Array:
        """The class of each of the rows `by_content`, or the band that its target lies in."""
        count = len(self.by_content)
        return np.arange(count) * TARGET_STRATA // count if self.classes is None else self.y[self.by_content]

    def split(self, method: Callable[..., Array], size: float, seed: int) -> Array:
        """Return each row's fold by a method of `data.folds`. Rows of weight 0 are in none."""
        rows, folds = self.by_content, np.full(len(self.y), -1)
        if self.is_ordered and self.times is not None:
            shares = np.arange(1, size + 1) / (size + 1) if method is k_fold else np.array([1 - size])
            folds[rows] = in_time(self.times[rows], shares)
        else:
            folds[rows] = method(self.strata, size, seed, None if self.groups is None else self.groups[rows])
        return folds


def leaves_C_open(p: Parameters) -> bool:
    return p.C == "tune" and SETTINGS["C"].applies(p)


def with_positive(p: Parameters, examples: Examples) -> Parameters:
    """Return the parameters with the positive class named, if a threshold is to be about it."""
    if p.threshold == "none" or examples.classes is None or examples.class_sizes is None:
        return p
    return p.trusting(positive=label_text(examples.classes[positive_class(examples.classes, examples.class_sizes, p)]))


def settled(parameters: Parameters, examples: Examples) -> Parameters:
    """Return the parameters with a number for each word that this machine needs. `tune` gets the usual value."""
    p = rules.implied(parameters)
    kernel, X = p.kernel_type, examples.X
    numbers: dict[str, Any] = {name: usual for name, usual in USUAL.items() if getattr(p, name) in ("auto", "tune")}
    if p.threshold == "tune" or (p.threshold == "auto" and p.machine == "novelty" and p.nu is None):
        numbers["threshold"] = "tune"  # it is chosen with the machine
    is_learned = isinstance(examples.transform[-1], LearnedScaling)
    if is_learned:
        numbers["scaling"] = "learned"
    if leaves_C_open(p):
        numbers["C"] = USUAL_C
    if p.nu is None and p.machine == "novelty":
        numbers["nu"] = USUAL_NU
    if isinstance(p.epsilon, str) and p.machine == "regression" and p.nu is None:
        numbers["epsilon"] = EPSILON_SHARE * examples.target_spread
    if "gamma" in kernel.parameters and isinstance(p.gamma, str):
        numbers["gamma"] = (
            kernel.usual_gamma or float(is_learned) or 1 / (X.shape[1] * variance(X, examples.weights) or 1)
        )
    if "coef0" in kernel.parameters and p.coef0 is None:
        numbers["coef0"] = float(kernel.usual_coef0)
    if kernel.uses_length_scales:
        if p.length_scales is None:
            numbers["length_scales"] = (math.sqrt(X.shape[1] * variance(X, examples.weights) / 2) or 1.0,)
        elif len(p.length_scales) not in (1, X.shape[1]):
            numbers["length_scales"] = _with_gap_categories(p.length_scales, examples)
    return p.trusting(**numbers, **candidates(p, X)[0])


def _with_gap_categories(scales: tuple[float, ...], examples: Examples) -> tuple[float, ...]:
    """Complete length scales that leave out the categories of gaps, as parameter files of format 1 do."""
    names, count = examples.layout.attribute_names if examples.layout else [], examples.X.shape[1]
    places = np.cumsum([not name.endswith(f"={GAP_CATEGORY}") for name in names]) - 1
    if len(names) != count or places[-1] != len(scales) - 1:
        raise InputError(
            f"There are {len(scales)} length scales for {count} attributes. "
            "Give one for each attribute, or one for all."
        )
    return tuple(scales[place] for place in places)
