"""The geometry of a label map: an array with the number of a segment for each pixel, or -1 for none."""

import numpy as np

from cirec_cli.vectors import Array


def renumbered(labels: Array) -> Array:
    """The labels as 0, 1, 2 and so on, in their own order. Negative ones become -1."""
    used = np.unique(labels[labels >= 0])
    return np.where(labels >= 0, np.searchsorted(used, labels), -1).astype(np.int32)


def bounding_boxes(labels: Array) -> Array:
    """A row (x, y, width, height) for each segment."""
    count, extents = labels.max() + 1, []
    for positions in np.indices(labels.shape)[::-1]:
        # Pixels of no segment land in the spare last entry.
        first, last = np.full(count + 1, labels.size), np.full(count + 1, 0)
        np.minimum.at(first, labels.ravel(), positions.ravel())
        np.maximum.at(last, labels.ravel(), positions.ravel())
        extents.append((first[:-1], (last - first + 1)[:-1]))
    (left, width), (top, height) = extents
    return np.stack([left, top, width, height], axis=1)


def touching(labels: Array) -> Array:
    """A row (i, j), once each way round, for any two segments that share the side of a pixel."""
    count, codes = int(labels.max()) + 1, []
    for first, second in ((labels[:, :-1], labels[:, 1:]), (labels[:-1], labels[1:])):
        border = (first != second) & (first >= 0) & (second >= 0)
        one, other = first[border].astype(np.int64), second[border].astype(np.int64)
        codes += [one * count + other, other * count + one]
    return np.stack(np.divmod(np.unique(np.concatenate(codes)), count), axis=1)
