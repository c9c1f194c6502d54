"""An index that needs no set-up: one for each folder searched, kept in the user's cache folder."""

import contextlib
import hashlib
import os
from pathlib import Path

import platformdirs

from cirec_cli.collection.prune import drop_away
from cirec_cli.collection.scan import scan_paths
from cirec_cli.collection.update import update
from cirec_cli.errors import CirecError, MethodError, UnusableError
from cirec_cli.files import PathLike, existing
from cirec_cli.index import Index
from cirec_cli.models import catalogue
from cirec_cli.progress import log
from cirec_cli.store import Store
from cirec_cli.store.database import Database
from cirec_cli.store.lock import locked
from cirec_cli.workers.pool import Workers


def open_folder(folder: PathLike, *, jobs: int | None = None) -> Index:
    """The folder's cached index, brought up to date. It holds nothing that the images cannot give again."""
    (top,) = existing([folder])
    if not os.path.isdir(top):
        raise CirecError(f"{os.fspath(folder)} is not a folder.")
    cache = platformdirs.user_cache_path("cirec", appauthor=False).resolve()
    path = cache / f"{hashlib.sha256(os.fsencode(top)).hexdigest()[:24]}.sqlite"
    with contextlib.ExitStack() as held:
        try:
            cache.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds file names and tiny thumbnails
            # Another search of this folder is doing the very work that this one needs, so it is waited for.
            held.enter_context(locked(f"{path}.update"))
        except OSError as error:
            raise CirecError(
                f"Cannot keep an index of the folder in {cache}: {error.strerror}. Set XDG_CACHE_HOME to a folder that "
                "you can write to, or make an index of your own with cirec init."
            ) from error
        workers = held.enter_context(Workers(jobs))
        try:
            return _updated(path, top, workers)
        except (UnusableError, MethodError):
            log.info("The cached index of %s is damaged or out of date, so it is made again.", top)
            path.unlink(missing_ok=True)
            return _updated(path, top, workers)


def _updated(path: Path, top: str, workers: Workers) -> Index:
    store = Store(Database.open(path)) if path.exists() else catalogue.create(path, None)
    with contextlib.ExitStack() as undo:
        index = undo.enter_context(Index(store))
        with store.writing():
            changes = update(store, scan_paths(store, [top], None, ()), workers, drop_away)
        if changes.added or changes.updated:
            log.info("Index: %s", path)
        if changes.skipped:
            log.warning("Skipped files: %d. To list them: cirec info --skipped --db %s", len(changes.skipped), path)
        if not len(index):
            raise CirecError(f"There is no readable image in {top}.")
        index._snapshot(None)  # damage shows now, while it can be mended
        undo.pop_all()
    return index
