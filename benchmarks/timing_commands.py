"""The everyday commands and their API calls, on crops of real photos."""

import os
import shutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import synthetic
from costs import CIREC, DATA, QUERY, Cost, bare_walk, call, decode, run, show, start_up
from PIL import Image

import cirec_cli
from cirec_cli import Index, Indexed

Baseline = tuple[str, float]


@cache
def real_index(count: int) -> tuple[Path, Path, Cost]:
    photos, db = synthetic.crops(Path(f"crops{count}").resolve(), count), Path(f"crops{count}.sqlite").resolve()
    Index.create(db).close()
    return photos, db, run([CIREC, "add", photos, "--db", db])


def both_ways(
    count: int,
    db: Path,
    words: list[object],
    api: Callable[[Index], object],
    baseline: Baseline,
    repeats: int = 1,
    copies: int = 1,
) -> Cost:
    """Through the command line and then the API, each on its own copy of the index. Returns the command's cost.

    A command that changes the index is repeated on several `copies`.
    """
    what, work = " ".join(word for word in words if isinstance(word, str)), db.with_name("work.sqlite")

    def fresh_copy() -> Path:
        shutil.copy(db, work)
        os.sync()  # or the first commit would pay for writing the whole copy
        return work

    cost = sorted(run([CIREC, *words, "--db", fresh_copy()], repeats) for _ in range(copies))[copies // 2]
    show(f"{count:,}: {what}, command", cost, *baseline)
    with Index.open(fresh_copy()) as index:
        show(f"{count:,}: {what}, API", call(lambda: api(index), repeats), *baseline)
    return cost


def everyday(count: int, db: Path, tops: list[Path]) -> None:
    """The commands that should cost little at any size. `add` and `remove` take one image."""
    imports, victim = ("imports", start_up()), next(tops[0].rglob("*.jpg"))
    bare = "typer and rich", run([sys.executable, "-c", "import typer, rich"], 9).wall
    search = "a search", both_ways(count, db, ["search", QUERY], lambda index: index.search(QUERY), imports, 9).wall
    both_ways(count, db, ["info"], Index.info, bare, 9)
    both_ways(count, db, ["runs", "list"], Index.runs, bare, 9)
    both_ways(count, db, ["add", QUERY], lambda index: index.add(QUERY), search, copies=3)
    both_ways(count, db, ["remove", victim], lambda index: index.remove(victim), imports)
    both_ways(count, db, ["sync"], Index.sync, ("bare walk", bare_walk(*tops)))


def whole_index(count: int, db: Path, photos: Path, decoding: Baseline) -> None:
    """The commands that go through every signature, and decode nothing."""
    imports = "imports", start_up()
    for words, api, baseline in [
        (["classify", QUERY], lambda index: index.classify(QUERY), decoding),
        (["cluster"], Index.cluster, decoding),
        (["audit"], Index.audit, decoding),
        (["label", photos, "--add", "x"], lambda index: index.label(photos, add="x"), imports),
        (["export", Path("all.npz")], lambda index: index.export("all.npz"), imports),
        (["check"], Index.check, imports),
    ]:
        both_ways(count, db, words, api, baseline)
    _without_a_command(count, db, photos)


def _without_a_command(count: int, db: Path, photos: Path) -> None:
    with Index.open(shutil.copy(db, db.with_name("work.sqlite"))) as index:
        marks, signature = [Indexed(hit.id) for hit in index.search(QUERY, 20)], index.sign(QUERY)[0]
        search = "a search by id", call(lambda: index.search(marks[0]), 21).wall
        saved, hits = index.annotations(marks), index.search(QUERY)
        for name, api, repeats in [
            ("search by a signature", lambda: index.search(signature), 21),
            ("search with 20 marks", lambda: index.search(marks[:12], unwanted=marks[12:]), 9),
            ("sign", lambda: index.sign(Image.open(QUERY)), 9),
            ("inspect", lambda: index.inspect(QUERY), 9),
            ("write_page", lambda: index.write_page(hits, "page.html"), 3),
            *((each.__name__, each, 1) for each in (index.signatures, index.images, index.ids, index.folders)),
            *((each.__name__, each, 9) for each in (index.revision, index.skipped)),
            ("set_keeper", lambda: index.set_keeper(marks[0]), 3),
            ("mark_distinct", lambda: index.mark_distinct(marks), 3),
            ("reject", lambda: index.reject(marks, None), 3),
            ("forget_decisions", lambda: index.forget_decisions(marks), 3),
            ("adopt_decisions", lambda: index.adopt_decisions(index), 3),
            ("annotations", lambda: index.annotations(marks), 9),
            ("restore", lambda: index.restore(saved), 3),
            ("unlabel", lambda: index.unlabel(photos), 1),
            ("prepare", lambda: index.prepare("fusion"), 3),
        ]:
            show(f"{count:,}: {name}, API", call(api, repeats), *search)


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
    show("difference, API", call(lambda: cirec_cli.difference(QUERY, QUERY), 3), *imports)
    os.environ["XDG_CACHE_HOME"], holidays = os.path.abspath("cache"), DATA / "holidays"
    for turn, baseline in [("first", ("Pillow's decode", decode(sorted(holidays.rglob("*.jpg"))))), ("again", imports)]:
        show(f"search --in Holidays, {turn}, command", run([CIREC, "search", QUERY, "--in", holidays]), *baseline)
    show("open_folder of Holidays, again, API", call(lambda: cirec_cli.open_folder(holidays).close()), *imports)
    del os.environ["XDG_CACHE_HOME"]


def decoding_all(photos: Path, count: int) -> Baseline:
    """From a thousand of the photos."""
    some = sorted(photos.rglob("*.jpg"))
    return "Pillow's decode", decode(some[:: len(some) // 1000]) * count / 1000


def _with_an_index(count: int) -> None:
    photos, db, first_add = real_index(count)
    decoding, some = decoding_all(photos, count), sorted(photos.rglob("*.jpg"))[:: count // 1000]
    show(f"{count:,}: add all, command", first_add, *decoding)
    with Index.create(f"api{count}.sqlite") as index:
        show(f"{count:,}: add all, API", call(lambda: index.add(photos)), *decoding)
    Index.create(f"one-core{count}.sqlite").close()
    alone = run(["taskset", "-c", "0", CIREC, "add", photos, "--db", f"one-core{count}.sqlite"])
    show(f"{count:,}: add all on one core, command", alone, "all cores", first_add.wall)
    everyday(count, db, [photos])
    separate = "1,000 commands", 1000 * run([CIREC, "search", some[0], "--db", db], 9).wall
    both_ways(count, db, ["search", "--each", *some], lambda index: index.search_each(some), separate)
    both_ways(count, db, ["train"], Index.train, decoding)
    whole_index(count, db, photos, decoding)


def commands() -> None:
    _without_an_index()
    for count in (1000, 10_000):
        _with_an_index(count)
