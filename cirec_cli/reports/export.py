"""Signatures with their paths and labels, for other programs."""

import io
import os
from collections.abc import Iterator

import numpy as np

from cirec_cli.errors import CirecError
from cirec_cli.reports import files
from cirec_cli.reports.formats import write_csv
from cirec_cli.search.snapshot import View

_PAGE = 10_000


def kind_of(path: str | os.PathLike[str]) -> str:
    kind = os.path.splitext(path)[1].lower()
    if kind not in (".npz", ".csv"):
        raise CirecError(f"Cannot export to {os.fspath(path)}. The name must end in .npz or .csv.")
    files.check_target(path)
    return kind


def export(view: View, path: str | os.PathLike[str]) -> int:
    vectors = view.gallery.vectors
    with files.writing(path) as file:
        entries = list(_entries(view))
        if kind_of(path) == ".npz":
            np.savez(
                file,
                signatures=vectors if len(entries) == len(vectors) else vectors[[row for row, _, _ in entries]],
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


def _entries(view: View) -> Iterator[tuple[int, str, tuple[str, ...]]]:
    """Each signature's row, path and labels."""
    for start in range(0, len(view.gallery.ids), _PAGE):
        ids = view.gallery.ids[start : start + _PAGE].tolist()
        with view.store.db.snapshot():
            images, labels = view.store.images.get(ids), view.store.labels.of(ids)
        yield from ((row, images[n].path, labels[n].labels) for row, n in enumerate(ids, start) if n in images)
