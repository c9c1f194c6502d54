"""The check on the pixels behind a match: where two aligned images overlap, do they show the same photo?"""

import math

import cv2
import numpy as np

from cirec_cli.images.loader import resized
from cirec_cli.vectors import Array

_COMPARED_PIXELS, _CELL = 30_000, 10
_LEAST_OVERLAP = 0.25
_LEAST_DETAIL = 1.2
_SAME, _UNRELATED, _SAME_SHADING = 0.7, 0.4, 0.8  # correlations
_BACKGROUND_SHARE, _BACKGROUND_LEVELS, _DRAWN_SHARE = 0.03, 6, 0.2
_FEWEST_CELLS, _LEAST_AREA = 10, 0.06
_THINNEST_HOLE, _LARGEST_HOLE = 5, 0.15  # in cells, and as a share of those that agree
_COVERED_WEIGHT, _COVERING_GAIN = 0.3, 1.5
_MOST_MOVED = 0.05  # as a share of the cells that agree
_LEAST_AGREEMENT, _LEAST_AGREEMENT_OF_GRAPHICS = 0.5, 0.95
# Two shots of one scene agree only roughly. So the rougher the agreeing cells are, the more of them there must be.
_CLOSENESS, _AGREEMENT_NEEDED = (0.96, 0.99), (0.88, _LEAST_AGREEMENT)


def corners_within(mapping: Array, source: Array, target: Array) -> Array:
    """The polygon in which an image of the size `source`, once mapped, covers one of the size `target`."""
    unit_square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    mapped = unit_square * source @ mapping[:, :2].T + mapping[:, 2]
    polygon = cv2.intersectConvexConvex(mapped.astype(np.float32), (unit_square * target).astype(np.float32))[1]
    return np.empty((0, 2), np.float32) if polygon is None else polygon[:, 0]


def agreement(query: Array, image: Array, mapping: Array, finest: float, *, bursts: bool = False) -> float:
    """The share of their common detail that is the same in two grey images; 0 if they do not show one picture.

    `mapping` leads from the query's pixels to the image's. `finest` is the share of the image's resolution at which
    both have real detail. Each cell of the overlap is compared by the correlation of its band-passed pixels, which no
    change of brightness or contrast disturbs. With `bursts`, another shot of the same scene counts as the same photo.

    Captions, borders and the chrome of a screenshot are drawn on flat backgrounds. They may be the same around
    different photos, and different around the same one, so they count only where neither image holds a photo.
    """
    polygon = corners_within(mapping, np.array(query.shape[::-1]), np.array(image.shape[::-1]))
    area, stretch = cv2.contourArea(polygon) if len(polygon) else 0, abs(np.linalg.det(mapping[:, :2]))
    smaller = min(image.size, query.size * stretch)
    if area < _LEAST_OVERLAP * smaller:
        return 0
    scale = min(finest, math.sqrt(_COMPARED_PIXELS / area))
    start, cells = polygon.min(axis=0), (np.ptp(polygon, axis=0) * scale // _CELL).astype(int)
    if cells.prod() < _FEWEST_CELLS:
        return 0
    to_frame = np.array([[scale, 0, -scale * start[0]], [0, scale, -scale * start[1]]])
    first, first_flat, inside = _laid(query, to_frame @ np.vstack([mapping, [0, 0, 1]]), cells * _CELL)
    second, second_flat, _ = _laid(image, to_frame, cells * _CELL)

    def by_cell(values: Array) -> Array:
        return cv2.resize(values.astype(np.float32), tuple(cells), interpolation=cv2.INTER_AREA)

    details = [cv2.GaussianBlur(each, (0, 0), 0.9) - cv2.GaussianBlur(each, (0, 0), 2.5) for each in (first, second)]
    spreads, is_inside = [np.sqrt(by_cell(each**2)) for each in details], by_cell(inside) > 0.99
    correlations = by_cell(details[0] * details[1]) / np.maximum(spreads[0] * spreads[1], 1e-6)
    is_same, has_detail = correlations > _SAME, np.greater(spreads, _LEAST_DETAIL) & is_inside
    is_photo = has_detail & np.less([by_cell(first_flat), by_cell(second_flat)], _DRAWN_SHARE)

    # A photo's cell may be covered if it is flat or drawn on in the other image, or still shows through, as under a
    # watermark. Such a cell counts less against a match.
    agrees = is_same & is_photo.all(axis=0)
    same, differs = correlations[agrees], is_photo.any(axis=0) & ~is_same
    other = np.count_nonzero(is_photo.all(axis=0) & (correlations < _UNRELATED))
    covered = np.count_nonzero(differs) - other
    if not bursts and len(same):
        # What is laid over a photo has far more detail than it, or far less. A moved subject has about as much.
        gains = np.log((spreads[0] + 0.5) / (spreads[1] + 0.5))
        has_moved = is_photo.all(axis=0) & (abs(gains - np.median(gains[agrees])) < np.log(_COVERING_GAIN))
        amid, is_unrelated = _hull(agrees), has_detail.any(axis=0) & (correlations < _UNRELATED)
        hole, moved = amid & _solid(is_unrelated), amid & is_unrelated & has_moved
        if hole.sum() > _LARGEST_HOLE * len(same) or moved.sum() > _MOST_MOVED * len(same):
            return 0
    if len(same) >= max(_FEWEST_CELLS, _LEAST_AREA * smaller * (scale / _CELL) ** 2):
        # On two smooth photos, a watermark is all the detail that there is. Their light and shade still differ.
        shading = np.cov(by_cell(first)[agrees], by_cell(second)[agrees])
        if shading[0, 1] < _SAME_SHADING * np.sqrt(shading[0, 0] * shading[1, 1]):
            return 0
        needed = _LEAST_AGREEMENT if bursts else np.interp(np.median(same), _CLOSENESS, _AGREEMENT_NEEDED)
        share = len(same) / (len(same) + other + _COVERED_WEIGHT * covered)
        return float(share) if share >= needed else 0
    detailed = is_same[has_detail.any(axis=0)]
    is_all_alike = len(detailed) >= _FEWEST_CELLS and detailed.mean() >= _LEAST_AGREEMENT_OF_GRAPHICS
    return float(detailed.mean()) if is_all_alike else 0


def _hull(cells: Array) -> Array:
    """The cells that lie among these. What differs beyond them may be a neighbour in a collage."""
    hull = np.zeros(cells.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.argwhere(cells)[:, ::-1].astype(np.int32)), 1)
    return hull > 0


def _solid(cells: Array) -> Array:
    """Those that make patches too thick to be a line of text, as another photo in the same frame does."""
    patches, square = cv2.medianBlur(cells.astype(np.uint8), 3), np.ones((_THINNEST_HOLE,) * 2, np.uint8)
    return cv2.morphologyEx(patches, cv2.MORPH_OPEN, square, borderValue=0) > 0


def _laid(image: Array, mapping: Array, size: Array) -> tuple[Array, Array, Array]:
    """The image in a frame of this size, as floats; the share of background there; and where it has pixels."""
    shrink = min(1.0, math.sqrt(abs(np.linalg.det(mapping[:, :2]))))
    small = max(1, round(image.shape[1] * shrink)), max(1, round(image.shape[0] * shrink))
    linear = mapping[:, :2] * np.divide(image.shape[::-1], small)
    warp = np.c_[linear, mapping[:, 2] + linear.sum(axis=1) / 2 - 0.5]  # OpenCV counts from a pixel's centre
    laid, flat = (
        cv2.warpAffine(resized(each, small).astype(np.float32), warp, tuple(size), borderMode=cv2.BORDER_REPLICATE)
        for each in (image, _background(image))
    )
    return laid, flat / 255, cv2.warpAffine(np.ones(small[::-1], np.uint8), warp, tuple(size), flags=cv2.INTER_NEAREST)


def _background(grey: Array) -> Array:
    """255 at the pixels near a level that stands out in the histogram, as a drawn background's does."""
    shares = np.pad(cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel() / grey.size, 8)
    at, around = (np.convolve(shares, np.ones(width), "same") for width in (3, 17))
    stands_out = (at > _BACKGROUND_SHARE) & (at > 0.6 * around)
    is_near = np.convolve(stands_out, np.ones(2 * _BACKGROUND_LEVELS + 1), "same") > 0
    return cv2.LUT(grey, is_near[8:-8].astype(np.uint8) * 255)
