"""The calls that find images, and those that give signatures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from cirec_cli.errors import CirecError
from cirec_cli.files import PathLike, existing
from cirec_cli.index.base import Base, Names, Paths
from cirec_cli.iterables import listed
from cirec_cli.workers.pool import Workers

if TYPE_CHECKING:
    from cirec_cli.copies.duplicates import Duplicate
    from cirec_cli.copies.matches import Match
    from cirec_cli.images.loader import ImageLike
    from cirec_cli.reports.export import Signatures
    from cirec_cli.search import queries
    from cirec_cli.signatures.inspection import ChannelView
    from cirec_cli.signatures.method_files import MethodLike
    from cirec_cli.vectors import Array


class Searches(Base):
    def search(
        self,
        image: queries.Example | Sequence[queries.Example] = (),
        top: int = 10,
        *,
        text: Names | None = None,
        unwanted_text: Names | None = None,
        method: MethodLike | None = None,
        unwanted: queries.Example | Sequence[queries.Example] = (),
        region: queries.Region | None = None,
        labels: Names = (),
        within: PathLike | None = None,
        explain: bool = False,
        jobs: int | None = None,
    ) -> list[queries.Hit]:
        """The indexed images most like `image`: a path, a PIL image or an RGB array, or a list of them.

        A signature may stand for an image, and a matrix of signatures for several. The example files themselves are
        left out. `region` is the part (x, y, width, height) of the example to search for. `labels` and the folder
        `within` limit the results.

        To refine a search, give the query and then the good results as examples, and the bad ones as `unwanted`. The
        ranking learns from them all: images like the good ones move up, and images like the bad ones move down.

        `text` and `unwanted_text` are words to use as examples too. They need a method that understands words, and
        with none named, take one that the index holds.
        """
        from cirec_cli.search import queries

        texts, unwanted_texts = ([] if each is None else listed(each) for each in (text, unwanted_text))
        snapshot = self._snapshot(self._resolve(method, for_words=bool(texts or unwanted_texts)), jobs)
        return queries.search(
            self._store,
            snapshot,
            listed(image),
            top,
            unwanted=listed(unwanted),
            texts=texts,
            unwanted_texts=unwanted_texts,
            region=region,
            among=queries.allowed(self._store, listed(labels), within),
            explain=explain,
        )

    def search_each(
        self,
        paths: Paths,
        top: int = 10,
        *,
        method: MethodLike | None = None,
        labels: Names = (),
        within: PathLike | None = None,
        jobs: int | None = None,
    ) -> list[queries.Hit]:
        """For image files, and all in folders: what `search` finds for each, in one list. A hit names its `query`.

        A file that cannot be read is warned of.
        """
        from cirec_cli.analysis.query_files import search_each
        from cirec_cli.search import queries

        found, snapshot = existing(listed(paths)), self._snapshot(self._resolve(method), jobs)
        among = queries.allowed(self._store, listed(labels), within)
        with Workers(jobs) as workers:
            return search_each(self._store, snapshot, found, top, among, workers)

    def match(
        self, paths: Paths, *, within: PathLike | None = None, missing: bool = False, jobs: int | None = None
    ) -> list[Match]:
        """For image files, and all in folders: the indexed images that share pixels with each, best first.

        A file without any has one row, whose `path` is None. `within` limits the indexed images to a folder. With
        `missing`, there is one row for each file that has no identical file or copy there, and none for the others.
        """
        from cirec_cli.copies.matches import match

        found = existing(listed(paths))
        with Workers(jobs) as workers:
            return match(self._store, workers, found, within, missing)

    def duplicates(
        self,
        paths: Paths = (),
        *,
        exact: bool = False,
        within: PathLike | None = None,
        edits: bool = False,
        keep: Paths = (),
        jobs: int | None = None,
    ) -> list[Duplicate]:
        """The files that have copies, group by group, confirmed on their pixels. `exact` means the same bytes only.

        Only the files `within` a folder are compared, and only groups with a file at or beneath `paths` are returned.
        `edits` also groups images that share pixels but were changed. No file in the folders `keep` is spare.
        """
        from cirec_cli.copies.duplicates import duplicates

        if exact and edits:
            raise CirecError("Exact copies have no edits. Ask for one or the other.")
        kept = existing(listed(keep))
        with Workers(jobs) as workers:
            return duplicates(self._store, workers, exact, paths=listed(paths), within=within, keep=kept, edits=edits)

    def signatures(self, method: MethodLike | None = None) -> Signatures:
        """The indexed images' paths, and a new array with the signature of each."""
        from cirec_cli.reports import export

        return export.signatures(self._store, self._snapshot(self._resolve(method)).gallery)

    def sign(
        self, images: ImageLike | Iterable[ImageLike], method: MethodLike | None = None, *, jobs: int | None = None
    ) -> Array:
        """A row for each path, PIL image or RGB array: the signature that `add` would store. Nothing is added."""
        from cirec_cli.analysis.query_files import sign

        snapshot = self._snapshot(self._resolve(method), jobs)
        with Workers(jobs) as workers:
            return sign(self._store, snapshot, listed(images), workers)

    def export(self, path: PathLike, *, method: MethodLike | None = None) -> int:
        """Write the signatures with their paths and labels, as .npz or .csv. Returns how many."""
        from cirec_cli.reports import export

        export.kind_of(path)
        snapshot = self._snapshot(self._resolve(method))
        return export.export(self._store, snapshot.gallery, snapshot.model.method.distance, path)

    def inspect(self, image: ImageLike, *, method: MethodLike | None = None) -> list[ChannelView]:
        """For each channel of the method: the image's regions, their words, and its part of the signature.

        It never writes. A method that the index lacks learns in memory, from a few of the indexed images.
        """
        from cirec_cli.images.loader import load
        from cirec_cli.models import preview
        from cirec_cli.signatures.inspection import inspect

        named, pixels = self._resolve(method), load(image).pixels
        return inspect(preview.model_for(self._store, named) if named else self._snapshot(None).model, pixels)
