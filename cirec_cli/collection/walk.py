"""Walking folders for files, passing over what a file manager would hide."""

import fnmatch
import os
import re
import stat
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from cirec_cli.collection import voc
from cirec_cli.errors import ImageError
from cirec_cli.files import Stamp, folders_above, identity, is_within, stamp_of
from cirec_cli.images import formats
from cirec_cli.images.loader import reason
from cirec_cli.progress import log

_SYSTEM_FOLDERS = frozenset(
    {"$recycle.bin", "recycler", "system volume information", "lost+found", "__macosx", "@eadir", "#recycle"}
    | {"#snapshot", "@recycle"}
)
_PHOTOS_LIBRARIES = (".photoslibrary", ".photolibrary", ".aplibrary")  # of Apple's Photos, iPhoto and Aperture
_LIBRARY_ORIGINALS = ("originals", "masters")  # a library's other folders hold its previews


@dataclass
class Listing:
    """The regular files of one folder, and what in it could not be read."""

    folder: str
    is_mount: bool = False
    files: dict[str, Stamp] = field(default_factory=dict)
    problems: list[ImageError] = field(default_factory=list)


@dataclass(frozen=True)
class Exclusions:
    """Folders to leave out, and for some folders, patterns for what to leave out beneath them.

    The folders in `tops` have walks of their own, so links into them are not followed.
    """

    folders: Collection[str] = ()
    patterns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    tops: Collection[str] = ()

    def has_own_walk(self, link: str) -> bool:
        target = os.path.realpath(link)
        while target not in self.tops:
            target, name = os.path.split(target)
            if not name or name[0] == ".":
                return False
        return True

    def test_for(self, folder: str) -> Callable[[os.DirEntry[str]], bool] | None:
        """A pattern matches an entry's name, its path below the pattern's folder, or its whole path, in any case."""
        globs = [
            (PurePath(folder).relative_to(top).parts, re.compile("|".join(map(_regex, patterns)), re.IGNORECASE))
            for top in (folder, *folders_above(folder))
            if (patterns := self.patterns.get(top))
        ]
        if not globs and not self.folders:
            return None
        return lambda entry: (
            self._is_left_out(entry)
            or any(
                glob.match(text)
                for parts, glob in globs
                for text in (entry.name, "/".join((*parts, entry.name)), entry.path)
            )
        )

    def _is_left_out(self, entry: os.DirEntry[str]) -> bool:
        if self.folders and entry.is_symlink():
            target = os.path.realpath(entry.path)
            if any(is_within(target, folder) for folder in self.folders):
                return True
        return entry.path in self.folders


def _regex(pattern: str) -> str:
    return fnmatch.translate(pattern.removeprefix("./").rstrip("/"))


def walk(top: str, exclusions: Exclusions, seen: set[object]) -> Iterator[Listing]:
    """List `top` and every folder beneath it that is not in `seen`. Links come last, so that real paths win."""
    folders, links = [top], list[str]()
    devices: dict[str, int] = {}
    while folders or links:
        is_link = not folders
        listing = Listing(links.pop(0) if is_link else folders.pop())
        try:
            status, known_as = os.stat(listing.folder), identity(listing.folder)
            if known_as not in seen and not (is_link and exclusions.has_own_walk(listing.folder)):
                seen.add(known_as)
                devices[listing.folder] = status.st_dev
                listing.is_mount = devices.get(os.path.dirname(listing.folder), status.st_dev) != status.st_dev
                inside = sorted(_fill(listing, exclusions), key=lambda entry: entry.name)
                folders += [entry.path for entry in reversed(inside) if not entry.is_symlink()]
                links += [entry.path for entry in inside if entry.is_symlink()]
            elif is_link:
                listing.problems.append(ImageError(listing.folder, "a link to a folder that is already listed"))
            else:
                continue
        except OSError as error:
            listing.problems.append(ImageError(listing.folder, reason(error)))
        yield listing


def is_in_photos_library(path: str) -> bool:
    """Such a library breaks if another program deletes one of its files."""
    return any(folder.lower().endswith(_PHOTOS_LIBRARIES) for folder in folders_above(path))


def image_files(paths: Sequence[str]) -> list[str]:
    """These files, and the images beneath these folders. What cannot be listed is warned of."""
    found = []
    for path in paths:
        if not os.path.isdir(path):
            found.append(path)
            continue
        for listing in walk(path, Exclusions(), set()):
            for problem in listing.problems:
                log.warning("%s", problem)
            found += filter(formats.is_image, (os.path.join(listing.folder, name) for name in sorted(listing.files)))
    return list(dict.fromkeys(found))


def count_images(top: str, exclusions: Exclusions) -> int:
    """The files beneath a folder that are named like images."""
    return sum(formats.has_image_name(name) for listing in walk(top, exclusions, set()) for name in listing.files)


def _fill(listing: Listing, exclusions: Exclusions) -> Iterator[os.DirEntry[str]]:
    """Put the folder's files in `listing`, and yield its sub-folders."""
    is_excluded = exclusions.test_for(listing.folder)
    is_library = listing.folder.lower().endswith(_PHOTOS_LIBRARIES)
    with os.scandir(listing.folder) as entries:
        for entry in entries:
            name = entry.name
            if name[0] == "." or (is_excluded and is_excluded(entry)):
                continue
            if is_library and name.lower() not in _LIBRARY_ORIGINALS:
                continue
            try:
                status = entry.stat()
            except OSError as error:
                why = "a link that leads nowhere" if entry.is_symlink() else reason(error)
                listing.problems.append(ImageError(entry.path, why))
                continue
            if stat.S_ISREG(status.st_mode):
                listing.files[name] = stamp_of(status)
            elif stat.S_ISDIR(status.st_mode):
                if name.lower() not in _SYSTEM_FOLDERS and not voc.holds_masks(entry.path):
                    yield entry
            elif formats.has_image_name(name):
                listing.problems.append(ImageError(entry.path, "not a regular file"))
