"""What it costs, in time and in precision, to let an index grow and change kind without ever running `train`."""

import random
from pathlib import Path

import numpy as np
from costs import CIREC, DATA, Cost, run, show
from PIL import Image, ImageDraw, ImageFont
from timing_commands import real_index

from cirec_cli import Index


def screenshots(folder: Path, count: int) -> Path:
    folder.mkdir()
    font = ImageFont.load_default(11)
    for number in range(count):
        chance, image = random.Random(number), Image.new("RGB", (640, 400), "white")
        draw = ImageDraw.Draw(image)
        draw.rectangle((0, 0, 640, 30), fill=chance.choice(["navy", "gray", "teal"]))
        for line in range(chance.randrange(4, 22)):
            text = "".join(chance.choices("abcdefghijklmnop   ", k=chance.randrange(20, 70)))
            draw.text((chance.choice([40, 170]), 45 + 16 * line), text, "black", font)
        image.save(folder / f"{number}.png", compress_level=1)
    return folder


def growth() -> None:
    photos, _, at_once = real_index(10_000)
    by_class = sorted(photos.rglob("*.jpg"))
    for order, paths in {"class by class": by_class, "shuffled": random.Random(0).sample(by_class, 10_000)}.items():
        Index.create(db := f"{order}.sqlite").close()
        costs = [run([CIREC, "add", *paths[start : start + 500], "--db", db]) for start in range(0, 10_000, 500)]
        wall, cpu, memory = zip(*costs, strict=True)
        show(f"10,000 in 20 batches, {order}", Cost(sum(wall), sum(cpu), max(memory)), "one add", at_once.wall)

    corel = [DATA / f"corel/{number}.jpg" for number in range(1000) if number % 100 < 40]
    with Index.create("kinds.sqlite") as index:

        def precision() -> float:
            classes = {path.resolve(): int(path.stem) // 100 for path in corel}
            return float(np.mean([classes.get(h.path) == n for p, n in classes.items() for h in index.search(p)]))

        index.add(screenshots(Path("screenshots"), 2500))
        index.add(corel)
        as_added = precision()
        index.train()
        print(
            f"400 photos after 2,500 screenshots: precision at 10 is {as_added:.3f}, and {precision():.3f} if trained"
        )
