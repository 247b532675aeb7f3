"""What `Machine.explain` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import numpy as np

from rhulsv.models.explaining.effects import Effect, effect_of
from rhulsv.models.explaining.importance import FULL, Estimate, estimate
from rhulsv.models.explaining.subject import Subject
from rhulsv.models.explaining.weights import Weight, weights_of
from rhulsv.models.explaining.words import TellingWords, words_of
from rhulsv.runtime.resources import Progress, Resources

MOST_EFFECTS, FEWEST_EFFECTS = 6, 2
NAMED = 3  # in the repr


class Importance(TypedDict):
    """How much worse the machine does once one column is shuffled."""

    column: str
    importance: float
    interval: tuple[float, float]
    """A 95% interval for the chance in the rows and in the shuffles."""


@dataclass(frozen=True, repr=False)
class Explanation:
    """Which columns matter to a machine, and how. docs/methods.md has the method."""

    subject: Subject
    estimate: Estimate

    @classmethod
    def of(cls, subject: Subject, progress: Progress | None = None) -> "Explanation":
        """Measure the importance of every column."""
        return cls(subject, estimate(subject, FULL, Resources(progress=progress)))

    @cached_property
    def importance(self) -> list[Importance]:
        """Every column of the table, the most important first."""
        found, names = self.estimate, self.subject.names
        figures = np.zeros((len(names), 3))
        figures[found.columns] = np.column_stack([found.importances, *found.intervals()])
        order = found.ranking(len(names))
        return [
            Importance(column=names[column], importance=importance, interval=(low, high))
            for column, (importance, low, high) in zip(order.tolist(), (figures[order] + 0).tolist(), strict=True)
        ]

    @property
    def measure(self) -> str:
        """What an importance is a drop in: `accuracy`, `balanced_accuracy`, `r2`, or for novelties `agreement`."""
        return self.estimate.measure

    @cached_property
    def effects(self) -> list[Effect]:
        """How the prediction moves with each of the leading columns."""
        order = self.estimate.ranking(len(self.importance)).tolist()
        leading = [
            column
            for place, (column, each) in enumerate(zip(order, self.importance, strict=True))
            if each["interval"][0] > 0 or (place < FEWEST_EFFECTS and each["importance"] > 0)
        ]
        return [effect for column in leading[:MOST_EFFECTS] if (effect := effect_of(self.subject, column))]

    @cached_property
    def weights(self) -> list[Weight]:
        """A linear machine's weights, the largest first. The list is empty for other machines."""
        return weights_of(self.subject)

    @cached_property
    def words(self) -> list[TellingWords]:
        """The most telling words for each answer, in each column of free text that has any importance."""
        important = {each["column"] for each in self.importance if each["importance"] > 0}
        return [each for each in words_of(self.subject) if each["column"] in important]

    def __repr__(self) -> str:
        leading = [f"{each['column']} {each['importance']:.3g}" for each in self.importance[:NAMED]]
        return f"<Explanation: drop in {self.measure}: {', '.join(leading + ['...'] * (len(self.importance) > NAMED))}>"
