"""The index file, and the only place with SQL."""

from cirec_cli.store.database import Database
from cirec_cli.store.folders import Folders
from cirec_cli.store.images import Images
from cirec_cli.store.labels import Labels
from cirec_cli.store.models import Models
from cirec_cli.store.omissions import Omissions
from cirec_cli.store.runs import Runs
from cirec_cli.store.signatures import Signatures
from cirec_cli.store.sketches import Sketches


class Store:
    """One open index file, with an object for each group of tables."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.folders = Folders(db)
        self.images = Images(db, self.folders)
        self.labels = Labels(db)
        self.omissions = Omissions(db, self.folders)
        self.models = Models(db)
        self.signatures = Signatures(db)
        self.runs = Runs(db)
        self.sketches = Sketches(db)
