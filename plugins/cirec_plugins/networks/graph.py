"""Writing a network as an ONNX graph, node by node, from the weights in a safetensors file."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors
from onnx import helper, numpy_helper

from cirec_cli.plugin import Array

_OPSETS = {"": 23, "com.microsoft": 1}
_IR_VERSION = 11


class Graph:
    """`graph("Add", a, b)` adds a node and returns its output's name. An input is such a name, or a constant array."""

    def __init__(self, weights: Path) -> None:
        self._weights = safetensors.safe_open(weights, "np")
        self._names = (f"value{number}" for number in itertools.count())
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def weight(self, name: str) -> Array:
        return np.asarray(self._weights.get_tensor(name), np.float32)

    def has(self, name: str) -> bool:
        return name in self._weights.keys()  # noqa: SIM118 (it is no dictionary)

    def __call__(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        domain, _, operator = operator.rpartition(":")
        names, output = [each if isinstance(each, str) else self._constant(each) for each in inputs], next(self._names)
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, array: Array) -> str:
        self._constants.append(
            numpy_helper.from_array(np.ascontiguousarray(array).reshape(array.shape), next(self._names))
        )
        return self._constants[-1].name

    def save(self, path: Path, shape: Sequence[int | None], kind: type, outputs: Mapping[str, str]) -> None:
        """The graph's one input is named "input". Weights go in a file beside it, which loads without being copied."""
        self._nodes += [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        graph = helper.make_graph(
            self._nodes,
            path.stem,
            [helper.make_tensor_value_info("input", helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape)],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid(*each) for each in _OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        onnx.save_model(model, path, save_as_external_data=True, location=f"{path.stem}.weights")
