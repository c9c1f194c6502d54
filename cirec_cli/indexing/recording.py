"""Deciding what a file is to the index, and recording it: back, moved, removed, copied, edited or new."""

import os
from collections.abc import Iterable, Sequence

from cirec_cli.errors import ImageError
from cirec_cli.images import walk
from cirec_cli.images.sketch import resemble
from cirec_cli.indexing.extraction import Extracted
from cirec_cli.indexing.scanning import Scan
from cirec_cli.plugin.regions import Array
from cirec_cli.store import Store
from cirec_cli.store.images import Image
from cirec_cli.store.labels import BY_HAND
from cirec_cli.store.pending import File
from cirec_cli.store.removals import Removal

_TWINS_CHECKED = 20


class Recorder:
    """Records one batch of hashed files, inside one transaction, which `finish` must end with."""

    def __init__(self, store: Store, scan: Scan) -> None:
        self._store, self._scan, self._changes = store, scan, scan.changes
        self._model = store.models.default().id
        self._signatures: dict[int, Array] = {}

    def finish(self) -> None:
        self._store.signatures.put(self._model, list(self._signatures), list(self._signatures.values()))

    def recognise(self, file: File) -> bool:
        """Deal with a file whose content the index knows. False if it has to be decoded."""
        store, source = self._store, file.source
        for image in store.images.at(file.folder, file.name):
            if image.source.digest == source.digest:
                self._repoint(image, file)
                self._changes.returned += image.away
                self._changes.unchanged += not image.away
                return True
        twins = store.images.likely_twins(source.digest, file.name, _TWINS_CHECKED)
        if alias := next((twin for twin in twins if _is_same_file(twin.path, source.path)), None):
            if walk.canonical(source.path) == source.path:  # a real path wins over one through a link
                self._repoint(alias, file)
            self._changes.unchanged += 1
            return True
        moved = self._moved(file, twins)
        origin = self._removed(file, moved, is_indexed=bool(twins)) or moved
        if isinstance(origin, Removal):
            self._leave_out(file, origin)
        elif origin:
            self._repoint(origin, file)
            self._changes.moved += 1
        return origin is not None or (bool(twins) and self._copy(file, twins[0]))

    def _moved(self, file: File, twins: Sequence[Image]) -> Image | None:
        """The image that this file was. Of several that have left their places, the one with the most alike path."""
        gone = [twin for twin in twins if not twin.source.is_intact()]
        labellings = self._store.labels.of([twin.id for twin in gone]) if len(gone) > 1 else {}
        by_hand = {number for number, labelling in labellings.items() if labelling.source == BY_HAND}
        return max(gone, key=lambda i: (walk.shared_ending(i.path, file.source.path), i.id in by_hand), default=None)

    def _removed(self, file: File, moved: Image | None, is_indexed: bool) -> Removal | None:
        """The removed file that this one is. In doubt it is the image that has `moved`, which has more to lose."""
        removals, source = self._store.removals, file.source
        if source.path in self._scan.named:
            return None
        fitting = [each for each in removals.at(file.folder, file.name) if each.source.digest == source.digest]
        fitting += [
            each
            for each in removals.with_digest(source.digest, _TWINS_CHECKED)
            # Where the content is also indexed, only an unchanged time stamp says that this is no new copy.
            if each.follows and (each.source.modified == source.modified or not is_indexed)
            if not each.source.is_intact()
        ]
        if moved:
            fitting = [each for each in fitting if _has_moved_alike(moved.path, each.source.path, source.path)]
        return max(fitting, key=lambda each: walk.shared_ending(each.source.path, source.path), default=None)

    def _copy(self, file: File, twin: Image) -> bool:
        store = self._store
        # An image whose place this is may yet be found elsewhere, so the file waits its turn as an edited one does.
        if any(not image.away for image in store.images.at(file.folder, file.name)):
            return False
        signature = self._signatures.get(twin.id)
        if signature is None:
            signature = store.signatures.get(self._model, twin.id)
        if signature is not None:
            self.enter(file, Extracted(signature, store.sketches.get(twin.id), twin.width, twin.height))
        return signature is not None

    def enter(self, file: File, found: Extracted) -> None:
        """Record content that is new at this place. An image that was edited keeps its id and labels."""
        store = self._store
        # Once a file has been seen missing, another of its name is more likely a new photo, unless they look alike.
        earlier = store.images.at(file.folder, file.name)
        edited = next((i for i in earlier if not i.away or resemble(store.sketches.get(i.id), found.sketch)), None)
        if edited:
            image = edited.id
            store.images.update(image, file.folder, file.source, found.width, found.height)
            store.signatures.delete([image])
            self._scan.missing.discard(image)
            self._changes.updated += 1
        else:
            for removal in store.removals.at(file.folder, file.name):
                if resemble(removal.sketch, found.sketch):
                    self._leave_out(file, removal)
                    return
            image = store.images.insert(file.folder, file.source, found.width, found.height)
            self._changes.added += 1
        self._signatures[image] = found.signature
        store.sketches.put(image, found.sketch)
        if file.labelling and (not edited or file.labelling.labels):
            store.labels.set(image, file.labelling)

    def skip(self, file: File, error: ImageError) -> None:
        self._scan.skip(file.folder, error)
        self._displace(self._store.images.at(file.folder, file.name))

    def _leave_out(self, file: File, removal: Removal) -> None:
        self._store.removals.drop(removal)
        self._store.removals.add(file.source, removal.sketch, follows=True)
        self._displace(self._store.images.at(file.folder, file.name))
        self._changes.left_out += 1

    def _repoint(self, image: Image, file: File) -> None:
        store = self._store
        self._displace(other for other in store.images.at(file.folder, file.name) if other.id != image.id)
        store.images.update(image.id, file.folder, file.source, image.width, image.height)
        self._scan.missing.discard(image.id)
        if file.labelling and file.labelling.labels:
            store.labels.set(image.id, file.labelling)
        elif os.path.dirname(image.path) != os.path.dirname(file.source.path):
            store.labels.drop_folder_label(image.id)

    def _displace(self, images: Iterable[Image]) -> None:
        """Another file has their place. They keep all that they have, as away."""
        ids = [image.id for image in images if not image.away]
        self._store.images.mark_away(ids)
        self._scan.missing.update(ids)


def _is_same_file(first: str, second: str) -> bool:
    """Whether two paths differ only by links to folders."""
    return os.path.basename(first) == os.path.basename(second) and walk.canonical(first) == walk.canonical(second)


def _has_moved_alike(path: str, before: str, after: str) -> bool:
    """Whether there is a file where `path` would be, had it been in the folder whose move took `before` to `after`."""
    kept = walk.shared_ending(before, after)
    old, new = (os.sep.join(each.split(os.sep)[: -kept or None]) for each in (before, after))
    return path != before and walk.is_within(path, old) and walk.stamp(new + path[len(old) :]) is not None
