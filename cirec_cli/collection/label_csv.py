"""Label files: rows of `path,label`, as people and spreadsheets really save them."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice

from cirec_cli.errors import CirecError
from cirec_cli.files import folded, folded_names, open_regular
from cirec_cli.images import formats
from cirec_cli.images.labels import SPLITS, Labelling, clean, split_named
from cirec_cli.images.loader import reason
from cirec_cli.progress import counted, log

MAX_BYTES = 500_000_000
_LINES_INSPECTED = 200
_PATH_HEADER = re.compile(r"((image|img|file|photo)[ _-]?)?(path|name|file|filename|image|img|photo)s?", re.IGNORECASE)
_SPLIT_HEADER = re.compile("splits?", re.IGNORECASE)
_LABEL_HEADER = re.compile(r"(labels?|class(es)?|categor(y|ies)|tags?)([ _-]?(name|\d+))?", re.IGNORECASE)


def read(path: str) -> dict[str, Labelling]:
    """The labels and the split of each file that is listed and exists, by its absolute path."""
    locate = _Locator(os.path.dirname(path))
    found: dict[str, list[str]] = {}
    splits: dict[str, str] = {}
    lost: list[str] = []
    for line, name, labels, split in _entries(path):
        if file := locate(name):
            found.setdefault(file, []).extend(labels)
            if split and splits.setdefault(file, split) != split:
                raise CirecError(f"{path}, line {line}: {name} is in two splits, {splits[file]} and {split}.")
        else:
            lost.append(f"{name!r} on line {line}")
    if not found:
        example = f", such as {lost[0]}" if lost else ""
        raise CirecError(f"No file named in {path} exists{example}. Paths must be relative to the CSV file's folder.")
    if not any(found.values()):
        raise CirecError(f"{path} gives no file a label. Write rows such as: cats/1.jpg,cat")
    if lost:
        log.warning("In %s, %s could not be found, such as %s.", path, counted(len(lost), "file"), lost[0])
    # Labels that differ only in case are one label, spelled as it most often is.
    spellings = Counter(label for labels in found.values() for label in labels).most_common()
    usual = {folded(label): label for label, _ in reversed(spellings)}
    return {
        file: Labelling(tuple(dict.fromkeys(usual[folded(label)] for label in labels)), "csv", (), splits.get(file))
        if labels
        # Without a label, a database image is a distractor, and any other is just unlabelled.
        else Labelling(split="database" if splits.get(file) == "database" else None)
        for file, labels in found.items()
    }


def _entries(path: str) -> Iterator[tuple[int, str, list[str], str | None]]:
    """Each row's line number, path, labels and split."""
    text = _text(path)
    delimiter = max(",;\t|", key=lambda delimiter: _fit(text, delimiter))
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    header: list[str] = []
    columns, split = None, None
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any("\n" in cell and any(map(_names_an_image, re.split(r"[\n,;\t|]", cell)[1:])) for cell in cells):
                raise csv.Error("a quotation mark on an earlier line is never closed")
            if columns is None and len(cells) > 1 and any(map(_names_an_image, cells)):
                split = next((n for n, title in enumerate(header) if _SPLIT_HEADER.fullmatch(title)), None)
                columns = _columns(path, header, cells, split)
            if columns is None:  # a title, or the header
                header = cells if sum(map(bool, cells)) > 1 else header
            elif len(cells) > columns[0] and cells[columns[0]] and cells != header:
                wanted = [cell for n, cell in enumerate(cells) if (n in columns[1] or n >= columns[2]) and n != split]
                labels = [label for cell in wanted for label in map(clean, cell.split(";")) if label]
                part = cells[split] if split is not None and split < len(cells) else ""
                if part and not split_named(part):
                    raise csv.Error(f"the split {part!r} is none of {', '.join(SPLITS)}")
                yield rows.line_num, cells[columns[0]], labels, split_named(part)
    except csv.Error as error:
        raise CirecError(f"{path}, line {rows.line_num}: {error}.") from error
    if columns is None:
        raise CirecError(f"{path} has no row with an image's path and a label. Write rows such as: cats/1.jpg,cat")


def _text(path: str) -> str:
    try:
        with io.TextIOWrapper(open_regular(path), encoding="utf-8-sig") as file:
            if os.path.getsize(path) > MAX_BYTES:
                raise CirecError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a label file. Split it.")
            return file.read().replace("\0", "")
    except UnicodeDecodeError as error:
        raise CirecError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except OSError as error:
        raise CirecError(f"Cannot read the label file {path}: {reason(error)}. Name another with --labels.") from error


def _names_an_image(cell: str) -> bool:
    return formats.has_image_name(cell.strip())


def _fit(text: str, delimiter: str) -> tuple[int, int]:
    """How well a delimiter splits the first lines: rows with an image's name as one cell, and short such cells."""
    lines = [line[:10_000] for line in islice(io.StringIO(text), _LINES_INSPECTED)]
    rows = [row for line in lines for row in csv.reader([line], delimiter=delimiter, skipinitialspace=True)]
    names = [cell for row in rows if len(row) > 1 for cell in islice(filter(_names_an_image, row), 1)]
    return len(names), -sum(map(len, names))


def _columns(path: str, header: list[str], first: list[str], split: int | None) -> tuple[int, list[int], float]:
    """The column of paths, the columns of labels, and the column from which on every cell is a further label."""
    candidates = [n for n, cell in enumerate(first) if _names_an_image(cell)]
    titled = [n for n, title in enumerate(header) if _PATH_HEADER.fullmatch(title)]
    place = next((n for n in candidates if n in titled and "path" in header[n].lower()), candidates[0])
    named = [n for n, title in enumerate(header) if _LABEL_HEADER.fullmatch(title) and n != place]
    if named:
        return place, named, len(header) if named[-1] == len(header) - 1 else float("inf")
    others = [n for n, cell in enumerate(header or first) if cell and n not in (place, split)]
    if len(others) > 1 and (header or any(first[n].replace(".", "").isdigit() for n in others)):
        raise CirecError(f"{path} has several columns that could hold labels. Give the right one the heading 'label'.")
    return place, list(range(place)), place + 1


class _Locator:
    """Finds the file that a typed path means, also with backslashes, or in another letter case if only one fits."""

    def __init__(self, base: str) -> None:
        self._base = base
        self._real = cache(os.path.realpath)
        self._names = cache(folded_names)

    def __call__(self, typed: str) -> str | None:
        for text in dict.fromkeys([typed, typed.replace("\\", "/"), typed.removeprefix("'")]):
            if path := self._spelled(os.path.join(self._base, os.path.expanduser(text))):
                return os.path.join(self._real(os.path.dirname(path)), os.path.basename(path))
        return None

    def _spelled(self, path: str) -> str | None:
        folder, name = os.path.split(path)
        if name in ("", ".", ".."):
            return path if os.path.isdir(path) else None
        parent = folder if os.path.isdir(folder) else self._spelled(folder)
        matches = self._names(parent).get(folded(name), []) if parent else []
        chosen = name if name in matches else matches[0] if len(matches) == 1 else None
        return os.path.join(parent, chosen) if parent and chosen else None
