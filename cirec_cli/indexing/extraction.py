"""All that a worker makes of a new image."""

from collections.abc import Sequence
from typing import NamedTuple

from cirec_cli.images.loader import Picture
from cirec_cli.images.sketch import sketch
from cirec_cli.images.sources import Source
from cirec_cli.plugin.regions import Array
from cirec_cli.signatures.model import ModelJob


class Extracted(NamedTuple):
    signature: Array
    sketch: bytes
    width: int
    height: int


class Extraction(ModelJob[Extracted]):
    def process(self, pictures: Sequence[Picture], sources: Sequence[Source]) -> list[Extracted]:
        signatures = self.model.sign_files(pictures, sources)
        return [
            Extracted(signature, sketch(picture.pixels), picture.width, picture.height)
            for signature, picture in zip(signatures, pictures, strict=True)
        ]
