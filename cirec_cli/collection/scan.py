"""Compares folders on disk with the index, by sizes and time stamps. It writes nothing, and decodes no image."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from cirec_cli.collection.label_rules import Labeller, NameLabeller
from cirec_cli.collection.reconcile import File
from cirec_cli.collection.walk import Exclusions, Listing, count_images, walk
from cirec_cli.errors import CirecError, ImageError
from cirec_cli.files import Stamp, folders_above, is_open_index, stamp
from cirec_cli.images import formats
from cirec_cli.images.labels import Labelling
from cirec_cli.images.sources import Source
from cirec_cli.progress import log, task
from cirec_cli.store import Store
from cirec_cli.store.folders import Root


@dataclass
class Survey:
    """How the disk differs from the index.

    `replacing` files stand where an image's own file did, and `arriving` ones anywhere else. `gone` has the images
    whose files are newly missing, and `labels` those whose rule now gives other labels. `tried` are the folders and
    files that were looked at, so that what was skipped there before no longer counts.
    """

    roots: Sequence[Root] = ()
    replacing: list[File] = field(default_factory=list)
    arriving: list[File] = field(default_factory=list)
    gone: list[int] = field(default_factory=list)
    labels: dict[int, Labelling] = field(default_factory=dict)
    mounts: list[str] = field(default_factory=list)
    skipped: list[ImageError] = field(default_factory=list)
    tried: set[str] = field(default_factory=set)
    named: Collection[str] = ()
    unchanged: int = 0
    left_out: int = 0


def scan_paths(store: Store, paths: Sequence[str], rule: str | None, exclude: Sequence[str]) -> Survey:
    """Look through these files and folders, and work out their labels afresh. No rule means each folder's last one."""
    folders = [path for path in paths if os.path.isdir(path)]
    roots = list(_roots(store, folders, rule, exclude))
    scanner = _Scanner(
        store, Survey(roots, named=dict.fromkeys(path for path in paths if not os.path.isdir(path))), relabel=True
    )
    scanner.run(roots, folders, rule)
    if rule and scanner.has_met_files and not scanner.has_labelled:
        scanner.labeller(rule).refuse_as_unfit(paths[0])
    return scanner.survey


def scan_everything(store: Store) -> Survey:
    """Look through all that was ever added."""
    scanner = _Scanner(store, Survey(), relabel=False)
    scanner.run(sorted(store.folders.watched(), key=lambda root: -(root.order or 0)), [None], None)
    return scanner.survey


def _roots(store: Store, folders: Sequence[str], rule: str | None, exclude: Sequence[str]) -> Iterator[Root]:
    """The folders with their options. One's name is a label if it lies in another, or has siblings, as in `add q/*`."""
    earlier = {root.path: root for root in store.folders.roots()}
    tops = {*folders, *(root.path for root in store.folders.watched())}
    siblings: dict[str, set[str]] = {}
    for path in {*folders, *(root.path for root in store.folders.watched() if root.is_label)}:
        siblings.setdefault(os.path.dirname(path), set()).add(path)
    for path in folders:
        root = earlier.get(path, Root(0, path))
        patterns = dict.fromkeys([*(() if "" in exclude else root.exclude), *filter(None, exclude)])
        is_label = root.is_label or len(siblings[os.path.dirname(path)]) > 1 or _lies_inside(path, tops)
        yield root._replace(labels=rule or _inherited_rule(store, path), exclude=tuple(patterns), is_label=is_label)


def _lies_inside(path: str, tops: Collection[str]) -> bool:
    return any(folder in tops for folder in folders_above(path))


def _inherited_rule(store: Store, folder: str) -> str:
    return next((root.labels for root in store.folders.roots_around(folder) if root.labels), "auto")


class _Scanner:
    def __init__(self, store: Store, survey: Survey, relabel: bool) -> None:
        self._store, self.survey, self._relabel = store, survey, relabel
        self.labeller = cache(Labeller)
        self.has_met_files = self.has_labelled = False
        self._compared: set[int | None] = set()
        self._waiting: set[str] = set()
        self._roots = {root.path: root for root in (*store.folders.roots(), *survey.roots)}
        self._tops = {root.path for root in (*store.folders.watched(), *survey.roots)}
        self._around_labels = {os.path.dirname(root.path) for root in survey.roots if root.is_label}

    def run(self, roots: Sequence[Root], tops: Sequence[str | None], rule: str | None) -> None:
        with task("Looking through folders") as advance:
            for steps in (self._walk(roots), self._named_files(rule), self._unvisited(tops)):
                for count in steps:
                    advance(count)

    def _is_unlabelled(self, folder: str) -> bool:
        """Whether the folder is the top of a collection, whose name says nothing about its images."""
        if folder in self._tops:
            return not (self._roots[folder].is_label or _lies_inside(folder, self._tops))
        return folder in self._around_labels

    def _walk(self, roots: Sequence[Root]) -> Iterator[int]:
        store, seen = self._store, set[object]()
        removed = store.removals.folders() - {root.path for root in self.survey.roots}
        exclusions = Exclusions(removed, {r.path: r.exclude for r in self._roots.values() if r.exclude}, self._tops)
        for root in roots:
            for listing in walk(root.path, exclusions, seen):
                self._folder(listing, root.labels or "auto")
                yield len(listing.files)
        walked = {root.path for root in roots}
        for folder in sorted(removed):
            if _lies_inside(folder, walked) and not _lies_inside(folder, removed):
                there = count_images(folder, Exclusions((), exclusions.patterns, self._tops))
                self.survey.left_out += max(0, there - store.images.count_present(store.folders.within(folder)))

    def _folder(self, listing: Listing, rule: str) -> None:
        store, survey, files = self._store, self.survey, listing.files
        folder = store.folders.find(listing.folder)
        known = store.images.listing(folder)
        for name, removed in store.removals.stamps(folder):
            if files.get(name) == removed and os.path.join(listing.folder, name) not in survey.named:
                del files[name]
                survey.left_out += 1
        for name in files.keys() - known.keys():
            if not formats.is_image(os.path.join(listing.folder, name)):
                del files[name]
        self._compared.add(folder)
        survey.tried.add(listing.folder)
        survey.skipped += listing.problems
        survey.mounts += [listing.folder] * listing.is_mount
        waiting = self._compare(listing.folder, files, known)
        if waiting or self._relabel:
            is_top = self._is_unlabelled(listing.folder)
            try:
                labels = self.labeller(rule).for_folder(listing.folder, is_top, files, lambda n: known.get(n, ())[4:])
            except CirecError as error:
                if self._relabel:
                    raise
                log.warning("New images in %s get no labels. %s", listing.folder, error)
                labels = _unchanged
            self._take(listing.folder, waiting, {name: known[name] for name in files.keys() & known.keys()}, labels)

    def _named_files(self, rule: str | None) -> Iterator[int]:
        store = self._store
        for path in self.survey.named:
            parent, name = os.path.split(path)
            if path in self._waiting or (parent in self.survey.tried and store.images.at(path)):
                continue
            self.survey.tried.add(path)
            if found := stamp(path):
                known = store.images.listing(store.folders.find(parent), name)
                labeller = self.labeller(rule or _inherited_rule(store, parent))
                waiting = self._compare(parent, {name: found}, known)
                self._take(parent, waiting, known, labeller.for_file(parent, self._is_unlabelled(parent)))
            else:
                self.survey.skipped.append(ImageError(path, "not a regular file"))
            yield 1

    def _unvisited(self, tops: Sequence[str | None]) -> Iterator[int]:
        """Indexed folders that no walk reached: gone, unreadable, excluded, or added file by file."""
        store = self._store
        for folder in sorted({folder for top in tops for folder in store.folders.within(top)} - self._compared):
            path, known = store.folders.path(folder), store.images.listing(folder)
            self._take(path, self._compare(path, {}, known), known, _unchanged)
            if not os.path.isdir(path):
                self.survey.tried.add(path)
            yield len(known)

    def _compare(self, folder: str, files: Mapping[str, Stamp], known: Mapping[str, Any]) -> dict[str, Stamp]:
        """Note what is unchanged or gone, and return the files that need reading."""
        waiting, unchanged = {name: files[name] for name in files.keys() - known.keys()}, 0
        for name, row in known.items():
            found = files.get(name) or stamp(os.path.join(folder, name))
            if found == row[:2] and not row[2]:
                unchanged += 1
            elif found:
                waiting[name] = found
            elif not row[2]:
                self.survey.gone.append(row[3])
        self.survey.unchanged += unchanged
        return waiting

    def _take(self, folder: str, waiting: Mapping[str, Stamp], known: Mapping[str, Any], labels: NameLabeller) -> None:
        """Queue the waiting files, and note the labels that the rule now gives the known ones."""
        survey = self.survey
        given = {name: labels(name) for name in [*waiting, *(known if self._relabel else ())]}
        self.has_met_files |= bool(given)
        self.has_labelled |= any(each and each.source != "none" for each in given.values())
        for name in sorted(waiting):
            path = os.path.join(folder, name)
            if is_open_index(path):
                survey.skipped.append(ImageError(path, "it is an index that is in use"))
            elif name not in known and (why := formats.missing_decoder(path)):
                survey.skipped.append(ImageError(path, why))
            elif path not in self._waiting:
                file = File(Source(path, b"", *waiting[name]), given[name], path in survey.named)
                (survey.replacing if name in known and not known[name][2] else survey.arriving).append(file)
                self._waiting.add(path)
        wanted = {row[3]: labelling for name, row in known.items() if (labelling := given.get(name))}
        current = self._store.labels.of(list(wanted)) if wanted else {}
        survey.labels |= {image: labelling for image, labelling in wanted.items() if labelling != current[image]}


def _unchanged(name: str) -> None:
    """As a rule for labels: leave them as they are."""
