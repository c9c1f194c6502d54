"""Folders such as "Unsorted". `add` labels their images like any others, but such a label is no category."""

from pathlib import Path

from cirec_cli.deferred import Array, np
from cirec_cli.store import Store

_NAMES = {"unsorted", "tosort", "inbox", "unlabelled", "unlabeled", "uncategorised", "uncategorized", "unclassified"}


def is_placeholder(store: Store, folder: str) -> bool:
    """Whether the folder has such a name, or lies in one that has. The folders above what was added do not count."""
    root = next(store.folders.roots_around(folder), None)
    names = [Path(folder).name, *(Path(folder).relative_to(root.path).parts if root else ())]
    return any("".join(filter(str.isalpha, name.casefold())) in _NAMES for name in names)


def with_placeholder_labels(store: Store) -> Array:
    """The ids of the images that have their label from such a folder."""
    with store.db.reading():
        found = [
            each.ids for each in store.labels.from_folders() if is_placeholder(store, store.folders.path(each.folder))
        ]
    return np.concatenate([np.empty(0, np.int64), *found])
