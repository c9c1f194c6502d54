"""A model is fetched only when the user names its method, and nothing that goes wrong leaves it broken."""

import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import CIREC, picture

from cirec_cli.plugin import cache_folder
from cirec_plugins.networks.mobilenet import NETWORK

INIT = ["init", "--method", "neural"]


@pytest.fixture
def weights(hub):
    """The real file, now also on the test's own hub."""
    NETWORK.hub.download()
    hub.files["model.safetensors"] = (NETWORK.hub.cached() / "model.safetensors").read_bytes()
    return hub.files["model.safetensors"]


def works(cirec, photos):
    cirec.process("add", photos)
    picture(50, (40, 70, 200)).save("new.jpg")
    return cirec.process.rows("search", "new.jpg")[0]["label"] == "blue"


def test_a_failed_download_is_one_message(cirec, hub):
    assert "Cannot download the model 'timm/mobilenetv3" in cirec.process.error(*INIT)
    assert NETWORK.hub.revision in hub.requests[0] and not Path("db.sqlite").exists()


def test_other_weights_under_the_makers_name_are_refused(cirec, hub):
    hub.files["model.safetensors"] = b"something else"
    assert "not those that timm/" in cirec.process.error(*INIT)


@pytest.mark.slow
def test_it_works_offline_and_an_index_never_starts_a_download(cirec, hub, weights, photos):
    cirec.process(*INIT)
    hub.requests.clear()
    shutil.rmtree(cache_folder())  # the graphs are built again from what was downloaded
    assert works(cirec, photos) and cirec.process.rows("search", "new.jpg", "--method", "neural")
    shutil.rmtree(cache_folder())
    shutil.rmtree("downloads")
    assert cirec.process.rows("search", photos / "red/0.jpg")[0]["label"] == "red"
    for command in (["search", "new.jpg"], ["add", "new.jpg"], ["train"]):
        assert "never starts a download" in cirec.process.error(*command)
    assert hub.requests == []


@pytest.mark.slow
def test_a_killed_download_and_two_at_once_leave_nothing_broken(cirec, hub, weights, photos):
    killed = subprocess.Popen([CIREC, *INIT])
    hub.halfway = lambda: (killed.kill(), killed.wait())
    assert killed.wait() == -9
    hub.halfway = lambda: None
    together = [subprocess.Popen([CIREC, *INIT, name]) for name in ("a.sqlite", "b.sqlite")]
    assert [process.wait() for process in together] == [0, 0]
    assert works(cirec, photos)


@pytest.mark.slow
def test_a_full_disk_leaves_nothing_broken(cirec, hub, weights, photos):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    assert "free space" in cirec.error(*INIT, preexec_fn=fill_the_disk)
    cirec.process(*INIT, "first.sqlite")
    shutil.rmtree(cache_folder())
    assert "Cannot write the network" in cirec.error(*INIT, preexec_fn=fill_the_disk)
    cirec.process(*INIT)
    assert works(cirec, photos)


@pytest.mark.slow
def test_weights_in_a_folder_need_no_network_and_are_part_of_the_identity(cirec, hub, weights, photos):
    Path("method/model").mkdir(parents=True)
    Path("method/model/model.safetensors").write_bytes(weights)
    text = cirec("methods", "neural").out.replace('"mobilenet"', '"mobilenet", model = "model"')
    Path("method/mine.toml").write_text(text)
    cirec.process("init", "--method", "method/mine.toml")
    assert works(cirec, photos) and hub.requests == []
    Path("method/model/model.safetensors").write_bytes(weights[:-1] + bytes([weights[-1] ^ 1]))
    assert "cirec train --method mine" in cirec.error("search", "new.jpg")
    Path("method/model/model.safetensors").write_bytes(b"")
    assert "does not hold a network" in cirec.error("train", "--method", "method/mine.toml")
