"""The flags that the programs share, each defined once, and the parameters that they add up to."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from typing import Any

from rhulsv import __version__
from rhulsv.data.formats import FORMATS
from rhulsv.parameters import files
from rhulsv.parameters.kinds import Flag
from rhulsv.parameters.schema import METRICS, Parameters


def _switch(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


def yes_or_no(text: str) -> bool:
    try:
        return Flag().check(text)
    except ValueError:
        raise ArgumentTypeError(f"give yes or no, not {text!r}") from None


FLAGS: dict[str, dict[str, Any]] = {
    "--set": {
        "metavar": "KEY=VALUE",
        "action": "append",
        "default": [],
        "help": "set one parameter, as in C=10 or kernel=linear; repeatable; paragen shows them all",
    },
    "--label": {"metavar": "COLUMN", "help": "the column to predict, by name or by number from 1"},
    "--metric": {"metavar": "NAME", "help": f"the score to report, and for tuning to improve: {', '.join(METRICS)}"},
    "--format": {"choices": FORMATS, "metavar": "NAME", "help": f"the format of the data: {', '.join(FORMATS)}"},
    "--header": {"metavar": "yes|no", "type": yes_or_no, "help": "whether a table opens with the names of its columns"},
    "--sheet": {"help": "the sheet of a workbook, by name or by number from 1"},
    "--predictions": {"metavar": "FILE", "help": "write a CSV file with a prediction for each row"},
    "--plot": {"metavar": "FILE", "help": "draw a picture: .png, .svg, .pdf or .jpg"},
    "--scheduler": {"metavar": "ADDRESS", "help": "run the independent pieces of training on a Dask cluster"},
    "--force": _switch("let an output replace a file of another kind"),
    "--json": _switch("print one JSON object in place of the report"),
    "--full": _switch("do not cut long lists short at a terminal"),
    "--quiet": _switch("no progress and no notes"),
}
PARAMETER_FLAGS = ("--set", "--label", "--metric")
READING_FLAGS = ("--format", "--header", "--sheet")
OUTPUT_FLAGS = ("--force", "--json", "--full", "--quiet")


def new_parser(program: str, description: str, *flags: str, usage: str = "", examples: str = "") -> ArgumentParser:
    """A parser with these of the shared flags. Use `parse_intermixed_args`, so that flags may stand between files."""
    parser = ArgumentParser(
        prog=program,
        usage=f"{program} {usage} [options]" if usage else None,
        description=description,
        epilog=f"examples:\n{examples}" if examples else None,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"rhulsv {__version__}")
    for flag in flags:
        parser.add_argument(flag, **FLAGS[flag])
    return parser


def overrides(options: Namespace) -> dict[str, Any]:
    """The values given by PARAMETER_FLAGS."""
    short = {"label": options.label, "metric": options.metric}
    return files.assignments(options.set) | {name: value for name, value in short.items() if value is not None}


def load_parameters(path: str | None, options: Namespace) -> Parameters:
    """The parameter file, or the defaults, with the flags on top."""
    return (files.read(path) if path else Parameters()).changed(**overrides(options))
