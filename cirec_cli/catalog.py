"""The parts of the Python API that need no index."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cirec_cli.errors import CirecError
from cirec_cli.files import PathLike, existing
from cirec_cli.images.loader import ImageLike, load
from cirec_cli.iterables import listed
from cirec_cli.plugin import contract
from cirec_cli.plugin.kinds import Descriptor
from cirec_cli.plugin.regions import Array, Regions
from cirec_cli.plugin.registry import as_table, registry
from cirec_cli.signatures import method_files
from cirec_cli.signatures.inspection import ChannelView
from cirec_cli.signatures.method_files import MethodLike

if TYPE_CHECKING:
    from cirec_cli.analysis.classification import Prediction
    from cirec_cli.experiments.results import Result
    from cirec_cli.index import Index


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
    chosen = registry().create(Descriptor, as_table(descriptor) | parameters, "The descriptor")
    pixels = load(image, area=None).pixels
    with contract.blaming(chosen):
        chosen.fetch()
    values: Array = contract.describe(chosen, [pixels], [Regions.whole(pixels)])[0][0]
    return values


def inspect(image: str | os.PathLike[str], method: MethodLike | None = None) -> list[ChannelView]:
    """Like `Index.inspect`, with words learned from this one image."""
    with _scratch_index(method) as index:
        load(image)
        index.add(image)
        return index.inspect(image)


def classify(
    paths: PathLike | Iterable[PathLike],
    categories: Iterable[str],
    *,
    method: MethodLike | None = None,
    jobs: int | None = None,
) -> "list[Prediction]":
    """Like `Index.classify` with `categories`, for which no index is needed once a method is named."""
    from cirec_cli.collection.walk import Exclusions, count_images
    from cirec_cli.models import words

    found = existing(listed(paths))
    if method is None:
        count = sum(count_images(path, Exclusions()) if os.path.isdir(path) else 1 for path in found)
        raise words.none_held("No index is in use, so this command", None, count)
    with _scratch_index(method) as index:
        return index.classify(found, categories=categories, method=method, jobs=jobs)


@contextmanager
def _scratch_index(method: MethodLike | None) -> Iterator["Index"]:
    import tempfile

    from cirec_cli.index import Index

    with tempfile.TemporaryDirectory() as folder, Index.create(Path(folder) / "scratch.sqlite", method) as index:
        yield index


def tabulate(result: "Result", form: Literal["markdown", "latex"] = "markdown") -> str:
    """An experiment's tables, laid out like the papers'."""
    from cirec_cli.reports import experiment_tables, manuscript

    return manuscript.render(experiment_tables.report(result).tables, form)


def plot(channels: Sequence[ChannelView], path: str | os.PathLike[str]) -> None:
    """Draw the result of `inspect` as a .png, .svg or .pdf file."""
    from cirec_cli.reports import plots

    plots.write_channels(channels, path)
