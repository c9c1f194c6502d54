"""Anyone's vectors as a method: an .npz file with `paths` and `signatures`, as `export` writes them."""

import hashlib
import os
import zipfile
from collections.abc import Sequence
from dataclasses import field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from cirec_cli.errors import CirecError, summary
from cirec_cli.files import open_regular
from cirec_cli.plugin.regions import Array
from cirec_cli.progress import counted
from cirec_cli.signatures.distances import distance_named
from cirec_cli.signatures.method import Channel, Method
from cirec_cli.signatures.method_files import MethodLike, Named


class Vectors(Method):
    """`rows` has a signature for each image of the data. There are no channels, so it cannot sign any other image."""

    channels: tuple[Channel, ...] = ()
    digest: str
    rows: Array = field(compare=False)

    def __post_init__(self) -> None:
        """Nothing to check: `read` has done it."""

    def table(self) -> dict[str, Any]:
        return {"vectors": self.digest, "length": self.rows.shape[1], "distance": self.distance}


def is_vector_file(spec: MethodLike | None) -> bool:
    return spec is not None and os.fspath(spec).lower().endswith(".npz")


def read(spec: MethodLike, wanted: Sequence[str]) -> Named:
    """The vectors of the images at the paths `wanted`. Their distance is cosine, unless the file names another."""
    file = Path(spec).expanduser()
    paths, signatures, distance = _arrays(file)
    if paths.ndim != 1 or paths.dtype.kind not in "US":
        raise CirecError(f"In {file}, `paths` must be a list of texts.")
    if signatures.ndim != 2 or signatures.dtype.kind not in "biuf" or not signatures.shape[1]:
        raise CirecError(f"In {file}, `signatures` must be a matrix of numbers, and has the shape {signatures.shape}.")
    if len(paths) != len(signatures):
        raise CirecError(f"{file} has {counted(len(paths), 'path')} but {counted(len(signatures), 'signature')}.")
    real_folder, row_of = cache(os.path.realpath), dict[str, int]()

    def key(path: str) -> str:
        folder, name = os.path.split(os.path.join(file.parent, os.path.expanduser(path)))
        return os.path.join(real_folder(folder), name)

    for row, path in enumerate(map(os.fsdecode, paths.tolist())):
        first = row_of.setdefault(key(path), row)
        if first != row and not np.array_equal(signatures[first], signatures[row]):
            raise CirecError(f"{file} has two different signatures for {path}.")
    found = [row_of.get(key(path)) for path in wanted]
    if missing := [path for path, row in zip(wanted, found, strict=True) if row is None]:
        raise CirecError(
            f"{file} has no signature for {counted(len(missing), 'image')}, such as {missing[0]}. "
            "Relative paths start from the file's folder."
        )
    is_quantised = distance_named(distance).angular and signatures.dtype == np.int8
    with np.errstate(over="ignore"):
        rows = signatures[np.array(found)].astype(np.int8 if is_quantised else np.float32)
    if len(bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
        raise CirecError(f"{file} has NaN or infinity for {counted(len(bad), 'image')}, such as {wanted[bad[0]]}.")
    digest = hashlib.sha256(rows.data).hexdigest()[:16]
    return Named(file.stem, Vectors(distance=distance, digest=digest, rows=rows), os.fspath(spec))


def _arrays(file: Path) -> tuple[Array, Array, str]:
    try:
        with open_regular(file) as opened, np.lib.npyio.NpzFile(opened) as arrays:
            if not {"paths", "signatures"} <= set(arrays):
                raise CirecError(f"{file} needs the arrays `paths` and `signatures`. It has: {', '.join(arrays)}.")
            return arrays["paths"], arrays["signatures"], str(arrays.get("distance", "cosine")).lower()
    except ValueError as error:
        raise CirecError(
            f"{file} holds Python objects, or is damaged. Save `paths` as texts, and `signatures` of one length."
        ) from error
    except (OSError, zipfile.BadZipFile) as error:
        raise CirecError(f"Cannot read {file}: {summary(error)}.") from error
