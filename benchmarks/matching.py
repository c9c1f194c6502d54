"""How often `match` finds the source of an edited photo, and how often it names a photo that is not the source.

The index has VOC and Corel, less 400 of their photos, from which the unrelated queries are made. It also has Holidays
photos that share the queries' screen, border, caption and watermark.
"""

import argparse
import random
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from costs import DATA
from edited_queries import EDITS, collage, compressed
from PIL import Image, ImageOps
from protocols import COREL, HOLIDAYS

from cirec_cli import Index

_HELD_OUT, _DECOYS = 400, 100


def _opened(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return ImageOps.contain(image.convert("RGB"), (500, 500)) if max(image.size) > 500 else image.convert("RGB")


def _write(folder: Path, edit: str, photos: Iterable[Path], others: list[Path], seed: int) -> dict[Path, Path]:
    """Edited photos, each with its source."""
    folder.mkdir(parents=True)
    chance, sources = random.Random(f"{edit} {seed}"), {}
    for photo in photos:
        if edit == "collage":
            edited = collage(chance.sample([_opened(each) for each in (photo, *chance.sample(others, 3))], 4))
        else:
            edited = EDITS[edit](_opened(photo), chance)
        (query := folder / f"{photo.stem}.jpg").write_bytes(compressed(edited))
        sources[query] = photo.resolve()
    return sources


def figures(folder: Path, count: int, seeds: int) -> Iterator[tuple[str, float, list[tuple[str, str]]]]:
    """For each edit: the share of sources found, and the false verdicts for `count` unrelated queries of each seed."""
    photos = sorted([*COREL.glob("*.jpg"), *(DATA / "voc2007").rglob("JPEGImages/*.jpg")])
    random.Random(0).shuffle(photos)
    unrelated, indexed, scenes = photos[:_HELD_OUT], photos[_HELD_OUT:], sorted(HOLIDAYS.rglob("*00.jpg"))
    for number, edit in enumerate(("screenshot", "border", "caption", "watermark")):
        _write(folder / "decoys" / edit, edit, scenes[number::4][:_DECOYS], [], 0)
    with Index.create(folder / "db.sqlite", "color-correlogram") as index:
        index.add([*indexed, folder / "decoys"])
        for edit in (*EDITS, "collage"):
            found, false = Counter[bool](), {}
            for seed in range(seeds):
                chance, here = random.Random(f"{seed} {edit}"), folder / edit / str(seed)
                sources = _write(here / "edited", edit, chance.sample(indexed, count), unrelated, seed)
                _write(here / "unrelated", edit, chance.sample(unrelated, count), unrelated, seed)
                rows = index.match(here)
                pairs = {(row.query, row.path) for row in rows}
                found.update(pair in pairs for pair in sources.items())
                false |= {row.query: row.path.name for row in rows if row.path and row.query not in sources}
            yield edit, found[True] / found.total(), [(query.name, name) for query, name in false.items()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=100, help="for each edit and seed, edited and also unrelated")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for edit, share, false in figures(Path(scratch).resolve(), arguments.queries, arguments.seeds):
            print(
                f"{edit:20} found {share:.3f}, false {len(false)} of {arguments.queries * arguments.seeds}",
                *false,
                flush=True,
            )
