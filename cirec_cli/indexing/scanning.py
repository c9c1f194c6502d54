"""Compares folders on disk with the index, without reading any image, and queues what is new or changed."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cirec_cli.errors import CirecError, ImageError
from cirec_cli.images import formats, walk
from cirec_cli.images.label_rules import Labeller, NameLabeller
from cirec_cli.images.walk import Exclusions, Listing, Stamp
from cirec_cli.indexing.changes import Changes
from cirec_cli.progress import log, task
from cirec_cli.store import Store
from cirec_cli.store.folders import Root
from cirec_cli.store.labels import BY_HAND
from cirec_cli.store.pending import Pending


class Scan:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.pending = Pending(store.db, store.folders)
        self.changes = Changes()
        self.missing: set[int] = set()
        self.named: set[str] = set()
        """Files that were named one by one, which brings them back if they were removed."""
        self._labellers: dict[str, Labeller] = {}
        self._seen: set[tuple[int, int]] = set()
        self._compared: set[int] = set()

    def paths(self, paths: Sequence[str], rule: str | None, exclude: Sequence[str]) -> None:
        """Look through these files and folders, and refresh their labels. No rule means each folder's last one."""
        store, files = self._store, [path for path in paths if not os.path.isdir(path)]
        if rule:
            self._labeller(rule).check_covers(paths)
        with store.db.transaction():
            roots = [self._watch(path, rule, exclude) for path in paths if os.path.isdir(path)]
            for root in roots:
                if folder := store.folders.find(root.path):
                    store.removals.set_folder(folder, False)
            for path in files:
                parent, name = os.path.split(path)
                for removal in store.removals.at(store.folders.ensure(parent), name):
                    store.removals.drop(removal)
        self.named.update(files)
        self._run(self._walk(roots, refresh=True))
        self._run(self._files(files, rule))
        self._run(self._unvisited([root.path for root in roots]))

    def everything(self) -> None:
        """Look through all that was ever added."""
        latest_first = sorted(self._store.folders.watched(), key=lambda root: -(root.turn or 0))
        self._run(self._walk(latest_first, refresh=False))
        self._run(self._unvisited([None]))

    def _run(self, steps: Iterator[int]) -> None:
        with self._store.db.transaction() as checkpoint, task("Looking through folders") as advance:
            for files in steps:
                advance(files)
                checkpoint()

    def _watch(self, path: str, rule: str | None, exclude: Sequence[str]) -> Root:
        root = self._store.folders.root_at(path)
        rule = rule or self._inherited_rule(path)
        self._labeller(rule)  # a wrong label file stops the command before anything is changed
        kept = [] if "" in exclude else root.exclude
        return self._store.folders.watch(root, rule, list(dict.fromkeys([*kept, *filter(None, exclude)])))

    def _inherited_rule(self, folder: str) -> str:
        return next((root.labels for root in self._store.folders.roots_around(folder) if root.labels), "auto")

    def _labeller(self, rule: str) -> Labeller:
        if rule not in self._labellers:
            self._labellers[rule] = Labeller(rule)
        return self._labellers[rule]

    def _walk(self, roots: Sequence[Root], refresh: bool) -> Iterator[int]:
        store = self._store
        patterns = {root.path: root.exclude for root in store.folders.roots().values() if root.exclude}
        exclusions = Exclusions(store.removals.folders(), patterns, {root.path for root in store.folders.watched()})
        for root in roots:
            # The folder given to `add` is no label. For `sync`, one that lies in another added folder is.
            around = [each for each in store.folders.roots_around(root.path) if each.turn]
            top = root.path if refresh else around[-1].path
            for listing in walk.walk(root.path, exclusions, self._seen):
                self._folder(listing, root.labels or "auto", listing.folder == top, refresh)
                yield len(listing.files)

    def _folder(self, listing: Listing, rule: str, is_top: bool, refresh: bool) -> None:
        store = self._store
        folder = store.folders.find(listing.folder)
        known = store.images.listing(folder) if folder else {}
        files = listing.files
        for name, stamp in store.removals.stamps(folder) if folder else ():
            if files.get(name) == stamp:
                del files[name]
                self.changes.left_out += 1
        if listing.is_mount:
            store.folders.note_mount(store.folders.ensure(listing.folder))
        for name in files.keys() - known.keys():
            if not formats.is_image(os.path.join(listing.folder, name)):
                del files[name]
        if folder or files or listing.problems:
            folder = folder or store.folders.ensure(listing.folder)
            self._compared.add(folder)
            store.skips.forget(folder)
            for problem in listing.problems:
                self.skip(folder, problem)
            waiting = self._compare(folder, files, known)
            if waiting or refresh:
                labeller = self._for_folder(rule, listing.folder, is_top, files, known, strict=refresh)
                self._queue(folder, waiting, known, labeller)
                if refresh:
                    self._refresh({name: known[name][3] for name in files.keys() & known.keys()}, labeller)

    def _files(self, paths: Sequence[str], rule: str | None) -> Iterator[int]:
        """Files that were named one by one."""
        store = self._store
        for path in paths:
            parent, name = os.path.split(path)
            folder, stamp = store.folders.ensure(parent), walk.stamp(path)
            if folder in self._compared and (name[0] != "." and formats.has_image_name(name)):
                continue
            store.skips.forget(folder, [name])
            if stamp is None:
                self.skip(folder, ImageError(path, "not a regular file"))
                continue
            known = store.images.listing(folder, name)
            is_top = any(root.path == parent and root.turn for root in store.folders.roots_around(parent))
            labeller = self._labeller(rule or self._inherited_rule(parent)).for_file(parent, is_top)
            self._queue(folder, self._compare(folder, {name: stamp}, known), known, labeller)
            self._refresh({name: known[name][3]} if known else {}, labeller)
            yield 1

    def _unvisited(self, tops: Sequence[str | None]) -> Iterator[int]:
        """Indexed folders that no walk reached: gone, unreadable, excluded, or added file by file."""
        for top in tops:
            for folder in sorted(set(self._store.folders.within(top)) - self._compared):
                self._compared.add(folder)
                known = self._store.images.listing(folder)
                self._queue(folder, self._compare(folder, {}, known), known, lambda name: None)
                if not os.path.isdir(self._store.folders.path(folder)):
                    self._store.skips.forget(folder)
                yield len(known)

    def _compare(self, folder: int, files: Mapping[str, Stamp], known: Mapping[str, Any]) -> dict[str, Stamp]:
        """Mark what has gone or come back, and return the files that need reading."""
        path = self._store.folders.path(folder)
        waiting = {name: files[name] for name in files.keys() - known.keys()}
        gone, unchanged = [], 0
        for name, row in known.items():
            stamp = files.get(name) or walk.stamp(os.path.join(path, name))
            if stamp == row[:2] and not row[2]:
                unchanged += 1
            elif stamp:
                waiting[name] = stamp
            elif not row[2]:
                gone.append(row[3])
        self._store.images.mark_away(gone)
        self.missing.update(gone)
        self.changes.unchanged += unchanged
        return waiting

    def _for_folder(
        self, rule: str, folder: str, is_top: bool, files: Mapping[str, Stamp], known: Mapping[str, Any], strict: bool
    ) -> NameLabeller:
        try:
            return self._labeller(rule).for_folder(folder, is_top, files, lambda name: known.get(name, ())[4:])
        except CirecError as error:
            if strict:
                raise
            log.warning("New images in %s get no labels. %s", folder, error)
            return lambda name: None

    def _queue(self, folder: int, files: Mapping[str, Stamp], known: Mapping[str, Any], labeller: NameLabeller) -> None:
        for name in sorted(files):
            path = os.path.join(self._store.folders.path(folder), name)
            if name not in known and formats.lacks_decoder(path):
                self.skip(folder, ImageError(path, formats.NEEDS_RAW_EXTRA))
            else:
                self.pending.add(folder, name, files[name], labeller(name), changed=name in known)

    def _refresh(self, images: Mapping[str, int], labeller: NameLabeller) -> None:
        current = self._store.labels.of(list(images.values()))
        for name, image in images.items():
            labelling = labeller(name)
            if labelling is not None and labelling != current[image]:
                self._store.labels.set(image, labelling)
                self.changes.relabelled += current[image].source != BY_HAND

    def skip(self, folder: int, error: ImageError) -> None:
        is_folder = error.path == self._store.folders.path(folder)
        self._store.skips.add(folder, "" if is_folder else os.path.basename(error.path), error.reason)
        self.changes.skipped.append(error)
