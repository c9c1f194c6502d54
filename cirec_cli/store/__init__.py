"""The index file, and the only place with SQL."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cirec_cli.store.database import Database
from cirec_cli.store.decisions import Decisions
from cirec_cli.store.digests import Digests
from cirec_cli.store.folders import Folders
from cirec_cli.store.images import Images
from cirec_cli.store.labels import Labels
from cirec_cli.store.models import Models
from cirec_cli.store.removals import Removals
from cirec_cli.store.runs import Runs
from cirec_cli.store.signatures import Signatures
from cirec_cli.store.sketches import Sketches
from cirec_cli.store.skips import Skips


class Store:
    """One open index file, with an object for each group of tables."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.folders = Folders(db)
        self.images = Images(db, self.folders)
        self.labels = Labels(db)
        self.decisions = Decisions(db)
        self.removals = Removals(db, self.folders)
        self.skips = Skips(db, self.folders)
        self.digests = Digests(db)
        self.models = Models(db)
        self.signatures = Signatures(db)
        self.runs = Runs(db)
        self.sketches = Sketches(db)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the one writer, starting from where the folders are now."""
        with self.db.writer():
            self.folders.settle()
            yield

    def delete(self, ids: Sequence[int]) -> None:
        """Drop images with all that they have."""
        with self.db.transaction():
            self.signatures.delete(ids)
            self.images.delete(ids)
