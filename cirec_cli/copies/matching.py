"""The worker's part of a match: from a query's file to the indexed images that share pixels with it."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from cirec_cli.copies import geometry, overlap, points
from cirec_cli.copies.lookup import InvertedFile
from cirec_cli.copies.verification import is_copy
from cirec_cli.errors import ImageError
from cirec_cli.files import identity
from cirec_cli.images.loader import WORKING_AREA, load, scaled_size
from cirec_cli.images.sources import Source, digest_of
from cirec_cli.store import Store
from cirec_cli.store.database import Database
from cirec_cli.store.images import Image
from cirec_cli.vectors import Array
from cirec_cli.workers.jobs import Job, attempted

Kind = Literal["identical", "copy", "edit"]
Outline = tuple[tuple[float, float], ...]
"""The corners of a polygon, as shares of an image's width and height."""

_WHOLE: Outline = (0, 0), (1, 0), (1, 1), (0, 1)
_FEW_QUERIES = 4  # for more, building the whole inverted file once is quicker than building a part of it for each
_IMAGES_IN_MEMORY = 300_000  # in the inverted files of all workers together, at about 7 kB each
_PATIENCE, _PATIENCE_AFTER_A_MATCH = 20, 4  # candidates that may fail in a row
_LEAST_SHARE_OF_A_COPY = 0.6


class Shared(NamedTuple):
    """What a query shares with one indexed file."""

    image: Image
    kind: Kind
    score: float
    query_outline: Outline = _WHOLE
    outline: Outline = _WHOLE


class _Query(NamedTuple):
    source: Source
    grey: Array
    area: int
    points: points.Query


@dataclass
class Matching(Job[str, list[Shared]]):
    """Matches `total` files against the images `ids` of an index, one for each content, with points under `model`.

    `among` has all the images that may be named, if not every one. `bursts` is as in `overlap.agreement`, and then
    every match is called an edit. `to_back_up` has the identities of files that must not vouch for one another, and
    with it, the search ends at the first identical file or copy.
    """

    index: Path
    model: int
    ids: Array
    total: int
    among: frozenset[int] | None = None
    bursts: bool = False
    to_back_up: frozenset[object] = frozenset()
    _whole_file: InvertedFile | None = field(default=None, init=False)

    def run(self, items: Sequence[str]) -> list[list[Shared] | ImageError]:
        with closing(Database.open(self.index)) as db:
            store = Store(db)
            return attempted(lambda path: self._match(store, path), items)

    def path(self, item: str) -> str:
        return item

    def most_workers(self) -> int:
        return max(1, _IMAGES_IN_MEMORY // max(len(self.ids), 1))

    def _match(self, store: Store, path: str) -> list[Shared]:
        source = Source.of(path, digest_of(path))
        found = [Shared(image, "identical", 1.0) for image in self._files(store, source.digest, path)]
        if found and self.to_back_up:
            return found
        pixels, width, height = load(path, round(WORKING_AREA * points.QUERY_SCALE**2))
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        query, failures = _Query(source, grey, width * height, points.query_points(grey)), 0
        for number in self._candidates(store, query.points):
            before = len(found)
            with suppress(ImageError):  # an indexed file that cannot be read now is no match
                found += self._check(store, query, number)
            failures = 0 if len(found) > before else failures + 1
            if failures >= (_PATIENCE_AFTER_A_MATCH if found else _PATIENCE):
                break
            if self.to_back_up and any(each.kind == "copy" for each in found):
                break
        return found

    def _candidates(self, store: Store, query: points.Query) -> list[int]:
        if not (len(self.ids) and len(query.coefficients)):
            return []
        inverted = self._whole_file
        if inverted is None:
            only = [query] if self.total <= _FEW_QUERIES else []
            inverted = InvertedFile(store.signatures.blocks(self.model), self.ids, only)
            self._whole_file = None if only else inverted
        found: list[int] = inverted.candidates(query).tolist()
        return found

    def _files(self, store: Store, digest: bytes, query: str) -> Iterator[Image]:
        """The indexed files that hold this content now, as hashing them shows, but for the query and links to it."""
        for image in store.images.with_digest(digest):
            if (self.among is None or image.id in self.among) and os.path.exists(image.path):
                with suppress(ImageError):
                    file = identity(image.path)
                    if file != identity(query) and file not in self.to_back_up and digest_of(image.path) == digest:
                        yield image

    def _check(self, store: Store, query: _Query, number: int) -> list[Shared]:
        image, packed = store.images.get([number]).get(number), store.signatures.get(self.model, [number]).get(number)
        if image is None or packed is None or image.source.digest == query.source.digest:
            return []
        size, query_size = np.array(scaled_size(image.width, image.height, WORKING_AREA)), _size(query.grey)
        shrink = math.sqrt(WORKING_AREA / query.grey.size)
        mappings = geometry.mappings(query.points, query_size * shrink, points.Points.of(packed), size)
        files = list(self._files(store, image.source.digest, query.source.path)) if mappings else []
        if not files:
            return []
        grey, may_be_copy = cv2.cvtColor(files[0].source.load().pixels, cv2.COLOR_RGB2GRAY), not self.bursts
        for mapping in (each * [shrink, shrink, 1] for each in mappings):
            stretch = abs(np.linalg.det(mapping[:, :2]))
            finest = math.sqrt(min(1, query.area / query.grey.size / stretch, image.width * image.height / grey.size))
            score = overlap.agreement(query.grey, grey, mapping, finest, bursts=self.bursts)
            polygon = overlap.corners_within(mapping, query_size, size)
            kind: Kind = "edit"
            larger = max(grey.size, query.grey.size * stretch)
            if may_be_copy and len(polygon) and cv2.contourArea(polygon) >= _LEAST_SHARE_OF_A_COPY * larger:
                may_be_copy = False
                if is_copy(query.source, files[0].source):
                    kind, score = "copy", score or 1.0
            if score:
                in_query = cv2.transform(polygon[:, None], cv2.invertAffineTransform(mapping))[:, 0]
                outlines = _outline(in_query / query_size), _outline(polygon / size)
                return [Shared(each, kind, score, *outlines) for each in files]
        return []


def _size(grey: Array) -> Array:
    return np.array(grey.shape[::-1])


def _outline(corners: Array) -> Outline:
    return tuple((x, y) for x, y in corners.clip(0, 1).round(4).tolist())
