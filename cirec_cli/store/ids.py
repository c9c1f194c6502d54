"""Image ids and other keys in bulk."""

from collections.abc import Iterable, Iterator, Sequence

from cirec_cli.deferred import Array, np
from cirec_cli.iterables import batched

AMONG = "IN (SELECT value FROM json_each(?))"
"""SQL that takes any number of values as one parameter, a JSON list."""


def in_parts(blobs: Iterable[bytes]) -> Iterator[tuple[str, list[bytes]]]:
    """As `AMONG`, for values that JSON cannot hold: SQL and its parameters for a few hundred at a time."""
    return ((f"IN ({','.join('?' * len(some))})", some) for some in batched(blobs, 500))


def from_text(text: str | None) -> Array:
    """The ids in the result of group_concat, which SQLite hands over far faster than a row for each."""
    return np.fromstring(text or "", np.int64, sep=",")


def positions(rising: Array, wanted: Sequence[int] | Array) -> Array:
    """Where each wanted id is, in the order given, leaving out any that is not there."""
    ids = np.asarray(wanted, np.int64)
    places = np.searchsorted(rising, ids)
    inside = places < len(rising)
    found: Array = places[inside][rising[places[inside]] == ids[inside]]
    return found
