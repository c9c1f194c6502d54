"""An index that needs no set-up: one for each folder searched, kept in the user's cache folder."""

import contextlib
import hashlib
import os
from pathlib import Path

from cirec_cli.collection.prune import drop_away
from cirec_cli.collection.scan import scan_paths
from cirec_cli.collection.update import update
from cirec_cli.collection.walk import Exclusions, count_images
from cirec_cli.errors import CirecError, MethodError, UnusableError
from cirec_cli.files import PathLike, cache_folder, existing, unwritable_cache
from cirec_cli.index import Index
from cirec_cli.models import catalogue, words
from cirec_cli.progress import log
from cirec_cli.signatures.method_files import DEFAULT_METHOD, MethodLike, Named
from cirec_cli.store import Store
from cirec_cli.store.database import Database
from cirec_cli.store.lock import locked
from cirec_cli.workers.pool import Workers


def open_folder(
    folder: PathLike, *, method: MethodLike | None = None, for_words: bool = False, jobs: int | None = None
) -> Index:
    """The folder's cached index, brought up to date. It holds nothing that the images cannot give again.

    Each `method` has an index of its own, whose default it is. With `for_words` and no method, the index is one that
    was made earlier with a method that understands words.
    """
    (top,) = existing([folder])
    if not os.path.isdir(top):
        raise CirecError(f"{os.fspath(folder)} is not a folder.")
    if for_words and method is None:
        named = next((each for each in words.installed() if _cached(top, each).exists()), None)
        if named is None:
            raise words.none_held("This folder", None, count_images(top, Exclusions()))
    else:
        named = words.require(catalogue.choose(method)) if for_words else catalogue.choose(method)
    path = _cached(top, named)
    with contextlib.ExitStack() as held:
        try:
            # Another search of this folder is doing the very work that this one needs, so it is waited for.
            held.enter_context(locked(f"{path}.update"))
        except OSError as error:
            raise unwritable_cache(path.parent, error) from error
        workers = held.enter_context(Workers(jobs))
        try:
            return _updated(path, top, named, workers)
        except (UnusableError, MethodError):
            log.info("The cached index of %s is damaged or out of date, so it is made again.", top)
            path.unlink(missing_ok=True)
            return _updated(path, top, named, workers)


def _cached(top: str, named: Named) -> Path:
    key = top if named.name == DEFAULT_METHOD else f"{top}\0{named.name}"
    return cache_folder().resolve() / f"{hashlib.sha256(os.fsencode(key)).hexdigest()[:24]}.sqlite"


def _updated(path: Path, top: str, named: Named, workers: Workers) -> Index:
    store = Store(Database.open(path)) if path.exists() else catalogue.create(path, named)
    with contextlib.ExitStack() as undo:
        index = undo.enter_context(Index(store))
        catalogue.require_same(store.models.default(), named)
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
