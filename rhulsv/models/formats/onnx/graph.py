"""Traced tensors as the protocol buffers of ONNX. Only this file needs the onnx package."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from rhulsv.models.formats.onnx.loops import Body, needed
from rhulsv.models.formats.onnx.refusals import check_size
from rhulsv.models.formats.onnx.tensor import Node, Tensor, as_tensor
from rhulsv.version import __version__

OPSETS = {"": 17, "ai.onnx.ml": 4}
DOMAINS = {"LabelEncoder": "ai.onnx.ml", "ZipMap": "ai.onnx.ml"}
AXES_AS_INPUT = {"ReduceSum": 13, "Unsqueeze": 13, "ReduceMax": 18, "ReduceProd": 18}
"""From these opsets on, an operator's axes are an input and not an attribute."""


class Writer:
    """Writes nodes, and gathers their constants as `initializers`. `unique` makes a name that is not yet in use."""

    def __init__(self, opset: int, unique: Callable[[str], str]) -> None:
        self.opset, self.unique = opset, unique
        self.initializers: list[Any] = []
        self.domains = {""}
        self.names: dict[tuple[Node, int], str] = {}

    def nodes(self, outputs: Mapping[str, Tensor], since: int = 0) -> list[Any]:
        """Return the nodes that compute these outputs, under these names."""
        own = [node for node in needed(list(outputs.values()), since) if node.operator not in ("Input", "Constant")]
        for name, each in outputs.items():
            if each.node in own:
                self.names.setdefault((each.node, each.place), name)
        copies = {name: self.name(each) for name, each in outputs.items() if self.name(each) != name}
        return [*map(self._node, own), *(helper.make_node("Identity", [old], [new]) for new, old in copies.items())]

    def name(self, tensor: Tensor) -> str:
        return self._name(tensor.node, tensor.place)

    def _name(self, node: Node, place: int) -> str:
        if (node, place) not in self.names:
            given = node.attributes["name"] if node.operator == "Input" else ""
            name = self.names[node, place] = self.unique(given or f"{node.operator}{len(self.names)}")
            if node.operator == "Constant":
                self.initializers.append(numpy_helper.from_array(node.attributes["value"], name))
        return self.names[node, place]

    def _node(self, node: Node) -> Any:
        inputs, attributes = list(node.inputs), {key: self._attribute(each) for key, each in node.attributes.items()}
        if "axes" in attributes and self.opset >= AXES_AS_INPUT[node.operator]:
            inputs.append(as_tensor(attributes.pop("axes")))
        outputs = [self._name(node, place) for place in range(node.outputs)]
        attributes["name"] = self.unique(attributes["name"]) if "name" in attributes else outputs[0]
        self.domains.add(domain := DOMAINS.get(node.operator, ""))
        return helper.make_node(node.operator, list(map(self.name, inputs)), outputs, domain=domain, **attributes)

    def _attribute(self, value: Any) -> Any:
        if isinstance(value, Body):
            outputs = {self.unique(f"Result{len(self.names)}"): each for each in value.outputs}
            return helper.make_graph(
                self.nodes(outputs, value.inputs[0].node.number),
                self.unique("body"),
                [_described(self.name(each), each) for each in value.inputs],
                [_described(name, each) for name, each in outputs.items()],
            )
        if isinstance(value, np.dtype):
            return helper.np_dtype_to_tensor_dtype(value)
        return numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value


def model(inputs: Sequence[Tensor], outputs: Mapping[str, Tensor], metadata: dict[str, str]) -> Any:
    """Return a whole model. A name that is already taken, as a column's may be, gets a number after it."""
    taken: set[str] = set()

    def unique(stem: str) -> str:
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        taken.add(name := next(name for name in names if name not in taken))
        return name

    writer = Writer(OPSETS[""], unique)
    described = [_described(writer.name(each), each, "rows") for each in inputs]
    outputs = {unique(name): each for name, each in outputs.items()}
    nodes = writer.nodes(outputs)
    check_size(sum(len(each.raw_data) for each in writer.initializers))
    results = [_described(name, each, "rows") for name, each in outputs.items()]
    whole = helper.make_model_gen_version(
        helper.make_graph(nodes, "machine", described, results, writer.initializers),
        opset_imports=[helper.make_opsetid(domain, OPSETS[domain]) for domain in sorted(writer.domains)],
        producer_name="rhulsv",
        producer_version=__version__,
    )
    helper.set_model_props(whole, metadata)
    return whole


def _described(name: str, tensor: Tensor, rows: str | None = None) -> Any:
    shape = [rows, *tensor.shape[1:]] if tensor.shape else []
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(tensor.dtype), shape)
