"""Which files are images."""

import importlib.util
import io
import os
from functools import cache

from PIL import Image

from cirec_cli import threads
from cirec_cli.files import open_regular

EXTENSIONS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".btf"}
    | {".avif", ".avifs", ".heic", ".heics", ".heif", ".heifs", ".hif", ".pbm", ".pgm", ".ppm", ".pnm", ".jxl"}
    | {".jp2", ".j2k", ".j2c", ".jpf", ".jpx", ".psd", ".tga", ".qoi", ".dds"}
)
RAW_EXTENSIONS = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos", ".mrw", ".nef"}
    | {".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw"}
)
# Images that CIREC cannot decode. They are listed as skipped, so that nobody takes them for indexed.
_UNREAD_EXTENSIONS = frozenset(
    {".bpg", ".cur", ".dcm", ".dib", ".emf", ".eps", ".exr", ".fits", ".hdp", ".hdr", ".icns", ".ico", ".jls", ".jxr"}
    | {".kra", ".ora", ".pam", ".pcd", ".pct", ".pcx", ".pfm", ".pict", ".psb", ".ras", ".sgi", ".svg", ".svgz"}
    | {".wbmp", ".wdp", ".wmf", ".x3f", ".xbm", ".xcf", ".xpm"}
)
# Photo folders are full of these, and opening each on every sync would be slow.
_COMPANIONS = frozenset({".aae", ".avi", ".json", ".m4v", ".mkv", ".mov", ".mp4", ".pp3", ".thm", ".xml", ".xmp"})

NEEDS_RAW_EXTRA = "camera RAW needs CIREC's 'raw' extra"
UNKNOWN_FORMAT = "not an image in a format that CIREC reads"
HEADER_BYTES = 4096
_SIGNED = ("JPEG", "PNG", "GIF", "WEBP", "TIFF", "AVIF", "HEIF", "JPEG2000", "PSD", "QOI", "DDS")
_WEAKLY_SIGNED = ("BMP", "PPM")  # two letters, with which a text may start too
_JPEG_XL_SIGNATURES = (b"\xff\x0a", b"\0\0\0\x0cJXL ")


def format_of(header: bytes) -> str | None:
    """Pillow's name for the format of a file that starts with these bytes, if CIREC reads that format."""
    if header.startswith(_JPEG_XL_SIGNATURES):
        return "JXL"
    Image.preinit()
    for name in _SIGNED:
        if name not in Image.OPEN:
            register_plugins()
        _, accepts = Image.OPEN.get(name, (None, None))
        if accepts and accepts(header):
            return name
    try:
        with threads.ignoring_warnings():
            return Image.open(io.BytesIO(header), formats=_WEAKLY_SIGNED).format
    except Image.DecompressionBombError:  # a sound header, of an image past whatever limit the host has set
        return "BMP" if header.startswith(b"BM") else "PPM"
    except (OSError, ValueError):
        return None


@cache
def register_plugins() -> None:
    """Those of the rarer formats, which a search for a JPEG or PNG should not wait for."""
    import pillow_heif

    Image.init()
    pillow_heif.register_heif_opener()


def extension(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def has_image_name(path: str) -> bool:
    return extension(path) in EXTENSIONS or extension(path) in RAW_EXTENSIONS


def is_image(path: str) -> bool:
    """Whether a regular file is named like an image, or starts like one."""
    if has_image_name(path) or extension(path) in _UNREAD_EXTENSIONS:
        return True
    if extension(path) in _COMPANIONS:
        return False
    return _sniff(path) is not None


def is_raw(path: str, kind: str | None) -> bool:
    """Most RAW formats are TIFF inside, with only a preview where a TIFF reader looks."""
    return kind in (None, "TIFF") and extension(path) in RAW_EXTENSIONS


def missing_decoder(path: str) -> str | None:
    """Why a file cannot be decoded, if its start tells. That spares reading gigabytes of them on every sync."""
    if extension(path) in _UNREAD_EXTENSIONS and _sniff(path) is None:
        return UNKNOWN_FORMAT
    if extension(path) in RAW_EXTENSIONS and not _has_rawpy() and is_raw(path, _sniff(path)):
        return NEEDS_RAW_EXTRA
    return None


@cache
def _has_rawpy() -> bool:
    return importlib.util.find_spec("rawpy") is not None


def _sniff(path: str) -> str | None:
    try:
        with open_regular(path) as file:
            return format_of(file.read(HEADER_BYTES))
    except OSError:
        return None
