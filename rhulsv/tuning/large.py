"""The default job on a large table, in a time that does not grow with its rows.

The search of `choosing` settles the design and a setting on a small sample. A larger sample then tells whether the
exact machine is quick, how many landmarks are enough if it is not, and whether more rows ask for another C or gamma.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rhulsv.models.steps.scaling import Scaling
from rhulsv.parameters import rules
from rhulsv.parameters.schema import MOST_LANDMARKS, Parameters
from rhulsv.runtime.resources import Resources, serial_blas
from rhulsv.training.cross_validation import OutOfFold
from rhulsv.training.examples import Examples
from rhulsv.training.preparing import steps_of, transformed
from rhulsv.training.sampling import LARGE_SAMPLE, SMALL_SAMPLE, sampled
from rhulsv.tuning import choosing
from rhulsv.tuning.choosing import Tuning, judged, time_for_search
from rhulsv.tuning.compass import CLEAR, Compass, Origin, gain
from rhulsv.tuning.open_choices import designs, searched_by
from rhulsv.tuning.paths import RegularisationPath, roughly
from rhulsv.tuning.scales import to_tune
from rhulsv.tuning.scoring import Scorer, with_scoring
from rhulsv.tuning.stages import GROWTH, can_split, largest_stage

PROBE_ROWS = 8000  # the exact machine on so many tells the share of support vectors, and is what landmarks must match
QUICK, FEASIBLE = 1e9, 5e11  # rows x support vectors of the exact machine: seconds, and about an hour
PACE = 3e8  # of those in a second, by which a time limit may put the exact machine out of reach
RUNGS = (128, 256, 512, 1024, 2048, 4096)  # landmarks for each decision function
RIVAL = 150  # landmarks squared for each support vector, at which the two machines begin to cost alike
SPARE = 3e11  # rows x landmarks squared, up to which a doubling is kept even though it gained nothing clearly
HEAVY = 2e10  # rows x support vectors, from which the exact machine has a single kernel, whose values cost far less
FAR_BEHIND, CATCHING_UP = 0.1, 2  # landmarks that trail the probe by this share of the loss, and so many gains, give up
UNSETTLED = 0.05  # of the loss; the last doubling must gain less, or the landmarks were not enough
WORTH_DOUBLING = 0.01  # of the loss
PROMISING = 0.03  # what a doubling must gain for a costly one to be tried next, which will gain about a third of that
STILL_LEARNING = 0.1  # of the loss: what more rows must gain, for a search on them to be worth its time
EFFORT = 16


def choose(raw: Examples, parameters: Parameters, resources: Resources) -> Tuning:
    """Do as `choosing.choose`, but on samples if the table is large."""
    rows, kernel = np.count_nonzero(raw.weights), parameters.kernel_type
    is_served = kernel.takes_attributes and kernel.name != "linear" and rules.is_definite(parameters)
    is_served &= not raw.has_text  # whose scores are learnt from all rows
    if rows <= SMALL_SAMPLE or not (is_served and to_tune(parameters)) or rules.named_solver(parameters):
        return choosing.choose(raw, parameters, resources)
    p, taken = with_scoring(parameters, raw), sampled(raw, parameters, LARGE_SAMPLE)
    if not can_split(sample := raw.take(taken, p)):
        return choosing.choose(raw, parameters, resources)
    plain = next((design for design in designs(p, sample) if steps_of(design) == (Scaling,)), None)
    sample = replace(sample, scaling=Scaling.fit(raw, plain, resources) if plain else None)
    tuning = on_sample(sample, p, int(rows), resources).among(taken)
    chosen = tuning.parameters
    is_fitted = isinstance(chosen.landmarks, int) or steps_of(chosen) == (Scaling,)  # as `transformed` would fit it
    return replace(tuning, examples=transformed(raw, chosen, resources, tuning.examples if is_fitted else None))


def on_sample(sample: Examples, p: Parameters, rows: int, resources: Resources, may_be_exact: bool = True) -> Tuning:
    """Settle every word for a table of so many rows, from its large sample, which is not yet transformed."""
    own, few = time_for_search(resources), sampled(sample, p, SMALL_SAMPLE)
    first = choosing.choose(sample.take(few, p), p, own).among(few)
    chosen = first.parameters
    tuning = replace(first, examples=transformed(sample, chosen, resources, like=first.examples))
    is_open = p.landmarks == "auto" and p.kernel != "linear"

    def for_landmarks() -> Examples:
        """Return the sample with scales that are fitted to all of it, unless the time runs out first."""
        if own.seconds_left <= 0 or len(few) == len(sample.y):
            return tuning.examples
        examples = transformed(sample, chosen.trusting(landmarks=RUNGS[0]), own)
        return examples if own.seconds_left > 0 else tuning.examples

    if not can_split(sample) or not (is_open or to_tune(p)):
        tuning = replace(tuning, parameters=chosen.trusting(landmarks=RUNGS[0])) if is_open else tuning
        return replace(tuning, examples=for_landmarks()) if isinstance(tuning.parameters.landmarks, int) else tuning
    if isinstance(p.landmarks, int):
        tuning = replace(tuning, examples=for_landmarks())
    climb = _Climb(tuning, rows, own)
    with serial_blas():
        if is_open:
            reach = min(FEASIBLE, max(PACE * resources.seconds_left, QUICK)) if may_be_exact else -1
            climb.add_landmarks(for_landmarks, reach, "loss" in first.tuned)
        is_exact = climb.parameters.landmarks == "none"
        if is_open and is_exact and (p.kernel, chosen.kernel) == ("auto", "blend") and rows * climb.vectors > HEAVY:
            single = on_sample(sample, p.trusting(kernel="rbf", landmarks="none"), rows, resources)
            return replace(single, tuned=(*tuning.tuned, "landmarks"), points=single.points + tuning.points)
        if is_exact or not is_open:
            climb.follow([name for name in to_tune(p) if name != "length_scales"])
    found = {name: getattr(climb.parameters, name) for name in ("C", "gamma", "loss", "landmarks")}
    tuning = replace(
        tuning,
        parameters=chosen.trusting(**found),
        examples=climb.sample,
        tuned=tuning.tuned + ("landmarks",) * is_open,
        points=tuning.points + climb.points,
        out_of_time=tuning.out_of_time or own.seconds_left <= 0,
    )
    return judged(tuning, climb.stage, climb.held, climb.parameters)


class _Climb:
    """One setting on ever more rows or landmarks. All its machines are scored on the same held-out rows."""

    def __init__(self, tuning: Tuning, rows: int, resources: Resources) -> None:
        self.sample, self.rows, self.resources, self.points = tuning.examples, rows, resources, 0
        self.parameters = p = searched_by(tuning.parameters)
        self.error = Origin.of_found(tuning.examples, p, tuning.held).error
        self.stage = largest_stage(tuning.examples, p)
        self.scorer = Scorer.of(self.stage.examples, p)
        self.size = min(rows // GROWTH, PROBE_ROWS, self.stage.rows)
        self.held, vectors = self._answers(p, self.size)
        self.vectors = rows * vectors / self.size if self.held else rows
        """About how many the exact machine would have."""

    def add_landmarks(self, resampled: Callable[[], Examples], reach: float, may_square: bool) -> None:
        """Double the landmarks until that gains nothing, unless the exact machine is quick or they are not enough.

        The exact machine is out of reach beyond so many rows x support vectors.
        """
        probe, exact, before, are_enough = self.held, self.parameters, None, False
        part = _largest_part(self.sample, exact)
        if self.rows * self.vectors * part <= min(QUICK, reach):
            return
        may_be_exact = self.rows * self.vectors <= reach
        before_landmarks, self.sample = (self.sample, self.stage), resampled()
        self.stage = self.stage.seen_as(self.sample)
        posed = self._with_quick_loss(exact) if may_square else exact
        for turn, rung in enumerate(RUNGS):
            if may_be_exact and before and rung**2 > RIVAL * self.vectors * part:
                break
            self.resources.progress("Choosing landmarks", turn / len(RUNGS))
            held = self._on_landmarks(posed, rung)
            if held and before and self._is_better(before, held):  # it was cut short, to leave time for the rest
                return
            previous = self.parameters
            if held or not before:
                self.parameters, self.held = posed.trusting(landmarks=_for_all(rung, self.sample, exact)), held
            if not held or not probe:  # the time is up
                return
            if before and self._is_better(probe, held):
                gap, gained = self._loss(held) - self._loss(probe), self._loss(before) - self._loss(held)
                if may_be_exact and gap > max(CATCHING_UP * gained, FAR_BEHIND * self._loss(held)):
                    are_enough = False
                    break
            elif before and not self._is_better(held, before):
                if self.rows * part * rung**2 > SPARE:
                    self.parameters, self.held = previous, before
                return
            elif before and self.rows * part * (2 * rung) ** 2 > SPARE and not self._is_better(held, before, PROMISING):
                return
            are_enough = before is not None and not self._is_better(held, before, UNSETTLED)
            before = held
        if may_be_exact and not are_enough:
            self.parameters, self.held, (self.sample, self.stage) = exact, probe, before_landmarks

    def follow(self, names: list[str]) -> None:
        """Take steps in the named numbers on ever more rows, while a fit is quick and more rows gain much."""
        most = min(self.rows // GROWTH, self.stage.rows, int(math.sqrt(QUICK * self.rows / max(self.vectors, 1))))
        while self.held and names and 1.5 * self.size < most:
            self.size = min(GROWTH * self.size, most)
            origin = Origin.of_found(self.stage.examples, self.parameters, self.held)
            compass = Compass(self.stage.on_fewer(self.size), origin, names, self.resources)
            held = compass.answers(compass.start)
            if not (held and self._is_better(held, self.held, STILL_LEARNING)):
                self.points, self.held = self.points + compass.points, held or self.held
                return
            place, self.held = compass.search(held, [])
            self.parameters, self.points = origin.at(place, self.stage.examples), self.points + compass.points

    def _with_quick_loss(self, p: Parameters) -> Parameters:
        """Give a classifier the squared loss, under which the scales were learnt, unless it is clearly worse."""
        if p.loss != "linear" or self.sample.classes is None:
            return p
        squared = p.trusting(loss="squared")
        linear, other = (self._on_landmarks(each, RUNGS[0]) for each in (p, squared))
        return squared if linear and other and not self._is_better(linear, other) else p

    def _on_landmarks(self, p: Parameters, rung: int) -> OutOfFold | None:
        return self._answers(p.trusting(landmarks=_for_all(rung, self.stage.examples, p)), None)[0]

    def _answers(self, p: Parameters, size: int | None) -> tuple[OutOfFold | None, int]:
        """Return the answers of a machine that is trained on so many rows or on all, and its support vectors."""
        if self.resources.seconds_left <= 0:
            return None, 0
        stage = self.stage if size is None else self.stage.on_fewer(size)
        path = RegularisationPath([stage.examples], stage.folds, self.resources)
        held, self.points = path.step(roughly(p, stage.examples, self.error), EFFORT, size is not None), self.points + 1
        return (held, path.support_vectors) if self.resources.seconds_left > 0 else (None, 0)

    def _loss(self, held: OutOfFold) -> float:
        return self.scorer.loss(self.scorer.score(held))

    def _is_better(self, new: OutOfFold, old: OutOfFold, share: float = WORTH_DOUBLING) -> bool:
        """Tell whether new answers are clearly better, and by at least a share of the loss."""
        return self._loss(new) < (1 - share) * self._loss(old) and gain(self.scorer, new, old) > CLEAR


def _largest_part(examples: Examples, p: Parameters) -> float:
    """Return the greatest share of the rows that one function trains on. Landmarks gain little on small pairs."""
    if examples.classes is None or p.multiclass_method == 0:
        return 1.0
    return float(np.sort(np.bincount(examples.y))[-2:].sum() / len(examples.y))


def _for_all(rung: int, examples: Examples, p: Parameters) -> int:
    """Return the landmarks of a machine whose functions each have about so many."""
    classes = 1 if examples.classes is None else len(examples.classes)
    total = math.ceil(rung * classes / 2) if classes > 2 and p.multiclass_method == 1 else rung
    return max(min(total, MOST_LANDMARKS), classes)
