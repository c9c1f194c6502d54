"""A method: the recipe that turns an image into a signature, as data. docs/methods.md explains each key."""

from collections.abc import Mapping
from dataclasses import field
from functools import cached_property
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from cirec_cli.errors import MethodError, PluginError
from cirec_cli.plugin.contract import blaming
from cirec_cli.plugin.distance import Distance
from cirec_cli.plugin.encoding import Encoding
from cirec_cli.plugin.kinds import Descriptor, Distortion, Partitioner, Plugin
from cirec_cli.plugin.registry import registry
from cirec_cli.plugin.settings import Range, Settings
from cirec_cli.plugin.versions import changed_versions, versions_of
from cirec_cli.signatures.distances import distance_named

MOST_TABLES = 64


class Section(Settings):
    """A table of a method file, whose fields may be plugins, other tables, or lists of tables.

    These classes are the one definition of the format. `method.schema.json` is generated from them.
    """

    @classmethod
    def _field_value(cls, key: str, value: object, hint: Any, where: str) -> object:
        inner, *_ = get_args(hint) or [hint]
        if not (isinstance(inner, type) and issubclass(inner, Settings)):
            return super()._field_value(key, value, hint, where)
        if issubclass(inner, Plugin):
            return registry().create(inner, value, f"{where}, {key}")
        if get_origin(hint) is not tuple:
            return inner.from_table(value, f"{where}, [{key}]")
        if not isinstance(value, list) or len(value) > MOST_TABLES:
            raise MethodError(f"{where}: {key} must be a list of up to {MOST_TABLES} tables, such as [[{key}]].")
        return tuple(inner.from_table(item, f"{where}, {key[:-1]} {n}") for n, item in enumerate(value, 1))


class Preparation(Section):
    """What is done to an image at the working scale, before it is partitioned."""

    size: Annotated[int, Range(0, 1536)] = 0
    brightness: bool = False

    def __post_init__(self) -> None:
        if 0 < self.size < 48:
            raise ValueError("size must be 48 or more, or 0 for the working scale.")


class Channel(Section):
    """One part of a signature."""

    partitioner: Partitioner
    descriptor: Descriptor
    scaling: Literal["none", "standard"] = "none"
    reduce: Annotated[int, Range(0, 1024)] = 0
    position: Annotated[float, Range(0, 1000)] = 0.0
    words: Annotated[int, Range(0, 4096)] = 0
    softness: Annotated[float, Range(0, 100)] = 0.0
    encoding: Encoding = field(default_factory=lambda: registry().create(Encoding, "correlogram", "A channel"))
    folded: bool = False
    power: Annotated[float, Range(0.05, 2)] = 1.0
    normalise: bool = False
    weight: Annotated[float, Range(0.001, 1000)] = 1.0

    def __post_init__(self) -> None:
        name, most = self.encoding.name, self.encoding.most_words
        if self.words and not most:
            raise ValueError(f"the encoding {name!r} uses no codebook, so leave out the key 'words'.")
        if most and not self.words:
            raise ValueError(f"the encoding {name!r} needs the key 'words', the size of its codebook.")
        if self.words > most:
            raise ValueError(f"words must be from 1 to {most} for the encoding {name!r}.")
        if self.folded and not self.encoding.foldable:
            raise ValueError(f"the encoding {name!r} cannot be folded, as a correlogram can.")

    def table(self) -> dict[str, Any]:
        """An encoding without parameters is written as its name."""
        return super().table() | ({} if self.encoding.defaults() else {"encoding": self.encoding.name})

    @property
    def source(self) -> tuple[Partitioner, Descriptor]:
        """Channels with the same source share their vectors."""
        return self.partitioner, self.descriptor

    @property
    def codebook(self) -> tuple[object, ...]:
        """Channels for which this is the same share their codebook and their regions' words."""
        return *self.source, self.scaling, self.reduce, self.position, self.words, self.softness


class Edit(Section):
    """A distortion that the projection learns to ignore."""

    distortion: Distortion
    low: float
    high: float
    chance: Annotated[float, Range(0.001, 1)] = 1.0

    def __post_init__(self) -> None:
        least, most = self.distortion.levels
        if not least <= self.low <= self.high <= most:
            raise ValueError(f"low and high must be in that order, and from {least:g} to {most:g}.")


class Projection(Section):
    """A learned linear map from the joined channels to a short signature."""

    dimensions: Annotated[int, Range(2, 1024)] = 128
    spare: Annotated[int, Range(0, 1023)] = 0
    components: Annotated[int, Range(2, 2048)] = 384
    damping: Annotated[float, Range(0.001, 1000)] = 3.0
    edits: tuple[Edit, ...] = ()

    def __post_init__(self) -> None:
        if not self.spare < self.dimensions <= self.components:
            raise ValueError("dimensions must be more than spare, and no more than components.")


class Reranking(Section):
    """Query expansion, and then diffusion on the graph of nearest neighbours among the best results."""

    expand: Annotated[int, Range(0, 200)] = 20
    shortlist: Annotated[int, Range(2, 2000)] = 300
    neighbours: Annotated[int, Range(1, 200)] = 20
    alpha: Annotated[float, Range(0, 0.999)] = 0.95


class Cost(Section):
    """What a method asks of a new user: a download, and the time that one core takes for an image."""

    megabytes: Annotated[int, Range(0, 1_000_000)]
    seconds: Annotated[float, Range(0, 1000)]


class Method(Section):
    """Two methods are equal when they give the same results, whatever their descriptions."""

    description: str = field(default="", compare=False)
    cost: Cost | None = field(default=None, compare=False)
    distance: str = "l1"
    signature: Literal["float32", "int8"] = "float32"
    padding: Annotated[int, Range(0, 100)] = 0
    prepare: Preparation | None = None
    channels: tuple[Channel, ...]
    projection: Projection | None = None
    rerank: Reranking | None = None

    def __post_init__(self) -> None:
        if not self.channels:
            raise ValueError("it needs at least one [[channels]] table.")
        if self.signature == "int8" and not distance_named(self.distance).angular:
            raise ValueError('signature = "int8" keeps only a direction, so it needs distance = "cosine".')

    @classmethod
    def _field_value(cls, key: str, value: object, hint: Any, where: str) -> object:
        value = super()._field_value(key, value, hint, where)
        if key != "distance":
            return value
        _, colon, parameters = str(value).partition(":")
        return registry().create(Distance, value, f"{where}, {key}").name + colon + parameters

    @classmethod
    def parse(cls, table: Mapping[str, Any], where: str) -> Self:
        return cls.from_table(table, where)

    @property
    def learns(self) -> bool:
        """Whether signatures depend on the sample at all."""
        adapts = (each.words or each.reduce or each.normalise or each.scaling != "none" for each in self.channels)
        return self.projection is not None or any(adapts)

    @property
    def embeds_text(self) -> bool:
        """Whether words can be turned into a signature, as they can when every channel is such a descriptor's own."""
        return distance_named(self.distance).angular and all(
            not channel.words and type(channel.descriptor).embed_text is not Descriptor.embed_text
            for channel in self.channels
        )

    def _edits(self) -> tuple[Edit, ...]:
        return self.projection.edits if self.projection else ()

    def versions(self) -> dict[str, str]:
        """With the settings, these make up the method's identity."""
        plugins: list[Plugin] = [plugin for channel in self.channels for plugin in (*channel.source, channel.encoding)]
        plugins += [distance_named(self.distance), *(edit.distortion for edit in self._edits())]
        hashes: dict[str, list[str]] = {}
        for descriptor in dict.fromkeys(channel.descriptor for channel in self.channels):
            with blaming(descriptor):
                if weights := descriptor.weights_hash():
                    hashes.setdefault(f"network of {descriptor.name}", []).append(str(weights))
        return versions_of(*plugins) | {key: " ".join(dict.fromkeys(found)) for key, found in hashes.items()}

    def distortions_met(self) -> list[str]:
        """The distortions that the method applies to its sample while it learns."""
        return list(dict.fromkeys(edit.distortion.name for edit in self._edits()))

    @cached_property
    def codebook_numbers(self) -> list[int]:
        """For each channel, the number of the first channel that has the same codebook."""
        keys = [channel.codebook for channel in self.channels]
        return [keys.index(key) for key in keys]

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.table(), self.versions())


def _rebuild(table: dict[str, Any], versions: dict[str, str]) -> Method:
    """A worker builds the method from its own plugins, which must be the same as the sender's."""
    method = Method.parse(table, "The method")
    if changes := changed_versions(versions, method.versions()):
        raise PluginError(f"Here {changes}. Install the same plugins everywhere, and start the program again.")
    return method
