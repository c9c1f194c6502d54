"""How often `duplicates` puts the original first, for each kind of file that can be derived from it.

python benchmarks/originals.py [FOLDER...] [--count N] [--seed N]    by default Corel, Holidays and VOC
"""

import argparse
import io
import itertools
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from costs import DATA
from PIL import Image, ImageDraw, ImageOps

from cirec_cli import Index

KINDS = (
    *("enlarged", "reduced", "PNG export", "PNG of a poor JPEG", "JPEG export", "saved again", "without EXIF"),
    *("mirrored", "framed", "cropped", "flattened", "WebP export"),
)
_DAY = 86_400


class Outcome(NamedTuple):
    """The groups of each kind, and the derived files that came first, with the reason given."""

    groups: Counter[str]
    wrong: list[tuple[str, str, str]]


def _scaled(image: Image.Image, factor: float, random: np.random.Generator) -> Image.Image:
    return ImageOps.scale(image, factor, Image.Resampling(random.choice([1, 2, 3])))


def _derive(photo: Path, kind: str, original: Path, derived: Path, random: np.random.Generator) -> None:
    """Write an original and a file made from it. Both get their extensions here."""
    image, quality, form = Image.open(photo).convert("RGB"), int(random.integers(60, 99)), "jpg"
    exif = Image.open(photo).getexif() if random.random() < 0.5 and kind != "without EXIF" else Image.Exif()
    if kind == "JPEG export":  # from a lossless original, which is reduced so that it has no traces of JPEG itself
        (image := _scaled(image, 0.8, random)).save(original.with_suffix(".png"), compress_level=1)
        exif = Image.Exif()
    elif kind == "flattened":
        ImageDraw.Draw(mask := Image.new("L", image.size)).ellipse((9, 9, image.width - 9, image.height - 9), 255)
        Image.merge("RGBA", [*image.split(), mask]).save(original.with_suffix(".png"), compress_level=1)
        image, exif = Image.composite(image, Image.new("RGB", image.size, "white"), mask), Image.Exif()
        form = random.choice(["jpg", "png", "bmp"])
    elif kind == "without EXIF":
        (camera := Image.Exif())[0x010F] = "A maker"
        image.save(original.with_suffix(".jpg"), quality=int(random.integers(80, 96)), exif=camera)
        image = Image.open(original.with_suffix(".jpg"))
    else:
        shutil.copyfile(photo, original.with_suffix(".jpg"))
    if kind in ("enlarged", "reduced"):
        image = _scaled(image, random.uniform(1.1, 3) if kind == "enlarged" else random.uniform(0.35, 0.92), random)
    elif kind == "PNG of a poor JPEG":
        image.save(poor := io.BytesIO(), "JPEG", quality=int(random.integers(30, 70)))
        image = Image.open(poor)
    elif kind == "mirrored":
        image = ImageOps.mirror(image)
    elif kind == "framed":
        width = round(min(image.size) * random.uniform(0.01, 0.06))
        image = ImageOps.expand(image, width, str(random.choice(["white", "black", "tan"])))
    elif kind == "cropped":
        image = image.crop(tuple(np.tile(image.size, 2) * abs([0, 0, 1, 1] - random.uniform(0, 0.08, 4))))
    if kind.startswith("PNG") or (kind in ("enlarged", "reduced", "framed", "cropped") and random.random() < 0.25):
        form = "png"
    form = "webp" if kind == "WebP export" else form
    image.save(derived.with_suffix(f".{form}"), quality=quality, compress_level=1, exif=exif)


def plant(photos: Path, folder: Path, count: int, seed: int) -> dict[str, tuple[str, str]]:
    """A pair of files in each of `count` sub-folders. Returns each one's kind, and the stem of its original.

    The derived file is newer in half of the pairs, as old in a quarter, and older in the rest, as after a download.
    """
    random, paths, planted = np.random.default_rng(seed), sorted(photos.rglob("*.jpg")), {}
    for number, kind in zip(random.permutation(len(paths))[:count], itertools.cycle(KINDS)):
        (pair := folder / f"{number}-{paths[number].stem}").mkdir(parents=True)
        original, derived = random.permutation(["a", "b"])
        _derive(paths[number], kind, pair / original, pair / derived, random)
        for path in pair.iterdir():
            time = 1_600_000_000 + _DAY * int(random.choice([-1, 0, 1, 1])) * (path.stem == derived)
            os.utime(path, (time, time))
        planted[pair.name] = kind, original
    return planted


def measure(photos: Path, count: int, seed: int = 0) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch, Index.create(f"{scratch}/db.sqlite", "color-correlogram") as index:
        planted = plant(photos, Path(scratch, "pairs"), count, seed)
        index.add(Path(scratch, "pairs"), jobs=1)
        firsts = [next(rows) for _, rows in itertools.groupby(index.duplicates(jobs=1), lambda row: row.group)]
    judged = [(row, *planted[row.path.parent.name]) for row in firsts]
    wrong = [(kind, row.path.parent.name, row.reason) for row, kind, original in judged if row.path.stem != original]
    return Outcome(Counter(kind for _, kind, _ in judged), wrong)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--count", type=int, default=240)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for folder in given.folders or [DATA / name for name in ("corel", "holidays", "voc2007")]:
        groups, wrong = measure(folder, given.count, given.seed)
        print(f"{folder.name}: the original is first in {groups.total() - len(wrong)} of {groups.total()} groups")
        print(f"  groups: {dict(groups)}\n  wrong: {sorted(wrong)}")
