"""From the paths that a user names to indexed images."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from cirec_cli.errors import CirecError
from cirec_cli.files import PathLike, canonical
from cirec_cli.store import Store


@dataclass(frozen=True)
class Indexed:
    """The indexed image with this id. A search uses its stored signature, so its file may be away."""

    id: int


def ids_at(store: Store, paths: Sequence[PathLike]) -> list[int]:
    return sorted({number for some in select(store, paths).values() for number in some})


def select(store: Store, paths: Sequence[PathLike]) -> dict[str, list[int]]:
    """The images at or beneath each path, which need not exist any more. Only an added folder may have none."""
    found, added = {}, {root.path for root in store.folders.watched()}
    roots = {root.path for root in store.folders.roots()}
    for given in paths:
        # The index knows a linked folder by its real path if it was added, and by the link's if it was walked into.
        for path in dict.fromkeys(
            [os.path.abspath(os.path.expanduser(given)), canonical(given), _through_root(roots, given)]
        ):
            here = store.images.at(path)
            # Photos that had this name before, and are away, are meant only if no file has it now.
            meant = [image for image in here if image.away == here[0].away]
            ids = [image.id for image in meant] or store.images.ids(store.folders.within(path)).tolist()
            if ids or path in added:
                found[path] = ids
                break
        else:
            raise CirecError(f"The index has no image at {os.fspath(given)}. Check the path, or add it first.")
    return found


def _through_root(roots: set[str], given: PathLike) -> str:
    """The path with links resolved only as far as the first folder that was added."""
    top, below = os.path.abspath(os.path.expanduser(given)), list[str]()
    while os.path.realpath(top) not in roots and os.path.basename(top):
        top, name = os.path.split(top)
        below.insert(0, name)
    return os.path.join(os.path.realpath(top), *below)
