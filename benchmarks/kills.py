"""Kills `add`, `train` and `sync` at random moments, and checks that the index comes through.

python benchmarks/kills.py [KILLS]    by default 50
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from costs import CIREC, DATA

from cirec_cli import Index


def _state(index: Index) -> tuple[list[tuple[Path, tuple[str, ...], bool]], float]:
    """The images, and precision at 5 under the model that the index holds."""
    entries = index.images()
    right = [
        hit.label == entry.label for entry in entries[::3] if not entry.away for hit in index.search(entry.path, 5)
    ]
    return [(entry.path, entry.labels, entry.away) for entry in entries], float(np.mean(right))


def _scenes(folder: Path, images: int) -> dict[tuple[str, ...], Path]:
    """Each command, and an index as it stands before that command. The folder has by then grown and changed."""
    photos = folder / "photos"

    def copy(numbers: range) -> None:
        for number in numbers:
            (photos / f"class{number % 10}").mkdir(parents=True, exist_ok=True)
            shutil.copyfile(
                DATA / f"corel/{number % 10 * 100 + number // 10}.jpg", photos / f"class{number % 10}/{number}.jpg"
            )

    Index.create(folder / "empty.sqlite").close()
    copy(range(images // 3))
    with Index.create(folder / "young.sqlite") as index:
        index.add(photos)
        index.label(photos / "class0/0.jpg", add="by hand")
    copy(range(images // 3, images))
    (photos / "class0/0.jpg").rename(photos / "class0/moved.jpg")
    shutil.copyfile(DATA / "corel/199.jpg", photos / "class1/1.jpg")
    with Index.open(shutil.copy(folder / "young.sqlite", folder / "full.sqlite")) as index:
        index.sync()
    names = {("add", str(photos)): "empty", ("sync",): "young", ("train", "--seed", "1"): "full"}
    return {command: folder / f"{name}.sqlite" for command, name in names.items()}


def survive(folder: Path, kills: int, images: int) -> list[str]:
    """What went wrong; nothing, if all is well."""
    random, path, faults = np.random.default_rng(0), folder / "work.sqlite", []
    scenes = _scenes(folder, images)
    for turn, (words, before) in enumerate(scenes.items()):
        command = [CIREC, *words, "--db", str(path)]
        shutil.copy(before, path)
        start = time.monotonic()
        subprocess.run(command, check=True, capture_output=True)
        duration = time.monotonic() - start
        with Index.open(path) as index:
            entries, precision = _state(index)
        remaining = len(range(turn, kills, len(scenes)))
        while remaining:
            shutil.copy(before, path)
            moment = random.uniform(0.1, 1) * duration
            process = subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
            )
            time.sleep(moment)
            with Index.open(path) as index:
                committed = len(index)
            if process.poll() is not None:
                continue
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            remaining -= 1
            with Index.open(path) as index:
                checks = {
                    "check fails": all(finding.ok for finding in index.check()),
                    "work is lost": len(index) >= committed,
                }
                checks["the repeat fails"] = not subprocess.run(command, capture_output=True).returncode
                after = _state(index)
            checks |= {"images differ": after[0] == entries, "precision differs": abs(after[1] - precision) <= 0.01}
            faults += [f"{words[0]} killed at {moment:.2f} s: {fault}" for fault, ok in checks.items() if not ok]
    return faults


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    with tempfile.TemporaryDirectory() as scratch:
        found = survive(Path(scratch), count, images=120)
    print("\n".join([*found, f"{count} kills, {len(found)} faults"]))
    sys.exit(bool(found))
