"""The flags that the programs share, each defined once, and the parameters that they add up to."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any, NoReturn

from rhulsv.data.formats import FORMATS
from rhulsv.errors import InputError
from rhulsv.parameters import files
from rhulsv.parameters.kinds import Flag, Kind
from rhulsv.parameters.schema import METRICS, SETTINGS, Parameters
from rhulsv.version import __version__

ALIKE = 0.8  # of the letters; difflib's usual share takes --set for --sheet


def _switch(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


def argument_type(kind: Kind, expected: str = "") -> Callable[[str], Any]:
    """A flag's value is checked as a parameter's is."""

    def convert(text: str) -> Any:
        try:
            return kind.check(text)
        except (ValueError, ArithmeticError):
            raise ArgumentTypeError(f"give {expected or kind.expected}, not {text!r}") from None

    return convert


yes_or_no = argument_type(Flag(), "yes or no")

FLAGS: dict[str, dict[str, Any]] = {
    "--set": {
        "metavar": "KEY=VALUE",
        "action": "append",
        "default": [],
        "help": "set one parameter, as in C=10 or kernel=linear; repeatable; paragen shows them all",
    },
    "--label": {"metavar": "COLUMN", "help": "the column to predict, by name or by number from 1"},
    "--metric": {"metavar": "NAME", "help": f"the score that counts: {', '.join(METRICS)}"},
    "--format": {"choices": FORMATS, "metavar": "NAME", "help": f"the format of the data: {', '.join(FORMATS)}"},
    "--header": {"metavar": "yes|no", "type": yes_or_no, "help": "whether a table opens with the names of its columns"},
    "--sheet": {"help": "the sheet of a workbook, by name or by number from 1"},
    "--transpose": _switch("the table has a column for each sample") | {"default": None},
    "--encoding": {"metavar": "NAME", "help": "the encoding of a text file, such as cp1253, if it is not recognised"},
    "--scaled": {
        "metavar": "yes|no",
        "type": yes_or_no,
        "help": "for a LIBSVM model with a range file beside it: whether DATA has been through svm-scale",
    },
    "--predictions": {"metavar": "FILE", "help": "write a CSV file with a prediction for each row"},
    "--plot": {"metavar": "FILE", "help": "draw a picture: .png, .svg, .pdf or .jpg"},
    "--scheduler": {"metavar": "ADDRESS", "help": "run the independent pieces of training on a Dask cluster"},
    "--auto": _switch("no menus: use the defaults"),
    "--force": _switch("let an output replace a file of another kind"),
    "--json": _switch("print one JSON object in place of the report"),
    "--full": _switch("do not cut long lists short at a terminal"),
    "--quiet": _switch("no progress and no notes"),
}
PARAMETER_FLAGS = ("--set", "--label", "--metric")
READING_FLAGS = ("--format", "--header", "--sheet", "--transpose", "--encoding")
OUTPUT_FLAGS = ("--force", "--json", "--full", "--quiet")
AFTER_TRAINING = ("threshold", "metric", "positive", "threads", "device")
"""The parameters that a saved machine can be given."""


class Parser(ArgumentParser):
    """A program's argument parser, with the shared flags that it names."""

    def __init__(self, program: str, description: str, *flags: str, usage: str = "", examples: str = "") -> None:
        super().__init__(
            prog=program,
            usage=f"{program} {usage} [options]" if usage else None,
            description=description,
            epilog=f"examples:\n{examples}" if examples else None,
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.add_argument("--version", action="version", version=f"rhulsv {__version__}")
        for flag in flags:
            self.add_argument(flag, **FLAGS[flag])

    def parse(self, arguments: list[str]) -> Namespace:
        """Parse the arguments, in which flags may stand between the files."""
        options, unknown = self.parse_known_intermixed_args(arguments)
        if unknown:
            self.error(f"unrecognized arguments: {' '.join(unknown)}{self._guess(unknown[0])}")
        return options

    def _guess(self, word: str) -> str:
        """What an unknown flag may have been meant as: a parameter, as other programs take them, or a mistyped flag."""
        name, flags = word.lstrip("-").partition("=")[0], re.findall(r"--([\w-]+)", self.format_help())
        guesses = [f"--set {each}=VALUE" for each in SETTINGS if each.lower() == name.lower().replace("-", "_")]
        guesses = guesses * ("set" in flags) + [f"--{each}" for each in get_close_matches(name, flags, cutoff=ALIKE)]
        return f". Did you mean {guesses[0]}?" if guesses and word.startswith("-") else ""

    def error(self, message: str) -> NoReturn:
        """Print the usage, and refuse the arguments as any other bad input is refused."""
        self.print_usage(sys.stderr)
        raise InputError(f"{message}{'' if message.endswith('?') else '.'} See `{self.prog} --help`.")


def overrides(options: Namespace) -> dict[str, Any]:
    """The values given by PARAMETER_FLAGS."""
    short = {name: getattr(options, name, None) for name in ("label", "metric")}
    return files.assignments(options.set) | {name: value for name, value in short.items() if value is not None}


def reading_of(options: Namespace) -> dict[str, Any]:
    """Return the keywords of `read` that READING_FLAGS set."""
    return {flag[2:]: getattr(options, flag[2:]) for flag in READING_FLAGS}


def load_parameters(path: str | None, options: Namespace) -> Parameters:
    """The parameter file, or the defaults, with the flags on top."""
    return (files.read(path) if path else Parameters()).changed(**overrides(options))
