"""A search, from the example images to the results."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeGuard

import numpy as np

from cirec_cli.collection.selection import Indexed, ids_at
from cirec_cli.errors import CirecError, ImageError
from cirec_cli.files import canonical
from cirec_cli.images.labels import clean, ordered
from cirec_cli.images.loader import WORKING_AREA, ImageLike, load
from cirec_cli.images.sources import digest_of
from cirec_cli.plugin.regions import Array, Pixels
from cirec_cli.search.ranking import Ranker, Ranking
from cirec_cli.search.snapshot import Snapshot, ranker_for
from cirec_cli.search.variants import choose, variants
from cirec_cli.signatures.distances import distances
from cirec_cli.signatures.features import describe
from cirec_cli.signatures.model import Model
from cirec_cli.store import Store
from cirec_cli.store.images import Image
from cirec_cli.store.signatures import Gallery
from cirec_cli.threads import one_blas_thread
from cirec_cli.vectors import quantised

Region = tuple[int, int, int, int]


Example = ImageLike | Indexed
"""An image, an indexed image, or a signature: an array with one dimension, or with two for several."""


@dataclass(frozen=True)
class Hit:
    """One result. `away` says that the file was missing when the index last looked.

    `channels` has each channel's own distance, if the search was to explain and the file can be read. `copies` is the
    number of other files with the same picture, which get no result of their own. `id` is the image's number in this
    index. `query` is the file that was searched for, in the results of `search_each`.
    """

    rank: int
    path: Path
    distance: float
    labels: tuple[str, ...]
    away: bool
    channels: dict[str, float] | None = None
    copies: int = 0
    id: int = field(kw_only=True, compare=False)  # two indexes of the same images give equal results
    query: Path | None = field(default=None, kw_only=True)

    @property
    def label(self) -> str | None:
        return self.labels[0] if self.labels else None


class Query(NamedTuple):
    """An image's stored signature, if its content is indexed, and the ids under which that very file is."""

    signature: Array | None
    itself: list[int]


def recogniser(store: Store, snapshot: Snapshot) -> Callable[[str, bytes], Query]:
    """A function from a file's path and content hash to what the index knows of it. Use it for one job only."""
    real_path = lru_cache(maxsize=1000)(os.path.realpath)

    @lru_cache(maxsize=1000)
    def of_content(digest: bytes) -> tuple[Array | None, dict[str, list[int]]]:
        copies, by_real_path = store.images.with_digest(digest), dict[str, list[int]]()
        for image in copies:
            by_real_path.setdefault(real_path(image.path), []).append(image.id)
        positions = snapshot.gallery.positions([image.id for image in copies])
        return snapshot.gallery.vectors[positions[0]] if len(positions) else None, by_real_path

    def recognise(path: str, digest: bytes) -> Query:
        with store.db.reading():
            real, (signature, by_real_path) = real_path(path), of_content(digest)
            if real in by_real_path:
                return Query(signature, by_real_path[real])
            real = real_path(canonical(path))  # the index may spell it in another letter case, or it has been edited
            itself = {*by_real_path.get(real, ()), *(image.id for image in store.images.at(real))}
        return Query(signature, sorted(itself))

    return recognise


@one_blas_thread()
def search(
    store: Store,
    snapshot: Snapshot,
    examples: Sequence[Example],
    top: int,
    *,
    unwanted: Sequence[Example],
    texts: Sequence[str],
    unwanted_texts: Sequence[str],
    region: Region | None,
    among: Array | None,
    explain: bool,
) -> list[Hit]:
    """`among` has the ids of the images to rank; None means all."""
    check_top(top)
    examples, unwanted = _one_by_one(examples), _one_by_one(unwanted)
    if not (examples or texts):
        raise CirecError("A search needs an example image, or words.")
    has_one_query = bool(examples) and all(isinstance(each, Indexed) for each in examples[1:])
    if (region and not has_one_query) or (explain and not examples):
        raise CirecError("A region goes with exactly one example image, and explaining needs at least one.")
    (gallery, ranker), model = narrowed(store, snapshot, among), snapshot.model
    given, recognise = [*examples, *unwanted], recogniser(store, snapshot)
    known = [_known(store, snapshot, recognise, each) for each in given]
    without = gallery.positions(sorted({number for query in known for number in query.itself}))
    # Whoever has judged a result has seen its picture. The query's own copies may be what the search is for.
    if marked := [each.id for each in given[0 if texts else 1 :] if isinstance(each, Indexed)]:
        without = np.union1d(without, ranker.with_copies(gallery.positions(marked)))

    signatures = []
    for number, (stored, _) in enumerate(known):
        if region and number == 0:
            given[0], stored = cut_out(_image(store, given[0]), region), None
        if stored is None:  # a file whose content is indexed is not decoded, so no descriptor has to load its model
            given[number], stored = _best_variant(model, ranker, load(_image(store, given[number])).pixels, without)
        signatures.append(stored)
    wanted, others = (
        np.array([*(model.sign_text(words) if words else ()), *signed])
        for words, signed in [(texts, signatures[: len(examples)]), (unwanted_texts, signatures[len(examples) :])]
    )
    hits = hits_of(store, gallery.ids, ranker.rank(wanted, top, without, others, (len(texts), len(unwanted_texts))))
    return _explained(model, [_image(store, each) for each in given[: len(examples)]], hits) if explain else hits


def check_top(top: int) -> None:
    if top < 1:
        raise CirecError(f"top must be 1 or more, not {top}.")


def narrowed(store: Store, snapshot: Snapshot, among: Array | None) -> tuple[Gallery, Ranker]:
    """The part of the gallery that has these ids, or all of it for None, and its ranker."""
    if among is None:
        return snapshot.gallery, snapshot.ranker
    rows = snapshot.gallery.positions(among)
    gallery = Gallery(snapshot.gallery.ids[rows], snapshot.gallery.vectors[rows])
    return gallery, ranker_for(store, snapshot.model, gallery)


def _one_by_one(examples: Sequence[Example]) -> list[Example]:
    """A matrix of signatures becomes its rows. No signature is unsigned, so such a matrix is a grey image."""
    single: list[Example] = []
    for each in examples:
        if isinstance(each, np.ndarray) and each.ndim == 2 and each.dtype.kind in "if":
            single.extend(each)
        else:
            single.append(each)
    return single


def _is_signature(example: Example) -> TypeGuard[Array]:
    return isinstance(example, np.ndarray) and example.ndim == 1


def _known(store: Store, snapshot: Snapshot, recognise: Callable[[str, bytes], Query], example: Example) -> Query:
    """What can be said of an example without decoding it."""
    if isinstance(example, Indexed):
        rows = snapshot.gallery.positions([(image := _indexed(store, example)).id])
        if not len(rows):
            raise CirecError(f"{image.path} has no signature for the method {snapshot.record.name}.")
        return Query(snapshot.gallery.vectors[rows[0]], [image.id])
    if isinstance(example, str | os.PathLike):
        path = os.path.expanduser(example)
        return recognise(path, digest_of(path))
    return Query(_as_stored(example, snapshot) if _is_signature(example) else None, [])


def _indexed(store: Store, example: Indexed) -> Image:
    found = store.images.get([int(example.id)]) if isinstance(example.id, int | np.integer) else {}
    if not found:
        raise CirecError(f"The index has no image with the id {example.id!r}. It may have been removed.")
    return found[example.id]


def _image(store: Store, example: Example) -> ImageLike:
    """Where an example's pixels are."""
    if _is_signature(example):
        raise CirecError("A signature has no pixels, so it goes with neither a region nor explaining.")
    return _indexed(store, example).path if isinstance(example, Indexed) else example


def _as_stored(signature: Array, snapshot: Snapshot) -> Array:
    """A caller's signature, checked, and in the gallery's type."""
    stored = snapshot.gallery.vectors
    if len(signature) != stored.shape[1]:
        raise CirecError(
            f"A signature of the method {snapshot.record.name} has {stored.shape[1]:,} values, and this one has "
            f"{len(signature):,}. An image needs the shape (height, width, 3)."
        )
    if signature.dtype.kind not in "iuf" or not (abs(signature.astype(float)) <= np.finfo(np.float32).max).all():
        raise CirecError("A signature must consist of finite numbers, without NaN or infinity.")
    floats = signature.astype(np.float32)
    # Only the direction of an int8 signature counts, so a mean or a unit vector is scaled up and not just rounded.
    return quantised(floats) if stored.dtype == np.int8 else floats


def _best_variant(model: Model, ranker: Ranker, image: Pixels, without: Array) -> tuple[Pixels, Array]:
    """The image, or a variant that fits the gallery much better, with its signature."""
    tried: list[tuple[Pixels, Array]] = []

    def signatures() -> Iterator[Array]:
        for variant in variants(image):
            tried.append((variant, model.sign(variant)))
            yield tried[-1][1]

    return tried[choose(ranker.geometry, signatures(), without)]


def hits_of(store: Store, ids: Array, ranking: Ranking, query: Path | None = None) -> list[Hit]:
    """Each content is shown as its nearest file that is not away; of equally near ones, as the first added."""
    groups = [[int(ids[each]) for each in (row, *ranking.copies.get(row, ()))] for row in ranking.positions.tolist()]
    with store.db.reading():
        images = store.images.get([number for group in groups for number in group])
        files = [[images[number] for number in group if number in images] for group in groups]
        found = [
            (min(group, key=lambda image: image.away), len(group) - 1, distance)
            for group, distance in zip(files, ranking.distances.tolist(), strict=True)
            if group
        ]
        labels = store.labels.of([image.id for image, _, _ in found])
    return [
        Hit(
            rank,
            Path(image.path),
            distance,
            labels[image.id].labels,
            image.away,
            copies=copies,
            id=image.id,
            query=query,
        )
        for rank, (image, copies, distance) in enumerate(found, 1)
    ]


def allowed(store: Store, labels: Sequence[str], within: str | os.PathLike[str] | None) -> Array | None:
    """The ids of the images that have one of these labels and lie within this folder; None if neither is given."""
    among = _with_labels(store, labels) if labels else None
    if within is None:
        return among
    inside = np.array(ids_at(store, [within]), np.int64)
    return inside if among is None else np.intersect1d(among, inside)


def _with_labels(store: Store, wanted: Sequence[str]) -> Array:
    """The ids of the images that have any of these labels, in any letter case unless one fits exactly."""
    known, names = ordered(store.labels.counts()), []
    for name in map(clean, wanted):
        fitting = [name] if name in known else [label for label in known if label.casefold() == name.casefold()]
        if not fitting:
            choices = ", ".join(known[:30]) + ", ..." * (len(known) > 30) or "none"
            raise CirecError(f"No image has the label {name!r}. The index's labels: {choices}.")
        names += fitting
    return store.labels.images_with(names)


def cut_out(image: ImageLike, region: Region) -> Pixels:
    """The region (x, y, width, height), in the pixels of the image as it displays."""
    _, width, height = load(image)
    x, y, wide, high = region
    if min(x, y) < 0 or min(wide, high) < 1 or x + wide > width or y + high > height:
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else "the image"
        raise CirecError(f"The region {x},{y},{wide},{high} does not lie inside {name}, which is {width} x {height}.")
    enough = WORKING_AREA * width * height // (wide * high)
    pixels = load(image, enough if 4 * enough < width * height else None).pixels
    down, across = pixels.shape[0] / height, pixels.shape[1] / width
    top, left = int(y * down), int(x * across)
    return pixels[top : top + max(1, round(high * down)), left : left + max(1, round(wide * across))]


def _explained(model: Model, examples: Sequence[ImageLike], hits: list[Hit]) -> list[Hit]:
    names = [f"{n} {each.descriptor.name} {each.encoding.name}" for n, each in enumerate(model.method.channels, 1)]

    def parts(image: ImageLike) -> list[Array]:
        return model.weigh(model.encode(next(describe(model.method, [load(image).pixels]))))

    wanted = [np.stack(blocks) for blocks in zip(*map(parts, examples), strict=True)]

    def explained(hit: Hit) -> Hit:
        try:
            blocks = parts(hit.path)
        except ImageError:
            return hit
        apart = [distances(model.method.distance, a, b[None]).mean() for a, b in zip(wanted, blocks, strict=True)]
        return replace(hit, channels={name: max(0, float(value)) for name, value in zip(names, apart, strict=True)})

    return list(map(explained, hits))
