"""An index that needs no set-up: one for each folder searched, kept in the user's cache folder."""

import contextlib
import hashlib
import os
from pathlib import Path

import platformdirs

from cirec_cli.errors import CirecError, MethodError, UnusableError
from cirec_cli.images import walk
from cirec_cli.index import Index
from cirec_cli.indexing import adding, stored
from cirec_cli.progress import log
from cirec_cli.store import Store
from cirec_cli.store.database import Database
from cirec_cli.store.lock import locked
from cirec_cli.workers.pool import Workers


def open_folder(folder: str | os.PathLike[str], *, jobs: int | None = None) -> Index:
    """The folder's cached index, brought up to date. It holds nothing that the images cannot give again."""
    (top,) = walk.existing([folder])
    if not os.path.isdir(top):
        raise CirecError(f"{os.fspath(folder)} is not a folder.")
    cache = platformdirs.user_cache_path("cirec", appauthor=False)
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds file names and tiny thumbnails
    path = cache.resolve() / f"{hashlib.sha256(os.fsencode(top)).hexdigest()[:24]}.sqlite"
    # Another search of this folder is doing the very work that this one needs, so it is waited for however long.
    with locked(f"{path}.turn"), Workers(jobs) as workers:
        try:
            return _updated(path, top, workers)
        except (UnusableError, MethodError):
            log.info("The cached index of %s is damaged or out of date, so it is made again.", top)
            path.unlink(missing_ok=True)
            return _updated(path, top, workers)


def _updated(path: Path, top: str, workers: Workers) -> Index:
    store = Store(Database.open(path)) if path.exists() else stored.create(path, None)
    with contextlib.ExitStack() as undo:
        index = undo.enter_context(Index(store))
        changes = adding.add(store, workers, [top], prune=_delete_away)
        if changes.added or changes.updated:
            log.info("Index: %s", path)
        if changes.skipped:
            log.warning("Skipped files: %d. To list them: cirec info --skipped --db %s", len(changes.skipped), path)
        if not len(index):
            raise CirecError(f"There is no readable image in {top}.")
        undo.pop_all()
    return index


def _delete_away(store: Store) -> int:
    """Everything that is away goes, unless that is everything."""
    doomed = [image.id for image in store.images.away()]
    if doomed and len(doomed) == store.images.count():
        raise CirecError("The folder has no readable image now. If it is on a disk, plug that in.")
    store.delete(doomed)
    return len(doomed)
