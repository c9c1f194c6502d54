"""Pictures on their way to the browser, and from it. Only worker processes decode them."""

import secrets
import tempfile
import threading
from collections.abc import AsyncIterable
from pathlib import Path

import cachetools
from starlette.exceptions import HTTPException

from cirec_cli.copies.difference import difference
from cirec_cli.files import stamp
from cirec_cli.images.loader import load
from cirec_cli.plugin.regions import Pixels
from cirec_cli.reports.pages import jpeg
from cirec_cli.search.queries import Region, cut_out
from cirec_cli.workers.calls import Calls

AREAS = {"small": 480 * 320, "large": 2100 * 1400}
MOST_UPLOAD_BYTES = 100_000_000
_UPLOADS_KEPT, _CACHE_BYTES = 10, 32_000_000


class Thumbnails:
    """Keeps those last used, up to a fixed number of bytes. A file that has changed gets a new one."""

    def __init__(self, decoders: Calls) -> None:
        self._decoders, self._lock = decoders, threading.Lock()
        self._cache: cachetools.LRUCache[object, bytes] = cachetools.LRUCache(_CACHE_BYTES, getsizeof=len)

    def get(self, path: Path, area: int) -> bytes:
        key = path, stamp(str(path)), area
        with self._lock:
            made = self._cache.get(key)
        if made is None:
            made = self._decoders.call(_thumbnail, str(path), area)
            with self._lock:
                self._cache[key] = made
        return made


class Uploads:
    """The last few images that were dropped or pasted, in a private temporary folder."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="cirec-", ignore_cleanup_errors=True)
        self.folder = Path(self._folder.name)
        self._files: dict[str, Path] = {}

    async def receive(self, chunks: AsyncIterable[bytes]) -> str:
        """Returns the name to ask for it by."""
        name = secrets.token_hex(8)
        try:
            with (self.folder / name).open("xb") as file:
                async for chunk in chunks:
                    file.write(chunk)
        except BaseException:
            (self.folder / name).unlink(missing_ok=True)
            raise
        self._files[name] = self.folder / name
        while len(self._files) > _UPLOADS_KEPT:
            self._files.pop(next(iter(self._files))).unlink()
        return name

    def path(self, name: str) -> Path:
        if path := self._files.get(name):
            return path
        raise HTTPException(404, f"Only the last {_UPLOADS_KEPT} uploads are kept. Drop or paste the image again.")

    def close(self) -> None:
        self._folder.cleanup()


# The functions below run in a worker.


def _thumbnail(path: str, area: int) -> bytes:
    return jpeg(load(path, area).pixels)


def size_of(path: str) -> tuple[int, int]:
    return load(path)[1:]


def query_pixels(path: str, region: Region | None) -> Pixels:
    return load(cut_out(path, region) if region else path).pixels


def region_jpeg(path: str, region: Region) -> bytes:
    return jpeg(cut_out(path, region))


def difference_jpeg(path: str, other: str) -> bytes:
    return jpeg(difference(path, other))
