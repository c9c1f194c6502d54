"""Walking folders for files, passing over what a file manager would hide."""

import fnmatch
import os
import re
import stat
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import PurePath

from cirec_cli.errors import CirecError, ImageError
from cirec_cli.images import formats, voc
from cirec_cli.images.loader import reason

Stamp = tuple[int, int]
"""A file's size, and when it was modified in nanoseconds."""

_SYSTEM_FOLDERS = frozenset(
    {"$recycle.bin", "recycler", "system volume information", "lost+found", "__macosx", "@eadir", "#recycle"}
    | {"#snapshot", "@recycle"}
)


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
            for top, patterns in self.patterns.items()
            if patterns and is_within(folder, top)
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


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def shared_ending(first: str, second: str) -> int:
    """How many names two paths have in common at their ends: the more, the likelier that one is the other, moved."""
    pairs = zip(reversed(first.split(os.sep)), reversed(second.split(os.sep)), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def canonical(path: str | os.PathLike[str]) -> str:
    """The absolute path with links to folders resolved. A link to a file stays itself."""
    path = os.path.expanduser(path)
    if os.path.isdir(path):
        return os.path.realpath(path)
    folder, name = os.path.split(os.fspath(path).rstrip(os.sep))
    return os.path.join(os.path.realpath(folder), name)


def existing(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """The canonical paths, each once."""
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise CirecError(f"Expected the path of a file or folder, not {type(path).__name__}.")
        if not os.path.exists(os.path.expanduser(path)):
            raise CirecError(f"There is no file or folder {os.fspath(path)}. Check the path.")
    return list(dict.fromkeys(map(canonical, paths)))


def stamp(path: str) -> Stamp | None:
    """None unless a regular file is there."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None


def walk(top: str, exclusions: Exclusions, seen: set[tuple[int, int]]) -> Iterator[Listing]:
    """List `top` and every folder beneath it that is not in `seen`. Links come last, so that real paths win."""
    folders, links = [top], list[str]()
    devices: dict[str, int] = {}
    while folders or links:
        is_link = not folders
        listing = Listing(links.pop(0) if is_link else folders.pop())
        try:
            status = os.stat(listing.folder)
            if (status.st_dev, status.st_ino) not in seen and not (is_link and exclusions.has_own_walk(listing.folder)):
                seen.add((status.st_dev, status.st_ino))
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


def _fill(listing: Listing, exclusions: Exclusions) -> Iterator[os.DirEntry[str]]:
    """Put the folder's files in `listing`, and yield its sub-folders."""
    is_excluded = exclusions.test_for(listing.folder)
    with os.scandir(listing.folder) as entries:
        for entry in entries:
            name = entry.name
            if name[0] == "." or (is_excluded and is_excluded(entry)):
                continue
            try:
                status = entry.stat()
            except OSError as error:
                why = "a link that leads nowhere" if entry.is_symlink() else reason(error)
                listing.problems.append(ImageError(entry.path, why))
                continue
            if stat.S_ISREG(status.st_mode):
                listing.files[name] = status.st_size, status.st_mtime_ns
            elif stat.S_ISDIR(status.st_mode):
                if name.lower() not in _SYSTEM_FOLDERS and not voc.holds_masks(entry.path):
                    yield entry
            elif formats.has_image_name(name):
                listing.problems.append(ImageError(entry.path, "not a regular file"))
