"""Accuracy measurements that `cirec experiment` does not cover, made through the public API."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from costs import DATA
from PIL import Image, ImageFilter, ImageOps

from cirec_cli import Index

COREL, HOLIDAYS = DATA / "corel", DATA / "holidays"
VOC_WORDS = {"diningtable": "dining table", "pottedplant": "potted plant", "tvmonitor": "tv monitor"}


def corel_precision(index: Index) -> float:
    """Precision at 10 through `search`, so with whatever the index has learned in its own history."""
    hits = ((number, hit) for number in range(1000) for hit in index.search(COREL / f"{number}.jpg"))
    return float(np.mean([int(hit.path.stem) // 100 == number // 100 for number, hit in hits]))


def in_batches(folder: Path, method: str | Path) -> float:
    """Corel's precision after adding 5 dinosaurs, and then the rest class by class."""
    with Index.create(folder / "batches.sqlite", method) as index:
        for numbers in [range(400, 405), *(range(first, first + 100) for first in range(0, 1000, 100))]:
            index.add([COREL / f"{number}.jpg" for number in numbers])
        return corel_precision(index)


def unseen_scenes(folder: Path, method: str | Path) -> float:
    """Holidays' mAP for the scenes that came after learning: every other one, among all the photos."""
    scenes = sorted(HOLIDAYS.iterdir())
    sizes = {scene: len(list(scene.iterdir())) for scene in scenes}
    seen, unseen = sorted((scenes[0::2], scenes[1::2]), key=lambda half: -sum(sizes[scene] for scene in half))
    with Index.create(folder / "unseen.sqlite", method) as index:
        index.add(seen)
        learned = index.info().methods[0].learned_from
        index.add(unseen)
        assert index.info().methods[0].learned_from == learned, "the index doubled, so it has seen every scene"
        averages = []
        for query in (path for scene in unseen for path in scene.iterdir()):
            ranks = [hit.rank for hit in index.search(query, len(index)) if hit.path.parent.name == query.parent.name]
            averages.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return float(np.mean(averages))


def by_class_names(index: Index, method: str) -> float:
    """VOC's mAP with each class's name as the query. Images marked difficult are left out, as in the challenge."""
    averages = []
    for path in sorted((DATA / "voc2007").rglob("*_trainval.txt")):
        marks, name = dict(line.split() for line in path.read_text().splitlines()), path.name.split("_")[0]
        hits = index.search(text=VOC_WORDS.get(name, name), top=len(index), method=method)
        ranks = np.flatnonzero([marks[hit.path.stem] == "1" for hit in hits if marks[hit.path.stem] != "0"]) + 1
        averages += [np.mean(np.arange(1, len(ranks) + 1) / ranks)] if len(ranks) else []
    return float(np.mean(averages))


def _as_jpeg(image: Image.Image, quality: int) -> Image.Image:
    image.save(saved := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(saved)


def _halved(image: Image.Image, random: np.random.Generator) -> Image.Image:
    return _as_jpeg(image.resize((image.width // 2, image.height // 2)), 50)


def _cropped(image: Image.Image, random: np.random.Generator) -> Image.Image:
    corner = random.uniform(0, 0.2, 2) * image.size
    return image.crop((*corner, *(corner + 0.8 * np.array(image.size))))


def _noisy(image: Image.Image, random: np.random.Generator, deviation: float = 10) -> Image.Image:
    return Image.fromarray(random.normal(np.asarray(image), deviation).clip(0, 255).round().astype(np.uint8))


COPIES: dict[str, Callable[[Image.Image, np.random.Generator], Image.Image]] = {
    "halved, JPEG 50": _halved,
    "cropped to 80%": _cropped,
    "mirrored": lambda image, random: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "darkened to 0.6": lambda image, random: image.point(lambda value: round(0.6 * value)),
    "noise 10": _noisy,
}


def originals_first(index: Index, step: int = 1) -> dict[str, float]:
    """For each kind of edit, the share of Corel images that are the first result for their edited copy."""
    random, paths = np.random.default_rng(0), [COREL / f"{number}.jpg" for number in range(0, 1000, step)]
    return {
        name: float(
            np.mean([index.search(edit(Image.open(path), random), 1)[0].path.name == path.name for path in paths])
        )
        for name, edit in COPIES.items()
    }


EDITS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "black and white": ImageOps.grayscale,
    "letterboxed": lambda image: ImageOps.pad(image, (540, 1170), color="black"),
    "bordered": lambda image: ImageOps.expand(image, image.width // 10, "white"),
    "turned left": lambda image: image.rotate(90, expand=True),
    "turned right": lambda image: image.rotate(-90, expand=True),
}


def add_edited_strangers(index: Index, folder: Path) -> None:
    """For each edit, 30 Holidays photos that have it, and so compete with an edited query's source."""
    photos = sorted(HOLIDAYS.rglob("*.jpg"))
    folder.mkdir(exist_ok=True)
    for start, edit in enumerate(EDITS.values()):
        for path in photos[start::14][:30]:
            edit(Image.open(path)).save(folder / path.name)
    index.add(folder, labels="none")


def sources_found(index: Index, count: int = 100) -> dict[str, tuple[float, float]]:
    """For each edit, saved at JPEG quality 70: the shares of queries whose source is first, and in the top ten."""
    paths = sorted(entry.path for entry in index.images() if entry.path.is_relative_to(DATA))
    paths, found = paths[:: len(paths) // count][:count], {}
    for name, edit in EDITS.items():
        results = [[hit.path for hit in index.search(_as_jpeg(edit(Image.open(path)), 70))] for path in paths]
        first, top = (np.mean([path in hits[:n] for path, hits in zip(paths, results, strict=True)]) for n in (1, 10))
        found[name] = float(first), float(top)
    return found


def distorted_precision(index: Index) -> float:
    """Corel's precision at 10 for 333 queries that in turn get noise 25, blur 3 or gain 0.4; the original left out."""
    random, right = np.random.default_rng(0), []
    for turn, number in enumerate(range(1, 1000, 3)):
        image = Image.open(COREL / f"{number}.jpg")
        if turn % 3:
            image = (
                image.filter(ImageFilter.GaussianBlur(3)) if turn % 3 == 1 else image.point(lambda v: round(0.4 * v))
            )
        else:
            image = _noisy(image, random, 25)
        found = [int(hit.path.stem) for hit in index.search(image, 11)]
        right += [other // 100 == number // 100 for other in found if other != number][:10]
    return float(np.mean(right))
