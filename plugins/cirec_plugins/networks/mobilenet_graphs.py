"""MobileNetV3-Large (Howard et al., "Searching for MobileNetV3", 2019) as ONNX graphs, from timm's weights."""

import itertools
from pathlib import Path

import numpy as np

from cirec_cli.plugin import Array
from cirec_plugins.networks.graph import Graph

_MEAN, _DEVIATION = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)[:, None, :, None, None]
_STRIDES = (1, 2, 2, 2, 1, 2)  # of each stage's first block
_FIRST_STAGE_WITH_HARD_SWISH, _STRIDE_16_STAGE = 3, 4
_EPSILON = 1e-5


def build(source: Path, target: Path) -> None:
    _backbone(Graph(source / "model.safetensors"), target / "backbone.onnx")
    _head(Graph(source / "model.safetensors"), target / "head.onnx")


def _backbone(graph: Graph, path: Path) -> None:
    """From pixels to the feature maps at a sixteenth and a thirty-second of their resolution."""

    def convolution(x: str, name: str, norm: str, stride: int = 1, input_scale: Array | float = 1) -> str:
        """With the batch normalisation that follows it folded into its weights."""
        kernels = graph.weight(f"{name}.weight") / input_scale
        scale = graph.weight(f"{norm}.weight") / np.sqrt(graph.weight(f"{norm}.running_var") + _EPSILON)
        bias = graph.weight(f"{norm}.bias") - scale * graph.weight(f"{norm}.running_mean")
        shape = {"strides": [stride] * 2, "pads": [kernels.shape[2] // 2] * 4}
        group = len(kernels) if name.endswith("_dw") else 1
        return graph("Conv", x, kernels * scale[:, None, None, None], bias, group=group, **shape)

    def squeeze_and_excite(x: str, name: str) -> str:
        gate = graph("GlobalAveragePool", x)
        gate = graph(
            "Relu", graph("Conv", gate, *(graph.weight(f"{name}.conv_reduce.{p}") for p in ("weight", "bias")))
        )
        gate = graph("Conv", gate, *(graph.weight(f"{name}.conv_expand.{part}") for part in ("weight", "bias")))
        return graph("Mul", x, graph("HardSigmoid", gate, alpha=1 / 6, beta=0.5))

    x = graph("HardSwish", convolution(graph("Sub", "input", _MEAN), "conv_stem", "bn1", 2, _DEVIATION))
    inner = graph("Relu", convolution(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1"))
    x, stages = graph("Add", x, convolution(inner, "blocks.0.0.conv_pw", "blocks.0.0.bn2")), {}
    for stage in range(1, len(_STRIDES)):
        activation = "HardSwish" if stage >= _FIRST_STAGE_WITH_HARD_SWISH else "Relu"
        for number in itertools.count():
            block = f"blocks.{stage}.{number}"
            if not graph.has(f"{block}.conv_dw.weight"):
                break
            inner = graph(activation, convolution(x, f"{block}.conv_pw", f"{block}.bn1"))
            stride = 1 if number else _STRIDES[stage]
            inner = graph(activation, convolution(inner, f"{block}.conv_dw", f"{block}.bn2", stride))
            if graph.has(f"{block}.se.conv_reduce.weight"):
                inner = squeeze_and_excite(inner, f"{block}.se")
            inner = convolution(inner, f"{block}.conv_pwl", f"{block}.bn3")
            x = stages[stage] = graph("Add", x, inner) if number else inner
    last = graph("HardSwish", convolution(x, "blocks.6.0.conv", "blocks.6.0.bn1"))
    # That stage's output is the sum of its blocks' batch normalisations, which state its mean and variance in training.
    norms = [f"blocks.{_STRIDE_16_STAGE}.{number}.bn3" for number in (0, 1)]
    means, scales = (np.array([graph.weight(f"{norm}.{part}") for norm in norms]) for part in ("bias", "weight"))
    middle = graph("Sub", stages[_STRIDE_16_STAGE], means.sum(axis=0)[:, None, None])
    middle = graph("Div", middle, np.linalg.norm(scales, axis=0)[:, None, None])
    graph.save(path, [None, 3, None, None], np.float32, {"stride-16": middle, "stride-32": last})


def _head(graph: Graph, path: Path) -> None:
    """From means of the last feature map to the values that the classifier sees, and to those along its main axes."""
    weights, bias = graph.weight("conv_head.weight")[:, :, 0, 0], graph.weight("conv_head.bias")
    features = graph("HardSwish", graph("Gemm", "input", weights, bias, transB=1))
    axes = np.linalg.svd(graph.weight("classifier.weight").astype(float), full_matrices=False)[2][:256]
    axes *= np.sign(axes[np.arange(len(axes)), abs(axes).argmax(axis=1)])[:, None]  # each library picks its own signs
    embedding = graph("MatMul", features, axes.T.astype(np.float32))
    graph.save(path, [None, weights.shape[1]], np.float32, {"head": features, "embedding": embedding})
