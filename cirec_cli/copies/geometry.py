"""How a query lies on an indexed image, from their salient points. Both are taken at the working scale."""

import cv2
import numpy as np

from cirec_cli.copies.lookup import nearest_codes
from cirec_cli.copies.points import Points, Query, scale_of
from cirec_cli.vectors import Array

_NEIGHBOURS, _FARTHEST = 4, 17
_HYPOTHESES, _POSES = 60, 3
_FEWEST_AGREEING = 4
_PLACE_ERROR, _ANGLE_ERROR, _SCALE_ERROR = 3.0, 0.07, 0.22  # in pixels of a point's level, in turns, and as a logarithm


def mappings(query: Query, query_size: Array, points: Points, size: Array) -> list[Array]:
    """Affine maps from the query's pixels to the image's on which several pairs of points agree, likeliest first.

    There may be more than one, since a caption that both images have may lie otherwise than the photo. Each pair of
    points proposes a whole similarity, as in Philbin et al. (2007), which is then fitted to the pairs that agree.
    """
    apart, nearest = nearest_codes(points.codes, query.points.codes, _NEIGHBOURS)
    order = np.argsort(apart, axis=None, kind="stable")[: np.count_nonzero(apart <= _FARTHEST)]
    theirs, ours = order // _NEIGHBOURS, nearest.ravel()[order]
    is_mirrored = query.is_mirrored[ours]

    # As complex numbers, a similarity is target = factor * source + shift, where a mirrored source is conjugated.
    targets, sources = points.places[theirs] * size @ [1, 1j], query.points.places[ours] * query_size @ [1, 1j]
    sources = np.where(is_mirrored, sources.conj(), sources)
    turns = points.angles[theirs] - np.where(is_mirrored, -1, 1) * query.points.angles[ours]
    factors = scale_of(query.points.levels[ours] - points.levels[theirs]) * np.exp(2j * np.pi * turns)
    errors = _PLACE_ERROR / scale_of(points.levels[theirs])

    def alike(first: Array | complex, second: Array) -> Array:
        ratios = first / second
        return np.asarray(
            (abs(np.log(abs(ratios))) < _SCALE_ERROR) & (abs(np.angle(ratios)) < 2 * np.pi * _ANGLE_ERROR)
        )

    tried, some = np.arange(min(len(ours), _HYPOTHESES))[:, None], slice(8 * _HYPOTHESES)
    expected = factors[tried] * (sources[some] - sources[tried])
    agree = abs(expected - (targets[some] - targets[tried])) < 2 * errors[some] + 0.25 * abs(expected)
    agree &= alike(factors[tried], factors[some]) & (is_mirrored[tried] == is_mirrored[some])

    found: list[tuple[int, Array]] = []
    while len(found) < _POSES and agree.sum(axis=1).max(initial=0) >= _FEWEST_AGREEING:
        best = agree.sum(axis=1).argmax()
        members = np.flatnonzero(agree[best])
        agree[:, members] = False
        for _ in range(2):  # the second time, with all the pairs that the first fit explains
            fitted = cv2.estimateAffinePartial2D(_xy(sources[members]), _xy(targets[members]), maxIters=200)[0]
            if fitted is None or not (factor := complex(*fitted[:, 0])):
                break
            fits = abs(factor * sources + complex(*fitted[:, 2]) - targets) < errors
            members = np.flatnonzero(fits & (is_mirrored == is_mirrored[best]))
            members = members[alike(factor, factors[members])]
            if len(set(theirs[members].tolist())) < _FEWEST_AGREEING:
                break
        else:
            found.append((len(set(theirs[members].tolist())), fitted * [1, -1 if is_mirrored[best] else 1, 1]))
    return [mapping for _, mapping in sorted(found, key=lambda each: -each[0])]


def _xy(places: Array) -> Array:
    return np.stack([places.real, places.imag], axis=1)
