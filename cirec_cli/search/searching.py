"""A search, from the query image to the results."""

from dataclasses import dataclass
from pathlib import Path

from cirec_cli.errors import CirecError
from cirec_cli.images.loader import ImageLike
from cirec_cli.search.view import View


@dataclass(frozen=True)
class Hit:
    """One result. `away` says that the file was missing when the index last looked."""

    rank: int
    path: Path
    distance: float
    labels: tuple[str, ...]
    away: bool

    @property
    def label(self) -> str | None:
        return self.labels[0] if self.labels else None


def search(view: View, image: ImageLike, top: int) -> list[Hit]:
    if top < 1:
        raise CirecError(f"top must be 1 or more, not {top}.")
    query, gallery = view.query(image), view.gallery
    ranking = view.ranker.rank(query.signature[None], top, gallery.positions(query.itself))
    ids = gallery.ids[ranking.positions].tolist()
    with view.store.db.snapshot():
        images, labels = view.store.images.get(ids), view.store.labels.of(ids)
    found = [(images[n], distance) for n, distance in zip(ids, ranking.distances.tolist(), strict=True) if n in images]
    return [
        Hit(number, Path(image.path), distance, labels[image.id].labels, image.away)
        for number, (image, distance) in enumerate(found, 1)
    ]
