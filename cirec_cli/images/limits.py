"""How large an image may be, and the process-wide settings of libraries that decoding borrows."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial

from PIL import Image

from cirec_cli import threads

MAX_PIXELS = 600_000_000
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
_LARGE_PIXELS = 64_000_000  # a decode takes up to 8 bytes a pixel, so larger ones run one at a time


def setting(owner: object, name: str, value: object) -> AbstractContextManager[None]:
    """Sets a library's global until the last thread that needs it is done."""
    return threads.shared(f"{id(owner)}.{name}", partial(_replaced, owner, name, value))


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextmanager
def raised() -> Iterator[None]:
    """Pillow's own limits are below a phone's 200 megapixels, and the megabytes of XMP that editors leave in a PNG."""
    from PIL import PngImagePlugin

    with (
        setting(Image, "MAX_IMAGE_PIXELS", MAX_PIXELS),
        setting(PngImagePlugin, "MAX_TEXT_CHUNK", PngImagePlugin.MAX_TEXT_MEMORY // 2),
    ):
        yield


def memory_for(pixels: int, decoded: int | None = None) -> AbstractContextManager[object]:
    """Refuses too large an image, and makes a large one wait for the others. `decoded` is its size if reduced."""
    if pixels > MAX_PIXELS:
        raise ValueError(TOO_LARGE)
    return _large_decode() if (decoded or pixels) > _LARGE_PIXELS else nullcontext()


@contextmanager
def _large_decode() -> Iterator[None]:
    """glibc would keep Pillow's usual 16 MB blocks after they are freed. It returns those over 32 MB to the system."""
    core = Image.core  # type: ignore[attr-defined]  # the allocator has no other interface
    with threads.much_memory():
        usual = core.get_block_size()
        core.set_block_size(64 << 20)
        try:
            yield
        finally:
            core.set_block_size(usual)
