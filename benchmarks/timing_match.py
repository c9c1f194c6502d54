"""`match`: computing points, a folder of queries, and one query among 100,000 images."""

import random
from pathlib import Path

import numpy as np
import synthetic
from costs import CIREC, DATA, QUERY, decode, run, show
from edited_queries import EDITS, compressed
from PIL import Image

from cirec_cli import Index
from cirec_cli.copies import points
from cirec_cli.store.models import POINTS

_QUERIES, _LARGE = 440, 100_000


def _made_up_points(db: Path) -> None:
    """Each made-up image gets real codes, drawn from all images, with a fifth of their bits flipped."""
    with Index.open(db) as index, (store := index._store).writing(), store.db.transaction():
        model, chance = store.models.staged(POINTS).id, np.random.default_rng(0)
        known, packed = store.signatures.gallery(model)
        codes, geometry = (part[points.codes_and_geometry(packed)[1] > 0] for part in points.codes_and_geometry(packed))
        for ids in np.array_split(np.setdiff1d(store.images.ids(), known), 100):
            drawn = chance.integers(len(codes), size=(len(ids), points.STORED))
            noise = chance.integers(2**64, size=(4, *drawn.shape), dtype=np.uint64)
            flipped = codes[drawn] ^ (noise[0] & noise[1] & (noise[2] | noise[3]))
            rows = np.hstack([flipped.view(np.int8), geometry[drawn].view(np.int8)])
            store.signatures.put(model, dict(zip(ids.tolist(), rows, strict=True)))


def match() -> None:
    corel, voc = sorted((DATA / "corel").iterdir()), sorted((DATA / "voc2007").rglob("JPEGImages/*.jpg"))
    db, queries, chance = Path("match.sqlite").resolve(), Path("queries"), random.Random(0)
    queries.mkdir()
    for number, photo in enumerate(chance.sample(corel + voc, _QUERIES)):
        edit = list(EDITS.values())[number % len(EDITS)]
        (queries / f"{number}.jpg").write_bytes(compressed(edit(Image.open(photo).convert("RGB"), chance)))
    one, each = queries / "0.jpg", decode(corel) / len(corel)
    with Index.create(db) as index:
        index.add(DATA / "corel")
        first, later = (run([CIREC, "match", one, "--db", db]) for _ in range(2))
        show("1,000: points, decoding too", first._replace(cpu=first.cpu - later.cpu), "D each", 1000 * each, "cpu")
        index.add(voc[0].parent)
    show(f"3,000: match {_QUERIES} files", run([CIREC, "match", queries, "--db", db]), "D each", _QUERIES * each, "cpu")
    _made_up_points(large := synthetic.grow(db, Path("large.sqlite").resolve(), _LARGE))
    for count, path in ((3000, db), (_LARGE, large)):
        search = run([CIREC, "search", QUERY, "--db", path], 5)
        show(f"{count:,}: match one file", run([CIREC, "match", one, "--db", path], 5), "search", search.wall)
    with Index.open(large) as index:
        found = sum(row.path is not None for row in index.match(queries))
    print(f"{_LARGE:,}: {found} rows with a match for {_QUERIES} edited files")
