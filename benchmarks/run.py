"""Speed and memory of every command and its API call, each beside a baseline from the same run.

python benchmarks/run.py [corel] [commands] [scale] [labelled]    by default all four parts
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import synthetic
import threadpoolctl
from measuring import CIREC, DATA, Cost, call, decode, run
from PIL import Image

import cirec_cli
from cirec_cli import Index
from cirec_cli.duplicates.candidates import candidates
from cirec_cli.search.distances import Scanner, nearest

QUERY = DATA / "holidays/1000/100000.jpg"


def show(what: str, cost: Cost, baseline: str, seconds: float, by: str = "wall") -> None:
    figures = f"{cost.wall:9.3f} {cost.cpu:9.3f} {cost.memory:6.0f}"
    print(f"{what:48} {figures}  {getattr(cost, by) / seconds:8.2f}x {baseline} ({by}; {seconds:.4g} s)", flush=True)


def start_up() -> float:
    return run([sys.executable, "-c", "import numpy, cv2, typer, rich.table, PIL.Image"], 9).wall


def bare_walk(*tops: Path) -> float:
    def walk(folder: object) -> None:
        for entry in os.scandir(folder):
            entry.stat()
            if entry.is_dir():
                walk(entry.path)

    return call(lambda: list(map(walk, tops)), 3).wall


def distinct_copies(paths: list[Path], folder: str, times: int) -> list[Path]:
    """The same pixels under other content hashes."""
    Path(folder).mkdir()
    for turn in range(times):
        for number, path in enumerate(paths):
            Path(folder, f"{turn}-{number}.jpg").write_bytes(path.read_bytes() + folder.encode() * (turn + 1))
    return list(Path(folder).iterdir())


def per_image(what: str, db: str, paths: list[Path], times: int, reduced: bool = False) -> None:
    """Adding under a model that has been learned, less the fixed cost that adding two images shows."""
    few, many = distinct_copies(paths[:2], f"{db}-few", 1), distinct_copies(paths, f"{db}-many", times)
    fixed, cost = (run([CIREC, "add", some[0].parent, "--db", db]) for some in (few, many))
    count = len(many) - len(few)
    each = Cost(1000 * (cost.wall - fixed.wall) / count, 1000 * (cost.cpu - fixed.cpu) / count, cost.memory)
    show(what, each, "Pillow's decode", 1000 * decode(paths, reduced) / len(paths), "cpu")


def corel() -> None:
    photos = sorted((DATA / "corel").iterdir())
    for method in ("grid", "fusion", "salient"):
        db = f"{method}.sqlite"
        run([CIREC, "init", db, "--method", method])
        show(
            f"{method}: first add of Corel",
            run([CIREC, "add", DATA / "corel", "--db", db]),
            "Pillow's decode",
            decode(photos),
        )
        show(f"{method}: search by a new image", run([CIREC, "search", QUERY, "--db", db], 9), "imports", start_up())
        per_image(f"{method}: add, for 1,000 images", db, photos[:: 5 if method == "salient" else 1][:900], 1)
    # That index has nearly doubled, so it learns now, and not in the middle of the next measurements.
    run([CIREC, "train", "--db", shutil.copy("fusion.sqlite", "camera.sqlite")])
    with Index.open(shutil.copy("camera.sqlite", "writer.sqlite")) as index:
        more, start = distinct_copies(photos, "writer", 1), time.process_time()
        cost = call(lambda: index.add(more[0].parent))
        show(
            "fusion: the writer's own share, for 1,000 images",
            cost._replace(cpu=time.process_time() - start),
            "all processes",
            cost.cpu,
            "cpu",
        )
    per_image(
        "fusion: add, for 1,000 camera JPEGs",
        "camera.sqlite",
        sorted((DATA / "camera").glob("*.jpg")),
        30,
        reduced=True,
    )


@cache
def real_index(count: int) -> tuple[Path, Path, Cost]:
    photos, db = synthetic.crops(Path(f"crops{count}").resolve(), count), Path(f"crops{count}.sqlite").resolve()
    Index.create(db).close()
    return photos, db, run([CIREC, "add", photos, "--db", db])


def both_ways(
    what: str,
    db: Path,
    words: list[object],
    api: Callable[[Index], object],
    baseline: tuple[str, float],
    repeats: int = 1,
) -> None:
    """Through the command line and then the API, each on its own copy of the index."""
    work = db.with_name("work.sqlite")
    shutil.copy(db, work)
    show(f"{what}, command", run([CIREC, *words, "--db", work], repeats), *baseline)
    shutil.copy(db, work)
    with Index.open(work) as index:
        show(f"{what}, API", call(lambda: api(index), repeats), *baseline)


def everyday(count: int, db: Path, tops: list[Path]) -> None:
    """The commands that should cost little at any size."""
    imports, victim = ("imports", start_up()), next(tops[0].rglob("*.jpg"))
    both_ways(f"{count:,}: search", db, ["search", QUERY], lambda index: index.search(QUERY), imports, 9)
    both_ways(f"{count:,}: info", db, ["info"], Index.info, imports, 3)
    both_ways(f"{count:,}: add one", db, ["add", QUERY], lambda index: index.add(QUERY), imports)
    both_ways(f"{count:,}: remove one", db, ["remove", victim], lambda index: index.remove(victim), imports)
    both_ways(f"{count:,}: sync", db, ["sync"], Index.sync, ("bare walk", bare_walk(*tops)))


def commands() -> None:
    import imagehash

    imports = "imports", start_up()
    for words in (["--help"], ["init", "new.sqlite"], ["methods"], ["plugins"], ["describe", QUERY], ["demo"]):
        show(f"{words[0]}, command", run([CIREC, *words]), *imports)
    show(
        "describe, API",
        call(lambda: cirec_cli.describe(QUERY, "color-structure"), 9),
        "Pillow's decode",
        decode([QUERY]),
    )
    for count in (1000, 10_000):
        photos, db, cost = real_index(count)
        files = sorted(photos.rglob("*.jpg"))
        some = files[:: count // 1000]
        decoding = "Pillow's decode", decode(some) * count / 1000
        hashing = (
            "ImageHash's phash",
            call(lambda some=some: [imagehash.phash(Image.open(path)) for path in some]).wall * count / 1000,
        )
        show(f"{count:,}: add, command", cost, *decoding)
        if count == 1000:
            with Index.create("api.sqlite") as index:
                show(f"{count:,}: add, API", call(lambda index=index, photos=photos: index.add(photos)), *decoding)
        else:
            Index.create("one-core.sqlite").close()
            alone = run(["taskset", "-c", "0", CIREC, "add", photos, "--db", "one-core.sqlite"])
            show(f"{count:,}: add on one core, command", alone, "all cores", cost.wall)
        everyday(count, db, [photos])
        for words, api, baseline in [
            (["train"], Index.train, decoding),
            (["duplicates"], Index.duplicates, hashing),
            (["classify", QUERY], lambda index: index.classify(QUERY), decoding),
            (["experiment", "precision"], lambda index: index.experiments().precision(), decoding),
            (["label", photos, "--add", "x"], lambda index, photos=photos: index.label(photos, add="x"), imports),
            (["export", "all.npz"], lambda index: index.export("all.npz"), imports),
            (["check"], Index.check, imports),
            (["runs", "list"], Index.runs, imports),
        ]:
            both_ways(
                f"{count:,}: {' '.join(word for word in words[:2] if isinstance(word, str))}", db, words, api, baseline
            )


def scan(count: int, db: Path) -> None:
    import faiss

    with Index.open(db) as index, threadpoolctl.threadpool_limits(1):
        vectors = index._views.get(None).gallery.vectors
        units = vectors.astype(np.float32)
        faiss.normalize_L2(units)
        flat, scanner, rows = (
            faiss.IndexFlatIP(units.shape[1]),
            Scanner("cosine", vectors),
            range(0, count, count // 50),
        )
        flat.add(units)

        def ours() -> list[np.ndarray]:
            return [nearest(scanner(vectors[row : row + 1])[0], 10, vectors) for row in rows]

        def theirs() -> list[np.ndarray]:
            return [flat.search(units[row : row + 1], 10)[1][0] for row in rows]

        same = np.mean([len(np.intersect1d(a, b)) / 10 for a, b in zip(ours(), theirs(), strict=True)])
        show(
            f"{count:,}: 50 scans, one thread, {same:.1%} the same", call(ours), "faiss's flat index", call(theirs).wall
        )


def find_candidates(db: str) -> None:
    """Runs in its own process, so that its memory is its own."""
    with Index.open(db) as index:
        ids, sketches = index._store.sketches.distinct()
    pairs = {tuple(sorted(ids[[each.whole, each.part]].tolist())) for each in candidates(sketches)}
    planted = [
        (number - 1, number) for number in range(10_000 + synthetic.COPY_EVERY, len(ids) + 1, synthetic.COPY_EVERY)
    ]
    Path("candidates.txt").write_text(
        f"{len(pairs):,} pairs, {np.mean([pair in pairs for pair in planted]):.1%} of copies"
    )


def scale() -> None:
    photos, seed, _ = real_index(10_000)
    for count in (100_000, 1_000_000):
        db = synthetic.grow(seed, Path(f"grown{count}.sqlite").resolve(), count)
        everyday(count, db, [photos, db.with_suffix("")])
        scan(count, db)
        script = f"import sys; sys.path[:0] = {sys.path[:1]}; import run; run.find_candidates({str(db)!r})"
        cost = run([sys.executable, "-c", script])
        show(
            f"{count:,}: duplicates' candidates: {Path('candidates.txt').read_text()}",
            cost,
            "bare walk",
            bare_walk(db.with_suffix("")),
        )


def labelled() -> None:
    photos, seed, _ = real_index(10_000)
    db = synthetic.grow(seed, Path("labelled.sqlite").resolve(), 50_000)
    decoding = "Pillow's decode", 50 * decode(sorted(photos.rglob("*.jpg"))[::10])
    for words in (["classify", QUERY], ["experiment", "precision"]):
        show(f"50,000: {words[0]}, command", run([CIREC, *words, "--db", db]), *decoding)


PARTS = {part.__name__: part for part in (corel, commands, scale, labelled)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    print(f"{'':48} {'wall s':>9} {'CPU s':>9} {'MB':>6}  ratio to a baseline")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in chosen:
            PARTS[name]()
