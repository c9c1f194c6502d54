"""Makes the README's picture: the local page, searching landscapes that are drawn here. It needs the `test` extra.

python docs/picture.py
"""

import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw
from playwright.sync_api import sync_playwright

from cirec_cli import Index

WIDTH, HEIGHT = 960, 720
# The top of the sky, the horizon, the sun, the farthest ridge and the nearest, and how jagged the ridges are.
SCENES = {
    "dusk": ("#3b2a72", "#ff9a62", "#ffe9b0", "#c2557a", "#24143f", 0.55),
    "peaks": ("#2f6fbe", "#dcefff", "#ffffff", "#a9c8e8", "#1d3b5e", 0.62),
    "dunes": ("#4aa3c9", "#ffe7bd", "#fffbe8", "#f0b877", "#a8502a", 0.3),
    "hills": ("#79c2e8", "#f4fbdc", "#fffce0", "#a5d494", "#1c5a3a", 0.38),
    "night": ("#050b24", "#2b4a86", "#eef2ff", "#20386b", "#050a1c", 0.55),
}


def landscape(scene: str, random: np.random.Generator) -> Image.Image:
    *names, jaggedness = SCENES[scene]
    top, horizon, sun, far, near = (np.array(ImageColor.getrgb(name)) + random.normal(0, 13, 3) for name in names)

    def between(first: np.ndarray, second: np.ndarray, share: float) -> tuple[int, ...]:
        return tuple((first + share * (second - first)).clip(0, 255).astype(int))

    draw = ImageDraw.Draw(image := Image.new("RGB", (WIDTH, HEIGHT)))
    skyline, ridges = random.uniform(0.4, 0.6) * HEIGHT, random.integers(4, 7)
    for row in range(HEIGHT):
        draw.line([0, row, WIDTH, row], between(top, horizon, min(1, row / skyline)))
    draw.circle(
        random.uniform((100, 0.45 * skyline), (860, skyline)).tolist(), random.uniform(35, 85), between(sun, sun, 0)
    )
    across = np.linspace(0, 1, 300)
    for depth in np.linspace(0, 1, ridges):
        waves = (jaggedness**n * np.sin(across * 5 * 1.9**n + random.uniform(0, 7)) for n in range(7))
        ridge = skyline + depth * (0.9 * HEIGHT - skyline) + 38 * sum(waves)
        draw.polygon(
            [(0, HEIGHT), *zip(across * WIDTH, ridge, strict=True), (WIDTH, HEIGHT)], between(far, near, depth)
        )
    return image


def main(folder: Path) -> None:
    random = np.random.default_rng(4)
    for scene in SCENES:
        (folder / "Pictures" / scene).mkdir(parents=True)
        for number in range(12):
            landscape(scene, random).save(folder / "Pictures" / scene / f"{scene}-{number + 1}.jpg", quality=93)
    Image.open(folder / "Pictures/dusk/dusk-3.jpg").crop((90, 150, 760, 620)).save(folder / "crop.png")
    with Index.create(folder / "db.sqlite") as index:
        index.add(folder / "Pictures")
    command = [sys.executable, "-m", "cirec_cli", "serve", "--no-browser", "--db", index.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1560, "height": 690}, color_scheme="dark")
            page.goto(server.stdout.readline())
            page.wait_for_selector(".tile")
            page.set_input_files("#file", folder / "crop.png")
            page.wait_for_selector(".tile.verified")
            page.wait_for_timeout(1500)
            page.screenshot(path=Path(__file__).with_name("serve.jpg"), quality=82)
        finally:
            server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
