"""Collections of any size: crops of the real photos, and indexes of perturbed real signatures."""

import os
import shutil
from pathlib import Path

import numpy as np
from costs import DATA
from PIL import Image

from cirec_cli import Index
from cirec_cli.images.labels import Labelling
from cirec_cli.images.sketch import KEY_BYTES, THUMBNAIL_SIDE
from cirec_cli.images.sources import Source
from cirec_cli.store.folders import Root
from cirec_cli.vectors import quantised

_FOLDER_SIZE = 1000
COPY_EVERY = 100
"""In a grown index, every hundredth image is a near copy of the one before it."""


def crops(folder: Path, count: int) -> Path:
    """Crops and mirrors of Corel and VOC photos at Corel's size, in folders for Corel's classes and for VOC."""
    random = np.random.default_rng(0)
    sources = [(path, f"class{int(path.stem) // 100}") for path in sorted((DATA / "corel").iterdir())]
    sources += [(path, "voc") for path in sorted((DATA / "voc2007").rglob("*.jpg"))[:500]]
    for number, source in enumerate(np.resize(random.permutation(len(sources)), count)):
        path, label = sources[source]
        image, kept = Image.open(path).convert("RGB"), random.uniform(0.4, 0.8)
        corner = random.uniform(0, 1 - kept, 2) * image.size
        size = (384, 256) if image.width > image.height else (256, 384)
        crop = image.resize(size, Image.Resampling.BILINEAR, (*corner, *(corner + kept * np.array(image.size))))
        (folder / label).mkdir(parents=True, exist_ok=True)
        (crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if number % 2 else crop).save(folder / label / f"{number}.jpg")
    return folder


def grow(seed_index: Path, path: Path, total: int) -> Path:
    """A copy of an index, filled up with made-up images. Their files are hard links, so that `sync` finds them."""
    shutil.copy(seed_index, path)
    with Index.open(path) as index, (store := index._store).writing(), store.db.transaction():
        random, record = np.random.default_rng(total), store.models.default()
        real = list(store.images.each())
        ids = [image.id for image in real]
        stored, labels = store.signatures.gallery(record.id).vectors, store.labels.of(ids)
        signatures, is_int8 = stored.astype(np.float32), stored.dtype == np.int8
        noise = 8 if is_int8 else 0.2 * signatures.std()
        sketches = np.array([np.frombuffer(store.sketches.get(number), np.uint8) for number in ids], np.float32)
        top = path.with_suffix("")
        store.folders.watch(Root(0, str(top), labels="none"))
        for start in range(len(real), total, _FOLDER_SIZE):
            count = min(_FOLDER_SIZE, total - start)
            (top / str(start)).mkdir(parents=True)
            parents = random.integers(len(real), size=(2, count))
            vectors = (
                signatures[parents[0]]
                + 0.4 * signatures[parents[1]]
                + random.normal(0, noise, (count, signatures.shape[1]))
            )
            new = []
            for offset, sketch in enumerate(_mixed(sketches, parents, random)):
                parent, file = real[parents[0, offset]], str(top / str(start) / f"{offset}.jpg")
                os.link(parent.path, file)
                source = Source(file, random.bytes(16), parent.source.size, parent.source.modified)
                new.append(store.images.put(None, source, parent.width, parent.height))
                store.sketches.put(new[-1], sketch.tobytes())
                store.labels.set(new[-1], Labelling(labels[parent.id].labels, "csv"))
            made_up = quantised(vectors) if is_int8 else vectors.astype(np.float32)
            store.signatures.put(record.id, dict(zip(new, made_up, strict=True)))
        store.models.note_fit(record.id, store.images.last_id(), 0, None)  # as `add` would have
    return path


def _mixed(sketches: np.ndarray, parents: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Sketches of different photos: a key near one real image's, with another's thumbnail, shifted."""
    count = parents.shape[1]
    keys = sketches[parents[0], :KEY_BYTES] * random.lognormal(0, 0.2, (count, KEY_BYTES))
    thumbnails = np.roll(sketches[parents[1], KEY_BYTES:], random.integers(THUMBNAIL_SIDE**2), axis=1)
    mixed = np.hstack([keys, thumbnails])
    copies = np.arange(COPY_EVERY - 1, count, COPY_EVERY)
    mixed[copies] = mixed[copies - 1] + random.normal(0, 1.5, mixed[copies].shape)
    return mixed.clip(0, 255).astype(np.uint8)
