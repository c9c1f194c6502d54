import ctypes
import importlib
import json
import os
import shutil
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from PIL import Image, ImageDraw

import cirec_schemas

ROOT = Path(__file__).parents[1]
CIREC = str(Path(sys.executable).with_name("cirec"))
TINTS = {"red": (200, 50, 40), "green": (50, 170, 60), "blue": (40, 70, 200)}


def picture(seed, tint=(128, 128, 128), size=(192, 128)):
    """Shapes in shades of one colour: different for each seed, and alike for each tint."""
    random = np.random.default_rng(seed)
    image = Image.new("RGB", size, tint)
    draw = ImageDraw.Draw(image)
    for _ in range(25):
        corner = random.uniform(-0.1, 0.9, 2) * size
        colour = np.clip(np.array(tint) * random.uniform(0.4, 1.4) + random.normal(0, 14, 3), 0, 255)
        shape = draw.ellipse if random.random() < 0.5 else draw.rectangle
        shape([*corner, *(corner + random.uniform(0.08, 0.4, 2) * size)], fill=tuple(colour.astype(int)))
    return image


def make_collection(folder, each, start=0):
    for offset, (label, tint) in enumerate(TINTS.items()):
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number in range(start, start + each):
            picture(3 * number + offset, tint).save(folder / label / f"{number}.jpg", quality=92)
    return folder


def descriptor_plugin(body, name="custom", version="1"):
    """The source of a plugin whose `describe(self, image, regions)` has this one-line body."""
    return f"""
import os, signal, time
import numpy as np
from cirec_cli.plugin import Descriptor, hookimpl

class Custom(Descriptor):
    name = {name!r}
    version = {version!r}

    def describe(self, image, regions):
        means = regions.apply(lambda stack: stack.mean(axis=(1, 2)), image)
        {body}

@hookimpl
def cirec_descriptors():
    return [Custom]
"""


def method_file(name="mine", descriptor="custom", words=4):
    path = Path(f"{name}.toml")
    path.write_text(f'[[channels]]\npartitioner = "grid"\ndescriptor = "{descriptor}"\nwords = {words}\n')
    return path


def validate(document, schema, part=None):
    whole = json.loads((Path(cirec_schemas.__file__).parent / f"{schema}.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(whole)
    jsonschema.validate(document, {"$defs": whole["$defs"], "$ref": f"#/$defs/{part}"} if part else whole)


def everything(index, query, **options):
    """Each indexed file but the query, by its path below the current folder."""
    hits = index.search(query, top=10**6, **options)
    return {hit.path.relative_to(Path.cwd()).as_posix(): hit for hit in hits}


def require(module, install):
    """Imports what a slow test needs. Its absence is a failure, since a skip would leave a run green."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        missing = error.name
    pytest.fail(f"This test needs {missing}: pip install {install}", pytrace=False)


def chromium_path():
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    return found or pytest.fail("This test needs a browser: put chromium on PATH.", pytrace=False)


def without_root_powers():
    """For `preexec_fn`: makes file permissions bind the child even if the tests run as root."""
    for capability in (1, 2):  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH
        if os.geteuid() == 0 and ctypes.CDLL(None).prctl(24, capability, 0, 0, 0):  # PR_CAPBSET_DROP
            raise OSError("cannot drop root's powers")


def state(index):
    """Each image's labels by its path, with a star if it is away."""
    return {os.path.relpath(entry.path) + "*" * entry.away: entry.labels for entry in index.images()}
