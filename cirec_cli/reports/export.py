"""Signatures with their paths and labels, for other programs."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.iterables import batched
from cirec_cli.reports import files
from cirec_cli.reports.formats import write_csv
from cirec_cli.store import Store
from cirec_cli.store.images import PAGE
from cirec_cli.store.signatures import Gallery
from cirec_cli.vectors import Array


class Signatures(NamedTuple):
    """The indexed images' paths, and an array with a row for each."""

    paths: list[Path]
    signatures: Array


def signatures(store: Store, gallery: Gallery) -> Signatures:
    """The array is a copy, which the caller may change."""
    entries = list(_entries(store, gallery.ids))
    return Signatures([Path(name) for _, name, _ in entries], gallery.vectors[[row for row, _, _ in entries]])


def kind_of(path: str | os.PathLike[str]) -> str:
    kind = os.path.splitext(path)[1].lower()
    if kind not in (".npz", ".csv"):
        raise CirecError(f"Cannot export to {os.fspath(path)}. The name must end in .npz or .csv.")
    files.check_target(path)
    return kind


def export(store: Store, gallery: Gallery, distance: str, path: str | os.PathLike[str]) -> int:
    vectors = gallery.vectors
    with files.writing(path) as file:
        entries = list(_entries(store, gallery.ids))
        if kind_of(path) == ".npz":
            np.savez(
                file,
                signatures=vectors if len(entries) == len(vectors) else vectors[[row for row, _, _ in entries]],
                distance=np.array(distance),
                paths=np.array([name for _, name, _ in entries], str),
                labels=np.array([labels[0] if labels else "" for _, _, labels in entries], str),
                all_labels=np.array([";".join(labels) for _, _, labels in entries], str),
            )
        else:
            columns = [f"v{number}" for number in range(vectors.shape[1])]
            text = io.TextIOWrapper(file, "utf-8", newline="")
            rows = (
                {"path": name, "label": labels[0] if labels else None, "labels": labels}
                | dict(zip(columns, vectors[row], strict=True))
                for row, name, labels in entries
            )
            write_csv(text, ["path", "label", "labels", *columns], rows)
            text.detach()
    return len(entries)


def _entries(store: Store, ids: Array) -> Iterator[tuple[int, str, tuple[str, ...]]]:
    """Each signature's row, path and labels."""
    for page in batched(enumerate(ids.tolist()), PAGE):
        with store.db.reading():
            images, labels = store.images.get([n for _, n in page]), store.labels.of([n for _, n in page])
        yield from ((row, images[n].path, labels[n].labels) for row, n in page if n in images)
