"""A choice that the data do not settle."""

from collections.abc import Sequence
from os import PathLike

from rhulsv.errors import InputError


class Ambiguous(InputError):
    """Setting the parameter or reading option `key` to one of `candidates` settles it."""

    def __init__(
        self,
        message: str,
        key: str = "",
        candidates: Sequence[str] = (),
        path: str | PathLike[str] | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__(message, path, line)
        self.key = key
        self.candidates = tuple(candidates)
