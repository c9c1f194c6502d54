import hashlib
import json

import mpeg7_by_the_book as book
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cirec_cli
from cirec_cli.plugin import Regions
from cirec_plugins.color_layout import ColorLayout
from cirec_plugins.color_structure import ColorStructure
from cirec_plugins.edge_histogram import EdgeHistogram
from cirec_plugins.scalable_color import ScalableColor

REFERENCE = {
    "scd64": ("scalable-color", {}),
    "cld": ("color-layout", {}),
    "csd64": ("color-structure", {}),
    "csd128": ("color-structure", {"bins": 128}),
    "ehd80": ("edge-histogram", {}),
}
BY_THE_BOOK = [
    (ScalableColor(), book.scalable_color),
    (ColorLayout(), book.color_layout),
    (ColorStructure(), book.color_structure_64),
    (EdgeHistogram(), book.edge_histogram),
]


def test_every_value_equals_the_reference_software(data):
    reference = json.loads((data / "mpeg7-reference/xm.json").read_text())
    del reference["_header"]
    assert len(reference) == 20
    for name, expected in reference.items():
        path = data / "corel" / name
        assert hashlib.sha256(Image.open(path).tobytes()).hexdigest() == expected["rgb_sha256"], "another JPEG decoder"
        for key, (descriptor, parameters) in REFERENCE.items():
            assert cirec_cli.describe(path, descriptor, **parameters).tolist() == expected[key], (name, key)


def test_describe_command_needs_no_index(cirec, data):
    expected = json.loads((data / "mpeg7-reference/xm.json").read_text())["0.jpg"]
    rows = cirec.rows("describe", data / "corel/0.jpg")
    assert [row["values"] for row in rows] == [expected[key] for key in ("scd64", "cld", "csd64", "ehd80")]
    rows = cirec.rows("describe", data / "corel/0.jpg", "--descriptor", "color-structure:bins=128")
    assert rows == [{"descriptor": "color-structure", "values": expected["csd128"]}]


@pytest.mark.parametrize(("descriptor", "slowly"), BY_THE_BOOK, ids=lambda value: getattr(value, "name", ""))
@given(
    seed=st.integers(0, 10**6),
    roughness=st.sampled_from([1, 6, 30, 200]),
    sizes=st.lists(st.tuples(st.sampled_from([1, 2, 7, 8, 11, 16, 24, 64, 65, 130]), st.integers(1, 20)), min_size=1),
)
def test_overlapping_regions_of_any_size_follow_the_definition(descriptor, slowly, seed, roughness, sizes):
    random = np.random.default_rng(seed)
    patches = random.integers(0, 256, (4, 14, 3)).repeat(10, 0).repeat(10, 1)
    image = np.clip(patches + random.integers(0, roughness, patches.shape), 0, 255).astype(np.uint8)
    boxes = np.array([[random.integers(141 - w), random.integers(41 - h), w, h] for w, h in sizes[:4] * 2])
    expected = [slowly(image[y : y + h, x : x + w]) for x, y, w, h in boxes]
    np.testing.assert_array_equal(descriptor.describe(image, Regions(boxes)), expected)


@pytest.mark.parametrize(("descriptor", "slowly"), BY_THE_BOOK, ids=lambda value: getattr(value, "name", ""))
def test_hundreds_of_regions_of_one_size_are_kept_apart(descriptor, slowly):
    image = np.random.default_rng(0).integers(0, 256, (9, 310, 3), np.uint8)
    found = descriptor.describe(image, Regions(np.array([[x, 0, 10, 9] for x in range(300)])))
    np.testing.assert_array_equal(found[250:260], [slowly(image[:, x : x + 10]) for x in range(250, 260)])


def test_vertical_stripes_are_all_vertical_edges():
    image = np.zeros((256, 384, 3), np.uint8)
    image[:, np.arange(384) % 8 < 4] = 255
    assert cirec_cli.describe(image, "edge-histogram").tolist() == [7, 0, 0, 0, 0] * 16
    assert cirec_cli.describe(image.swapaxes(0, 1), "edge-histogram").tolist() == [0, 7, 0, 0, 0] * 16


@pytest.mark.parametrize("descriptor", ["scalable-color", "color-layout", "color-structure", "edge-histogram"])
def test_a_flat_colour_is_the_same_at_twelve_megapixels(descriptor):
    small, large = (np.full((*shape, 3), (255, 254, 250), np.uint8) for shape in [(16, 24), (3000, 4000)])
    np.testing.assert_array_equal(cirec_cli.describe(large, descriptor), cirec_cli.describe(small, descriptor))
