"""SURF's Fast-Hessian detector (Bay, Tuytelaars and Van Gool, 2006), with OpenSURF's conventions and defaults.

OpenCV's wheels leave SURF out as patented, and its variant finds other points.
"""

from typing import Annotated

import cv2
import numpy as np

from cirec_cli.plugin import Array, Partitioner, Pixels, Range, hookimpl, once_per_image
from cirec_plugins import planes
from cirec_plugins.patches import SalientPatches

# Each octave's sampling step, and its four filter sizes. Its first two are the last octave's second and fourth.
_OCTAVES = {
    2: (9, 15, 21, 27),
    4: (15, 27, 39, 51),
    8: (27, 51, 75, 99),
    16: (51, 99, 147, 195),
    32: (99, 195, 291, 387),
}
_AROUND = np.indices((3, 3, 3)).reshape(3, -1) - 1


class Surf(SalientPatches):
    name = "surf"
    version = "1"

    threshold: Annotated[float, Range(1e-6, 1)] = 0.0004

    def points(self, image: Pixels) -> Array:
        return fast_hessian(image, self.threshold)


@once_per_image
def fast_hessian(image: Pixels, threshold: float) -> Array:
    """A row (x, y, scale, response) for each blob."""
    height, width = image.shape[:2]
    integral = cv2.integral(planes.grey(image))
    found = [np.empty((0, 4))]
    layers: list[Array] = []
    for step, sizes in _OCTAVES.items():
        rows, columns = height // step, width // step
        if min(rows, columns) <= 2 * _margin(sizes[2], step) + 1:
            break
        padding = sizes[-1] // 2 + 1
        # Repeating the integral's border makes pixels outside the image count as 0.
        padded = cv2.copyMakeBorder(integral, padding, padding, padding, padding, cv2.BORDER_REPLICATE)
        layers = [layer[::2, ::2][:rows, :columns] for layer in layers[1::2]]
        layers += [_responses(padded, padding, size, step, rows, columns) for size in sizes[len(layers) :]]
        found += [_peaks(np.stack(layers[n - 1 : n + 2]), sizes[n - 1 : n + 2], step, threshold) for n in (1, 2)]
    return np.concatenate(found)


def _margin(size: int, step: int) -> int:
    return (size + 1) // (2 * step)


def _responses(integral: Array, padding: int, size: int, step: int, rows: int, columns: int) -> Array:
    """The determinant of the Hessian, from box filters of this size, at every sample point."""

    def down(first: int, last: int) -> Array:
        """Each sample row's sums over the rows at these offsets, still cumulative across."""
        band: Array = integral[padding + last + 1 :: step][:rows] - integral[padding + first :: step][:rows]
        return band

    def across(band: Array, first: int, last: int) -> Array:
        box: Array = band[:, padding + last + 1 :: step][:, :columns] - band[:, padding + first :: step][:, :columns]
        return box

    lobe, edge = size // 3, (size - 1) // 2
    middle = (lobe - 1) // 2
    level = down(1 - lobe, lobe - 1)
    dxx = across(level, -edge, edge) - 3 * across(level, -middle, middle)
    dyy = across(down(-edge, edge) - 3 * down(-middle, middle), 1 - lobe, lobe - 1)
    above_less_below = down(-lobe, -1) - down(1, lobe)
    dxy = across(above_less_below, 1, lobe) - across(above_less_below, -lobe, -1)
    responses: Array = (dxx.astype(float) * dyy - 0.81 * np.square(dxy.astype(float))) / (255 * size * size) ** 2
    return responses


def _peaks(layers: Array, sizes: tuple[int, ...], step: int, threshold: float) -> Array:
    """The middle layer's strict maxima among 26 neighbours, each refined by one Newton step."""
    margin = _margin(sizes[2], step) + 1
    inside = np.s_[margin : layers.shape[1] - margin + 1, margin : layers.shape[2] - margin + 1]
    highest = cv2.dilate(layers.max(axis=0), np.ones((3, 3), np.uint8))
    row, column = (found + margin for found in np.nonzero(layers[1][inside] >= np.maximum(highest[inside], threshold)))
    cubes = layers[1 + _AROUND[0], row[:, None] + _AROUND[1], column[:, None] + _AROUND[2]]
    strict = (cubes >= cubes[:, 13:14]).sum(axis=1) == 1
    row, column, cubes = row[strict], column[strict], cubes[strict]

    strides = np.array([1, 3, 9])  # in a flattened cube, along columns, rows and sizes
    plus, minus = strides[:, None] + strides, strides[:, None] - strides
    gradient = (cubes[:, 13 + strides] - cubes[:, 13 - strides]) / 2
    plus = np.where(np.eye(3, dtype=bool), strides, plus)
    hessian = cubes[:, 13 + plus] + cubes[:, 13 - plus] - cubes[:, 13 + minus] - cubes[:, 13 - minus]
    hessian *= np.where(np.eye(3, dtype=bool), 1, 0.25)
    solvable = np.linalg.det(hessian) != 0
    offsets = np.ones_like(gradient)
    offsets[solvable] = -np.linalg.solve(hessian[solvable], gradient[solvable, :, None])[:, :, 0]

    scale = 1.2 / 9 * (sizes[1] + offsets[:, 2] * (sizes[2] - sizes[1]))
    points = np.stack([(column + offsets[:, 0]) * step, (row + offsets[:, 1]) * step, scale, cubes[:, 13]], axis=1)
    kept: Array = points[(abs(offsets) < 0.5).all(axis=1)]
    return kept


@hookimpl
def cirec_partitioners() -> list[type[Partitioner]]:
    return [Surf]
