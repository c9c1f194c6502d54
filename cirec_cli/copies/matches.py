"""Which indexed images share pixels with a file, where, and of what kind."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import numpy as np

from cirec_cli.collection.selection import ids_at
from cirec_cli.collection.walk import image_files
from cirec_cli.copies import point_store
from cirec_cli.copies.matching import Kind, Matching, Outline, Shared
from cirec_cli.errors import CirecError, ImageError
from cirec_cli.files import PathLike, identity
from cirec_cli.models.lifecycle import unsigned
from cirec_cli.progress import counted, log
from cirec_cli.store import Store
from cirec_cli.workers.pool import Workers


@dataclass(frozen=True)
class Match:
    """`path` is an indexed image that shares pixels with `query`. If none does, it and the other fields are None.

    `score` is the share of their common detail that is the same. `box` is the shared part as (x, y, width, height),
    in the pixels of `path`. The outlines are that part's corners in each image, as shares of its width and height.
    `id` is the number of `path` in the index.
    """

    query: Path
    path: Path | None = None
    kind: Kind | None = None
    score: float | None = None
    box: tuple[int, int, int, int] | None = None
    query_outline: Outline = ()
    outline: Outline = ()
    id: int | None = field(default=None, compare=False)


def match(store: Store, workers: Workers, paths: Sequence[str], within: PathLike | None, missing: bool) -> list[Match]:
    files, among = image_files(paths), None if within is None else ids_at(store, [within])
    if not files:
        raise CirecError(f"There is no readable image in {paths[0]}." if paths else "Give an image to match.")
    if not store.images.any():
        raise CirecError("The index is empty. Add images with: cirec add FOLDER")
    if away := store.images.count_away():
        log.warning("Left out, being away: %s.", counted(away, "image"))
    record = point_store.ready(store, workers)
    ids = store.images.distinct_ids(among, unsigned(store, record))
    job = Matching(store.db.path, record.id, ids, len(files), None if among is None else frozenset(among))
    job.to_back_up = frozenset(map(identity, files if missing else ()))
    rows = []
    for path, result in workers.map(job, files, len(files), "Matching"):
        if isinstance(result, ImageError):
            if len(files) == 1 and not missing:
                raise result
            log.warning("%s", result)
            if missing:  # what cannot be read is not known to be safe
                rows.append(Match(Path(path)))
            continue
        result.sort(key=lambda each: (get_args(Kind).index(each.kind), -each.score, each.image.path))
        found = [_row(path, each) for each in result] or [Match(Path(path))]
        if not missing:
            rows += found
        elif found[0].kind in ("edit", None):
            rows.append(found[0])
    if not (rows or missing):
        raise CirecError(f"There is no readable image in {paths[0]}.")
    return rows


def _row(query: str, shared: Shared) -> Match:
    corners = np.rint(np.multiply(shared.outline, (shared.image.width, shared.image.height))).astype(int)
    (x, y), (width, height) = corners.min(axis=0).tolist(), np.ptp(corners, axis=0).tolist()
    box, score = (x, y, width, height), round(shared.score, 4)
    outlines = shared.query_outline, shared.outline
    return Match(Path(query), Path(shared.image.path), shared.kind, score, box, *outlines, shared.image.id)
