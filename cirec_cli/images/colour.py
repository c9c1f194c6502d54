"""From any of Pillow's modes, depths and colour profiles to opaque 8-bit sRGB."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from cirec_cli.plugin.regions import Array

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

# Deep samples rarely state their range: 12-bit data comes in 16-bit files, and floats end at 1 or at 255.
_WHITES = (1, 15, 255, 1023, 4095, 65535)


def to_8_bits(samples: Array) -> Array:
    """Scale so that the smallest usual white level that holds the samples becomes 255; failing that, their range."""
    if samples.dtype == np.uint8:
        return samples
    values = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
    low, high, slack = float(values.min()), float(values.max()), 0.0
    if samples.dtype.kind == "f":  # filters leave floats a little past black and white, and highlights far past
        slack = 0.5
        if np.count_nonzero(values > 1 + slack) < values.size / 100 and np.any((values > 0) & (values < 1)):
            high = 1
    white = next((white for white in _WHITES if -slack * white / 5 <= low and high <= white * (1 + slack)), None)
    black, span = (0, white) if white else (low, high - low or 1)
    values -= black
    values *= 255 / span
    return np.rint(values, out=values).clip(0, 255, out=values).astype(np.uint8)


def opaque(image: Image.Image) -> Image.Image:
    """The image in mode L, RGB or CMYK, with any transparency laid over white."""
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        grey = to_8_bits(samples)
        if "transparency" in image.info:
            grey = np.where(samples == image.info["transparency"], np.uint8(255), grey)
        return Image.fromarray(grey)
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "CMYK" if image.mode == "CMYK" else "RGB"
    if not image.has_transparency_data:
        return _converted(image, mode)
    layer = _converted(image, mode + "A")
    background = Image.new(mode, image.size, "white")
    background.paste(layer, mask=layer)
    return background


def _converted(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)  # converting to the same mode would copy


def to_srgb(samples: Array, mode: str, profile: bytes | None) -> Array:
    """RGB from the samples of an L, RGB or CMYK image."""
    transform = _transform(profile, mode) if isinstance(profile, bytes) else None
    if mode == "RGB" and transform is None:
        return samples
    image = Image.frombytes(mode, (samples.shape[1], samples.shape[0]), samples.tobytes())
    return np.asarray(transform.apply(image) if transform else image.convert("RGB"))


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):  # viewers ignore a profile that is damaged, or meant for another mode
        return None
    if mode == "RGB":  # most profiles are sRGB under some name, and converting costs more than all else but decoding
        probe = np.indices((6, 6, 6), np.uint8).reshape(3, 1, -1).transpose(1, 2, 0) * np.uint8(51)
        if abs(np.asarray(transform.apply(Image.fromarray(probe))).astype(int) - probe).max() <= 1:
            return None
    return transform
