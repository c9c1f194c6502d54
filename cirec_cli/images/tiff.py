"""The variants of TIFF that Pillow misreads or refuses, through tifffile."""

import logging
from contextlib import ExitStack
from typing import BinaryIO

import numpy as np
import tifffile
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from tifffile import PHOTOMETRIC

from cirec_cli.images import colour, limits


def unusual_page(file: BinaryIO, locks: ExitStack) -> Image.Image | None:
    """The first page, unless Pillow reads it rightly. As in Pillow's images, `is_animated` says that more follow."""
    file.seek(0)
    with limits.setting(logging.getLogger("tifffile"), "disabled", True), tifffile.TiffFile(file) as tiff:
        if not tiff.pages:
            raise UnidentifiedImageError
        page = tiff.pages.first
        is_negative, has_planes = page.photometric == PHOTOMETRIC.MINISWHITE, page.axes.startswith("S")
        is_deep = page.bitspersample > 16 or (page.bitspersample == 16 and (is_negative or has_planes))
        is_float = page.sampleformat == tifffile.SAMPLEFORMAT.IEEEFP
        if not (is_deep or is_float or (tiff.is_bigtiff and tiff.byteorder == ">")):
            return None
        locks.enter_context(limits.memory_for(page.imagewidth * page.imagelength))
        samples = page.asarray(maxworkers=1)
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            samples = page.colormap.T[samples]
        samples = colour.to_8_bits(np.moveaxis(samples, 0, -1) if has_planes else samples)
        if page.photometric == PHOTOMETRIC.SEPARATED:
            image = Image.frombytes("CMYK", samples.shape[1::-1], samples[..., :4].tobytes())
        else:
            image = Image.fromarray(255 - samples if is_negative else samples)
        image.info["icc_profile"] = page.iccprofile
        image.getexif()[Tag.Orientation] = page.tags.valueof(Tag.Orientation, 1)
        vars(image)["is_animated"] = tiff.pages.is_multipage
        return image
