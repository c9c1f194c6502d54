"""Which of several copies is the original, and why. Size alone misleads: a derived file is often the larger."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from cirec_cli.copies import quantisation
from cirec_cli.copies.alignment import Alignment, Pyramid, best_alignment
from cirec_cli.copies.decoded import USUAL_AREA, Decoded, File, decoded
from cirec_cli.images.loader import WORKING_AREA, resized, scaled_size, view
from cirec_cli.images.sketch import oriented
from cirec_cli.plugin.regions import Array

OLDEST = "oldest"
_MOST_PIXELS = 64_000_000  # larger files are judged without a look at their every pixel
_PATCH = 384  # the side of the part whose blocks are examined
_FILTERS = (Image.Resampling.BICUBIC, Image.Resampling.LANCZOS, Image.Resampling.BILINEAR, Image.Resampling.NEAREST)
_FILTER_GAIN = 0.04  # by how much the filter that was used may differ from the nearest of those
_EXPLAINED = 0.025  # of an image's coefficients, at most, are unexplained by the image that it was made from
_LOOSELY_EXPLAINED = 0.25  # enough if metadata points the same way
_NEWER_CODECS = ("WEBP", "AVIF", "HEIF", "JXL")
_SAME_PIXELS = 0.2  # grey levels on average, by which two JPEG decoders may differ
_LEAST_SCALE = 0.6  # a file at less than this share of another's resolution is not kept for its framing
_LEAST_MARGIN = 1.5  # pixels
_PLAIN = 6  # grey levels


class Preference(NamedTuple):
    """The content hash of the better of two copies, and why. The reason `OLDEST` means that neither is better."""

    winner: bytes
    reason: str


class Copy:
    """A file's luma at full size and as stored, since scaling or converting colours would blur the traces of JPEG."""

    def __init__(self, file: File) -> None:
        image = _as_stored(file)
        self.file, self.view, self.luma = file, image.view, image.luma.grey
        size = scaled_size(self.luma.shape[1], self.luma.shape[0], min(self.luma.size, WORKING_AREA))
        self.glance = Pyramid(resized(self.luma, size))
        self.names_camera = Tag.Make in self.view.exif or Tag.Model in self.view.exif

    def stated_area(self) -> int:
        """The number of pixels that the metadata gives, or 0. Many programs leave it as the camera wrote it."""
        try:
            tags = self.view.exif.get_ifd(IFD.Exif)
            return int(tags[Tag.ExifImageWidth]) * int(tags[Tag.ExifImageHeight])
        except Exception:  # missing, or damaged in any way
            return 0


def _as_stored(file: File) -> Decoded:
    if file.area <= USUAL_AREA:  # the check on pixels has usually just decoded it so
        image = decoded(file.source, file.area)
        pixels, width, height = image.view.picture
        if pixels.shape[:2] == (height, width) and not image.view.profile:
            return image
    return Decoded(view(file.source.path, None if file.area <= _MOST_PIXELS else WORKING_AREA, in_srgb=False))


_Verdict = tuple[Copy, str]


def prefer(one: Copy, other: Copy, crop: Alignment | None = None) -> Preference:
    """It depends on the two contents alone. `crop` is how the second lies on the first, if that is known."""
    large, small = sorted([one, other], key=lambda c: (-c.file.area, -c.file.source.size, c.file.source.digest))
    winner, reason = next(_verdicts(large, small, crop.inverse() if crop and large is other else crop))
    return Preference(winner.file.source.digest, reason)


def _verdicts(large: Copy, small: Copy, crop: Alignment | None) -> Iterator[_Verdict]:
    """Whatever tells two copies apart, the weightiest first."""
    yield from _only(large, small, [not copy.view.is_damaged for copy in (large, small)], "undamaged")
    if large.names_camera and not small.names_camera:
        yield large, "camera metadata"
    if large.stated_area() == small.stated_area():
        yield from _only(large, small, [c.stated_area() == c.file.area for c in (large, small)], "camera metadata")
    is_examined = large.file.area <= _MOST_PIXELS and min(small.luma.shape) >= 2 * quantisation.BLOCK
    alignment = (crop or best_alignment(large.glance, small.glance)) if is_examined else None
    if alignment and abs(_margins(large, small, alignment)).max() >= _LEAST_MARGIN:
        yield _by_framing(large, small, alignment)
    if large.file.area > small.file.area:
        yield (small, "not enlarged") if alignment and _is_enlarged(large, small, alignment) else (large, "most detail")
    yield from _by_metadata(large, small)
    if alignment and oriented(small.luma, alignment.orientation).shape == large.luma.shape:
        yield from _by_compression(large, small, alignment.orientation)
    yield large, OLDEST


def _only(one: Copy, other: Copy, has: Sequence[bool], reason: str) -> Iterator[_Verdict]:
    if has[0] != has[1]:
        yield one if has[0] else other, reason


def _by_metadata(one: Copy, other: Copy) -> Iterator[_Verdict]:
    views = one.view, other.view
    yield from _only(one, other, [each.alpha is not None for each in views], "transparency")
    yield from _only(one, other, [each.names_camera for each in (one, other)], "camera metadata")
    yield from _only(one, other, [each.profile is not None for each in views], "colour profile")


def _margins(whole: Copy, part: Copy, alignment: Alignment) -> Array:
    """How many of its pixels one image reaches beyond the other: left and top, then right and bottom."""
    starts, lengths = alignment.mapping[:2, 2], alignment.mapping.diagonal()[:2]
    margins: Array = np.array([starts, 1 - starts - lengths]) * whole.luma.shape[::-1]
    doubt = 0.6 * math.sqrt(
        whole.luma.size / min(whole.glance.grey.size, part.glance.grey.size)
    )  # 0.6 pixels of a glance
    return np.where(abs(margins) > doubt, margins, 0)


def _by_framing(large: Copy, small: Copy, alignment: Alignment) -> _Verdict:
    """One image shows more than the other: more of the scene, or just a frame."""
    covered = float(np.prod(alignment.mapping.diagonal()))
    scale = math.sqrt(small.file.area / covered / large.file.area)
    if scale < _LEAST_SCALE:
        return large, "most detail"
    outer, inner = (large, small) if covered < 1 else (small, large)
    if inner.names_camera and not outer.names_camera:
        return inner, "camera metadata"
    if _is_frame(outer, _margins(outer, inner, alignment if outer is large else alignment.inverse())):
        return inner, "no frame"
    return outer, "not cropped"


def _is_frame(outer: Copy, margins: Array) -> bool:
    """Whether the margins are plain, and the picture starts where they end. A crop cuts anywhere."""
    (left, top), (right, bottom) = np.rint(margins).astype(int)
    luma, contrasts = outer.luma.astype(np.int16), []
    for width, turned in ((top, luma), (bottom, luma[::-1]), (left, luma.T), (right, luma.T[::-1])):
        if width >= _LEAST_MARGIN:
            margin = turned[: max(1, width - 3)]  # the edge of the picture is blurred, and known to a pixel or two
            level = np.median(sample := margin[::2, ::5])
            if np.median(abs(sample - level)) > _PLAIN:
                return False
            inside, outside = (abs(row - level).mean() for row in (turned[width + 1], margin[-1]))
            contrasts.append(inside > 2 * outside + _PLAIN)
    return bool(contrasts) and 2 * sum(contrasts) >= len(contrasts)


def _is_enlarged(large: Copy, small: Copy, alignment: Alignment) -> bool:
    limit = _LOOSELY_EXPLAINED if small.names_camera and not large.names_camera else _EXPLAINED
    return _unexplained(large, oriented(small.luma, alignment.orientation)) < limit


def _by_compression(one: Copy, other: Copy, orientation: int) -> Iterator[_Verdict]:
    """For two images of one size."""
    back = Alignment(orientation, np.eye(3)).inverse().orientation
    sources = {one: oriented(other.luma, orientation), other: oriented(one.luma, back)}
    own = [_unexplained(copy, source) for copy, source in sources.items()]
    older, newer = sorted([one, other], key=lambda copy: copy.view.format in _NEWER_CODECS)
    if newer.view.format in _NEWER_CODECS and older.view.format not in _NEWER_CODECS:
        # These leave no steps to read, so only the other file can be tested.
        blocks, steps, (source,) = _coefficients(older, sources[older])
        is_made = own[older is other] < _EXPLAINED / 3
        is_inherited = older.view.jpeg_steps.any() and quantisation.shows_steps(blocks, steps, source)
        yield newer if is_made and not is_inherited else older, "not converted"
    fine, coarse = sorted([one, other], key=lambda copy: copy.view.jpeg_steps.sum())
    # Rounding and clipping leave a little unexplained in a file with much finer steps, whatever it was made from.
    noise = _EXPLAINED / (2 if coarse.view.jpeg_steps.sum() > 1.5 * fine.view.jpeg_steps.sum() else 20)
    if max(own) > 2 * min(own) + noise and min(own) < _EXPLAINED:
        yield one if own[0] > own[1] else other, "not compressed again"
    if min(own) >= _EXPLAINED and older.view.format in _NEWER_CODECS:  # their artefacts would pass for detail
        yield max(one, other, key=lambda copy: copy.file.source.size), "most detail"
    elif min(own) >= _EXPLAINED:
        yield max(one, other, key=_detail), "most detail"
    elif coarse.view.jpeg_steps.any() and not fine.view.jpeg_steps.any():
        is_export = cv2.absdiff(one.luma, np.ascontiguousarray(sources[one])).mean() < _SAME_PIXELS
        yield (coarse, "not converted") if is_export else (fine, "most detail")
    elif coarse.view.jpeg_steps.sum() > 1.1 * fine.view.jpeg_steps.sum():
        yield coarse, "not compressed again"  # the finer file only stores the coarser one's pixels at greater length


def _detail(copy: Copy) -> int:
    """How many coefficients compression has left."""
    middle = copy.luma[tuple(slice(side // 32 * quantisation.BLOCK, None) for side in copy.luma.shape)]
    return int(np.count_nonzero(abs(quantisation.coefficients(middle[: 2 * _PATCH, : 2 * _PATCH])) > 2))


def _sharpest_patch(copy: Copy) -> Array:
    """The box of a part that starts at the corner of a JPEG block. Sky and blur would tell nothing."""
    size, full = np.minimum(copy.luma.shape[::-1], _PATCH), np.array(copy.luma.shape[::-1])
    edges = resized(abs(cv2.Laplacian(copy.glance.grey, cv2.CV_32F)), tuple(np.maximum(1, full // _PATCH).tolist()))
    centre = (np.array(cv2.minMaxLoc(edges)[3]) + 0.5) / edges.shape[::-1] * full
    corner = (centre - size / 2).clip(0, full - size).astype(int) // quantisation.BLOCK * quantisation.BLOCK
    return np.array([*corner, *(corner + size)])


def _unexplained(copy: Copy, source: Array) -> float:
    """How much of a copy cannot have come from scaling `source` to its size, and then compressing that."""
    blocks, steps, sources = _coefficients(copy, source)
    gain = 0 if source.shape == copy.luma.shape else _FILTER_GAIN
    return min(quantisation.unexplained(blocks, steps, each, gain) for each in sources)


def _coefficients(copy: Copy, source: Array) -> tuple[Array, Array, list[Array]]:
    """Those of a patch of the copy, their steps, and those of that patch of `source` for each way to scale it."""
    left, top, right, bottom = box = _sharpest_patch(copy)
    patch = slice(top, bottom), slice(left, right)
    trusted = quantisation.unclipped(copy.view.picture.pixels[patch])
    sources = [source[patch]] if source.shape == copy.luma.shape else _scalings(source, copy.luma.shape, box)
    blocks, *others = (quantisation.coefficients(each)[trusted] for each in (copy.luma[patch], *sources))
    return blocks, np.maximum(quantisation.steps(blocks), copy.view.jpeg_steps.ravel()), others


def _scalings(source: Array, shape: tuple[int, ...], box: Array) -> Iterator[Array]:
    """A box of an image scaled to this shape, by each of the usual filters."""
    source, size = np.ascontiguousarray(source), tuple((box[2:] - box[:2]).tolist())
    ratios = np.divide(source.shape, shape)[::-1]
    for each in _FILTERS:
        yield np.asarray(Image.fromarray(source).resize(size, each, tuple(box * np.tile(ratios, 2))))
    warp = np.column_stack([np.diag(ratios), (box[:2] + 0.5) * ratios - 0.5])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP  # a sharper cubic than Pillow's
    yield cv2.warpAffine(source, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
