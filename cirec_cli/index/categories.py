"""The calls that sort images into categories, and check them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cirec_cli.errors import CirecError
from cirec_cli.files import PathLike, existing
from cirec_cli.images.sources import check_seed
from cirec_cli.index.base import Base, Names, Paths
from cirec_cli.iterables import listed
from cirec_cli.workers.pool import Workers

if TYPE_CHECKING:
    from cirec_cli.analysis.audit import Suspect
    from cirec_cli.analysis.classification import Prediction
    from cirec_cli.analysis.clusters import Member
    from cirec_cli.signatures.method_files import MethodLike


class Categories(Base):
    def classify(
        self,
        paths: Paths,
        classifier: str = "svm",
        *,
        categories: Names = (),
        always: bool = False,
        method: MethodLike | None = None,
        jobs: int | None = None,
    ) -> list[Prediction]:
        """Label image files, and all in folders, from the labelled images. An indexed file does not vote for itself.

        `classifier` is a name with optional parameters: svm, "svm:kernel=linear", "knn", "knn:k=3". With
        `categories`, each image gets the one of those words that fits it best, and no labelled image is needed.
        Otherwise an image like none of the categories gets the label None, unless `always` is set.
        """
        from cirec_cli.analysis.classification import classify, classify_by_words
        from cirec_cli.models import catalogue
        from cirec_cli.plugin.kinds import Classifier
        from cirec_cli.plugin.registry import registry
        from cirec_cli.search.snapshot import Snapshot

        found, chosen = existing(listed(paths)), registry().create(Classifier, classifier, "The classifier")
        store, names = self._store, listed(categories)
        named = self._resolve(method, for_words=bool(names))
        with Workers(jobs) as workers:
            if not (names and named):
                return classify(store, self._snapshot(named, jobs), found, chosen, workers, always)
            # Words need only the model, so the indexed images are not signed for them.
            record = store.models.active(named.name)
            if record and store.signatures.count(record.id) and not catalogue.difference(record, named.method):
                snapshot = self._snapshots.get(named.name)
            else:
                snapshot = self._snapshot(named, jobs) if named.method.learns else Snapshot.empty(named)
            return classify_by_words(store, snapshot, found, names, workers)

    def cluster(
        self,
        count: int | None = None,
        *,
        method: MethodLike | None = None,
        within: PathLike | None = None,
        seed: int = 0,
        jobs: int | None = None,
    ) -> list[Member]:
        """The images in `count` groups, or in as many as fit best: the largest first, and each from its centre out.

        Labels play no part. Images that are away, or not `within` a folder, are left out.
        """
        from cirec_cli.analysis.clusters import cluster
        from cirec_cli.analysis.embedding import embed
        from cirec_cli.search import queries

        check_seed(seed)
        if count is not None and count < 1:
            raise CirecError(f"count must be 1 or more, not {count}.")
        snapshot, store = self._snapshot(self._resolve(method), jobs), self._store
        return cluster(store, embed(store, snapshot, queries.allowed(store, (), within)), count, seed)

    def audit(
        self,
        *,
        top: int | None = None,
        method: MethodLike | None = None,
        within: PathLike | None = None,
        jobs: int | None = None,
    ) -> list[Suspect]:
        """The images that may be mislabelled, and then the outliers; the surest of each first.

        There are at most `top` of each: by default a tenth of the images, and at least 100. Images that are away, or
        not `within` a folder, are left out.
        """
        from cirec_cli.analysis.audit import audit
        from cirec_cli.analysis.embedding import embed
        from cirec_cli.search import queries

        if top is not None and top < 1:
            raise CirecError(f"top must be 1 or more, not {top}.")
        snapshot, store = self._snapshot(self._resolve(method), jobs), self._store
        return audit(store, embed(store, snapshot, queries.allowed(store, (), within)), top)
