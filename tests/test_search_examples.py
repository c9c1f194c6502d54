"""Searching by an indexed image's id, and by signatures."""

import numpy as np
import pytest

from cirec_cli import CirecError
from cirec_cli.search.queries import Indexed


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
    for bad, words in [
        (np.ones(5), "has 128 values, and this one has 5"),
        (np.ones((2, 5)), "has 128 values, and this one has 5"),
        (np.full(128, np.nan), "finite"),
        (np.full(128, 1e300), "finite"),
        (np.full(128, "a"), "finite"),
    ]:
        with pytest.raises(CirecError, match=words):
            fusion_index.search(bad)
        with pytest.raises(CirecError, match=words):
            fusion_index.search(photos / "red/0.jpg", unwanted=bad)
    with pytest.raises(CirecError, match="no pixels"):
        fusion_index.search(np.ones(128), explain=True)
