"""A user's own ONNX file becomes a method with no code."""

import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import picture
from onnx import helper, numpy_helper
from PIL import Image

from cirec_cli import CirecError, Index, describe
from cirec_cli.plugin import Regions
from cirec_cli.plugin.testing import check_descriptor
from cirec_plugins.networks.onnx_file import OnnxFile

FLOAT = onnx.TensorProto.FLOAT


def network(path="net.onnx", shape=("n", 3, 8, 12), gain=1.0, outputs=("means",), **saving):
    """It multiplies its input by `gain`. It can give that as a map, its mean colour, or its first row as tokens."""
    axes = [1, 2] if shape[-1] == 3 else [2, 3]
    nodes = [
        helper.make_node("Mul", ["pixels", "gain"], ["map"]),
        helper.make_node("ReduceMean", ["map"], ["means"], axes=axes, keepdims=0),
        helper.make_node("ReduceMean", ["map"], ["tokens"], axes=axes[:1], keepdims=0),
    ]
    values = [helper.make_tensor_value_info(name, FLOAT, None) for name in outputs]
    constants = [numpy_helper.from_array(np.float32([gain]), "gain")]
    graph = helper.make_graph(nodes, "net", [helper.make_tensor_value_info("pixels", FLOAT, shape)], values, constants)
    onnx.save_model(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path, **saving)
    return Path(path).absolute()


@pytest.mark.parametrize("shape", [("n", 3, 8, 12), (1, 8, 12, 3), (1, 3, "h", "w")])
def test_the_input_is_normalised_as_the_parameters_say(shape):
    image, options = Image.new("RGB", (30, 20), (255, 102, 0)), {"model": str(network(shape=shape)), "size": [12, 8]}
    assert describe(image, "onnx", **options, mean=[0.5, 0.2, 0], std=0.5) == pytest.approx([1, 0.4, 0])
    assert describe(image, "onnx", **options, mean=0, std=1, colours="bgr") == pytest.approx([0, 0.4, 1])


@pytest.mark.parametrize("output", ["map", "means", "tokens"])
def test_each_kind_of_output_describes_regions(output):
    path = network(shape=(1, 8, 8, 3), outputs=["map", "means", "tokens"])
    descriptor = OnnxFile(model=path, output=output, mean=(0,), std=(1,))
    check_descriptor(descriptor)
    image = np.hstack([np.full((16, 8, 3), colour, np.uint8) for colour in ([255, 0, 0], [0, 0, 255])])
    vectors = descriptor.describe(image, Regions([[8, 0, 8, 16], [0, 0, 8, 16]]))
    np.testing.assert_allclose(vectors, [[0, 0, 1], [1, 0, 0]], atol=1e-6)


def test_a_method_file_finds_its_network_and_notices_new_weights(cirec, photos):
    Path("work").mkdir()
    apart = {"save_as_external_data": True, "location": "net.data", "size_threshold": 0}
    network("work/net.onnx", **apart)
    Path("work/mine.toml").write_text(
        'channels = [{ partitioner = "grid", descriptor = { name = "onnx", model = "net.onnx" }, words = 4 }]'
    )
    with Index.create("db.sqlite", "work/mine.toml") as index:
        index.add(photos)
        assert index.search(picture(9, (40, 70, 200)))[0].label == "blue"
    Path("work/net.data").write_bytes(np.float32(2).tobytes())
    assert "the network of onnx is version" in cirec.error("search", photos / "red/0.jpg", "--db", "db.sqlite")


@pytest.mark.parametrize(
    ("made", "parameters", "words"),
    [
        ({}, {"output": "logits"}, ["no output 'logits'", "'means'", "'pixels'"]),
        ({"outputs": ["map", "means"]}, {}, ["the key 'output'", "'map'", "'means'"]),
        ({}, {"size": 224}, ["224 x 224", "['n', 3, 8, 12]"]),
        ({"shape": (1, 3, "h", "w")}, {}, ["the key 'size'"]),
        ({"shape": (4, 3, 8, 8)}, {}, ["fails on one image", "[4, 3, 8, 8]"]),
        ({}, {"model": "missing.onnx"}, ["missing.onnx", "No such file"]),
        ({}, {"model": "notes.onnx"}, ["not an ONNX model"]),
        ({}, {"model": "notes.txt"}, ["ends in .onnx"]),
        ({}, {"mean": [0, 1]}, ["one number or three"]),
    ],
)
def test_a_mistake_is_named_beside_what_the_model_has(made, parameters, words):
    network(**made)
    for name in ("notes.onnx", "notes.txt"):
        Path(name).write_text("private words")
    with pytest.raises(CirecError) as caught:
        describe(picture(0), "onnx", **{"model": "net.onnx"} | parameters)
    assert [word for word in words if word not in str(caught.value)] == [] and "private" not in str(caught.value)


@pytest.mark.parametrize("in_a_node", [False, True])
@pytest.mark.parametrize("location", ["../outside.data", "absolute", "link.data"])
def test_a_model_cannot_name_weights_outside_its_folder(location, in_a_node):
    Path("work").mkdir()
    path = network("work/net.onnx", save_as_external_data=True, location="net.data", size_threshold=0)
    outside = os.path.abspath(shutil.move("work/net.data", "outside.data"))
    os.symlink(outside, "work/link.data")
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = outside if location == "absolute" else location
    if in_a_node:
        model.graph.node.insert(0, helper.make_node("Constant", [], ["gain"], value=model.graph.initializer.pop()))
    path.write_bytes(model.SerializeToString())
    with pytest.raises(CirecError, match="outside its own folder"):
        describe(picture(0), "onnx", model=str(path))
