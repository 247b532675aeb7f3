"""What a program says before a wait, so that a wrong automatic choice can be interrupted."""

from collections.abc import Collection
from dataclasses import replace

from rhulsv.console.reports.parameters import settings
from rhulsv.data.dataset import Dataset, count_of
from rhulsv.data.folds import USUAL_FOLDS
from rhulsv.models.steps.scaling import Scaling
from rhulsv.parameters import rules
from rhulsv.parameters.kinds import Threshold
from rhulsv.parameters.schema import Parameters
from rhulsv.training import held_out, machines
from rhulsv.training.preparing import steps_of
from rhulsv.tuning import tuning_once, validation
from rhulsv.tuning.open_choices import designs, left_open, with_first_words
from rhulsv.tuning.scales import to_tune
from rhulsv.tuning.scoring import with_scoring
from rhulsv.tuning.training import Request

# The work of a stage, against that of training the machine once. These only feed a forecast.
TUNING, FOLD, WARM, PREDICTING = 1.0, 0.6, 0.5, 0.1


def plan(verb: str, data: Dataset, request: Request, varied: Collection[str] = ()) -> str:
    """The parameters that are `varied` are the axes of a grid."""
    p = with_scoring(request.parameters, request.examples)
    candidates = designs(p.trusting(gamma="scale") if "gamma" in varied else p, request.examples)
    kernels = dict.fromkeys(design.kernel_type.name for design in candidates)
    scalings = [_scaling_name(replace(request, parameters=design)) for design in candidates]
    choices = {"machine": p.machine, "label": data.layout.label_name, "kernel": " or ".join(kernels)}
    choices |= {"scaling": " or ".join(scalings), "metric": None if p.metric == "auto" else p.metric}
    choices |= {"scaling": None} if p.kernel_type.structure else {}
    tuned = to_tune(candidates[0] if request.examples.has_text else p)
    choices |= dict.fromkeys(tuned, "tune") | dict.fromkeys(varied, "grid")
    made = settings({name: value for name, value in choices.items() if value})
    return f"{verb} on {count_of(data.X.shape[0], 'row')}: {made}."


def stages(request: Request, folds: int, tunes_once: bool, for_every_row: bool = False) -> dict[str, float]:
    """Return the tasks that sv expects, in order, with the work of each. It is to cross-validate so many `folds`."""
    p = with_first_words(request.parameters, request.examples)
    needs_scores = p.probability or Threshold.needs_scores(p.threshold)
    work = {"Tuning": TUNING * bool(left_open(p, request.examples)), machines.TASK: 1.0}
    work[held_out.TASK] = USUAL_FOLDS * FOLD * WARM * needs_scores
    if tunes_once:
        work[tuning_once.TASK] = work[machines.TASK] + work[held_out.TASK]
        work[validation.TASK] = (folds - 1) * for_every_row * FOLD * work[tuning_once.TASK]
    else:
        work[validation.TASK] = folds * FOLD * sum(work.values())
    return {task: share for task, share in (work | {"Predicting": PREDICTING}).items() if share}


def _scaling_name(request: Request) -> str:
    """Return what `scaling` comes to for a request."""
    p, last = request.parameters, steps_of(request.parameters, request.examples.layout)[-1]
    if last is Scaling and request.examples.has_text:
        return p.scaling
    return Scaling.fit(request.examples, p, request.resources).method if last is Scaling else last.kind


def unused_notes(parameters: Parameters, *others: Parameters) -> list[str]:
    """Of the settings that none of these machines heeds."""
    names = [name for name in rules.unused(parameters) if all(name in rules.unused(each) for each in others)]
    return [f"{name} is set, but has no effect on this machine." for name in names]
