"""The methods `neural` and `text`, with the real models."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from helpers import require
from PIL import Image

from cirec_cli import Index
from cirec_cli.images.loader import load
from cirec_cli.plugin import Regions, unit
from cirec_cli.plugin.testing import check_descriptor
from cirec_plugins.networks import mobilenet, runtime, siglip
from cirec_plugins.networks.mobilenet import MobileNet
from cirec_plugins.networks.siglip import Siglip

pytestmark = pytest.mark.usefixtures("models")


@pytest.fixture
def images(data):
    return [load(data / f"corel/{number}.jpg").pixels for number in (1, 300, 512, 933)]


def whole(descriptor, images):
    descriptor.fetch()
    return np.concatenate([descriptor.describe(image, Regions.whole(image)) for image in images])


@pytest.fixture
def timm(monkeypatch):
    """Its networks need only torch, but the package imports torchvision for its data loading."""
    require("torch", "./plugins/deep")
    if not importlib.util.find_spec("torchvision"):
        for name in ("", ".ops", ".ops.misc", ".transforms", ".transforms.functional", ".datasets", ".models"):
            monkeypatch.setitem(sys.modules, f"torchvision{name}", mock.MagicMock())
        monkeypatch.setitem(sys.modules, "torchvision.models.feature_extraction", mock.MagicMock())
    return require("timm", "--no-deps timm")


def test_mobilenets_graphs_compute_what_timm_does(timm, images):
    import safetensors.torch
    import torch

    mobilenet.NETWORK.hub.download()
    model = timm.create_model("mobilenetv3_large_100.ra_in1k").eval()
    model.load_state_dict(safetensors.torch.load_file(mobilenet.NETWORK.hub.cached() / "model.safetensors"))
    mean, std = (torch.tensor(model.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
    batch = (torch.tensor(np.concatenate([runtime.as_input(image, 224, 224) for image in images])) / 255 - mean) / std
    with torch.inference_mode():
        last, (middle,) = model.forward_intermediates(batch, indices=[3])
        head, norms = model.forward_head(last, pre_logits=True).numpy(), [block.bn3 for block in model.blocks[4]]
        middle = (middle.mean((2, 3)) - sum(n.bias for n in norms)) / sum(n.weight**2 for n in norms).sqrt()
        axes = np.linalg.svd(model.classifier.weight.double().numpy())[2][:256]
    for layer, expected in {"head": head, "stride-32": last.mean((2, 3)).numpy(), "stride-16": middle.numpy()}.items():
        np.testing.assert_allclose(whole(MobileNet(layer=layer, size=(224,)), images), unit(expected), atol=1e-4)
    np.testing.assert_allclose(abs(whole(MobileNet(size=(224,)), images)), abs(unit(head @ axes.T)), atol=1e-4)


def test_siglips_graphs_compute_what_transformers_does(images, monkeypatch, tmp_path):
    torch, transformers = (require(name, "./plugins/deep") for name in ("torch", "transformers"))
    hub, texts = siglip.network().hub, ["dog", "A red bus, in the city!", "two people riding horses at the café"]
    hub.download()
    model = transformers.SiglipModel.from_pretrained(hub.name, revision=hub.revision).eval()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(hub.cached() / "tokenizer.json"))
    tokenizer.pad_token = "</s>"
    with torch.inference_mode():
        expected = model(
            pixel_values=torch.tensor(np.concatenate([runtime.as_input(each, 224, 224) for each in images])) / 127.5
            - 1,
            input_ids=tokenizer(texts, padding="max_length", max_length=64, return_tensors="pt")["input_ids"],
        )
    expected = np.concatenate([expected.image_embeds, expected.text_embeds])

    def cosines():
        return np.vecdot(np.concatenate([whole(Siglip(), images), Siglip().embed_text(texts)]), expected)

    assert cosines().min() > 0.99
    # The graphs for a GPU have the published weights. They run on a CPU too.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "for-a-gpu"))
    monkeypatch.setattr(runtime, "_GPUS", {"CPUExecutionProvider": {}})
    with pytest.warns(UserWarning, match="Duplicate provider"):
        assert cosines().min() > 0.99999
    shutil.rmtree("for-a-gpu")


@pytest.mark.parametrize(
    "descriptor", [MobileNet(), MobileNet(layer="stride-16", pooling="variance"), Siglip()], ids=lambda d: d.name
)
def test_the_contract(descriptor):
    descriptor.fetch()
    check_descriptor(descriptor)


def test_feature_maps_follow_the_regions_and_make_a_correlogram(data):
    bus, elephant = (np.asarray(Image.open(data / f"corel/{n}.jpg").resize((384, 256))) for n in (300, 500))
    halves, descriptor = Regions([[0, 0, 384, 256], [384, 0, 384, 256]]), MobileNet(size=(384, 128))
    descriptor.fetch()
    one, other = (descriptor.describe(np.hstack(pair), halves) for pair in ([bus, elephant], [elephant, bus]))
    assert (one @ other.T).argmax(axis=1).tolist() == [1, 0]
    Path("words.toml").write_text(
        'channels = [{ partitioner = "surf", descriptor = { name = "mobilenet", layer = "stride-32" }, words = 8 }]'
    )
    with Index.create("db.sqlite", "words.toml") as index:
        index.add([data / f"corel/{n}.jpg" for n in (300, 301, 302, 500, 501, 502, 600, 601)], labels="corel")
        assert [hit.label for hit in index.search(data / "corel/303.jpg", 3)] == ["buses"] * 3


@pytest.mark.parametrize("method", ["neural", "text"])
def test_signatures_depend_on_neither_jobs_nor_the_other_images(cirec, data, method):
    Path("photos").mkdir()
    for number in range(0, 1000, 50):
        shutil.copy(data / f"corel/{number}.jpg", "photos")
    with Index.create("one.sqlite", method) as one, Index.create("two.sqlite", method) as two:
        one.add("photos", jobs=1)
        two.add("photos/0.jpg")
        two.add("photos", jobs=2)
        for name, index in {"one.npz": one, "two.npz": two}.items():
            index.export(name)
        np.testing.assert_array_equal(np.load("one.npz")["signatures"], np.load("two.npz")["signatures"])
        assert one.search(Image.open("photos/50.jpg"))[0].distance == 0
        Image.open("photos/300.jpg").resize((200, 133)).save("photos/small.jpg")
        assert one.sync().added == 1 and [each.path.name for each in one.duplicates()] == ["300.jpg", "small.jpg"]


def test_neural_reaches_its_figures(data):
    with Index.create("corel.sqlite", "neural") as index:
        index.add(data / "corel")
        assert index.info().methods[0].signature_bytes == 256
        experiments = index.experiments()
        assert experiments.precision().where(label=None, top=10)[0].value >= 0.965
        assert experiments.classify(classifiers="svm").rows[0].value >= 0.98
        assert experiments.robustness("neural", distortions={"noise": [25]}).rows[1].value >= 0.9
    with Index.create("holidays.sqlite", "neural") as index:
        index.add(data / "holidays")
        assert index.experiments().precision().where(label=None, metric="map")[0].value >= 0.86
    with Index.create("voc.sqlite", "neural") as index:
        index.add(data / "voc2007")
        assert index.experiments().roc("neural", "svm").where(label=None, metric="ap")[0].value >= 0.78


def test_words_find_vocs_classes(cirec, data, protocols):
    with Index.create("db.sqlite", "text") as index:
        index.add(sorted((data / "voc2007").rglob("*.jpg"))[::4])
        assert protocols.by_class_names(index, "text") >= 0.85
    for text, cause in {
        "a dog " * 40: "too long",
        "?!": "only punctuation",
        "狗": "does not know",
        " ": "has none",
    }.items():
        assert cause in cirec.error("search", "--text", text, "--db", "db.sqlite")


def test_images_are_sorted_by_words_alone(cirec, data):
    paths = {"bus": data / "corel/300.jpg", "elephant": data / "corel/500.jpg", "flower": data / "corel/600.jpg"}
    rows = cirec.rows("classify", *paths.values(), *(f"--as={word}" for word in paths), "--method", "text")
    assert [row["label"] for row in rows] == list(paths) and min(row["score"] for row in rows) > 0.9


def test_onnxruntime_loads_with_its_telemetry_off(data):
    program = """
import os, sys, cirec_cli
class Watcher:
    def find_spec(name, *rest):
        if name in ("onnxruntime", "torch"):
            print(name, os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.meta_path.insert(0, Watcher)
cirec_cli.describe(sys.argv[1], "mobilenet")
"""
    environment = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", program, data / "corel/1.jpg"]
    assert subprocess.check_output(command, env=environment, text=True) == "onnxruntime 1\n"
