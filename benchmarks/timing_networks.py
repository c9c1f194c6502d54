"""The methods `neural` and `text`, against `fusion` and against SigLIP in transformers. It needs the deep plugin."""

import time

from costs import CIREC, DATA, QUERY, run, show
from PIL import Image
from timing_corel import show_per_image

from cirec_plugins.networks.siglip import network


def _in_transformers(paths: list) -> float:
    """CPU seconds for an image, on one thread as in a worker, in batches of 8 and with the model already loaded."""
    import torch
    import transformers

    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    hub = network().hub
    model = transformers.SiglipVisionModel.from_pretrained(hub.name, revision=hub.revision).eval()
    processor = transformers.AutoImageProcessor.from_pretrained(hub.name, revision=hub.revision)
    start = time.process_time()
    with torch.inference_mode():
        for first in range(0, len(paths), 8):
            model(**processor([Image.open(path) for path in paths[first : first + 8]], return_tensors="pt"))
    return (time.process_time() - start) / len(paths)


def networks() -> None:
    photos, costs = sorted((DATA / "corel").iterdir()), {}
    for method in ("fusion", "neural"):
        db = f"networks-{method}.sqlite"
        run([CIREC, "init", db, "--method", method])
        costs[method] = {
            "first add of Corel": run([CIREC, "add", DATA / "corel", "--db", db]),
            "search by a new image": run([CIREC, "search", QUERY, "--db", db], 9),
            "add, for 1,000 images": show_per_image(f"{method}: add, for 1,000 images", db, photos[:900], 1),
        }
    for what, cost in costs["neural"].items():
        by = "cpu" if what.startswith("add") else "wall"
        show(f"neural: {what}", cost, "fusion", getattr(costs["fusion"][what], by), by)

    db = "networks-text.sqlite"
    run([CIREC, "init", db, "--method", "text"])
    each = show_per_image("text: add, for 1,000 images", db, photos[::5], 1)
    show("text: add, for 1,000 images", each, "transformers", 1000 * _in_transformers(photos[::25]), "cpu")
    for what, words in {"--text": ["--text", "a dog on a beach"], "by a new image": [QUERY]}.items():
        cost = run([CIREC, "search", *words, "--db", db], 9)
        show(f"text: search {what}", cost, "fusion's search", costs["fusion"]["search by a new image"].wall)
