"""A neural descriptor on DINOv2 (Oquab et al., 2023). torch is imported only when an image has to be described."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np

from cirec_cli.plugin import Array, Descriptor, HubModel, Pixels, Range, Regions, hash_files, hookimpl, unit

_MODEL, _REVISION, _HASH = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", "ea32066982c25e81"
_FILES = ("config.json", "model.safetensors")  # no code, and no pickles
_WORKERS_ON_A_GPU = 4  # each takes 0.9 GB of its memory


class Dinov2(Descriptor):
    """`model` is a name on huggingface.co, or a folder. The network sees `size` x `size` pixels.

    With the "class" token, each region goes through the network by itself. With "patch" tokens, the whole image goes
    through once, and a region gets the mean of the tokens that it covers. Vectors have length 1.
    """

    name = "dinov2"
    version = "1"
    watch_source = False

    model: str = _MODEL
    size: Annotated[int, Range(28, 1036)] = 224
    tokens: Literal["class", "patch"] = "class"

    def most_workers(self) -> int | None:
        if (os.cpu_count() or 1) <= _WORKERS_ON_A_GPU:
            return None
        import torch

        return _WORKERS_ON_A_GPU if torch.accelerator.is_available() else None

    def fetch(self) -> None:
        if not self._own_folder().is_dir():
            self._hub().download()

    def weights_hash(self) -> str:
        if self.model == _MODEL and not self._own_folder().is_dir():
            return _HASH  # known without the files, which a search by an indexed image does not need
        return hash_files(self.folder() / name for name in _FILES)

    def folder(self) -> Path:
        """Where the model's files are."""
        own = self._own_folder()
        return own.resolve() if own.is_dir() else self._hub().folder(f"dinov2:model={self.model}")

    def _own_folder(self) -> Path:
        return Path(self.model).expanduser()

    def _hub(self) -> HubModel:
        return HubModel(self.model, _FILES, _REVISION if self.model == _MODEL else None)

    def describe(self, image: Pixels, regions: Regions) -> Array:
        return self.describe_many([image], [regions])[0]

    def describe_many(self, images: Sequence[Pixels], regions: Sequence[Regions]) -> list[Array]:
        folder = self.folder()
        from cirec_deep import network

        pairs = list(zip(images, regions, strict=True))
        if self.tokens == "class":
            crops = (self._sized(image[y : y + h, x : x + w]) for image, parts in pairs for x, y, w, h in parts.boxes)
            found = np.stack([token.copy() for token, _ in network.tokens(folder, crops)])
            vectors = np.split(found, np.cumsum([len(parts) for parts in regions])[:-1])
        else:
            outputs = network.tokens(folder, map(self._sized, images))
            vectors = [parts.pool(patches, image) for (_, patches), (image, parts) in zip(outputs, pairs, strict=True)]
        return list(map(unit, vectors))

    def _sized(self, pixels: Pixels) -> Array:
        shrinking = pixels.shape[0] * pixels.shape[1] > self.size**2
        return cv2.resize(
            pixels, (self.size, self.size), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
        )


@hookimpl
def cirec_descriptors() -> list[type[Descriptor]]:
    return [Dinov2]


@hookimpl
def cirec_methods() -> list[Path]:
    return [Path(__file__).with_name("deep.toml")]
