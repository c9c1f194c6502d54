"""What each new or changed file is to the index. Nothing here reads a disk or a database."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from cirec_cli.images.labels import Labelling
from cirec_cli.images.sketch import resemble
from cirec_cli.images.sources import Source
from cirec_cli.store.images import Image
from cirec_cli.store.removals import Removal

Origin = TypeVar("Origin", Image, Removal)


class File(NamedTuple):
    """A file that is not as the index knows it. `source.digest` is empty until it is hashed.

    `is_named` says that the user gave this very file, which brings it back if it was removed.
    """

    source: Source
    labelling: Labelling | None = None
    is_named: bool = False

    @property
    def path(self) -> str:
        return self.source.path


class Known(NamedTuple):
    """The images and the removed files that have the path or the content of one of the files to reconcile.

    `in_place` has those of their files that are on disk as the index knows them. `real_paths` has the canonical path
    of any of those, and of any file to reconcile, that may be reached by another path too.
    """

    images: Sequence[Image]
    removals: Sequence[Removal] = ()
    in_place: Collection[Source] = ()
    real_paths: Mapping[str, str] = {}


@dataclass
class Plan:
    """Each file is in one list, with the image or the removed file that it was.

    `same` files are an image's own, touched, back or reached by another path. `copied` and `unknown` files have yet to
    be looked at; `reconcile_pictures` then says whether they are `edited`, `new` or `left_out`. `away` are the images
    that lose their path to another file.
    """

    same: list[tuple[File, Image]] = field(default_factory=list)
    moved: list[tuple[File, Image]] = field(default_factory=list)
    left_out: list[tuple[File, Removal]] = field(default_factory=list)
    copied: list[tuple[File, Image]] = field(default_factory=list)
    unknown: list[File] = field(default_factory=list)
    edited: list[tuple[File, Image]] = field(default_factory=list)
    new: list[File] = field(default_factory=list)
    away: list[Image] = field(default_factory=list)


def reconcile(files: Sequence[File], known: Known) -> Plan:
    """Recognise hashed files by their content.

    A file is an image's own if it has its path and content. Otherwise it is an image that has left its path, or else a
    removed file. Images come first because they have labels to lose.
    """
    plan, remaining = Plan(), {file.path: file for file in files}
    images = sorted(known.images, key=lambda image: (not image.by_hand, image.away, image.id))

    def own_file(origin: Source) -> File | None:
        file = remaining.get(origin.path)
        return remaining.pop(file.path) if file and file.source.digest == origin.digest else None

    plan.same = [(file, image) for image in sorted(images, key=lambda i: i.away) if (file := own_file(image.source))]
    staying = {image.id for _, image in plan.same} | {image.id for image in images if image.source in known.in_place}

    # Of two paths to one file, as through a link to a folder, the index keeps one: the real one, if it meets that.
    by_real_path = {known.real_paths.get(image.path, image.path): image for image in images if image.id in staying}
    for file in list(remaining.values()):
        real = known.real_paths.get(file.path, file.path)
        if (image := by_real_path.get(real)) and image.source.digest == file.source.digest:
            del remaining[file.path]
            plan.same.append((file if real == file.path else File(image.source), image))

    vacated = [image for image in images if image.id not in staying]
    plan.moved = list(_pair_by_path(remaining, vacated, lambda source: source.digest))

    named = {path: remaining.pop(path) for path, file in list(remaining.items()) if file.is_named}
    plan.left_out = [(file, removal) for removal in known.removals if (file := own_file(removal.source))]
    originals, kept_out = {image.source.digest: image for image in images}, {each.id for _, each in plan.left_out}
    gone = [r for r in known.removals if r.follows and r.id not in kept_out and r.source not in known.in_place]
    # Where the content is also indexed, only an unchanged time stamp says that this is no new copy.
    plan.left_out += _pair_by_path(remaining, gone, lambda s: (s.digest, s.digest in originals and s.modified))

    for file in (remaining | named).values():
        if original := originals.get(file.source.digest):
            plan.copied.append((file, original))
        else:
            plan.unknown.append(file)
    settled = {image.id for _, image in (*plan.same, *plan.moved)}
    taken = {file.path for file, _ in (*plan.same, *plan.moved, *plan.left_out)}
    plan.away = [image for image in images if image.path in taken and image.id not in settled and not image.away]
    return plan


def _pair_by_path(
    files: dict[str, File], origins: Sequence[Origin], content: Callable[[Source], Hashable]
) -> Iterator[tuple[File, Origin]]:
    """Take files out, each with an origin of its content: first those whose paths end in the most names alike."""
    unpaired, contents = {origin.id: origin for origin in origins}, {content(origin.source) for origin in origins}
    candidates = [file for file in files.values() if content(file.source) in contents]
    for count in range(max((file.path.count(os.sep) for file in candidates), default=-1), -1, -1):
        waiting: defaultdict[Hashable, deque[Origin]] = defaultdict(deque)
        for origin in unpaired.values():
            waiting[content(origin.source), _last_names(origin.path, count)].append(origin)
        for file in candidates:
            if file.path in files and (alike := waiting.get((content(file.source), _last_names(file.path, count)))):
                yield files.pop(file.path), unpaired.pop(alike.popleft().id)


def _last_names(path: str, count: int) -> tuple[str, ...]:
    return tuple(path.split(os.sep)[::-1][:count])


def reconcile_pictures(files: Sequence[tuple[File, bytes]], known: Known, sketches: Mapping[int, bytes]) -> Plan:
    """Place files whose content is new at their path, each given with its sketch. `sketches` has the known images'.

    Such a file is an edit of the image at its path. But once that has been missed or removed, another file of its name
    is more likely another photo, unless the two look alike.
    """
    plan = Plan()
    images, removals = defaultdict[str, list[Image]](list), defaultdict[str, list[Removal]](list)
    for image in sorted(known.images, key=lambda image: (image.away, -image.id)):
        images[image.path].append(image)
    for removal in known.removals:
        removals[removal.path].append(removal)
    for file, sketch in files:
        if earlier := next((i for i in images[file.path] if not i.away or resemble(sketches[i.id], sketch)), None):
            plan.edited.append((file, earlier))
        elif removed := next((r for r in removals[file.path] if resemble(r.sketch, sketch)), None):
            plan.left_out.append((file, removed))
        else:
            plan.new.append(file)
    return plan
