"""Refining a search with good and bad examples."""

import shutil

import numpy as np
import pytest
from PIL import Image

from cirec_cli import Index
from cirec_cli.collection.selection import Indexed
from cirec_cli.search.ranking import Ranker
from cirec_cli.signatures import method_files


@pytest.mark.parametrize(("name", "kind"), [("fusion", np.int8), ("grid", np.float32)])
def test_good_examples_of_two_kinds_win_over_what_lies_between_them(name, kind):
    random = np.random.default_rng(0)
    one, other = random.normal(size=(2, 64))
    centres = np.vstack([one, other, (one + other) / 2, random.normal(size=(7, 64))])
    gallery = (20 * (centres.repeat(40, axis=0) + 0.4 * random.normal(size=(400, 64)))).astype(kind)
    ranker = Ranker(method_files.find(name).method, gallery)
    whole, begun = (ranker.rank(gallery[[0, 40]], top, [0, 40, 80], gallery[[80]]) for top in (400, 7))
    assert set(whole.positions[:78] // 40) == {0, 1}
    assert len(whole.positions) == 397 and begun.positions.tolist() == whole.positions[:7].tolist()
    assert whole.distances[0] >= 0 and (np.diff(whole.distances) >= 0).all()


def test_copies_of_a_marked_result_do_not_come_back_but_the_querys_do(fusion_index, photos):
    shutil.copy(photos / "red/0.jpg", photos / "query-copy.jpg")
    shutil.copy(photos / "red/1.jpg", photos / "good-copy.jpg")
    Image.open(photos / "blue/0.jpg").point(lambda level: level + 1).save(photos / "bad-resaved.png")
    fusion_index.add(photos)
    query, good, bad = (
        Indexed(fusion_index.search(Image.open(photos / name), 1, labels=name.split("/")[0])[0].id)
        for name in ("red/0.jpg", "red/1.jpg", "blue/0.jpg")
    )
    hits = fusion_index.search([query, good], 99, unwanted=bad)
    assert len(hits) == 10 and [hit.path.name for hit in hits if hit.path.parent == photos] == ["query-copy.jpg"]
    assert fusion_index.search([query, good], unwanted=bad, region=(0, 0, 60, 60))


@pytest.mark.parametrize("method", ["fusion", "grid"])
def test_two_rounds_of_marking_make_up_much_of_corels_shortfall(real_index, benchmarks, method):
    with Index.open(real_index("corel", method)) as index:
        assert benchmarks("feedback").simulate(index, step=20).share > 0.42
