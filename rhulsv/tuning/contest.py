"""The contest between designs, each of which is a transform with a kernel.

Learned scales and text come with a good setting of their own, from which `compass` takes a few steps. Plain scaling
needs the wide search of `adaptive` first. Where two designs are open they meet on rows that neither has seen.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rhulsv.kernels.held import Subset
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.resources import Resources
from rhulsv.training.cross_validation import OutOfFold
from rhulsv.training.examples import Examples, settled
from rhulsv.training.preparing import transformed
from rhulsv.tuning import adaptive
from rhulsv.tuning.compass import CLEAR, Compass, Origin, gain
from rhulsv.tuning.open_choices import (
    has_own_start,
    is_learned,
    searched_by,
)
from rhulsv.tuning.scales import rounded, to_tune
from rhulsv.tuning.scoring import Scorer
from rhulsv.tuning.stages import Stage, stages_of

AHEAD = 1.0  # standard errors on one fold that earn a design a closer look
UPSET = 2.0  # standard errors by which the design that the data do not suggest must win
ENOUGH_JUDGED = 800  # held-out rows, to tell two designs apart


class Finding(NamedTuple):
    """The best setting of one design: a place around an origin, and its answers for a stage's held-out rows."""

    design: Parameters
    origin: Origin
    place: dict[str, Any]
    stage: Stage
    held: OutOfFold | None


class Contest:
    """One run of the search, over one design or two."""

    def __init__(self, raw: Examples, candidates: list[Parameters], names: list[str], resources: Resources) -> None:
        self.raw, self.names, self.resources = raw, names, resources
        self.points: list[int] = []
        self.designs = [searched_by(design) for design in candidates]
        plain = next((design for design in self.designs if not is_learned(design)), None)
        self.plain = raw if plain is None else transformed(raw, plain, resources)
        self.ready = {repr(plain): self.plain}
        """The whole training set after the transforms that have been fitted to it, by their designs."""
        self.stages = stages_of(self.plain, self.designs[0])

    def best(self) -> Finding:
        """Return the setting to train with. The first design stands unless the other clearly beats it."""
        favourite, *rivals = self.designs
        if self.raw.has_text and all(has_own_start(design, self.raw) for design in self.designs):
            return self._refined(self._of_text(favourite, rivals))
        if is_learned(favourite):
            return self._refined(self._learned_unless_upset(favourite, rivals))
        if favourite.kernel_type.structure:
            return self._refined(self._usual_unless_beaten(favourite, rivals))
        found = self._plain(favourite, self.stages)
        return self._refined(self._plain_unless_upset(found, rivals[0]) if rivals and found.held else found)

    def _usual_unless_beaten(self, usual: Parameters, rivals: list[Parameters]) -> Finding:
        """Other settings of a kernel on sequences or graphs get a full search only if a rough one wins."""
        found = self._plain(usual, self.stages)
        stage, count = found.stage, len(_judging(found.stage))
        examples = replace(stage.examples, part=Subset.of(stage.examples.X))  # so that the usual matrix is kept
        few = replace(stage, examples=examples, folds=stage.folds[:count], whole=stage.whole[:count], optional=False)
        leads = [_lead([self._plain(design, [few], is_rough=True)], [found]) for design in rivals]
        if max(leads, default=0) <= CLEAR:
            return found
        best = rivals[int(np.argmax(leads))]
        self.ready[repr(best)] = self.plain
        return self._plain(best, self.stages)

    def _of_text(self, favourite: Parameters, rivals: list[Parameters]) -> Finding:
        """Both designs read the labels and have a start of their own. A rival that is ahead on one fold gets more."""
        first, *others = _judging([stage for stage in self.stages if not stage.optional][-1])
        found = [[each] for each in self.resources.map(partial(self._learned, stage=first), [favourite, *rivals])]
        if not rivals or _lead(found[1], found[0]) <= AHEAD:
            return found[0][0]
        ours, theirs = (own + self.resources.map(partial(self._learned, own[0].design), others) for own in found)
        return theirs[0] if _lead(theirs, ours) > UPSET / 2 else ours[0]

    def _learned_unless_upset(self, learned: Parameters, rivals: list[Parameters]) -> Finding:
        """Plain scaling seldom wins here, so it gets a full search only if a rough one puts it ahead on one fold."""
        stages = [stage.only(0) for stage in self.stages if not stage.optional]
        jobs: list[Callable[[], Any]] = [partial(self._learned, learned, stages[-1]), partial(self._prepare, learned)]
        jobs += [partial(self._plain, design, stages, is_rough=True) for design in rivals]
        found, _, *rough = self.resources.map(lambda job: job(), jobs)
        if not rough or _lead(rough, [found]) <= AHEAD:
            return found
        plain = self._plain(rivals[0], self.stages[: len(stages)])
        others = self.resources.map(partial(self._learned, learned), _judging(plain.stage)[1:])
        return plain if _lead([plain], [found, *others]) > UPSET else found

    def _plain_unless_upset(self, plain: Finding, learned: Parameters) -> Finding:
        """Learned scales go on to the other folds only if two leave them ahead but in doubt."""
        stages = _judging(plain.stage)
        found = self.resources.map(partial(self._learned, learned), stages[:2])
        if 0 < _lead(found, [plain]) < 2 * UPSET:
            found += self.resources.map(partial(self._learned, learned), stages[2:])
        return found[0] if _lead(found, [plain]) > UPSET else plain

    def _learned(self, design: Parameters, stage: Stage) -> Finding:
        """Return the setting that a transform suggests. It never sees the rows that the stage's one fold scores."""
        examples = transformed(self.raw.without(stage.whole[0].left_out), design, self.resources)
        usual, names = usual_setting(design, examples), names_for(self.names, design)
        origin = Origin.of_learned(examples, usual, names) if is_learned(design) else Origin.of_text(examples, usual)
        compass = Compass(stage.seen_as(examples), origin, names, self.resources)
        held = compass.answers(compass.start)
        self.points.append(compass.points)
        return Finding(design, origin, compass.start, compass.stage, held)

    def _prepare(self, design: Parameters) -> None:
        """Fit the likeliest final transform on a spare thread, unless a time limit might cut that short."""
        if self.resources.threads > 1 and self.resources.seconds_left == math.inf:
            self.ready[repr(design)] = transformed(self.raw, design, self.resources.unwatched())

    def _plain(self, design: Parameters, stages: list[Stage], is_rough: bool = False) -> Finding:
        """Return the setting that the wide search finds."""
        usual = usual_setting(design, self.plain)
        trial, stage, points = adaptive.search(stages, usual, to_tune(design), self.resources, is_rough)
        self.points.append(points)
        held, found = (trial.held, trial.parameters) if trial else (None, usual)
        return Finding(design, Origin.of_found(stage.examples, found, held), {}, stage, held)

    def _refined(self, found: Finding) -> Finding:
        """Take steps from a start. The wide search has settled C and gamma, unless another choice now changes."""
        names, known = (
            names_for(self.names, found.design),
            [] if has_own_start(found.design, self.raw) else to_tune(found.design),
        )
        if is_learned(found.design) and "target_scale" in names:
            found, names = self._on_better_scale(found), [name for name in names if name != "target_scale"]
        if set(names) <= set(known):
            return found
        compass = Compass(found.stage, found.origin, names, self.resources)
        place, held = compass.search(found.held, known)
        self.points.append(compass.points)
        return found._replace(place=place, held=held)

    def _on_better_scale(self, found: Finding) -> Finding:
        """Logarithms get scales of their own. Any lead will do, since a long tail's few rows leave none clear."""
        logs = self._learned(found.design.trusting(target_scale="log"), found.stage)
        return logs if _lead([logs], [found]) > 0 else found


def _judging(stage: Stage) -> list[Stage]:
    """Return a stage's folds one by one, as many as it takes to tell two designs apart."""
    count = min(math.ceil(ENOUGH_JUDGED / len(stage.folds[0].scored)), len(stage.folds))
    return [stage.only(number) for number in range(count)]


def _lead(ours: list[Finding], theirs: list[Finding]) -> float:
    """Return by how many standard errors one design beats another. Each has findings for a stage's first folds."""
    answers = [[found.held for found in side if found.held] for side in (ours, theirs)]
    if sum(map(len, answers)) < len(ours + theirs) or ours[0].stage.rows != theirs[0].stage.rows:  # the time is up
        return 0.0
    joined = [OutOfFold.joined(side) for side in answers]
    shared = np.arange(min(len(side.rows) for side in joined))
    return gain(Scorer.of(ours[0].stage.examples, ours[0].design), *(side.take(shared) for side in joined))


def names_for(names: list[str], design: Parameters) -> list[str]:
    """Return the names without gamma, if the design has a kernel that lacks it."""
    return [name for name in names if name != "gamma" or "gamma" in design.kernel_type.parameters]


def usual_setting(p: Parameters, examples: Examples) -> Parameters:
    """Return the parameters as they would be without a search, with C in the units of any targets."""
    usual = settled(p, examples)
    if "C" in to_tune(p) and p.machine == "regression":
        return usual.trusting(C=rounded(examples.target_spread) or usual.C)
    return usual
