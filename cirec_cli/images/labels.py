"""Where an image's labels come from."""

import os
import unicodedata
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from PIL import Image

from cirec_cli.errors import CirecError
from cirec_cli.progress import log

COREL_CLASSES = (
    *("Africans", "beaches", "buildings", "buses", "dinosaurs"),
    *("elephants", "flowers", "horses", "mountains", "foods"),
)
_COREL_NUMBERS = {f"{number}.jpg": number for number in range(1000)}
_COREL_SIZES = {(384, 256), (256, 384)}
RULES = ("auto", "folders", "corel", "none")


class Labelling(NamedTuple):
    """One image's labels and their source. `difficult` classes count neither as present nor as absent."""

    labels: tuple[str, ...] = ()
    source: str = "none"
    difficult: tuple[str, ...] = ()
    split: str | None = None


NameLabeller = Callable[[str], Labelling | None]
"""From a file's name to its labels, or to None where any that it has should stay."""
KnownSize = Callable[[str], tuple[int, ...]]
"""From a file's name to its width and height if the index knows them, and otherwise to ()."""


def ordered(categories: Iterable[str]) -> list[str]:
    """Categories in the papers' order for Corel, and alphabetical otherwise."""
    names = set(categories)
    corel = [name.casefold() for name in COREL_CLASSES]
    if all(name.casefold() in corel for name in names):
        return sorted(names, key=lambda name: (corel.index(name.casefold()), name))
    return sorted(names, key=lambda name: (name.casefold(), name))


def clean(label: str) -> str:
    """A label as storable text, the same whichever way its accents were typed."""
    return unicodedata.normalize("NFC", os.fsencode(label).decode(errors="backslashreplace")).strip()


def parse_rule(rule: str | os.PathLike[str]) -> str:
    """One of `RULES`."""
    text = os.fspath(rule)
    if text.lower() in RULES:
        return text.lower()
    raise CirecError(f"Labels cannot come from {text!r}. Valid choices: {', '.join(RULES)}.")


class Labeller:
    """Applies one rule to the folders that are given to `add`."""

    def __init__(self, rule: str) -> None:
        self._rule = rule

    def for_folder(self, folder: str, is_top: bool, names: Collection[str], size_of: KnownSize) -> NameLabeller:
        """For a whole folder, whose files are `names`. `is_top` says that it was itself given to `add`."""
        if self._rule == "auto" and _is_corel(folder, names, size_of):
            log.info("%s is Corel-1000, so its images get Corel's ten class names.", folder)
            return _corel
        return self.for_file(folder, is_top)

    def for_file(self, folder: str, is_top: bool) -> NameLabeller:
        """For files of a folder that has not been listed."""
        if self._rule == "none":
            return lambda name: Labelling()
        if self._rule == "corel":
            return _corel
        labelling = None if is_top else Labelling((clean(os.path.basename(folder)),), "folder")
        return lambda name: labelling


def _corel(name: str) -> Labelling:
    number = _COREL_NUMBERS.get(name.lower())
    return Labelling() if number is None else Labelling((COREL_CLASSES[number // 100],), "corel")


def _is_corel(folder: str, names: Collection[str], size_of: KnownSize) -> bool:
    # A longer numbered series that merely starts like Corel-1000 is something else.
    if "1000.jpg" in names or not all(name in names for name in _COREL_NUMBERS):
        return False
    return all((size_of(name) or _header_size(os.path.join(folder, name))) in _COREL_SIZES for name in _COREL_NUMBERS)


def _header_size(path: str) -> tuple[int, int] | None:
    try:
        with Image.open(path, formats=["JPEG"]) as image:
            return image.size
    except (OSError, Image.DecompressionBombError):
        return None
