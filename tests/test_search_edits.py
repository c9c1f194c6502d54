"""A search finds the source of a query that was framed, turned or recoloured."""

import numpy as np
import pytest
from helpers import picture
from PIL import Image, ImageOps

from cirec_cli.search.ranking import Ranker
from cirec_cli.search.variants import choose, trimmed, variants
from cirec_cli.signatures import method_files
from cirec_cli.signatures.model import Model
from cirec_cli.vectors import quantised

FUSION = method_files.find("fusion").method
EDITS = {
    "letterboxed": lambda image: ImageOps.pad(image, (192, 400), color="black"),
    "pillarboxed": lambda image: ImageOps.pad(image, (500, 128), color="grey"),
    "instant print": lambda image: ImageOps.expand(image, (15, 15, 15, 70), "ivory"),
    "turned left": lambda image: image.rotate(90, expand=True),
    "turned right": lambda image: image.rotate(-90, expand=True),
    "bordered and turned": lambda image: ImageOps.expand(image, 30, "white").rotate(90, expand=True),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_framed_or_turned_query_finds_its_source_before_strangers_with_the_same_edit(fusion_index, photos, edit):
    grain = np.random.default_rng(0).integers(0, 40, (2, 32, 48, 1), np.uint8).repeat(4, axis=1).repeat(4, axis=2)
    source, stranger = (Image.fromarray(np.asarray(picture(n)) + grain[n]) for n in (0, 1))  # textured, as photos are
    source.save(photos / "source.png")
    EDITS[edit](stranger).save(photos / "stranger.png")
    fusion_index.add(photos)
    EDITS[edit](source).save("query.jpg", quality=85)
    assert fusion_index.search("query.jpg")[0].path == photos / "source.png"


def test_the_explanation_is_of_the_variant_that_was_searched_by(index, photos):
    (hit,) = index.search(EDITS["turned left"](Image.open(photos / "red/1.jpg")), 1, explain=True)
    assert hit.path == photos / "red/1.jpg"
    assert sum(hit.channels.values()) == pytest.approx(hit.distance, abs=1e-4)


def test_an_indexed_file_is_not_signed_again(fusion_index, photos, monkeypatch):
    monkeypatch.delattr(Model, "sign")
    assert fusion_index.search(photos / "red/0.jpg")[0].label == "red"


def test_a_sky_of_the_bars_colour_is_tried_both_kept_and_trimmed():
    image = np.zeros((200, 100, 3), np.uint8)
    image[80:150] = np.random.default_rng(0).integers(50, 256, (70, 100, 3))
    assert [each.shape[:2] for each in trimmed(image)] == [(98, 100), (68, 100)]


@pytest.mark.parametrize("image", [picture(1), Image.new("RGB", (90, 60)), Image.new("RGB", (1, 1))])
def test_an_image_without_a_border_is_only_turned(image):
    assert [each.shape[:2] for each in variants(np.asarray(image))] == [image.size[::-1], image.size, image.size]


def test_a_variant_is_chosen_only_if_it_is_much_nearer_and_none_is_tried_after_a_sure_one():
    gallery = np.eye(40, dtype=np.int8) * 100
    far, nearer, source = (quantised(np.r_[1, np.full(39, spread)]) for spread in (0.3, 0.25, 0.01))
    ranker = Ranker(FUSION, gallery)
    assert choose(ranker.geometry, [far, nearer]) == 0
    assert choose(ranker.geometry, [far, source], without=[0]) == 0
    assert choose(ranker.geometry, left := iter([far, source, nearer])) == 1
    assert len(list(left)) == 1


def test_reranking_does_not_bury_a_source_under_strangers_that_share_the_querys_edit():
    random = np.random.default_rng(0)
    scenes, grey = random.normal(size=(440, 128)), random.normal(size=128)
    scenes[:400] += random.normal(size=(10, 128)).repeat(40, axis=0)
    scenes[400:] = 0.7 * scenes[400:] + grey
    ranker = Ranker(FUSION, np.array(list(map(quantised, scenes))))
    for source in range(0, 400, 40):
        assert source in ranker.rank(quantised(0.7 * scenes[source] + grey)[None], 3).positions
