"""Which choices the parameters leave to rhulsv, and what the data suggest for each before any search.

With numbers for C and gamma nothing is open unless it says `tune`, so published settings keep their machines.
"""

from typing import Any

import numpy as np

from rhulsv.arrays import is_sparse
from rhulsv.data.limits import MAX_FILLED_CELLS
from rhulsv.data.matrix import column_ranges
from rhulsv.models.machine import Machine
from rhulsv.models.steps.learned import LearnedScaling
from rhulsv.models.steps.robust import robust_width
from rhulsv.models.steps.text_scores import MOST_CLASSES, TextScores
from rhulsv.parameters import rules
from rhulsv.parameters.kernels import VIEWS
from rhulsv.parameters.kinds import Threshold
from rhulsv.parameters.schema import SETTINGS, USUAL, Parameters
from rhulsv.runtime.resources import Resources
from rhulsv.training.examples import Examples
from rhulsv.training.preparing import reads_labels, steps_of
from rhulsv.training.structures import candidates
from rhulsv.tuning.metrics import OF_PROBABILITIES
from rhulsv.tuning.scales import to_tune
from rhulsv.tuning.scoring import with_scoring
from rhulsv.tuning.stages import can_split

SKEWED = 1.0
FEW_LABELS = 1000  # a class tells only a bit or so, and fewer rows seldom teach scales that beat the columns' ranges
ONE_KIND = 2 / 3  # of the attributes that vary
MOST_WORK, FULL_BATCH = 1.3e8, 250  # attributes x a batch's rows squared; this much takes seconds to learn from
FILLED = 0.02  # with a smaller share of cells filled, as in text, a dense transform would cost far more than the data
NOT_ALONE = {"recall": "balanced_accuracy", "precision": "f1", "brier": "auc", "log_loss": "auc"}
"""A machine with one answer may be the best for the first two, so a search goes by a metric that holds them. The others
score probabilities, which are fitted afterwards to the order of the scores."""


def left_open(p: Parameters, raw: Examples) -> list[str]:
    """Return the names of the numbers and words that a search is to settle, apart from the design."""
    names = to_tune(p)
    words = ("tune", "auto") if names == ["C", "gamma"] else ("tune",)
    names += [name for name in ("loss", "epsilon") if getattr(p, name) in words and SETTINGS[name].applies(p)]
    if p.target_scale in words and p.machine == "regression" and ("epsilon" in names or p.nu) and _is_skewed(raw):
        names.append("target_scale")
    return names + ["class_weight"] * _may_favour_rare_classes(p, raw)


def with_first_words(p: Parameters, raw: Examples) -> Parameters:
    """Return the parameters with the metric settled, and with what serves it if that is left to rhulsv."""
    if p.machine == "novelty":
        is_rate = p.nu is not None and p.threshold == "auto" and p.gamma == "tune" and SETTINGS["gamma"].applies(p)
        return p.trusting(threshold="tune", false_alarms=p.nu) if is_rate else p
    if not left_open(p, raw):
        return p
    p = with_scoring(p, raw)
    if not _may_favour_rare_classes(p, raw):
        return p
    return p.trusting(class_weight="balanced", threshold="tune" if p.machine == "pattern" else "none")


def draws_line_later(p: Parameters) -> bool:
    """Tell whether the threshold is an aim or a probability, which only the finished machine turns into a score."""
    return Threshold.needs_scores(p.threshold) or (p.probability and isinstance(p.threshold, float))


def searched_by(p: Parameters) -> Parameters:
    """Return the parameters as a search scores them. While the threshold is to move, only the scores' order counts."""
    if draws_line_later(p):
        return p.trusting(metric=p.metric if p.metric == "average_precision" else "auc", threshold="none")
    if p.loss == "logistic" and p.metric in OF_PROBABILITIES:  # its own are there for every setting
        return p
    return p.trusting(metric=NOT_ALONE.get(p.metric, p.metric))


def designs(p: Parameters, raw: Examples) -> list[Parameters]:
    """Return the parameters with each scaling and kernel that is worth a try, the likelier first."""
    if p.kernel_type.structure:
        return [p.trusting(**values) for values in candidates(p, raw.X)[: None if to_tune(p) else 1]]
    if p.gamma != "tune" or (p.kernel != "auto" and p.kernel not in VIEWS):
        return [p]
    kernel = p.kernel if p.kernel != "auto" else "matern" if p.device == "gpu" else "blend"
    learned = p.trusting(scaling="learned", kernel=kernel)
    if p.scaling == "learned" or p.kernel == "blend":
        return [learned]
    if raw.has_text:
        return _for_text(p, learned, raw)
    if p.scaling != "auto" or not _can_be_dense(raw):
        return [p]
    if p.machine == "novelty":
        return [p if _are_of_one_kind(raw) else p.trusting(scaling="robust")]
    if not _can_learn(raw):
        return [p]
    plain = p.trusting(scaling="plain", kernel=USUAL["kernel"] if p.kernel == "auto" else p.kernel)
    has_little_to_teach = raw.classes is not None and len(raw.by_content) < FEW_LABELS and _are_all_numbers(raw)
    return [plain, learned] if has_little_to_teach or _are_of_one_kind(raw) else [learned, plain]


def _for_text(p: Parameters, learned: Parameters, raw: Examples) -> list[Parameters]:
    """A linear machine suits text. Beside other columns it meets learned scales, to which a text is a few scores."""
    if p.kernel == "auto":
        is_squared = p.loss == "auto" and "C" in to_tune(p) and SETTINGS["loss"].applies(p)
        method = 0 if p.machine == "multiclass" and p.nu is None else p.multiclass_method
        p = p.trusting(kernel="linear", loss="squared" if is_squared else p.loss, multiclass_method=method)
    assert raw.layout
    has_many_classes = raw.classes is not None and len(raw.classes) > MOST_CLASSES
    if (
        len(raw.layout.placed()) == 1
        or p.scaling != "auto"
        or p.machine == "novelty"
        or has_many_classes
        or not _can_learn(raw)
    ):
        return [p]
    return [learned, p]


def without_idle_text(p: Parameters, raw: Examples, resources: Resources) -> Examples:
    """Return the examples by which to choose designs. If no text tells anything, they have only the others."""
    if not raw.has_text or p.kernel != "auto" or len(designs(p, raw)) < 2:
        return raw
    step = TextScores.fit(raw, p, resources)
    return raw if step.regressions else raw.seen_as(step.apply(raw.X), step.layout_after(raw.layout))


def _can_learn(raw: Examples) -> bool:
    return can_split(raw) and robust_width(raw) * min(len(raw.by_content), FULL_BATCH) ** 2 <= MOST_WORK


def is_learned(p: Parameters) -> bool:
    """Tell whether the scales are learnt under the very kernel that the machine is to have."""
    return steps_of(p)[-1] is LearnedScaling and p.kernel in VIEWS


def has_own_start(p: Parameters, raw: Examples) -> bool:
    """Tell whether a good setting is known without a wide search, as it is for a linear machine on weighted terms."""
    return is_learned(p) or (raw.has_text and p.kernel == "linear")


def holds_rows_out(p: Parameters) -> bool:
    """Tell whether training reads the labels for more than the alphas, and so needs folds of its own."""
    is_tuned = bool(to_tune(p)) or "tune" in (p.loss, p.epsilon)
    is_calibrated = p.machine == "novelty" and p.threshold == "auto" and (p.nu is None or p.gamma == "tune")
    is_calibrated |= p.probability and p.loss != "logistic"
    return is_tuned or is_calibrated or reads_labels(p) or draws_line_later(p)


def resumed(p: Parameters, start: Machine | None, raw: Examples) -> Parameters:
    """Return the parameters with which to go on from a machine. What that was trained with is not tuned again."""
    if start is None or not to_tune(p) or (start.classes is None) != (raw.classes is None):
        return p
    return p.trusting(**_inherited(p, start.parameters, raw))


def _inherited(p: Parameters, start: Parameters, raw: Examples) -> dict[str, Any]:
    """Return the values that an earlier machine has for all that is left open, if they suit this one's design."""
    is_open = {name: getattr(p, name) == "auto" for name in ("kernel", "scaling", "threshold", "landmarks")}
    if not all(is_open[name] or getattr(p, name) == getattr(start, name) for name in ("kernel", "scaling")):
        return {}
    if p.gamma != "tune" and "gamma" in p.kernel_type.parameters and reads_labels(start) != reads_labels(p):
        return {}
    names = left_open(p, raw) + [name for name in is_open if is_open[name] and SETTINGS[name].applies(p)]
    names += ["target_scale"] * (p.target_scale == "auto" and "epsilon" in names)
    names += [name for name in p.kernel_type.settings if getattr(p, name) is None]
    names += ["multiclass_method"] * (raw.has_text and is_open["kernel"])
    names = [name for name in names if name != "landmarks" or not rules.named_solver(p)]
    values = {name: getattr(start, name) for name in names}
    return values if SETTINGS["C"].applies(p) <= isinstance(start.C, float) else {}


def _are_of_one_kind(raw: Examples) -> bool:
    """Tell whether most attributes have one and the same range, as pixels do, or data that were scaled by hand."""
    if not _are_all_numbers(raw):
        return False
    least, greatest = column_ranges(raw.X[raw.by_content] if not raw.weights.all() else raw.X)
    ranges = np.column_stack([least, greatest])[least < greatest]
    return len(ranges) > 1 and np.unique(ranges, axis=0, return_counts=True)[1].max() >= ONE_KIND * len(ranges)


def _are_all_numbers(raw: Examples) -> bool:
    columns = raw.layout.columns if raw.layout else ()
    return not any(column.role in ("category", "date") or column.has_gaps for column in columns)


def _can_be_dense(raw: Examples) -> bool:
    if not is_sparse(raw.X):
        return True
    cells, is_table = raw.X.shape[0] * robust_width(raw), raw.layout is not None and bool(raw.layout.columns)
    return cells <= MAX_FILLED_CELLS and (is_table or raw.X.nnz >= FILLED * cells)


def _is_skewed(raw: Examples) -> bool:
    """Tell whether the targets have a long tail upwards, and logarithms."""
    y = raw.y[raw.by_content]
    if y.min() < 0 or not (spread := y.std()):
        return False
    return bool(np.mean(((y - y.mean()) / spread) ** 3) > SKEWED)


def _may_favour_rare_classes(p: Parameters, raw: Examples) -> bool:
    """Tell whether a metric asks for more than the fewest errors, and the user has not said how to get it."""
    if raw.classes is None or p.class_weight is not None or p.threshold not in ("auto", "tune") or not to_tune(p):
        return False
    return with_scoring(p, raw).metric != "accuracy"
