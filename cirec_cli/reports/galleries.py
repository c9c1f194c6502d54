"""Pictures of the images that a command found: as an HTML page, or in the terminal."""

import os
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from cirec_cli.analysis.audit import Suspect
from cirec_cli.analysis.classification import Prediction
from cirec_cli.analysis.clusters import Member
from cirec_cli.copies.duplicates import Duplicate
from cirec_cli.copies.matches import Match
from cirec_cli.copies.matching import Outline
from cirec_cli.errors import ImageError
from cirec_cli.images.loader import ImageLike, load
from cirec_cli.progress import counted, log, track
from cirec_cli.reports.listings import REFUSED, spare_space
from cirec_cli.reports.text import printable
from cirec_cli.search.queries import Hit

Results = (
    Sequence[Hit] | Sequence[Match] | Sequence[Duplicate] | Sequence[Prediction] | Sequence[Member] | Sequence[Suspect]
)
_MOST_ON_A_PAGE, _MOST_IN_A_TERMINAL = 5000, 100
_PREVIEW_COLUMNS, _PREVIEW_PIXELS_HIGH = 36, 24


class _Item(NamedTuple):
    section: str
    image: ImageLike
    caption: str = ""
    badge: str = ""
    outline: Outline = ()


def _items(results: Results, examples: Sequence[ImageLike], most: int) -> list[_Item]:
    if len(results) > most and isinstance(results[0], Member | Suspect):
        # The first section must not crowd out the rest.
        sections = [list(some) for _, some in groupby(_described(results), lambda item: item.section)][:most]
        log.warning("Only the first %s of each group are shown as pictures.", f"{most // len(sections):,}")
        return [item for some in sections for item in some[: most // len(sections)]]
    if len(results) > most:
        log.warning("Only the first %s are shown as pictures.", counted(most, "result"))
    return [*(_Item("Searched for", image) for image in examples), *_described(results[:most])]


def _described(results: Results) -> Iterator[_Item]:
    predictions = [each for each in results if isinstance(each, Prediction)]
    predictions.sort(key=lambda each: (not each.label, each.likeliest.casefold(), each.likeliest, -each.score))
    for each in predictions or results:
        match each:
            case Hit():
                words = [f"distance {each.distance:.3f}", *each.labels, *["away"] * each.away]
                words += [f"+{each.copies:,} more"] * bool(each.copies)
                section = each.query.name if each.query else "Results"
                if each.query and each.rank == 1:
                    yield _Item(section, each.query, badge="query")
                yield _Item(section, each.path, ", ".join(words), str(each.rank))
            case Match():
                section = each.query.name if each.path else "No match"
                yield _Item(section, each.query, badge="query", outline=each.query_outline)
                if each.path:
                    yield _Item(section, each.path, f"score {each.score:.2f}", each.kind or "", each.outline)
            case Duplicate():
                caption = f"{each.width} x {each.height}, {each.bytes / 1000:,.0f} kB, {each.reason or each.kind}"
                yield _Item(f"Group {each.group}", each.path, caption, "keep" if each.keep else "spare")
            case Prediction():
                others = each.labels[1:] if each.label else [f"likeliest: {each.likeliest}"]
                yield _Item(each.label or REFUSED, each.path, ", ".join([f"score {each.score:.2f}", *others]))
            case Member():
                caption = ", ".join([f"distance {each.distance:.3f}", *each.labels])
                yield _Item(f"Cluster {each.cluster}", each.path, caption)
            case Suspect():
                section = "Possibly mislabelled" if each.suggested else "Least like the rest"
                caption = f"{each.label}, or {each.suggested}?" if each.suggested else each.label or ""
                yield _Item(section, each.path, caption, f"{each.score:.2f}")


def write_page(
    results: Results, examples: Sequence[ImageLike], path: str | os.PathLike[str], roots: Sequence[Path]
) -> None:
    from cirec_cli.reports import pages

    items = _items(results, examples, _MOST_ON_A_PAGE)
    files = [
        os.path.abspath(os.path.expanduser(item.image)) if isinstance(item.image, str | os.PathLike) else ""
        for item in items
    ]
    names = pages.shareable(files, roots)
    cards = [
        (item.section, pages.Card(pages.thumbnail(item.image, item.outline), names[file], item.caption, item.badge))
        for item, file in track(zip(items, files, strict=True), "Making thumbnails", len(items))
    ]
    sections = [
        pages.Section(title, cards=[card for _, card in some]) for title, some in groupby(cards, lambda each: each[0])
    ]
    titles = {Hit: "Similar images", Match: "Matches", Duplicate: "Duplicates", Prediction: "Predicted labels"}
    titles |= {Member: "Clusters", Suspect: "Audit"}
    title = titles[type(results[0])] if results else "Nothing found"
    copies = [each for each in results if isinstance(each, Duplicate)]
    pages.write(path, title, counted(len(results), "image") + (f". {spare_space(copies)}" if copies else "."), sections)


def preview(results: Results, examples: Sequence[ImageLike] = (), *, beside_data: bool = False) -> None:
    """With `beside_data`, standard output is for a program, so the pictures go to standard error."""
    from PIL import Image, ImageOps
    from rich.columns import Columns
    from rich.console import Console, Group, RenderableType
    from rich.text import Text
    from rich_pixels import Pixels

    def tile(item: _Item) -> RenderableType:
        try:
            image = Image.fromarray(load(item.image, 64 * 64).pixels)
            picture: RenderableType = Pixels.from_image(ImageOps.pad(image, (_PREVIEW_COLUMNS, _PREVIEW_PIXELS_HIGH)))
        except ImageError:
            picture = Text("(not available)")
        name = os.path.basename(item.image) if isinstance(item.image, str | os.PathLike) else ""
        lines = [f"{item.badge} {name}".strip(), item.caption]
        return Group(picture, *(Text(printable(line), no_wrap=True, overflow="ellipsis") for line in lines))

    console = Console(file=sys.stderr if beside_data else sys.stdout, force_terminal=True)
    for title, some in groupby(_items(results, examples, _MOST_IN_A_TERMINAL), lambda item: item.section):
        console.print(Text(f"\n{printable(title)}", "bold"))
        console.print(Columns(map(tile, some), width=_PREVIEW_COLUMNS, padding=(0, 1)))
