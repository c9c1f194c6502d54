"""Changes that users make by hand: removing images, pruning those that are gone, and labelling."""

import os
from collections.abc import Sequence

from cirec_cli.errors import CirecError
from cirec_cli.images import finding
from cirec_cli.images.labels import Labelling, clean
from cirec_cli.progress import counted, log
from cirec_cli.store import Store
from cirec_cli.store.images import Image
from cirec_cli.store.labels import BY_HAND

_PAGE = 20_000


def select(store: Store, paths: Sequence[str | os.PathLike[str]]) -> dict[str, list[int]]:
    """The images at or beneath each path, which need not exist any more. A path with none is an error."""
    found = {}
    for given in paths:
        # The index knows a linked folder by its real path if it was added, and by the link's if it was walked into.
        for path in dict.fromkeys(
            [os.path.abspath(os.path.expanduser(given)), finding.canonical(given), _through_root(store, given)]
        ):
            parent = store.folders.find(os.path.dirname(path))
            here = [image.id for image in store.images.at(parent, os.path.basename(path))] if parent else []
            if ids := here or store.images.ids(store.folders.within(path)).tolist():
                found[path] = ids
                break
        else:
            raise CirecError(f"The index has no image at {os.fspath(given)}. Check the path, or add it first.")
    return found


def _through_root(store: Store, given: str | os.PathLike[str]) -> str:
    """The path with links resolved only as far as the first folder that was added."""
    top, below, roots = os.path.abspath(os.path.expanduser(given)), list[str](), store.folders.roots().values()
    while not any(root.path == os.path.realpath(top) for root in roots) and os.path.basename(top):
        top, name = os.path.split(top)
        below.insert(0, name)
    return os.path.join(os.path.realpath(top), *below)


def remove(store: Store, paths: Sequence[str | os.PathLike[str]]) -> int:
    """Take images out, and remember it, so that adding the folder around them does not bring them back."""
    selected = select(store, paths)
    with store.db.transaction():
        for path, ids in selected.items():
            image = store.images.get(ids[:1])[ids[0]]
            if image.path == path:
                store.omissions.remove(
                    store.folders.ensure(os.path.dirname(path)), os.path.basename(path), image.source.digest
                )
            else:
                store.omissions.remove(store.folders.ensure(path), "", None)
                store.folders.unwatch(path)
                for folder in store.folders.within(path):
                    store.omissions.unskip(folder)
        doomed = sorted({number for ids in selected.values() for number in ids})
        delete(store, doomed)
    return len(doomed)


def delete(store: Store, ids: Sequence[int]) -> None:
    with store.db.transaction():
        store.signatures.delete(ids)
        for start in range(0, len(ids), _PAGE):
            store.images.delete(ids[start : start + _PAGE])


def delete_away(store: Store) -> int:
    """For an index that is only a cache: everything that is away goes, unless that is everything."""
    doomed = [image.id for image in store.images.away()]
    if doomed and len(doomed) == store.images.count():
        raise CirecError("The folder has no readable image now. If it is on a disk, plug that in.")
    delete(store, doomed)
    return len(doomed)


def prune(store: Store) -> int:
    """Delete the images that are away, except where that may only be a disk that is not plugged in."""
    verdicts: dict[str, str | None] = {}
    doomed, spared = [], dict[str, int]()
    away = store.images.away()
    gone = {image.id for image in away}
    tops = [root.path for root in store.folders.roots().values() if root.turn] if away else []
    deserted = [top for top in tops if gone.issuperset(store.images.ids(store.folders.within(top)).tolist())]
    for image in away:
        folder = os.path.dirname(image.path)
        if folder not in verdicts:
            verdicts[folder] = next((top for top in deserted if finding.is_within(folder, top)), None) or _unplugged(
                store, folder
            )
        doubt = verdicts[folder] or _unreadable(store, image)
        if doubt:
            spared[doubt] = spared.get(doubt, 0) + 1
        else:
            doomed.append(image.id)
    for path, count in spared.items():
        log.warning(
            "Kept %s: %s looks empty, missing or unreadable, as with an unplugged disk. If it is gone for good, "
            "take it out with `cirec remove`.",
            *(counted(count, "image"), path),
        )
    delete(store, doomed)
    return len(doomed)


def _unplugged(store: Store, folder: str) -> str | None:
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


def ids_at(store: Store, paths: Sequence[str | os.PathLike[str]]) -> list[int]:
    return sorted({number for some in select(store, paths).values() for number in some})


def label(
    store: Store, ids: Sequence[int], labels: Sequence[str] | None, add: Sequence[str], drop: Sequence[str]
) -> None:
    """Start from `labels`, or from each image's own if that is None."""
    start, added, dropped = ([clean(name) for name in names] for names in (labels or (), add, drop))
    if "" in (*start, *added):
        raise CirecError("A label cannot be empty.")
    with store.db.transaction():
        for first in range(0, len(ids), _PAGE):
            for image, old in store.labels.of(ids[first : first + _PAGE]).items():
                old = old if labels is None else Labelling(tuple(start))
                new = tuple(name for name in dict.fromkeys([*old.labels, *added]) if name not in dropped)
                difficult = tuple(name for name in old.difficult if name not in (*added, *dropped))
                store.labels.set(image, Labelling(new, BY_HAND, difficult))
