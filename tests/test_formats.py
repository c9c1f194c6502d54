"""Images are compared as they display."""

import io
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from helpers import picture
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageDraw, ImageOps, PngImagePlugin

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
        (lambda rgb: np.moveaxis(np.float32(rgb / 255), 2, 0), {"planarconfig": "separate"}),
        (lambda rgb: rgb, {"bigtiff": True, "byteorder": ">", "compression": "lzw"}),
        (lambda rgb: rgb[..., 1] * np.uint32(16843009), {"photometric": "minisblack", "bigtiff": True}),
        (lambda rgb: ~(rgb[..., 1] * np.uint16(257)), {"photometric": "miniswhite"}),
        (lambda rgb: np.rot90(rgb[..., 1]), {"photometric": "minisblack", "extratags": [(274, "H", 1, 6)]}),
    ],
    ids=["float", "highlights", "turned", "planes", "float planes", "BigTIFF", "32 bits", "negative", "turned grey"],
)
def test_deep_tiffs_of_every_layout(change, options):
    rgb = np.array(PHOTO).clip(max=254)
    rgb[0, 0], rgb[0, 1] = 0, 255
    tifffile.imwrite("a.tif", change(rgb), **{"photometric": "rgb"} | options)
    expected = PHOTO.getchannel("G").convert("RGB") if "photometric" in options else PHOTO
    assert differ(load("a.tif", None).pixels, expected) < 4


def test_a_truncated_tiff_is_refused_quietly(capfd):
    tifffile.imwrite("whole.tif", np.float32(PHOTO)[..., 0] / 255)
    for length in (6, 5000):
        Path(f"{length}.tif").write_bytes(Path("whole.tif").read_bytes()[:length])
    for name in ("6.tif", "5000.tif"):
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


def encoded(kind, image=PHOTO, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def png_with_large_xmp():
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", "<rdf:li>xmp.did:0123</rdf:li>" * 50_000, zip=True)
    return encoded("PNG", pnginfo=text)


def spliced(file, start, part):
    return file[:start] + part + file[start + len(part) :]


ODD_FILES = {
    "no-end-marker.jpg": lambda: encoded("JPEG")[:-2],
    "progressive-without-end.jpg": lambda: encoded("JPEG", progressive=True)[:-30],
    "trailer.jpg": lambda: encoded("JPEG")[:-2] + np.random.default_rng(0).bytes(20_000),
    "bytes-lost.jpg": lambda: encoded("JPEG")[:-30],
    "stray-marker.jpg": lambda: spliced(encoded("JPEG"), -60, b"\xff\x9a"),
    "bytes-lost.png": lambda: encoded("PNG")[:-30],
    "large-xmp.png": png_with_large_xmp,
    "damaged-profile.png": lambda: spliced(encoded("PNG", icc_profile=bytes(range(200))), 70, b"damage"),
    "reserved-bytes.bmp": lambda: spliced(encoded("BMP"), 6, b"\1\2\3\4"),
    "bmp-without-extension": lambda: encoded("BMP"),
    "a.jp2": lambda: encoded("JPEG2000"),
    "a.tga": lambda: encoded("TGA"),
    "a.jxl": lambda: imagecodecs.jpegxl_encode(np.asarray(PHOTO), effort=1),
    "a.psd": lambda: (
        struct.pack(">4sH6xHIIHH14x", b"8BPS", 1, 3, 200, 300, 8, 3) + np.moveaxis(np.asarray(PHOTO), 2, 0).tobytes()
    ),
}


@pytest.mark.parametrize("name", ODD_FILES)
def test_what_viewers_show_is_read(name):
    Path(name).write_bytes(ODD_FILES[name]())
    assert differ(load(name, None).pixels, PHOTO) < 4
    assert load(name, 5000)[1:] == PHOTO.size


@pytest.mark.parametrize(("kind", "mode"), [("JPEG", "RGB"), ("JPEG", "L"), ("JPEG", "CMYK"), ("PNG", "RGB")])
def test_a_file_that_is_mostly_missing_is_refused(kind, mode):
    whole = encoded(kind, PHOTO.convert(mode))
    Path("cut").write_bytes(whole[: len(whole) // 3])
    with pytest.raises(ImageError, match="much of the image is missing"):
        load("cut")


def test_images_that_cannot_be_read_are_listed_and_previews_are_not_indexed():
    library = Path("photos/Photos Library.photoslibrary")
    for path in (library / "originals/A/shot.jpg", library / "resources/derivatives/preview.jpg"):
        path.parent.mkdir(parents=True)
        PHOTO.save(path)
    Path("photos/logo.svg").write_text("<svg/>")
    Path("photos/notes").write_text("BMW, and other words that start like a bitmap")
    PHOTO.save("photos/old.pcx")
    with Index.create("db.sqlite", "color-correlogram") as index:
        assert sorted(Path(error.path).name for error in index.add("photos").skipped) == ["logo.svg", "old.pcx"]
        assert [entry.path.name for entry in index.images()] == ["shot.jpg"]


def test_white_artwork_does_not_vanish():
    ImageDraw.Draw(logo := Image.new("RGBA", (300, 100))).text((10, 10), "Alpha", "white", font_size=60)
    assert np.array_equal(load(logo, None).pixels[..., 0] > 191, np.asarray(logo.getchannel("A")) > 127)


def pq(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    shown = light * 0.203
    scene = shown * (shown @ [0.2627, 0.678, 0.0593])[..., None] ** (-0.2 / 1.2)
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), 0.17883 * np.log(abs(12 * scene - 0.28467)) + 0.55991)


TO_P3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]
TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]


@pytest.mark.parametrize(
    ("matrix", "primaries", "curve", "transfer"),
    [
        (TO_P3, 12, lambda light: 1.055 * light ** (1 / 2.4) - 0.055, 13),
        (TO_BT2020, 9, pq, 16),
        (TO_BT2020, 9, hlg, 18),
    ],
)
def test_heif_colours_stated_by_nclx(matrix, primaries, curve, transfer):
    light = ((np.asarray(PHOTO) / 255 + 0.055) / 1.055) ** 2.4 @ np.transpose(matrix)
    heif = pillow_heif.from_bytes("RGB;16", PHOTO.size, (curve(light) * 65535).astype("<u2").tobytes())
    codes = {"color_primaries": primaries, "transfer_characteristics": transfer, "matrix_coefficients": 6}
    heif.save("a.heic", quality=90, save_nclx_profile=True, full_range_flag=1, **codes)
    assert differ(load("a.heic", None).pixels, PHOTO) < 2.5 < differ(Image.open("a.heic"), PHOTO)


def test_monochrome_raw():
    tags = [(50706, "B", 4, b"\1\4\0\0"), (271, "s", 0, "Maker"), (272, "s", 0, "Monochrome")]
    ramp = np.tile(np.arange(300, dtype="<u2") * 200, (200, 1))
    tifffile.imwrite(file := io.BytesIO(), ramp, photometric="minisblack", extratags=tags, metadata=None)
    grey, linear_raw = (struct.pack("<HHIH", 262, 3, 1, value) for value in (1, 34892))
    Path("mono.dng").write_bytes(file.getvalue().replace(grey, linear_raw))
    picture = load("mono.dng", None)
    assert picture[1:] == (300, 200) and picture.pixels[100, 10, 0] < 100 < picture.pixels[100, 290, 0]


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
