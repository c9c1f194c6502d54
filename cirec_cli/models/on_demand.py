"""Methods besides the default are learned, and brought up to date, only when they are asked for."""

from cirec_cli.errors import CirecError
from cirec_cli.models import catalogue, lifecycle
from cirec_cli.models.lifecycle import Arrivals
from cirec_cli.progress import log
from cirec_cli.signatures.method_files import Named
from cirec_cli.store import Store
from cirec_cli.workers.pool import Workers


def is_behind(store: Store, name: str) -> bool:
    """Whether `catch_up` has anything to do. This only reads, and a file that is gone or has failed does not count."""
    record = store.models.active(name)
    if not (record and record.learned_from):
        return store.images.any()
    failures, images = store.models.failures(record.id), store.images.each(lifecycle.unsigned(store, record))
    return any(image.source.digest not in failures and image.source.is_intact() for image in images)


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
