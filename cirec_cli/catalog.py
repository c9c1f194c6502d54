"""The parts of the Python API that need no index."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cirec_cli.errors import CirecError
from cirec_cli.images.loader import ImageLike, load
from cirec_cli.plugin import contract
from cirec_cli.plugin.kinds import Descriptor
from cirec_cli.plugin.regions import Array, Regions
from cirec_cli.plugin.registry import registry
from cirec_cli.signatures import method_files


@dataclass(frozen=True)
class PluginEntry:
    """`parameters` has each parameter's default."""

    kind: str
    name: str
    version: str
    parameters: dict[str, object]


@dataclass(frozen=True)
class MethodEntry:
    name: str
    description: str
    path: Path


def plugins() -> list[PluginEntry]:
    """The installed plugins that load."""
    return [
        PluginEntry(kind, name, plugin.version, plugin.defaults())
        for kind, named in registry().plugins.items()
        for name, plugin in sorted(named.items())
    ]


def methods() -> list[MethodEntry]:
    """The installed methods. One that cannot be used has the reason as its description."""
    return [
        MethodEntry(name, f"Unusable: {m}" if isinstance(m, CirecError) else m.description, registry().methods[name])
        for name, m in method_files.installed().items()
    ]


def describe(image: ImageLike, descriptor: str, **parameters: object) -> Array:
    """One descriptor's values for a whole image at its own size: `describe("a.jpg", "color-structure", bins=128)`."""
    return describe_with(image, [{"name": descriptor, **parameters}])[0]


def describe_with(image: ImageLike, specs: Iterable[object]) -> list[Array]:
    descriptors = [registry().create(Descriptor, spec, "The descriptor") for spec in specs]
    pixels = load(image, area=None).pixels
    for descriptor in descriptors:
        with contract.blaming(descriptor):
            descriptor.fetch()
    return [contract.describe(descriptor, [pixels], [Regions.whole(pixels)])[0][0] for descriptor in descriptors]
