"""Which indexed images are edits of one another, by the check of `match`."""

from collections.abc import Sequence

import numpy as np

from cirec_cli.copies import point_store
from cirec_cli.copies.matching import Matching
from cirec_cli.errors import ImageError
from cirec_cli.models import on_demand
from cirec_cli.progress import log
from cirec_cli.store import Store
from cirec_cli.store.images import Image
from cirec_cli.workers.jobs import Hashing
from cirec_cli.workers.pool import Workers


def edit_pairs(store: Store, workers: Workers, images: Sequence[Image]) -> tuple[list[tuple[int, int]], bool]:
    """The pairs of ids among these images, of different contents, that share pixels or are shots of one burst.

    Also whether that list is complete: whether every file had its points, held its content and could be read.
    """
    by_path, ids = {image.path: image for image in images}, sorted(image.id for image in images)
    record = point_store.ready(store, workers)
    hashes = workers.map(Hashing(), by_path, len(by_path), "Checking files")
    has_changed = {digest != by_path[path].source.digest for path, digest in hashes}
    is_complete = not any(has_changed) and not any(on_demand.lacking(store, record))
    job = Matching(store.db.path, record.id, np.array(ids, np.int64), len(by_path), frozenset(ids), bursts=True)
    pairs: list[tuple[int, int]] = []
    for path, result in workers.map(job, by_path, len(by_path), "Finding edits"):
        if isinstance(result, ImageError):
            log.warning("%s", result)
            is_complete = False
        else:
            pairs += ((by_path[path].id, each.image.id) for each in result)
    return pairs, is_complete and all(image.source.is_intact() for image in images)
