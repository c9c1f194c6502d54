"""How many different images `duplicates` groups, among those that are the hardest to tell apart.

python benchmarks/false_groups.py
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from costs import DATA
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_digits

from cirec_cli import Index

Maker = Callable[[np.random.Generator], Iterator[list[Image.Image]]]
"""Yields the frames of each file."""


def _photo(number: int) -> Image.Image:
    return Image.open(DATA / f"corel/{number}.jpg")


def digits(side: int, random: np.random.Generator) -> Iterator[list[Image.Image]]:
    for digit in random.permutation(load_digits().images)[:200]:
        yield [Image.fromarray((digit * 15.9).astype(np.uint8)).resize((side, side))]


def tiny_photos(side: int, random: np.random.Generator) -> Iterator[list[Image.Image]]:
    """Corel's dinosaurs share one background."""
    for number in range(400, 500):
        yield [_photo(number).resize((side, side))]


def animations(random: np.random.Generator) -> Iterator[list[Image.Image]]:
    for numbers in random.permutation(300)[:24].reshape(-1, 4):
        first, second, third, fourth = (_photo(number).resize((192, 128)) for number in numbers)
        yield from ([first], [first, second], [first, second, third], [first, second, fourth])


def white_artwork(random: np.random.Generator) -> Iterator[list[Image.Image]]:
    """White lettering beside a photo."""
    for number in random.permutation(1000)[:6]:
        size = int(random.integers(14, 90))
        for word in ("Alpha", "Omega"):
            (logo := Image.new("RGBA", (700, 400))).paste(_photo(number))
            ImageDraw.Draw(logo).text((400, 60), word, "white", font_size=size)
            yield [logo]


def invoices(random: np.random.Generator) -> Iterator[list[Image.Image]]:
    """A4 in 10-point type, with one digit changed. The pages differ by a few pixels, or in resolution."""
    words = ["the", "of", "payment", "order", "invoice", "supply", "delivery", "terms", "within", "thirty", "days"]
    for dpi, other, lost in [(300, 300, 1), (200, 200, 2), (150, 150, 1), (150, 150, 9), (100, 100, 1), (200, 150, 0)]:
        lines = [" ".join(random.choice(words, random.integers(5, 12))) for _ in range(20)]
        for digit, resolution, rows in zip(random.permutation(10), (dpi, other), (0, lost), strict=False):
            page = Image.new("L", (round(8.27 * dpi), round(11.69 * dpi) - rows), "white")
            text = "\n".join([*lines, "", f"Total {digit},350.00"])
            ImageDraw.Draw(page).text((dpi, 2 * dpi), text, "black", ImageFont.load_default(dpi / 7.2), spacing=dpi / 9)
            yield [page.resize([round(side * resolution / dpi) for side in page.size])]


KINDS: dict[str, Maker] = {
    **{f"digits at {side} pixels": partial(digits, side) for side in (32, 64, 128)},
    **{f"photos at {side} pixels": partial(tiny_photos, side) for side in (32, 64)},
    **{maker.__name__.replace("_", " "): maker for maker in (animations, white_artwork, invoices)},
}


def measure(kind: str, seed: int = 0) -> tuple[list[str], int]:
    """The files that were grouped, and the number of files."""
    with tempfile.TemporaryDirectory() as scratch, Index.create(f"{scratch}/db.sqlite", "color-correlogram") as index:
        (folder := Path(scratch, "images")).mkdir()
        for number, (first, *later) in enumerate(KINDS[kind](np.random.default_rng(seed))):
            first.save(folder / f"{number}.png", append_images=later, compress_level=1)
        index.add(folder, jobs=1)
        return [each.path.name for each in index.duplicates(jobs=1)], len(index)


if __name__ == "__main__":
    for kind in KINDS:
        grouped, counts = zip(*(measure(kind, seed) for seed in range(10, 13)), strict=True)
        print(f"{kind}, three seeds: {sum(map(len, grouped))} of {sum(counts)} grouped {grouped}")
