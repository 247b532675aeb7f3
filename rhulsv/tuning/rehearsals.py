"""Short jobs on generated data, which between them call the compiled loops that common jobs need."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rhulsv.arrays import Array, Matrix, sparse
from rhulsv.models.voting import MANY_CLASSES
from rhulsv.tuning.training import train

ROWS = 2500  # enough for the loops of a large job
SHAPES = {
    "plane": (2, 1.0),
    "narrow": (8, 1.0),
    "wide": (300, 1.0),
    "patchy": (600, 0.2),
    "sparse": (300, 0.02),
    "text": (3000, 0.003),
}
"""Each shape of data has a number of attributes, and a share of entries that are not zero."""
TOLERANCES = 1e-2, 1e-7  # float32 reaches the first. The second needs float64


@dataclass(frozen=True)
class Rehearsal:
    """A job that trains and predicts in both precisions."""

    shape: str
    settings: dict[str, Any] = field(default_factory=dict)
    dtype: type = np.float64
    rows: int = ROWS
    classes: int = 2
    levels: int | None = None
    """How many values the attributes take, if they are like pixels."""
    is_dense: bool = False
    """Whether data that are mostly zeros come as an array all the same."""

    def run(self) -> None:
        X, y = self._examples()
        for tolerance in TOLERANCES:
            settings: Any = {"C": 1, "scaling": "none", "tolerance": tolerance, "threads": 1} | self.settings
            train(X, y, **settings).predict(X)

    def _examples(self) -> tuple[Matrix, Array]:
        (width, share), random = SHAPES[self.shape], np.random.default_rng(0)
        X = random.random((self.rows, width)) * (random.random((self.rows, width)) < share) / (width * share) ** 0.5
        X = np.round(X / X.max() * self.levels) * (X.max() / self.levels) if self.levels else X
        ranks = (X @ random.normal(size=width)).argsort().argsort()
        X = X.astype(self.dtype)
        return sparse(X) if share < 1 and not self.is_dense else X, ranks * self.classes // self.rows


def _kernel(name: str, **settings: Any) -> dict[str, Any]:
    return {"kernel": name, "gamma": 0.5} | settings


_LINEAR: list[dict[str, Any]] = [{}, {"loss": "squared"}, {"loss": "logistic"}, {"loss": "squared", "penalty": "l1"}]
REHEARSALS = [
    *(Rehearsal(shape, {"kernel": "linear"} | each) for each in _LINEAR for shape in ("narrow", "text")),
    *(Rehearsal(shape, _kernel("rbf")) for shape in ("wide", "text", "sparse", "narrow")),
    *(Rehearsal(shape, {"kernel": "linear"}, np.float32) for shape in ("narrow", "text")),
    Rehearsal("wide", _kernel("rbf"), np.float32),
    *(Rehearsal("wide", _kernel("rbf", gamma=20, C=10), dtype, levels=255) for dtype in (np.float64, np.float32)),
    *(
        Rehearsal("sparse", settings, dtype, is_dense=True)
        for settings in (_kernel("rbf"), {"kernel": "linear"})
        for dtype in (np.float64, np.float32)
    ),
    *(Rehearsal(shape, _kernel(name)) for name in ("poly", "sigmoid", "matern") for shape in ("narrow", "sparse")),
    Rehearsal("narrow", _kernel("blend", scaling="learned")),
    Rehearsal("wide", _kernel("rbf", gamma=3, C=10, threads=2, memory_mb=60), rows=2 * ROWS),  # a core on two threads
    Rehearsal("patchy", _kernel("rbf", gamma=3, C=10), rows=2 * ROWS, classes=3),
    Rehearsal("text", _kernel("poly")),
    Rehearsal("narrow", _kernel("rbf", C=30, gamma=2, machine="regression", epsilon=0.01)),
    Rehearsal("plane", _kernel("rbf", gamma=5000), rows=10_000),
    Rehearsal("narrow", _kernel("rbf", machine="multiclass"), classes=MANY_CLASSES),
    *(
        Rehearsal("narrow", {"kernel": "linear", "multiclass_method": 2}, dtype, classes=3)
        for dtype in (np.float64, np.float32)
    ),
]
