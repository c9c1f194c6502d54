"""A method: the recipe that turns an image into a signature, as data."""

from collections.abc import Mapping
from dataclasses import field
from typing import Annotated, Any, Literal, Self

from cirec_cli.errors import MethodError, PluginError
from cirec_cli.plugin.kinds import Descriptor, Partitioner
from cirec_cli.plugin.registry import registry
from cirec_cli.plugin.settings import Range, Settings

MAX_CHANNELS = 64
_MAX_CORRELOGRAM_WORDS = 256


class Channel(Settings):
    """One part of a signature. docs/methods.md explains each key."""

    partitioner: Partitioner
    descriptor: Descriptor
    scaling: Literal["none", "standard"] = "none"
    words: Annotated[int, Range(0, 4096)] = 0
    encoding: Literal["correlogram", "histogram", "raw"] = "correlogram"
    weight: Annotated[float, Range(0.001, 1000)] = 1.0

    def __post_init__(self) -> None:
        if self.encoding == "raw" and self.words:
            raise ValueError("the encoding 'raw' uses no codebook, so leave out the key 'words'.")
        if self.encoding != "raw" and not self.words:
            raise ValueError(f"the encoding {self.encoding!r} needs the key 'words', the size of its codebook.")
        if self.encoding == "correlogram" and self.words > _MAX_CORRELOGRAM_WORDS:
            raise ValueError(f"words must be from 1 to {_MAX_CORRELOGRAM_WORDS} for a correlogram.")

    @classmethod
    def parse(cls, table: object, where: str) -> Self:
        plugins = {
            base.kind: registry().create(base, table[base.kind], f"{where}, {base.kind}")
            for base in (Partitioner, Descriptor)
            if isinstance(table, Mapping) and base.kind in table
        }
        return cls.from_table(table, where, **plugins)

    @property
    def source(self) -> tuple[Partitioner, Descriptor]:
        """Channels with the same source share their vectors."""
        return self.partitioner, self.descriptor

    @property
    def codebook(self) -> tuple[object, ...]:
        """Channels for which this is the same share their codebook."""
        return *self.source, self.scaling, self.words


class Method(Settings):
    """Two methods are equal when they give the same results, whatever their descriptions."""

    description: str = field(default="", compare=False)
    distance: Literal["l1", "cosine"] = "l1"
    channels: tuple[Channel, ...]

    @classmethod
    def parse(cls, table: Mapping[str, Any], where: str) -> Self:
        built: dict[str, object] = {}
        if "channels" in table:
            channels = table["channels"]
            if not isinstance(channels, list) or not 0 < len(channels) <= MAX_CHANNELS:
                raise MethodError(f"{where}: channels must be 1 to {MAX_CHANNELS} tables, each headed [[channels]].")
            built["channels"] = tuple(
                Channel.parse(item, f"{where}, channel {n}") for n, item in enumerate(channels, 1)
            )
        return cls.from_table(table, where, **built)

    def versions(self) -> dict[str, str]:
        """With the settings, these make up the method's identity."""
        return {f"{plugin.kind} {plugin.name}": plugin.version for c in self.channels for plugin in c.source}

    def distortions_met(self) -> list[str]:
        """The distortions that the method applies to its sample while it learns."""
        return []

    def owners(self) -> list[int]:
        """For each channel, the number of the first channel that has the same codebook."""
        keys = [channel.codebook for channel in self.channels]
        return [keys.index(key) for key in keys]

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.table(), self.versions())


def changed_versions(before: Mapping[str, str], now: Mapping[str, str]) -> str:
    """The differences in words; empty if there are none."""
    return "; ".join(
        f"the {key} is version {now.get(key)}, not {version}"
        for key, version in before.items()
        if now.get(key) != version
    )


def _rebuild(table: dict[str, Any], versions: dict[str, str]) -> Method:
    """A worker builds the method from its own plugins, which must be the same as the sender's."""
    method = Method.parse(table, "The method")
    if changes := changed_versions(versions, method.versions()):
        raise PluginError(f"Here {changes}. Install the same plugins everywhere, and run the command again.")
    return method
