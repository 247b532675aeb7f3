"""The parameters as Python keywords, in the forms that editors, type checkers and `help` can see."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, TypeVar

from rhulsv.parameters.schema import SETTINGS

Function = TypeVar("Function", bound=Callable[..., Any])


class Keywords(TypedDict, total=False):
    """Type checkers run no code, so this repeats the schema's names with their types. A test compares the two."""

    machine: str
    kernel: str | Callable[[Any, Any], Any]
    gamma: float | str
    degree: int
    coef0: float | None
    k0: float
    koff: float
    length_scales: float | Sequence[float] | None
    kmer: int | None
    gaps: int | None
    alphabet: str
    aligned: bool | None
    depth: int | None
    C: float | str
    scaling: str
    scale_lower: float
    scale_upper: float
    chunking: str
    chunk_size: int
    working_set_size: int
    pivoting_size: int
    epsilon: float | str
    multiclass_method: int
    continuous_classes: bool
    nu: float | None
    loss: str
    bias: str
    regularization: float
    class_weight: str | Mapping[Any, float] | None
    probability: bool
    metric: str
    positive: Any
    threshold: float | str
    false_alarms: float
    target_scale: str
    landmarks: Any
    penalty: str
    label: str | int | None
    ignore: str | int | Sequence[str | int]
    categorical: str | int | Sequence[str | int]
    weights: str | int | None
    group: str | int | None
    order: str | int | None
    missing: str | Sequence[str] | None
    sequence: str | int | Sequence[str | int]
    text: str | int | Sequence[str | int]
    date: str | int | Sequence[str | int]
    date_order: str
    optimizer: str
    sv_zero_threshold: float
    margin_threshold: float
    objective_tolerance: float
    tolerance: float
    form: str
    consensus_chunks: int
    time_limit: float | None
    memory_mb: float | None
    threads: int | None
    device: str
    seed: int
    max_iterations: int | None


def shows_keywords(function: Function) -> Function:
    """Spell out a function's `**settings` in its signature, as every parameter with its default."""
    signature = inspect.signature(function)
    own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=setting.default)
        for name, setting in SETTINGS.items()
    ]
    vars(function)["__signature__"] = signature.replace(parameters=own + keywords)
    return function
