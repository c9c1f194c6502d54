import importlib
import os
import shutil
import sys
import textwrap
from pathlib import Path

import filelock
import hypothesis
import pytest
from helpers import ROOT, make_collection
from huggingface_hub.constants import HF_HUB_CACHE  # first imported before any test changes the environment
from local_hub import serving_hub

from cirec_cli import Index
from cirec_cli.plugin import cache_folder

pytest.register_assert_rewrite("command_line")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "8")  # spinning idle threads would slow the tests beside them
hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("quick")

SLOW_FIXTURES = {"data", "cluster", "browse", "models", "typeset"}
"""A test that uses one of these, even through another fixture, is marked `slow`."""


@pytest.hookimpl(tryfirst=True)  # before `-m` selects by marker
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def tmp_path(tmp_path_factory):
    """pytest's own is named after the test, so a message that quotes a path would hold the words that tests seek."""
    return tmp_path_factory.mktemp("t")


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("CIREC_DB", "CIREC_TIMEOUT", "COLUMNS", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)
    if "data" not in request.fixturenames:
        # Starting a worker costs more than signing a dozen images. A test that needs several workers gives `jobs`.
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.fixture(scope="session")
def data():
    folder = (ROOT / os.environ.get("CIREC_TEST_DATA", "../shared/data")).resolve()
    if not (folder / "corel").is_dir():
        pytest.fail(f"There is no real data in {folder}. Set CIREC_TEST_DATA; see docs/papers.md.", pytrace=False)
    return folder


@pytest.fixture(scope="session")
def benchmarks(data):
    """Imports a module of `benchmarks/`, for the protocols that tests share with it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CIREC_TEST_DATA", str(data))
        patch.syspath_prepend(ROOT / "benchmarks")
        yield importlib.import_module


@pytest.fixture(scope="session")
def protocols(benchmarks):
    return benchmarks("protocols")


@pytest.fixture(scope="session")
def cirec():
    from command_line import Cli

    return Cli()


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    """`built_once(name, build)` is a folder that `build(folder)` fills once for all of pytest's processes.

    Tests copy from it, and never write to it.
    """
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def folder(name, build):
        finished, unfinished = shared / f"built-{name}", shared / f"building-{name}"
        with filelock.FileLock(shared / f"{name}.lock"):
            if not finished.exists():
                shutil.rmtree(unfinished, ignore_errors=True)
                unfinished.mkdir()
                build(unfinished)
                unfinished.rename(finished)
        return finished

    return folder


@pytest.fixture
def photos(tmp_path, built_once):
    """Four images in each of three labelled folders."""
    return shutil.copytree(built_once("photos", lambda folder: make_collection(folder, 4)), tmp_path / "photos")


@pytest.fixture
def prebuilt_index(tmp_path, built_once):
    """`prebuilt_index(name, folder, method)` opens an index of a folder in `tmp_path`; the command line uses it too.

    It is a copy of the one that the first test to give this name built, so the folder must be as it was then.
    """

    def open_copy(name, photos, method=None):
        def build(folder):
            with Index.create(folder / "db.sqlite", method) as index:
                index.add(shutil.copytree(photos, folder / photos.name), jobs=1)

        shutil.copy(built_once(name, build) / "db.sqlite", tmp_path)
        (tmp_path / ".cirec").write_text("db.sqlite\n")
        index = Index.open(tmp_path / "db.sqlite")
        # This makes the copy record where its photos are now, as an index that was built here would have.
        assert index.sync().unchanged == len(index)
        return index

    return open_copy


@pytest.fixture
def index(photos, prebuilt_index):
    """An open `grid` index of `photos`, which the command line uses too."""
    with prebuilt_index("photos-grid", photos, "grid") as opened:
        yield opened


@pytest.fixture
def fusion_index(photos, prebuilt_index):
    """Like `index`, with the default method."""
    with prebuilt_index("photos-fusion", photos) as opened:
        yield opened


@pytest.fixture(scope="session")
def real_index(data, built_once):
    """`real_index("corel", method)` is the path of an index of that data set. Copy it before writing to it."""

    def path(name, method):
        def build(folder):
            with Index.create(folder / "db.sqlite", method) as index:
                index.add(data / name)

        return built_once(f"{name}-{method}", build) / "db.sqlite"

    return path


@pytest.fixture(scope="session")
def corel_grid(real_index):
    return real_index("corel", "grid")


@pytest.fixture(scope="session")
def corel_fusion(real_index):
    return real_index("corel", "fusion")


@pytest.fixture(scope="session")
def usual_cache():
    """The user's own cache, where models stay from one run of the tests to the next."""
    return {"HF_HUB_CACHE": HF_HUB_CACHE, "networks": cache_folder("networks")}


@pytest.fixture
def models(usual_cache, monkeypatch):
    """Lets a test use the real models, which are downloaded and built once."""
    monkeypatch.setenv("HF_HUB_CACHE", usual_cache["HF_HUB_CACHE"])
    (cache_folder() / "networks").symlink_to(usual_cache["networks"])


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """An empty cache of downloads, and a hub of our own, for the processes that the test starts."""
    with serving_hub() as server:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "downloads"))
        yield server


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a module a plugin for the processes that the test starts, which `cirec` then runs in."""
    site = tmp_path / "site"
    monkeypatch.setenv("PYTHONPATH", str(site))

    def write(name, source, site=site):
        metadata = Path(site) / f"{name}-1.dist-info"
        metadata.mkdir(parents=True, exist_ok=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[cirec]\n{name} = {name}\n")
        (Path(site) / f"{name}.py").write_text(textwrap.dedent(source))
        for stale in Path(site).glob(f"__pycache__/{name}.{sys.implementation.cache_tag}.pyc"):
            stale.unlink()

    return write
