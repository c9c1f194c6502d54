"""Indexing and searching Corel and camera photos, against the cost of decoding them."""

import shutil
import time
from pathlib import Path

from costs import CIREC, DATA, QUERY, Cost, call, decode, run, show, start_up

from cirec_cli import Index


def distinct_copies(paths: list[Path], folder: str, times: int) -> list[Path]:
    """The same pixels under other content hashes."""
    Path(folder).mkdir()
    for turn in range(times):
        for number, path in enumerate(paths):
            Path(folder, f"{turn}-{number}.jpg").write_bytes(path.read_bytes() + folder.encode() * (turn + 1))
    return list(Path(folder).iterdir())


def per_image(db: str, paths: list[Path], times: int = 1, program: object = CIREC) -> Cost:
    """Adding 1,000 images under a model that has been learned, less the fixed cost that adding two shows."""
    few, many = distinct_copies(paths[:2], f"{db}-few", 1), distinct_copies(paths, f"{db}-many", times)
    fixed, cost = (run([program, "add", some[0].parent, "--db", db]) for some in (few, many))
    count = len(many) - len(few)
    return Cost(1000 * (cost.wall - fixed.wall) / count, 1000 * (cost.cpu - fixed.cpu) / count, cost.memory)


def show_per_image(what: str, db: str, paths: list[Path], times: int, reduced: bool = False) -> Cost:
    each = per_image(db, paths, times)
    show(what, each, "Pillow's decode", 1000 * decode(paths, reduced) / len(paths), "cpu")
    return each


def corel() -> None:
    photos = sorted((DATA / "corel").iterdir())
    for method in ("grid", "fusion", "salient"):
        db = f"{method}.sqlite"
        run([CIREC, "init", db, "--method", method])
        first = run([CIREC, "add", DATA / "corel", "--db", db])
        show(f"{method}: first add of Corel", first, "Pillow's decode", decode(photos))
        show(f"{method}: search by a new image", run([CIREC, "search", QUERY, "--db", db], 9), "imports", start_up())
        show_per_image(f"{method}: add, for 1,000 images", db, photos[:: 5 if method == "salient" else 1][:900], 1)

    # That index has nearly doubled, so it learns now, and not in the middle of the next measurements.
    run([CIREC, "train", "--db", shutil.copy("fusion.sqlite", "camera.sqlite")])
    with Index.open(shutil.copy("camera.sqlite", "writer.sqlite")) as index:
        more, start = distinct_copies(photos, "writer", 1), time.process_time()
        cost = call(lambda: index.add(more[0].parent))
        own = cost._replace(cpu=time.process_time() - start)
        show("fusion: the writer's own share, for 1,000 images", own, "all processes", cost.cpu, "cpu")
    camera = sorted((DATA / "camera").glob("*.jpg"))
    show_per_image("fusion: add, for 1,000 camera JPEGs", "camera.sqlite", camera, 30, reduced=True)
