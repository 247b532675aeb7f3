"""What ONNX cannot express is refused by name, with a remedy."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, TypeVar

from rhulsv.errors import InputError

MOST_BYTES = 2**31 - 2**24  # of constants, since a protocol buffer holds 2 GB

Exporter = TypeVar("Exporter")


def refusal(what: str, remedy: str) -> InputError:
    return InputError(f"ONNX cannot express {what}. {remedy}, or run this machine with loadsv or rhulsv.load.")


def exporter_of(part: Any, exporters: Mapping[Any, Exporter], what: str, remedy: str) -> Exporter:
    """Return the exporter for the very class of a machine's part. A subclass may compute something else."""
    if type(part) not in exporters:
        raise refusal(what, remedy)
    return exporters[type(part)]


def check_size(size: int) -> None:
    """Refuse constants of so many bytes, if a file cannot hold them."""
    if size > MOST_BYTES:
        what = f"a machine of {size / 2**30:,.1f} GB in dense arrays, since its files hold 2 GB"
        raise refusal(what, "Train with fewer landmarks or with kernel = linear")


def check_installed() -> None:
    if find_spec("onnx") is None:
        raise InputError("Export to ONNX needs the onnx package. Install it with `pip install onnx`.")
