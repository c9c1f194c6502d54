"""What a user decides about duplicates and suggestions is remembered and obeyed."""

import shutil

import numpy as np
import pytest
from helpers import TINTS, make_collection, picture
from PIL import Image, ImageDraw

import cirec_cli
from cirec_cli import CirecError, Index


@pytest.fixture
def copies(index, photos):
    """An original, a smaller copy, and a file with the original's bytes."""
    original, small, same = (photos / "red" / name for name in ("big.jpg", "small.jpg", "big again.jpg"))
    picture(50, TINTS["red"], (600, 400)).save(original, quality=95)
    Image.open(original).resize((300, 200)).save(small, quality=90)
    shutil.copy2(original, same)
    index.sync()
    return original, small, same


def verdicts(index):
    return [(each.path, each.reason) for each in index.duplicates()]


def test_the_chosen_keeper_is_kept_for_as_long_as_it_is_there(cirec, index, copies):
    original, small, same = copies
    index.set_keeper(small)
    assert verdicts(index) == [(small, "chosen"), (original, None), (same, None)]
    index.set_keeper(same, instead_of=small)
    assert cirec("duplicates", "--format", "paths").out.splitlines() == [str(original), str(small)]
    same.unlink()
    assert verdicts(index) == [(original, "most detail"), (small, None)]
    assert all(finding.ok for finding in index.check())


def test_distinct_files_stay_apart_when_moved_or_copied(index, photos, copies):
    original, small, same = copies
    index.mark_distinct(small, others=[original, same])
    small = small.rename(photos / "blue/moved.jpg")
    shutil.copy(small, later := photos / "blue/moved too.jpg")
    index.sync()
    groups = [(each.group, each.path) for each in index.duplicates()]
    assert groups == [(1, small), (1, later), (2, original), (2, same)]

    saved = index.annotations(photos)
    index.forget_decisions(photos)
    index.mark_distinct([original, small, same, later])
    assert index.duplicates() == index.duplicates(edits=True) == []
    index.restore(saved)
    assert [(each.group, each.path) for each in index.duplicates()] == groups


def test_a_folders_own_index_follows_the_decisions_of_the_index_in_use(cirec, index, photos, copies):
    original, small, same = copies
    index.set_keeper(small)
    assert cirec("duplicates", "--in", photos, "--format", "paths").out.splitlines() == [str(original), str(same)]
    index.forget_decisions(small)
    index.mark_distinct(copies)
    assert cirec.rows("duplicates", "--in", photos) == []


def test_an_unsorted_folders_name_counts_as_no_label(index, photos):
    make_collection(photos / "Unsorted", 2, start=10)
    index.sync()
    waiting = index.images(photos / "Unsorted")
    assert index.ids(unlabelled=True) == [entry.id for entry in waiting]
    assert not {each.path for each in index.audit() if each.suggested} & {entry.path for entry in waiting}
    index.label([waiting[0].path, photos / "red/0.jpg"], add="liked")
    assert [entry.labels for entry in index.images([waiting[0].path, photos / "red/0.jpg"])] == [
        ("liked",),
        ("red", "liked"),
    ]


def test_a_rejected_suggestion_does_not_come_back(index, photos):
    wrong = photos / "red/0.jpg"
    index.label(wrong, "blue")
    top = index.audit()[0]
    assert (top.path, top.suggested, index.classify(wrong)[0].label) == (wrong, "red", "red")
    index.reject(wrong, "red")
    assert (wrong, "red") not in [(each.path, each.suggested) for each in index.audit()]
    assert [index.classify(wrong, always=always)[0].label for always in (False, True)] == [None, "red"]


def test_a_read_only_index_refuses_every_write(index, photos):
    with Index.open(index.path, read_only=True) as reader:
        for write in (reader.sync, reader.train, lambda: reader.label(photos, "x"), lambda: reader.reject(photos, "x")):
            with pytest.raises(CirecError, match="read-only"):
                write()


def test_a_difference_is_red_only_where_a_turned_copy_was_changed():
    first = picture(3, size=(600, 400))
    second = first.copy()
    ImageDraw.Draw(second).rectangle((420, 60, 480, 120), fill="white")
    drawn = cirec_cli.difference(first, second.transpose(Image.Transpose.ROTATE_90).resize((300, 450))).astype(int)
    is_red = drawn[..., 0] - drawn[..., 1] > 150
    centre = np.argwhere(is_red).mean(axis=0) / is_red.shape
    assert 0.01 < is_red.mean() < 0.03 and np.allclose(centre, (90 / 400, 450 / 600), atol=0.02)
