import importlib
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import hypothesis
import pytest
from helpers import CIREC, ROOT, make_collection

from cirec_cli import Index

os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "8")  # spinning idle threads would slow the tests beside them
hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("CIREC_DB", "CIREC_TIMEOUT", "COLUMNS", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def data():
    folder = (ROOT / os.environ.get("CIREC_TEST_DATA", "../shared/data")).resolve()
    if not (folder / "corel").is_dir():
        pytest.skip(f"no real data in {folder}; set CIREC_TEST_DATA")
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


class Cli:
    """Runs the installed command in a new process."""

    def __call__(self, *arguments, status=0, **options):
        done = subprocess.run([CIREC, *map(os.fspath, arguments)], capture_output=True, timeout=180, **options)
        done.out, done.err = (stream.decode(errors="surrogateescape") for stream in (done.stdout, done.stderr))
        assert "Traceback" not in done.err, done.err
        assert done.returncode == status, done.err
        return done

    def json(self, *arguments):
        return json.loads(self(*arguments, "--format", "json").out)

    def rows(self, *arguments):
        return self.json(*arguments)["rows"]

    def error(self, *arguments, **options):
        """The one message of a command that fails."""
        done = self(*arguments, status=1, **options)
        (message,) = [line for line in done.err.splitlines() if line.startswith("Error: ")]
        assert not done.out
        return message


@pytest.fixture(scope="session")
def cirec():
    return Cli()


@pytest.fixture
def photos(tmp_path):
    """Four images in each of three labelled folders."""
    return make_collection(tmp_path / "photos", 4)


@pytest.fixture
def index(tmp_path, photos):
    """An open index of `photos`, which the command line uses too."""
    (tmp_path / ".cirec").write_text("db.sqlite\n")
    with Index.create("db.sqlite", method="grid") as opened:
        opened.add(photos)
        yield opened


@pytest.fixture(scope="session")
def corel_grid(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("corel") / "db.sqlite"
    with Index.create(path, method="grid") as opened:
        opened.add(data / "corel")
    return path


@pytest.fixture(scope="session")
def corel_fusion(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("corel") / "db.sqlite"
    with Index.create(path) as opened:
        opened.add(data / "corel")
    return path


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a module a plugin for the processes that the test starts."""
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
