"""The folder layout of the PASCAL VOC challenges of 2006 and 2007."""

import os
from pathlib import Path

from cirec_cli.errors import CirecError
from cirec_cli.files import open_regular
from cirec_cli.images.labels import Labelling, clean

# Later lists overrule earlier ones, so an image in `trainval` counts as `train` unless `val` has it.
_SPLITS = {"trainval": "train", "train": "train", "val": "val", "test": "test"}


def lists_for(folder: str) -> list[Path]:
    """The lists CLASS_SPLIT.txt that go with this folder of images; none if it is not laid out as VOC's."""
    if os.path.basename(folder) not in ("JPEGImages", "PNGImages"):
        return []
    sets = Path(folder).parent / "ImageSets"
    places = (sets / "Main", sets)
    return [path for split in _SPLITS for place in places for path in sorted(place.glob(f"[!.]*_{split}.txt"))]


def holds_masks(folder: str) -> bool:
    """VOC's segmentation masks are annotations, although they are saved as images."""
    top, name = os.path.split(folder)
    return name in ("SegmentationClass", "SegmentationObject") and os.path.isdir(os.path.join(top, "ImageSets"))


def read(lists: list[Path]) -> dict[str, Labelling]:
    """Each image's labels, by its file name without the extension."""
    marks: dict[str, dict[str, str]] = {}
    splits: dict[str, str] = {}
    for path in lists:
        category, _, split = path.stem.rpartition("_")
        with open_regular(path) as file:
            text = file.read().decode("utf-8-sig", errors="replace")
        for number, line in enumerate(text.splitlines(), 1):
            match line.split():
                case [image, "1" | "0" | "-1" as mark]:
                    splits[image] = _SPLITS[split]
                    if mark != "-1":
                        marks.setdefault(image, {})[clean(category)] = mark
                case [_, *_]:
                    raise CirecError(f"{path}, line {number}: expected an image's name and 1, 0 or -1, not {line!r}.")

    def marked(image: str, wanted: str) -> tuple[str, ...]:
        return tuple(sorted(category for category, mark in marks.get(image, {}).items() if mark == wanted))

    return {image: Labelling(marked(image, "1"), "voc", marked(image, "0"), split) for image, split in splits.items()}
