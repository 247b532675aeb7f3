"""LIBSVM's way with flags, for its three programs."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from itertools import islice

from rhulsv.console.options import Parser, argument_type
from rhulsv.console.terminal import note
from rhulsv.parameters.kinds import Number

NUMBER = argument_type(Number())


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
