"""Worker processes: what they import, how they fail, and how they end."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import CIREC, descriptor_plugin, method_file, picture

from cirec_cli import CirecError, ImageError, Index, threads
from cirec_cli.images.sources import Source
from cirec_cli.models.signatures import Signing
from cirec_cli.progress import showing, track
from cirec_cli.workers.jobs import Hashing, Job
from cirec_cli.workers.pool import Workers
from cirec_cli.workers.process import call_in_process

QUICK = "color-correlogram"


class Calling(Job):
    """Each item is a function to call."""

    def run(self, items):
        return [function() for function in items]

    def path(self, item):
        return item.__name__


def results(job, items, jobs=1):
    with Workers(jobs) as workers:
        return [result for _, result in workers.map(job, items, len(items))]


@pytest.fixture
def traps():
    """Modules in the current folder that leave a mark if they are imported."""
    for name in ("random", "numpy", "pickle", "signal", "queue", "typer", "loky", "defusedxml"):
        Path(f"{name}.py").write_text(f"open({os.path.abspath('ran')!r}, 'w').close()\n")


@pytest.mark.parametrize("start", [[CIREC], [sys.executable, "-m", "cirec_cli"]], ids=["cirec", "module"])
def test_a_command_runs_no_code_from_the_current_folder(traps, start):
    picture(1).save("1.jpg")
    with Index.create("db.sqlite", QUICK) as index:
        subprocess.run([*start, "add", "1.jpg", "--db", "db.sqlite"], check=True)
        assert len(index) == 1 and not Path("ran").exists()


def test_nor_do_the_workers_of_a_host_that_has_it_on_its_path(traps, monkeypatch):
    monkeypatch.setattr(sys, "path", ["", ".", *sys.path])
    assert [len(digest) for digest in results(Hashing(), ["random.py"])] == [16]
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("module", "source", "cause"),
    [
        ("queue", "raise OSError('no queue')", "OSError: no queue"),
        ("numpy", "raise ImportError('wrong CPU')", "ImportError: wrong CPU"),
        ("numpy", "import os; os._exit(7)", "exit status 7"),
        ("queue", "import os; os._exit(7)", "exit status 7"),
    ],
)
def test_a_worker_that_cannot_start_is_an_error_with_its_cause(tmp_path, monkeypatch, module, source, cause):
    Path(f"{module}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CirecError, match=f"cannot start .*{cause}"):
        results(Signing([]), [Source.of(f"{module}.py", b"")])


def crash():
    os._exit(3)


def chatter():
    print("from Python")
    os.write(1, b"from C\n")
    return sys.stdin.read()


def test_a_crash_costs_one_item_and_printing_costs_none(tmp_path, monkeypatch, capfd):
    Path("sitecustomize.py").write_text("print('while starting', end='')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    first, crashed, last = results(Calling(), [chatter, crash, int])
    assert (first, last) == ("", 0)
    assert isinstance(crashed, ImageError) and "crashed" in crashed.reason
    assert capfd.readouterr().out == ""


def test_a_job_is_not_asked_for_its_limit_when_jobs_are_given(monkeypatch):
    monkeypatch.setattr(Hashing, "most_workers", lambda job: pytest.fail("asking can mean loading torch"))
    assert [len(digest) for digest in results(Hashing(), [__file__])] == [16]


def accelerate_threads():
    return os.environ["VECLIB_MAXIMUM_THREADS"]


def test_accelerate_gets_one_thread():
    assert results(Calling(), [accelerate_threads]) == ["1"]


def take_much_memory():
    """Whether this worker was alone in doing so. It first waits for the other worker to get here too."""
    Path(f"{os.getpid()}.here").touch()
    while len(list(Path().glob("*.here"))) < 2:
        time.sleep(0.01)
    with threads.much_memory():
        (mine := Path(f"{os.getpid()}.decoding")).touch()
        time.sleep(0.2)
        alone = list(Path().glob("*.decoding")) == [mine]
        mine.unlink()
    return alone


def crash_with_much_memory():
    with threads.much_memory():
        crash()


def test_workers_take_much_memory_one_at_a_time():
    assert results(Calling(), [take_much_memory] * 2, jobs=2) == [True, True]


def test_a_process_that_dies_with_much_memory_frees_the_lock():
    with pytest.raises(CirecError, match=r"died \(exit status 3\)"):
        call_in_process(crash_with_much_memory)
    assert not threads.much_memory().locked()


def count_to(number):
    return os.getpid(), sum(track(range(number), "Counting", number))


def test_a_call_in_another_process_shows_its_progress_here():
    seen = []
    with showing(lambda *task: seen.append(task) or contextlib.nullcontext(seen.append)):
        process, total = call_in_process(count_to, 3)
    assert (total, seen) == (3, [("Counting", 3), 1, 1, 1])
    assert process != os.getpid() and not psutil.pid_exists(process)


def test_it_raises_what_the_function_raised():
    with pytest.raises(ValueError, match="invalid literal"):
        call_in_process(int, "many")


def test_faiss_and_scikit_learn_never_share_a_process(tmp_path):
    Path("site").mkdir()
    Path("site/sklearn.py").write_text("raise SystemExit('scikit-learn was imported')")
    np.save("keys.npy", np.repeat([[0], [0], [255]], 32, axis=1).astype(np.uint8))
    script = (
        "import sys, numpy; from cirec_cli.copies.candidates import near_pairs\n"
        "print(near_pairs(numpy.load('keys.npy')).tolist(), 'faiss' in sys.modules)"
    )
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "[[0, 1]] False\n"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_stopped_command_is_quiet_and_leaves_no_worker(install, number, status):
    install("custom", descriptor_plugin("print(os.getpid(), flush=True); time.sleep(600)"))
    picture(1).save("1.jpg")
    subprocess.run([CIREC, "init", "--method", method_file()], check=True)
    with subprocess.Popen([CIREC, "add", "1.jpg"], stderr=subprocess.PIPE, text=True) as adding:
        next(line for line in adding.stderr if line.strip().isdecimal())
        adding.send_signal(number)
        said = adding.stderr.read()  # to its end, which comes only once the worker has closed it too
    assert adding.returncode == status
    assert said == ("Stopped. Finished work is saved; run the same command to go on.\n" if status == 130 else "")
