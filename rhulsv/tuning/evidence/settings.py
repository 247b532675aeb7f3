"""The controls of a run. They share one space of names with the SVM's parameters, for `--set` and for Python."""

import difflib
import math
from dataclasses import dataclass, field, fields
from typing import Any

from rhulsv.errors import InputError
from rhulsv.parameters.files import from_typed
from rhulsv.parameters.kinds import Choice, Flag, Kind, Number, checked
from rhulsv.parameters.schema import POSITIVE, SETTINGS, Parameters

METHODS = {
    "ep": "expectation propagation",
    "hmc": "full hybrid Monte Carlo",
    "nystrom": "Nyström hybrid Monte Carlo",
    "exact": "the exact evidence of a Gaussian likelihood",
}
SAMPLERS = ("hmc", "nystrom")
ASCENTS = {"auto": "the best for the method", "lbfgs": "L-BFGS-B", "adaptive": "adaptive gradient ascent"}
PLACES = ("posterior", "mean", "svm")
"""Where class probabilities are taken: over the whole posterior, at its mean, or at its peak."""
MOST_EXACT_ROWS = 10_000
"""This limits the methods that factorise the whole kernel matrix, of which they hold several copies of 800 MB."""
LARGEST_LOG = 14
"""This bounds ln k0, ln koff and the log length scales. Beyond it, rounding swamps the small eigenvalues."""
LOGARITHM = Number(least=-LARGEST_LOG, most=LARGEST_LOG)
COST = Number(least=1e-6, most=1e4)
COUNT = Number(least=1, whole=True)
AMOUNT = Number(least=0)
COSINE = Number(least=-1, most=1)
OTHER_MODELS = ("gamma", "degree", "coef0", "nu", "regularization", "form")
"""These parameters make sense only for machines that have no evidence."""
REFUSED = {
    "machine": ("novelty", "The evidence is that of the labels, which novelty detection lacks. Use `sv`."),
    "scaling": ("learned", "It learns a scale for each attribute itself. Set scaling = robust, or leave it out."),
    "loss": ("tune", "No rows are held out to choose it on. Give linear or squared, or use `rhulsv tune`."),
    "epsilon": ("tune", "No rows are held out to choose it on. Give a number, or use `rhulsv tune`."),
}


def _setting(default: Any, kind: Kind, only: str = "") -> Any:
    return field(default=default, metadata={"kind": kind, "only": only})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The controls of a run, which docs/evidence.md explains. None stands for a value that depends on the data."""

    method: str = _setting("ep", Choice(METHODS))
    ascent: str = _setting("auto", Choice(ASCENTS))
    steps: int = _setting(50, Number(least=0, most=100_000, whole=True))
    prior: float = _setting(0.5, Number(least=1e-3, infinite=True))
    shared_scale: bool = _setting(False, Flag())
    screen: bool | None = _setting(None, Flag())
    random_start: bool = _setting(False, Flag())
    scale_unit: float | None = _setting(None, POSITIVE)

    train: float | None = _setting(None, POSITIVE)
    validation: float = _setting(0, AMOUNT)
    patience: int = _setting(5, COUNT)
    random_split: bool = _setting(True, Flag())
    subsample: int | None = _setting(2000, Number(least=20, whole=True))

    landmarks: int = _setting(200, Number(least=1, most=MOST_EXACT_ROWS, whole=True), "nystrom")
    rank: int = _setting(20, COUNT, "nystrom")
    leapfrog_step: float = _setting(0.3, Number(least=1e-6), "sampler")

    gradient_ratio: float = _setting(0.15, AMOUNT, "adaptive")
    movement_ratio: float = _setting(0.01, AMOUNT, "adaptive")
    movement_steps: int = _setting(5, COUNT, "adaptive")

    koff_rate: float = _setting(1.0, AMOUNT, "adaptive")
    k0_rate: float = _setting(10.0, AMOUNT, "adaptive")
    scale_rate: float | None = _setting(None, AMOUNT, "adaptive")
    C_rate: float = _setting(1.0, AMOUNT, "adaptive")
    koff_step: float = _setting(0.1, AMOUNT, "adaptive")
    k0_step: float = _setting(2.0, AMOUNT, "adaptive")
    scale_step: float | None = _setting(None, AMOUNT, "adaptive")
    C_step: float = _setting(1.0, AMOUNT, "adaptive")
    log_koff_max: float = _setting(2.303, LOGARITHM)
    log_k0_max: float | None = _setting(None, LOGARITHM)
    log_scale_max: float | None = _setting(None, LOGARITHM)
    C_max: float | None = _setting(None, COST)
    log_koff_min: float = _setting(-6.91, LOGARITHM)
    log_k0_min: float = _setting(-6.91, LOGARITHM)
    log_scale_min: float | None = _setting(None, LOGARITHM)
    C_min: float = _setting(0.1, COST)

    slower_cosine: float = _setting(-0.1, COSINE, "adaptive")
    faster_cosine: float = _setting(0.995, COSINE, "adaptive")
    faster_change: float = _setting(0.1, AMOUNT, "adaptive")
    slower_change: float = _setting(-1.0, Number(), "adaptive")
    rate_divide: float = _setting(2.0, Number(least=1), "adaptive")
    rate_multiply: float = _setting(1.1, Number(least=1, most=100), "adaptive")

    @property
    def is_adaptive(self) -> bool:
        """Whether the ascent is the adaptive one, and not L-BFGS-B."""
        return self.ascent == "adaptive" or (self.ascent == "auto" and self.method in SAMPLERS)

    @property
    def unused(self) -> list[str]:
        """The names of those that differ from their defaults and have no effect."""
        applies = {
            "nystrom": self.method == "nystrom",
            "sampler": self.method in SAMPLERS,
            "adaptive": self.is_adaptive,
        }
        changed = (each for each in fields(self) if getattr(self, each.name) != each.default)
        return [each.name for each in changed if not applies.get(each.metadata["only"], True)]


KINDS: dict[str, Kind] = {each.name: each.metadata["kind"] for each in fields(Settings)}
_MAY_BE_UNSET = {each.name for each in fields(Settings) if each.default is None} | {"subsample"}


def typed(assignments: list[str]) -> dict[str, Any]:
    """Return the keywords for `separate` that `KEY=VALUE` texts stand for."""
    keywords = {}
    for name, equals, text in (map(str.strip, each.partition("=")) for each in assignments):
        if not equals:
            raise InputError(f"{name!r} does not have the form KEY=VALUE, as in steps=20.")
        keywords[name] = from_typed(name, text) if name in SETTINGS else None if text in ("", "unset") else text
    return keywords


def separate(keywords: dict[str, Any], parameters: Parameters) -> tuple[Settings, Parameters]:
    """Return the keywords, checked and sorted into the controls of the run and the parameters of the SVM."""
    for name in keywords.keys() - KINDS.keys() - SETTINGS.keys():
        nearest = difflib.get_close_matches(name, [*KINDS, *SETTINGS], n=1, cutoff=0.5)
        remedy = f"Did you mean {nearest[0]}?" if nearest else f"Those of evidence tuning are {', '.join(KINDS)}."
        raise InputError(f"There is no setting {name!r}. {remedy}")
    own: dict[str, Any] = {
        name: None if value is None and name in _MAY_BE_UNSET else checked(name, value, KINDS[name])
        for name, value in keywords.items()
        if name in KINDS
    }
    settings = Settings(**own)
    parameters = parameters.changed(**{name: value for name, value in keywords.items() if name not in KINDS})
    _check_model(parameters, keywords)
    if settings.ascent == "lbfgs" and settings.method in SAMPLERS:
        raise InputError(
            "L-BFGS-B needs the evidence itself, and sampling gives only its gradient. "
            "Set method = ep, or ascent = adaptive."
        )
    return settings, parameters


def _check_model(parameters: Parameters, keywords: dict[str, Any]) -> None:
    refused = [name for name in OTHER_MODELS if getattr(parameters, name) != SETTINGS[name].default]
    if parameters.kernel not in ("ard", SETTINGS["kernel"].default) or keywords.get("kernel", "ard") != "ard":
        refused.append("kernel")
    refused += filter(None, [parameters.linear_only])
    if refused:
        raise InputError(
            f"{refused[0]} cannot be set: the evidence is that of a C-SVM with the ard kernel. "
            "Leave it out, or use `rhulsv tune`."
        )
    for name, (value, reason) in REFUSED.items():
        if getattr(parameters, name) == value:
            raise InputError(f"{name} cannot be {value} in evidence tuning. {reason}")
    if parameters.C != "tune":
        checked("The starting C", parameters.C, COST)
    checked("The logarithm of k0", math.log(parameters.k0), LOGARITHM)
    checked("The logarithm of koff", math.log(parameters.koff or 1), LOGARITHM)
