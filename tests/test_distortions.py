import numpy as np
import pytest
from helpers import picture
from scipy.ndimage import gaussian_filter

from cirec_cli.plugin import Distortion, contract
from cirec_cli.plugin.registry import registry

IMAGE = np.asarray(picture(1, (150, 110, 90), (384, 256)))


def distort(name, level, image=IMAGE):
    return contract.distort(registry().create(Distortion, name, "test"), image, level, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("name", "level"),
    [
        ("noise", 0),
        ("brighten", 1),
        ("darken", 1),
        ("saturate", 1),
        ("blur", 0),
        ("sharpen", 0),
        ("twirl", 0),
        ("crop", 1),
        ("scale", 1),
        ("rotate", 360),
    ],
)
def test_the_neutral_level_changes_nothing(name, level):
    np.testing.assert_array_equal(distort(name, level), IMAGE)


@pytest.mark.parametrize(
    ("name", "level", "expected"),
    [
        ("brighten", 2, [255, 200, 160]),
        ("darken", 0.4, [64, 40, 32]),
        ("saturate", 1.5, [160, 70, 40]),
        ("saturate", 9, [160, 40, 0]),
    ],
)
def test_colours_by_hand(name, level, expected):
    assert distort(name, level, np.array([[[160, 100, 80]]], np.uint8))[0, 0].tolist() == expected


def test_noise_is_independent_in_each_channel():
    noise = distort("noise", 25, np.full((200, 200, 3), 128, np.uint8)).reshape(-1, 3) - 128.0
    np.testing.assert_allclose(np.cov(noise.T), 625 * np.eye(3), atol=15)


def test_noise_has_normal_tails_and_clips():
    noise = distort("noise", 20, np.full((400, 400, 3), 128, np.uint8)) - 128.0
    assert [(abs(noise) > edge).mean() for edge in (20, 40, 60)] == pytest.approx([0.3054, 0.0429, 0.00249], rel=0.1)
    assert (distort("noise", 20, np.full((100, 100, 3), 255, np.uint8)) == 255).mean() == pytest.approx(0.51, abs=0.01)


@pytest.mark.parametrize("level", [1, 4])
def test_blur_is_gaussian(level):
    expected = gaussian_filter(IMAGE.astype(float), (level, level, 0), mode="nearest")
    assert abs(distort("blur", level) - expected).max() < 2


def test_sharpen_adds_what_blur_takes():
    expected = np.clip(IMAGE + 1.5 * (IMAGE - distort("blur", 4).astype(float)), 0, 255)
    assert abs(distort("sharpen", 4) - expected).max() <= 0.5


def test_ripple_shifts_each_row():
    ramp = np.tile(np.arange(200, dtype=np.uint8)[:, None], (50, 1, 3))
    np.testing.assert_allclose(distort("ripple", 5, ramp)[:, 100, 0], 100 - 5 * np.sin(np.arange(50) / 5), atol=0.55)


def test_twirl_turns_by_the_formula_and_spares_the_outside():
    image = np.zeros((201, 301, 3), np.uint8)
    image[98:103, 198:203] = image[:5, :5] = 255
    twirled = distort("twirl", 2, image)[..., 0]
    assert (twirled[:5, :5] == 255).all()
    down, across = (np.argwhere(twirled[10:] > 128).mean(axis=0) - (90, 150)).tolist()
    assert (np.hypot(down, across), abs(np.arctan2(down, across))) == pytest.approx((50, 1), rel=0.03)


def test_shapes():
    assert distort("crop", 0.5).shape == distort("scale", 0.5).shape == (128, 192, 3)
    np.testing.assert_array_equal(distort("flip", 1), IMAGE[:, ::-1])
    np.testing.assert_array_equal(distort("rotate", 90), np.rot90(IMAGE))
    assert abs(distort("jpeg", 95) - IMAGE.astype(int)).mean() < abs(distort("jpeg", 5) - IMAGE.astype(int)).mean()
