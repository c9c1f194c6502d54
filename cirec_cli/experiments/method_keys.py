"""A copy of a method with one key set to another value.

A key is named as in the method file. Where that is not enough, the names of the tables around it come first, with dots:
`rerank.neighbours`, `channels.2.words`, `color-structure.bins`, or `method.distance` for a key at the top of the file.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from cirec_cli.errors import CirecError
from cirec_cli.signatures.method import Method
from cirec_cli.signatures.method_files import Named

Value = int | float | bool | str
_WITHOUT_EFFECT = ("description", "cost")


class _Place(NamedTuple):
    """One key of one table. `path` leads to the table, with the numbers of list items and the names of plugins."""

    table: dict[str, Any]
    path: tuple[str, ...]
    key: str

    @property
    def name(self) -> str:
        """The same for this key in every channel."""
        plugin = self.table.get("name")
        path = [*self.path[:-1]] if plugin else [part for part in self.path if not part.isdecimal()]
        return ".".join([*path[-1:], self.key])

    def answers_to(self, parts: list[str]) -> bool:
        path = iter(self.path)
        return self.key == parts[-1] and all(part in path for part in parts[:-1])  # in this order


def spelled(value: Value) -> str:
    """As on the command line."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def varied(named: Named, key: str, value: Value) -> Method:
    """The method with `key` set to `value` wherever it has that key."""
    if not isinstance(value, Value) or (isinstance(value, float) and not math.isfinite(value)):
        raise CirecError(f"A value must be a number, a word, true or false, not {value!r}.")
    table = named.method.table()
    for place in _find(table, key, named.name):
        place.table[place.key] = value
    return Method.parse(table, f"The method {named.name!r} with {key} = {spelled(value)}")


def _find(table: dict[str, Any], key: str, method: str) -> list[_Place]:
    parts = key.split(".")
    if set(parts) & set(_WITHOUT_EFFECT):
        raise CirecError(f"{key!r} changes nothing in what a method computes, so there is nothing to sweep.")
    if len(parts) == 2 and parts[0] in Method.defaults():
        table.setdefault(parts[0], {parts[1]: None})  # a table that the method lacks, such as [prepare]
    places = list(_places({name: item for name, item in table.items() if name not in _WITHOUT_EFFECT}, ()))
    places = [place if place.path else _Place(table, ("method",), place.key) for place in places]
    found = [place for place in places if place.answers_to(parts)]
    if not found:
        raise CirecError(
            f"The method {method!r} has no setting {parts[-1]!r}{f' at {key}' * (len(parts) > 1)} to vary. "
            f"Choose another method with --method, or one of: {', '.join(_names(places))}."
        )
    if len(names := _names(found)) > 1:
        raise CirecError(f"In the method {method!r}, {key!r} could mean {' or '.join(names)}. Give one of those.")
    return found


def _places(table: dict[str, Any], path: tuple[str, ...]) -> Iterator[_Place]:
    for key, item in table.items():
        if isinstance(item, dict):
            if "name" in item:  # a plugin can be replaced as a whole
                yield _Place(table, path, key)
            yield from _places(item, (*path, key, item["name"]) if "name" in item else (*path, key))
        elif isinstance(item, list) and all(isinstance(each, dict) for each in item):
            for number, each in enumerate(item, 1):
                yield from _places(each, (*path, key, str(number)))
        elif key != "name" and (key, item) != ("words", 0):  # a channel without a codebook stays so
            yield _Place(table, path, key)


def _names(places: list[_Place]) -> list[str]:
    return list(dict.fromkeys(place.name for place in places))
