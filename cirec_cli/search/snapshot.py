"""One method's model and signatures, read at one moment, so that a query never meets another codebook's signatures."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cirec_cli.errors import CirecError
from cirec_cli.images.loader import ImageLike, load
from cirec_cli.images.sources import digest_of
from cirec_cli.indexing import stored
from cirec_cli.plugin.regions import Array
from cirec_cli.search.ranking import Ranker
from cirec_cli.signatures.method_files import MethodLike
from cirec_cli.signatures.model import Model
from cirec_cli.store import Store
from cirec_cli.store.models import ModelRecord
from cirec_cli.store.signatures import Gallery


class Query(NamedTuple):
    """An image's signature, and the ids under which that very file is indexed."""

    signature: Array
    itself: list[int]


@dataclass(frozen=True)
class View:
    store: Store
    record: ModelRecord
    model: Model
    gallery: Gallery

    @cached_property
    def ranker(self) -> Ranker:
        return Ranker(self.model.method, self.gallery.vectors)

    def query(self, image: ImageLike) -> Query:
        """A file whose content is indexed is not decoded, so no descriptor has to load its model."""
        known, itself = self.identify(image)
        return Query(self.model.sign([load(image).pixels])[0] if known is None else known, itself)

    def identify(self, image: ImageLike) -> tuple[Array | None, list[int]]:
        if not isinstance(image, str | os.PathLike):
            return None, []
        return self.recognise(os.fspath(image), digest_of(os.fspath(image)))

    def recognise(self, path: str, digest: bytes) -> tuple[Array | None, list[int]]:
        """The stored signature of this content, if there is one, and the ids of this file and of links to it."""
        store, real = self.store, os.path.realpath(path)
        with store.db.snapshot():
            twins = store.images.with_digest(digest)
            folder = store.folders.find(os.path.dirname(real))
            edited = store.images.at(folder, os.path.basename(real)) if folder else []
        positions = self.gallery.positions([twin.id for twin in twins])
        itself = {image.id for image in [*twins, *edited] if os.path.realpath(image.path) == real}
        return self.gallery.vectors[positions[0]] if len(positions) else None, sorted(itself)


class Views:
    """Keeps each method's view in memory for as long as the index does not change."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._views: dict[str, View] = {}
        self._revision: object = None

    def get(self, method: MethodLike | None) -> View:
        store = self._store
        if method is None and self._revision == store.db.revision() and store.models.default_name() in self._views:
            return self._views[store.models.default_name()]
        name = store.models.default().name
        if method is not None:
            from cirec_cli.indexing import on_demand

            named = stored.resolve(store, method)
            name = named.name
            if store.images.any():
                on_demand.ensure(store, named)
        with store.db.snapshot():
            record = store.models.active(name)
            if self._revision != store.db.revision():
                self._views, self._revision = {}, store.db.revision()
                store.folders.forget()
            if not (record and record.learned_from and store.images.any()):
                raise CirecError(f"{store.db.path} holds no images yet. Add some with: cirec add FOLDER")
            if name not in self._views:
                model = stored.load_model(store, record)
                self._views[name] = View(store, record, model, store.signatures.gallery(record.id))
            return self._views[name]
