"""Making users' text harmless wherever it is shown."""

import os
import re
from functools import lru_cache

# Control characters, line separators, and marks that reverse the direction of text.
_CONTROLS = "\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(match[0])[1:-1]


def printable(text: str) -> str:
    """With control characters, and bytes of a name that are not UTF-8, spelled out as escapes."""
    return text if text.isprintable() else re.sub(f"[{_CONTROLS}\ud800-\udfff]", _escape, text)


def one_line(path: str) -> bytes:
    """A path's exact bytes, except that control characters are spelled out."""
    return os.fsencode(path if path.isprintable() else re.sub(f"[{_CONTROLS}]", _escape, path))


def for_spreadsheet(text: str) -> str:
    """With an apostrophe before anything that a spreadsheet would run as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def short_path(path: str | os.PathLike[str]) -> str:
    """Relative to the current folder, where that is shorter."""
    full = os.fspath(path)
    try:
        folder, name = os.path.split(full)
        return min(full, os.path.normpath(os.path.join(_relative(folder, os.getcwd()), name)), key=len)
    except (OSError, ValueError):  # no current folder, or another drive
        return full


_relative = lru_cache(maxsize=4096)(os.path.relpath)  # it would take most of the time of a long table
