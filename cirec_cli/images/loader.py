"""The one loader: a file, PIL image or array becomes the pixels that a viewer would show."""

import math
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from cirec_cli import threads
from cirec_cli.errors import ImageError, summary
from cirec_cli.files import open_regular
from cirec_cli.images import colour, formats
from cirec_cli.plugin.regions import Array, Pixels, frozen

ImageLike = str | os.PathLike[str] | Image.Image | Array

WORKING_AREA = 384 * 256
MAX_PIXELS = 600_000_000
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
_LARGE_PIXELS = 64_000_000  # a decode takes up to 8 bytes a pixel, so larger ones run one at a time
_MAX_ASPECT = 24  # longer strips are squeezed, so that the short side at the working scale is 64 or more
_ORIENTATION_TAG = 0x0112
# For each EXIF orientation: whether to transpose, and then the steps down and across.
_UPRIGHT = {
    2: (0, 1, -1),
    3: (0, -1, -1),
    4: (0, -1, 1),
    5: (1, 1, 1),
    6: (1, 1, -1),
    7: (1, -1, -1),
    8: (1, -1, 1),
}


class Picture(NamedTuple):
    """Pixels at the scale asked for, and the full size of the image as it displays."""

    pixels: Pixels
    width: int
    height: int


def load(image: ImageLike, area: int | None = WORKING_AREA) -> Picture:
    """Read an image, scaled to about `area` pixels in its own shape, or at its own size if `area` is None."""
    name = os.path.expanduser(image) if isinstance(image, str | os.PathLike) else "the image"
    try:
        with threads.shared("Pillow's pixel limit", _raised_pixel_limit), threads.ignoring_warnings():
            if isinstance(image, str | os.PathLike):
                with open_regular(name) as file, ExitStack() as locks:  # held until the decoder's memory is freed
                    return _from_file(file, area, locks)
            return _displayed(image if isinstance(image, Image.Image) else _from_array(image), area)
    except Exception as error:  # decoders raise nearly every kind
        raise ImageError(name, reason(error), isinstance(error, FileNotFoundError | PermissionError)) from error


def reason(error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return _TOO_LARGE
    if isinstance(error, UnidentifiedImageError):
        return "damaged, or in a variant of its format that cannot be decoded"
    if isinstance(error, OSError | ValueError):
        return getattr(error, "strerror", None) or str(error)
    return summary(error)


def scaled_size(width: int, height: int, area: int) -> tuple[int, int]:
    aspect = min(max(width / height, 1 / _MAX_ASPECT), _MAX_ASPECT)
    return round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))


def resized(pixels: Array, size: tuple[int, int]) -> Array:
    """Pixels at (width, height): averaged when shrinking, interpolated when growing."""
    if size == (pixels.shape[1], pixels.shape[0]):
        return pixels
    shrinking = size[0] * size[1] < pixels.shape[0] * pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


@contextmanager
def _raised_pixel_limit() -> Iterator[None]:
    """Pillow's own limit is below a phone's 200 megapixels."""
    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = limit


def _from_file(file: BinaryIO, area: int | None, locks: ExitStack) -> Picture:
    """Given a path, Pillow would map an uncompressed file into memory, and then get a rotated TIFF wrong."""
    start = file.read(formats.HEADER_BYTES)
    kind = formats.format_of(start)
    if not start:
        raise ValueError("the file is empty")
    if formats.is_raw(file.name, kind):
        return _from_raw(file, area, locks)
    if kind is None:
        raise ValueError("not an image in a format that CIREC reads")
    if kind == "HEIF":
        _register_heif()
    if kind == "TIFF":
        from cirec_cli.images import tiff

        header = tiff.Header(file)
        locks.enter_context(_memory_for(header.pixels))
        return _displayed(header.image(), area)
    with Image.open(file, formats=["AVIF", "HEIF"] if kind == "HEIF" else [kind]) as opened:
        size, pixels = opened.size, opened.width * opened.height
        if area and kind == "JPEG" and pixels >= 4 * area:
            opened.draft(None, scaled_size(*size, area))
            # A progressive JPEG holds all its coefficients, however small the output.
            locks.enter_context(_memory_for(pixels, None if "progressive" in opened.info else math.prod(opened.size)))
            return _displayed(opened, area, size)
        locks.enter_context(_memory_for(pixels))
        return _displayed(opened, area)


def _memory_for(pixels: int, decoded: int | None = None) -> AbstractContextManager[object]:
    """Refuses too large an image, and makes a large one wait for the others. `decoded` is its size if reduced."""
    if pixels > MAX_PIXELS:
        raise ValueError(_TOO_LARGE)
    return _large_decode() if (decoded or pixels) > _LARGE_PIXELS else nullcontext()


@contextmanager
def _large_decode() -> Iterator[None]:
    """glibc would keep Pillow's usual 16 MB blocks after they are freed. It returns those over 32 MB to the system."""
    core = Image.core  # type: ignore[attr-defined]  # the allocator has no other interface
    with threads.much_memory():
        usual = core.get_block_size()
        core.set_block_size(64 << 20)
        try:
            yield
        finally:
            core.set_block_size(usual)


@cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()


def _from_raw(file: BinaryIO, area: int | None, locks: ExitStack) -> Picture:
    try:
        import rawpy
    except ImportError:
        raise ValueError(formats.NEEDS_RAW_EXTRA) from None
    file.seek(0)
    with rawpy.imread(file) as raw:
        locks.enter_context(_memory_for(raw.sizes.width * raw.sizes.height))
        size = (raw.sizes.height, raw.sizes.width) if raw.sizes.flip & 4 else (raw.sizes.width, raw.sizes.height)
        halve = area is not None and size[0] * size[1] >= 4 * area
        return _displayed(Image.fromarray(raw.postprocess(half_size=halve, use_camera_wb=True)), area, size)


def _from_array(array: Array) -> Image.Image:
    if not isinstance(array, np.ndarray):
        raise ValueError(f"expected a path, a PIL image or an array, not {type(array).__name__}")
    if not array.size or array.ndim not in (2, 3) or array.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(f"an array needs the shape (height, width, 3), not {array.shape}")
    return Image.fromarray(colour.to_8_bits(array))


def _displayed(image: Image.Image, area: int | None, full_size: tuple[int, int] | None = None) -> Picture:
    image.load()  # first, since Pillow applies a TIFF's orientation as it loads
    width, height = full_size or image.size
    orientation = _UPRIGHT.get(_orientation(image))
    profile = image.info.get("icc_profile")
    image = colour.opaque(image)
    size = scaled_size(width, height, area) if area else image.size
    factors = max(1, image.width // size[0] // 2), max(1, image.height // size[1] // 2)
    if max(factors) > 1:
        image = image.reduce(factors)
    pixels = colour.to_srgb(resized(np.asarray(image), size), image.mode, profile)
    if orientation:
        transpose, down, across = orientation
        pixels = (pixels.swapaxes(0, 1) if transpose else pixels)[::down, ::across]
        width, height = (height, width) if transpose else (width, height)
    return Picture(frozen(pixels), width, height)


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(_ORIENTATION_TAG, 1))
    except Exception:  # viewers show a picture whose metadata is damaged
        return 1
