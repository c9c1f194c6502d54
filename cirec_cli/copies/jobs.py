"""The workers' part of `duplicates`: whether two files are copies, and which is the better."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cirec_cli.copies.decoded import USUAL_AREA, File
from cirec_cli.copies.originals import OLDEST, Copy, Preference, prefer
from cirec_cli.copies.verification import DIFFERENT, Pair, compare
from cirec_cli.errors import ImageError
from cirec_cli.workers.jobs import Job, attempted

_PLAIN_CROP = 0.02  # of a side. Less is told from no crop only by a finer alignment


class Verdict(NamedTuple):
    """`distance` is as in `Likeness`, and None for files that are not alike."""

    distance: float | None = None
    preference: Preference | None = None


class Confirming(Job[Pair, Verdict]):
    """A small image and a crop of it also get their preference, since all that it takes is then at hand."""

    def run(self, items: Sequence[Pair]) -> list[Verdict | ImageError]:
        return attempted(_confirm, items)

    def path(self, item: Pair) -> str:
        return item.whole.source.path


class Choosing(Job[Sequence[File], dict[frozenset[bytes], Preference]]):
    """For each group of two or more different files, the preferences as the winner so far meets each of the others."""

    batch_size = 1

    def run(self, items: Sequence[Sequence[File]]) -> list[dict[frozenset[bytes], Preference] | ImageError]:
        return attempted(_choose, items)

    def path(self, item: Sequence[File]) -> str:
        return item[0].source.path


def better(one: File, other: File, preference: Preference) -> File:
    if preference.reason == OLDEST:
        return min(one, other, key=lambda file: (file.source.modified, -file.source.size, -file.area))
    return one if one.source.digest == preference.winner else other


def contents(*files: File) -> frozenset[bytes]:
    return frozenset(file.source.digest for file in files)


def _confirm(pair: Pair) -> Verdict:
    files, found, preference = (pair.whole, pair.part), compare(pair), None
    is_crop = found is not None and abs(found.alignment.mapping - np.eye(3)).max() > _PLAIN_CROP
    if found and is_crop and found.distance != DIFFERENT and max(file.area for file in files) <= USUAL_AREA:
        preference = prefer(Copy(pair.whole), Copy(pair.part), found.alignment)
    _require_intact(files)
    return Verdict(found.distance if found else None, preference)


def _choose(files: Sequence[File]) -> dict[frozenset[bytes], Preference]:
    best, preferences = Copy(files[0]), {}
    for other in map(Copy, files[1:]):
        preference = preferences[contents(best.file, other.file)] = prefer(best, other)
        if better(best.file, other.file, preference) is other.file:
            best = other
    _require_intact(files)
    return preferences


def _require_intact(files: Sequence[File]) -> None:
    """A result is kept under the files' content hashes, so it must not come from other contents."""
    for file in files:
        if not file.source.is_intact():
            raise ImageError(file.source.path, "it has changed since it was listed")
