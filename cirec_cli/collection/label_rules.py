"""The rules by which `add` gives images their labels."""

import os
from collections.abc import Callable, Collection

from PIL import Image

from cirec_cli.collection import label_csv, voc
from cirec_cli.errors import CirecError
from cirec_cli.files import canonical, open_regular
from cirec_cli.images.labels import COREL_CLASSES, Labelling, clean
from cirec_cli.progress import log

RULES = ("auto", "folders", "corel", "voc", "none")
_COREL_NUMBERS = {f"{number}.jpg": number for number in range(1000)}
_COREL_SIZES = {(384, 256), (256, 384)}

NameLabeller = Callable[[str], Labelling | None]
"""From a file's name to its labels, or to None where any that it has should stay."""
KnownSize = Callable[[str], tuple[int, ...]]
"""From a file's name to its width and height if the index knows them, and otherwise to ()."""


def parse_rule(rule: str | os.PathLike[str]) -> str:
    """One of `RULES`, or the absolute path of a label file."""
    if isinstance(rule, str) and rule.lower() in RULES:
        return rule.lower()
    if not os.path.isfile(canonical(rule)):
        raise CirecError(f"There is no label file {os.fspath(rule)}. Give a CSV file, or one of: {', '.join(RULES)}.")
    return canonical(rule)


class Labeller:
    """Applies one rule. A label file is read at once, so that a wrong one is refused before any work."""

    def __init__(self, rule: str) -> None:
        self._rule = rule
        self._listed = {} if rule in RULES else label_csv.read(rule)
        self._voc: dict[str, dict[str, Labelling]] = {}

    def refuse_as_unfit(self, path: str) -> None:
        """For a rule that was asked for but labels none of the files, and so would only wipe the labels they have."""
        if self._listed:
            raise CirecError(f"{self._rule} names no file in {path}. Paths must be relative to the CSV's folder.")
        if self._rule == "voc":
            raise CirecError(f"{path} is not laid out as VOC: no JPEGImages or PNGImages has ImageSets beside it.")
        if self._rule == "corel":
            raise CirecError(f"{path} has none of Corel's files, which are named 0.jpg to 999.jpg.")

    def for_folder(self, folder: str, is_top: bool, names: Collection[str], size_of: KnownSize) -> NameLabeller:
        """For a whole folder, whose files are `names`. `is_top` says that its name is no label."""
        if self._rule == "auto" and _is_corel(folder, names, size_of):
            log.info("%s is Corel-1000, so its images get Corel's ten class names.", folder)
            return _corel
        return self.for_file(folder, is_top)

    def for_file(self, folder: str, is_top: bool) -> NameLabeller:
        """For files of a folder that has not been listed."""
        if self._listed:
            real = os.path.realpath(folder)
            return lambda name: self._listed.get(os.path.join(real, name), Labelling())
        if self._rule == "corel":
            return _corel
        if self._rule in ("auto", "voc") and (known := self._voc_labels(folder)):
            return lambda name: known.get(os.path.splitext(name)[0], Labelling())
        if self._rule in ("none", "voc"):
            return lambda name: Labelling()
        labelling = None if is_top else _from_folder(clean(os.path.basename(folder)))
        return lambda name: labelling

    def _voc_labels(self, folder: str) -> dict[str, Labelling]:
        if folder not in self._voc and (lists := voc.lists_for(folder)):
            self._voc[folder] = voc.read(lists)
            log.info("%s is laid out as PASCAL VOC, so its images get the classes and splits in ImageSets.", folder)
        return self._voc.get(folder, {})


def _from_folder(name: str) -> Labelling:
    return Labelling((name,), "folder") if name else Labelling()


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
        with open_regular(path) as file, Image.open(file, formats=["JPEG"]) as image:
            return image.size
    except (OSError, Image.DecompressionBombError):
        return None
