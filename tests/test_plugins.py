import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import CIREC, ROOT, descriptor_plugin, method_file, picture

from cirec_cli import Index
from cirec_cli.plugin import Classifier, Descriptor, Distance, Encoding, Partitioner, PluginError, Regions, testing
from cirec_cli.plugin.registry import registry
from cirec_cli.plugin.testing import check_descriptor, check_partitioner


def is_plain(module):
    """Built in, and in need of no model. The networks have their own tests."""
    return module.startswith("cirec_plugins") and ".networks" not in module


def built_in(kind):
    return [plugin() for plugin in registry().plugins[kind].values() if is_plain(plugin.__module__)]


@pytest.mark.parametrize("descriptor", built_in("descriptor"), ids=lambda plugin: plugin.name)
def test_built_in_descriptors_keep_the_contract(descriptor):
    check_descriptor(descriptor)


@pytest.mark.parametrize("partitioner", built_in("partitioner"), ids=lambda plugin: plugin.name)
def test_built_in_partitioners_keep_the_contract(partitioner):
    check_partitioner(partitioner)


@pytest.mark.parametrize(
    "plugin", [*built_in("encoding"), *built_in("distance"), *built_in("classifier")], ids=lambda plugin: plugin.name
)
def test_the_other_built_ins_keep_the_contract(plugin):
    getattr(testing, f"check_{plugin.kind}")(plugin)


def to_centres(model, signatures, distance):
    return distance(signatures, model["centres"])


SOUND = {
    Encoding: {"length": lambda words, values: words},
    Distance: {},
    Classifier: {"fit": lambda training: {"centres": (training.labels > 0).T @ training.signatures / 16}},
}


@pytest.mark.parametrize(
    ("base", "name", "function", "message"),
    [
        (Encoding, "encode", lambda a: np.bincount(a.memberships().argmax(axis=1)), "shape"),
        (Encoding, "encode", lambda a: np.full(5, np.inf), "NaN or infinity"),
        (Encoding, "encode", lambda a: a.points.sort(), "read-only"),
        (Distance, "between", lambda a, b: np.zeros(len(b)), "shape"),
        (Distance, "between", lambda a, b: a @ b.T, "0 for equal"),
        (Distance, "between", lambda a, b: (a[:, None] - b).max(axis=2), "swapped"),
        (Distance, "between", lambda a, b: abs(a[:, None] - b).sum(axis=2) / len(b), "other rows"),
        (Classifier, "scores", to_centres, "highest score must win"),
        (Classifier, "scores", lambda *given: -to_centres(*given)[:, :3], "shape"),
        (Classifier, "scores", lambda *given: np.random.random(to_centres(*given).shape), "two different answers"),
        (Classifier, "scores", lambda *given: -to_centres(*given) / len(given[1]), "other signatures"),
    ],
)
def test_the_other_checks_catch_faults(base, name, function, message):
    methods = {key: staticmethod(each) for key, each in (SOUND[base] | {name: function}).items()}
    with pytest.raises(PluginError, match=message):
        getattr(testing, f"check_{base.kind}")(type("Faulty", (base,), {"name": "faulty", "version": "1", **methods})())


def test_built_ins_import_only_the_public_api():
    for path in (ROOT / "plugins").rglob("*.py"):
        imported = set(re.findall(r"(?:from|import) (cirec_cli[\w.]*)", path.read_text()))
        assert imported <= {"cirec_cli.plugin"}, path


@pytest.mark.parametrize(
    ("describe", "message"),
    [
        (lambda image, regions: np.zeros(len(regions)), "shape"),
        (lambda image, regions: np.full((len(regions), 2), np.nan), "NaN"),
        (lambda image, regions: np.random.random((len(regions), 2)), "two different answers"),
        (lambda image, regions: np.zeros((len(regions), image.shape[0])), "length"),
        (lambda image, regions: np.arange(len(regions))[:, None], "other regions"),
        (lambda image, regions: image.fill(0), "read-only"),
    ],
)
def test_the_contract_check_catches_faults(describe, message):
    faulty = type("Faulty", (Descriptor,), {"name": "faulty", "version": "1", "describe": staticmethod(describe)})
    with pytest.raises(PluginError, match=message):
        check_descriptor(faulty())


def test_the_contract_check_catches_a_region_outside_the_image():
    class Outside(Partitioner):
        name, version = "outside", "1"

        def partition(self, image):
            return Regions(np.array([[1, 0, image.shape[1], 8]]))

    with pytest.raises(PluginError, match="outside the image"):
        check_partitioner(Outside())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\nimport a_missing_library", "broken.py, line 2"),
        ("raise SystemExit(3)", "SystemExit"),
        (descriptor_plugin("return means").replace("[Custom]", "[Custom()]"), "subclasses of Descriptor"),
        (descriptor_plugin("return means").replace("def cirec_descriptors", "def cirec_descriptor"), "unknown hook"),
        (descriptor_plugin("raise ValueError", name="color-layout"), "taken"),
        (descriptor_plugin("return means").replace("@hookimpl", ""), "@hookimpl"),
    ],
    ids=["import", "exit", "instance", "hook", "name", "unmarked"],
)
def test_a_broken_plugin_is_named_once_and_the_rest_work(cirec, install, photos, source, message):
    install("broken", source)
    listed = cirec("plugins")
    assert listed.err.count("The plugin 'broken'") == 1 and message in listed.err
    assert len(cirec.rows("describe", photos / "red/0.jpg", "--descriptor", "color-layout")[0]["values"]) == 12
    assert "'broken'" in cirec.error("init", "--method", method_file())


def test_an_index_works_beside_a_broken_plugin(cirec, install, fusion_index, photos):
    install("broken", "import a_missing_library")
    picture(50).save(photos / "new.jpg")
    assert cirec("add", photos).out.startswith("1 added")
    assert len(cirec.rows("search", photos / "red/0.jpg")) == 10


@pytest.mark.parametrize(
    ("body", "message"),
    [("return means[1:]", "shape (255, 3)"), ("return means * np.nan", "NaN"), ("return 1 / 0", "custom.py, line 12")],
)
def test_a_wrong_answer_stops_add_and_names_the_plugin(cirec, install, photos, body, message):
    install("custom", descriptor_plugin(body))
    cirec("init", "--method", method_file())
    error = cirec.error("add", photos)
    assert "'custom'" in error and message in error and ".jpg" in error
    with Index.open("db.sqlite") as index:
        assert len(index) == 0


def test_signatures_of_two_plugin_versions_are_never_compared(cirec, install, photos):
    install("custom", descriptor_plugin("return means"))
    cirec("init", "--method", method_file())
    cirec("add", photos)
    install("custom", descriptor_plugin("return means[:, ::-1] * 2", version="2"))
    for command in ("search", "add"):
        assert "cirec train --method mine" in cirec.error(command, photos / "red/0.jpg")
    cirec("train", "--method", "mine")
    assert cirec.rows("search", photos / "red/0.jpg")[0]["label"] == "red"


def test_a_descriptor_may_take_several_images_at_a_time(cirec, install, photos):
    batched = """    def describe_many(self, images, regions):
        open("batches", "a").write(f"{len(images)} ")
        return [self.describe(*pair) for pair in zip(images, regions)]

    def describe("""
    install("custom", descriptor_plugin("return means").replace("    def describe(", batched))
    cirec("init", "--method", method_file())
    cirec("add", photos, "--jobs", "1")
    assert max(map(int, Path("batches").read_text().split())) > 1


def offline_pip(site):
    return f"{sys.executable} -m pip install -q --no-deps --no-build-isolation --target {site}"


def test_the_example_plugin_installs(cirec, photos, tmp_path, monkeypatch):
    subprocess.run([*offline_pip("site").split(), ROOT / "plugins/example"], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    assert ("descriptor", "color-moments", "1") in [(r["kind"], r["name"], r["version"]) for r in cirec.rows("plugins")]
    assert (
        len(cirec.rows("describe", photos / "red/0.jpg", "--descriptor", "color-moments:moments=1")[0]["values"]) == 3
    )


@pytest.mark.slow
def test_the_tutorial_works_as_written(tmp_path):
    tutorial = (ROOT / "docs/plugin-tutorial.md").read_text()
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    environment["PATH"] = str(Path(CIREC).parent) + os.pathsep + environment["PATH"]
    output = ""
    for name, language, text in re.findall(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", tutorial, re.DOTALL):
        if name:
            Path(name).write_text(text)
        elif language == "sh":
            script = text.replace("pip install pytest .", f"{offline_pip('site')} .")
            output += subprocess.check_output(["sh", "-ec", script], env=environment, text=True)
    assert "1 passed" in output
    assert re.search(r"^ +1 .*temple-\d+\.jpg +temple", output.split("rank")[-1], re.MULTILINE)


def test_the_references_examples_work_as_written(cirec, install, fusion_index, photos):
    (source,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)
    install("examples", source)
    Path("mine.toml").write_text('[[channels]]\npartitioner = "stripes"\ndescriptor = "hsv-histogram"\nwords = 4\n')
    assert cirec.rows("search", photos / "red/0.jpg", "--method", "mine.toml")[0]["label"] == "red"
    Path("own.toml").write_text(f'distance = "chebyshev"\n{Path("mine.toml").read_text()}encoding = "presence"\n')
    rows = cirec.rows("search", photos / "red/0.jpg", "--method", "own.toml", "--top", "11")
    assert {row["distance"] for row in rows} - {0} == {1}
    # Under `fusion` the stored signatures are int8, whose products would overflow.
    words = ["--method", "fusion", "--classifier", "centroid", "--distortion", "speckle=0.01"]
    assert [row["value"] for row in cirec.rows("experiment", "robustness", *words)] == [1, 1]


def test_a_descriptor_may_limit_its_workers_unless_jobs_are_given(cirec, install, photos, monkeypatch):
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT")
    source = descriptor_plugin("open('workers', 'a').write(f'{os.getpid()} '); time.sleep(0.1); return means")
    install("custom", source.replace("    def describe(", "    def most_workers(self): return 1\n    def describe("))
    cirec("init", "--method", method_file())
    for words, expected in [(["add", photos], 1), (["train", "--jobs", "2"], 2)]:
        Path("workers").write_text("")
        cirec(*words)
        assert len(set(Path("workers").read_text().split())) == expected
