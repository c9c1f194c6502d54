"""Takes queued files into the index: hash them, recognise known content, learn if it is time, and sign the rest."""

import os
from collections.abc import Callable, Sequence

from cirec_cli.errors import ImageError
from cirec_cli.indexing import training
from cirec_cli.indexing.extraction import Extracted, Extraction
from cirec_cli.indexing.saving import saving
from cirec_cli.indexing.scanning import Scan
from cirec_cli.indexing.stored import load_model, method_of
from cirec_cli.plugin.regions import Array
from cirec_cli.progress import Advance, log, task
from cirec_cli.store import Store
from cirec_cli.store.images import Image
from cirec_cli.store.pending import File
from cirec_cli.workers.jobs import Hashing
from cirec_cli.workers.pool import Workers

# Files are hashed and then signed a chunk at a time, so that the second reading comes from the system's cache.
_CHUNK_FOR_EACH_WORKER = 1000
# Choosing a sample by content means hashing before learning. Of more new files than this, only so many are candidates.
_CANDIDATES = 20_000
_TWINS_CHECKED = 20


class Intake:
    def __init__(self, store: Store, scan: Scan, workers: Workers) -> None:
        self._store, self._scan, self._workers = store, scan, workers
        self._pending, self._changes = scan.pending, scan.changes

    def run(self, prune: Callable[[Store], int] | None) -> None:
        """`prune` deletes images that are away. It runs last but for relearning, when moved files have been found."""
        store, pending = self._store, self._pending
        if total := pending.count():
            self._verify()
            chunk = _CHUNK_FOR_EACH_WORKER * self._workers.parallel(total)
            young = training.is_young(store, store.models.default())
            with task("Reading files") as advance:
                while files := pending.take(chunk, changed=True, hashed=False):
                    self._identify(files, advance)
                first = pending.take(_CANDIDATES if young else chunk, changed=False, hashed=False, spread=young)
                self._identify(first, advance)
                # Changed files go first, under the old model, because relearning needs each indexed file as it is.
                while files := pending.take(chunk, changed=True, hashed=True):
                    self._sign(files, advance)
            if young:
                self._learn()
            with task("Indexing", pending.count()) as advance:
                while True:
                    if files := pending.take(chunk, changed=False, hashed=True):
                        self._sign(files, advance)
                    elif files := pending.take(chunk, changed=False, hashed=False):
                        advance(self._identify(files, lambda steps: None))
                    else:
                        break
        if prune:
            self._changes.pruned = prune(store)
        try:
            training.relearn_if_due(store, self._workers)
        except training.FilesAwayError as error:
            log.warning("The index has doubled, but its codebooks stay as they are for now. %s", error)
        self._changes.away = len(store.images.get(list(self._scan.missing)))

    def _verify(self) -> None:
        files = [file for changed in (True, False) for file in self._pending.take(100, changed=changed, hashed=False)]
        for path in [file.source.path for file in files if os.access(file.source.path, os.R_OK)][:1]:
            self._workers.verify(method_of(self._store.models.default()), path)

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
                hashed = pending.take(_CANDIDATES, changed=False, hashed=True)
                failed = [file for file in hashed if file.source.path in reasons]
                with self._store.db.transaction():
                    for file in failed:
                        self._skip(file, reasons[file.source.path])
                    pending.finish(failed)
                more = pending.take(_CANDIDATES - len(hashed) + len(failed), changed=False, hashed=False)
                if not failed and not more:
                    raise
                self._identify(more, lambda steps: None)

    def _identify(self, files: Sequence[File], advance: Advance) -> int:
        """Hash files, and finish those whose content the index already knows. Returns how many those were."""
        done = 0

        def save(batch: Sequence[tuple[File, bytes | ImageError]]) -> None:
            nonlocal done
            model = self._store.models.default().id
            signatures: dict[int, Array] = {}
            for file, digest in batch:
                finished = True
                if isinstance(digest, ImageError):
                    self._skip(file, digest)
                else:
                    file = file._replace(source=file.source._replace(digest=digest))
                    finished = self._recognise(file, model, signatures)
                if finished:
                    self._pending.finish([file])
                else:
                    self._pending.set_digest(file)
                done += finished
            self._store.signatures.put(model, list(signatures), list(signatures.values()))

        digests = self._workers.map(Hashing(), (file.source.path for file in files), len(files))
        with saving(self._store, save) as keep:
            for file, (_, digest) in zip(files, digests, strict=True):
                keep((file, digest))
                advance(1)
        return done

    def _recognise(self, file: File, model: int, signatures: dict[int, Array]) -> bool:
        """Deal with a file that is only touched, back again, moved, or a copy. False if it has to be decoded."""
        store, source = self._store, file.source
        twins = store.images.with_digest(source.digest)
        here = [twin for twin in twins if twin.path == source.path]
        if here:
            self._put(file, here[0])
            self._changes.returned += here[0].away
            self._changes.unchanged += not here[0].away
            return True
        for path, place in store.omissions.removed_with(source.digest).items():
            if not os.path.lexists(path) and not store.images.at(file.folder, file.name):  # removed, and since moved
                store.omissions.allow(place)
                store.omissions.remove(file.folder, file.name, source.digest)
                return True
        # Among several copies, the one that moved is most likely away, and of the same name.
        twins.sort(key=lambda twin: (not twin.away, os.path.basename(twin.path) != file.name))
        moved = next((twin for twin in twins[:_TWINS_CHECKED] if not twin.source.is_intact()), None)
        if moved:
            self._put(file, moved)
            self._changes.moved += 1
            return True
        # A twin that was entered in this very batch has its signature only here so far.
        signature = signatures.get(twins[0].id) if twins else None
        if twins and signature is None:
            signature = store.signatures.get(model, twins[0].id)
        if signature is not None:
            known = Extracted(signature, store.sketches.get(twins[0].id), twins[0].width, twins[0].height)
            signatures[self._enter(file, known)] = signature
        return signature is not None

    def _put(self, file: File, image: Image) -> None:
        """Point an indexed image at this file. Whichever was there before keeps all it has, as away."""
        store = self._store
        displaced = [other.id for other in store.images.at(file.folder, file.name) if other.id != image.id]
        store.images.mark_away(displaced)
        store.images.update(image.id, file.folder, file.source, image.width, image.height)
        self._scan.missing.update(displaced)
        self._scan.missing.discard(image.id)
        if file.labelling and file.labelling.labels:
            store.labels.set(image.id, file.labelling)
        elif os.path.dirname(image.path) != os.path.dirname(file.source.path):
            store.labels.drop_folder_label(image.id)

    def _enter(self, file: File, found: Extracted) -> int:
        """Record new content. An image already at this place has been edited, and keeps its id and labels."""
        store = self._store
        edited = store.images.at(file.folder, file.name)
        if edited:
            image = edited[0].id
            store.images.update(image, file.folder, file.source, found.width, found.height)
            store.signatures.delete([image])
            self._scan.missing.discard(image)
            self._changes.updated += 1
        else:
            image = store.images.insert(file.folder, file.source, found.width, found.height)
            self._changes.added += 1
        store.sketches.put(image, found.sketch)
        if file.labelling and (not edited or file.labelling.labels):
            store.labels.set(image, file.labelling)
        return image

    def _skip(self, file: File, error: ImageError) -> None:
        self._scan.skip(file.folder, error)
        spoiled = [image.id for image in self._store.images.at(file.folder, file.name) if not image.away]
        self._store.images.mark_away(spoiled)
        self._scan.missing.update(spoiled)

    def _sign(self, files: Sequence[File], advance: Advance) -> None:
        store = self._store
        record = store.models.default()

        def save(batch: Sequence[tuple[File, Extracted | ImageError]]) -> None:
            signatures = {}
            for file, result in batch:
                if isinstance(result, ImageError):
                    self._skip(file, result)
                else:
                    signatures[self._enter(file, result)] = result.signature
            store.signatures.put(record.id, list(signatures), list(signatures.values()))
            self._pending.finish(file for file, _ in batch)

        results = self._workers.map(Extraction(load_model(store, record)), (file.source for file in files), len(files))
        with saving(store, save) as keep:
            for file, (_, result) in zip(files, results, strict=True):
                keep((file, result))
                advance(1)
