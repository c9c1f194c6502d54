"""Image ids in bulk."""

from collections.abc import Sequence

from cirec_cli.deferred import Array, np

AMONG = "IN (SELECT value FROM json_each(?))"
"""SQL that takes any number of values as one parameter, a JSON list."""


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
