"""Extraction on a real Dask scheduler and workers, all on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import CIREC, descriptor_plugin, make_collection, method_file, require, without_root_powers
from PIL import Image

from cirec_cli import Index

DASK = str(Path(sys.executable).with_name("dask"))
pytestmark = pytest.mark.slow


class Cluster:
    def __init__(self, folder):
        self.processes, self.folder, self._distributed = {}, folder, require("distributed", "-e '.[dask]'")
        file = folder / "scheduler.json"
        self._start(
            "scheduler", ["scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
        )
        deadline = time.monotonic() + 60
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]

    def _start(self, name, arguments, environment=None, **options):
        threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
        command = [DASK, *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        environment = os.environ | threads | (environment or {})
        self.processes[name] = subprocess.Popen(
            command, env=environment, stderr=subprocess.DEVNULL, start_new_session=True, **options
        )

    def workers(self, nanny=False, **options_by_name):
        for name, options in options_by_name.items():
            arguments = [
                "worker",
                self.address,
                "--name",
                name,
                "--nthreads",
                "1",
                "--nanny" if nanny else "--no-nanny",
            ]
            self._start(
                name, [*arguments, "--dashboard-address", "127.0.0.1:0", "--local-directory", self.folder], **options
            )
        with self._distributed.Client(self.address) as client:
            client.wait_for_workers(len(self.processes) - 1, timeout=60)


@pytest.fixture
def cluster(tmp_path):
    started = Cluster(tmp_path)
    yield started
    for process in started.processes.values():
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_the_index_equals_a_local_runs(cirec, cluster, tmp_path):
    photos = make_collection(tmp_path / "photos", 44)
    (photos / "broken.jpg").write_text("not an image")
    cluster.workers(one={}, two={})
    cirec("init", "cluster.sqlite")
    assert cirec("add", photos, "--scheduler", cluster.address).out.startswith("132 added, 1 skipped")
    with Index.open("cluster.sqlite") as remote, Index.create("local.sqlite") as local:
        local.add(photos)
        assert remote.images() == local.images()
        remote.export("remote.npz")
        local.export("local.npz")
    assert np.load("local.npz")["signatures"].shape == (132, 128)
    np.testing.assert_array_equal(np.load("remote.npz")["signatures"], np.load("local.npz")["signatures"])


@pytest.mark.parametrize("method", ["neural", "text"])
def test_networks_give_the_same_signatures_on_a_cluster(cirec, models, cluster, photos, method):
    cluster.workers(one={})
    for name, options in {"remote": {"scheduler": cluster.address}, "local": {}}.items():
        with Index.create(f"{name}.sqlite", method) as index:
            index.add(photos, **options)
            index.export(f"{name}.npz")
    np.testing.assert_array_equal(np.load("remote.npz")["signatures"], np.load("local.npz")["signatures"])


def test_killing_a_worker_loses_nothing(cirec, cluster, install, tmp_path):
    install("custom", descriptor_plugin("open('busy', 'a').write(f'{os.getpid()} '); time.sleep(0.03); return means"))
    photos = make_collection(tmp_path / "photos", 20)
    cluster.workers(one={}, two={})
    cirec("init", "--method", method_file())
    adding = subprocess.Popen([CIREC, "add", photos, "--scheduler", cluster.address], stdout=subprocess.PIPE, text=True)
    while not Path("busy").exists() or len(Path("busy").read_text().split()) < 75:
        assert adding.poll() is None
        time.sleep(0.02)
    os.kill(int(Path("busy").read_text().split()[-1]), signal.SIGKILL)
    assert adding.communicate(timeout=120)[0] == "60 added; 60 in the index.\n"
    cirec("check")


@pytest.mark.parametrize("nanny", [True, False])
def test_a_hang_costs_one_file_and_never_blocks_the_cluster(cirec, cluster, install, photos, monkeypatch, nanny):
    install("custom", descriptor_plugin("return time.sleep(600) if image.max() == 0 else means"))
    cirec("init", "--method", method_file())
    cirec("add", photos)
    cluster.workers(nanny, one={}, two={})
    monkeypatch.setenv("CIREC_TIMEOUT", "2")
    for side in (50, 60):
        Image.new("RGB", (side, side)).save(photos / f"bad{side}.png")
    make_collection(photos, 3, start=4)
    if nanny:
        assert cirec("sync", "--scheduler", cluster.address).out.startswith("9 added, 12 unchanged, 2 skipped")
    else:
        assert "no nanny" in cirec.error("sync", "--scheduler", cluster.address)


@pytest.mark.parametrize("fault", ["no plugin", "version", "files"])
def test_a_worker_that_cannot_do_the_job_is_named(cirec, cluster, install, photos, tmp_path, fault):
    install("custom", descriptor_plugin("return means"))
    install("custom", descriptor_plugin("return means", version="2"), tmp_path / "other")
    options, message = {
        "no plugin": ({"environment": {"PYTHONPATH": ""}}, "no descriptor named 'custom'"),
        "version": ({"environment": {"PYTHONPATH": str(tmp_path / "other")}}, "version 2, not 1"),
        "files": ({"preexec_fn": without_root_powers}, "cannot read"),
    }[fault]
    if fault == "files":
        if os.geteuid():
            pytest.skip("only root can hide a folder from one of its own processes this way")
        photos.chmod(0)
    cluster.workers(good={}, odd=options)
    cirec("init", "--method", method_file())
    error = cirec.error("add", photos, "--scheduler", cluster.address)
    assert "worker odd" in error and message in error
    assert [cirec.rows("info")[0][key] for key in ("images", "skipped")] == [0, 0]


def test_a_scheduler_that_does_not_answer_is_named(cirec, photos):
    require("distributed", "-e '.[dask]'")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        cirec("init")
        assert f"scheduler at {address} does not answer" in cirec.error("add", photos, "--scheduler", address)
