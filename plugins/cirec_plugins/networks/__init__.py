"""Descriptors that run a neural network on onnxruntime, which is imported only when one is used."""

from cirec_cli.plugin import Descriptor, hookimpl
from cirec_plugins.networks.mobilenet import MobileNet
from cirec_plugins.networks.onnx_file import OnnxFile
from cirec_plugins.networks.siglip import Siglip


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [MobileNet, Siglip, OnnxFile]
