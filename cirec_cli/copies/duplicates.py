"""From an index to groups of copies, and which files of each to keep."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cirec_cli.collection.selection import ids_at
from cirec_cli.collection.walk import is_in_photos_library
from cirec_cli.copies.candidates import Candidate, candidates
from cirec_cli.copies.decided import Distinctions
from cirec_cli.copies.groups import Link, area, join
from cirec_cli.copies.matching import Kind
from cirec_cli.copies.originals import OLDEST, Choice, Choosing, File
from cirec_cli.copies.verification import Confirming, Pair
from cirec_cli.errors import ImageError
from cirec_cli.files import PathLike, identity, is_within
from cirec_cli.iterables import batched
from cirec_cli.progress import counted, log, task
from cirec_cli.store import Store
from cirec_cli.store.images import PAGE, Image
from cirec_cli.workers.jobs import Hashing
from cirec_cli.workers.pool import Workers

EditPairs = Callable[[Store, Workers, Sequence[Image]], Iterable[tuple[Image, Image]]]
"""Given an image for each content, the pairs of them that share pixels."""

_LEAST_DISTANCE = 1e-4  # so that 0 always means the same bytes
_EDIT_DISTANCE = 1.0
_CHOSEN = "chosen"
_AT_A_TIME = 8  # files of a group that one task compares, so that a large group does not look like a hung decoder


@dataclass(frozen=True)
class Duplicate:
    """One file of a group. The likeliest original comes first, and an edit is followed by its own copies.

    `keep` is false for a spare file, and `reason` says why a file is kept. `kind` compares a file with the first of
    its group, or with the edit that it follows. `distance` is 0 for the first and its exact copies, and 1 for an edit.
    For the others it is the root mean square difference of pixels, from 0 to 1, to the closest match in the group.
    `id` is the image's number in the index.
    """

    group: int
    path: Path
    distance: float
    width: int
    height: int
    bytes: int
    keep: bool = True
    kind: Kind = "identical"
    reason: str | None = None
    id: int | None = field(default=None, compare=False)


class _Version(NamedTuple):
    """The files of one picture, and why the first is the one to keep."""

    files: list[Image]
    reason: str


def duplicates(
    store: Store,
    workers: Workers,
    exact: bool = False,
    *,
    paths: Sequence[PathLike] = (),
    within: PathLike | None = None,
    keep: Sequence[str] = (),
    edit_pairs: EditPairs | None = None,
) -> list[Duplicate]:
    """Compares all that is `within` a folder, and returns the groups that have a file at or beneath `paths`."""
    with store.db.reading():
        wanted = set(ids_at(store, paths)) if paths else None
        files = _Files(store, workers, None if within is None else set(ids_at(store, [within])), keep)
        distinct = Distinctions(store)
        repeated, away = set(store.images.repeated_digests()), store.images.count_away()
        ids, sketches = (np.empty(0, np.int64), np.empty((0, 0), np.uint8)) if exact else store.sketches.distinct()
    if away:
        log.warning("Left out, being away: %s.", counted(away, "image"))
    if within is not None:
        inside = {image.source.digest for image in files.indexed()}
        rows = np.isin(ids, [image.id for image in store.images.each(ids) if image.source.digest in inside])
        ids, sketches = ids[rows], sketches[rows]
    proposed = candidates(sketches)
    del sketches
    involved = store.images.each({int(ids[row]) for candidate in proposed for row in candidate[:2]})
    digest_of = {image.id: image.source.digest for image in involved}
    pairs = {(digest_of[ids[each.whole]], digest_of[ids[each.part]]): each for each in proposed}
    edits = [] if edit_pairs is None else _edits(store, workers, files, edit_pairs)
    contents = repeated.union(*pairs, *edits)
    if wanted is not None:
        seeds = {image.source.digest for image in store.images.each(wanted)}
        contents = {each for some in _connected(contents, [*pairs, *edits]) if some & seeds for each in some}
    files.confirm(contents)
    apart = list(distinct.links(files.of))
    sets, closest = join(set(files.of), [*apart, *_confirmed(pairs, files.of, workers)])
    separated = {frozenset(image.source.digest for image in link[:2]) for link in apart}
    edits = [pair for pair in edits if frozenset(pair) not in separated]
    groups = [
        group
        for group in _with_edits(list(_versions(sets, files, distinct, workers)), edits)
        if sum(len(version.files) for version in group) > 1
        and (wanted is None or any(image.id in wanted for version in group for image in version.files))
    ]
    groups.sort(key=lambda group: group[0].files[0].path)
    return [row for number, group in enumerate(groups, 1) for row in _rows(number, group, closest, files.protected)]


class _Files:
    """The files that hold some contents right now. Of a file and links to it, only the file counts."""

    def __init__(self, store: Store, workers: Workers, among: Collection[int] | None, keep: Sequence[str]) -> None:
        self._store, self._workers, self._among, self._keep = store, workers, among, keep
        self.of: dict[bytes, list[Image]] = {}
        self.protected: dict[int, str] = {}
        """The reason why an image may not be spare, by its id."""
        self.chosen = {decision.image for decision in store.decisions.of_kind("keep")}

    def indexed(self) -> Iterator[Image]:
        return (image for image in self._store.images.each(self._among) if not image.away)

    def confirm(self, digests: Iterable[bytes]) -> None:
        """Hashes the files again, since a program may overwrite one and keep its size and time stamp."""
        images = [
            image
            for digest in sorted(digests)
            for image in self._store.images.with_digest(digest)
            if self._among is None or image.id in self._among
        ]
        images.sort(key=lambda image: (os.path.realpath(image.path) != image.path, image.path))
        hashes = self._workers.map(Hashing(), [image.path for image in images], len(images), "Checking files")
        distinct: dict[object, Image] = {}
        for (_, digest), image in zip(hashes, images, strict=True):
            if digest == image.source.digest:
                first = distinct.setdefault(identity(image.path), image)
                if reason := self._protection(image.path) or self._protection(os.path.realpath(image.path)):
                    self.protected[first.id] = reason
                if image.id in self.chosen:
                    self.chosen.add(first.id)
                    self.protected[first.id] = _CHOSEN
        for image in sorted(distinct.values(), key=self._precedence):
            self.of.setdefault(image.source.digest, []).append(image)

    def _protection(self, path: str) -> str | None:
        if any(is_within(path, folder) for folder in self._keep):
            return "in a kept folder"
        return "in a Photos library" if is_in_photos_library(path) else None

    def _precedence(self, image: Image) -> tuple[object, ...]:
        marks = image.id not in self.chosen, image.id not in self.protected
        return *marks, image.source.modified, len(image.path), image.path


def _edits(store: Store, workers: Workers, files: _Files, edit_pairs: EditPairs) -> list[tuple[bytes, bytes]]:
    images = {image.source.digest: image for image in files.indexed() if image.source.is_intact()}
    return [(one.source.digest, other.source.digest) for one, other in edit_pairs(store, workers, [*images.values()])]


def _connected(digests: Iterable[bytes], pairs: Iterable[tuple[bytes, bytes]]) -> list[set[bytes]]:
    from scipy.cluster.hierarchy import DisjointSet

    sets = DisjointSet(sorted(digests))
    for one, other in pairs:
        if one in sets and other in sets:
            sets.merge(one, other)
    return list(sets.subsets())


def _confirmed(
    proposed: Mapping[tuple[bytes, bytes], Candidate], files: Mapping[bytes, Sequence[Image]], workers: Workers
) -> Iterator[Link]:
    present = [(files[a][0], files[b][0], each) for (a, b), each in proposed.items() if a in files and b in files]
    with task("Checking pixels", len(present)) as advance:
        for page in batched(present, PAGE):
            pairs = {
                Pair(whole.source, part.source, (area(whole), area(part)), candidate): (whole, part)
                for whole, part, candidate in page
            }
            for pair, result in workers.map(Confirming(), pairs, len(pairs)):
                if isinstance(result, ImageError):
                    log.warning("%s", result)
                elif result is not None:
                    larger, smaller = sorted(pairs[pair], key=area, reverse=True)
                    yield Link(larger, smaller, max(result, _LEAST_DISTANCE))
                advance(1)


def _versions(
    sets: Iterable[set[bytes]], files: _Files, distinct: Distinctions, workers: Workers
) -> Iterator[_Version]:
    """Each set's files: the original with its exact copies, and then the others by falling size."""
    ranked = [
        sorted((files.of[digest][0] for digest in digests), key=lambda i: (-area(i), -i.source.size, i.path))
        for digests in sets
    ]
    contenders = [[image for image in images if image.id in files.chosen][:1] or images for images in ranked]
    for images, choice in zip(ranked, _originals(contenders, workers), strict=True):
        images.sort(key=lambda image: image.source != choice.file.source)
        every = [each for image in images for each in files.of[image.source.digest]]
        yield _Version([each for each in every if not distinct.between(every[0], each)], choice.reason)


def _originals(groups: Sequence[Sequence[Image]], workers: Workers) -> list[Choice]:
    waiting = [[File(image.source, area(image)) for image in images] for images in groups]
    choices = [Choice(files.pop(0), OLDEST) for files in waiting]
    while due := [number for number, files in enumerate(waiting) if files]:
        rounds = [[choices[number].file, *waiting[number][:_AT_A_TIME]] for number in due]
        for (_, result), number in zip(
            workers.map(Choosing(), rounds, len(due), "Finding originals"), due, strict=True
        ):
            del waiting[number][:_AT_A_TIME]
            if isinstance(result, ImageError):
                log.warning("%s", result)
            elif result.file != choices[number].file or choices[number].reason == OLDEST:
                choices[number] = result
    return choices


def _with_edits(versions: Sequence[_Version], edits: Iterable[tuple[bytes, bytes]]) -> Iterator[list[_Version]]:
    """Groups of the versions that edits join, the oldest first."""
    by_first = {version.files[0].source.digest: version for version in versions}
    first_of = {image.source.digest: first for first, version in by_first.items() for image in version.files}
    joined = [(first_of[one], first_of[other]) for one, other in edits if one in first_of and other in first_of]
    for firsts in _connected(by_first, joined):
        group = [by_first[first] for first in firsts]
        yield sorted(group, key=lambda v: (v.files[0].source.modified, -area(v.files[0]), v.files[0].path))


def _rows(
    number: int, group: Sequence[_Version], closest: Mapping[bytes, float], protected: Mapping[int, str]
) -> Iterator[Duplicate]:
    for version in group:
        first, is_edit = version.files[0], version is not group[0]
        for image in version.files:
            kind: Kind = "identical" if image.source.digest == first.source.digest else "copy"
            distance = closest[image.source.digest] if kind == "copy" else _EDIT_DISTANCE * is_edit
            reason = protected.get(image.id)
            if image is first and is_edit:
                kind, reason = "edit", "edited"
            elif image is first and not (reason and version.reason == OLDEST):
                reason = version.reason
            sizes = image.width, image.height, image.source.size
            yield Duplicate(number, Path(image.path), distance, *sizes, reason is not None, kind, reason, image.id)
