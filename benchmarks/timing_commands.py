"""Every command and its API call, on crops of real photos."""

import os
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path

import synthetic
from costs import CIREC, QUERY, Cost, bare_walk, call, decode, run, show, start_up
from PIL import Image

import cirec_cli
from cirec_cli import Index

Baseline = tuple[str, float]


@cache
def real_index(count: int) -> tuple[Path, Path, Cost]:
    photos, db = synthetic.crops(Path(f"crops{count}").resolve(), count), Path(f"crops{count}.sqlite").resolve()
    Index.create(db).close()
    return photos, db, run([CIREC, "add", photos, "--db", db])


def both_ways(
    count: int, db: Path, words: list[object], api: Callable[[Index], object], baseline: Baseline, repeats: int = 1
) -> None:
    """Through the command line and then the API, each on its own copy of the index."""
    what, work = " ".join(word for word in words if isinstance(word, str)), db.with_name("work.sqlite")

    def fresh_copy() -> Path:
        shutil.copy(db, work)
        os.sync()  # or the first commit would pay for writing the whole copy
        return work

    show(f"{count:,}: {what}, command", run([CIREC, *words, "--db", fresh_copy()], repeats), *baseline)
    with Index.open(fresh_copy()) as index:
        show(f"{count:,}: {what}, API", call(lambda: api(index), repeats), *baseline)


def everyday(count: int, db: Path, tops: list[Path]) -> None:
    """The commands that should cost little at any size. `add` and `remove` take one image."""
    imports, victim = ("imports", start_up()), next(tops[0].rglob("*.jpg"))
    both_ways(count, db, ["search", QUERY], lambda index: index.search(QUERY), imports, 9)
    both_ways(count, db, ["info"], Index.info, imports, 3)
    both_ways(count, db, ["add", QUERY], lambda index: index.add(QUERY), imports)
    both_ways(count, db, ["remove", victim], lambda index: index.remove(victim), imports)
    both_ways(count, db, ["sync"], Index.sync, ("bare walk", bare_walk(*tops)))


def _without_an_index() -> None:
    imports = "imports", start_up()
    for word in ("--help", "demo"):
        show(f"{word}, command", run([CIREC, word]), *imports)
    for words, api in [
        (["init", "new.sqlite"], lambda: Index.create("other.sqlite").close()),
        (["methods"], cirec_cli.methods),
        (["plugins"], cirec_cli.plugins),
        (["describe", QUERY, "--descriptor", "color-structure"], lambda: cirec_cli.describe(QUERY, "color-structure")),
    ]:
        show(f"{words[0]}, command", run([CIREC, *words]), *imports)
        show(f"{words[0]}, API", call(api), *imports)


def _with_an_index(count: int) -> None:
    import imagehash

    photos, db, first_add = real_index(count)
    some, imports = sorted(photos.rglob("*.jpg"))[:: count // 1000], ("imports", start_up())
    decoding = "Pillow's decode", decode(some) * count / len(some)
    hashing = "ImageHash's phash", call(lambda: [imagehash.phash(Image.open(p)) for p in some]).wall * count / len(some)

    show(f"{count:,}: add all, command", first_add, *decoding)
    with Index.create(f"api{count}.sqlite") as index:
        show(f"{count:,}: add all, API", call(lambda: index.add(photos)), *decoding)
    Index.create(f"one-core{count}.sqlite").close()
    alone = run(["taskset", "-c", "0", CIREC, "add", photos, "--db", f"one-core{count}.sqlite"])
    show(f"{count:,}: add all on one core, command", alone, "all cores", first_add.wall)
    everyday(count, db, [photos])
    for words, api, baseline in [
        (["train"], Index.train, decoding),
        (["duplicates"], Index.duplicates, hashing),
        (["classify", QUERY], lambda index: index.classify(QUERY), decoding),
        (["experiment", "precision"], lambda index: index.experiments().precision(), decoding),
        (["experiment", "classify"], lambda index: index.experiments().classify(), decoding),
        (["label", photos, "--add", "x"], lambda index: index.label(photos, add="x"), imports),
        (["export", Path("all.npz")], lambda index: index.export("all.npz"), imports),
        (["check"], Index.check, imports),
        (["runs", "list"], Index.runs, imports),
    ]:
        both_ways(count, db, words, api, baseline)


def commands() -> None:
    _without_an_index()
    for count in (1000, 10_000):
        _with_an_index(count)


def labelled() -> None:
    photos, seed, _ = real_index(10_000)
    db = synthetic.grow(seed, Path("labelled.sqlite").resolve(), 50_000)
    decoding = "Pillow's decode", 50 * decode(sorted(photos.rglob("*.jpg"))[::10])
    for words in (["classify", QUERY], ["experiment", "precision"]):
        show(f"50,000: {words[0]}, command", run([CIREC, *words, "--db", db]), *decoding)
