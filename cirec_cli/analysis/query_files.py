"""Signing many files that are queries, and searching for each of them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cirec_cli.collection.walk import image_files
from cirec_cli.errors import CirecError, ImageError
from cirec_cli.images.loader import ImageLike, Picture, load
from cirec_cli.images.sketch import sketch
from cirec_cli.images.sources import Source, digest_of
from cirec_cli.models.signatures import most_workers, sign_files
from cirec_cli.plugin.regions import Array
from cirec_cli.progress import log, task, track
from cirec_cli.search import queries
from cirec_cli.search.snapshot import Snapshot
from cirec_cli.search.variants import choose, variants
from cirec_cli.signatures.features import describe
from cirec_cli.signatures.model import Model
from cirec_cli.store import Store
from cirec_cli.threads import in_parallel, one_blas_thread
from cirec_cli.workers.jobs import PictureJob
from cirec_cli.workers.pool import Workers

_MOST_THREADS = 2  # about half of a ranking holds the GIL


class QueryFile(NamedTuple):
    """`signatures` has the file's own, followed by those of any variants.

    `itself` has the ids of that very file and of links to it, and `id` the one that was named. `first` is the lowest id
    of its content.
    """

    path: Path
    signatures: Sequence[Array]
    sketch: bytes
    itself: list[int]
    id: int | None
    first: int | None

    @property
    def signature(self) -> Array:
        return self.signatures[0]


@dataclass
class _SigningQueries(PictureJob[tuple[list[Array], bytes]]):
    model: Model
    with_variants: bool

    def process(self, pictures: Sequence[Picture], sources: Sequence[Source]) -> list[tuple[list[Array], bytes]]:
        images = [picture.pixels for picture in pictures]
        if self.with_variants:
            return [(list(map(self.model.sign, variants(image))), b"") for image in images]
        described = zip(describe(self.model.method, images), images, strict=True)
        return [([self.model.signature(seen)], sketch(image)) for seen, image in described]

    def most_workers(self) -> int | None:
        return most_workers(self.model.method)


def sign_queries(
    store: Store, snapshot: Snapshot, paths: Sequence[str], workers: Workers, *, with_variants: bool = False
) -> list[QueryFile]:
    """These files, and the images beneath these folders. An unreadable one is warned of, unless it is the only one."""
    files, problems = image_files(paths), list[ImageError]()
    found = _signed(store, snapshot, files, workers, with_variants, problems.append)
    if problems and len(files) == 1:
        raise problems[0]
    for problem in problems:
        log.warning("%s", problem)
    if not found:
        raise CirecError(f"There is no readable image in {paths[0]}." if paths else "No file or folder was given.")
    return list(found.values())


def _signed(
    store: Store,
    snapshot: Snapshot,
    files: Sequence[str],
    workers: Workers,
    with_variants: bool,
    on_problem: Callable[[ImageError], object],
) -> dict[str, QueryFile]:
    """Each readable file, in order. Only content that the index does not hold is decoded."""
    found, unknown = dict[str, QueryFile](), []
    recognise, with_digest = queries.recogniser(store, snapshot), lru_cache(maxsize=1000)(store.images.with_digest)
    with task("Reading files", len(files)) as advance:
        for path in files:
            try:
                digest = digest_of(path)
                (signature, itself), copies = recognise(path, digest), with_digest(digest)
                first = min((image.id for image in copies), default=None)
                # A file that has been edited since it was indexed has no id.
                same = sorted((image.path != path, image.away, image.id) for image in copies if image.id in itself)
                found[path] = QueryFile(Path(path), (), b"", itself, same[0][-1] if same else None, first)
                if signature is None or first is None:
                    unknown.append(Source.of(path, digest))
                else:
                    found[path] = found[path]._replace(signatures=[signature], sketch=store.sketches.of([first])[0])
            except ImageError as error:
                on_problem(error)
            advance(1)
    for source, result in sign_files(workers, _SigningQueries(snapshot.model, with_variants), unknown, "Signing"):
        if isinstance(result, ImageError):
            on_problem(result)
            found.pop(source.path, None)
        else:
            found[source.path] = found[source.path]._replace(signatures=result[0], sketch=result[1])
    return found


@one_blas_thread()
def sign(store: Store, snapshot: Snapshot, images: Sequence[ImageLike], workers: Workers) -> Array:
    """A row for each image, so one that cannot be read is an error."""

    def refuse(problem: ImageError) -> None:
        raise problem

    paths = [os.path.expanduser(image) if isinstance(image, str | os.PathLike) else None for image in images]
    files = _signed(store, snapshot, [path for path in paths if path is not None], workers, False, refuse)
    rows = [
        snapshot.model.sign(load(image).pixels) if path is None else files[path].signature
        for image, path in zip(images, paths, strict=True)
    ]
    return np.stack(rows) if rows else snapshot.gallery.vectors[:0].copy()


def search_each(
    store: Store, snapshot: Snapshot, paths: Sequence[str], top: int, among: Array | None, workers: Workers
) -> list[queries.Hit]:
    """Each file's results, as a search for it alone gives them. `among` has the ids to rank; None means all."""
    queries.check_top(top)
    gallery, ranker = queries.narrowed(store, snapshot, among)
    files = sign_queries(store, snapshot, paths, workers, with_variants=True)

    def search(file: QueryFile) -> list[queries.Hit]:
        signatures, without = file.signatures, gallery.positions(file.itself)
        chosen = signatures[choose(ranker.geometry, signatures, without) if len(signatures) > 1 else 0]
        return queries.hits_of(store, gallery.ids, ranker.rank(chosen[None], top, without), file.path)

    return [
        hit for hits in track(in_parallel(search, files, most=_MOST_THREADS), "Searching", len(files)) for hit in hits
    ]
