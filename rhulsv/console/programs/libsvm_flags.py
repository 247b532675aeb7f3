"""LIBSVM's way with flags, which LIBLINEAR's programs share."""

import os
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from itertools import islice
from typing import Any

from rhulsv.console.options import Parser, argument_type
from rhulsv.console.outputs import check_inputs
from rhulsv.console.terminal import note
from rhulsv.parameters.kinds import Number

NUMBER = argument_type(Number())
POSITIVE = argument_type(Number(above=0, infinite=True))
NOT_NEGATIVE = argument_type(Number(least=0))
FOLDS = argument_type(Number(least=2, whole=True), "a whole number from 2")


def whole(text: str) -> int:
    """Read a whole number as LIBSVM does, to which 3.0 is 3, and so is 3.7."""
    if (value := NUMBER(text)) % 1:
        note(f"As in LIBSVM, {text} is cut to the whole number {int(value)}.")
    return int(value)


def parse(parser: Parser, arguments: list[str], switches: str = "", pairs: str = "") -> Namespace:
    """Parse LIBSVM's flags. What follows a flag is its value, even -1e-3, and the flags in `pairs` take two.

    In `-w-1 5` the rest of the flag is a first value. Two values reach argparse as one word with a space in it.
    """
    words, joined = iter(arguments), []
    for word in words:
        letter, rest = word[1:2], word[2:]
        if word.startswith("-") and letter.isalpha() and letter not in switches and (not rest or letter == "w"):
            values = [*rest.split(), *islice(words, 2 if letter in pairs else 1)]
            word = f"-{letter}={' '.join(values)}" if values else "--help" if letter == "h" else word
        joined.append(word)
    return parser.parse(joined)


def two_numbers(example: str) -> Callable[[str], tuple[float, ...]]:
    def convert(text: str) -> tuple[float, ...]:
        if len(words := text.split()) != 2:
            raise ArgumentTypeError(f"give two numbers, as in {example}")
        return tuple(map(NUMBER, words))

    return convert


def training_parser(program: str, description: str, examples: str) -> Parser:
    """Return a parser that has the files of svm-train or liblinear-train."""
    parser = Parser(f"rhulsv {program}", description, "--force", usage="TRAIN [MODEL]", examples=examples)
    add = parser.add_argument
    add("train", metavar="TRAIN", help="a data file in LIBSVM's format")
    add("model", metavar="MODEL", nargs="?", help="by default, TRAIN's name with .model added, in this folder")
    return parser


def add_training_flags(add: Callable[..., Any]) -> None:
    """Add the flags that mean the same to both."""
    weights: dict[str, Any] = {"action": "append", "default": [], "type": two_numbers("-w1 10")}
    add("-w", dest="weights", **weights, metavar="LABEL FACTOR", help="as in -w1 10: multiplies C for a class")
    add("-v", dest="folds", type=FOLDS, help="cross-validate with so many folds, and write no model")
    add("-q", dest="quiet", action="store_true", help="no report of the training")


def training_options(parser: Parser, arguments: list[str], switches: str) -> Namespace:
    """Parse a `training_parser`'s command line, and name the model if it does not."""
    options = parse(parser, arguments, switches)
    options.model = options.model or os.path.basename(options.train) + ".model"
    check_inputs(options.train)
    return options
