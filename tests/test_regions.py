"""Regions of any shape, and looking at a method without changing the index."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, method_file, picture
from PIL import Image

import cirec_cli
from cirec_cli import Index
from cirec_cli.plugin import Descriptor, Partitioner, PluginError, Regions
from cirec_cli.plugin.testing import check_descriptor, check_partitioner
from cirec_plugins.color_correlogram import ColorCorrelogram
from cirec_plugins.color_layout import ColorLayout
from cirec_plugins.color_structure import ColorStructure
from cirec_plugins.scalable_color import ScalableColor
from cirec_plugins.superpixels import Superpixels

each_descriptor = pytest.mark.parametrize(
    "descriptor", [ScalableColor(), ColorLayout(), ColorStructure(), ColorCorrelogram()], ids=lambda each: each.name
)
RED, BLUE = np.array([200, 30, 30], np.uint8), np.array([20, 40, 220], np.uint8)
RINGS = (np.hypot(*np.indices((90, 130)) - 45.0) // 17).astype(int)

TRIANGLES = """
import numpy as np
from cirec_cli.plugin import Partitioner, hookimpl

class Triangles(Partitioner):
    name, version = "triangles", "1"

    def partition(self, image):
        return np.tri(*image.shape[:2], dtype=int)

@hookimpl
def cirec_partitioners():
    return [Triangles]
"""


def noise(seed):
    return np.random.default_rng(seed).integers(0, 256, (*RINGS.shape, 3), np.uint8)


def write_method(partitioner, descriptor):
    Path("mine.toml").write_text(f"[[channels]]\npartitioner = {partitioner!r}\ndescriptor = {descriptor!r}\nwords = 4")
    return "mine.toml"


def test_a_label_map_by_hand():
    regions = Regions.from_labels([[7, 7, 3, -1], [7, 3, 3, -1], [50, 50, -1, 9]])
    assert regions.labels.tolist() == [[1, 1, 0, -1], [1, 0, 0, -1], [3, 3, -1, 2]]
    assert regions.boxes.tolist() == [[1, 0, 2, 2], [0, 0, 2, 2], [3, 2, 1, 1], [0, 2, 2, 1]]
    # Region 2 meets region 0 only at a corner.
    assert regions.neighbours.tolist() == [[0, 1], [0, 3], [1, 0], [1, 3], [3, 0], [3, 1]]
    sums = regions.apply(lambda stack: stack.sum(axis=(1, 2))[:, None], np.arange(12).reshape(3, 4), outside=0)
    assert sums.ravel().tolist() == [2 + 5 + 6, 0 + 1 + 4, 11, 8 + 9]


@each_descriptor
def test_a_rectangular_mask_has_the_values_of_its_box(descriptor):
    rows, columns = np.digitize(range(90), [1, 6, 30]), np.digitize(range(130), [3, 20])
    regions = Regions.from_labels(3 * rows[:, None] + columns)
    masked, boxed = (descriptor.describe(noise(0), each) for each in (regions, Regions(regions.boxes)))
    np.testing.assert_array_equal(masked, boxed)


@each_descriptor
def test_a_region_is_described_by_its_own_pixels_alone(descriptor):
    regions = Regions.from_labels(RINGS)
    repainted = np.where(RINGS[..., None] == 1, noise(0), RED)
    before, after = (descriptor.describe(image, regions) for image in (noise(0), repainted))
    assert (before == after).all(axis=1).tolist() == [ring == 1 for ring in range(len(regions))]
    # A plain ring looks like any plain rectangle, which it would not if the rest of its box counted towards a total.
    plain = np.full((20, 20, 3), RED)
    np.testing.assert_array_equal(after[2], descriptor.describe(plain, Regions.whole(plain))[0])


def test_color_structure_counts_the_places_that_see_the_region():
    # Of the element's 25 places, 9 see the red pixel, 1 sees the blue one, and 15 see neither.
    image, labels = np.full((8, 32, 3), 255, np.uint8), np.full((8, 32), -1)
    for row, column, colour in [(0, 0, RED), (7, 8, RED), (0, 31, BLUE)]:
        image[row, column], labels[row, column] = colour, 0
    (codes,) = ColorStructure().describe(image, Regions.from_labels(labels))
    assert sorted(codes[codes > 0]) == [46 + int(0.02 / 0.115 * 35), 116 + int(0.58 / 0.68 * 140)]


def test_superpixels_follow_an_edge():
    disc = np.hypot(*np.indices((256, 384)) - 120.0) < 75
    regions = Superpixels().partition(np.where(disc[..., None], RED, BLUE))
    inside, areas = (np.bincount(regions.labels.ravel(), weights) for weights in (disc.ravel(), None))
    assert 200 < len(regions) < 300
    assert np.minimum(inside, areas - inside).sum() < 200


@pytest.mark.parametrize("size", [4, 256])
def test_superpixels_of_extreme_sizes_keep_the_contract(size):
    check_partitioner(Superpixels(size=size))
    for shape in [(1, 1), (2, 300), (300, 3), (32, 48)]:
        assert Superpixels(size=size).partition(np.zeros((*shape, 3), np.uint8)).labels.min() == 0


def test_superpixels_find_like_images_and_any_number_of_jobs_gives_the_same(photos):
    for jobs in (1, 2):
        with Index.create(f"{jobs}.sqlite", "superpixels") as index:
            index.add([photos / "red", photos / "blue"], jobs=jobs)
            index.export(f"{jobs}.csv")
            assert [hit.path.parent.name for hit in index.search(photos / "red/0.jpg", 3)] == ["red"] * 3
    assert Path("1.csv").read_text() == Path("2.csv").read_text()


def test_a_descriptor_of_boxes_is_refused_when_the_method_is_read(cirec):
    message = cirec.error("init", "db.sqlite", "--method", write_method("superpixels", "edge-histogram"))
    assert "channel 1: the descriptor 'edge-histogram' handles only boxes" in message and "color-layout" in message
    assert not Path("db.sqlite").exists()


def test_a_descriptor_of_boxes_never_gets_a_label_map_that_was_not_announced(cirec, install):
    install("triangles", TRIANGLES)
    picture(0).save("a.png")
    message = cirec.error("describe", "a.png", "--plot", "a.svg", "--method", write_method("triangles", "gradients"))
    assert "'gradients' handles only boxes" in message


@pytest.mark.parametrize(
    ("labels", "complaint"),
    [
        (np.zeros((384, 256), int), r"shape \(384, 256\), where \(256, 384\) was due"),
        (np.zeros((256, 384)), "needs whole numbers"),
        (np.full((256, 384), -1), "not all of them negative"),
        (np.zeros((256, 384), np.uint8), "does not set makes_masks"),
    ],
)
def test_a_bad_label_map_is_the_partitioners_fault(labels, complaint):
    class Fixed(Partitioner):
        name, version = "fixed", "1"

        def partition(self, image):
            return labels

    with pytest.raises(PluginError, match=f"'fixed' .*{complaint}"):
        check_partitioner(Fixed())


@pytest.mark.parametrize(
    ("describe", "complaint"),
    [
        (lambda image, regions: regions.apply(lambda stack: stack.mean(axis=(1, 2)), image), "a value for `outside`"),
        (lambda image, regions: regions.pool(image, image), "takes only boxes"),
        (lambda image, regions: [image[y : y + h, x : x + w].mean((0, 1)) for x, y, w, h in regions.boxes], "'s box"),
    ],
    ids=["apply", "pool", "boxes"],
)
def test_a_descriptor_that_ignores_its_masks_is_caught(describe, complaint):
    class Careless(Descriptor):
        name, version, handles_masks = "careless", "1", True

        def describe(self, image, regions):
            return describe(image, regions)

    with pytest.raises(PluginError, match=complaint):
        check_descriptor(Careless())


def test_the_plot_shows_segments_and_not_their_boxes():
    picture(0).save("a.png")
    (view,) = cirec_cli.inspect("a.png", write_method("superpixels", "color-layout"))
    assert view.labels.shape == view.image.shape[:2] and view.labels.max() + 1 == len(view.words)
    # Two triangles have nearly the same box, which would hide one of them.
    labels = np.tri(200, dtype=int)
    grey, boxes = np.full((200, 200, 3), 128, np.uint8), Regions.from_labels(labels).boxes
    cirec_cli.plot([replace(view, image=grey, boxes=boxes, words=np.array([0, 3]), labels=labels)], "plot.png")
    drawn = np.asarray(Image.open("plot.png"), int)
    red, _, blue, _ = drawn.transpose(2, 0, 1)
    reddish, bluish = (red > blue + 100).sum(), (blue > red + 100).sum()
    assert reddish > 20_000 and reddish == pytest.approx(bluish, rel=0.1)


def test_plotting_a_method_that_the_index_lacks_writes_nothing(cirec, index):
    before = index.path.read_bytes()
    done = cirec("describe", "photos/red/0.jpg", "--plot", "plot.svg", "--method", method_file("mine", "color-layout"))
    assert "learned from 12 images" in done.err and "color-layout: 4 words" in Path("plot.svg").read_text()
    assert index.path.read_bytes() == before


def test_inspect_uses_the_words_that_the_index_holds_until_the_method_is_edited(cirec, index):
    method, image = method_file("mine", "color-layout"), picture(0)
    index.train(method, seed=5, default=True)
    (view,) = index.inspect(image, method=method)
    np.testing.assert_array_equal(view.words, index.inspect(image)[0].words)
    assert len(index.inspect(image, method=method_file("mine", "color-layout", words=6))[0].values) == 36
    shutil.rmtree("photos")
    with pytest.raises(cirec_cli.CirecError, match="None of the images can be read"):
        index.inspect(image, method=method)


def test_the_manuals_example_keeps_the_contract():
    example = {}
    exec((ROOT / "docs/regions.md").read_text().split("```python")[1].split("```")[0], example)
    check_partitioner(example["Tones"]())
    check_descriptor(example["MeanColour"]())
    image = np.where(RINGS[..., None] % 2, RED, BLUE)
    regions = Regions.from_labels(example["Tones"]().partition(image))
    np.testing.assert_allclose(example["MeanColour"]().describe(image, regions) * 255, [RED, BLUE])
