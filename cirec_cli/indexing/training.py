"""When a method learns, and how its new signatures replace the old in one step."""

import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from cirec_cli.errors import CirecError, ImageError
from cirec_cli.images import sources
from cirec_cli.images.sources import FULL_SAMPLE, Source
from cirec_cli.indexing import stored
from cirec_cli.indexing.saving import saving
from cirec_cli.plugin.regions import Array
from cirec_cli.progress import counted, log, task
from cirec_cli.signatures.method_files import Named
from cirec_cli.signatures.model import Signing
from cirec_cli.store import Store
from cirec_cli.store.images import Image
from cirec_cli.store.models import ModelRecord
from cirec_cli.workers.pool import Workers

_PAGE = 10_000


class FilesAwayError(CirecError):
    """New signatures cannot be made for every image."""

    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__(
            f"Relearning needs every indexed file, and {len(paths):,} cannot be read as indexed, such as {paths[0]}. "
            "Reconnect the disk and run `cirec sync`; or drop deleted files with `cirec sync --prune`, and any other "
            "with `cirec remove`."
        )


class NothingReadableError(CirecError):
    def __init__(self, unreadable: Sequence[ImageError]) -> None:
        super().__init__("None of the images can be read. Reconnect the disk, or run `cirec sync`.")
        self.unreadable = unreadable


def is_young(store: Store, record: ModelRecord) -> bool:
    """Whether the model may still relearn by itself. In an emptied index, nothing depends on the old one."""
    if not store.signatures.count(record.id):
        return True
    return record.learned_from < FULL_SAMPLE and stored.method_of(record).learns


def is_due(store: Store, record: ModelRecord, arriving: int = 0) -> bool:
    if not is_young(store, record):
        return False
    indexed = store.images.count_distinct()
    return indexed + arriving >= max(1, 2 * record.learned_from if indexed else 0)


def relearn_if_due(
    store: Store, workers: Workers, arriving: Callable[[], Iterable[Source]] = tuple, count: int = 0
) -> None:
    """Relearn the default method if the index, with `count` files about to arrive, has doubled since it learned."""
    record = store.models.default()
    if not is_due(store, record, count):
        return
    if count and record.learned_from:
        # Files that will not decode are waiting on every run, and would make the index seem to double each time.
        everything = itertools.chain((image.source for image in store.images.each()), arriving())
        if sources.fingerprint(sources.sample(everything, record.seed)) == record.sample:
            return
    train(store, stored.resolve(store, None), record.seed, workers, arriving())


def train(
    store: Store, named: Named, seed: int, workers: Workers, arriving: Iterable[Source] = (), *, default: bool = False
) -> ModelRecord:
    """Learn from the indexed images and those arriving, sign the indexed ones, and then switch over.

    An interrupted run is taken up where it stopped. No signature is ever given up: if a file that has one cannot be
    read, or any file when this is to be the default method, the old model stays.
    """
    old = store.models.active(named.name)
    default = default or named.name == store.models.default_name()
    needed = store.images.ids() if default else store.signatures.ids(old.id) if old else np.empty(0, np.int64)
    absent: dict[int, str] = {}
    sample = sources.sample(itertools.chain(_present(store, absent), arriving), seed)
    _require_none(absent, needed)

    record = _learned(store, named, seed, sample, workers)
    _require_none(sign_missing(store, record, workers, skip=absent), needed)
    with store.db.transaction():
        store.models.activate(record)
        if default:
            store.models.set_default(named.name)
    return record


def _present(store: Store, absent: dict[int, str]) -> Iterable[Source]:
    for image in store.images.each():
        if image.source.is_intact():
            yield image.source
        else:
            absent[image.id] = image.path


def _require_none(absent: dict[int, str], needed: Array) -> None:
    blocking = np.intersect1d(np.fromiter(absent, np.int64), needed).tolist()
    if blocking:
        raise FilesAwayError([absent[image] for image in blocking])


def _learned(store: Store, named: Named, seed: int, sample: Sequence[Source], workers: Workers) -> ModelRecord:
    fingerprint = sources.fingerprint(sample)
    staged = store.models.staged(named.name)
    if staged and (staged.seed, staged.sample) == (seed, fingerprint) and not stored.difference(staged, named.method):
        return staged
    if not sample:
        if store.images.count():
            raise NothingReadableError([])
        return store.models.stage(stored.describing(named, seed), None)
    from cirec_cli.signatures.learning import Learner

    learner = Learner(named.method, sample, seed, workers)
    model, unreadable = learner.learn(), learner.unreadable
    if model is None:
        raise NothingReadableError(unreadable)
    # A few broken files do not keep a full sample from counting as one.
    size = len(sample) if len(unreadable) < len(sample) / 100 else len(sample) - len(unreadable)
    if named.method.learns:
        log.info("The method %s learned from %s.", named.name, counted(len(sample) - len(unreadable), "image"))
    return store.models.stage(stored.describing(named, seed, fingerprint, size), model.arrays())


def unsigned(store: Store, record: ModelRecord) -> list[int]:
    """The images that have no signature under this model."""
    with store.db.snapshot():
        if store.signatures.count(record.id) == store.images.count():
            return []
        missing: list[int] = np.setdiff1d(store.images.ids(), store.signatures.ids(record.id), True).tolist()
    return missing


def sign_missing(store: Store, record: ModelRecord, workers: Workers, skip: Iterable[int] = ()) -> dict[int, str]:
    """Sign the images that this model has not signed yet. Returns the paths of those that could not be read."""
    ids = sorted(set(unsigned(store, record)).difference(skip))
    failed: dict[int, str] = {}
    if not ids:
        return failed
    job = Signing(stored.load_model(store, record))

    def save(batch: Sequence[tuple[Image, Array | ImageError]]) -> None:
        signed = {image.id: result for image, result in batch if not isinstance(result, ImageError)}
        store.signatures.put(record.id, list(signed), list(signed.values()))
        failed.update({image.id: image.path for image, _ in batch if image.id not in signed})

    with saving(store, save) as keep, task(f"Signing with {record.name}", len(ids)) as advance:
        for start in range(0, len(ids), _PAGE):
            images = list(store.images.get(ids[start : start + _PAGE]).values())
            results = workers.map(job, (image.source for image in images), len(images))
            for image, (_, result) in zip(images, results, strict=True):
                keep((image, result))
                advance(1)
    return failed
