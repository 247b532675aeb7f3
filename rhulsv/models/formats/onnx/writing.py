"""A machine's parts, put together as one graph and written to a file."""

import json
from collections.abc import Callable
from os import PathLike

import numpy as np

from rhulsv.arrays import Array
from rhulsv.data.labels import label_text
from rhulsv.data.layout import Layout
from rhulsv.models.formats.onnx.columns import TableInputs
from rhulsv.models.formats.onnx.functions import kernel_exporter, scores_of
from rhulsv.models.formats.onnx.loops import by_blocks
from rhulsv.models.formats.onnx.refusals import check_installed
from rhulsv.models.formats.onnx.rules import answers_of
from rhulsv.models.formats.onnx.steps import transformed
from rhulsv.models.formats.onnx.tensor import Tensor, as_tensor, finite, placeholder
from rhulsv.models.functions import DecisionFunctions
from rhulsv.models.rules import Rule
from rhulsv.models.steps.step import Step
from rhulsv.models.steps.width import Width
from rhulsv.runtime.saving import replacing

PRODUCER = b"\x12\x06rhulsv"  # the field and its length, in a protocol buffer
NOT_A_NUMBER = "A number is missing or infinite. Give a finite one"
OVERFLOW = "The scores are not finite. Scale the rows as in training"


def write(
    path: str | PathLike[str],
    layout: Layout | None,
    transform: tuple[Step, ...],
    functions: DecisionFunctions,
    rule: Rule,
) -> None:
    """Write the model of a machine. It has an input for each column of a table, or else one float32 matrix."""
    check_installed()
    from rhulsv.models.formats.onnx.graph import model

    if functions.expansion:
        kernel_exporter(functions.expansion.kernel)  # it is what to name, and not the steps that serve it
    if layout and layout.columns:
        table = TableInputs(layout)
        inputs, outputs = table.inputs, outputs_of(table.cells, transform, functions, rule, table.attributes)
    else:
        assert isinstance(transform[0], Width)
        inputs = [placeholder(np.zeros((1, transform[0].attributes), np.float32), "X")]
        outputs = outputs_of(inputs[0], transform, functions, rule)
    metadata = {} if rule.labels is None else {"classes": json.dumps(storable(rule.labels).tolist())}
    content = model(inputs, outputs, metadata).SerializeToString()
    with replacing(path) as file:
        file.write(content)


def is_own_model(path: str) -> bool:
    """Tell whether `write` made a file. Its producer's name comes straight after the two bytes of its version."""
    with open(path, "rb") as file:
        return file.read(2 + len(PRODUCER))[2:] == PRODUCER


def outputs_of(
    X: Tensor,
    transform: tuple[Step, ...],
    functions: DecisionFunctions,
    rule: Rule,
    encode: Callable[[Tensor], Tensor] = lambda block: block.astype(float),
    answer: Callable[[Rule, Tensor], dict[str, Tensor]] = answers_of,
) -> dict[str, Tensor]:
    """Return the outputs by name, for rows that `encode` makes attributes of."""
    answers: dict[str, Tensor] = {}

    def of_block(block: Tensor) -> list[Tensor]:
        Z = transformed(transform, finite(encode(block), NOT_A_NUMBER))
        answers.update(answer(rule, finite(scores_of(functions, Z), OVERFLOW)))
        return list(answers.values())

    results = by_blocks(of_block, X)
    outputs = dict(zip(answers, results, strict=True))
    if rule.labels is not None:
        outputs["label"] = as_tensor(storable(rule.labels)).take(outputs["label"])
    return outputs


def storable(labels: Array) -> Array:
    """Return labels in a type that every runtime has: truth values, int64, float64, or else strings."""
    if dtype := {"b": bool, "i": np.int64, "u": np.int64, "f": float}.get(labels.dtype.kind):
        return labels.astype(dtype)
    return np.array(list(map(label_text, labels)), object)
