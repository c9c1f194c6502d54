"""Files as known by their content."""

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, Self

from cirec_cli.deferred import np
from cirec_cli.errors import CirecError, ImageError
from cirec_cli.files import open_regular, stamp

if TYPE_CHECKING:  # the store keeps sources, and most of its users decode nothing
    from cirec_cli.images.loader import Picture, View

FULL_SAMPLE = 2500
"""The most images that a method learns from."""


def digest_of(path: str) -> bytes:
    """The content hash: the first 16 bytes of the file's SHA-256."""
    hasher = hashlib.sha256()
    try:
        with open_regular(path) as file:
            while chunk := file.read(1 << 20):
                hasher.update(chunk)
    except OSError as error:
        raise ImageError(path, error.strerror or str(error), unreachable=True) from error
    return hasher.digest()[:16]


class Source(NamedTuple):
    """A file, and what it held when it was last read."""

    path: str
    digest: bytes
    size: int
    modified: int

    @classmethod
    def of(cls, path: str, digest: bytes) -> Self:
        """For a file that has just been hashed."""
        return cls(path, digest, *(stamp(path) or (0, 0)))

    def is_intact(self) -> bool:
        """Whether the file is there with the same content. It is read only if its time stamp has changed."""
        size, modified = stamp(self.path) or (None, None)
        try:
            return size == self.size and (modified == self.modified or digest_of(self.path) == self.digest)
        except ImageError:
            return False

    def load(self, area: int | None = None) -> "Picture":
        """At about `area` pixels, or else at the working scale."""
        return self.view(area).picture

    def view(self, area: int | None) -> "View":
        from cirec_cli.images.loader import WORKING_AREA, view

        found = view(self.path, area or WORKING_AREA)
        if not self.is_intact():
            raise ImageError(self.path, "it has changed since it was listed")
        return found

    def random(self, seed: int) -> "np.random.Generator":
        """Random numbers that depend on the seed and the content, not on where or when the image is handled."""
        return np.random.default_rng([seed, int.from_bytes(self.digest)])


def sample(sources: Iterable[Source], seed: int, size: int = FULL_SAMPLE) -> list[Source]:
    """Up to `size` different images, in a random order that depends on the seed and their content alone."""
    prefix = f"{seed}:".encode()
    drawn: dict[bytes, Source] = {}
    for source in sources:
        drawn.setdefault(hashlib.sha256(prefix + source.digest).digest(), source)
        if len(drawn) > 4 * size:
            drawn = dict(sorted(drawn.items())[:size])
    return [drawn[key] for key in sorted(drawn)[:size]]


def fingerprint(sources: Iterable[Source]) -> str:
    return hashlib.sha256(b"".join(source.digest for source in sources)).hexdigest()[:16]


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise CirecError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
