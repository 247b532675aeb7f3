"""What the programs say and how: results on standard output, notes on standard error, and the exit statuses."""

import json
import math
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

DONE, BAD_INPUT, NOT_OPTIMAL, INTERRUPTED = 0, 2, 3, 130


def printable(text: str) -> str:
    """One line with its control characters spelt out, so that a label cannot steer the terminal or forge a line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def note(*lines: str) -> None:
    """Say something on standard error. The work goes on if nobody is listening."""
    with suppress(OSError):
        for line in lines:
            print(printable(line), file=sys.stderr, flush=True)


def show(lines: Iterable[str]) -> None:
    """Print a result. A reader that has seen enough, such as `head`, does not change the exit status."""
    with suppress(BrokenPipeError):
        print("\n".join(map(printable, lines)), flush=True)


def show_json(result: dict[str, Any]) -> None:
    show([json.dumps(_strict(result), allow_nan=False)])


def _strict(value: Any) -> Any:
    """A value in JSON's own types. JSON has no infinity; the text "inf" is what the parameters accept for it."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
