"""Searching by an indexed image's id, and by signatures."""

import numpy as np
import pytest
from helpers import picture
from PIL import Image

from cirec_cli import CirecError, ImageError
from cirec_cli.collection.selection import Indexed


def test_an_indexed_image_is_searched_by_its_id_even_when_it_is_away(fusion_index, photos):
    good, *_, bad = fusion_index.search(photos / "red/0.jpg", 99)
    alone, pushed = (fusion_index.search(good.path, 99, unwanted=unwanted) for unwanted in ([], bad.path))
    part = fusion_index.search(good.path, region=(0, 0, 60, 60))
    assert fusion_index.search(Indexed(good.id), region=(0, 0, 60, 60)) == part
    good.path.unlink()
    bad.path.unlink()
    assert fusion_index.search(Indexed(good.id), 99) == alone
    fusion_index.sync()
    assert fusion_index.search(Indexed(good.id), 99, unwanted=Indexed(bad.id)) == pushed
    assert len(pushed) == 10 and not {good.id, bad.id} & {hit.id for hit in pushed}


def test_an_unknown_id_is_a_clear_error(index):
    for unknown in (0, 999, 2**70, "1"):
        with pytest.raises(CirecError, match=f"no image with the id {unknown!r}"):
            index.search(Indexed(unknown))


def test_a_bad_signature_is_a_clear_error(fusion_index, photos):
    length = fusion_index.sign(photos / "red/0.jpg").shape[1]
    for bad, words in [
        (np.ones(5), f"has {length:,} values, and this one has 5"),
        (np.ones((2, 5)), f"has {length:,} values, and this one has 5"),
        (np.full(length, np.nan), "finite"),
        (np.full(length, 1e300), "finite"),
        (np.full(length, "a"), "finite"),
    ]:
        with pytest.raises(CirecError, match=words):
            fusion_index.search(bad)
        with pytest.raises(CirecError, match=words):
            fusion_index.search(photos / "red/0.jpg", unwanted=bad)
    with pytest.raises(CirecError, match="no pixels"):
        fusion_index.search(np.ones(length), explain=True)


@pytest.mark.parametrize("which", ["index", "fusion_index"])
def test_signing_gives_what_adding_stores_and_export_writes(request, which, photos):
    index = request.getfixturevalue(which)
    picture(77).save(new := photos / "new.png")
    signed = index.sign([new, picture(77), np.asarray(picture(77)), new, photos / "red/0.jpg"])
    assert len(index) == 12
    index.add(new)
    paths, signatures = index.signatures()
    assert signed.dtype == signatures.dtype
    np.testing.assert_array_equal(signed, signatures[[paths.index(new)] * 4 + [paths.index(photos / "red/0.jpg")]])
    index.export("all.npz")
    assert list(np.load("all.npz")["paths"]) == list(map(str, paths))
    signatures[:] = 0
    np.testing.assert_array_equal(np.load("all.npz")["signatures"], index.signatures().signatures)
    assert index.sign([]).shape == (0, signatures.shape[1])
    with pytest.raises(ImageError, match="missing"):
        index.sign([new, "missing.jpg"])


def test_signatures_stand_for_their_images(fusion_index, photos):
    images = [Image.open(photos / name) for name in ("red/0.jpg", "red/1.jpg", "blue/0.jpg")]
    rows, search = fusion_index.sign(images), fusion_index.search
    assert rows.dtype == np.int8
    assert search(rows[0]) == search(rows[0] / 1000) == search(images[0])
    both = search(images[:2], unwanted=images[2])
    assert search(rows[:2], unwanted=rows[2]) == search(list(rows[:2] * 1.0), unwanted=rows[2:]) == both
    assert {hit.path.stem for hit in search(rows[:2].mean(axis=0), 2, labels="red")} == {"0", "1"}
    grey = images[0].convert("L")
    assert search(np.asarray(grey)) == search(grey)
