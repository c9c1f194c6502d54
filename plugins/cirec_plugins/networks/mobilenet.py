"""Features of MobileNetV3-Large (Howard et al., 2019), which timm trained on ImageNet (Wightman, 2019)."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from cirec_cli.plugin import Array, HubModel, Pixels, Range, Regions, unit
from cirec_plugins.networks.pinned import Pinned
from cirec_plugins.networks.runtime import NetworkDescriptor, as_input, cached_session

_BATCH = 3  # more would no longer fit the processor's cache
_LEAST_VARIANCE = 0.01  # far above the rounding of float32, in a region of one cell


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
    """The image goes through the network once, at `size` (its long and short side). A region pools the cells it covers.

    `layer` is a feature map, "stride-16" (112 values, standardised) or "stride-32" (960); or the "head" (1,280) that
    the classifier sees; or the "embedding", which is the head along the classifier's leading `dimensions` singular
    vectors. A feature map may be pooled by the logarithm of each value's variance, which describes texture as the
    statistics of Gatys, Ecker and Bethge (2015) do. Vectors have length 1.
    """

    name = "mobilenet"
    version = "1"

    layer: Literal["embedding", "head", "stride-16", "stride-32"] = "embedding"
    dimensions: Annotated[int, Range(1, 256)] = 256
    pooling: Literal["mean", "variance"] = "mean"
    size: tuple[Annotated[int, Range(32, 1024)], ...] = (256, 160)
    model: Path | None = None

    def __post_init__(self) -> None:
        if len(self.size) not in (1, 2):
            raise ValueError("size takes one number, or [long side, short side].")
        if self.pooling == "variance" and not self.layer.startswith("stride"):
            raise ValueError("only the layers stride-16 and stride-32 can be pooled by variance.")

    def fetch(self) -> None:
        NETWORK.fetch(self.model)

    def weights_hash(self) -> str:
        return NETWORK.weights_hash(self.model)

    def describe(self, image: Pixels, regions: Regions) -> Array:
        return self.describe_many([image], [regions])[0]

    def describe_many(self, images: Sequence[Pixels], regions: Sequence[Regions]) -> list[Array]:
        """Each step is done for all the images before the next, while its weights are in the processor's cache."""
        graphs = NETWORK.graphs(self.model)
        maps = _feature_maps(_Same(images), graphs, self.size)[
            "stride-16" if self.layer == "stride-16" else "stride-32"
        ]
        vectors = list(map(self._pooled, maps, images, regions))
        if not self.layer.startswith("stride"):
            head = cached_session(graphs / "head.onnx")
            vectors = [head.run([self.layer], {"input": means})[0] for means in vectors]
        return [unit(each[:, : self.dimensions] if self.layer == "embedding" else each) for each in vectors]

    def _pooled(self, cells: Array, image: Pixels, regions: Regions) -> Array:
        means = regions.pool(cells, image)
        if self.pooling == "mean":
            return means
        logarithms: Array = np.log(regions.pool(cells**2, image) - means**2 + _LEAST_VARIANCE)
        logarithms -= logarithms.mean(axis=1, keepdims=True)
        return logarithms


class _Same(tuple[Pixels, ...]):
    """Images as a key of a cache: equal only to these very images, and only if they cannot have changed."""

    def __hash__(self) -> int:
        return hash(tuple(map(id, self)))

    def __eq__(self, other: object) -> bool:
        return hash(self) == hash(other) and not any(image.flags.writeable for image in self)


@lru_cache(maxsize=1)  # channels that differ only in their layer share one pass
def _feature_maps(images: _Same, graphs: Path, size: tuple[int, ...]) -> dict[str, list[Array]]:
    """For each layer, each image's map as (rows, columns, values)."""
    backbone, layers = cached_session(graphs / "backbone.onnx"), ["stride-16", "stride-32"]
    maps: dict[str, dict[int, Array]] = {layer: {} for layer in layers}
    for is_wide in (True, False):
        width, height = sorted((size * 2)[:2], reverse=is_wide)
        alike = [number for number, image in enumerate(images) if (image.shape[1] >= image.shape[0]) == is_wide]
        for batch in (alike[start : start + _BATCH] for start in range(0, len(alike), _BATCH)):
            inputs = np.concatenate([as_input(images[number], width, height) for number in batch])
            for layer, outputs in zip(layers, backbone.run(layers, {"input": inputs}), strict=True):
                maps[layer].update(zip(batch, outputs.transpose(0, 2, 3, 1), strict=True))
    return {layer: [found[number] for number in range(len(images))] for layer, found in maps.items()}
