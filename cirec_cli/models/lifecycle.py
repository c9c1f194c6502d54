"""When a method learns, and how its new signatures replace the old in one step. Callers hold the writer's lock."""

import itertools
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from cirec_cli.errors import ImageError
from cirec_cli.images import sources
from cirec_cli.images.sources import FULL_SAMPLE, Source
from cirec_cli.iterables import batched
from cirec_cli.models import catalogue, fit
from cirec_cli.models.signatures import Signed, Signing, sign_files
from cirec_cli.models.staleness import is_stale
from cirec_cli.plugin.regions import Array
from cirec_cli.progress import counted, log, task
from cirec_cli.signatures.method_files import Named
from cirec_cli.store import Store
from cirec_cli.store.images import PAGE, Image
from cirec_cli.store.models import ModelRecord
from cirec_cli.workers.pool import Workers

MOST_RELEARNED = 20_000
"""A larger index would take minutes to sign again, so it does that for a bad fit only when told to `train`."""
_LEARNING_VERSION = 2  # raise it whenever the same sample and seed come to give another model
_AMPLE_SAMPLE = 1000
_FEW_MISSING, _MISSING_SHARE, _MOST_MISSING = 3, 0.1, 1000


@dataclass(frozen=True)
class Arrivals:
    """`count` files that are about to be indexed. `sources` are those of them that have been hashed.

    They take the place of the indexed files at their paths.
    """

    sources: Sequence[Source] = ()
    count: int = 0


@dataclass(frozen=True)
class Outcome:
    """The model that is in use after a chance to learn, and the images that it has `signed` on the way.

    `obstacle` says why it could not learn, and `unreadable` has the files that it tried in vain.
    """

    record: ModelRecord
    signed: dict[bytes, Signed] = field(default_factory=dict)
    obstacle: str = ""
    unreadable: Sequence[ImageError] = ()


def refresh(store: Store, record: ModelRecord, workers: Workers, arrivals: Arrivals) -> Outcome:
    """Have a model learn again if the index, with these arrivals, has outgrown it or has changed kind."""
    store.models.forget_expected_images(store.images.last_id())
    if not _is_outgrown(store, record, arrivals):
        was_stale = is_stale(store, record, arrivals.count)
        signed = {} if was_stale else fit.measure(store, record, workers, arrivals.sources, arrivals.count)
        if not is_stale(store, record, arrivals.count):
            return Outcome(record, signed)
        if store.images.count() > MOST_RELEARNED:
            if not was_stale:
                command = shlex.join(["cirec", "train", "--method", record.name])
                log.warning("The method fits many of the new images badly. To have it learn from them: %s", command)
            return Outcome(record, signed)
    named = Named(record.name, catalogue.method_of(record), record.name)
    return learn(store, named, record.seed, workers, arrivals)


def finish(store: Store, outcome: Outcome, workers: Workers) -> None:
    """After `refresh`: say why the model did not learn if it was due to, and sign the images that it lacks."""
    if outcome.obstacle and store.images.any():
        name = outcome.record.name
        log.warning("The method %s is due to relearn, but stays as it is for now. %s", name, outcome.obstacle)
    _sign_missing(store, outcome, workers)


def _is_outgrown(store: Store, record: ModelRecord, arrivals: Arrivals) -> bool:
    if not (record.learned_from and store.images.any()):  # nothing depends on this model
        return bool(arrivals.sources) or store.images.any()
    if record.learned_from >= FULL_SAMPLE or not catalogue.method_of(record).learns:
        return False
    # From an ample sample, twice as many images would teach little, so the next step is the full sample.
    enough = (
        2 * record.learned_from if record.learned_from < _AMPLE_SAMPLE else max(2 * record.learned_from, FULL_SAMPLE)
    )
    return store.images.count_distinct() + arrivals.count >= enough


def learn(
    store: Store, named: Named, seed: int, workers: Workers, arrivals: Arrivals, *, default: bool = False
) -> Outcome:
    """Learn from the indexed images and the arrivals, sign the indexed ones, and then switch over.

    An interrupted run is taken up where it stopped. A few images whose files cannot be read go without a signature
    until they can. If many would, as those on an unplugged disk, the old model stays.
    """
    old, replaced = store.models.active(named.name), {source.path for source in arrivals.sources}
    default = default or named.name == store.models.default_name()
    at_stake = store.signatures.ids(old.id) if old else np.empty(0, np.int64)
    if default:  # the images that a search finds now
        at_stake = store.signatures.ids(store.models.default().id)
    missing: dict[int, str] = {}

    def present() -> Iterator[Source]:
        for image in store.images.each():
            if image.source.is_intact():
                yield image.source
            elif image.path not in replaced:
                missing[image.id] = image.path

    def obstacle() -> str:
        lost = np.intersect1d(np.fromiter(missing, np.int64), at_stake).tolist()
        if len(lost) <= min(max(_FEW_MISSING, _MISSING_SHARE * (store.images.count() + arrivals.count)), _MOST_MISSING):
            return ""
        return (
            f"Relearning has to read the indexed files again, and {len(lost):,} are missing or changed, such as "
            f"{missing[lost[0]]}. Reconnect the disk and run `cirec sync`; or drop deleted files with "
            "`cirec sync --prune`, and any other with `cirec remove`."
        )

    sample = sources.sample(itertools.chain(present(), arrivals.sources), seed)
    if why := obstacle():
        return Outcome(old or store.models.default(), obstacle=why)
    staged = _staged(store, named, seed, sample, workers, store.images.last_id() + arrivals.count)
    if not staged.obstacle:
        missing |= _sign_missing(store, staged, workers)
    if why := staged.obstacle or obstacle():
        return Outcome(old or store.models.default(), obstacle=why, unreadable=staged.unreadable)
    store.models.activate(staged.record, default)
    return staged


def learning_fingerprint(sample: Sequence[Source]) -> str:
    """A stored model with this fingerprint, and the same method and seed, is what learning would give again."""
    return f"{_LEARNING_VERSION}:{sources.fingerprint(sample)}"


def _staged(store: Store, named: Named, seed: int, sample: Sequence[Source], workers: Workers, last: int) -> Outcome:
    """A model that has learned from this sample, and that no reader sees yet."""
    fingerprint, staged = learning_fingerprint(sample), store.models.staged(named.name)
    if (
        staged
        and (staged.seed, staged.sample) == (seed, fingerprint)
        and not catalogue.difference(staged, named.method)
    ):
        return Outcome(staged)
    if not (sample or store.images.any()):
        return Outcome(store.models.stage(catalogue.record_for(named, seed), None))
    from cirec_cli.models.learner import Learner

    learner = Learner(named.method, sample, seed, workers)
    model, unreadable = learner.learn(), learner.unreadable
    if model is None:
        why = "None of the images can be read. Reconnect the disk, or run `cirec sync`."
        return Outcome(store.models.default(), obstacle=why, unreadable=unreadable)
    readable = len(sample) - len(unreadable)
    if named.method.learns:
        log.info("The method %s learned from %s.", named.name, counted(readable, "image"))
    # A few broken files do not keep a full sample from counting as one.
    record = catalogue.record_for(named, seed, fingerprint, len(sample) if readable > 0.99 * len(sample) else readable)
    return Outcome(store.models.stage(record, model.arrays(), last), learner.signed, unreadable=unreadable)


def unsigned(store: Store, record: ModelRecord) -> list[int]:
    """The images that have no signature under this model."""
    with store.db.reading():
        if store.signatures.count(record.id) == store.images.count():
            return []
        missing: list[int] = np.setdiff1d(store.images.ids(), store.signatures.ids(record.id), True).tolist()
    return missing


def _sign_missing(store: Store, outcome: Outcome, workers: Workers) -> dict[int, str]:
    """Sign the images that the model lacks, and that are on disk. Returns the paths of any that could not be read."""
    record, ids, failed = outcome.record, unsigned(store, outcome.record), dict[int, str]()

    def results() -> Iterator[tuple[Image, Array | None]]:
        with task(f"Signing with {record.name}", len(ids)) as advance:
            for page in batched((image for image in store.images.each(ids) if image.source.is_intact()), PAGE):
                job = Signing([catalogue.load_model(store, record)])
                signed = sign_files(workers, job, [image.source for image in page], known=outcome.signed)
                for image, (_, result) in zip(page, signed, strict=True):
                    yield image, result.signatures[0] if isinstance(result, Signed) else None
                    advance(1)

    def save(batch: Sequence[tuple[Image, Array | None]]) -> None:
        store.signatures.put(record.id, {image.id: signature for image, signature in batch if signature is not None})
        store.models.note_failures(record.id, (image.source.digest for image, signature in batch if signature is None))
        failed.update({image.id: image.path for image, signature in batch if signature is None})

    if ids:
        store.db.save_as_they_come(results(), save)
    return failed
