"""From any of Pillow's modes, depths and colour profiles to opaque 8-bit sRGB."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image

from cirec_cli.images.nclx import Nclx
from cirec_cli.plugin.regions import Array

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

# Deep samples rarely state their range: 12-bit data comes in 16-bit files, and floats end at 1 or at 255.
_WHITES = (1, 15, 255, 1023, 4095, 65535)
_WHITE, _GREY = 255, 128  # what transparency is laid over
_GLANCE_SIDE, _EDGE_CONTRAST = 256, 24

Profile = bytes | Nclx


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


def opaque(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    """The image in mode L, RGB or CMYK with any transparency laid over a backdrop, and its alpha if it has any."""
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        grey = Image.fromarray(to_8_bits(samples))
        if "transparency" not in image.info:
            return grey, None
        grey.putalpha(Image.fromarray(samples != image.info["transparency"]))
        image = grey
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "CMYK" if image.mode == "CMYK" else "RGB"
    if not image.has_transparency_data:
        return _converted(image, mode), None
    layer = _converted(image, mode + "A")
    alpha = layer.getchannel("A")
    if alpha.getextrema() == (255, 255):
        return layer.convert(mode), None
    background = Image.new(mode, image.size, (_backdrop(layer),) * len(mode))
    background.paste(layer, mask=layer)
    return background, alpha


def _backdrop(layer: Image.Image) -> int:
    """White, as in viewers, unless that would hide a third of the image's edges, as it does those of white artwork."""
    glance = np.asarray(layer.reduce(max(1, max(layer.size) // _GLANCE_SIDE)).convert("LA"), np.float32)
    grey, alpha = glance[..., 0], glance[..., 1] / 255
    over_white, over_grey = (
        cv2.morphologyEx(level + (grey - level) * alpha, cv2.MORPH_GRADIENT, np.ones((3, 3))) > _EDGE_CONTRAST
        for level in (_WHITE, _GREY)
    )
    return _GREY if np.count_nonzero(over_grey & ~over_white) > np.count_nonzero(over_white) / 2 else _WHITE


def _converted(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)  # converting to the same mode would copy


def profile_of(image: Image.Image, mode: str) -> Profile | None:
    """What the file says of its colours in this mode; None if that is nothing, or sRGB."""
    profile, codes = image.info.get("icc_profile"), image.info.get("nclx_profile")
    if profile and isinstance(profile, bytes):
        return profile if _transform(profile, mode) else None
    nclx = Nclx(codes["color_primaries"], codes["transfer_characteristics"]) if codes else None
    return None if nclx is None or nclx.is_srgb() else nclx


def to_srgb(samples: Array, mode: str, profile: Profile | None) -> Array:
    """RGB from the samples of an L, RGB or CMYK image."""
    transform = _transform(profile, mode) if isinstance(profile, bytes) else None
    if mode != "RGB" or transform:
        image = Image.frombytes(mode, (samples.shape[1], samples.shape[0]), samples.tobytes())
        samples = np.asarray(transform.apply(image) if transform else image.convert("RGB"))
    return profile.to_srgb(samples) if isinstance(profile, Nclx) else samples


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
