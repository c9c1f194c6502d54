"""Images are compared as they display."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
from helpers import picture
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageDraw, ImageOps

from cirec_cli import ImageError, Index
from cirec_cli.images.loader import WORKING_AREA, load

pillow_heif.register_heif_opener()
PHOTO = picture(5, (170, 110, 70), (300, 200))


def differ(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def test_every_sample_file_that_pillow_decodes_is_indexed(data):
    folders = [data / "formats", data / "camera"]
    files = {path for folder in folders for path in folder.rglob("*.*") if path.suffix not in (".txt", ".tsv")}
    with Index.create("db.sqlite", "color-correlogram") as index:
        skipped = {Path(error.path) for error in index.add(folders).skipped}
        assert {entry.path for entry in index.images()} == files - skipped
    for path in skipped:
        with pytest.raises(OSError):
            Image.open(path).load()


@pytest.mark.parametrize(
    ("upright", "others", "tolerance"),
    [
        ("exif-orientation/Landscape_1.jpg", "exif-orientation/Landscape_*.jpg", 3),
        ("exif-orientation/Portrait_1.jpg", "exif-orientation/Portrait_*.jpg", 3),
        ("avif/kimono.jpg", "avif/kimono*.avif", 6),
        ("avif/fox.profile0.8bpc.yuv420.avif", "avif/fox*4.avif", 4),
        ("tiff/rgb-3c-8b.tiff", "tiff/rgb-3c-16b.tiff", 2),
    ],
)
def test_samples_of_one_picture_display_alike(data, upright, others, tolerance):
    expected, paths = load(data / "formats" / upright), list((data / "formats").glob(others))
    assert paths
    for path in paths:
        found = load(path)
        assert found[1:] == expected[1:] and differ(found.pixels, expected.pixels) < tolerance, path


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", [2, 3, 5, 6, 8])
def test_orientation_is_applied_once(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    PHOTO.save("turned.img", kind, exif=exif.tobytes(), **({} if kind == "TIFF" else {"quality": 95}))
    tagged = PHOTO.copy()
    tagged.getexif()[0x0112] = orientation
    expected = ImageOps.exif_transpose(tagged)
    found = load("turned.img", None)
    assert found[1:] == expected.size and differ(found.pixels, expected) < 3


def forms(image, swapped_profile):
    """The image in many forms, by file name."""
    to_swapped = ImageCms.buildTransform(ImageCms.createProfile("sRGB"), io.BytesIO(swapped_profile), "RGB", "RGB")
    yield "progressive.JPG", image, {"progressive": True}
    yield "cmyk.jpeg", image.convert("CMYK"), {}
    yield "really-png.jpg", image, {"format": "PNG"}
    yield "no-extension", image, {"format": "JPEG"}
    yield "alpha.png", image.convert("RGBA"), {}
    yield "large.jpg", image.resize((image.width * 9, image.height * 9)), {}
    yield "animated.gif", image, {"save_all": True, "append_images": [PHOTO.resize(image.size)]}
    yield "animated.webp", image, {"save_all": True, "append_images": [PHOTO.resize(image.size)]}
    yield "profile.png", to_swapped.apply(image), {"icc_profile": swapped_profile}
    for extension in ("avif", "heic", "tif", "bmp"):
        yield f"plain.{extension}", image, {}


def test_a_photo_in_each_form_finds_its_original_first(data, corel_fusion):
    profile = Image.open(data / "formats/wide-gamut/rgb-to-gbr-test.png").info["icc_profile"]
    with Index.open(corel_fusion) as index:
        for number in (130, 345, 870):
            original = Image.open(data / f"corel/{number}.jpg")
            for name, image, options in forms(original, profile):
                image.save(name, **options)
                assert index.search(name, 1)[0].path.name == f"{number}.jpg", name


def test_a_profile_is_converted_to_srgb(data):
    profile = Image.open(data / "formats/wide-gamut/rgb-to-gbr-test.png").info["icc_profile"]
    stored = ImageCms.profileToProfile(PHOTO, ImageCms.createProfile("sRGB"), io.BytesIO(profile))
    stored.save("swapped.png", icc_profile=profile)
    assert differ(stored, PHOTO) > 20 and differ(load("swapped.png", None).pixels, PHOTO) < 2
    PHOTO.save("broken.png", icc_profile=b"no profile")
    assert differ(load("broken.png", None).pixels, PHOTO) == 0


@pytest.mark.parametrize(
    ("dtype", "white", "name"),
    [
        ("<u2", 65535, "a.png"),
        ("<u2", 4095, "a.png"),
        (">u2", 65535, "a.tif"),
        ("f4", 1, "a.tif"),
        ("f4", 255, "a.tif"),
        ("i4", 65535, "a.tif"),
    ],
)
def test_deep_samples_are_scaled(dtype, white, name):
    grey = np.asarray(PHOTO.convert("L"))
    Image.fromarray((grey * (white / 255)).astype(dtype)).save(name)
    assert differ(load(name, None).pixels[..., 1], grey) < 0.6


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda rgb: np.float32(rgb / 255), {}),
        (lambda rgb: np.where(rgb == 255, 40, rgb / 255), {}),
        (lambda rgb: np.rot90(np.float32(rgb)), {"extratags": [(274, "H", 1, 6)]}),
        (lambda rgb: np.moveaxis(rgb * np.uint16(257), 2, 0), {"planarconfig": "separate"}),
        (lambda rgb: rgb[..., 1] * np.uint32(16843009), {"photometric": "minisblack", "bigtiff": True}),
        (lambda rgb: ~(rgb[..., 1] * np.uint16(257)), {"photometric": "miniswhite"}),
        (lambda rgb: np.rot90(rgb[..., 1]), {"photometric": "minisblack", "extratags": [(274, "H", 1, 6)]}),
    ],
    ids=["float", "highlights", "turned", "planes", "32 bits", "white is zero", "turned grey"],
)
def test_deep_tiffs_of_every_layout(change, options):
    rgb = np.array(PHOTO).clip(max=254)
    rgb[0, 0], rgb[0, 1] = 0, 255
    tifffile.imwrite("a.tif", change(rgb), **{"photometric": "rgb"} | options)
    expected = PHOTO.getchannel("G").convert("RGB") if "photometric" in options else PHOTO
    assert differ(load("a.tif", None).pixels, expected) < 4


def test_a_tiff_that_no_library_reads_rightly_is_refused_quietly(capfd):
    planes = np.moveaxis(np.float32(PHOTO) / 255, 2, 0)
    tifffile.imwrite("planes.tif", planes, photometric="rgb", planarconfig="separate")
    tifffile.imwrite("whole.tif", planes[0])
    for length in (6, 5000):
        Path(f"{length}.tif").write_bytes(Path("whole.tif").read_bytes()[:length])
    for name in ("planes.tif", "6.tif", "5000.tif"):
        with pytest.raises(ImageError, match="damaged, or in a variant"):
            load(name)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_lies_on_white(mode):
    image = Image.new("RGBA", (40, 40))
    ImageDraw.Draw(image).rectangle([0, 0, 19, 39], fill="black")
    image.convert(mode).save("shape.png")
    assert load("shape.png", None).pixels[5, [5, 30]].tolist() == [[0, 0, 0], [255, 255, 255]]


def test_black_shapes_and_deep_greys_stay_different():
    for number, shape in enumerate(["ellipse", "rectangle"]):
        image = Image.new("RGBA", (200, 200))
        getattr(ImageDraw.Draw(image), shape)([40, 40, 160, 160], fill="black")
        image.save(f"{shape}.png")
        Image.fromarray(np.asarray(picture(number).convert("L")).astype(np.uint16) * 257).save(f"grey{number}.png")
    with Index.create("db.sqlite") as index:
        assert index.add(".").added == 4
        assert min(index.search(entry.path)[0].distance for entry in index.images()) > 0.1
        assert index.duplicates() == []


@given(width=st.integers(1, 3000), height=st.integers(1, 300))
def test_any_shape_comes_to_the_working_scale(width, height):
    pixels = load(np.zeros((height, width, 3), np.uint8)).pixels
    assert pixels.shape[0] * pixels.shape[1] == pytest.approx(WORKING_AREA, rel=0.01) and min(pixels.shape[:2]) >= 64


def test_corels_size_is_untouched():
    pixels = np.random.default_rng(0).integers(0, 256, (384, 256, 3), np.uint8)
    np.testing.assert_array_equal(load(pixels).pixels, pixels)


def png_header(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )


@pytest.mark.parametrize("side", [25_000, 100_000])
def test_a_file_past_the_pixel_limit_is_refused_unread(side):
    Path("huge.png").write_bytes(png_header(side, side))
    limit = Image.MAX_IMAGE_PIXELS
    with pytest.raises(ImageError, match="600 megapixels"):
        load("huge.png")
    assert limit == Image.MAX_IMAGE_PIXELS


def test_a_200_megapixel_photo_loads():
    Image.new("L", (16320, 12240), 99).save("phone.jpg")
    picture = load("phone.jpg")
    assert picture[1:] == (16320, 12240) and (picture.pixels == 99).all()


def test_camera_raw():
    """A minimal DNG: a TIFF of one Bayer mosaic, red on the left and blue on the right."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    mosaic = np.full((200, 300), 2000, np.uint16)
    mosaic[0::2, 0:150:2] = mosaic[1::2, 151::2] = 40000
    tags = ImageFileDirectory_v2()
    for tag, kind, value in [(262, 3, 32803), (33421, 3, (2, 2)), (33422, 1, b"\0\1\1\2"), (50706, 1, b"\1\4\0\0")]:
        tags.tagtype[tag], tags[tag] = kind, value
    saved = io.BytesIO()
    Image.fromarray(mosaic).save(saved, "TIFF", tiffinfo=tags)
    grey, colour_filter = (struct.pack("<HHIH", 262, 3, 1, value) for value in (1, 32803))
    Path("shot.DNG").write_bytes(saved.getvalue().replace(grey, colour_filter))
    picture = load("shot.DNG", None)
    assert picture[1:] == (300, 200)
    assert (picture.pixels[100, 70].argmax(), picture.pixels[100, 230].argmax()) == (0, 2)
