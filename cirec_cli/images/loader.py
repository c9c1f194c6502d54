"""The one loader: a file, PIL image or array becomes the pixels that a viewer would show."""

import math
import os
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from cirec_cli import threads
from cirec_cli.errors import ImageError, summary
from cirec_cli.files import open_regular
from cirec_cli.images import colour, decoders, limits
from cirec_cli.images.decoders import Frame, Size
from cirec_cli.plugin.regions import Array, Pixels, frozen

ImageLike = str | os.PathLike[str] | Image.Image | Array

WORKING_AREA = 384 * 256
_MAX_ASPECT = 24  # longer strips are squeezed, so that the short side at the working scale is 64 or more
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


class View(NamedTuple):
    """A picture, with what its pixels do not tell.

    `alpha` has the size of the pixels, and is None for an opaque image. `profile` is that of colours other than sRGB.
    `has_more` says that other frames or pages follow. `jpeg_steps` is a JPEG's table for the
    quantisation of luma, and zeros for any other `format`.
    """

    picture: Picture
    alpha: Array | None
    profile: colour.Profile | None
    has_more: bool
    is_damaged: bool
    exif: Image.Exif
    format: str | None
    jpeg_steps: Array


def load(image: ImageLike, area: int | None = WORKING_AREA) -> Picture:
    """Read an image, scaled to about `area` pixels in its own shape, or at its own size if `area` is None."""
    return view(image, area).picture


def view(image: ImageLike, area: int | None = WORKING_AREA, *, in_srgb: bool = True) -> View:
    """As `load`. Without `in_srgb`, the colour profile is not applied."""
    if not isinstance(image, str | os.PathLike):
        with _decoding("the image"):
            given = image if isinstance(image, Image.Image) else _from_array(image)
            given.load()  # first, since Pillow applies a TIFF's orientation as it loads
            return _displayed(Frame(given, given.size), area, in_srgb)
    path = os.path.expanduser(image)
    with _decoding(path), open_regular(path) as file, ExitStack() as locks:  # held until the decoder's memory is freed
        return _displayed(decoders.first_frame(file, partial(_reduction, area), locks), area, in_srgb)


def every_frame(path: str, area: int) -> Generator[View, None, None]:
    """Each frame of an animation, or page of a document, at up to about `area` pixels."""
    with _decoding(path), open_regular(path) as file:
        for frame in decoders.every_frame(file):
            yield _displayed(frame, area if math.prod(frame.size) > area else None, in_srgb=True)


def decoder_settings() -> AbstractContextManager[None]:
    """The libraries' global settings that loading needs. Held around many loads, they are applied only once."""
    return threads.shared("decoding", _settings)


@contextmanager
def _settings() -> Iterator[None]:
    with limits.raised(), threads.ignoring_warnings():
        yield


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        with decoder_settings():
            yield
    except Exception as error:  # decoders raise nearly every kind
        raise ImageError(name, reason(error), isinstance(error, FileNotFoundError | PermissionError)) from error


def reason(error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return limits.TOO_LARGE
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


def _reduction(area: int | None, size: Size) -> Size | None:
    return scaled_size(*size, area) if area and math.prod(size) >= 4 * area else None


def _from_array(array: Array) -> Image.Image:
    if not isinstance(array, np.ndarray):
        raise ValueError(f"expected a path, a PIL image or an array, not {type(array).__name__}")
    if not array.size or array.ndim not in (2, 3) or array.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(f"an array needs the shape (height, width, 3), not {array.shape}")
    return Image.fromarray(colour.to_8_bits(array))


def _displayed(frame: Frame, area: int | None, in_srgb: bool) -> View:
    orientation, exif = _metadata(frame.image)
    transpose, down, across = _UPRIGHT.get(orientation, (0, 1, 1))
    image, alpha = colour.opaque(frame.image)
    size = scaled_size(*frame.size, area) if area else image.size
    profile = colour.profile_of(frame.image, image.mode)

    def upright(samples: Array) -> Array:
        return (samples.swapaxes(0, 1) if transpose else samples)[::down, ::across]

    pixels = upright(colour.to_srgb(_scaled(image, size), image.mode, profile if in_srgb else None))
    picture = Picture(frozen(pixels), *(frame.size[::-1] if transpose else frame.size))
    steps = np.reshape(getattr(frame.image, "quantization", {}).get(0, [0] * 64), (8, 8))
    mask = None if alpha is None else upright(_scaled(alpha, size))
    facts = frame.has_more, frame.is_damaged, exif, frame.image.format
    return View(picture, mask, profile, *facts, steps.T if transpose else steps)


def _scaled(image: Image.Image, size: Size) -> Array:
    factors = max(1, image.width // size[0] // 2), max(1, image.height // size[1] // 2)
    return resized(_samples(image.reduce(factors) if max(factors) > 1 else image), size)


def _samples(image: Image.Image) -> Array:
    if image.mode != "RGB":
        return np.asarray(image)
    # Pillow holds four bytes a pixel, and OpenCV drops the fourth faster than Pillow does.
    padded = np.frombuffer(image.tobytes("raw", "RGBX"), np.uint8).reshape(image.height, image.width, 4)
    return cv2.cvtColor(padded, cv2.COLOR_RGBA2RGB)


def _metadata(image: Image.Image) -> tuple[int, Image.Exif]:
    """The orientation, and all of the EXIF."""
    try:
        exif = image.getexif()
        return int(exif.get(Tag.Orientation, 1)), exif
    except Exception:  # viewers show a picture whose metadata is damaged
        return 1, Image.Exif()
