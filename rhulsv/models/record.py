"""The training record: what a machine was trained on, how its training ended, and how well it did on other rows."""

from dataclasses import dataclass, field

from rhulsv.arrays import Array
from rhulsv.runtime.storable import Storable


@dataclass(frozen=True)
class Score(Storable, kind="score"):
    """A score on rows that took no part in training or tuning."""

    metric: str
    value: float
    interval: tuple[float, float]
    """It holds the score on endless such rows with a chance of 95%."""
    baseline: float
    """The score of giving every row the same answer."""
    rows: int
    source: str
    """Where the rows came from, in words: "a test set", or "5 folds"."""


@dataclass(frozen=True, eq=False)
class TrainingRecord(Storable, kind="record"):
    """The history of a machine that rhulsv trained. A file of format 1 has only the fields that lack a default."""

    status: str
    """optimal, or why not: time_limit, iteration_limit, interrupted or stalled."""
    violation: float
    """The largest KKT violation of any decision function."""
    objectives: Array
    """The maximised dual of each function."""
    primal_objective: float
    """The sum over the functions."""
    iterations: Array
    """The steps of SMO, or else the sub-problems or rounds, that each function took."""
    version: str | None = None
    """That of the rhulsv which trained it."""
    rows: int | None = None
    """The number of training rows of positive weight."""
    class_sizes: Array | None = None
    """The total weight of each class."""
    target_range: tuple[float, float] | None = None
    ranges: Array | None = None
    """Of shape (2, attributes): each attribute's least and greatest training value, in the data's own units."""
    tuned: tuple[str, ...] = ()
    """The parameters that a search chose on held-out rows."""
    settings_tried: int = 0
    validation: Score | None = None
    """What `sv` found on its test set, or by cross-validation."""
    is_restricted: bool = False
    """Whether the functions were restricted to landmarks. The status and the objectives are then of that problem."""
    leeway: float = field(default=0.0, metadata={"saved": False})
    """What training added to a one-class bias, to put the rows on the boundary inside it."""
