"""`duplicates`, for the first time and again, on overlapping crops of real photos."""

import os
import shutil
from pathlib import Path

from costs import CIREC, call, run, show
from PIL import Image
from timing_commands import Baseline, real_index

from cirec_cli import Index


def _phash(photos: Path, count: int) -> Baseline:
    """For all the files on one thread, from a sample of them."""
    import imagehash

    some = sorted(photos.rglob("*.jpg"))[:: max(1, count // 1000)]
    cost = call(lambda: [imagehash.phash(Image.open(path)) for path in some], 3)  # the first imports SciPy
    return "ImageHash's phash", cost.wall * count / len(some)


def _fresh_copy(db: Path) -> Path:
    work = Path(shutil.copy(db, db.with_name("work.sqlite")))
    os.sync()  # or the first commit would pay for writing the whole copy
    return work


def by_command(count: int, *options: str) -> None:
    photos, db, _ = real_index(count)
    what, baseline = " ".join([f"{count:,}: duplicates", *options]), _phash(photos, count)
    command = [CIREC, "duplicates", *options, "--db", _fresh_copy(db)]
    show(f"{what}, command", first := run(command), *baseline)
    show(f"{what} again, command", run(command, 3), "the first time", first.wall)


def by_api(count: int, edits: bool = False) -> None:
    photos, db, _ = real_index(count)
    what, baseline = f"{count:,}: duplicates{' --edits' * edits}", _phash(photos, count)
    with Index.open(_fresh_copy(db)) as index:
        show(f"{what}, API", first := call(lambda: index.duplicates(edits=edits)), *baseline)
        show(f"{what} again, API", call(lambda: index.duplicates(edits=edits), 3), "the first time", first.wall)


def duplicates() -> None:
    for count in (1000, 10_000):
        by_command(count)
        by_api(count)
    by_command(1000, "--edits")
    by_api(1000, edits=True)
    by_command(100_000)  # real files, since those of a grown index fail the hash check and are never decoded
