"""What an index holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cirec_cli.collection.placeholders import with_placeholder_labels
from cirec_cli.collection.selection import ids_at
from cirec_cli.deferred import np
from cirec_cli.files import PathLike
from cirec_cli.images.labels import ordered
from cirec_cli.models.staleness import is_stale
from cirec_cli.store import Store


@dataclass(frozen=True)
class MethodInfo:
    """`stale` says that it fits many of the images badly, and is due to be trained."""

    name: str
    signatures: int
    signature_bytes: int | None
    learned_from: int
    seed: int
    versions: dict[str, str]
    stale: bool


@dataclass(frozen=True)
class Info:
    """`method` is the default one. `folders` are those that `sync` looks through; `labels` has each one's count.

    `unsigned` images were missing when the default method relearned, and cannot be found until they are back.
    """

    path: Path
    format: int
    bytes: int
    images: int
    away: int
    unsigned: int
    skipped: int
    method: str
    methods: list[MethodInfo]
    folders: list[Path]
    labels: dict[str, int]


@dataclass(frozen=True)
class Entry:
    """One indexed image. `source` says where its labels came from: hand, folder, csv, corel, voc or none.

    `bytes` is the size of its file, and `id` its number in this index.
    """

    path: Path
    labels: tuple[str, ...]
    source: str
    width: int
    height: int
    away: bool
    bytes: int
    id: int = field(compare=False)

    @property
    def label(self) -> str | None:
        return self.labels[0] if self.labels else None


class Revision(NamedTuple):
    """To compare with an earlier one: `signatures` differs once any have changed, and `anything` after any write."""

    signatures: object
    anything: object


def entries(store: Store, ids: Sequence[int] | None) -> list[Entry]:
    """These images, or all of them."""
    with store.db.reading():
        ids = store.images.ids().tolist() if ids is None else ids
        images, labels = store.images.get(ids), store.labels.of(ids)
    found = (
        Entry(Path(each.path), *labels[n][:2], each.width, each.height, each.away, each.source.size, n)
        for n, each in images.items()
    )
    return sorted(found, key=lambda entry: str(entry.path))


def ids_in_order(store: Store, within: PathLike | None, label: str | None, unlabelled: bool) -> list[int]:
    """Folder by folder, and in each by name."""
    with store.db.reading():
        ids = store.images.ids_by_name(store.folders.within(None))
        if within is not None:
            ids = ids[np.isin(ids, ids_at(store, [within]))]
        if label is not None:
            ids = ids[np.isin(ids, store.labels.images_with([label]))]
        if unlabelled:
            ids = ids[~np.isin(ids, np.setdiff1d(store.labels.images_with(), with_placeholder_labels(store)))]
    found: list[int] = ids.tolist()
    return found


def folder_sizes(store: Store) -> dict[Path, int]:
    with store.db.reading():
        return dict(sorted((Path(store.folders.path(n)), size) for n, size in store.images.count_by_folder().items()))


def folders(store: Store) -> list[Path]:
    return [Path(root.path) for root in store.folders.watched()]


def info(store: Store) -> Info:
    with store.db.reading():
        counts, signatures = store.labels.counts(), store.signatures
        return Info(
            path=store.db.path,
            format=store.db.format(),
            bytes=store.db.path.stat().st_size,
            images=store.images.count(),
            away=store.images.count_away(),
            unsigned=store.images.count() - signatures.count(store.models.default().id),
            skipped=store.skips.count(),
            method=store.models.default().name,
            methods=[
                MethodInfo(
                    r.name,
                    signatures.count(r.id),
                    signatures.size(r.id),
                    r.learned_from,
                    r.seed,
                    r.versions,
                    is_stale(store, r),
                )
                for r in store.models.all()
            ],
            folders=folders(store),
            labels={label: counts[label] for label in ordered(counts)},
        )
