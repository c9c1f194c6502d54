"""A model to look at one image with. Nothing here writes to the index, or reads its signatures."""

from cirec_cli.errors import CirecError
from cirec_cli.images import sources
from cirec_cli.models import catalogue
from cirec_cli.models.learner import Learner
from cirec_cli.progress import counted, log
from cirec_cli.signatures.method_files import Named
from cirec_cli.signatures.model import Model
from cirec_cli.store import Store
from cirec_cli.workers.pool import Workers

_SAMPLE = 32


def model_for(store: Store, named: Named) -> Model:
    """The index's own model if it holds this very method, or else one learned in memory from a few of its images."""
    with store.db.reading():
        record = store.models.active(named.name)
        if record and record.learned_from and not catalogue.difference(record, named.method):
            return catalogue.load_model(store, record)
    if not store.images.any():
        raise CirecError(f"{store.db.path} holds no images yet. Add some with: cirec add FOLDER")
    if not named.method.learns:
        return Model.unlearned(named.method)
    sample = sources.sample((image.source for image in store.images.each() if image.source.is_intact()), 0, _SAMPLE)
    with Workers(1) as workers:
        learner = Learner(named.method, sample, 0, workers)
        model = learner.learn()
    if model is None:
        raise CirecError("None of the images can be read. Reconnect the disk, or run `cirec sync`.")
    images = counted(len(sample) - len(learner.unreadable), "image")
    log.info("The index does not hold this method, so its words are learned from %s, and not kept.", images)
    return model
