"""How well `classify` says "none of these" on Corel, as means over seeds. Each seed draws its own 6 known classes.

python benchmarks/refusal.py [--seeds N] [--method M]...
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from costs import DATA
from PIL import Image

from cirec_cli import Index

KNOWN, TESTED = 6, 25


def corel(numbers: np.ndarray) -> list[Path]:
    return [DATA / "corel" / f"{number}.jpg" for number in numbers.ravel()]


def blanks_and_noise(folder: Path) -> list[Path]:
    random, shape = np.random.default_rng(0), (256, 384, 3)
    pictures = [np.full(shape, colour) for colour in (0, 128, 255, (40, 90, 200))]
    pictures += [random.integers(256, size=shape), random.normal(128, 30, shape[:2]).clip(0, 255)]
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")
    return [folder / f"{number}.png" for number in range(len(pictures))]


def trial(method: str, examples: int, seed: int, whole: Path | None = None) -> dict[str, float]:
    """`whole` is an index of all Corel, in which only the examples get labels. Without it, they alone are indexed."""
    random = np.random.default_rng(seed)
    numbers = np.array([100 * each + random.permutation(100) for each in random.permutation(10)])
    photos = [*sorted((DATA / "holidays").rglob("*.jpg")), *sorted((DATA / "voc2007").rglob("*.jpg"))[:400]]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        queries = {
            "known kept": corel(numbers[:KNOWN, -TESTED:]),
            "others refused": corel(numbers[KNOWN:, -TESTED:]),
            "unrelated refused": [photos[number] for number in random.permutation(len(photos))[:TESTED]],
            "blank, noise refused": blanks_and_noise(folder),
        }
        path = folder / "db.sqlite"
        with Index.open(shutil.copy(whole, path)) if whole else Index.create(path, method) as index:
            if whole:
                index.label(DATA / "corel", [])
            else:
                index.add(corel(numbers[:KNOWN, :examples]), labels="none", jobs=1)
            for row in numbers[:KNOWN]:
                index.label(corel(row[:examples]), str(row[0] // 100))
            # What is refused does not depend on the classifier, so the quickest will do.
            found = iter(index.classify([file for files in queries.values() for file in files], "knn", jobs=1))
    refused = {name: float(np.mean([next(found).label is None for _ in files])) for name, files in queries.items()}
    return refused | {"known kept": 1 - refused["known kept"]}


def means(method: str, examples: int, seeds: int, whole: Path | None = None) -> dict[str, float]:
    trials = [trial(method, examples, seed, whole) for seed in range(seeds)]
    return {name: float(np.mean([each[name] for each in trials])) for name in trials[0]}


def main(methods: list[str], seeds: int) -> None:
    for method in methods:
        with tempfile.TemporaryDirectory() as scratch:
            with Index.create(Path(scratch) / "corel.sqlite", method) as index:
                index.add(DATA / "corel")
            for whole, holds in ((index.path, "all Corel"), (None, "only the examples")):
                for examples in (50, 5):
                    figures = (f"{name} {share:.1%}" for name, share in means(method, examples, seeds, whole).items())
                    print(f"{method}, {holds} indexed, {examples} a class: {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--method", action="append")
    arguments = parser.parse_args()
    main(arguments.method or ["fusion", "neural"], arguments.seeds)
