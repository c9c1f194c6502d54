import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import CIREC, descriptor_plugin, everything, make_collection, method_file, picture
from PIL import Image

from cirec_cli import CirecError, Index


def test_labels_come_from_sub_folders(index, photos):
    picture(50).save(photos / "top.jpg")
    (photos / "red/dark").mkdir()
    picture(51).save(photos / "red/dark/a.JPG")
    index.add(photos)
    labels = {path: hit.label for path, hit in everything(index, picture(0)).items()}
    assert (labels["photos/top.jpg"], labels["photos/red/dark/a.JPG"], labels["photos/red/1.jpg"]) == (
        None,
        "dark",
        "red",
    )


def test_adding_again_refreshes_labels_and_remembers_the_rule(index, photos):
    assert index.add(photos, labels="none").unchanged == 12
    index.add(photos)
    assert index.info().labels == {}
    index.add(photos, labels="folders")
    assert index.info().labels == {"blue": 4, "green": 4, "red": 4}


def test_a_file_is_one_image_however_it_is_reached(tmp_path, photos):
    (tmp_path / "shortcut").symlink_to(photos)
    with Index.create("db.sqlite", method="grid") as index:
        index.add([photos / "red", photos / "blue/0.jpg"])
        assert len(index) == 5
        index.add(["shortcut", "photos/../photos/green", photos / "red/1.jpg"])
        assert len(index) == 12


def test_unchanged_files_are_not_read(index, photos):
    path = photos / "red/0.jpg"
    before = path.stat()
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    changes = index.add(photos)
    assert (changes.unchanged, changes.skipped) == (12, [])


def test_unreadable_files_are_reported_and_the_rest_go_on(cirec, photos):
    (photos / "empty.jpg").touch()
    (photos / "cut.jpg").write_bytes((photos / "red/0.jpg").read_bytes()[:2000])
    (photos / "notes.txt").write_text("not an image, and not named like one")
    cirec("init", "--method", "grid")
    done = cirec("add", photos)
    assert done.out.startswith("12 added, 2 skipped")
    assert "empty.jpg: the file is empty" in done.err and "cut.jpg: image file is truncated" in done.err


def test_a_folder_with_nothing_readable_leaves_a_working_index(photos):
    Path("bad").mkdir()
    Path("bad/a.jpg").write_text("text")
    with Index.create("db.sqlite") as index:
        assert len(index.add("bad").skipped) == 1
        with pytest.raises(CirecError, match="no images yet"):
            index.search(picture(0))
        assert index.add(photos).added == 12


@pytest.mark.parametrize(
    "size", [(1, 1), (3, 3000), *(pytest.param(size, marks=pytest.mark.slow) for size in [(300, 200), (2000, 200)])]
)
def test_one_flat_image_of_any_shape_is_enough_to_start(size):
    Image.new("RGB", size, "navy").save("only.png")
    with Index.create("db.sqlite") as index:
        index.add("only.png")
        (hit,) = index.search(Image.new("RGB", size, "navy"))
        assert (hit.path.name, hit.distance) == ("only.png", pytest.approx(0, abs=1e-6))
        assert index.search("only.png") == []


def test_results_depend_on_content_not_on_jobs_names_or_order(index, photos):
    Path("shuffled").mkdir()
    for number, path in enumerate(sorted(photos.rglob("*.jpg"), reverse=True)):
        shutil.copy(path, f"shuffled/{number}.jpg")
    with Index.create("other.sqlite", method="grid") as other:
        other.add("shuffled", jobs=2)  # `index` had one worker
        assert [hit.distance for hit in other.search(picture(9))] == [hit.distance for hit in index.search(picture(9))]


def test_it_relearns_each_time_the_index_has_doubled(index, photos):
    def learned_after(each, start):
        index.add(make_collection(photos, each, start))
        return index.info().methods[0].learned_from

    assert [learned_after(3, 4), learned_after(1, 7), learned_after(1, 8)] == [12, 24, 24]
    (hit, *_) = index.search(Image.open(photos / "red/0.jpg"))
    assert (hit.path, hit.distance) == (photos / "red/0.jpg", 0)


@pytest.mark.parametrize("stop", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)])
def test_an_interrupted_add_keeps_its_work_and_resumes(cirec, install, tmp_path, stop):
    install("custom", descriptor_plugin("time.sleep(os.path.exists('slow') * 0.4); return means"))
    cirec("init", "--method", method_file())
    photos = make_collection(tmp_path / "photos", 12)
    cirec("add", photos)
    make_collection(photos, 10, start=12)
    Path("slow").touch()
    process = subprocess.Popen(
        [CIREC, "add", photos, "--jobs", "1"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a job in the background ignores Ctrl-C
    )
    with Index.open("db.sqlite") as index:
        while len(index) == 36 and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
        saved = len(index)
    assert 36 < saved < 66
    Path("slow").unlink()
    (row,) = cirec.rows("add", photos)
    assert (row["unchanged"], row["images"]) == (saved, 66)


def test_files_hashed_by_a_stopped_add_are_not_hashed_again(cirec, install, photos):
    install("custom", descriptor_plugin("assert not os.path.exists('stop'); return means"))
    cirec("init", "--method", method_file())
    content, twin = (photos / "red/0.jpg").read_bytes(), photos / "twin.jpg"

    def write_twin(padding):  # decoders ignore what follows a JPEG, so only hashing would notice a change here
        twin.write_bytes(content + padding)
        os.utime(twin, (0, 0))

    (photos / "red/0.jpg").write_bytes(content + b"a")
    write_twin(b"a")
    Path("stop").touch()
    cirec.error("add", photos)
    Path("stop").unlink()
    write_twin(b"b")
    assert cirec("add", photos).out.startswith("13 added")
    with Index.open("db.sqlite") as index:  # `duplicates` would hash them again
        assert len(index._store.images.repeated_digests()) == 1


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("os.abort()", "crashed"), pytest.param("time.sleep(600)", "more than 4 s", marks=pytest.mark.slow)],
)
def test_a_crash_or_a_hang_costs_one_file(cirec, install, photos, monkeypatch, fault, reason):
    install("custom", descriptor_plugin(f"return {fault} if image.max() == 0 else means"))
    monkeypatch.setenv("CIREC_TIMEOUT", "4")
    cirec("init", "--method", method_file())
    cirec("add", photos)
    make_collection(photos, 3, start=4)
    Image.new("RGB", (50, 50)).save(photos / "green/bad.png")
    assert cirec("add", photos, "--jobs", "2").out.startswith("9 added")
    (row,) = cirec.rows("info", "--skipped")
    assert row["path"].endswith("bad.png") and reason in row["reason"]


def test_the_api_works_from_a_script_without_a_main_guard(photos):
    Path("script.py").write_text(
        "from cirec_cli import Index\n"
        "print('once')\n"
        "with Index.create('db.sqlite', 'grid') as index:\n"
        "    index.add('photos')\n"
        "    print(len(index), index.search('photos/red/0.jpg')[0].label)\n"
    )
    assert (
        subprocess.check_output([sys.executable, "script.py"], text=True, stderr=subprocess.STDOUT) == "once\n12 red\n"
    )
