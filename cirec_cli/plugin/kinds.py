"""The base class of each kind of plugin."""

from collections.abc import Sequence
from typing import Any, ClassVar

from cirec_cli.plugin.regions import Array, Pixels, Regions
from cirec_cli.plugin.settings import Settings


class Plugin(Settings):
    """What all kinds share. Annotated fields are parameters, which a method file may set.

    Change `version` whenever the output changes, so that old results are never compared with new ones.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    version: ClassVar[str]

    def table(self) -> dict[str, Any]:
        return {"name": self.name, **super().table()}


class Partitioner(Plugin):
    """Divides an image into regions."""

    kind = "partitioner"

    def partition(self, image: Pixels) -> Regions:
        """At least one region, all inside the image."""
        raise NotImplementedError


class Descriptor(Plugin):
    """Turns each region of an image into a vector. The same input must always give the same output."""

    kind = "descriptor"

    def describe(self, image: Pixels, regions: Regions) -> Array:
        """Finite numbers of shape (len(regions), length). The length depends on the parameters alone."""
        raise NotImplementedError

    def describe_many(self, images: Sequence[Pixels], regions: Sequence[Regions]) -> Sequence[Array]:
        """Override this instead of `describe` to be given several images at a time."""
        return [self.describe(*pair) for pair in zip(images, regions, strict=True)]

    def fetch(self) -> None:
        """Download whatever the descriptor needs. Called only when the user has chosen it, never for an index file."""
