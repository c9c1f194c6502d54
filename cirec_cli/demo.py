"""A small labelled collection that needs no download: crops of the two photos that scikit-learn ships."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

from cirec_cli.errors import CirecError

_MARKER = ".cirec-demo"
_CROPS = 12
# Each class is a part of a photo: (photo, left, top, right, bottom).
_CLASSES = {
    "temple": ("china.jpg", 60, 60, 330, 330),
    "sky": ("china.jpg", 360, 0, 640, 190),
    "trees": ("china.jpg", 330, 290, 640, 427),
    "petals": ("flower.jpg", 190, 110, 430, 350),
    "leaves": ("flower.jpg", 460, 0, 640, 330),
}


def make_demo(folder: str | os.PathLike[str]) -> tuple[Path, Path]:
    """Write `photos/CLASS/*.jpg` and `query.jpg` into a new folder, or into an earlier demo's. Returns those two."""
    from sklearn.datasets import load_sample_image

    top = Path(folder)
    if top.exists() and not (top / _MARKER).exists() and (not top.is_dir() or any(top.iterdir())):
        raise CirecError(f"{top} already exists and is not a demo. Name a new folder: cirec demo FOLDER")
    top.mkdir(parents=True, exist_ok=True)
    (top / _MARKER).touch()
    photos = {name: Image.fromarray(load_sample_image(name)) for name in ("china.jpg", "flower.jpg")}
    random = np.random.default_rng(0)
    files = [(top / "photos" / name / f"{name}-{n:02}.jpg", name) for name in _CLASSES for n in range(_CROPS)]
    for path, name in [*files, (top / "query.jpg", "temple")]:
        photo, left, upper, right, lower = _CLASSES[name]
        width = int(min(right - left, 1.5 * (lower - upper)) * random.uniform(0.6, 0.9))
        x, y = int(random.integers(left, right - width)), int(random.integers(upper, lower - width * 2 // 3))
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            photos[photo].resize((384, 256), box=(x, y, x + width, y + width * 2 // 3)).save(path, quality=90)
    return top / "photos", top / "query.jpg"
