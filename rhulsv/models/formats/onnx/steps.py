"""The exporters of a transform's steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rhulsv.models.formats.onnx.refusals import exporter_of
from rhulsv.models.formats.onnx.tensor import Tensor, as_tensor
from rhulsv.models.steps.learned import LearnedScaling
from rhulsv.models.steps.robust import RobustScaling
from rhulsv.models.steps.scaling import Scaling
from rhulsv.models.steps.step import Step
from rhulsv.models.steps.width import Width


def transformed(steps: tuple[Step, ...], X: Tensor) -> Tensor:
    """Return the rows of X after each of the steps in turn."""
    for step in steps:
        X = exporter_of(step, STEPS, f"the step {step.kind!r}", "Train with another scaling")(step, X)
    return X


def _scaled(step: Scaling, X: Tensor) -> Any:
    X = X if step.factor is None else X * step.factor
    return X if step.shift is None else X + step.shift


def _learned(step: LearnedScaling, X: Tensor) -> Any:
    attributes, knots = step.knots.shape
    pieces = (X[:, :, None] >= step.knots).sum(axis=2) + np.arange(attributes) * (knots + 1)
    parts = []
    for slopes, intercepts, mixtures in zip(step.slopes, step.intercepts, step.mixtures, strict=True):
        parts.append(as_tensor(slopes.ravel()).take(pieces) * X + as_tensor(intercepts.ravel()).take(pieces))
        parts += [X @ mixtures] if mixtures.size else []
    return np.hstack(parts)


STEPS: dict[type, Callable[[Any, Tensor], Any]] = {
    Width: Width.apply,
    Scaling: _scaled,
    RobustScaling: RobustScaling.of_block,
    LearnedScaling: _learned,
}
