"""Scoring every point of a grid over any parameters, on the same folds."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import Any, NamedTuple

from rhulsv.errors import InputError
from rhulsv.parameters import rules
from rhulsv.parameters.schema import SETTINGS, Parameters
from rhulsv.runtime.jobs import Jobs, counting
from rhulsv.runtime.resources import Resources, serial_blas
from rhulsv.solvers.certificate import Status
from rhulsv.training.cross_validation import Fold, folds_of
from rhulsv.training.examples import Examples, settled
from rhulsv.training.preparing import OF_THE_EXAMPLES, OF_THE_SCALING, reads_labels
from rhulsv.training.subproblems import check_nu, divide
from rhulsv.tuning.choosing import choose
from rhulsv.tuning.forking import run_jobs
from rhulsv.tuning.open_choices import designs, draws_line_later, is_learned, left_open
from rhulsv.tuning.paths import RegularisationPath
from rhulsv.tuning.scales import to_tune
from rhulsv.tuning.scoring import Scorer, with_scoring
from rhulsv.tuning.training import Request
from rhulsv.tuning.validation import Scheme

LIBSVM_C = [2.0**power for power in range(-5, 16, 2)]
LIBSVM_GAMMA = [2.0**power for power in range(-15, 4, 2)]
MOST_POINTS = 100_000
EFFORT, LAST_EFFORT = 30, 3  # the second for the larger C of a kernel that has already needed more than the first
TIE = 1e-12
# These say what is scored and how, so their scores would not compare.
FIXED = {"machine", "metric", "positive", "seed", "time_limit", "memory_mb", "threads", "device"}
# Which way each parameter makes a machine more intricate, in the order in which ties are broken.
INTRICACY = {"C": 1, "regularization": -1, "nu": -1, "gamma": 1, "degree": 1, "epsilon": -1}
TASK = "Searching the grid"
SKIPPED, INFEASIBLE = "skipped", "infeasible"


class GridPoint(NamedTuple):
    values: dict[str, Any]
    """Of the grid's axes, and of whatever was tuned for this point."""
    score: float
    """NaN if there is none."""
    status: str
    """A solver's status, in which time_limit also stands for too much work; or skipped, or infeasible."""


@dataclass(frozen=True)
class GridScores:
    axes: dict[str, list[Any]]
    points: list[GridPoint]
    """The last axis varies fastest."""
    scorer: Scorer
    folds: int
    design: dict[str, Any]
    """What the default search chose for all the points, such as the scaling and the loss."""

    @property
    def best(self) -> GridPoint | None:
        """Of the points that were solved to the end, if any were. Ties go to the simpler machine."""
        scored = [point for point in self.points if not math.isnan(point.score)]
        solved = [point for point in scored if point.status == Status.OPTIMAL] or scored
        least = min((self.scorer.loss(point.score) for point in solved), default=0)
        tied = [point for point in solved if self.scorer.loss(point.score) <= least * (1 + TIE)]
        return min(tied, key=lambda point: _intricacy(point.values), default=None)


@dataclass(frozen=True)
class _GridState:
    request: Request
    folds: list[Fold]
    by_fold: list[Examples] | None
    """The transformed examples of each fold, unless the grid varies the transform."""
    skips: bool


def usual_axes(request: Request) -> dict[str, list[Any]]:
    """LIBSVM's grid, over the parameters that are left to tuning; over C and gamma if neither is."""
    p, examples = request.parameters, request.examples
    names = to_tune(p) or to_tune(replace(p, C="tune", gamma="tune"))
    unit = 2.0 ** round(math.log2(examples.target_spread or 1)) if p.machine == "regression" else 1
    gammas = [gamma for gamma in LIBSVM_GAMMA if gamma < p.kernel_type.gamma_below]
    axes = {"C": [unit * C for C in LIBSVM_C], "gamma": gammas}
    return {name: values for name, values in axes.items() if name in names}


def search(request: Request, scheme: Scheme, axes: dict[str, list[Any]] | None = None) -> GridScores:
    """With no axes, the usual ones, of which hopeless points are skipped."""
    if request.parameters.machine == "novelty":
        raise InputError("Novelty detection has no labels to score, so it cannot be tuned. Set nu and gamma yourself.")
    request = request.with_copies_grouped()
    request = replace(request, parameters=with_scoring(request.parameters, request.examples))
    given, axes, resources = axes or {}, axes or usual_axes(request), request.resources
    points = _points(request.parameters, axes)
    design = {} if given.keys() & {"gamma", "kmer", "gaps", "depth", *OF_THE_EXAMPLES} else _design(request, axes)
    p = request.parameters
    if p.probability and isinstance(p.threshold, float):  # a fold's rule would take it for a score
        p = p.trusting(threshold="none")
    request = replace(request, parameters=p.trusting(**design, probability=False))
    if not given and design.get("kernel") == "linear":  # which has no gamma
        points = _points(request.parameters, axes := usual_axes(request))
    marks, lines = scheme.split(request.examples, request.parameters.seed), defaultdict(list)
    folds = folds_of(marks, request.examples.is_ordered)
    for number in sorted(range(len(points)), key=lambda number: _intricacy(points[number])):
        along = "C" if "C" in axes else "nu"
        lines[repr([value for name, value in points[number].items() if name != along])].append(number)
    numbers = list(reversed(lines.values()))  # the slowest first, so that no thread is left with one at the end
    if len(numbers) == 1 and Jobs(resources, _built, None).is_remote(len(points)):
        numbers = [[number] for number in numbers[0]]  # or a cluster would have nothing to share out
    items, done = [[points[number] for number in own] for own in numbers], counting(resources, TASK, len(numbers))
    resources.progress(TASK, 0)
    with serial_blas():
        shared = None if axes.keys() & OF_THE_EXAMPLES else _by_fold(request, folds)
        data = replace(request, resources=Resources()), folds, shared, not given
        found = run_jobs(request, _built, data, _score_line, items, done)
    scored = dict(zip(chain(*numbers), chain(*found), strict=True))
    scorer = Scorer.of(request.examples, request.parameters)
    return GridScores(axes, [scored[k] for k in range(len(points))], scorer, len(folds), design)


def _design(request: Request, axes: dict[str, list[Any]]) -> dict[str, Any]:
    """Return what `sv` would choose beside the axes. With plain scaling, C and gamma stay open for each point."""
    p = request.parameters
    has_open_settings = p.kernel_type.structure and len(designs(p, request.examples)) > 1
    if (p.gamma != "tune" or "gamma" not in p.kernel_type.parameters) and not has_open_settings:
        return {}
    tuning = choose(request.examples, p, request.resources)
    values = tuning.values | {"kernel": tuning.parameters.kernel}
    kept_open = set(axes) | (set() if is_learned(tuning.parameters) else {"C", "gamma"})
    return {name: value for name, value in values.items() if name not in kept_open}


def _by_fold(request: Request, folds: list[Fold]) -> list[Examples]:
    """Return the transformed examples for each fold. One that reads labels or text is fitted without its rows."""
    if not reads_labels(request.parameters, request.examples.layout):
        return [request.scaled] * len(folds)
    return request.resources.map(lambda fold: request.without(fold.left_out).scaled, folds)


def _points(p: Parameters, axes: dict[str, list[Any]]) -> list[dict[str, Any]]:
    if not axes:
        raise InputError("This machine has neither C nor gamma to tune. Give a grid, such as --grid nu=0.1,0.3,0.5.")
    if (size := math.prod(map(len, axes.values()))) > MOST_POINTS:
        raise InputError(f"This grid has {size:,} points; the limit is {MOST_POINTS:,}. Give fewer values.")
    points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    settings = [p.changed(**point) for point in points]
    for name in axes:
        if name in FIXED or SETTINGS[name].section == "columns":
            raise InputError(f"{name} cannot be part of a grid, as the scores would not compare. Run tune for each.")
        if not any(SETTINGS[name].applies(each) for each in settings):
            raise InputError(f"{name} has no effect on this machine. Leave it out of the grid.")
    if "threshold" in axes and any(map(draws_line_later, settings)):
        raise InputError("A grid takes thresholds only as values of f(x). For aims or probabilities, run cv for each.")
    for each in settings:
        rules.check(each)
    return points


def _intricacy(values: dict[str, Any]) -> list[float]:
    numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
    if numbers.get("C") == 0:
        numbers["C"] = math.inf
    return [sign * numbers.get(name, 0) for name, sign in INTRICACY.items()]


def _built(resources: Resources, data: tuple[Request, list[Fold], list[Examples] | None, bool]) -> _GridState:
    return _GridState(replace(data[0], resources=resources), *data[1:])


def _score_line(search: _GridState, points: list[dict[str, Any]]) -> list[GridPoint]:
    """Points that differ in C alone, or else in nu alone, from the simplest up."""
    request = search.request.changed(**points[0])
    examples, resources, scorer = request.examples, request.resources, Scorer.of(request.examples, request.parameters)
    paths: dict[str, RegularisationPath] = {}
    found: list[GridPoint] = []
    for values in points:
        p = request.parameters.changed(**values)
        is_hard = any(point.status == Status.TIME_LIMIT for point in found)
        if resources.seconds_left <= 0 or (is_hard and search.skips):
            found.append(GridPoint(values, math.nan, SKIPPED))
        elif p.nu is not None and not _is_feasible(examples, p):
            found.append(GridPoint(values, math.nan, INFEASIBLE))
        else:
            if tuned := left_open(p, examples):
                tuning = choose(examples, p, resources.unwatched())
                p, values = tuning.parameters, values | tuning.values
            if (transform := repr([getattr(p, name) for name in sorted(OF_THE_SCALING)])) not in paths:
                is_shared = search.by_fold and not (tuned and len(designs(request.parameters, examples)) > 1)
                by_fold = search.by_fold if is_shared else _by_fold(replace(request, parameters=p), search.folds)
                paths = {transform: RegularisationPath(by_fold or [], search.folds, resources)}
            path = paths[transform]
            held = path.step(settled(p, path.examples[0]), LAST_EFFORT if is_hard else EFFORT, again=len(points) > 1)
            is_void = held.status == Status.INSEPARABLE or resources.seconds_left <= 0
            found.append(GridPoint(values, math.nan if is_void else scorer.score(held), held.status))
    return found


def _is_feasible(examples: Examples, p: Parameters) -> bool:
    try:
        check_nu(divide(examples, p), examples, p)
    except InputError:
        return False
    return True
