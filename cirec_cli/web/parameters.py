"""Reading a request's values, with an error that names any that is wrong."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from starlette.exceptions import HTTPException

from cirec_cli.collection.selection import Indexed
from cirec_cli.search.queries import Region

_LARGEST = 2**53


class Parameters:
    """Those of the address, and those of a JSON body. A list is a JSON list, or text with commas between its items."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def __contains__(self, name: str) -> bool:
        return self._values.get(name) not in (None, "")

    def text(self, name: str) -> str | None:
        if name not in self:
            return None
        return _checked_text(name, self._values[name])

    def texts(self, name: str) -> list[str] | None:
        """From a JSON list only, since a label may have a comma in it."""
        value = self._values.get(name)
        if value is not None and not isinstance(value, list):
            raise wrong(name, "a list of texts")
        return None if value is None else [_checked_text(name, each) for each in value]

    def flag(self, name: str) -> bool:
        return self._values.get(name) in (True, "1", "true")

    def numbers(self, name: str) -> list[int]:
        value = self._values[name] if name in self else []
        words = [str(each) for each in value] if isinstance(value, list) else str(value).split(",")
        if not all(word.isdecimal() and len(word) < 20 and int(word) < _LARGEST for word in words):
            raise wrong(name, "whole numbers, with commas between them")
        return list(map(int, words))

    def number(self, name: str, default: int, most: int = _LARGEST) -> int:
        numbers = self.numbers(name) or [default]
        if len(numbers) > 1 or numbers[0] > most:
            raise wrong(name, f"one whole number, of at most {most:,}")
        return numbers[0]

    def images(self, name: str) -> list[Indexed]:
        return list(map(Indexed, self.numbers(name)))

    def region(self) -> Region | None:
        match self.numbers("region"):
            case []:
                return None
            case [x, y, width, height]:
                return x, y, width, height
        raise wrong("region", "x, y, width and height")

    def folder(self) -> Path | None:
        key = self.text("folder")
        return None if key is None else Path(_checked_text("folder", os.fsdecode(unquote_to_bytes(key))))


def folder_key(folder: Path) -> str:
    """A folder as `Parameters.folder` takes it. This keeps a name whose bytes are not UTF-8."""
    return quote(os.fsencode(folder))


def wrong(name: str, wanted: str) -> HTTPException:
    return HTTPException(400, f"{name} takes {wanted}.")


def _checked_text(name: str, value: object) -> str:
    if not isinstance(value, str) or any(each == "\0" or "\ud800" <= each < "\udc80" for each in value):
        raise wrong(name, "text")
    return value
