"""The deep plugin, with the real model. It is downloaded once, into the usual Hugging Face cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import picture, require

from cirec_cli import Index
from cirec_cli.plugin import Regions
from cirec_cli.plugin.testing import check_descriptor

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cirec(cirec):
    """The hub's library reads its environment variables only when it is imported."""
    return cirec.process


@pytest.fixture(scope="module")
def cirec_deep():
    return require("cirec_deep", "-e plugins/deep")


@pytest.fixture(scope="module", autouse=True)
def usual_downloads(cirec_deep):
    """Each test gets a cache folder of its own, in which the model would have to be downloaded again."""
    folder = require("huggingface_hub.constants", "-e plugins/deep").HF_HUB_CACHE
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_CACHE", folder)
        yield folder


@pytest.fixture(scope="module")
def deep_index(data, built_once):
    def build(folder):
        paths = [data / f"corel/{number}.jpg" for number in (300, 301, 302, 500, 501, 502, 700, 701, 702)]
        with Index.create(folder / "db.sqlite", "deep") as index:
            index.add(paths, labels="corel", jobs=1)  # each worker would load torch

    return built_once("deep", build) / "db.sqlite"


def test_it_finds_buses_without_the_network(cirec, deep_index, data, hub, usual_downloads, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", usual_downloads)
    rows = cirec.rows("search", data / "corel/350.jpg", "--top", "3", "--db", deep_index, "--method", "deep")
    assert [row["label"] for row in rows] == ["buses"] * 3
    assert hub.requests == []


def test_searching_by_an_indexed_image_loads_no_model(deep_index, data):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "cirec_cli",
        "search",
        data / "corel/500.jpg",
        "--db",
        deep_index,
    ]
    done = subprocess.run([*command, "--top", "2"], capture_output=True, text=True, check=True)
    assert done.stdout.count("elephants") == 2
    assert " torch" not in done.stderr and " transformers" not in done.stderr


def test_an_index_file_never_starts_a_download(cirec, deep_index, hub):
    picture(0).save("new.jpg")
    copy = shutil.copy(deep_index, "db.sqlite")
    for command in ("search", "add"):
        assert "never starts a download" in cirec.error(command, "new.jpg", "--db", copy)
    assert "never starts a download" in cirec.error("train", "--db", copy)
    assert hub.requests == []


def test_a_failed_download_is_one_message(cirec, hub):
    done = cirec("init", "--method", "deep", status=1)
    assert done.err.startswith("Error: Cannot download the model 'facebook/dinov2-small'") and done.err.count("\n") == 1
    assert hub.requests and not Path("db.sqlite").exists()


def test_pickled_weights_are_refused(cirec, cirec_deep, deep_index):
    import torch

    os.mkdir("model")
    shutil.copy(cirec_deep.Dinov2().folder() / "config.json", "model")
    torch.save({}, "model/pytorch_model.bin")
    picture(0).save("new.jpg")
    assert "safetensors" in cirec.error("describe", "new.jpg", "--descriptor", "dinov2:model=model")


@pytest.mark.parametrize("tokens", ["class", "patch"])
def test_the_contract(cirec_deep, deep_index, tokens):
    check_descriptor(cirec_deep.Dinov2(size=56, tokens=tokens))


def test_patch_tokens_follow_the_regions(cirec_deep, deep_index, data):
    from cirec_cli.images.loader import load

    bus, flower = (load(data / f"corel/{number}.jpg").pixels for number in (300, 600))
    halves = Regions(np.array([[0, 0, 384, 256], [384, 0, 384, 256]]))
    one, other = cirec_deep.Dinov2(tokens="patch").describe_many(
        [np.hstack([bus, flower]), np.hstack([flower, bus])], [halves] * 2
    )
    assert (one @ other.T).argmax(axis=1).tolist() == [1, 0]


def test_patch_tokens_make_a_cluster_correlogram(deep_index, data):
    Path("tokens.toml").write_text(
        '[[channels]]\npartitioner = { name = "grid", cells = 8 }\nwords = 12\n'
        'descriptor = { name = "dinov2", size = 112, tokens = "patch" }\n'
    )
    with Index.open(shutil.copy(deep_index, "db.sqlite")) as index:
        assert [hit.label for hit in index.search(data / "corel/300.jpg", 2, method="tokens.toml")] == ["buses"] * 2


def test_its_weights_are_part_of_its_identity_but_an_earlier_index_need_not_rebuild(cirec_deep, deep_index, data):
    descriptor = cirec_deep.Dinov2()
    assert descriptor.weights_hash() == cirec_deep.Dinov2(model=str(descriptor.folder())).weights_hash()
    with Index.open(shutil.copy(deep_index, "db.sqlite")) as index:
        assert index.info().methods[0].versions["network of dinov2"] == descriptor.weights_hash()
        with index._store.db.transaction():  # as release 1.0.0 wrote it
            index._store.db.run("UPDATE models SET versions = json_remove(versions, '$.network of dinov2')")
        assert len(index.info().methods[0].versions) == 4
        assert index.search(data / "corel/350.jpg", method="deep")[0].label == "buses"
