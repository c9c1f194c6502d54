"""`cirec serve` against the API calls behind it, under load, and with camera photos."""

import contextlib
import http.client
import itertools
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import synthetic
from costs import CIREC, DATA, call, show
from timing_commands import real_index
from timing_corel import distinct_copies

from cirec_cli import Index, Indexed

Client = Callable[[str], int]


@contextlib.contextmanager
def serving(db: object) -> Iterator[tuple[Callable[[], Client], psutil.Process]]:
    """Yields a function that makes a client, which keeps its connection as a browser does, and returns statuses."""
    command = [CIREC, "serve", "--port", "0", "--no-browser", "--db", str(db)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        address = urlsplit(server.stdout.readline().strip())

        def client() -> Client:
            connection = http.client.HTTPConnection(address.netloc)

            def ask(path: str) -> int:
                connection.request("GET", f"{path}&{address.query}")
                response = connection.getresponse()
                response.read()
                return response.status

            return ask

        try:
            yield client, psutil.Process(server.pid)
        finally:
            server.send_signal(signal.SIGINT)


def _searches(db: Path, count: int) -> None:
    with serving(db) as (client, _), Index.open(db) as index:
        ask = client()
        for top in (10, 60):
            ours, theirs = (iter(range(1, count, count // 200)) for _ in range(2))
            served = call(lambda: ask(f"/api/search?id={next(ours)}&top={top}"), 200)  # noqa: B023
            direct = call(lambda: index.search(Indexed(next(theirs)), top), 200)  # noqa: B023
            show(f"{count:,}: serve, search for {top}", served, "the API call", direct.wall)


def _under_load(db: Path, count: int, seconds: int = 60) -> None:
    """Memory is compared with what it was after a first spell, in which the thumbnail cache fills."""
    with serving(db) as (client, server):

        def browse(start: int, end: float) -> list[int]:
            ask, statuses = client(), []
            for step in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(start)):
                image = 1 + step * 7919 % count
                paths = [f"/api/search?id={image}&top=60", f"/api/images?id={image}"]
                statuses += map(ask, [*paths, *(f"/picture?id={1 + (image + n) % count}" for n in range(4))])
            return statuses

        def spell(number: int) -> tuple[list[int], float]:
            with ThreadPoolExecutor(8) as clients:
                starts = range(number * 10_000, (number + 1) * 10_000, 1250)
                answers = clients.map(browse, starts, [time.monotonic() + seconds] * 8)
                statuses = list(itertools.chain(*answers))
            return statuses, sum(each.memory_info().rss for each in [server, *server.children()]) / 1e6

        (first, before), (second, after) = spell(0), spell(1)
        errors = sum(status != 200 for status in first + second)
        print(f"{count:,}: serve, 8 clients for two spells of {seconds} s: {len(first + second):,} answers, ", end="")
        print(f"{errors} errors, {before:.0f} MB after the first and {after:.0f} MB after the second", flush=True)


def _thumbnails() -> None:
    photos = distinct_copies(sorted((DATA / "camera").glob("*.jpg")), "serve-camera", 9)
    with Index.create("serve-camera.sqlite", "color-correlogram") as index:
        index.add(photos[:60])
    with serving(index.path) as (client, _), ThreadPoolExecutor(6) as connections:
        clients = [client() for _ in range(6)]

        def screen() -> None:
            shares = connections.map(lambda n: [clients[n](f"/picture?id={k}") for k in range(n + 1, 61, 6)], range(6))
            assert set(itertools.chain(*shares)) == {200}

        first = call(screen)
        show("serve, 60 camera photos' thumbnails again", call(screen), "the first time", first.wall)


def serve() -> None:
    _thumbnails()
    _, seed, _ = real_index(10_000)
    db = synthetic.grow(seed, Path("served.sqlite").resolve(), 100_000)
    _searches(db, 100_000)
    _under_load(db, 100_000)
