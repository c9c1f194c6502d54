import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT


@pytest.mark.slow
def test_the_wheel_claims_only_its_own_names_and_runs_outside_the_checkout(photos):
    pip = [sys.executable, "-m", "pip", "-q"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", ROOT], check=True)
    (wheel,) = Path().glob("*.whl")
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    assert tops == {"cirec_cli", "cirec_plugins", "cirec_schemas"}
    subprocess.run([*pip, "install", "--no-deps", "--target", "site", wheel], check=True)

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(Path("site").resolve())}
        return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)

    assert "/site/" in python("-c", "import cirec_schemas; print(cirec_schemas.__file__)")
    python("-m", "cirec_cli", "init", "db.sqlite")
    python("-m", "cirec_cli", "add", "photos")
    assert len(python("-m", "cirec_cli", "search", "photos/red/0.jpg", "--format", "paths").splitlines()) == 10
