"""Accuracy measurements that `cirec experiment` does not cover, made through the public API."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from costs import DATA
from PIL import Image, ImageFilter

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


def _halved(image: Image.Image, random: np.random.Generator) -> Image.Image:
    saved = io.BytesIO()
    image.resize((image.width // 2, image.height // 2)).save(saved, "JPEG", quality=50)
    return Image.open(saved)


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
