"""Users' files: how their paths are spelled, how a change is noticed, and the one way to open them."""

import contextlib
import io
import os
import stat
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from cirec_cli.errors import CirecError

PathLike = str | os.PathLike[str]
Stamp = tuple[int, int]
"""A file's size, and when it was modified in nanoseconds."""

open_indexes: list[str] = []
"""The path of each index that this process has open, once for each connection."""


def open_regular(path: PathLike) -> io.BufferedReader:
    """Open a file to read it. Pipes and devices are refused, since they could block for ever."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError("not a regular file")
    if is_open_index(path):
        raise OSError("it is an index that is in use")
    return open(path, "rb")


def is_open_index(path: PathLike) -> bool:
    """Whether this is an open index or its journal, under any name. Only SQLite may open those.

    Closing a file drops every POSIX lock that the process holds on it. Another process would then take a half-written
    index for an abandoned one, and roll it back under the writer: https://sqlite.org/howtocorrupt.html, section 2.2.
    """
    for own in [index + ending for index in open_indexes for ending in ("", "-journal")]:
        with contextlib.suppress(OSError):
            if identity(own) == identity(path):
                return True
    return False


def identity(path: PathLike) -> object:
    """The same for every name of one file or folder. Some drives give all their files the inode number 0."""
    status = os.stat(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def stamp(path: str) -> Stamp | None:
    """None unless a regular file is there."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return stamp_of(status) if stat.S_ISREG(status.st_mode) else None


def stamp_of(status: os.stat_result) -> Stamp:
    """SQLite's 64 bits hold the years 1678 to 2262. Other times wrap around, and so still show any change."""
    modified = status.st_mtime_ns
    return status.st_size, modified if -(2**63) <= modified < 2**63 else (modified + 2**63) % 2**64 - 2**63


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def folders_above(path: str) -> Iterator[str]:
    """Nearest first."""
    parent, name = os.path.split(path)
    while name:
        yield parent
        parent, name = os.path.split(parent)


def existing(paths: Iterable[PathLike]) -> list[str]:
    """The canonical paths, each once."""
    found = []
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            raise CirecError(f"Expected the path of a file or folder, not {type(path).__name__}.")
        if not os.path.exists(os.path.expanduser(path)):
            raise CirecError(f"There is no file or folder {os.fspath(path)}. Check the path.")
        found.append(canonical(path))
    return list(dict.fromkeys(found))


def canonical(path: PathLike) -> str:
    """The absolute path, spelled as on disk, with links to folders resolved. A link to a file stays itself."""
    path = os.path.expanduser(path)
    folder, name = os.path.split(path.rstrip(os.sep))
    return _as_listed(os.path.realpath(path) if os.path.isdir(path) else os.path.join(os.path.realpath(folder), name))


def _as_listed(path: str) -> str:
    """The disks of macOS and Windows find a name in any letter case, but list it in only one."""
    folder, name = os.path.split(path)
    if not name:
        return path
    folder = _as_listed(folder)
    spellings = {name, name.swapcase(), *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))}
    if len(spellings) > 1 and all(os.path.lexists(os.path.join(folder, each)) for each in spellings):
        listed = _recent_names(folder, os.stat(folder).st_mtime_ns).get(folded(name), [])
        name = listed[0] if len(listed) == 1 else name
    return os.path.join(folder, name)


@lru_cache(maxsize=32)
def _recent_names(folder: str, modified: int) -> dict[str, list[str]]:
    return folded_names(folder)


def folded_names(folder: str) -> dict[str, list[str]]:
    """The names in a folder, under their `folded` forms."""
    names: dict[str, list[str]] = {}
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            names.setdefault(folded(name), []).append(name)
    return names


def folded(name: str) -> str:
    """The same in any letter case, and however accents were typed."""
    return unicodedata.normalize("NFKC", name).casefold()


def cache_folder(*names: str) -> Path:
    """CIREC's folder in the user's cache, or one inside it, made if need be. All in it can be made again."""
    import platformdirs

    top = platformdirs.user_cache_path("cirec", appauthor=False).absolute()
    try:
        if not top.joinpath(*names).is_dir():
            top.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds file names and tiny thumbnails
            top.joinpath(*names).mkdir(exist_ok=True)
    except OSError as error:
        raise unwritable_cache(top, error) from error
    return top.joinpath(*names)


def unwritable_cache(folder: Path, error: OSError) -> CirecError:
    return CirecError(f"Cannot write to the cache {folder}: {error.strerror}. Set XDG_CACHE_HOME to another folder.")
