"""The Python API's main class. Each method hands its job to the package that does it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cirec_cli.errors import ImageError
from cirec_cli.images import finding
from cirec_cli.images.loader import ImageLike, load
from cirec_cli.images.sources import check_seed
from cirec_cli.indexing import overview, stored, training
from cirec_cli.indexing.changes import Changes
from cirec_cli.plugin.kinds import Classifier
from cirec_cli.plugin.registry import registry
from cirec_cli.search import searching
from cirec_cli.search.view import Views
from cirec_cli.signatures import method_files
from cirec_cli.signatures.method_files import MethodLike
from cirec_cli.store import Store
from cirec_cli.store.database import Database
from cirec_cli.workers.pool import Workers

if TYPE_CHECKING:  # the modules behind other calls are imported on use, since a search should start quickly
    from cirec_cli.experiments.api import Difference, Experiments
    from cirec_cli.experiments.results import Result
    from cirec_cli.search.classifying import Prediction
    from cirec_cli.signatures.inspection import ChannelView

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


class Index:
    """One index file. Get one from `Index.create` or `Index.open`, and use it from one thread.

    Wherever a `method` is taken, it is a name or the path of a method file, and None means the index's default.
    `jobs` is the number of worker processes, by default one for each core. Expected failures raise `CirecError`.
    """

    def __init__(self, db: Database) -> None:
        self._store = Store(db)
        self._views = Views(self._store)

    @classmethod
    def create(cls, path: PathLike, method: MethodLike | None = None) -> Self:
        """Make a new, empty index. An existing file is never overwritten."""
        spec = method_files.DEFAULT_METHOD if method is None else method
        named = method_files.find(spec)
        if named is None:
            raise method_files.unknown(spec, [])
        method_files.fetch(named.method)

        def fill(db: Database) -> None:
            models = Store(db).models
            models.activate(models.stage(stored.describing(named), None))
            models.set_default(named.name)

        return cls(Database.create(Path(path).expanduser().resolve(), fill))

    @classmethod
    def open(cls, path: PathLike) -> Self:
        """Open an existing index. A foreign, damaged or newer file is refused and left as it is."""
        return cls(Database.open(Path(path).expanduser().resolve()))

    @property
    def path(self) -> Path:
        """The index file."""
        return self._store.db.path

    def close(self) -> None:
        """Let go of the file. All work has been saved already."""
        self._store.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self._store.images.count()

    @contextmanager
    def _writing(self) -> Iterator[Store]:
        with self._store.db.writer():
            self._store.folders.settle()
            try:
                yield self._store
            finally:
                self._store.folders.forget()

    def add(
        self, paths: Paths, *, labels: PathLike | None = None, exclude: Sequence[str] = (), jobs: int | None = None
    ) -> Changes:
        """Index files, and folders with all beneath them. Work is saved as it goes, so a repeated call resumes.

        `labels` is "auto", "folders", "corel", "voc", "none" or a CSV file. None means as last time, or "auto".
        `exclude` takes patterns such as "*.png", which are remembered for the folder; "" forgets the earlier ones.
        """
        from cirec_cli.images.label_rules import parse_rule
        from cirec_cli.indexing.adding import Intake
        from cirec_cli.indexing.scanning import Scan

        found = finding.existing(_listed(paths))
        rule = None if labels is None else parse_rule(labels)
        with self._writing() as store, Workers(jobs) as workers:
            stored.require_same(store.models.default(), stored.resolve(store, None))
            scan = Scan(store)
            scan.paths(found, rule, [exclude] if isinstance(exclude, str) else exclude)
            Intake(store, scan, workers).run()
        return scan.changes

    def train(
        self, method: MethodLike | None = None, *, default: bool = False, seed: int = 0, jobs: int | None = None
    ) -> None:
        """Relearn a method from the indexed images, and replace its signatures in one step.

        With `default`, it becomes the index's default method.
        """
        check_seed(seed)
        with self._writing() as store, Workers(jobs) as workers:
            training.train(store, stored.resolve(store, method), seed, workers, default=default)

    def search(self, image: ImageLike, top: int = 10, *, method: MethodLike | None = None) -> list[searching.Hit]:
        """The indexed images most like `image`: a path, a PIL image or an RGB array. The file itself is left out."""
        return searching.search(self._views.get(method), image, top)

    def classify(
        self, paths: Paths, classifier: str = "svm", *, method: MethodLike | None = None, jobs: int | None = None
    ) -> "list[Prediction]":
        """Label image files, and all in folders, from the labelled images. An indexed file does not vote for itself.

        `classifier` is a name with optional parameters: "svm", "svm:kernel=linear", "knn", "knn:k=3".
        """
        from cirec_cli.search.classifying import classify

        found, chosen = finding.existing(_listed(paths)), registry().create(Classifier, classifier, "The classifier")
        with Workers(jobs) as workers:
            return classify(self._views.get(method), found, chosen, workers)

    def inspect(self, image: ImageLike, *, method: MethodLike | None = None) -> "list[ChannelView]":
        """For each channel of the method: the image's regions, their words, and its part of the signature."""
        from cirec_cli.signatures.inspection import inspect

        return inspect(self._views.get(method).model, load(image).pixels)

    def experiments(self, *, seed: int = 0, jobs: int | None = None) -> "Experiments":
        """The experiments on this index's labelled images: `index.experiments().precision("grid")`."""
        from cirec_cli.experiments.api import Experiments

        return Experiments(self._store, seed, jobs)

    def runs(self) -> "list[Result]":
        """Every experiment that has been run on this index."""
        return [self.run(number) for number in self._store.runs.numbers()]

    def run(self, number: int) -> "Result":
        """One earlier experiment."""
        from cirec_cli.experiments.api import stored_run

        return stored_run(self._store, number)

    def compare(self, first: int, second: int) -> "list[Difference]":
        """The measurements that two runs have in common, in pairs."""
        from cirec_cli.experiments.api import compare

        return compare(self.run(first), self.run(second))

    def write_page(self, result: "Result", path: PathLike) -> None:
        """Write a result as a self-contained HTML page."""
        from cirec_cli.reports import experiment_page

        experiment_page.write(result, path, self.info().folders)

    def info(self) -> overview.Info:
        """Counts of images, labels and signatures."""
        return overview.info(self._store)

    def skipped(self) -> list[ImageError]:
        """The files that could not be read when they were last tried, each with its `path` and `reason`."""
        return self._store.omissions.skipped()


def _listed(paths: Paths) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)
