"""Brings the index level with a survey of the disk: hash the files, reconcile them, sign what is new, and apply."""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from cirec_cli.collection import prune
from cirec_cli.collection.apply import apply_errors, apply_plan, apply_survey
from cirec_cli.collection.changes import Changes
from cirec_cli.collection.reconcile import File, Known, reconcile, reconcile_pictures
from cirec_cli.collection.scan import Survey
from cirec_cli.errors import ImageError
from cirec_cli.files import canonical, folded
from cirec_cli.models import catalogue, lifecycle
from cirec_cli.models.lifecycle import Arrivals, Outcome
from cirec_cli.models.signatures import Signed, Signing, sign_files
from cirec_cli.progress import Advance, task
from cirec_cli.store import Store
from cirec_cli.workers.jobs import Hashing
from cirec_cli.workers.pool import Workers

# Files are hashed and then signed a batch at a time, so that the second reading comes from the system's cache.
_FILES_FOR_EACH_WORKER, _BYTES_FOR_EACH_WORKER = 1000, 300_000_000
# Choosing a sample by content means hashing before learning, so only so many new files are candidates.
_CANDIDATES, _CANDIDATES_LATER = 20_000, 1000


def update(store: Store, survey: Survey, workers: Workers, then_delete: Callable[[Store], int] | None) -> Changes:
    """Call as the writer. `then_delete` drops images that are away, once moved files have been found."""
    changes, record = Changes(), store.models.default()
    method, away_before = catalogue.current_method(record), {image.id for image in store.images.away()}
    failed_before = {error.path for error in store.skips.all()}
    waiting = chain(survey.replacing, survey.arriving)
    if readable := next((file.path for file in waiting if os.access(file.path, os.R_OK)), None):
        workers.verify(method, readable)
    apply_survey(store, survey, changes)

    intake = _Intake(store, workers, changes)
    may_learn = method.learns and store.signatures.count(record.id) <= lifecycle.MOST_RELEARNED
    first, later = _split(store, survey, _CANDIDATES if may_learn else _CANDIDATES_LATER)
    with prune.watching_disks(store):
        with task("Reading files", len(first)) as advance:
            unknown = intake.recognise(first, advance)
        # Files that never decode are waiting on every run, and would make the index seem to grow each time.
        count = sum(file.path not in failed_before for file in unknown)
        count += len(later) * count // max(len(first), 1)
        outcome = lifecycle.refresh(store, record, workers, Arrivals([file.source for file in unknown], count))
        with task("Indexing", len(unknown) + len(later)) as advance:
            outcome = intake.sign(unknown, outcome, advance)
            for batch in _batches(later, workers):
                unknown = intake.recognise(batch, lambda steps: None)
                advance(len(batch) - len(unknown))
                outcome = intake.sign(unknown, outcome, advance)

    changes.pruned = then_delete(store) if then_delete else 0
    if changes.pruned and outcome.obstacle:
        outcome = lifecycle.refresh(store, outcome.record, workers, Arrivals())
    lifecycle.finish(store, outcome, workers)
    changes.unsigned = store.images.count() - store.signatures.count(outcome.record.id)
    changes.away = sum(image.id not in away_before for image in store.images.away())
    return changes


def _split(store: Store, survey: Survey, candidates: int) -> tuple[list[File], list[File]]:
    """The files that have to be reconciled together, before anything is signed, and the rest.

    An image whose file is gone or replaced may have moved to any file of its size. It must be found before it is taken
    for edited, and before a mere copy takes its labels. The others are candidates for the sample, picked from all
    over by a hash of name and size.
    """
    sizes = {store.images.at(file.path)[0].source.size for file in survey.replacing}
    sizes |= {image.source.size for image in store.images.away()}
    arriving, cut_off = survey.arriving, 2**32 * candidates / max(len(survey.arriving), 1)
    is_first = [
        size in sizes or zlib.crc32(os.fsencode(os.path.basename(path)), size) < cut_off
        for path, _, size, _ in (file.source for file in arriving)
    ]
    first, later = ([f for f, early in zip(arriving, is_first, strict=True) if early == side] for side in (True, False))
    return survey.replacing + first, later


def _batches(files: Sequence[File], workers: Workers) -> Iterator[list[File]]:
    parallel = workers.parallel(len(files)) if files else 0
    batch, size = list[File](), 0
    for file in files:
        batch.append(file)
        size += file.source.size
        is_large = size >= _BYTES_FOR_EACH_WORKER * parallel and len(batch) >= 4 * parallel
        if is_large or len(batch) >= _FILES_FOR_EACH_WORKER * parallel or file is files[-1]:
            yield batch
            batch, size = [], 0


class _Intake:
    """The two steps that every batch of files goes through."""

    def __init__(self, store: Store, workers: Workers, changes: Changes) -> None:
        self._store, self._workers, self._changes = store, workers, changes
        self._hashed_before = store.digests.all()

    def recognise(self, files: Sequence[File], advance: Advance) -> list[File]:
        """Hash files, and finish those whose content the index knows. Returns the others."""
        store, hashed = self._store, self._hash(files, advance)
        plan = reconcile(hashed, self._known_by_content(hashed))
        with store.db.transaction() as checkpoint:
            apply_plan(store, plan, {}, self._changes, checkpoint)
            store.digests.forget({file.path for file in hashed} - {file.path for file in plan.unknown})
        # An original that was away may have no signature. Its copy gets one at the end, like any unsigned image.
        signatures = store.signatures.get(store.models.default().id, {image.id for _, image in plan.copied})
        copies = (
            (file, Signed([signatures[n]] if n in signatures else [], store.sketches.get(n), width, height))
            for file, (n, _, width, height, *_) in plan.copied
        )
        store.db.save_as_they_come(list(copies), self._enter)
        return plan.unknown

    def sign(self, files: Sequence[File], outcome: Outcome, advance: Advance) -> Outcome:
        """Decode files and enter them. Returns how the default method stands afterwards."""
        store = self._store
        while files and not outcome.record.learned_from:  # no file so far could be read, so there was nothing to learn
            reasons = {error.path: error.reason for error in outcome.unreadable}
            tried = {file.source.digest: reasons[file.path] for file in files if file.path in reasons}
            with store.db.transaction():
                self._enter(
                    [(f, ImageError(f.path, tried[f.source.digest])) for f in files if f.source.digest in tried]
                )
            if files := [file for file in files if file.source.digest not in tried]:
                sources = [file.source for file in files]
                outcome = lifecycle.refresh(store, outcome.record, self._workers, Arrivals(sources, len(files)))

        def results() -> Iterator[tuple[File, Signed | ImageError]]:
            job = Signing([catalogue.load_model(store, outcome.record)])
            signed = sign_files(self._workers, job, [file.source for file in files], known=outcome.signed)
            for file, (_, result) in zip(files, signed, strict=True):
                yield file, result
                advance(1)

        if files:
            store.db.save_as_they_come(results(), self._enter)
        return outcome

    def _hash(self, files: Sequence[File], advance: Advance) -> list[File]:
        """The files that can be read, with their digests."""
        store, hashed = self._store, list[File]()
        unread = [file.path for file in files if file.source not in self._hashed_before]
        digests = self._workers.map(Hashing(), unread, len(unread))

        def save(results: Sequence[tuple[File, bytes | ImageError]]) -> None:
            done = [f._replace(source=f.source._replace(digest=each)) for f, each in results if isinstance(each, bytes)]
            store.digests.keep(file.source for file in done)
            apply_errors(store, (each for _, each in results if isinstance(each, ImageError)), self._changes)
            hashed.extend(done)

        def results() -> Iterator[tuple[File, bytes | ImageError]]:
            for file in files:
                yield file, self._hashed_before.get(file.source) or next(digests)[1]
                advance(1)

        store.db.save_as_they_come(results(), save)
        return hashed

    def _known_by_content(self, files: Sequence[File]) -> Known:
        store, digests = self._store, {file.source.digest for file in files}
        with store.db.reading():
            images = store.images.with_digest(*digests)
            removals = store.removals.with_digest(*digests)
            contents = {image.source.digest for image in images} | {removal.source.digest for removal in removals}
            familiar = [file.path for file in files if file.source.digest in contents]
            others = store.images.at(*familiar)
        paths = {file.path for file in files}
        origins = [image.source for image in images] + [removal.source for removal in removals]
        in_place = {source for source in origins if source.path not in paths and source.is_intact()}
        namesakes = {folded(os.path.basename(source.path)) for source in in_place}
        namesakes &= {folded(os.path.basename(path)) for path in familiar}
        aliases = (*familiar, *(source.path for source in in_place))
        real_paths = {path: canonical(path) for path in aliases if folded(os.path.basename(path)) in namesakes}
        return Known([*{image.id: image for image in images + others}.values()], removals, in_place, real_paths)

    def _enter(self, results: Sequence[tuple[File, Signed | ImageError]]) -> None:
        store = self._store
        signed = [(file, result) for file, result in results if isinstance(result, Signed)]
        paths = [file.path for file, _ in signed]
        known = Known(store.images.at(*paths), store.removals.at(*paths))
        sketches = {image.id: store.sketches.get(image.id) for image in known.images}
        plan = reconcile_pictures([(file, each.sketch) for file, each in signed], known, sketches)
        apply_plan(store, plan, {file.path: each for file, each in signed}, self._changes, lambda: None)
        apply_errors(store, (result for _, result in results if isinstance(result, ImageError)), self._changes)
        store.digests.forget(file.path for file, _ in results)
