"""Searching and sorting by words, with a plugin whose only words are three colours."""

from pathlib import Path

import pytest
from helpers import make_collection, validate

PLUGIN = """
from pathlib import Path
import numpy as np
from cirec_cli.plugin import Descriptor, hookimpl

class Colours(Descriptor):
    name, version = "colours", "1"

    def fetch(self):
        open("fetched", "a").write("x")

    def describe(self, image, regions):
        return np.c_[regions.apply(lambda stack: stack.mean(axis=(1, 2)), image), [[0]] * len(regions)]

    def embed_text(self, texts):  # the last value sets all texts far from all images, as in real models
        return [[*(word in text for word in ("red", "green", "blue")), 9] for text in texts]

@hookimpl
def cirec_descriptors():
    return [Colours]

@hookimpl
def cirec_methods():
    return [Path(__file__).with_name("colours.toml")]
"""


@pytest.fixture
def colours(install):
    install("colours", PLUGIN)
    Path("site/colours.toml").write_text(
        'distance = "cosine"\nrerank = {}\n'
        'channels = [{ partitioner = "grid", descriptor = "colours", encoding = "raw" }]'
    )


def labels(rows):
    return [row["label"] for row in rows]


def test_words_use_a_method_that_the_index_holds_and_combine_with_the_rest(cirec, index, photos, colours):
    cirec("train", "--method", "colours")
    Path("fetched").unlink()
    index.add(make_collection(photos, 7, start=4))
    document = cirec.json("search", "--text", "something blue")
    validate(document, "output", "search")
    assert labels(document["rows"]) == ["blue"] * 10 and not Path("fetched").exists()
    assert labels(cirec.rows("search", "--text", "red or blue", "--not-text", "red")) == ["blue"] * 10
    assert labels(cirec.rows("search", "--text", "blue", "--label", "red", "--top", "99")) == ["red"] * 11
    assert labels(cirec.rows("search", "--text", "blue", "--not", photos / "blue/0.jpg", "--top", "5")) == ["blue"] * 5
    # Words count as much as an example image does, though their distances vary far less.
    rows = cirec.rows("search", photos / "red/0.jpg", "--text", "blue", "--top", "99")
    distances = {row["label"]: row["distance"] for row in rows}
    assert distances["green"] - distances["blue"] > 0.5 * (distances["green"] - distances["red"]) > 0


def test_sorting_by_words_needs_no_examples_and_signs_no_indexed_image(cirec, index, photos, colours):
    sort = ["classify", photos, "--as", "red", "--as", "green", "--as", "blue", "--method", "colours"]
    document = cirec.json(*sort)
    validate(document, "output", "classify")
    assert labels(document["rows"]) == [Path(row["path"]).parent.name for row in document["rows"]]
    assert len(document["rows"]) == 12 and [method.name for method in index.info().methods] == ["grid"]
    assert "two or more" in cirec.error(*sort[:4], *sort[-2:])
    Path(".cirec").unlink()
    assert cirec.json(*sort, "--html", "page.html") == document and Path("page.html").exists()


def test_a_folder_gets_only_the_method_that_is_named_and_words_find_it_again(cirec, photos, colours):
    search = ["search", "--in", photos, "--top", "4", "--text", "green"]
    assert "learned" not in cirec(*search, "--method", "colours").err
    Path("fetched").unlink()
    assert labels(cirec.rows(*search)) == ["green"] * 4 and not Path("fetched").exists()
    assert len(list(Path("cache/cirec").glob("*.sqlite"))) == 1


def test_without_such_a_method_one_message_says_what_it_would_take(cirec, index, photos, hub):
    for command, how in [
        (["search", "--text", "a dog"], f"cirec train --db {index.path} --method text"),
        (["classify", photos, "--as", "cat", "--as", "dog"], f"cirec train --db {index.path} --method text"),
        (["search", "--text", "a dog", "--in", photos], "same command with --method text"),
    ]:
        message = cirec.error(*command)
        assert how in message and "816 MB" in message and "1 minute for 12 images" in message
    assert "Installed ones that do: text" in cirec.error("search", "--text", "a dog", "--method", "grid")


def test_words_given_as_a_file_are_pointed_to_the_option(cirec, index):
    for words in (["a dog"], ["a", "dog"]):
        assert "cirec search --text 'a dog'" in cirec.error("search", *words)
    assert "--text" not in cirec.error("search", "dog.jpg")
