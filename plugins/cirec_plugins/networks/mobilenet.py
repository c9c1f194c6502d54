"""Features of MobileNetV3-Large (Howard et al., 2019), which timm trained on ImageNet (Wightman, 2019)."""

from pathlib import Path
from typing import Annotated, Literal

from cirec_cli.plugin import Array, HubModel, Pixels, Range, Regions, once_per_image, unit
from cirec_plugins.networks.pinned import Pinned
from cirec_plugins.networks.runtime import NetworkDescriptor, as_input, cached_session


def _build(source: Path, target: Path) -> None:
    from cirec_plugins.networks import mobilenet_graphs

    mobilenet_graphs.build(source, target)


NETWORK = Pinned(
    "mobilenet",
    HubModel("timm/mobilenetv3_large_100.ra_in1k", ("model.safetensors",), "96f46a1c52932f27492dff66c72378eb99b443a7"),
    "9af6fb42b0b42134",
    "1",
    _build,
)


class MobileNet(NetworkDescriptor):
    """The image, squeezed to a square, goes through the network once. A region gets the mean of the cells it covers.

    `layer` is a feature map, "stride-16" (112 values, standardised) or "stride-32" (960); or the "head" (1,280) that
    the classifier sees; or the "embedding", which is the head along the classifier's leading `dimensions` singular
    vectors. Vectors have length 1.
    """

    name = "mobilenet"
    version = "1"

    layer: Literal["embedding", "head", "stride-16", "stride-32"] = "embedding"
    dimensions: Annotated[int, Range(1, 256)] = 256
    size: Annotated[int, Range(32, 1024)] = 224
    model: Path | None = None

    def fetch(self) -> None:
        NETWORK.fetch(self.model)

    def weights_hash(self) -> str:
        return NETWORK.weights_hash(self.model)

    def describe(self, image: Pixels, regions: Regions) -> Array:
        graphs, middle, last = _feature_maps(image, self.model, self.size)
        means = regions.pool(middle if self.layer == "stride-16" else last, image)
        if self.layer.startswith("stride"):
            return unit(means)
        (vectors,) = cached_session(graphs / "head.onnx").run([self.layer], {"input": means})
        return unit(vectors[:, : self.dimensions] if self.layer == "embedding" else vectors)


@once_per_image
def _feature_maps(image: Pixels, model: Path | None, size: int) -> tuple[Path, Array, Array]:
    graphs = NETWORK.graphs(model)
    middle, last = cached_session(graphs / "backbone.onnx").run(None, {"input": as_input(image, size, size)})
    return graphs, middle[0].transpose(1, 2, 0), last[0].transpose(1, 2, 0)
