"""Loops inside a graph. The chief one takes the rows a block at a time, so that memory does not grow with the batch."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rhulsv.models.formats.onnx.tensor import Node, Tensor, apply, as_tensor, placeholder

CELLS_AT_ONCE = 2**17  # in the largest tensor of a block, which then stays in the processor's cache


class Body(NamedTuple):
    """What a loop repeats, with the inputs and the outputs in the order that ONNX gives them."""

    inputs: list[Tensor]
    """The number of the turn, whether to go on, and then the state."""
    outputs: list[Tensor]
    """Whether to go on, the new state, and then any results of this turn."""

    @staticmethod
    def traced(turn: Callable[..., Sequence[Any]], state: Sequence[Any]) -> "Body":
        """`turn` takes the number of the turn and the state, and returns the `outputs`."""
        inputs = [placeholder(as_tensor(each).example) for each in (0, True, *state)]
        return Body(inputs, [as_tensor(each) for each in turn(inputs[0], *inputs[2:])])

    @property
    def nodes(self) -> list[Node]:
        return needed(self.outputs, self.inputs[0].node.number)

    def repeated(self, turns: Any, state: Sequence[Any]) -> list[Tensor]:
        """Return the last state, and then each of the results with a new first axis for the turns."""
        used = [*self.outputs, *(each for node in self.nodes for each in (*node.inputs, *node.captured))]
        captured = [each for each in used if each.node.number < self.inputs[0].node.number]
        examples = [
            each.example[None] if at >= len(state) else each.example for at, each in enumerate(self.outputs[1:])
        ]
        node = Node("Loop", list(map(as_tensor, (turns, True, *state))), {"body": self}, captured, len(examples))
        return [Tensor(node, example, place) for place, example in enumerate(examples)]


def needed(tensors: Sequence[Tensor], since: int = 0) -> list[Node]:
    """Return in order the nodes that some tensors depend on, leaving out any with a number below `since`."""
    found, waiting = set(), list(tensors)
    while waiting:
        if (node := waiting.pop().node).number >= since and node not in found:
            found.add(node)
            waiting += [*node.inputs, *node.captured]
    return sorted(found, key=lambda node: node.number)


def repeat(turn: Callable[..., Sequence[Any]], turns: Any, *state: Any) -> list[Tensor]:
    """Return the state after so many turns, or after the first that says to stop."""
    return Body.traced(turn, state).repeated(turns, state)


def by_blocks(function: Callable[[Tensor], Sequence[Tensor]], X: Tensor) -> list[Tensor]:
    """Return the results of a function that treats each row of X on its own.

    A loop's results must have one shape in every turn, so the last block is filled up with copies of the last row.
    """
    rows = apply("Shape", [X], np.zeros(2, int))[:1,]

    def turn(number: Tensor, size: Tensor) -> list[Any]:
        places = apply("Range", [number * size, (number + 1) * size, 1], [0])
        return [True, size, *function(X.take(np.minimum(places, rows - 1)))]

    body = Body.traced(turn, [0])
    read = [*body.outputs, *(each for node in body.nodes for each in node.inputs)]
    cells = max(each.example.size for each in read if each.shape[:1] == (1,))
    turns = np.maximum(_ceiling(rows[0,], 1 + CELLS_AT_ONCE // cells), 1)
    _, *results = body.repeated(turns, [_ceiling(rows[0,], turns)])
    joined = [apply("Reshape", [each, [-1, *each.shape[2:]]], each.example[0]) for each in results]
    return [apply("Slice", [each, [0], rows], each.example) for each in joined]


def _ceiling(dividend: Tensor, divisor: Any) -> Tensor:
    return (dividend + divisor - 1) // divisor
