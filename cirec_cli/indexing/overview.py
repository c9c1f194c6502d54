"""What an index holds."""

from dataclasses import dataclass
from pathlib import Path

from cirec_cli.images.labels import ordered
from cirec_cli.indexing.selecting import Paths, ids_at
from cirec_cli.store import Store


@dataclass(frozen=True)
class MethodInfo:
    name: str
    signatures: int
    signature_bytes: int | None
    learned_from: int
    seed: int
    versions: dict[str, str]


@dataclass(frozen=True)
class Info:
    """`method` is the default one. `folders` are those that `sync` looks through; `labels` has each one's count."""

    path: Path
    format: int
    bytes: int
    images: int
    away: int
    skipped: int
    method: str
    methods: list[MethodInfo]
    folders: list[Path]
    labels: dict[str, int]


@dataclass(frozen=True)
class Entry:
    """One indexed image. `source` says where its labels came from: hand, folder, csv, corel, voc or none."""

    path: Path
    labels: tuple[str, ...]
    source: str
    width: int
    height: int
    away: bool

    @property
    def label(self) -> str | None:
        return self.labels[0] if self.labels else None


def entries(store: Store, paths: Paths | None) -> list[Entry]:
    """The images at or beneath these paths, or all of them."""
    with store.db.snapshot():
        store.folders.forget()
        ids = store.images.ids().tolist() if paths is None else ids_at(store, paths)
        images, labels = store.images.get(ids), store.labels.of(ids)
    found = (
        Entry(Path(image.path), labels[n].labels, labels[n].source, image.width, image.height, image.away)
        for n, image in images.items()
    )
    return sorted(found, key=lambda entry: str(entry.path))


def folders(store: Store) -> list[Path]:
    return [Path(root.path) for root in store.folders.watched()]


def info(store: Store) -> Info:
    with store.db.snapshot():
        store.folders.forget()
        counts, signatures = store.labels.counts(), store.signatures
        return Info(
            path=store.db.path,
            format=store.db.format(),
            bytes=store.db.path.stat().st_size,
            images=store.images.count(),
            away=store.images.count_away(),
            skipped=store.skips.count(),
            method=store.models.default().name,
            methods=[
                MethodInfo(r.name, signatures.count(r.id), signatures.size(r.id), r.learned_from, r.seed, r.versions)
                for r in store.models.all()
            ],
            folders=folders(store),
            labels={label: counts[label] for label in ordered(counts)},
        )
