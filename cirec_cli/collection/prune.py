"""Deleting the images whose files are gone, and telling those from a disk that is only unplugged."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial

from cirec_cli.collection.reconcile import File, Known, reconcile
from cirec_cli.errors import CirecError
from cirec_cli.files import is_within
from cirec_cli.progress import counted, log
from cirec_cli.store import Store
from cirec_cli.store.images import Image


@contextmanager
def watching_disks(store: Store) -> Iterator[None]:
    """For the time in which files are taken in. A folder that has lost every image may be an unplugged disk.

    Its images are marked, so that they are spared even with another disk in its place, until most of them are back.
    """
    _mark_unplugged(store)
    before = store.images.count_by_disk()
    yield
    with store.db.transaction():
        for disk, left in store.images.count_by_disk().items():
            if 2 * left < before[disk]:
                store.images.plug_in(disk)
        _mark_unplugged(store)


def _mark_unplugged(store: Store) -> None:
    with store.db.transaction():
        for top in store.folders.disks() if store.images.any_away_alone() else ():
            if not store.images.any_present(folders := store.folders.within(top)):
                store.images.unplug(folders)


def prune(store: Store) -> int:
    """Delete the images that are away, except those that may come back. Returns how many."""
    disks, looks_unplugged = store.folders.disks(), cache(partial(_looks_unplugged, store))
    home = cache(lambda folder: next((top for top in disks if is_within(folder, top)), folder))
    doomed, spared = [], Counter[str]()
    for image in store.images.away():
        folder = os.path.dirname(image.path)
        if image.disk is not None:
            spared[home(folder)] += 1
        elif doubt := looks_unplugged(folder) or _unreadable(store, image):
            spared[doubt] += 1
        else:
            doomed.append(image)
    for path, count in spared.items():
        log.warning(
            "Kept %s of %s, which may be on an unplugged disk, or only unreadable. If that is gone for good, "
            "take it out with `cirec remove`.",
            counted(count, "image"),
            path,
        )
    with store.db.transaction():
        _pass_on_labels(store, doomed)
        store.delete([image.id for image in doomed])
    return len(doomed)


def drop_away(store: Store) -> int:
    """For an index that is only a cache: every image that is away goes, unless that is all of them."""
    doomed = [image.id for image in store.images.away()]
    if doomed and len(doomed) == store.images.count():
        raise CirecError("The folder has no readable image now. If it is on a disk, plug that in.")
    store.delete(doomed)
    return len(doomed)


def _pass_on_labels(store: Store, doomed: Sequence[Image]) -> None:
    """A file that was copied, and deleted only later, has moved too: its copy gets the labels that were set by hand."""
    labelled = [image for image in doomed if image.by_hand]
    labellings, digests = store.labels.of([image.id for image in labelled]), {i.source.digest for i in labelled}
    copies = {i.path: i for digest in digests for i in store.images.with_digest(digest) if not (i.away or i.by_hand)}
    for file, image in reconcile([File(copy.source) for copy in copies.values()], Known(labelled)).moved:
        store.labels.set(copies[file.path].id, labellings[image.id])


def _looks_unplugged(store: Store, folder: str) -> str | None:
    """The folder that looks like a mount point without its disk, if there is one at or above this one."""
    roots = {root.path for root in store.folders.roots_around(folder) if root.order} or {folder}
    outermost = min(roots, key=len)
    while not os.path.lexists(folder) and folder != outermost:
        folder = os.path.dirname(folder)
    try:
        has_content = any(not name.startswith(".") for name in os.listdir(folder))
    except NotADirectoryError:
        return None
    except OSError:
        return folder
    return None if has_content else folder


def _unreadable(store: Store, image: Image) -> str | None:
    """A file that is there but could not be read, or a link to a disk that is not, may well come back."""
    replaced = not store.images.at(image.path)[0].away
    return image.path if os.path.lexists(image.path) and not replaced else None
