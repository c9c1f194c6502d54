"""The slow paths against an earlier release, whose checkout is named by CIREC_RELEASE and has its own `.venv`."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from costs import CIREC, DATA, Cost, decode, run, show
from timing_commands import real_index
from timing_corel import per_image

_QUERIES = """
import pathlib, sys, time
from cirec_cli import Index
paths = sorted(pathlib.Path(sys.argv[2]).rglob("*.jpg"))[::20]
with Index.open(sys.argv[1]) as index:
    index.search(paths[0])
    wall, cpu = time.perf_counter(), time.process_time()
    for path in paths:
        index.search(path)
    print(*(1000 * each / len(paths) for each in (time.perf_counter() - wall, time.process_time() - cpu)), 0)
"""
_GROW = """
import pathlib, sys
sys.path.append(sys.argv[1])
import synthetic
synthetic.grow(sys.argv[2], pathlib.Path(sys.argv[3]), 1_000_000)
"""


def _old_programs() -> Path:
    return Path(os.environ["CIREC_RELEASE"], ".venv", "bin")


def _compare(what: str, measure: Callable[[Path, str], Cost], by: str = "wall", repeats: int = 3) -> Cost:
    """`measure` takes a folder of programs and a name for its files. The two take turns, so both meet the same load."""
    programs = {"old": _old_programs(), "new": Path(CIREC).parent}
    rounds = [[measure(folder, f"{name}{turn}") for name, folder in programs.items()] for turn in range(repeats)]
    old, new = (Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True))
    show(what, new, "the release", getattr(old, by), by)
    return new


def _corel(method: str) -> None:
    def first_add(programs: Path, name: str) -> Cost:
        run([programs / "cirec", "init", f"{method}-{name}.sqlite", "--method", method])
        return run([programs / "cirec", "add", DATA / "corel", "--db", f"{method}-{name}.sqlite"])

    photos = sorted((DATA / "corel").iterdir())
    show("  the same", _compare(f"{method}: first add of Corel", first_add), "Pillow's decode", decode(photos))
    for source, paths in {"Corel": photos, "VOC": sorted((DATA / "voc2007").rglob("*.jpg"))}.items():

        def later(programs: Path, name: str, source: str = source, paths: list[Path] = paths) -> Cost:
            db = shutil.copy(f"{method}-{name}.sqlite", f"{method}-{name}-{source}.sqlite")
            return per_image(db, paths[:900], 1, programs / "cirec")

        each = _compare(f"{method}: add, for 1,000 {source} images", later, "cpu")
        show("  the same", each, "Pillow's decode", decode(paths[:900]) / 0.9, "cpu")


@contextmanager
def _busy() -> Iterator[None]:
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in os.sched_getaffinity(0)]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()


def _queries() -> None:
    photos, db, _ = real_index(10_000)
    old = _old_programs() / "cirec"
    run([old, "init", "old-crops.sqlite"])
    run([old, "add", photos, "--db", "old-crops.sqlite"])

    def measure(programs: Path, name: str, *setting: str) -> Cost:
        command = ["env", *setting, programs / "python", "-c", _QUERIES, "old-crops.sqlite" if "old" in name else db]
        return Cost(*map(float, subprocess.check_output([*command, photos]).split()))

    _compare("10,000: 1,000 queries, API", measure, "cpu")
    _compare("  with one BLAS thread", lambda *where: measure(*where, "OPENBLAS_NUM_THREADS=1"), "cpu")
    with _busy():
        _compare("  on a busy machine", measure, "cpu", 1)


def _candidates() -> None:
    """Each release's own benchmark finds them, in one index that the old release makes."""
    old, db = Path(os.environ["CIREC_RELEASE"], "benchmarks"), Path("million-old0.sqlite").resolve()
    run([_old_programs() / "python", "-c", _GROW, old, "old-crops.sqlite", db])
    run([CIREC, "info", "--db", shutil.copy(db, "million-new0.sqlite")])  # which migrates it

    def measure(programs: Path, name: str) -> Cost:
        script = (old if "old" in name else Path(__file__).parent) / "timing_scale.py"
        return run([programs / "python", script, f"million-{name}.sqlite", f"{name}.txt"])

    _compare("1,000,000: duplicates' candidates", measure, repeats=1)
    print(f"  {Path('new0.txt').read_text()}; the release found {Path('old0.txt').read_text()}")


def release() -> None:
    if "CIREC_RELEASE" not in os.environ:
        print("release: skipped, since CIREC_RELEASE names no installation to compare with")
        return
    _corel("grid")
    _corel("fusion")
    words = "experiment", "robustness", "--noise", "25"
    _compare(
        " ".join(words), lambda bin, name: run([bin / "cirec", *words, "--db", f"fusion-{name}.sqlite"]), repeats=2
    )
    _queries()
    _candidates()
