"""How many planted copies `duplicates` finds, and how many false pairs it reports.

python benchmarks/planted_copies.py [FOLDER...]    by default Corel, Holidays and VOC
"""

import itertools
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from costs import DATA
from PIL import Image

from cirec_cli import Index

KINDS = ("resized", "recompressed", "mirrored", "turned", "cropped", "two of these")
# Shots taken moments apart (model-labelled), which may count as copies or not.
BURSTS = [(503, 567), (589, 595), (718, 795), (727, 748), (761, 776), (763, 770), (768, 789), (918, 924)]


class Outcome(NamedTuple):
    planted: Counter[str]
    missed: list[str]
    false_pairs: list[tuple[str, ...]]


def _edited(image: Image.Image, kind: str, random: np.random.Generator) -> Image.Image:
    if kind == "resized":
        size = np.array(image.size) * random.choice([0.33, 0.5, 0.75, 1.5])
        return image.resize(size.round().astype(int).tolist(), int(random.choice([1, 2, 3])))
    if kind == "mirrored":
        return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    if kind == "turned":
        return image.rotate(90 * int(random.integers(1, 4)), expand=True)
    if kind == "cropped":
        kept = random.uniform(0.8, 0.97, 2)
        corner = random.uniform(0, 1 - kept) * image.size
        return image.crop((*corner, *(corner + kept * image.size)))
    return image


def plant(originals: Path, folder: Path, count: int = 200, seed: int = 0) -> dict[str, tuple[str, str]]:
    """Write copies into `folder`. Returns each one's original and kind, by name."""
    random, paths, planted = np.random.default_rng(seed), sorted(originals.rglob("*.jpg")), {}
    folder.mkdir()
    for number, kind in zip(random.permutation(len(paths))[:count], itertools.cycle(KINDS)):
        steps = random.choice(KINDS[:-1], 2, replace=False).tolist() if kind == KINDS[-1] else [kind]
        image, name = Image.open(paths[number]), f"copy-{'-'.join(steps)}-{paths[number].name}"
        for step in steps:
            image = _edited(image, step, random)
        image.save(
            folder / name, quality=int(random.integers(25, 70) if "recompressed" in steps else random.integers(75, 95))
        )
        planted[name] = paths[number].name, kind
    return planted


def judge(index: Index, planted: dict[str, tuple[str, str]]) -> Outcome:
    group_of = {each.path.name: each.group for each in index.duplicates()}
    missed = [name for name, (original, _) in planted.items() if group_of.get(name, 0) != group_of.get(original)]
    scenes: dict[int, set[str]] = {}
    for name, group in group_of.items():
        scenes.setdefault(group, set()).add(planted.get(name, (name,))[0])
    allowed = [{f"{number}.jpg" for number in pair} for pair in BURSTS]
    false_pairs = [tuple(sorted(names)) for names in scenes.values() if len(names) > 1 and names not in allowed]
    return Outcome(Counter(kind for _, kind in planted.values()), missed, false_pairs)


def report(originals: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, Index.create(f"{scratch}/db.sqlite", "color-correlogram") as index:
        planted = plant(originals, Path(scratch, "copies"), count=600)
        index.add([originals, Path(scratch, "copies")])
        outcome = judge(index, planted)
    print(f"{originals.name}: found {len(planted) - len(outcome.missed)} of {len(planted)}; missed {outcome.missed}")
    print(f"groups that join different originals: {outcome.false_pairs}")


if __name__ == "__main__":
    for folder in sys.argv[1:] or [DATA / name for name in ("corel", "holidays", "voc2007")]:
        report(Path(folder))
