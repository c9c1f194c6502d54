"""The TIFF variants with deep samples that Pillow, left to itself, misreads or refuses."""

import struct
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from cirec_cli.images import colour
from cirec_cli.plugin.regions import Array

_UNSIGNED, _FLOAT = 1, 3  # values of SampleFormat
_WHITE_IS_ZERO, _SEPARATE_PLANES = 0, 2


class Header:
    """The tags of the first page."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        file.seek(0)
        start = file.read(16)
        try:
            self._tags = TiffImagePlugin.ImageFileDirectory_v2(start if start[2:3] == b"+" else start[:8])
            file.seek(self._tags.next)
            self._tags.load(file)
        except (struct.error, OverflowError) as error:
            raise UnidentifiedImageError from error
        self.pixels: int = self._tags.get(Tag.ImageWidth, 0) * self._tags.get(Tag.ImageLength, 0)
        self._bits = self._tags.get(Tag.BitsPerSample, (1,))[0]
        self._format = self._tags.get(Tag.SampleFormat, (_UNSIGNED,))[0]
        self._is_grey = self._tags.get(Tag.SamplesPerPixel, 1) == 1

    def unusual(self) -> Image.Image | None:
        """The image, upright, if it is of such a variant."""
        tags = self._tags
        is_negative = tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO
        if not self._is_grey and tags.get(Tag.PlanarConfiguration) == _SEPARATE_PLANES:  # OpenCV misreads these
            return self._through_libtiff() if self._bits == 16 else None
        if not (self._bits >= 32 or (self._bits == 16 and is_negative and self._format != _FLOAT)):
            return None
        samples = self._through_opencv()
        shown = colour.to_8_bits(samples if samples.ndim == 2 else samples[..., [2, 1, 0, 3][: samples.shape[2]]])
        image = Image.fromarray(255 - shown if is_negative else shown)
        image.info["icc_profile"] = tags.get(Tag.InterColorProfile)
        return image

    def _through_opencv(self) -> Array:
        self._file.seek(0)
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            samples = cv2.imdecode(np.fromfile(self._file, np.uint8), cv2.IMREAD_UNCHANGED)
        except cv2.error as error:
            raise UnidentifiedImageError from error
        finally:
            cv2.utils.logging.setLogLevel(level)
        if samples is None:
            raise UnidentifiedImageError
        return samples

    def _through_libtiff(self) -> Image.Image:
        """Pillow's own reader takes 16-bit planes for 8-bit ones."""
        before, TiffImagePlugin.READ_LIBTIFF = TiffImagePlugin.READ_LIBTIFF, True
        try:
            with Image.open(self._file, formats=["TIFF"]) as image:
                image.load()
                return image.copy()
        finally:
            TiffImagePlugin.READ_LIBTIFF = before
