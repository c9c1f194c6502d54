"""Reading TIFF, including the variants with deep samples that Pillow by itself misreads or refuses."""

import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from cirec_cli.images import colour
from cirec_cli.plugin.regions import Array
from cirec_cli.threads import shared

_UNSIGNED, _FLOAT = 1, 3  # values of SampleFormat
_WHITE_IS_ZERO, _SEPARATE_PLANES = 0, 2
_choosing_reader = threading.Lock()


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

    def image(self) -> Image.Image:
        """The first page, from whichever reader gets its variant right."""
        tags = self._tags
        is_negative = tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO
        if not self._is_grey and tags.get(Tag.PlanarConfiguration) == _SEPARATE_PLANES:  # OpenCV misreads these
            return self._through_pillow(libtiff=self._bits == 16)  # Pillow's own reader takes 16 bits for 8
        if not (self._bits >= 32 or (self._bits == 16 and is_negative and self._format != _FLOAT)):
            return self._through_pillow(libtiff=False)
        samples = self._through_opencv()
        shown = colour.to_8_bits(samples if samples.ndim == 2 else samples[..., [2, 1, 0, 3][: samples.shape[2]]])
        image = Image.fromarray(255 - shown if is_negative else shown)
        image.info["icc_profile"] = tags.get(Tag.InterColorProfile)
        return image

    def _through_opencv(self) -> Array:
        self._file.seek(0)
        try:
            with shared("OpenCV's log", _silent_opencv):
                samples = cv2.imdecode(np.fromfile(self._file, np.uint8), cv2.IMREAD_UNCHANGED)
        except cv2.error as error:
            raise UnidentifiedImageError from error
        if samples is None:
            raise UnidentifiedImageError
        return samples

    def _through_pillow(self, libtiff: bool) -> Image.Image:
        """Pillow picks its reader by a global as it opens a file. Decoding comes later, outside the lock."""
        with _choosing_reader:
            before, TiffImagePlugin.READ_LIBTIFF = TiffImagePlugin.READ_LIBTIFF, libtiff
            try:
                return Image.open(self._file, formats=["TIFF"])
            finally:
                TiffImagePlugin.READ_LIBTIFF = before


@contextmanager
def _silent_opencv() -> Iterator[None]:
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        yield
    finally:
        cv2.utils.logging.setLogLevel(level)
