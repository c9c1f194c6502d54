"""A plugin's source changes, and its version does not."""

import json
from pathlib import Path

from helpers import descriptor_plugin

from cirec_cli import Index

EXPERIMENT = "experiment", "precision", "--top", "3", "--jobs", "1"
BLIND = descriptor_plugin("return 0 * means")
CLASSIFIER = """
from cirec_cli.plugin import Classifier, hookimpl

class First(Classifier):
    name, version = "first", "1"

    def fit(self, training):
        from mine.choice import COLUMN
        return {"scores": [[number == COLUMN for number in range(3)]]}

    def scores(self, model, signatures, distance):
        return model["scores"].repeat(len(signatures), axis=0)

@hookimpl
def cirec_classifiers():
    return [First]
"""


def indexed(cirec, install, photos, source):
    install("custom", source)
    Path("mine.toml").write_text('[[channels]]\npartitioner = "grid"\ndescriptor = "custom"\nencoding = "raw"\n')
    cirec("init", "--method", "mine.toml")
    cirec("add", photos)


def precision(cirec):
    return min(row["value"] for row in cirec.rows(*EXPERIMENT))


def test_an_experiment_measures_the_new_code_and_a_search_asks_for_train(cirec, install, photos):
    indexed(cirec, install, photos, BLIND)
    install("custom", descriptor_plugin("return means"))
    assert precision(cirec) == 1
    error = cirec.error("search", photos / "red/0.jpg")
    assert "descriptor custom has been edited" in error and "cirec train --method mine" in error
    cirec("train", "--method", "mine")
    assert [row["label"] for row in cirec.rows("search", photos / "red/0.jpg", "--top", "3")] == ["red"] * 3


def test_an_index_without_hashes_searches_but_spares_no_experiment_its_work(cirec, install, photos):
    indexed(cirec, install, photos, BLIND)
    with Index.open("db.sqlite") as index, index._store.db.transaction():
        index._store.db.run(
            "UPDATE models SET versions = ?", json.dumps({"partitioner grid": "1", "descriptor custom": "1"})
        )
    install("custom", descriptor_plugin("return means"))
    assert {row["distance"] for row in cirec.rows("search", photos / "red/0.jpg", "--method", "mine.toml")} == {0}
    assert precision(cirec) == 1


def test_a_plugin_may_go_by_its_version_alone(cirec, install, photos):
    source = descriptor_plugin("return means").replace("    version =", "    watch_source = False\n    version =")
    indexed(cirec, install, photos, source)
    install("custom", f"{source}# A new release\n")
    assert cirec.rows("search", photos / "red/0.jpg")[0]["label"] == "red"


def test_built_ins_go_by_their_versions_alone(index):
    versions = index.info().methods[0].versions
    assert versions["encoding correlogram"] == "1" and all(map(str.isdecimal, versions.values()))


def test_a_classifier_is_trained_again_when_any_module_of_its_package_changes(cirec, install, index, photos):
    install("mine", CLASSIFIER)
    Path("site/mine").mkdir()
    Path("site/mine.py").rename("site/mine/__init__.py")
    Path("query.jpg").write_bytes((photos / "red/0.jpg").read_bytes())
    for column, label in [("0", "blue"), ("1 + 1", "red")]:
        Path("site/mine/choice.py").write_text(f"COLUMN = {column}")
        assert cirec.rows("classify", "query.jpg", "--classifier", "first")[0]["likeliest"] == label
