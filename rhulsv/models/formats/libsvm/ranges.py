"""svm-scale's range files: the bounds to scale into, and each attribute's least and greatest value."""

import os
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.limits import MAX_ATTRIBUTES
from rhulsv.data.source import opened
from rhulsv.data.text.decimals import number
from rhulsv.errors import InputError
from rhulsv.models.formats.libsvm import RANGE_ENDING
from rhulsv.models.steps.scaling import Scaling
from rhulsv.parameters.schema import Parameters
from rhulsv.runtime.saving import replacing

NOT_RANGES = "This is not a range file, or it is damaged. `rhulsv svm-scale -s FILE` writes one."


@dataclass(frozen=True)
class Ranges:
    lower: float
    upper: float
    least: Array
    """The least values go by LIBSVM index, from 0. Where one equals `greatest`, the attribute becomes 0."""
    greatest: Array

    @classmethod
    def of(cls, scaling: Scaling, attributes: int, first_index: int) -> "Ranges":
        """Return the values that a scaling takes to its bounds."""
        factor = np.ones(attributes) if scaling.factor is None else scaling.factor
        shift = 0 if scaling.shift is None else scaling.shift
        least, greatest = (
            np.pad(np.divide(bound - shift, factor, out=np.zeros(attributes), where=factor > 0), (first_index, 0))
            for bound in (scaling.lower, scaling.upper)
        )
        return cls(scaling.lower, scaling.upper, least, greatest)

    @cached_property
    def varies(self) -> Array:
        return self.least != self.greatest

    def widened(self, width: int) -> "Ranges":
        more = (0, max(0, width - len(self.least)))
        return replace(self, least=np.pad(self.least, more), greatest=np.pad(self.greatest, more))

    def apply(self, values: Array, indices: Array | slice = slice(None)) -> Array:
        """Scale values in svm-scale's order of operations, so that the digits are the same.

        A constant becomes `lower`.
        """
        least, greatest = self.least[indices], self.greatest[indices]
        with np.errstate(all="ignore"):
            scaled = self.lower + (self.upper - self.lower) * (values - least) / (greatest - least)
        return np.where(values == least, self.lower, np.where(values == greatest, self.upper, scaled))

    def as_scaling(self, first_index: int) -> Scaling:
        extremes = np.stack([self.least, self.greatest])[:, first_index:]
        return Scaling.of(extremes, Parameters(scaling="local", scale_lower=self.lower, scale_upper=self.upper))


def write(path: str, attributes: Ranges, targets: Ranges | None = None) -> None:
    lines = []
    if targets:
        lines += ["y", _exact(targets.lower, targets.upper), _exact(targets.least[0], targets.greatest[0])]
    lines += ["x", _exact(attributes.lower, attributes.upper)]
    indices = np.flatnonzero(attributes.varies)
    lines += map(_exact, indices.tolist(), attributes.least[indices], attributes.greatest[indices])
    with replacing(path, "w") as file:
        file.writelines(f"{line}\n" for line in lines)


def read(path: str) -> tuple[Ranges, Ranges | None]:
    """Return the attributes' ranges, and the targets' if the file has them."""
    with opened(path) as source:
        words, targets = [word for _, block in source.blocks() for word in block.split()], None
        if words[:1] == ["y"] and words[5:6] == ["x"]:
            targets, words = _ranges([*words[1:3], "0", *words[3:5]]), words[5:]
        if words[:1] != ["x"]:
            raise InputError(NOT_RANGES)
        return _ranges(words[1:]), targets


def is_range_file(path: str) -> bool:
    try:
        read(path)
    except InputError:
        return False
    return True


def _ranges(words: list[str]) -> Ranges:
    """Return the ranges that two bounds give, followed by an index and two values for each attribute."""
    numbers = np.array([number(word) for word in words])
    if len(numbers) % 3 != 2 or np.isnan(numbers).any() or numbers[0] >= numbers[1]:
        raise InputError(NOT_RANGES)
    indices, *ends = numbers[2:].reshape(-1, 3).T
    if (indices % 1 != 0).any() or (indices < 0).any() or (indices > MAX_ATTRIBUTES).any() or (ends[0] > ends[1]).any():
        raise InputError(NOT_RANGES)
    table = np.zeros((2, int(indices.max(initial=0)) + 1))
    table[:, indices.astype(int)] = ends
    return Ranges(float(numbers[0]), float(numbers[1]), *table)


def _exact(*numbers: float) -> str:
    return " ".join(f"{each:.17g}" for each in numbers)


def beside(model: str) -> str | None:
    """Return the range file that `rhulsv convert` or LIBSVM's easy.py has left beside a model, if there is one."""
    names = model + RANGE_ENDING, model.removesuffix(".model") + RANGE_ENDING
    return next((name for name in names if os.path.isfile(name) and is_range_file(name)), None)
