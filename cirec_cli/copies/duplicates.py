"""From an index to groups of copies, and which files of each to keep."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cirec_cli.collection.selection import ids_at
from cirec_cli.collection.walk import is_in_photos_library
from cirec_cli.copies.candidates import Candidate
from cirec_cli.copies.decided import Distinctions
from cirec_cli.copies.decoded import File
from cirec_cli.copies.groups import Link, area, connected, join
from cirec_cli.copies.judge import Judge, Question
from cirec_cli.copies.matching import Kind
from cirec_cli.copies.originals import OLDEST
from cirec_cli.copies.verification import Pair
from cirec_cli.files import PathLike, identity, is_within
from cirec_cli.progress import counted, log
from cirec_cli.store import Store
from cirec_cli.store.images import Image
from cirec_cli.workers.jobs import Hashing
from cirec_cli.workers.pool import Workers

_LEAST_DISTANCE = 1e-4  # so that 0 always means the same bytes
_EDIT_DISTANCE = 1.0
_CHOSEN = "chosen"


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
    edits: bool = False,
) -> list[Duplicate]:
    """Compares all that is `within` a folder, and returns the groups that have a file at or beneath `paths`."""
    with store.db.reading():
        wanted = set(ids_at(store, paths)) if paths else None
        files = _Files(store, workers, None if within is None else set(ids_at(store, [within])), keep)
        distinct = Distinctions(store)
        repeated, away = set(store.images.repeated_digests()), store.images.count_away()
    if away:
        log.warning("Left out, being away: %s.", counted(away, "image"))
    judge = Judge(store, workers)
    proposed = {} if exact else _proposed(store, judge, None if within is None else files)
    edited = judge.edits(files.indexed()) if edits else []
    pairs = [*((each.first, each.second) for each in proposed), *edited]
    contents = repeated.union(*pairs)
    related = connected(contents, pairs)
    if wanted is not None:
        seeds = {image.source.digest for image in store.images.each(wanted)}
        contents = {each for some in related.subsets() if some & seeds for each in some}
    files.confirm(contents)
    apart = list(distinct.links(files.of))
    # Pairs that share a file go to a worker together, which then decodes it once.
    in_order = dict(sorted(proposed.items(), key=lambda item: related[item[0].first]))
    sets, closest = join(set(files.of), [*apart, *_confirmed(in_order, files.of, judge)])
    separated = {frozenset(image.source.digest for image in link[:2]) for link in apart}
    edited = [pair for pair in edited if frozenset(pair) not in separated]
    groups = [
        group
        for group in _with_edits(list(_versions(sets, files, distinct, judge)), edited)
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
        every = self._store.images.with_digest(*sorted(digests))
        images = [image for image in every if self._among is None or image.id in self._among]
        real = _real_paths(image.path for image in images)
        images.sort(key=lambda image: (real[image.path] != image.path, image.path, image.id))
        hashes = self._workers.map(Hashing(), [image.path for image in images], len(images), "Checking files")
        distinct: dict[object, Image] = {}
        for (_, digest), image in zip(hashes, images, strict=True):
            if digest == image.source.digest:
                first = distinct.setdefault(identity(image.path), image)
                if reason := self._protection({image.path, real[image.path]}):
                    self.protected[first.id] = reason
                if image.id in self.chosen:
                    self.chosen.add(first.id)
                    self.protected[first.id] = _CHOSEN
        for image in sorted(distinct.values(), key=self._precedence):
            self.of.setdefault(image.source.digest, []).append(image)

    def _protection(self, paths: Collection[str]) -> str | None:
        if any(is_within(path, folder) for path in paths for folder in self._keep):
            return "in a kept folder"
        return "in a Photos library" if any(map(is_in_photos_library, paths)) else None

    def _precedence(self, image: Image) -> tuple[object, ...]:
        marks = image.id not in self.chosen, image.id not in self.protected
        return *marks, image.source.modified, len(image.path), image.path


def _real_paths(paths: Iterable[str]) -> dict[str, str]:
    """Each folder is resolved once, since that asks the disk about every folder above it."""
    resolved, real = cache(os.path.realpath), {}
    for path in paths:
        folder, name = os.path.split(path)
        real[path] = resolved(path) if os.path.islink(path) else os.path.join(resolved(folder), name)
    return real


def _proposed(store: Store, judge: Judge, among: _Files | None) -> dict[Question, Candidate]:
    """The pairs of contents that may be copies, less those that their pixels are known to tell apart."""
    ids, sketches = store.sketches.distinct()
    if among is not None:
        inside = {image.source.digest for image in among.indexed()}
        rows = np.isin(ids, [image.id for image in store.images.each(ids) if image.source.digest in inside])
        ids, sketches = ids[rows], sketches[rows]
    found, id_of = judge.candidates(sketches), ids.tolist()
    involved = store.images.each({id_of[row] for candidate in found for row in candidate[:2]})
    digest_of, proposed = {image.id: image.source.digest for image in involved}, {}
    for candidate in found:
        whole, part = digest_of.get(id_of[candidate.whole]), digest_of.get(id_of[candidate.part])
        if whole and part and not judge.has_refused(question := Question.of(whole, part, candidate)):
            proposed[question] = candidate
    return proposed


def _file(image: Image) -> File:
    return File(image.source, area(image))


def _confirmed(
    proposed: Mapping[Question, Candidate], files: Mapping[bytes, Sequence[Image]], judge: Judge
) -> Iterator[Link]:
    pairs = {
        question: Pair(_file(files[question.first][0]), _file(files[question.second][0]), candidate)
        for question, candidate in proposed.items()
        if question.first in files and question.second in files
    }
    for question, distance in sorted(judge.distances(pairs).items()):
        larger, smaller = sorted([files[question.first][0], files[question.second][0]], key=area, reverse=True)
        yield Link(larger, smaller, max(distance, _LEAST_DISTANCE))


def _versions(sets: Iterable[set[bytes]], files: _Files, distinct: Distinctions, judge: Judge) -> Iterator[_Version]:
    """Each set's files: the original with its exact copies, and then the others by falling size."""
    ranked = [
        sorted((files.of[digest][0] for digest in digests), key=lambda i: (-area(i), -i.source.size, i.path))
        for digests in sets
    ]
    contenders = [[image for image in images if image.id in files.chosen][:1] or images for images in ranked]
    choices = judge.originals([[*map(_file, images)] for images in contenders])
    for images, choice in zip(ranked, choices, strict=True):
        images.sort(key=lambda image: image.source != choice.file.source)
        every = [each for image in images for each in files.of[image.source.digest]]
        yield _Version([each for each in every if not distinct.between(every[0], each)], choice.reason)


def _with_edits(versions: Sequence[_Version], edits: Iterable[tuple[bytes, bytes]]) -> Iterator[list[_Version]]:
    """Groups of the versions that edits join, the oldest first."""
    by_first = {version.files[0].source.digest: version for version in versions}
    first_of = {image.source.digest: first for first, version in by_first.items() for image in version.files}
    joined = [(first_of[one], first_of[other]) for one, other in edits if one in first_of and other in first_of]
    for firsts in connected(by_first, joined).subsets():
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
