"""The indexed images' salient points. They are computed when first needed, and kept in step from then on.

They are stored as the signatures of a model that is never activated, so they share the blocks, the checksums and the
upkeep of signatures, and no list of methods shows them.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from cirec_cli.copies import points
from cirec_cli.errors import ImageError, NotWritableError, UnusableError
from cirec_cli.images.loader import Picture
from cirec_cli.images.sources import Source
from cirec_cli.iterables import batched
from cirec_cli.models import on_demand
from cirec_cli.progress import counted, log, task
from cirec_cli.store import Store
from cirec_cli.store.images import PAGE, Image
from cirec_cli.store.models import POINTS, ModelRecord
from cirec_cli.vectors import Array
from cirec_cli.workers.jobs import PictureJob
from cirec_cli.workers.pool import Workers

_RECORD = ModelRecord(0, POINTS, {}, {POINTS: points.VERSION}, 0, "", 0)


class Extracting(PictureJob[Array]):
    def process(self, pictures: Sequence[Picture], sources: Sequence[Source]) -> list[Array]:
        return [points.stored_points(cv2.cvtColor(each.pixels, cv2.COLOR_RGB2GRAY)).packed() for each in pictures]


def keep_in_step(store: Store, workers: Workers) -> None:
    if store.models.staged(POINTS):
        ready(store, workers)


def drop_if_damaged(store: Store) -> None:
    """They are then computed again when next needed."""
    if record := store.models.staged(POINTS):
        try:
            store.models.state(record.id)
            for _ in store.signatures.blocks(record.id):  # reading a block checks it
                pass
        except UnusableError:
            store.models.stage(_RECORD, None)


def ready(store: Store, workers: Workers) -> ModelRecord:
    """The model under which every readable image has its points. The index is written only if some are lacking."""
    record = _current(store)
    lacking = sum(1 for _ in on_demand.lacking(store, record)) if record else 0
    if record and not lacking:
        return record
    try:
        with store.writing():
            record = _current(store) or store.models.stage(_RECORD, None)
            _compute(store, workers, record)
    except NotWritableError:
        if not (record and store.signatures.count(record.id)):
            raise
        log.warning("Left out, since the index cannot be written now: %s.", counted(lacking, "image"))
    return record


def _current(store: Store) -> ModelRecord | None:
    record = store.models.staged(POINTS)
    return record if record and record.versions == _RECORD.versions else None


def _compute(store: Store, workers: Workers, record: ModelRecord) -> None:
    ids = [image.id for image in on_demand.lacking(store, record)]

    def results() -> Iterator[tuple[Image, object]]:
        with task("Finding salient points", len(ids)) as advance:
            for page in batched(store.images.each(ids), PAGE):
                found = workers.map(Extracting(), (image.source for image in page), len(page))
                for (_, result), image in zip(found, page, strict=True):
                    yield image, result
                    advance(1)

    def save(batch: Sequence[tuple[Image, object]]) -> None:
        store.signatures.put(record.id, {image.id: each for image, each in batch if isinstance(each, np.ndarray)})
        failed = (image.source.digest for image, each in batch if isinstance(each, ImageError) and not each.unreachable)
        store.models.note_failures(record.id, failed)

    store.db.save_as_they_come(results(), save)
