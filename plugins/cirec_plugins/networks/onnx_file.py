"""A user's own network, from an ONNX file."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from cirec_cli.plugin import Array, Pixels, PluginError, Range, Regions, hash_files
from cirec_plugins.networks import runtime

_TYPES = {
    "tensor(float)": "float32",
    "tensor(float16)": "float16",
    "tensor(double)": "float64",
    "tensor(uint8)": "uint8",
}


class OnnxFile(runtime.NetworkDescriptor):
    """The network takes one batch of images, with its colours first or last, as (value / 255 - `mean`) / `std`.

    If `output` is a feature map, the image goes through once and a region gets the mean of the cells that it covers.
    Otherwise each region goes through by itself, and of a row of `tokens` it gets the first or the mean.
    """

    name = "onnx"
    version = "1"

    model: Path
    size: tuple[Annotated[int, Range(1, 4096)], ...] = ()
    mean: tuple[Annotated[float, Range(-10, 10)], ...] = (0.485, 0.456, 0.406)
    std: tuple[Annotated[float, Range(0.0001, 1000)], ...] = (0.229, 0.224, 0.225)
    colours: Literal["rgb", "bgr"] = "rgb"
    output: str = ""
    tokens: Literal["first", "mean"] = "first"

    def __post_init__(self) -> None:
        if self.model.suffix.lower() != ".onnx":
            raise ValueError(f"model must be a file whose name ends in .onnx, not {self.model}.")
        if len(self.size) > 2 or {len(self.mean), len(self.std)} - {1, 3}:
            raise ValueError("size takes one number or [width, height], and mean and std take one number or three.")

    def fetch(self) -> None:
        """There is nothing to download, but a mistake shows before any work is done."""
        _opened(self, self.weights_hash())

    def weights_hash(self) -> str:
        return hash_files(_files(self.model, hash_files([self.model])))

    def describe(self, image: Pixels, regions: Regions) -> Array:
        network = _opened(self, self.weights_hash())
        if network.gives_a_map:
            cells = _run(self, network, image)
            return regions.pool(cells if network.has_colours_last else cells.transpose(1, 2, 0), image)
        outputs = [np.atleast_2d(_run(self, network, crop)) for crop in runtime.crops(image, regions)]
        return np.stack([each[0] if self.tokens == "first" else each.mean(axis=0) for each in outputs])


class _Network(NamedTuple):
    session: Any
    output: str
    size: tuple[int, int]
    has_colours_last: bool
    gives_a_map: bool = False


@lru_cache(maxsize=8)
def _files(model: Path, content: str) -> list[Path]:
    """The model's file, and those in which it keeps weights. `content` tells one state of the file from another."""
    import onnx

    try:
        parts = list(_parts(onnx.load_model(model, "protobuf", load_external_data=False)))
    except Exception as error:  # of protobuf
        raise PluginError(f"{model} is not an ONNX model.") from error
    if any(isinstance(part, onnx.NodeProto) and part.op_type == "EPContext" for part in parts):
        raise PluginError(f"{model} names a compiled program, which CIREC does not run. Give the plain ONNX model.")
    tensors = (part for part in parts if isinstance(part, onnx.TensorProto))
    names = sorted({entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"})
    for name in names:
        if not (model.parent / name).resolve().is_relative_to(model.parent.resolve()):
            raise PluginError(f"{model} keeps weights in {name!r}, outside its own folder. Put them beside it.")
    return [model, *(model.parent / name for name in names)]


def _parts(message: Any) -> Iterator[Any]:
    """A protobuf message and all inside it. Tensors also lie in the attributes of nodes, and in their sub-graphs."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type and (field.is_repeated or message.HasField(field.name)):
            value = getattr(message, field.name)
            for inner in value if field.is_repeated else [value]:
                yield from _parts(inner)


@lru_cache(maxsize=4)
def _opened(settings: OnnxFile, weights: str) -> _Network:
    session = runtime.session(settings.model)
    inputs, outputs = session.get_inputs(), [each.name for each in session.get_outputs()]

    def wrong(what: str) -> PluginError:
        has = [", ".join(f"{v.name!r} {v.type} {v.shape}" for v in some) for some in (inputs, session.get_outputs())]
        return PluginError(f"{settings.model}: {what}. Its inputs: {has[0]}. Its outputs: {has[1]}.")

    if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _TYPES:
        raise wrong("it must take one input, a batch of images")
    if settings.output not in outputs and (settings.output or len(outputs) > 1):
        raise wrong(f"it has no output {settings.output!r}" if settings.output else "choose one with the key 'output'")
    shape = inputs[0].shape
    has_colours_last = shape[3] == 3 and shape[1] != 3
    sides = (settings.size * 2)[:2] or tuple(shape[2:0:-1] if has_colours_last else shape[3:1:-1])
    if not all(isinstance(side, int) for side in sides):
        raise wrong("it takes images of any size, so choose one with the key 'size'")
    network = _Network(session, settings.output or outputs[0], (sides[0], sides[1]), has_colours_last)
    try:
        result = _run(settings, network, np.zeros((8, 8, 3), np.uint8))
    except Exception as error:  # of onnxruntime
        raise wrong(f"it fails on one image of {sides[0]} x {sides[1]} ({' '.join(str(error).split())})") from error
    if not 1 <= result.ndim <= 3 or result.dtype.kind != "f":
        raise wrong(f"the output {network.output!r} is neither a vector of floats, nor tokens, nor a feature map")
    return network._replace(gives_a_map=result.ndim == 3)


def _run(settings: OnnxFile, network: _Network, image: Pixels) -> Array:
    """The output for one image. A network that takes bytes does its own normalising."""
    (wanted,) = network.session.get_inputs()
    batch = runtime.as_input(image, *network.size).transpose(0, 2, 3, 1)[..., :: 1 if settings.colours == "rgb" else -1]
    if _TYPES[wanted.type] != "uint8":
        batch = (batch / 255 - np.array(settings.mean, np.float32)) / np.array(settings.std, np.float32)
    batch = np.ascontiguousarray(
        batch if network.has_colours_last else batch.transpose(0, 3, 1, 2), _TYPES[wanted.type]
    )
    output: Array = network.session.run([network.output], {wanted.name: batch})[0][0]
    return output
