"""SigLIP's two towers (Zhai et al., "Sigmoid loss for language image pre-training", 2023) as ONNX graphs.

In the `rounded` graphs, matrices are multiplied as 8-bit whole numbers (Jacob et al., 2018), three times as fast.
"""

import shutil
from pathlib import Path

import numpy as np

from cirec_cli.plugin import Array
from cirec_plugins.networks.graph import Graph

_SIDE, _TOKENS = 224, 64
_BLOCKS, _HEADS, _PATCH = 12, 12, 16
_EPSILON = 1e-6
_LARGEST_WEIGHT = 63  # with 127, sums of two products would overflow 16 bits on x86 processors that lack VNNI
_LOWEST_GELU = -0.17


class _Tower(Graph):
    def __init__(self, weights: Path, rounded: bool) -> None:
        super().__init__(weights)
        self.rounded = rounded


def build(source: Path, target: Path, rounded: bool) -> None:
    _image_tower(_Tower(source / "model.safetensors", rounded), target / "image.onnx")
    _text_tower(_Tower(source / "model.safetensors", rounded), target / "text.onnx")
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


def _image_tower(graph: _Tower, path: Path) -> None:
    kernels, bias = _parameters(graph, "vision_model.embeddings.patch_embedding")
    x = graph("Sub", graph("Div", "input", np.array(127.5, np.float32)), np.array(1, np.float32))
    x = graph("Conv", x, kernels, bias, strides=[_PATCH] * 2)
    x = graph("Transpose", graph("Reshape", x, np.array([1, len(bias), -1])), perm=[0, 2, 1])
    x = _normalised(graph, _encoder(graph, x, "vision_model"), "vision_model.post_layernorm")

    # One learned query attends to all the patches.
    head = "vision_model.head"
    weights, biases = (np.split(graph.weight(f"{head}.attention.in_proj_{part}"), 3) for part in ("weight", "bias"))
    query = graph.weight(f"{head}.probe") @ weights[0].T + biases[0]
    x = _attention(graph, query, *(_linear(graph, x, weights[n], biases[n]) for n in (1, 2)))
    x = _linear(graph, x, *_parameters(graph, f"{head}.attention.out_proj"))
    x = graph("Add", x, _perceptron(graph, _normalised(graph, x, f"{head}.layernorm"), f"{head}.mlp"))
    graph.save(path, [1, 3, _SIDE, _SIDE], np.float32, {"vector": x})


def _text_tower(graph: _Tower, path: Path) -> None:
    x = graph("Gather", graph.weight("text_model.embeddings.token_embedding.weight"), "input")
    x = graph("Gather", _encoder(graph, x, "text_model"), np.array([_TOKENS - 1]), axis=1)
    x = _linear(graph, _normalised(graph, x, "text_model.final_layer_norm"), *_parameters(graph, "text_model.head"))
    graph.save(path, [1, _TOKENS], np.int64, {"vector": x})


def _encoder(graph: _Tower, x: str, tower: str) -> str:
    x = graph("Add", x, graph.weight(f"{tower}.embeddings.position_embedding.weight"))
    for block in (f"{tower}.encoder.layers.{number}" for number in range(_BLOCKS)):
        inner = _normalised(graph, x, f"{block}.layer_norm1")
        parts = (_linear(graph, inner, *_parameters(graph, f"{block}.self_attn.{part}_proj")) for part in "qkv")
        inner = _linear(graph, _attention(graph, *parts), *_parameters(graph, f"{block}.self_attn.out_proj"))
        x = graph("Add", x, inner)
        x = graph("Add", x, _perceptron(graph, _normalised(graph, x, f"{block}.layer_norm2"), f"{block}.mlp"))
    return x


def _parameters(graph: _Tower, name: str) -> tuple[Array, Array]:
    return graph.weight(f"{name}.weight"), graph.weight(f"{name}.bias")


def _normalised(graph: _Tower, x: str, name: str) -> str:
    return graph("LayerNormalization", x, *_parameters(graph, name), epsilon=_EPSILON)


def _attention(graph: _Tower, *query_keys_values: str | Array) -> str:
    return graph("Attention", *query_keys_values, q_num_heads=_HEADS, kv_num_heads=_HEADS)


def _perceptron(graph: _Tower, x: str, name: str) -> str:
    x = graph("Gelu", _linear(graph, x, *_parameters(graph, f"{name}.fc1")), approximate="tanh")
    weights, bias = _parameters(graph, f"{name}.fc2")
    # A few tokens have huge values here. Each is scaled by its own, or rounding would leave nothing of the others.
    scale = graph("Max", graph("ReduceMax", x, np.array([-1])), np.array(-_LOWEST_GELU, np.float32))
    return graph("Add", graph("Mul", _linear(graph, graph("Div", x, scale), weights, 0 * bias), scale), bias)


def _linear(graph: _Tower, x: str, weights: Array, bias: Array) -> str:
    if not graph.rounded:
        return graph("Add", graph("MatMul", x, weights.T), bias)
    steps = np.maximum(abs(weights).max(axis=1), 1e-12) / _LARGEST_WEIGHT
    return graph("com.microsoft:DynamicQuantizeMatMul", x, np.rint(weights.T / steps).astype(np.int8), steps, "", bias)
