"""A neural descriptor on DINOv2 (Oquab et al., 2023). torch is imported only when an image has to be described."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np

from cirec_cli.plugin import Array, Descriptor, Pixels, Range, Regions, hookimpl, unit
from cirec_deep import weights

_WORKERS_ON_A_GPU = 4  # each takes 0.9 GB of its memory


class Dinov2(Descriptor):
    """`model` is a name on huggingface.co, or a folder. The network sees `size` x `size` pixels.

    With the "class" token, each region goes through the network by itself. With "patch" tokens, the whole image goes
    through once, and a region gets the mean of the tokens that it covers. Vectors have length 1.
    """

    name = "dinov2"
    version = "1"

    model: str = "facebook/dinov2-small"
    size: Annotated[int, Range(28, 1036)] = 224
    tokens: Literal["class", "patch"] = "class"

    def most_workers(self) -> int | None:
        if (os.cpu_count() or 1) <= _WORKERS_ON_A_GPU:
            return None
        import torch

        return _WORKERS_ON_A_GPU if torch.accelerator.is_available() else None

    def fetch(self) -> None:
        weights.download(self.model)

    def describe(self, image: Pixels, regions: Regions) -> Array:
        return self.describe_many([image], [regions])[0]

    def describe_many(self, images: Sequence[Pixels], regions: Sequence[Regions]) -> list[Array]:
        folder = weights.folder(self.model)
        from cirec_deep import network

        pairs = list(zip(images, regions, strict=True))
        if self.tokens == "class":
            crops = (self._sized(image[y : y + h, x : x + w]) for image, parts in pairs for x, y, w, h in parts.boxes)
            found = np.stack([token.copy() for token, _ in network.tokens(folder, crops)])
            vectors = np.split(found, np.cumsum([len(parts) for parts in regions])[:-1])
        else:
            outputs = network.tokens(folder, map(self._sized, images))
            vectors = [_pooled(patches, *pair) for (_, patches), pair in zip(outputs, pairs, strict=True)]
        return list(map(unit, vectors))

    def _sized(self, pixels: Pixels) -> Array:
        shrinking = pixels.shape[0] * pixels.shape[1] > self.size**2
        return cv2.resize(
            pixels, (self.size, self.size), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
        )


def _pooled(patches: Array, image: Pixels, regions: Regions) -> Array:
    """Each token counts by the area that it shares with the region."""
    overlaps = []
    for axis in (0, 1):
        edges = np.linspace(0, image.shape[axis], patches.shape[axis] + 1)
        start, extent = regions.boxes[:, 1 - axis, None], regions.boxes[:, 3 - axis, None]
        overlaps.append(np.diff(edges.clip(start, start + extent)))
    areas = (overlaps[0][:, :, None] * overlaps[1][:, None, :]).reshape(len(regions), -1)
    pooled: Array = areas @ patches.reshape(-1, patches.shape[2])
    return pooled


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [Dinov2]


@hookimpl
def cirec_methods() -> list[Path]:
    return [Path(__file__).with_name("deep.toml")]
