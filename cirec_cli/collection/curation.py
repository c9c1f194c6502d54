"""Changes that users make by hand: removing images, and labelling them."""

import os
from collections.abc import Sequence
from functools import cache, partial

from cirec_cli.collection.placeholders import is_placeholder
from cirec_cli.collection.selection import select
from cirec_cli.errors import CirecError
from cirec_cli.files import PathLike, is_within
from cirec_cli.images.labels import Labelling, clean
from cirec_cli.iterables import batched
from cirec_cli.store import Store
from cirec_cli.store.images import PAGE
from cirec_cli.store.labels import BY_HAND


def remove(store: Store, paths: Sequence[PathLike]) -> int:
    """Take images out, and remember it, so that adding the folder around them does not bring them back."""
    selected = select(store, paths)
    with store.db.transaction():
        for path, ids in selected.items():
            if _means_the_folder(store, path, ids):
                store.removals.set_folder(store.folders.ensure(path), True)
                store.folders.unwatch(path)
                for error in store.skips.all():
                    if is_within(error.path, path):
                        store.skips.forget(error.path)
            else:
                for image in store.images.each(ids):
                    # Removing a file that is gone is tidying up, so it may come in again at a new place.
                    store.removals.add(image.source, store.sketches.get(image.id), follows=os.path.lexists(image.path))
        doomed = sorted({number for ids in selected.values() for number in ids})
        store.delete(doomed)
    return len(doomed)


def _means_the_folder(store: Store, path: str, ids: Sequence[int]) -> bool:
    """Not for a file; nor for a sub-folder whose images are all gone, where the next photos are still wanted."""
    if any(root.path == path and root.order for root in store.folders.roots_around(path)):
        return True
    is_file = store.images.get(ids[:1])[ids[0]].path == path
    return not is_file and store.images.any_present(store.folders.within(path))


def label(
    store: Store, ids: Sequence[int], labels: Sequence[str] | None, add: Sequence[str], drop: Sequence[str]
) -> int:
    """Start from `labels`, or from each image's own if that is None. A placeholder such as "Unsorted" is dropped."""
    start, added, dropped = ([clean(name) for name in names] for names in (labels or (), add, drop))
    dropped = [name.casefold() for name in dropped]
    if "" in (*start, *added):
        raise CirecError("A label cannot be empty.")
    is_unsorted = cache(partial(is_placeholder, store))
    with store.db.transaction():
        for page in batched(ids, PAGE):
            files = store.images.get(page)
            for image, old in store.labels.of(page).items():
                if labels is not None or (old.source == "folder" and is_unsorted(os.path.dirname(files[image].path))):
                    old = Labelling(tuple(start))
                new = dict.fromkeys([*(name for name in old.labels if name.casefold() not in dropped), *added])
                difficult = [name for name in old.difficult if name not in added and name.casefold() not in dropped]
                store.labels.set(image, Labelling(tuple(new), BY_HAND, tuple(difficult)))
    return len(ids)


def unlabel(store: Store, ids: Sequence[int]) -> int:
    with store.db.transaction():
        for image in ids:
            store.labels.release(image)
    return len(ids)
