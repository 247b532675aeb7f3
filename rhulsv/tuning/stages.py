"""The growing subsamples that a search works on."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rhulsv.arrays import Array, is_sparse
from rhulsv.data.folds import USUAL_FOLDS, k_fold, spread_order
from rhulsv.data.labels import find_class
from rhulsv.parameters.schema import Parameters
from rhulsv.training.cross_validation import Fold, folds_of
from rhulsv.training.examples import Examples

GROWTH = 4
FIRST_ROWS = 400  # the first stage trains on between one and GROWTH times this many
CHEAP_ROWS = 4000  # the last stage trains on this many, or on a share of a larger set that costs about one final fit
CHEAP_WORK = 1e10  # rows x support vectors x cost: under this, one more stage trains on all rows that it can
FEW_SUPPORT_VECTORS = 0.02
FORMULA_COST, SPARSE_COST = 16, 4
ENOUGH_SCORED = 3000  # with more held-out rows than this, fewer folds will do
MOST_SCORED = 5  # times the rows trained on, and likewise times ENOUGH_SCORED
MOST_CLASSES = 10  # each pair of classes is a problem of its own, so some classes stand for all
MOST_FITS = 100  # of pairs, for one point
FEWEST_ROWS = 10


@dataclass(frozen=True)
class Stage:
    """A subsample with its folds. An optional one is searched only if it proves cheap."""

    examples: Examples
    folds: list[Fold]
    taken: Array
    """The number that each of its rows has in the whole training set."""
    whole: list[Fold]
    """The folds of the whole training set that its own were cut from."""
    optional: bool = False

    def only(self, number: int) -> "Stage":
        """Return the stage with only one of its folds."""
        return replace(self, folds=[self.folds[number]], whole=[self.whole[number]])

    def on_fewer(self, size: int) -> "Stage":
        """Return the stage with the same rows scored, and only so many trained on."""
        fewer = [fold._replace(marks=fold.marks & (fold.marks.cumsum() <= size)) for fold in self.folds]
        return replace(self, folds=fewer)

    def seen_as(self, whole: Examples) -> "Stage":
        """Return the stage with its rows taken from another transform of the whole training set."""
        own = replace(self.examples, X=whole.X[self.taken], transform=whole.transform)
        if whole.log_shift is not None:
            own = replace(own, y=whole.y[self.taken], log_shift=whole.log_shift)
        return replace(self, examples=own)

    def is_affordable(self, share_of_support_vectors: float) -> bool:
        work = self.rows**2 * share_of_support_vectors * len(self.folds) * _cost(self.examples)
        return not self.optional or work <= CHEAP_WORK

    @property
    def rows(self) -> int:
        """The number of rows that are trained on at a time."""
        return int(np.count_nonzero(~self.folds[0].left_out))


def can_split(examples: Examples) -> bool:
    """Tell whether held-out rows can say anything: there are enough, and two classes that a fold cannot take whole."""
    rows = examples.by_content
    if len(rows) < FEWEST_ROWS or examples.units < 2:
        return False
    if examples.classes is None:
        return bool(np.ptp(examples.y[rows]) > 0)
    return int(np.sum(np.bincount(examples.y[rows]) > 1)) > 1


def stages_of(examples: Examples, p: Parameters) -> list[Stage]:
    """Return the subsamples of a search, from the smallest up."""
    examples, order, folds = _dealt(examples, p)
    pairs = 1 if examples.classes is None else math.comb(len(examples.classes), 2)
    wanted = ENOUGH_SCORED if pairs * USUAL_FOLDS <= MOST_FITS else ENOUGH_SCORED / GROWTH
    count = min(math.ceil(wanted * USUAL_FOLDS / len(order)), folds.max() + 1)
    sizes = [max(len(order) // GROWTH, min(len(order), CHEAP_ROWS))]
    while sizes[0] >= GROWTH * FIRST_ROWS:
        sizes.insert(0, sizes[0] // GROWTH)
    stages = [_stage(examples, order, folds, count, size, p) for size in sizes]
    whole = int(np.count_nonzero(folds[order]))
    if whole > 1.5 * sizes[-1] and whole**2 * FEW_SUPPORT_VECTORS * _cost(examples) <= CHEAP_WORK:
        stages.append(replace(_stage(examples, order, folds, count, whole, p), optional=True))
    return stages


def largest_stage(examples: Examples, p: Parameters) -> Stage:
    """Return one fold, which trains on all the rows that it can."""
    examples, order, folds = _dealt(examples, p)
    return _stage(examples, order, folds, 1, len(order), p)


def _dealt(examples: Examples, p: Parameters) -> tuple[Examples, Array, Array]:
    """Return the examples that a search uses, the order in which they join its stages, and each one's fold."""
    examples = _with_few_classes(examples, p)
    order = examples.by_content[spread_order(examples.strata, p.seed)]
    return examples, order, examples.split(k_fold, USUAL_FOLDS, p.seed)


def _cost(examples: Examples) -> float:
    """Return the cost of a kernel value, counted in attributes."""
    X = examples.X
    return FORMULA_COST + (SPARSE_COST * X.nnz / X.shape[0] if is_sparse(X) else X.shape[1])


def _stage(examples: Examples, order: Array, folds: Array, count: int, size: int, p: Parameters) -> Stage:
    most = MOST_SCORED * min(size, ENOUGH_SCORED) // count
    whole = folds_of(folds, examples.is_ordered)[:count]
    trained = [order[~fold.leaves_out(order)][:size] for fold in whole]
    scored = [order[folds[order] == fold][:most] for fold in range(count)]
    rows = order[np.isin(order, np.concatenate(trained + scored))]
    own_folds = [
        Fold(np.isin(rows, own), False, np.flatnonzero(np.isin(rows, held)))
        for own, held in zip(trained, scored, strict=True)
    ]
    return Stage(examples.take(rows, p), own_folds, rows, whole)


def _with_few_classes(examples: Examples, p: Parameters) -> Examples:
    """Keep some classes at random, the larger the likelier, but always the one that the score is about."""
    classes, sizes = examples.classes, examples.class_sizes
    if classes is None or sizes is None or len(classes) <= MOST_CLASSES or p.multiclass_method != 1:
        return examples
    delays = np.random.default_rng(p.seed).exponential(size=len(sizes)) / np.maximum(sizes, sizes.max() / 1e9)
    if p.positive is not None:
        delays[find_class(p.positive, classes)] = 0
    chosen = np.sort(np.argsort(delays)[:MOST_CLASSES])
    codes = np.full(len(classes) + 1, -1)
    codes[chosen] = np.arange(MOST_CLASSES)
    y = codes[examples.y]
    return replace(examples, y=y, classes=classes[chosen], weights=np.where(y < 0, 0, examples.weights))
