"""The Python API's main class. Each method hands its job to the package that does it."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cirec_cli.collection import review
from cirec_cli.collection.changes import Changes
from cirec_cli.collection.selection import ids_at
from cirec_cli.errors import CirecError, ImageError, NotWritableError
from cirec_cli.files import PathLike, existing
from cirec_cli.images.loader import ImageLike, load
from cirec_cli.images.sources import check_seed
from cirec_cli.iterables import listed
from cirec_cli.models import catalogue
from cirec_cli.plugin.kinds import Classifier
from cirec_cli.plugin.registry import registry
from cirec_cli.progress import counted, log
from cirec_cli.search import queries
from cirec_cli.search.snapshot import Snapshot, Snapshots
from cirec_cli.signatures.method_files import MethodLike, Named
from cirec_cli.store import Store
from cirec_cli.store.database import WRITER_SECONDS, Database
from cirec_cli.vectors import Array
from cirec_cli.workers.pool import Workers

if TYPE_CHECKING:  # the modules behind other calls are imported on use, since a search should start quickly
    from cirec_cli.analysis.audit import Suspect
    from cirec_cli.analysis.classification import Prediction
    from cirec_cli.analysis.clusters import Member
    from cirec_cli.analysis.overview import Entry, Info, Revision
    from cirec_cli.copies.duplicates import Duplicate
    from cirec_cli.copies.matches import Match
    from cirec_cli.experiments.api import Experiments
    from cirec_cli.experiments.results import Result
    from cirec_cli.experiments.statistics import Difference
    from cirec_cli.reports.export import Signatures
    from cirec_cli.reports.galleries import Results
    from cirec_cli.signatures.inspection import ChannelView
    from cirec_cli.store.integrity import Finding

Paths = PathLike | Iterable[PathLike]
Images = PathLike | queries.Indexed | Iterable[PathLike | queries.Indexed]
Names = str | Iterable[str]


class Index:
    """One index file. Get one from `Index.create` or `Index.open`. Threads may share it.

    Wherever a `method` is taken, it is a name or the path of a method file, and None means the index's default.
    `jobs` is the number of worker processes, by default one for each core; `scheduler` is the address of a Dask
    cluster to use instead. Expected failures raise `CirecError`.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._snapshots = store, Snapshots(store)
        self._preparing = threading.Lock()

    @classmethod
    def create(cls, path: PathLike, method: MethodLike | None = None) -> Self:
        """Make a new, empty index. An existing file is never overwritten."""
        return cls(catalogue.create(Path(path).expanduser().resolve(), catalogue.choose(method)))

    @classmethod
    def open(cls, path: PathLike, *, read_only: bool = False, wait: float = WRITER_SECONDS) -> Self:
        """Open an existing index. A foreign, damaged or newer file is refused and left as it is.

        With `read_only`, no call writes to the file. `wait` is how many seconds a write waits for another writer.
        """
        return cls(Store(Database.open(Path(path).expanduser().resolve(), read_only, wait)))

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

    def add(
        self,
        paths: Paths,
        *,
        labels: PathLike | None = None,
        exclude: Names = (),
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> Changes:
        """Index files, and folders with all beneath them. Work is saved as it goes, so a repeated call resumes.

        `labels` is "auto", "folders", "corel", "voc", "none" or a CSV file. None means as last time, or "auto".
        `exclude` takes patterns such as "*.png", which are remembered for the folder; "" forgets the earlier ones.
        """
        from cirec_cli.collection import label_rules, scan, update
        from cirec_cli.copies import point_store

        found, rule = existing(listed(paths)), None if labels is None else label_rules.parse_rule(labels)
        with Workers(jobs, scheduler) as workers, self._store.writing():
            survey = scan.scan_paths(self._store, found, rule, listed(exclude))
            changes = update.update(self._store, survey, workers, None)
            point_store.keep_in_step(self._store, workers)
        return changes

    def sync(self, *, prune: bool = False, jobs: int | None = None, scheduler: str | None = None) -> Changes:
        """Pick up new, changed, moved and deleted files under all that was added. Missing ones are marked away.

        `prune` deletes those, except any that may only be on an unplugged disk.
        """
        from cirec_cli.collection import scan, update
        from cirec_cli.collection.prune import prune as delete_gone
        from cirec_cli.copies import point_store

        with Workers(jobs, scheduler) as workers, self._store.writing():
            survey = scan.scan_everything(self._store)
            changes = update.update(self._store, survey, workers, delete_gone if prune else None)
            point_store.keep_in_step(self._store, workers)
        return changes

    def remove(self, paths: Paths) -> int:
        """Take images, or all beneath folders, out of the index until added by name again. Returns how many."""
        from cirec_cli.collection import curation

        with self._store.writing():
            return curation.remove(self._store, listed(paths))

    def label(self, paths: Images, labels: Names | None = None, *, add: Names = (), drop: Names = ()) -> int:
        """Set labels by hand: replace them with `labels`, `add` some, or `drop` some. Returns the number of images."""
        from cirec_cli.collection import curation

        with self._store.writing():
            replacement = None if labels is None else listed(labels)
            return curation.label(self._store, self._ids(paths), replacement, listed(add), listed(drop))

    def unlabel(self, paths: Images) -> int:
        """Forget labels that were set by hand, so that the next `add` labels these images. Returns how many."""
        from cirec_cli.collection import curation

        with self._store.writing():
            return curation.unlabel(self._store, self._ids(paths))

    def set_keeper(self, images: Images, *, instead_of: Images = ()) -> None:
        """Have `duplicates` keep these files, whichever copy it thinks the original, and no longer `instead_of`."""
        with self._store.writing():
            review.set_keeper(self._store, self._ids(images), self._ids(instead_of))

    def mark_distinct(self, images: Images, *, others: Images = ()) -> None:
        """Tell `duplicates` that these images are duplicates neither of one another nor of the `others`."""
        with self._store.writing():
            review.mark_distinct(self._store, self._ids(images), self._ids(others))

    def reject(self, images: Images, label: str | None) -> None:
        """Stop `classify` and `audit` suggesting a label for these images; with None, stop calling them outliers."""
        with self._store.writing():
            review.reject(self._store, self._ids(images), label)

    def forget_decisions(self, images: Images) -> None:
        """Take back `set_keeper`, `mark_distinct` and `reject` for these images."""
        with self._store.writing():
            review.forget(self._store, self._ids(images))

    def annotations(self, images: Images) -> dict[int, review.Annotation]:
        """The labels and decisions that these images have now, by id. Give them to `restore` to undo later changes."""
        return review.annotations(self._store, self._ids(images))

    def restore(self, annotations: Mapping[int, review.Annotation]) -> int:
        """Put back what `annotations` returned. Returns the number of images."""
        with self._store.writing():
            return review.restore(self._store, annotations)

    def _ids(self, images: Images) -> list[int]:
        given = listed(images)
        paths = [each for each in given if not isinstance(each, queries.Indexed)]
        by_id = self._store.images.existing([each.id for each in given if isinstance(each, queries.Indexed)])
        return sorted({*by_id, *(ids_at(self._store, paths) if paths else ())})

    def train(
        self,
        method: MethodLike | None = None,
        *,
        default: bool = False,
        seed: int = 0,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        """Relearn a method from the indexed images, and replace its signatures in one step.

        With `default`, it becomes the index's default method.
        """
        from cirec_cli.copies import point_store
        from cirec_cli.models import lifecycle

        check_seed(seed)
        with Workers(jobs, scheduler) as workers, self._store.writing():
            point_store.drop_if_damaged(self._store)
            named = catalogue.resolve(self._store, method)
            outcome = lifecycle.learn(self._store, named, seed, workers, lifecycle.Arrivals(), default=default)
        if outcome.obstacle:
            raise CirecError(outcome.obstacle)
        self._warn_of_unsigned(named.name)

    def prepare(self, method: MethodLike, *, jobs: int | None = None, scheduler: str | None = None) -> None:
        """Compute whatever the index lacks of another method's signatures, so that later calls with it only read.

        A call that is given a `method` takes this step by itself, if there is anything to compute.
        """
        self._prepare(catalogue.resolve(self._store, method), jobs, scheduler)

    def _prepare(self, named: Named, jobs: int | None, scheduler: str | None = None) -> None:
        from cirec_cli.models import on_demand

        if self._store.images.any():
            with Workers(jobs, scheduler) as workers, self._store.writing():
                on_demand.catch_up(self._store, named, workers)

    def _resolve(self, method: MethodLike | None, for_words: bool = False) -> Named | None:
        if for_words:
            from cirec_cli.models import words

            return words.resolve(self._store, method)
        return None if method is None else catalogue.resolve(self._store, method)

    def _snapshot(self, named: Named | None, jobs: int | None = None) -> Snapshot:
        """The one place that decides to write before it reads: for a method that is behind, and never the default."""
        store = self._store
        if named is None:
            return self._snapshots.get(None)
        from cirec_cli.models import on_demand

        if record := store.models.active(named.name):
            catalogue.require_same(record, named)
        if named.name != store.models.default_name():
            try:
                if on_demand.is_behind(store, named.name):
                    with self._preparing:  # another thread may be doing this very work
                        if on_demand.is_behind(store, named.name):
                            self._prepare(named, jobs)
            except NotWritableError:
                if not (record and record.learned_from):
                    raise
            self._warn_of_unsigned(named.name)
        return self._snapshots.get(named.name)

    def _warn_of_unsigned(self, name: str) -> None:
        record = self._store.models.active(name)
        if record and (missing := len(self) - self._store.signatures.count(record.id)):
            log.warning("Left out: %s without a signature for the method %s.", counted(missing, "image"), name)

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

        found, snapshot = existing(listed(paths)), self._snapshot(self._resolve(method), jobs)
        among = queries.allowed(self._store, listed(labels), within)
        with Workers(jobs) as workers:
            return search_each(self._store, snapshot, found, top, among, workers)

    def signatures(self, method: MethodLike | None = None) -> "Signatures":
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

    def match(
        self, paths: Paths, *, within: PathLike | None = None, missing: bool = False, jobs: int | None = None
    ) -> "list[Match]":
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
    ) -> "list[Duplicate]":
        """The files that have copies, group by group, confirmed on their pixels. `exact` means the same bytes only.

        Only the files `within` a folder are compared, and only groups with a file at or beneath `paths` are returned.
        `edits` also groups images that share pixels but were changed. No file in the folders `keep` is spare.
        """
        from cirec_cli.copies.duplicates import duplicates

        if exact and edits:
            raise CirecError("Exact copies have no edits. Ask for one or the other.")
        kept, pairs = existing(listed(keep)), None
        if edits:
            from cirec_cli.copies.matches import edit_pairs

            pairs = edit_pairs
        with Workers(jobs) as workers:
            return duplicates(
                self._store, workers, exact, paths=listed(paths), within=within, keep=kept, edit_pairs=pairs
            )

    def classify(
        self,
        paths: Paths,
        classifier: str = "svm",
        *,
        categories: Names = (),
        always: bool = False,
        method: MethodLike | None = None,
        jobs: int | None = None,
    ) -> "list[Prediction]":
        """Label image files, and all in folders, from the labelled images. An indexed file does not vote for itself.

        `classifier` is a name with optional parameters: "svm", "svm:kernel=linear", "knn", "knn:k=3". With
        `categories`, each image gets the one of those words that fits it best, and no labelled image is needed.
        Otherwise an image like none of the categories gets the label None, unless `always` is set.
        """
        from cirec_cli.analysis.classification import classify, classify_by_words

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
    ) -> "list[Member]":
        """The images in `count` groups, or in as many as fit best: the largest first, and each from its centre out.

        Labels play no part. Images that are away, or not `within` a folder, are left out.
        """
        from cirec_cli.analysis.clusters import cluster
        from cirec_cli.analysis.embedding import embed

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
    ) -> "list[Suspect]":
        """The images that may be mislabelled, and then the outliers; the surest of each first.

        There are at most `top` of each: by default a tenth of the images, and at least 100. Images that are away, or
        not `within` a folder, are left out.
        """
        from cirec_cli.analysis.audit import audit
        from cirec_cli.analysis.embedding import embed

        if top is not None and top < 1:
            raise CirecError(f"top must be 1 or more, not {top}.")
        snapshot, store = self._snapshot(self._resolve(method), jobs), self._store
        return audit(store, embed(store, snapshot, queries.allowed(store, (), within)), top)

    def inspect(self, image: ImageLike, *, method: MethodLike | None = None) -> "list[ChannelView]":
        """For each channel of the method: the image's regions, their words, and its part of the signature.

        It never writes. A method that the index lacks learns in memory, from a few of the indexed images.
        """
        from cirec_cli.models import preview
        from cirec_cli.signatures.inspection import inspect

        named, pixels = self._resolve(method), load(image).pixels
        return inspect(preview.model_for(self._store, named) if named else self._snapshot(None).model, pixels)

    def experiments(
        self,
        *,
        seed: int = 0,
        seeds: int = 1,
        rerank: bool = True,
        learn_from: PathLike | None = None,
        train_per_class: int | None = None,
        jobs: int | None = None,
    ) -> "Experiments":
        """The experiments on this index's labelled images: `index.experiments().precision("grid")`.

        Each runs for so many `seeds`, from `seed` on. Without `rerank`, every method ranks by its plain distance.
        Codebooks and projections learn from the folder `learn_from`, if given. Classifiers train on repeated draws of
        `train_per_class` images, if given.
        """
        from cirec_cli.experiments.api import Experiments

        return Experiments(self._store, range(seed, seed + seeds), jobs, rerank, learn_from, train_per_class)

    def runs(self) -> "list[Result]":
        """Every experiment that has been run on this index."""
        return [self.run(number) for number in self._store.runs.numbers()]

    def run(self, number: int) -> "Result":
        """One earlier experiment."""
        from cirec_cli.experiments.api import stored_run

        return stored_run(self._store, number)

    def compare(self, first: "int | Result", second: "int | Result | None" = None) -> "list[Difference]":
        """The measurements that two runs, or their results, have in common, in pairs; or those of one run's methods."""
        from cirec_cli.experiments import statistics
        from cirec_cli.experiments.results import Result

        runs = [
            each if isinstance(each, Result) else self.run(int(each)) for each in (first, second) if each is not None
        ]
        return statistics.between_methods(*runs) if second is None else statistics.between_runs(*runs)

    def write_page(self, result: "Result | Results", path: PathLike, examples: Sequence[ImageLike] = ()) -> None:
        """Write an experiment, or the images that a call such as `search` or `cluster` returned, as one page."""
        from cirec_cli.analysis import overview

        roots = overview.folders(self._store)
        if isinstance(result, Sequence):
            from cirec_cli.reports import galleries

            galleries.write_page(result, examples, path, roots)
        else:
            from cirec_cli.reports import experiment_page

            experiment_page.write(result, path, roots)

    def write_plot(self, result: "Result", path: PathLike) -> None:
        """Draw an experiment's main figure, as a .pdf, .svg or .png file."""
        from cirec_cli.reports.experiment_plots import write_plot

        write_plot(result, path)

    def export(self, path: PathLike, *, method: MethodLike | None = None) -> int:
        """Write the signatures with their paths and labels, as .npz or .csv. Returns how many."""
        from cirec_cli.reports import export

        export.kind_of(path)
        snapshot = self._snapshot(self._resolve(method))
        return export.export(self._store, snapshot.gallery, snapshot.model.method.distance, path)

    def check(self) -> "list[Finding]":
        """Read the whole index file, and report on each part of it."""
        from cirec_cli.store.integrity import check

        return check(self._store)

    def images(self, paths: Images | None = None) -> "list[Entry]":
        """The indexed images, or those at or beneath `paths`, in the order of their paths."""
        from cirec_cli.analysis import overview

        return overview.entries(self._store, None if paths is None else self._ids(paths))

    def ids(self, *, within: PathLike | None = None, label: str | None = None, unlabelled: bool = False) -> list[int]:
        """The ids of all images, or of those in a folder, with a label or without any. They follow the paths' order."""
        from cirec_cli.analysis import overview

        return overview.ids_in_order(self._store, within, label, unlabelled)

    def folders(self) -> dict[Path, int]:
        """Each folder that has images directly in it, and how many."""
        from cirec_cli.analysis import overview

        return overview.folder_sizes(self._store)

    def revision(self) -> "Revision":
        """Tells cheaply whether results that were kept still hold, even if another process writes."""
        from cirec_cli.analysis.overview import Revision

        return Revision(self._store.models.revisions(), self._store.db.changes())

    def info(self) -> "Info":
        """Counts of images, labels and signatures."""
        from cirec_cli.analysis import overview

        return overview.info(self._store)

    def skipped(self) -> list[ImageError]:
        """The files that could not be read when they were last tried, each with its `path` and `reason`."""
        return self._store.skips.all()
