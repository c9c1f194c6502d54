"""Writing the files that users ask for, whole or not at all, and never over a photo or an index."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from cirec_cli.errors import CirecError
from cirec_cli.files import is_open_index, open_regular
from cirec_cli.images import formats

MAKER = "Made by CIREC"
"""In the metadata of plots, so that a later plot may replace one."""


def check_target(path: str | os.PathLike[str]) -> None:
    """Call before any long work whose result goes here."""
    target = Path(path).expanduser()
    if target.is_dir() or not target.resolve().parent.is_dir():
        raise CirecError(f"Cannot write {target}: it is a folder, or its folder does not exist.")
    if target.is_file():
        start = b"SQLite format 3"
        if not is_open_index(target):
            with open_regular(target) as file:
                start = file.read(4096)
        is_image = formats.format_of(start) or formats.has_image_name(target.name)
        if start.startswith(b"SQLite format 3") or (is_image and MAKER.encode() not in start):
            raise CirecError(f"{target} is an image or a database, which CIREC never overwrites. Choose another name.")


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    path = os.path.expanduser(path)
    check_target(path)
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device
        with open(path, "wb") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".cirec-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
