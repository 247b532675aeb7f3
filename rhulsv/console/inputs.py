"""Reading data files for a program. What a file leaves open is asked at a terminal, and is an error elsewhere."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from rhulsv.console.menus.asking import at_terminal, prompts_on
from rhulsv.console.menus.prompts import Item, Menu
from rhulsv.console.options import reading_of, yes_or_no
from rhulsv.data.dataset import Dataset, count_of
from rhulsv.data.labels import choose_machine
from rhulsv.data.layout import Layout
from rhulsv.data.reading import read, read_chunks
from rhulsv.errors import Ambiguous, InputError, about
from rhulsv.parameters.schema import Parameters

YES_OR_NO = ("header", "transpose")
QUESTIONS = {
    "scaled": "Are the rows scaled already?",
    "date_order": "Which comes first?",
    "transpose": "Is each column a sample?",
    "missing": "Which label marks a row without one?",
}

Result = TypeVar("Result")
Reading = dict[str, Any]
"""The keywords of `read` that READING_FLAGS set."""


def read_training(path: str, options: Namespace, parameters: Parameters) -> tuple[Dataset, Parameters]:
    """A training set, and the parameters with the kind of machine chosen and any other answers filled in."""
    data, parameters = settled(lambda how, p: (read(path, parameters=p, **how), p), options, parameters)
    if not data.X.shape[0]:
        raise InputError("There are no rows to train on.", path)
    if parameters.machine == "regression" and data.layout.text_labels:
        raise InputError(
            f"Regression predicts numbers, but {data.layout.label_name} holds text. Name another column with --label.",
            path,
        )
    used = data.y if data.y is None or data.weights is None else data.y[data.weights > 0]

    def with_machine(how: Reading, p: Parameters) -> Parameters:
        with about(path):
            return p.changed(machine=choose_machine(used, p))

    return data, settled(with_machine, options, parameters)


def read_like(path: str, options: Namespace, layout: Layout, parameters: Parameters) -> Dataset:
    """New rows, encoded as the training set of that layout was."""
    return settled(lambda how, p: read(path, like=layout, parameters=p, **how), options, parameters)


def read_test(options: Namespace, layout: Layout, parameters: Parameters) -> Dataset | None:
    """None if no test set was given, or it has no rows."""
    test = read_like(options.test, options, layout, parameters) if options.test else None
    return test if test is not None and test.X.shape[0] else None


def chunks_like(path: str, options: Namespace, layout: Layout, parameters: Parameters) -> Iterator[Dataset]:
    """The rows that `read_like` gives, a piece at a time."""

    def begun(how: Reading, p: Parameters) -> Iterator[Dataset]:
        chunks = read_chunks(path, like=layout, parameters=p, **how)
        return chain(list(islice(chunks, 1)), chunks)  # the first piece raises whatever is ambiguous

    return settled(begun, options, parameters)


def what_was_read(data: Dataset) -> list[str]:
    """The opening lines of a report."""
    sizes = f"{count_of(data.X.shape[0], 'row')}, {count_of(data.X.shape[1], 'attribute')}"
    if data.layout.format == "tu" or [column.role for column in data.layout.columns if column.width] == ["sequence"]:
        sizes = count_of(data.X.shape[0], "graph" if data.layout.format == "tu" else "sequence")
    elif any(column.role in ("sequence", "text") for column in data.layout.columns):
        sizes = f"{count_of(data.X.shape[0], 'row')}, {count_of(len(data.layout.placed()), 'column')}"
    label = f", labels in {_label_column(data.layout)}" if data.layout.label_name and data.y is not None else ""
    return reading_lines(data.path, sizes + label, data.notes)


def reading_lines(path: str, contents: str, notes: Iterable[str]) -> list[str]:
    return [f"Read {path}: {contents}.", *(f"  {note}" for note in notes)]


def _label_column(layout: Layout) -> str:
    return f"column {layout.label_name}" if layout.has_header else str(layout.label_name)


def settled(attempt: Callable[[Reading, Parameters], Result], options: Namespace, parameters: Parameters) -> Result:
    """Try again, with the user's answer, for as long as the attempt finds something ambiguous."""
    how = reading_of(options)
    while True:
        try:
            return attempt(how, parameters)
        except Ambiguous as doubt:
            answer = ask(doubt)
            if doubt.key in how:
                how[doubt.key] = yes_or_no(answer) if doubt.key in YES_OR_NO else answer
                options.transpose = how["transpose"]  # a test file is the same way round
            else:
                parameters = parameters.changed(**{doubt.key: answer})


def ask(doubt: Ambiguous) -> str:
    """Return the user's choice among the candidates, or raise the doubt if there is no terminal to ask at."""
    if not doubt.candidates or not at_terminal(sys.stderr):
        if doubt.key in ("machine", "missing", "date_order"):  # which have no flags of their own
            doubt.message += f" For example, add --set {doubt.key}={doubt.candidates[-1]}."
        raise doubt
    prompts = prompts_on(sys.stderr)
    prompts.say(str(doubt))
    items = [Item(f"column {name}" if doubt.key == "label" else name, name=name) for name in doubt.candidates]
    try:
        number = prompts.choose(Menu(QUESTIONS.get(doubt.key, f"Which {doubt.key}?"), items, leaving="Stop."))
    except EOFError:
        number = 0
    if number == 0:
        raise InputError(f"Stopped, with no {doubt.key} chosen.")
    prompts.say(f"Using {doubt.key} = {doubt.candidates[number - 1]}.")
    return doubt.candidates[number - 1]
