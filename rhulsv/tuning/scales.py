"""Natural units for the parameters that are searched, so that one search suits every kernel and any units.

A place is a whole or half number of doublings from a typical value. A higher place is a more intricate machine.
"""

import math
from dataclasses import replace

import numpy as np

from rhulsv.parameters.schema import Parameters
from rhulsv.training.examples import Examples, leaves_C_open

EXTREME = 1e100  # kernel values that leave too little room before they overflow
DIGITS = 3  # so that the chosen values can be typed


def to_tune(p: Parameters) -> list[str]:
    """The parameters that are left to a search: C, then the kernel's."""
    if p.machine == "novelty":  # with no labels there is nothing to score
        return []
    names = ["C"] * leaves_C_open(p)
    if p.gamma == "tune" and "gamma" in p.kernel_type.parameters:
        names.append("gamma")
    if p.length_scales is None and p.kernel_type.uses_length_scales and names:
        names.append("length_scales")
    return names


def with_width(usual: Parameters, name: str, place: float) -> Parameters:
    """The parameters with the kernel narrower than the usual one by some doublings, and inside its domain."""
    factor, limit = 2.0**place, usual.kernel_type.gamma_below
    if name == "length_scales":
        assert usual.length_scales is not None
        return replace(usual, length_scales=(rounded(usual.length_scales[0] / math.sqrt(factor)),))
    if math.isfinite(limit):
        odds = factor * usual.gamma / (limit - usual.gamma)
        return replace(usual, gamma=min(rounded(limit * odds / (1 + odds)), limit * (1 - 10.0**-DIGITS)))
    is_length = usual.kernel == "fourier_weak"
    return replace(usual, gamma=rounded(usual.gamma / factor if is_length else usual.gamma * factor))


def unit_of_C(examples: Examples, p: Parameters) -> float:
    """The C at which one row can move the decision function by about the targets' spread. NaN if there is none."""
    K = examples.probe(examples.by_content, p)
    if not 1 / EXTREME < np.abs(K).max() < EXTREME:
        return math.nan
    variance = abs(float(K.diagonal().mean() - K.mean())) or float(np.abs(K).max())  # of the rows in feature space
    spread = examples.target_spread if examples.classes is None else 1.0
    weight = float(examples.costs(p)[examples.by_content].mean())
    if p.penalty == "l1":  # about where columns of noise begin to get weights
        noise = math.sqrt(variance / examples.X.shape[1] * len(examples.by_content))
        return 2 * p.regularization / (noise * (spread or 1) * weight)
    return spread * p.regularization / (variance * weight)


def rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")
