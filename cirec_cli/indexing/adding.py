"""Takes queued files into the index: hash them, recognise known content, learn if it is time, and sign the rest."""

import os
from collections.abc import Callable, Sequence
from itertools import accumulate

from cirec_cli.errors import ImageError
from cirec_cli.images import walk
from cirec_cli.images.label_rules import parse_rule
from cirec_cli.indexing import pruning, training
from cirec_cli.indexing.changes import Changes
from cirec_cli.indexing.extraction import Extracted, Extraction
from cirec_cli.indexing.recording import Recorder
from cirec_cli.indexing.saving import saving
from cirec_cli.indexing.scanning import Scan
from cirec_cli.indexing.selecting import Paths
from cirec_cli.indexing.stored import current_method, load_model
from cirec_cli.progress import Advance, log, task
from cirec_cli.signatures.method import Method
from cirec_cli.store import Store
from cirec_cli.store.pending import File
from cirec_cli.workers.jobs import Hashing
from cirec_cli.workers.pool import Workers

# Files are hashed and then signed a chunk at a time, so that the second reading comes from the system's cache.
_FILES_FOR_EACH_WORKER, _BYTES_FOR_EACH_WORKER = 1000, 300_000_000
# Choosing a sample by content means hashing before learning. Of more new files than this, only so many are candidates.
_CANDIDATES = 20_000

Prune = Callable[[Store], int]
"""Deletes images that are away, and returns how many."""


def add(
    store: Store,
    workers: Workers,
    paths: Paths,
    labels: str | os.PathLike[str] | None = None,
    exclude: Sequence[str] = (),
    prune: Prune | None = None,
) -> Changes:
    found, rule = walk.existing(paths), None if labels is None else parse_rule(labels)
    return _take_in(store, workers, lambda scan: scan.paths(found, rule, exclude), prune)


def sync(store: Store, workers: Workers, prune: Prune | None) -> Changes:
    return _take_in(store, workers, Scan.everything, prune)


def _take_in(store: Store, workers: Workers, look: Callable[[Scan], None], prune: Prune | None) -> Changes:
    with store.writing():
        method = current_method(store.models.default())
        scan = Scan(store)
        look(scan)
        with pruning.watching_disks(store):
            if scan.pending.count():
                _Intake(store, scan, workers).run(method)
        if prune:  # only now have moved files been found
            scan.changes.pruned = prune(store)
        try:
            training.relearn_if_due(store, workers)
        except training.FilesAwayError as error:
            log.warning("The index has doubled, but its codebooks stay as they are for now. %s", error)
        scan.changes.away = len(store.images.get(list(scan.missing)))
    return scan.changes


class _Intake:
    def __init__(self, store: Store, scan: Scan, workers: Workers) -> None:
        self._store, self._scan, self._workers = store, scan, workers
        self._pending = scan.pending

    def run(self, method: Method) -> None:
        store, pending = self._store, self._pending
        self._verify(method)
        parallel = self._workers.parallel(pending.count())

        def chunk(changed: bool, hashed: bool) -> list[File]:
            files = pending.take(_FILES_FOR_EACH_WORKER * parallel, changed=changed, hashed=hashed)
            totals = accumulate(file.source.size for file in files)
            fitting = sum(total <= _BYTES_FOR_EACH_WORKER * parallel for total in totals)
            return files[: max(fitting, 4 * parallel)]

        young = training.is_young(store, store.models.default())
        with task("Reading files") as advance:
            while files := chunk(changed=True, hashed=False):
                self._identify(files, advance)
            # What was at a changed place may only have moved, and must be found before it is taken for edited.
            self._identify(pending.sized_like_the_replaced(), advance)
            if young:
                self._identify(pending.take(_CANDIDATES, changed=False, hashed=False, spread=True), advance)
            # Changed files go first, under the old model, because relearning needs each indexed file as it is.
            while files := chunk(changed=True, hashed=True):
                self._sign(files, advance)
        if young:
            self._learn()
        with task("Indexing", pending.count()) as advance:
            while True:
                if files := chunk(changed=False, hashed=True):
                    self._sign(files, advance)
                elif files := chunk(changed=False, hashed=False):
                    self._identify(files, lambda steps: None)
                    advance(len(files) - pending.count_hashed())
                else:
                    break

    def _verify(self, method: Method) -> None:
        files = [file for changed in (True, False) for file in self._pending.take(100, changed=changed, hashed=False)]
        readable = next((file.source.path for file in files if os.access(file.source.path, os.R_OK)), None)
        if readable:
            self._workers.verify(method, readable)

    def _learn(self) -> None:
        """If the files that are waiting will double the index, learn now, so that they are signed only once."""
        pending = self._pending
        while True:
            try:
                training.relearn_if_due(self._store, self._workers, pending.hashed, pending.count())
                return
            except training.FilesAwayError:
                return  # they may yet turn up among the files that are waiting
            except training.NothingReadableError as error:
                reasons = {each.path: each for each in error.unreadable}
                hashed = pending.take(pending.count(), changed=False, hashed=True)
                failed = [file for file in hashed if file.source.path in reasons]
                with self._store.db.transaction():
                    self._record([(file, reasons[file.source.path]) for file in failed])
                more = pending.take(len(failed) if hashed else _CANDIDATES, changed=False, hashed=False)
                if not failed and not more:
                    raise
                self._identify(more, lambda steps: None)

    def _identify(self, files: Sequence[File], advance: Advance) -> None:
        """Hash files, and finish those whose content the index already knows."""
        known = self._pending.earlier_digests(files)
        unread = [file.source.path for file in files if file.id not in known]
        digests = (digest for _, digest in self._workers.map(Hashing(), unread, len(unread)))
        with saving(self._store, self._record) as keep:
            for file in files:
                keep((file, known.get(file.id) or next(digests)))
                advance(1)

    def _sign(self, files: Sequence[File], advance: Advance) -> None:
        job = Extraction(load_model(self._store, self._store.models.default()))
        results = self._workers.map(job, (file.source for file in files), len(files))
        with saving(self._store, self._record) as keep:
            for file, (_, result) in zip(files, results, strict=True):
                keep((file, result))
                advance(1)

    def _record(self, batch: Sequence[tuple[File, bytes | Extracted | ImageError]]) -> None:
        """Each file comes with its digest, or with all that was made of it, or with why it cannot be read."""
        recorder, finished = Recorder(self._store, self._scan), []
        for file, result in batch:
            if isinstance(result, ImageError):
                recorder.skip(file, result)
            elif isinstance(result, Extracted):
                recorder.enter(file, result)
            elif not recorder.recognise(file := file._replace(source=file.source._replace(digest=result))):
                self._pending.set_digest(file)
                continue
            finished.append(file)
        recorder.finish()
        self._pending.finish(finished)
