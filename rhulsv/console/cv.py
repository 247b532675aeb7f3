"""rhulsv cv: how well one setting predicts rows that it was not trained on. `validation_run` does the work."""

import math
from argparse import ArgumentParser, ArgumentTypeError

from rhulsv.console.options import OUTPUT_FLAGS, PARAMETER_FLAGS, READING_FLAGS, load_parameters, new_parser
from rhulsv.console.outputs import check_inputs
from rhulsv.parameters.kinds import Number

DESCRIPTION = """Cross-validate: train on most of TRAIN, test on the rest, and go round.

Parameters left at `tune` are tuned again inside each fold, so the score is
what to expect on new rows. Rows of one `group` share a fold."""
EXAMPLES = """\
  rhulsv cv train.csv
  rhulsv cv train.csv best.par --folds 10 --metric f1
  rhulsv cv train.dat --set C=10 --set gamma=0.5 --folds loo
  rhulsv cv visits.csv --set group=patient --holdout 0.25"""


def main(arguments: list[str]) -> int:
    options = validating_parser("rhulsv cv", DESCRIPTION, EXAMPLES).parse_intermixed_args(arguments)
    parameters = load_parameters(options.parameters, options)
    check_inputs(options.train)

    from rhulsv.console.validation_run import validate_and_report

    return validate_and_report(options, parameters)


def validating_parser(program: str, description: str, examples: str, *flags: str) -> ArgumentParser:
    shared = *PARAMETER_FLAGS, *READING_FLAGS, *flags, "--scheduler", *OUTPUT_FLAGS
    parser = new_parser(program, description, *shared, usage="TRAIN [PARAMS]", examples=examples)
    parser.add_argument("train", metavar="TRAIN", help="a table, or RHUL, LIBSVM or .npz data; - is standard input")
    parser.add_argument("parameters", metavar="PARAMS", nargs="?", help="a parameter file, as paragen writes")
    splits = parser.add_mutually_exclusive_group()
    splits.add_argument("--folds", metavar="N|loo", type=_folds, help="5 unless given; loo leaves out each row in turn")
    splits.add_argument("--holdout", metavar="FRACTION", type=_fraction, help="test once, on this share of the rows")
    return parser


def _folds(text: str) -> int | str:
    if text.lower() == "loo":
        return "loo"
    if not text.isdecimal() or int(text) < 2:
        raise ArgumentTypeError(f"give a whole number from 2, or loo, not {text!r}")
    return int(text)


def _fraction(text: str) -> float:
    try:
        return Number(above=0, most=math.nextafter(1, 0)).check(text)
    except (ValueError, ArithmeticError):
        raise ArgumentTypeError(f"give a fraction between 0 and 1, such as 0.2, not {text!r}") from None
