"""CIREC inside another program: in its processes and threads, and leaving its settings as they were."""

import contextlib
import io
import multiprocessing
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from helpers import picture
from PIL import Image, TiffImagePlugin

from cirec_cli import Index, threads
from cirec_cli.images import limits
from cirec_cli.images.loader import load
from cirec_cli.plugin import folds, in_parallel

PATIENCE = 30


def add_a_photo():
    with Index.create("db.sqlite", "color-correlogram") as index:
        return index.add("1.jpg").added, multiprocessing.current_process().daemon


def test_add_works_in_a_daemonic_process():
    picture(1).save("1.jpg")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(add_a_photo).get(120) == (1, True)


def test_load_expands_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    picture(1).save("1.jpg")
    assert np.array_equal(load("~/1.jpg").pixels, load("1.jpg").pixels)


def decoding(meanwhile):
    image = picture(1)
    image.getexif = lambda: meanwhile() or {}
    load(image)


def computing(meanwhile):
    list(in_parallel(lambda item: meanwhile(), [0]))


def drawing(meanwhile):
    from cirec_cli.reports import plots

    class Curves(dict):
        def values(self):
            meanwhile()
            return super().values()

    plots.embedded(plots.lines("写真", "x", "y", Curves(a=plots.Series([0, 1], [0, 1]))))


def blas_threads():
    return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}


def settings():
    import matplotlib

    return list(warnings.filters), Image.MAX_IMAGE_PIXELS, blas_threads(), matplotlib.rcParams["font.size"]


@pytest.mark.parametrize("work", [decoding, computing, drawing])
def test_overlapping_calls_run_at_once_and_restore_the_hosts_settings(work):
    """The first call in is also the first out, which defeats saving and restoring in each call."""
    first_in, second_in, first_out = (threading.Event() for _ in range(3))
    seen = []

    def first():
        work(lambda: first_in.set() or seen.extend([second_in.wait(PATIENCE), settings()]))
        first_out.set()

    def second():
        first_in.wait(PATIENCE)
        work(lambda: second_in.set() or seen.extend([first_out.wait(PATIENCE), settings()]))

    work(settings)  # importing a library may add filters
    with threadpoolctl.threadpool_limits(2), ThreadPoolExecutor(2) as pool:
        before = settings()
        for call in [pool.submit(first), pool.submit(second)]:
            call.result()
        assert settings() == before
    overlapped, during_first, outlasted, during_second = seen
    assert overlapped and outlasted
    assert during_first == during_second != before


def test_parallel_work_has_one_blas_thread():
    with threadpoolctl.threadpool_limits(2):
        assert list(in_parallel(lambda item: blas_threads(), [0])) == [{1}]


def test_the_hosts_warnings_show_during_a_call_and_the_libraries_do_not():
    def meanwhile():
        warnings.warn("the host's own", stacklevel=1)
        TiffImagePlugin.ImageFileDirectory_v2().load(io.BytesIO())

    with warnings.catch_warnings(record=True, action="always") as caught:
        decoding(meanwhile)
        folds(np.array([[1, -1]] * 5 + [[-1, 1]]), 3, 0)
    assert [str(each.message) for each in caught] == ["the host's own"]


@pytest.mark.parametrize(
    ("name", "side", "options", "waits"),
    [
        ("small.png", 400, {}, False),
        ("large.png", 800, {}, True),
        ("large.tif", 800, {}, True),
        ("reduced.jpg", 800, {}, False),
        ("progressive.jpg", 800, {"progressive": True}, True),
    ],
)
def test_only_a_large_decode_waits_for_the_others(monkeypatch, name, side, options, waits):
    Image.new("RGB", (side, side)).save(name, **options)
    asked = []
    monkeypatch.setattr(limits, "_LARGE_PIXELS", 500**2)
    monkeypatch.setattr(threads, "much_memory", lambda: contextlib.nullcontext(asked.append(name)))
    blocks = Image.core.get_block_size()
    assert load(name).width == side
    assert asked == [name] * waits and Image.core.get_block_size() == blocks
