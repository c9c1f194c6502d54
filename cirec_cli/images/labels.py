"""Labels, and the order of categories."""

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

COREL_CLASSES = (
    *("Africans", "beaches", "buildings", "buses", "dinosaurs"),
    *("elephants", "flowers", "horses", "mountains", "foods"),
)
HOW_TO_LABEL = "Add a folder with a sub-folder for each label, or add --labels FILE.csv."
SPLITS = ("train", "val", "test", "query", "database", "junk")
_OTHER_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_OTHER_SPELLINGS |= {"queries": "query", "gallery": "database", "db": "database"}


class Labelling(NamedTuple):
    """One image's labels and their source. `difficult` classes count neither as present nor as absent."""

    labels: tuple[str, ...] = ()
    source: str = "none"
    difficult: tuple[str, ...] = ()
    split: str | None = None


def split_named(text: str) -> str | None:
    """Which of `SPLITS` a folder's name or a cell means, if any."""
    name = text.strip().casefold()
    return name if name in SPLITS else _OTHER_SPELLINGS.get(name)


def ordered(categories: Iterable[str]) -> list[str]:
    """Categories in the papers' order for Corel, and alphabetical otherwise."""
    names = set(categories)
    corel = [name.casefold() for name in COREL_CLASSES]
    if all(name.casefold() in corel for name in names):
        return sorted(names, key=lambda name: (corel.index(name.casefold()), name))
    return sorted(names, key=lambda name: (name.casefold(), name))


def clean(label: str) -> str:
    """A label as storable text, the same whichever way its accents were typed."""
    text = label.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return " ".join(unicodedata.normalize("NFC", text).split())
