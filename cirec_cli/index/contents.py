"""The calls that change or list which images and methods an index holds."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from cirec_cli.analysis import overview
from cirec_cli.analysis.overview import Entry, Info, Revision
from cirec_cli.collection import curation
from cirec_cli.errors import CirecError, ImageError
from cirec_cli.files import PathLike, existing
from cirec_cli.images.sources import check_seed
from cirec_cli.index.base import Base, Images, Names, Paths
from cirec_cli.iterables import listed
from cirec_cli.workers.pool import Workers

if TYPE_CHECKING:
    from cirec_cli.collection.changes import Changes
    from cirec_cli.signatures.method_files import MethodLike
    from cirec_cli.store.integrity import Finding


class Contents(Base):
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
        with Workers(jobs, scheduler) as workers:
            workers.warm_up("cirec_cli.models.signatures")  # while this process imports much the same
            from cirec_cli.collection import label_rules, scan, update
            from cirec_cli.copies import point_store

            found, rule = existing(listed(paths)), None if labels is None else label_rules.parse_rule(labels)
            with self._store.writing():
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
        with self._store.writing():
            return curation.remove(self._store, listed(paths))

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
        from cirec_cli.models import catalogue, lifecycle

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
        from cirec_cli.models import catalogue

        self._prepare(catalogue.resolve(self._store, method), jobs, scheduler)

    def images(self, paths: Images | None = None) -> list[Entry]:
        """The indexed images, or those at or beneath `paths`, in the order of their paths."""
        return overview.entries(self._store, None if paths is None else self._ids(paths))

    def ids(self, *, within: PathLike | None = None, label: str | None = None, unlabelled: bool = False) -> list[int]:
        """The ids of all images, or of those in a folder, with a label or without any, in their paths' order.

        A label from a folder such as "Unsorted" counts as none.
        """
        return overview.ids_in_order(self._store, within, label, unlabelled)

    def folders(self) -> dict[Path, int]:
        """Each folder that has images directly in it, and how many."""
        return overview.folder_sizes(self._store)

    def info(self) -> Info:
        """Counts of images, labels and signatures."""
        return overview.info(self._store)

    def skipped(self) -> list[ImageError]:
        """The files that could not be read when they were last tried, each with its `path` and `reason`."""
        return self._store.skips.all()

    def revision(self) -> Revision:
        """Tells cheaply whether results that were kept still hold, even if another process writes."""
        return Revision(self._store.models.revisions(), self._store.db.changes())

    def check(self) -> list[Finding]:
        """Read the whole index file, and report on each part of it."""
        from cirec_cli.store.integrity import check

        return check(self._store)
