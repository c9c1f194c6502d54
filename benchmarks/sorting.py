"""The accuracy of `cluster` and `audit` on Corel, as means over seeds, and their cost in a large collection.

python benchmarks/sorting.py [METHOD|INDEX...] [--seeds N] [--images N]    an index must hold Corel alone
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from costs import CIREC, DATA, run
from PIL import Image, ImageDraw, ImageFont
from sklearn.metrics import adjusted_mutual_info_score
from synthetic import grow

from cirec_cli import Index

KINDS = ("blank", "noise", "document")


def stranger(kind: str, random: np.random.Generator) -> Image.Image:
    if kind == "blank":
        return Image.new("RGB", (384, 256), tuple(random.integers(256, size=3).tolist()))
    if kind == "noise":
        return Image.fromarray(random.integers(256, size=(256, 384, 3), dtype=np.uint8))
    page, letters = Image.new("RGB", (600, 800), "white"), list("etaoinshrdlucm   ")
    draw, size = ImageDraw.Draw(page), int(random.integers(12, 24))
    for top in range(40, 750, size * 3 // 2):
        draw.text((40, top), "".join(random.choice(letters, 1000 // size)), "black", ImageFont.load_default(size))
    return page


@contextmanager
def copied(path: Path) -> Iterator[Index]:
    with tempfile.TemporaryDirectory() as scratch, Index.open(shutil.copy(path, scratch)) as index:
        yield index


def agreement(path: Path, count: int | None, seed: int, classes: int = 10) -> tuple[float, int]:
    """Adjusted mutual information of the clusters with so many classes, drawn at random; and the number of clusters."""
    with copied(path) as index:
        kept = np.random.default_rng(seed).choice(sorted(index.info().labels), classes, replace=False)
        if others := [entry.path for entry in index.images() if entry.label not in kept]:
            index.remove(others)
        members = index.cluster(count, seed=seed)
    score = adjusted_mutual_info_score([each.label for each in members], [each.cluster for each in members])
    return float(score), members[-1].cluster


def changed_labels(path: Path, seed: int) -> tuple[float, float]:
    """5% of the labels are changed: their share among as many top suspects, and with the true label suggested."""
    with copied(path) as index:
        random, entries, names = np.random.default_rng(seed), index.images(), sorted(index.info().labels)
        truth = {entries[n].path: entries[n].label for n in random.choice(len(entries), len(entries) // 20, False)}
        for file, label in truth.items():
            index.label(file, str(random.choice([name for name in names if name != label])))
        first = [each for each in index.audit() if each.finding == "mislabelled"][: len(truth)]
    found = [each for each in first if each.path in truth]
    return len(found) / len(truth), sum(each.suggested == truth[each.path] for each in found) / len(truth)


def planted_strangers(path: Path, seed: int, kinds: Sequence[str] = KINDS) -> int:
    """Ten images of these kinds are added: how many are among the top 20 outliers."""
    with copied(path) as index:
        random, folder = np.random.default_rng(seed), index.path.parent / "strangers"
        folder.mkdir()
        for number in range(10):
            stranger(kinds[number % len(kinds)], random).save(folder / f"{number}.jpg")
        index.add(folder, labels="none", jobs=1)
        first = [each for each in index.audit() if each.finding == "outlier"][:20]
    return sum(each.path.parent == folder for each in first)


def show_accuracy(path: Path, seeds: range) -> None:
    def show(what: str, figures: Sequence[object]) -> None:
        table = np.array(figures, float).reshape(len(figures), -1).T
        print(f"  {what:58}", *(f"{row.mean():7.3f} ({row.min():.3g} to {row.max():.3g})" for row in table), flush=True)

    show("cluster --count 10: AMI", [agreement(path, 10, seed)[0] for seed in seeds])
    for classes in (10, 6, 3):
        show(f"cluster, {classes} classes: AMI, clusters", [agreement(path, None, seed, classes) for seed in seeds])
    show("5% of labels changed: found, and rightly corrected", [changed_labels(path, seed) for seed in seeds])
    for kinds in (KINDS, *zip(KINDS)):
        show(f"10 strangers ({', '.join(kinds)}): in the top 20", [planted_strangers(path, n, kinds) for n in seeds])
    with Index.open(path) as index:
        accused = sum(each.finding == "mislabelled" and each.score > 0.5 for each in index.audit())
    show("no label changed: scores above 0.5", [accused])


def show_costs(path: Path, images: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        large = grow(path, Path(scratch) / "large.sqlite", images)
        for command in ("cluster", "audit"):
            cost = run([CIREC, command, "--db", large, "--format", "json"])
            print(f"  {command}, {images:,} images: {cost.wall:.0f} s, {cost.cpu:.0f} s of CPU, {cost.memory:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("methods", nargs="*", default=["fusion", "neural"], metavar="METHOD|INDEX")
    parser.add_argument("--seeds", type=int, default=5, help="0 leaves the accuracy out")
    parser.add_argument("--images", type=int, default=100_000, help="0 leaves the costs out")
    arguments = parser.parse_args()
    for name in arguments.methods:
        print(name)
        with tempfile.TemporaryDirectory() as scratch:
            corel = Path(name) if name.endswith(".sqlite") else Path(scratch) / "corel.sqlite"
            if not name.endswith(".sqlite"):
                with Index.create(corel, name) as new:
                    new.add(DATA / "corel")
            if arguments.seeds:
                show_accuracy(corel, range(arguments.seeds))
            if arguments.images:
                show_costs(corel, arguments.images)
