"""Methods besides the default are learned, and brought up to date, when they are asked for."""

from cirec_cli.errors import NotWritableError
from cirec_cli.indexing import stored, training
from cirec_cli.progress import counted, log
from cirec_cli.signatures.method_files import Named
from cirec_cli.store import Store
from cirec_cli.store.models import ModelRecord
from cirec_cli.workers.pool import Workers


def ensure(store: Store, named: Named) -> None:
    """See that the index holds this method's signatures for every image that can be read."""
    record = store.models.active(named.name)
    if record:
        stored.require_same(record, named)
    if named.name == store.models.default_name():
        return
    if record is None or _has_work(store, record):
        try:
            with store.db.writer(), Workers() as workers:
                log.info("Computing signatures for the method %s in %s", named.name, store.db.path)
                record = _catch_up(store, named, workers)
        except NotWritableError:
            if not (record and record.learned_from):
                raise
    if missing := len(training.unsigned(store, record)):
        log.warning("Left out: %s without a signature for the method %s.", counted(missing, "image"), named.name)


def _has_work(store: Store, record: ModelRecord) -> bool:
    missing = training.unsigned(store, record)
    return not record.learned_from or bool(missing and set(missing) - {image.id for image in store.images.away()})


def _catch_up(store: Store, named: Named, workers: Workers) -> ModelRecord:
    record = store.models.active(named.name)
    if not (record and record.learned_from):
        return training.train(store, named, 0, workers)
    stored.require_same(record, named)
    if training.is_due(store, record):
        try:
            return training.train(store, named, record.seed, workers)
        except training.FilesAwayError as error:
            log.warning("The codebooks of %s stay as they are for now. %s", named.name, error)
    training.sign_missing(store, record, workers, skip=[image.id for image in store.images.away()])
    return record
