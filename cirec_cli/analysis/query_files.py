"""Signing many files that are queries, and searching for each of them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cirec_cli.collection.walk import image_files
from cirec_cli.errors import CirecError, ImageError
from cirec_cli.images.loader import ImageLike, Picture, load
from cirec_cli.images.sources import Source, digest_of
from cirec_cli.models.signatures import most_workers, sign_files
from cirec_cli.plugin.regions import Array
from cirec_cli.progress import log, task, track
from cirec_cli.search import queries
from cirec_cli.search.snapshot import Snapshot
from cirec_cli.search.variants import variants
from cirec_cli.signatures.features import describe
from cirec_cli.signatures.model import Model
from cirec_cli.store import Store
from cirec_cli.threads import in_parallel, one_blas_thread
from cirec_cli.workers.jobs import PictureJob
from cirec_cli.workers.pool import Workers

_MOST_THREADS = 2  # about half of a ranking holds the GIL


class QueryFile(NamedTuple):
    """A file's signature followed by those of any variants, and the ids under which that very file is indexed."""

    signatures: Sequence[Array]
    itself: list[int]


@dataclass
class _SigningQueries(PictureJob[list[Array]]):
    model: Model
    with_variants: bool

    def process(self, pictures: Sequence[Picture], sources: Sequence[Source]) -> list[list[Array]]:
        images = [picture.pixels for picture in pictures]
        if self.with_variants:
            return [list(map(self.model.sign, variants(image))) for image in images]
        return [[self.model.signature(seen)] for seen in describe(self.model.method, images)]

    def most_workers(self) -> int | None:
        return most_workers(self.model.method)


def sign_queries(
    store: Store, snapshot: Snapshot, paths: Sequence[str], workers: Workers, *, with_variants: bool = False
) -> dict[str, QueryFile]:
    """These files, and the images beneath these folders. An unreadable one is warned of, unless it is the only one."""
    files, problems = image_files(paths), list[ImageError]()
    found = _signed(store, snapshot, files, workers, with_variants, problems.append)
    if problems and len(files) == 1:
        raise problems[0]
    for problem in problems:
        log.warning("%s", problem)
    if not found:
        raise CirecError(f"There is no readable image in {paths[0]}." if paths else "No file or folder was given.")
    return found


def _signed(
    store: Store,
    snapshot: Snapshot,
    files: Sequence[str],
    workers: Workers,
    with_variants: bool,
    on_problem: Callable[[ImageError], object],
) -> dict[str, QueryFile]:
    """Each readable file, in order. Only content that the index does not hold is decoded."""
    signatures, itself, unknown = {}, {}, []
    recognise = queries.recogniser(store, snapshot)
    with task("Reading files", len(files)) as advance:
        for path in files:
            try:
                digest = digest_of(path)
                signature, itself[path] = recognise(path, digest)
                if signature is None:
                    unknown.append(Source.of(path, digest))
                else:
                    signatures[path] = [signature]
            except ImageError as error:
                on_problem(error)
            advance(1)
    for source, result in sign_files(workers, _SigningQueries(snapshot.model, with_variants), unknown, "Signing"):
        if isinstance(result, ImageError):
            on_problem(result)
        else:
            signatures[source.path] = result
    return {path: QueryFile(signatures[path], itself[path]) for path in files if path in signatures}


@one_blas_thread()
def sign(store: Store, snapshot: Snapshot, images: Sequence[ImageLike], workers: Workers) -> Array:
    """A row for each image, so one that cannot be read is an error."""

    def refuse(problem: ImageError) -> None:
        raise problem

    paths = [os.path.expanduser(image) if isinstance(image, str | os.PathLike) else None for image in images]
    files = _signed(store, snapshot, [path for path in paths if path is not None], workers, False, refuse)
    rows = [
        snapshot.model.sign(load(image).pixels) if path is None else files[path].signatures[0]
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

    def search(path: str) -> list[queries.Hit]:
        signatures, without = files[path].signatures, gallery.positions(files[path].itself)
        chosen = signatures[ranker.choose(signatures, without) if len(signatures) > 1 else 0]
        return queries.hits_of(store, gallery.ids, ranker.rank(chosen[None], top, without), Path(path))

    return [
        hit for hits in track(in_parallel(search, files, most=_MOST_THREADS), "Searching", len(files)) for hit in hits
    ]
