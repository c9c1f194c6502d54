"""Photos as people find them again: in screenshots, memes, collages and crops."""

import io
import random
from collections.abc import Callable

from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

Edit = Callable[[Image.Image, random.Random], Image.Image]
_WORDS = [
    "look",
    "at",
    "this",
    "weekend",
    "photo",
    "so",
    "good",
    "when",
    "the",
    "shared",
    "by",
    "friends",
    "wow",
    "new",
]


def _write(
    image: Image.Image, box: tuple[int, int, int, int], chance: random.Random, size: int, **style: object
) -> None:
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(size)
    for top in range(box[1], box[3] - size, size * 3 // 2):
        draw.text(
            (box[0], top), " ".join(chance.choices(_WORDS, k=(box[2] - box[0]) // (3 * size))), font=font, **style
        )


def screenshot(photo: Image.Image, chance: random.Random) -> Image.Image:
    """A phone's screen. The bars and the text are the same in every one, as the chrome of one app is."""
    paper, ink = chance.choice([("white", "black"), ("#15202b", "white")])
    screen, photo = Image.new("RGB", (720, 1560), paper), ImageOps.contain(photo, (chance.choice([600, 680]), 800))
    screen.paste("#3b5998", (0, 0, 720, 130))
    _write(screen, (24, 40, 700, 1540), random.Random(0), 26, fill=ink)
    screen.paste(paper, (0, 400, 720, 440 + photo.height))
    screen.paste(photo, ((720 - photo.width) // 2, 420))
    return screen


def border(photo: Image.Image, chance: random.Random) -> Image.Image:
    return ImageOps.expand(photo, round(photo.width * chance.uniform(0.08, 0.25)), chance.choice(["black", "white"]))


def caption(photo: Image.Image, chance: random.Random) -> Image.Image:
    """A bar over the bottom, and outlined words over the top; the same words every time."""
    photo, (width, height) = photo.copy(), photo.size
    photo.paste("black", (0, height * 5 // 6, width, height))
    _write(photo, (8, height * 6 // 7, width, height), random.Random(1), height // 11, fill="white")
    _write(photo, (8, 6, width, height // 5), random.Random(2), height // 8, stroke_width=2, stroke_fill="black")
    return photo


def watermark(photo: Image.Image, chance: random.Random) -> Image.Image:
    """Half-transparent words all over, as on a stock photo; the same words every time."""
    layer = Image.new("RGBA", photo.size, (255, 255, 255, 0))
    _write(layer, (4, 4, *photo.size), random.Random(3), max(photo.size) // 9, fill=(255, 255, 255, 120))
    return Image.alpha_composite(photo.convert("RGBA"), layer).convert("RGB")


def strong_filter(photo: Image.Image, chance: random.Random) -> Image.Image:
    gammas = [chance.uniform(0.55, 1.6) for _ in range(3)]
    photo = ImageEnhance.Contrast(ImageEnhance.Color(photo).enhance(1.8)).enhance(1.5)
    return photo.point([round(255 * (level / 255) ** gamma) for gamma in gammas for level in range(256)])


def cropped(share: float) -> Edit:
    def crop(photo: Image.Image, chance: random.Random) -> Image.Image:
        left, top = (chance.uniform(0, 1 - share) * side for side in photo.size)
        return photo.crop((left, top, left + share * photo.width, top + share * photo.height))

    return crop


def collage(photos: list[Image.Image]) -> Image.Image:
    sheet = Image.new("RGB", (776, 586), "white")
    for number, photo in enumerate(photos):
        sheet.paste(ImageOps.fit(photo, (380, 285)), (5 + number % 2 * 386, 5 + number // 2 * 291))
    return sheet


def compressed(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=70)
    return file.getvalue()


EDITS: dict[str, Edit] = {
    "screenshot": screenshot,
    "border": border,
    "caption": caption,
    "watermark": watermark,
    "black and white": lambda photo, chance: ImageEnhance.Contrast(photo.convert("L")).enhance(1.4),
    "strong filter": strong_filter,
    "mirrored": lambda photo, chance: ImageOps.mirror(photo),
    "quarter-turned": lambda photo, chance: photo.rotate(chance.choice([90, 270]), expand=True),
    "turned 12 degrees": lambda photo, chance: photo.rotate(12, Image.Resampling.BICUBIC, expand=chance.random() < 0.5),
    "cropped to 50%": cropped(0.5),
    "cropped to 35%": cropped(0.35),
}
