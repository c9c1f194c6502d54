"""Which files are images."""

import importlib.util
import os
import re
from functools import cache

from cirec_cli.files import open_regular

EXTENSIONS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".gif", ".bmp", ".tif", ".tiff"}
    | {".avif", ".avifs", ".heic", ".heif", ".hif", ".pbm", ".pgm", ".ppm"}
)
RAW_EXTENSIONS = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos", ".mrw", ".nef"}
    | {".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw"}
)
# Photo folders are full of these, and opening each on every sync would be slow.
_COMPANIONS = frozenset({".aae", ".avi", ".json", ".m4v", ".mkv", ".mov", ".mp4", ".pp3", ".thm", ".xml", ".xmp"})

NEEDS_RAW_EXTRA = "camera RAW needs CIREC's 'raw' extra"
HEADER_BYTES = 16
_HEADERS = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n",
    "WEBP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM....\0\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "AVIF": rb"....ftypavi[fs]",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)",
    "PPM": rb"P[1-6]\s+(#|\d+\s+\d)",
}


def format_of(header: bytes) -> str | None:
    """Pillow's name for the format of a file that starts with these bytes, if CIREC reads that format."""
    return next((name for name, pattern in _HEADERS.items() if re.match(pattern, header, re.DOTALL)), None)


def extension(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def has_image_name(path: str) -> bool:
    return extension(path) in EXTENSIONS or extension(path) in RAW_EXTENSIONS


def is_image(path: str) -> bool:
    """Whether a regular file is named like an image, or starts like one."""
    if has_image_name(path):
        return True
    if extension(path) in _COMPANIONS:
        return False
    return _sniff(path) is not None


def is_raw(path: str, kind: str | None) -> bool:
    """Most RAW formats are TIFF inside, with only a preview where a TIFF reader looks."""
    return kind in (None, "TIFF") and extension(path) in RAW_EXTENSIONS


def lacks_decoder(path: str) -> bool:
    """Spares reading gigabytes of RAW files on every sync, only to find again that they cannot be decoded."""
    return extension(path) in RAW_EXTENSIONS and not _has_rawpy() and is_raw(path, _sniff(path))


@cache
def _has_rawpy() -> bool:
    return importlib.util.find_spec("rawpy") is not None


def _sniff(path: str) -> str | None:
    try:
        with open_regular(path) as file:
            return format_of(file.read(HEADER_BYTES))
    except OSError:
        return None
