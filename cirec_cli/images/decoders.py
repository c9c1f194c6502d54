"""From a file to its first frame as it is stored, by whichever library reads its format."""

import math
import struct
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image, ImageFile, ImageSequence, UnidentifiedImageError

from cirec_cli.images import colour, formats, limits

Size = tuple[int, int]
Reduction = Callable[[Size], Size | None]
"""From an image's full size to a smaller one that would do, if decoding at a reduced size is worth it."""

_MOST_MISSING = 0.25  # of the rows of a damaged file
# Pillow also counts a JPEG's previews and depth maps as frames, and Photoshop's layers.
_STILL_FORMATS = ("MPO", "PSD")


class Frame(NamedTuple):
    """`image` may be smaller than `size`. `has_more` says that other frames or pages follow."""

    image: Image.Image
    size: Size
    has_more: bool = False
    is_damaged: bool = False


def first_frame(file: BinaryIO, reduction: Reduction, locks: ExitStack) -> Frame:
    """Given a path, Pillow would map an uncompressed file into memory, and then get a rotated TIFF wrong."""
    kind = _format(file)
    if kind == "RAW":
        return _raw(file, reduction, locks)
    if kind == "JXL":
        return _jpeg_xl(file)
    if kind == "TIFF" and (page := _unusual_tiff(file, locks)):
        return Frame(page, page.size, _has_more(page))
    image = _opened(file, kind)
    size, has_more = image.size, _has_more(image)
    smaller = reduction(size) if kind == "JPEG" else None
    if smaller:
        image.draft(None, smaller)
    # A progressive JPEG holds all its coefficients, however small the output.
    locks.enter_context(limits.memory_for(math.prod(size), 0 if "progressive" in image.info else math.prod(image.size)))
    try:
        image.load()
    except (OSError, SyntaxError):
        if kind not in ("JPEG", "PNG"):
            raise
        return Frame(_salvaged(_opened(file, kind), smaller), size, has_more, is_damaged=True)
    return Frame(image, size if smaller else image.size, has_more)  # Pillow turns a TIFF upright as it loads


def every_frame(file: BinaryIO) -> Iterator[Frame]:
    """The frames of an animation, or the pages of a document."""
    for image in ImageSequence.Iterator(_opened(file, _format(file))):
        limits.memory_for(math.prod(image.size))  # for its refusal alone: two files are read side by side
        image.load()
        yield Frame(image, image.size)


def _format(file: BinaryIO) -> str:
    start = file.read(formats.HEADER_BYTES)
    if not start:
        raise ValueError("the file is empty")
    kind = formats.format_of(start)
    if formats.is_raw(file.name, kind):
        return "RAW"
    if kind is None and formats.extension(file.name) != ".tga":  # which has no signature
        raise ValueError(formats.UNKNOWN_FORMAT)
    return kind or "TGA"


def _leniently() -> AbstractContextManager[None]:
    return limits.setting(ImageFile, "LOAD_TRUNCATED_IMAGES", True)


def _opened(file: BinaryIO, kind: str) -> Image.Image:
    if kind == "JXL":
        raise ValueError("only the first frame of a JPEG XL animation can be read")
    if kind == "AVIF":  # its signature fits some HEIF files too
        formats.register_plugins()
        return Image.open(file, formats=["AVIF", "HEIF"])
    try:
        return Image.open(file, formats=[kind])
    except (OSError, ValueError):
        with _leniently():  # passes over a PNG's damaged metadata
            return Image.open(file, formats=[kind])


def _has_more(image: Image.Image) -> bool:
    return image.format not in _STILL_FORMATS and getattr(image, "is_animated", False)


def _salvaged(image: Image.Image, smaller: Size | None) -> Image.Image:
    """What a viewer shows of a damaged file. libjpeg leaves the rows that it lacks grey, and Pillow leaves zeros."""
    image.draft(None, smaller)
    with _leniently():
        image.load()
    rows = np.asarray(image).reshape(image.height, -1)
    low, high = rows.min(axis=1), rows.max(axis=1)
    missing = high == 0 if image.format == "PNG" else (low >= 127) & (high <= 128)
    if missing.mean() > _MOST_MISSING or not high.any():
        raise ValueError("image file is truncated or damaged, and much of the image is missing")
    return image


def _unusual_tiff(file: BinaryIO, locks: ExitStack) -> Image.Image | None:
    from cirec_cli.images import tiff

    try:
        return tiff.unusual_page(file, locks)
    except (ValueError, TypeError, RuntimeError, struct.error) as error:
        if str(error) == limits.TOO_LARGE:
            raise
        raise UnidentifiedImageError from error


def _jpeg_xl(file: BinaryIO) -> Frame:
    """Through imagecodecs, since the plugin for Pillow is under the GPL."""
    import imagecodecs

    file.seek(0)
    try:
        samples = imagecodecs.jpegxl_decode(file.read(), numthreads=1)
    except RuntimeError as error:
        raise UnidentifiedImageError from error
    has_more = samples.ndim == 4 or (samples.ndim == 3 and samples.shape[2] > 4)
    image = Image.fromarray(colour.to_8_bits(samples[0] if has_more else samples))
    image.format = "JXL"
    return Frame(image, image.size, has_more)


def _raw(file: BinaryIO, reduction: Reduction, locks: ExitStack) -> Frame:
    try:
        import rawpy
    except ImportError:
        raise ValueError(formats.NEEDS_RAW_EXTRA) from None
    file.seek(0)
    with rawpy.imread(file) as raw:
        locks.enter_context(limits.memory_for(raw.sizes.width * raw.sizes.height))
        size = (raw.sizes.height, raw.sizes.width) if raw.sizes.flip & 4 else (raw.sizes.width, raw.sizes.height)
        samples = raw.postprocess(half_size=reduction(size) is not None, use_camera_wb=True)
        return Frame(Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples), size)
