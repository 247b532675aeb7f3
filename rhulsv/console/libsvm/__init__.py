"""LIBSVM's three programs. Each svm_ module is a command line, and imports the module that does its work."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from itertools import islice


def parse(parser: ArgumentParser, arguments: list[str], switches: str = "", pairs: str = "") -> Namespace:
    """As in LIBSVM, what follows a flag is its value, even -1e-3. The flags in `pairs` take two values.

    In `-w-1 5` the rest of the flag is a first value. Two values reach argparse as one word with a space in it.
    """
    words, joined = iter(arguments), []
    for word in words:
        letter, rest = word[1:2], word[2:]
        if word.startswith("-") and letter.isalpha() and letter not in switches and (not rest or letter == "w"):
            values = [*rest.split(), *islice(words, 2 if letter in pairs else 1)]
            word = f"-{letter}={' '.join(values)}" if values else "--help" if letter == "h" else word
        joined.append(word)
    return parser.parse_intermixed_args(joined)


def number(expected: str = "a number", valid: Callable[[float], bool] = math.isfinite) -> Callable[[str], float]:
    def convert(text: str) -> float:
        try:
            if valid(value := float(text)):
                return value
        except ValueError:
            pass
        raise ArgumentTypeError(f"give {expected}, not {text!r}")

    return convert


def two_numbers(example: str) -> Callable[[str], tuple[float, ...]]:
    def convert(text: str) -> tuple[float, ...]:
        if len(words := text.split()) != 2:
            raise ArgumentTypeError(f"give two numbers, as in {example}")
        return tuple(map(number(), words))

    return convert
