"""Wall time, CPU time and peak memory of a command, with all the processes that it starts."""

import contextlib
import itertools
import os
import resource
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil
from PIL import Image

CIREC = str(Path(sys.executable).with_name("cirec"))
DATA = Path(os.environ.get("CIREC_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
QUERY = DATA / "holidays/1000/100000.jpg"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every command would compile its modules again


class Cost(NamedTuple):
    """Seconds, seconds, and the peak of the sum of the processes' resident megabytes."""

    wall: float
    cpu: float
    memory: float


def run(command: Sequence[object], repeats: int = 1) -> Cost:
    """The median of each figure. With repeats, one more run comes first to warm the caches."""
    costs = [_run_once([str(word) for word in command]) for _ in range(repeats + (repeats > 1))][-repeats:]
    return Cost(*(statistics.median(figures) for figures in zip(*costs, strict=True)))


def _run_once(command: list[str]) -> Cost:
    before, start = _children_cpu(), time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    peaks, done = [0], threading.Event()

    def watch() -> None:
        members = []
        for tick in itertools.count():
            with contextlib.suppress(psutil.Error):
                if tick % 10 == 0:  # listing the children takes milliseconds of the CPU being measured
                    members = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
                peaks.append(sum(member.memory_info().rss for member in members))
            if done.wait(0.02):
                return

    threading.Thread(target=watch, daemon=True).start()
    _, errors = process.communicate()
    wall = time.perf_counter() - start
    done.set()
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{errors.decode()}")
    return Cost(wall, _children_cpu() - before, max(peaks) / 1e6)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def call(function: Callable[[], object], repeats: int = 1) -> Cost:
    """A call in this process. CPU time includes any workers; memory is this process's afterwards."""
    costs = []
    for _ in range(repeats):
        before, start = _children_cpu() + time.process_time(), time.perf_counter()
        function()
        costs.append((time.perf_counter() - start, _children_cpu() + time.process_time() - before))
    wall, cpu = (statistics.median(figures) for figures in zip(*costs, strict=True))
    return Cost(wall, cpu, psutil.Process().memory_info().rss / 1e6)


def decode(paths: Sequence[Path], reduced: bool = False) -> float:
    """The yardstick D: the seconds that one thread takes to decode these files with Pillow."""

    def decode_all() -> None:
        for path in paths:
            with Image.open(path) as image:
                if reduced:
                    image.draft("RGB", (384, 256))
                image.load()

    return call(decode_all, 3).cpu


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
