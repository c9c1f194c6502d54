"""Deleting the images whose files are gone, and telling those from a disk that is only unplugged."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial

from cirec_cli.images import walk
from cirec_cli.progress import counted, log
from cirec_cli.store import Store
from cirec_cli.store.images import Image
from cirec_cli.store.labels import BY_HAND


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
    home = cache(lambda folder: next((top for top in disks if walk.is_within(folder, top)), folder))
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


def _pass_on_labels(store: Store, doomed: Sequence[Image]) -> None:
    """A file that was copied, and deleted only later, has moved too: its copy gets the labels that were set by hand."""
    labellings = store.labels.of([image.id for image in doomed])
    for image in (image for image in doomed if labellings[image.id].source == BY_HAND):
        copies = [twin for twin in store.images.with_digest(image.source.digest) if not twin.away]
        heir = max(copies, key=lambda twin: walk.shared_ending(twin.path, image.path), default=None)
        if heir and store.labels.of([heir.id])[heir.id].source != BY_HAND:
            store.labels.set(heir.id, labellings[image.id])


def _looks_unplugged(store: Store, folder: str) -> str | None:
    """The folder that looks like a mount point without its disk, if there is one at or above this one."""
    roots = {root.path for root in store.folders.roots_around(folder) if root.turn} or {folder}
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
    folder = store.folders.ensure(os.path.dirname(image.path))
    replaced = not store.images.at(folder, os.path.basename(image.path))[0].away
    return image.path if os.path.lexists(image.path) and not replaced else None
