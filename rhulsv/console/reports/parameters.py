"""Parameters in words: the titles and values of the menus, and the block that opens the manual's report."""

import math
from typing import Any

from rhulsv.console.terminal import INDENT
from rhulsv.parameters import rules
from rhulsv.parameters.files import as_typed
from rhulsv.parameters.schema import MACHINES, OPTIMIZERS, SETTINGS, Parameters

SCALE_FACTOR = "Kernel Scale Factor"
LONGEST_VALUE = 200
PLAIN_POWERS = 8  # powers of two up to this one are short enough in digits
METHODS = ("one against the rest", "each pair of classes", "Crammer and Singer")
_IN_SENTENCES = {"machine", "kernel", "C", "scaling", "scale_lower", "scale_upper", "chunking"}
_IN_SENTENCES |= {"chunk_size", "working_set_size", "pivoting_size"}


def is_scale_factor(name: str, parameters: Parameters) -> bool:
    """The manual's full polynomial divides the dot product by a factor, where the others multiply it by gamma."""
    return name == "gamma" and parameters.kernel == "poly"


def reciprocal(value: Any) -> Any:
    return 1 / value if isinstance(value, float) else value


def title_of(name: str, parameters: Parameters) -> str:
    return SCALE_FACTOR if is_scale_factor(name, parameters) else SETTINGS[name].title


def value_of(name: str, parameters: Parameters) -> str:
    value = getattr(parameters, name)
    if is_scale_factor(name, parameters):
        value = reciprocal(value)
    elif name == "coef0" and value is None:
        value = float(parameters.kernel_type.usual_coef0)
    text = as_typed(value)
    return text if len(text) <= LONGEST_VALUE else text[:LONGEST_VALUE] + "..."


def settings(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {as_typed(value)}" for name, value in values.items())


def as_powers_of_two(values: list[Any]) -> list[str] | None:
    """The values along an axis of a grid, if they are all powers of two and that is the shorter way to write them."""
    powers = [math.log2(value) if isinstance(value, float) and 0 < value < math.inf else math.nan for value in values]
    if all(power % 1 == 0 for power in powers) and max(map(abs, powers)) > PLAIN_POWERS:
        return [f"2^{power:.0f}" for power in powers]
    return None


def parameter_block(p: Parameters, machines: int | None = None, knows_training: bool = True) -> list[str]:
    """The manual's lines, then any other setting that matters here.

    `machines` is known only after training. A LIBSVM model does not record how it was trained.
    """
    p = rules.implied(p)
    machine = "SV machine type chosen from the labels" if p.machine == "auto" else MACHINES[p.machine]
    general = [*_bound(p), _scaling(p), *_chunking(p), *_others(p)] if knows_training else [_scaling(p)]
    if machines is not None:
        general.append(f"Number of SVM: {machines}")
    kernel = [f"{title_of(name, p)}: {value_of(name, p)}." for name in p.kernel_type.parameters]
    title = "Kernel chosen on held-out rows" if (p.kernel, p.gamma) == ("auto", "tune") else p.kernel_type.title
    lines = ["SV Machine parameters", "=====================", machine, "", title, "", *general]
    return [INDENT + line if line else "" for line in lines + ([""] if kernel else []) + kernel]


def _bound(p: Parameters) -> list[str]:
    if not SETTINGS["C"].applies(p):
        return []
    if not p.has_alphas:
        return [f"The cost of errors, C, {'will be chosen by cross-validation' if p.C == 'tune' else f'is {p.C:g}'}."]
    if p.C == "tune":
        return ["The bound on alphas will be chosen by cross-validation."]
    return ["Alphas unbounded" if p.C in (0, math.inf) else f"Alphas bounded by {p.C:g}"]


def _scaling(p: Parameters) -> str:
    manners = {
        "auto": "be scaled if they need it",
        "plain": "be scaled if they need it",
        "robust": "be scaled by their medians and spreads",
        "learned": "be given scales and shapes learnt from the labels",
        "none": "not be scaled",
        "standard": "be scaled to mean 0 and deviation 1",
    }
    manners |= {p.scaling: "not be scaled"} if p.kernel_type.structure else {}
    into_range = f"be {p.scaling}ly scaled between {p.scale_lower:g} and {p.scale_upper:g}"
    return f"Input values will {manners.get(p.scaling, into_range)}."


def _chunking(p: Parameters) -> list[str]:
    if p.linear_only:
        return []
    sizes = {
        "posh": f"working set {p.working_set_size}, pivoting {p.pivoting_size}",
        "sporty": f"chunk size {p.chunk_size}",
    }
    return [
        f"Training data will be {way} chunked ({size})."
        if p.chunking == way
        else f"Training data will not be {way} chunked."
        for way, size in sizes.items()
    ]


def _others(p: Parameters) -> list[str]:
    """Settings with no sentence of their own: the main one of this machine, and those that were changed."""
    main = {"regression": "epsilon", "multiclass": "multiclass_method"}.get(p.machine)
    spelt = {
        "optimizer": OPTIMIZERS[p.optimizer],
        "multiclass_method": f"{p.multiclass_method} ({METHODS[p.multiclass_method]})",
    }
    return [
        f"{each.title}: {spelt.get(name) or value_of(name, p)}"
        for name, each in SETTINGS.items()
        if name not in _IN_SENTENCES and each.section != "kernel" and each.applies(p)
        if name == main or not each.is_usual(getattr(p, name))
    ]
