"""An index that needs no set-up: one for each folder searched, kept in the user's cache folder."""

import contextlib
import hashlib
import os

import platformdirs

from cirec_cli.errors import CirecError
from cirec_cli.images import finding
from cirec_cli.index import Index
from cirec_cli.indexing import curating
from cirec_cli.progress import log
from cirec_cli.workers.pool import Workers


def open_folder(folder: str | os.PathLike[str], *, jobs: int | None = None) -> Index:
    """The folder's cached index, brought up to date. It holds nothing that the images cannot give again."""
    (top,) = finding.existing([folder])
    if not os.path.isdir(top):
        raise CirecError(f"{os.fspath(folder)} is not a folder.")
    cache = platformdirs.user_cache_path("cirec", appauthor=False)
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds file names and tiny thumbnails
    path = cache / f"{hashlib.sha256(os.fsencode(top)).hexdigest()[:24]}.sqlite"
    with contextlib.ExitStack() as undo:
        index = undo.enter_context(Index.open(path) if path.exists() else Index.create(path))
        changes = index._take_in(lambda scan: scan.paths([top], None, ()), Workers(jobs), curating.delete_away)
        if changes.added or changes.updated:
            log.info("Index: %s", path)
        if changes.skipped:
            log.warning("Skipped files: %d. To list them: cirec info --skipped --db %s", len(changes.skipped), path)
        if not len(index):
            raise CirecError(f"There is no readable image in {top}.")
        undo.pop_all()
    return index
