"""Climbing the leave-one-out evidence on small random batches of rows, in a time that hardly depends on their number.

The best single setting of a thousand unknowns would fit the noise of a small table. So each has a mean and a variance,
every step draws a setting from those, and the climb is on the variational bound (Titsias and Lazaro-Gredilla, Doubly
Stochastic Variational Bayes for Non-Conjugate Inference, 2014). What the labels do not demand then stays at its prior.
"""

import math
from typing import Any

import numpy as np

from rhulsv.arrays import Array
from rhulsv.models.steps.learning import likelihood, restricted
from rhulsv.models.steps.learning.views import PRIORS, Batch, Prior, View
from rhulsv.models.steps.robust import RobustScaling
from rhulsv.models.steps.step import TrainingSet
from rhulsv.models.steps.warps import PIECES, Cuts, pieces_of
from rhulsv.parameters.kernels import views_of
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.resources import Resources, serial_blas

STEPS = 80
PLENTY = 25_000  # rows, beyond which the scales for landmarks are learnt under such a machine
TELLING = 5  # rows, for each that is not of the largest class
LEAST_BATCH, BATCH_GROWTH, MOST_BATCH = 250, 7.5, 640  # rows; between the limits, so many times the root of all rows
RATE, MOMENTUM, MEMORY = 0.12, 0.8, 0.95  # Adam's. The rate falls to nothing over the second half
FIRST_DOUBT, DOUBT_RATE = 0.25, 0.1  # an unknown's first deviation at the most, and the step of its logarithm
BATCH_WORK = 2.5e7  # attributes x rows squared, beyond which a batch does not grow
MOST_CELLS = 2**23  # a random part of a larger table serves as well
MOST_CLASSES = 25  # in one batch
HARD_ROWS = 3.0  # how much likelier a row of typical error is to be drawn than one that is plainly right
FIRST_NOISE, LEAST_NOISE = 0.2, 1e-4  # against the kernel's variance; float32 could not invert with less
NOISE = {"targets": Prior(5.0, 1.0, False), "classes": Prior(1.5, 1.0, False)}
SHARPNESS, FIRST_SHARPNESS, OFFSET = Prior(1.0, 0.5, False), 2.0, Prior(2.0, 1.0, False)  # of the log odds


def learn(examples: TrainingSet, p: Parameters, resources: Resources) -> dict[str, Any]:
    """Return the fields of the `LearnedScaling` for some examples, as far as the time allows.

    For landmarks on many rows, the process finds only the broad shapes, and a second climb finds the rest.
    """
    goes_on = _teaches_detail(examples, p)
    process = _Process(examples, p, restricted.PIECES if goes_on else PIECES)
    climbs = [(process.gradient, restricted.BROAD if goes_on else PRIORS, STEPS)]
    if goes_on:
        climbs.append((process.restricted_gradient, restricted.FINE, restricted.step_count(examples.X.shape[1])))
    unknowns, done, total = process.start, 0, sum(steps for _, _, steps in climbs)
    with serial_blas():
        for gradient, groups, steps in climbs:
            posterior = _Posterior(unknowns, process.priors(groups, is_shared_open=not done))
            for step in range(steps):
                if resources.seconds_left <= 0:
                    break
                resources.progress("Learning the columns' scales", (done + step) / total)
                posterior.climb(gradient(posterior.draw(process.random)), RATE * min(1, 2 * (1 - step / steps)))
            unknowns, done = posterior.means, done + steps
    return process.fields(unknowns)


def _teaches_detail(examples: TrainingSet, p: Parameters) -> bool:
    """Tell whether the scales go on under a machine on landmarks. Wild targets or a rare class would mislead it."""
    y = examples.y[examples.by_content]
    telling = len(y) * (p.loss == "squared") if examples.classes is None else TELLING * (len(y) - np.bincount(y).max())
    return isinstance(p.landmarks, int) and min(len(y), telling) > PLENTY


def batch_size(rows: int, attributes: int) -> int:
    """Return the rows of one step. Finer detail shows only in larger batches, and only many rows can teach it."""
    wanted = min(BATCH_GROWTH * math.sqrt(rows), math.sqrt(BATCH_WORK / attributes), MOST_BATCH)
    return min(max(round(wanted), LEAST_BATCH), rows)


class _Posterior:
    """Independent normal distributions over the unknowns."""

    def __init__(self, means: Array, priors: Array) -> None:
        self.means, (deviations, self._rates, is_uncertain, self._tails) = means, priors.T
        self._precisions, self._doubts = deviations**-2, is_uncertain * np.minimum(deviations / 2, FIRST_DOUBT)
        self._first, self._second, self._shifts, self._steps = 0.0 * means, 0.0 * means, 0.0 * means, 0

    def draw(self, random: np.random.Generator) -> Array:
        self._shifts = self._doubts * random.standard_normal(len(self.means), np.float32)
        return self.means + self._shifts

    def climb(self, gradient: Array, rate: float) -> None:
        """Take a step, given the gradient of the log likelihood at the last draw."""
        widening = gradient * self._shifts + 1 - self._doubts**2 * self._precisions
        self._doubts *= np.exp(DOUBT_RATE * widening / np.sqrt(1 + widening**2))
        pulls = self.means * self._precisions
        gradient, self._steps = gradient - pulls / (1 + self._tails * self.means * pulls), self._steps + 1
        self._first += (1 - MOMENTUM) * (gradient - self._first)
        self._second += (1 - MEMORY) * (gradient**2 - self._second)
        size = np.sqrt(self._second / (1 - MEMORY**self._steps)) + 1e-8
        self.means = self.means + rate / (1 - MOMENTUM**self._steps) * self._rates * self._first / size


class _Process:
    """A Gaussian process on the sum of the views' kernels.

    Its unknowns are those of the views, the logarithms of the noise and of the log odds' sharpness, and an offset for
    each class.
    """

    def __init__(self, examples: TrainingSet, p: Parameters, count: int) -> None:
        """Each attribute is cut into `count` pieces."""
        self.random, robust, rows = np.random.default_rng(p.seed), examples.transform[-1], examples.by_content
        assert isinstance(robust, RobustScaling)
        self.batch = batch_size(len(rows), examples.X.shape[1])
        rows = rows[self.random.permutation(len(rows))[: max(MOST_CELLS // examples.X.shape[1], self.batch)]]
        X, self.y, self.groups = examples.X[rows], examples.y[rows], examples.groups
        self.groups = None if self.groups is None else self.groups[rows]
        self.weights = (examples.weights[rows] / examples.weights[rows].mean()).astype(np.float32)
        self.cuts, self.has_classes = Cuts.of(X[:: 1 + len(X) // 20_000], count), examples.classes is not None
        pieces, lengths = pieces_of(X, self.cuts.knots), np.diff(self.cuts.ends)
        fractions = (X - self.cuts.ends[:, :-1].take(pieces)) / np.where(lengths > 0, lengths, 1).take(pieces)
        self.rows = Batch((X - X.mean(axis=0)).astype(np.float32), pieces, fractions.astype(np.float32))
        self.views = [View(name, self.cuts, robust.column, X.var(axis=0).sum()) for name in views_of(p.kernel)]

        self.chances: Array = np.ones(len(X))
        self.sizes: Array = np.zeros(0)
        self.errors = np.zeros(len(X))
        self.is_seen, self.latest_errors = np.zeros(len(X), bool), [1.0]
        if self.has_classes:
            _, self.y, self.sizes = np.unique(self.y, return_inverse=True, return_counts=True)
            self.chances = self.sizes[self.y] ** -0.5  # a rare class gets more than its share of a batch
        else:
            self.y = (self.y - self.y.mean()) / (self.y.std() or 1)
        starts = [view.start(self._batch(np.arange(self.batch)), self.random) for view in self.views]
        self.start = np.concatenate([*starts, np.log([FIRST_NOISE, FIRST_SHARPNESS]), np.zeros(len(self.sizes))])
        self._cuts = np.cumsum([*map(len, starts), 1, 1])

    def priors(self, groups: dict[str, Prior], is_shared_open: bool) -> Array:
        """Return the `Prior` of each unknown as a row. Those that belong to no view may be held still."""
        own = [NOISE["classes" if self.has_classes else "targets"], SHARPNESS, *[OFFSET] * len(self.sizes)]
        own = own if is_shared_open else [each._replace(rate=0) for each in own]
        return np.vstack([*(view.priors(groups) for view in self.views), own])

    def gradient(self, unknowns: Array) -> Array:
        """Estimate the gradient of all the rows' log likelihood from a new batch."""
        *own, log_noise, log_sharpness, offsets = np.split(unknowns, self._cuts)
        rows, gradient = self._draw_rows(self._hard_chances(), self.batch), np.zeros(len(unknowns))
        batch, noise = self._batch(rows), math.exp(log_noise[0])
        *slopes, noise_slope, sharpness_slope, offset_slopes = np.split(gradient, self._cuts)
        A = np.ones((len(rows), len(rows)), np.float32)
        for view, each in zip(self.views, own, strict=True):
            A += view.kernel_matrix(each, batch)
        A.flat[:: len(A) + 1] += noise + LEAST_NOISE * len(self.views)
        groups = None if self.groups is None else self.groups[rows]
        if (precision := likelihood.inverse(A)) is None:
            noise_slope += len(rows)
            return gradient
        if self.has_classes:
            present = np.unique(self.y[rows]) if len(self.sizes) > 2 else np.array([len(self.sizes) - 1])
            members, shares = self.y[rows, None] == present, self.sizes[present] / len(self.y)
            Y = ((members - shares) / (math.sqrt(np.mean(shares * (1 - shares))) or 1)).astype(np.float32)
            left_out, sharpness = likelihood.LeftOut(precision, Y, groups), math.exp(log_sharpness[0])
            odds = sharpness * (Y - left_out.errors)
            misses = likelihood.of_classes(odds + offsets[present], members, self.weights[rows])
            rises, sharpness_slope[0], offset_slopes[present] = sharpness * misses, np.vdot(misses, odds), misses.sum(0)
        else:
            left_out = likelihood.LeftOut(precision, self.y[rows, None].astype(np.float32), groups)
            rises = likelihood.of_targets(left_out.errors, self.weights[rows])
        self.errors[rows], self.is_seen[rows] = np.linalg.norm(left_out.errors, axis=1), True
        self.latest_errors.append(float(np.mean(left_out.errors**2)))
        W = left_out.derivative(rises)
        noise_slope += noise * W.trace()
        for view, slope in zip(self.views, slopes, strict=True):
            slope += view.gradient(W, batch)
        return np.nan_to_num(gradient * (len(self.y) / len(rows)), posinf=0, neginf=0)

    def restricted_gradient(self, unknowns: Array) -> Array:
        """Do as `gradient` for a machine on landmarks, which are the first rows of a far larger batch."""
        *own, log_noise, _, _ = np.split(unknowns, self._cuts)
        rows = self.random.permutation(self._draw_rows(self.chances, min(restricted.BATCH, len(self.y))))
        batch, share, Y = self._batch(rows), len(rows) / len(self.y), self.y[rows, None]
        count = min(restricted.LANDMARKS, len(rows) // restricted.ROWS_EACH + 1)
        K = sum(view.kernel_matrix(each, batch, count) for view, each in zip(self.views, own, strict=True))
        if self.has_classes:
            Y = np.where(np.equal(Y, np.unique(Y) if len(self.sizes) > 2 else 1), 1.0, -1.0)
        ridge = share * (math.exp(log_noise[0]) + LEAST_NOISE * len(self.views))
        W = restricted.derivative(np.asarray(K), Y, self.weights[rows], ridge, self.has_classes)
        slopes = np.concatenate([view.gradient(W, batch) for view in self.views]) / share
        return np.nan_to_num(np.pad(slopes, (0, len(unknowns) - len(slopes))), posinf=0, neginf=0)

    def fields(self, unknowns: Array) -> dict[str, Any]:
        """Return the fields of the `LearnedScaling` that these unknowns describe."""
        *own, log_noise, _, _ = np.split(unknowns, self._cuts)
        shapes = [view.shape(each) for view, each in zip(self.views, own, strict=True)]
        rises, heights, mixtures = map(np.array, zip(*shapes, strict=True))
        lengths = np.diff(self.cuts.ends)
        slopes = rises / np.where(lengths > 0, lengths, 1)
        return {
            "knots": self.cuts.knots,
            "slopes": slopes,
            "intercepts": heights - slopes * self.cuts.ends[:, :-1],
            "mixtures": mixtures,
            "noise": math.exp(log_noise[0]) + LEAST_NOISE * len(self.views),
            "error": math.sqrt(np.mean(self.latest_errors[-STEPS // 4 :])),
        }

    def _hard_chances(self) -> Array:
        """Among classes, the rows near a boundary teach the most, so those that were missed before are likelier."""
        chances = self.chances
        if self.has_classes and (typical := self.errors[self.is_seen].sum() / max(self.is_seen.sum(), 1)):
            chances = chances * (1 + HARD_ROWS * np.where(self.is_seen, self.errors / typical, 1))
        return chances

    def _draw_rows(self, chances: Array, count: int) -> Array:
        delays = self.random.exponential(size=len(chances)) / chances
        if len(self.sizes) > MOST_CLASSES:
            delays[self.random.permutation(len(self.sizes))[self.y] >= MOST_CLASSES] = np.inf
        rows = np.argpartition(delays, count - 1)[:count]
        return rows[np.isfinite(delays[rows])]

    def _batch(self, rows: Array) -> Batch:
        return Batch(*(each[rows] for each in self.rows))
