import numpy as np
import pytest
from PIL import Image

from cirec_cli import Index
from cirec_cli.images.loader import load
from cirec_cli.plugin import Regions
from cirec_plugins.color_correlogram import ColorCorrelogram
from cirec_plugins.sift import Sift
from cirec_plugins.surf import Surf, fast_hessian


def blob(x, y, sigma):
    down, across = np.indices((256, 384))
    grey = 230 - 200 * np.exp(-((across - x) ** 2 + (down - y) ** 2) / (2 * sigma**2))
    return np.repeat(grey.astype(np.uint8)[..., None], 3, axis=2)


@pytest.mark.parametrize("detector", [Surf(), Sift()], ids=["surf", "sift"])
def test_a_blob_is_found_at_its_place_and_its_scale_grows_with_it(detector):
    scales = []
    for sigma in (3, 6, 12):
        points = detector.points(blob(191.3, 127.8, sigma))
        x, y, scale, _ = points[points[:, 3].argmax()]
        assert (x, y) == pytest.approx((191.3, 127.8), abs=1)
        scales.append(scale / sigma)
    assert scales == pytest.approx([scales[1]] * 3, rel=0.2)


def test_surf_finds_as_many_points_as_opensurf(data):
    # OpenSURF gives 31 to 505 points on these images, with a median of 296, at scales from 1.6 to 21.
    points = [fast_hessian(load(data / f"corel/{n}.jpg").pixels, 0.0004) for n in range(0, 1000, 25)]
    assert np.percentile(list(map(len, points)), [0, 50, 100]) == pytest.approx([31, 296, 505], abs=2)
    assert np.percentile(np.concatenate(points)[:, 2], [0, 100]) == pytest.approx([1.6, 21], rel=0.02)


def test_each_patch_is_linked_to_its_nearest():
    image = np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    surf = Surf(neighbours=3)
    regions, points = surf.partition(image), surf.points(image)
    places = points[np.argsort(-points[:, 3], kind="stable")][: len(regions), :2]
    nearest = np.argsort(np.linalg.norm(places - places[0], axis=1))[1:4]
    assert {(0, n) for n in nearest} | {(n, 0) for n in nearest} <= set(map(tuple, regions.neighbours))
    assert len(regions.neighbours) == 2 * 3 * len(regions)


def test_images_without_salient_points_still_rank_by_colour():
    for colour in ("red", "green", "blue"):
        Image.new("RGB", (300, 200), colour).save(f"{colour}.png")
    with Index.create("db.sqlite", method="salient") as index:
        index.add(".")
        first, second, _ = index.search(Image.new("RGB", (90, 200), (0, 0, 250)))
        assert first.path.name == "blue.png" and first.distance < second.distance


def test_colour_correlogram_of_two_columns_by_hand():
    image = np.array([[[0, 0, 0], [255, 255, 255]]] * 2, np.uint8)
    matrix = ColorCorrelogram().describe(image, Regions.whole(image)).reshape(64, 64)
    np.testing.assert_allclose(matrix[np.ix_([0, 63], [0, 63])] * 12, [[2, 4], [4, 2]])
