"""Methods besides the default are learned, and brought up to date, only when they are asked for."""

from collections.abc import Iterator

from cirec_cli.errors import CirecError
from cirec_cli.models import catalogue, lifecycle
from cirec_cli.models.lifecycle import Arrivals
from cirec_cli.progress import log
from cirec_cli.signatures.method_files import Named
from cirec_cli.store import Store
from cirec_cli.store.images import Image
from cirec_cli.store.models import ModelRecord
from cirec_cli.workers.pool import Workers


def is_behind(store: Store, name: str) -> bool:
    """Whether `catch_up` has anything to do. This only reads, and a file that is gone or has failed does not count."""
    record = store.models.active(name)
    if not (record and record.learned_from):
        return store.images.any()
    return any(lacking(store, record))


def lacking(store: Store, record: ModelRecord) -> Iterator[Image]:
    """The images without a signature under this model whose file is there, and has not failed before."""
    failures, images = store.models.failures(record.id), store.images.each(lifecycle.unsigned(store, record))
    return (image for image in images if image.source.digest not in failures and image.source.is_intact())


def catch_up(store: Store, named: Named, workers: Workers) -> None:
    """See that the index holds this method's signatures for every image that can be read."""
    log.info("Computing signatures for the method %s in %s", named.name, store.db.path)
    record = store.models.active(named.name)
    if not (record and record.learned_from):
        if obstacle := lifecycle.learn(store, named, 0, workers, Arrivals()).obstacle:
            raise CirecError(obstacle)
        return
    catalogue.require_same(record, named)
    lifecycle.finish(store, lifecycle.refresh(store, record, workers, Arrivals()), workers)
