"""The arguments of `reading.read`, as the readers of each format receive them."""

from dataclasses import dataclass

from rhulsv.data.formats import FORMATS
from rhulsv.data.layout import Layout
from rhulsv.errors import InputError
from rhulsv.parameters.schema import Parameters


@dataclass(frozen=True)
class ReadOptions:
    format: str | None
    header: bool | None
    sheet: str | int | None
    like: Layout | None
    parameters: Parameters
    all_rows: bool = False

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(f"There is no format {self.format!r}. Give one of {', '.join(FORMATS)}.")
        if self.header not in (None, True, False):
            raise InputError(f"header cannot be {self.header!r}. Give True or False.")

    @property
    def needs_labels(self) -> bool:
        """Whether rows without a label are to be left out."""
        return not (self.like or self.all_rows or self.parameters.machine == "novelty")
