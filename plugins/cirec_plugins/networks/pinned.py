"""Networks at a fixed revision of their maker's weights, whose graphs are built once and kept in the user's cache."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cirec_cli.plugin import HubModel, PluginError, cache_folder, hash_files


class Pinned(NamedTuple):
    """`hash` is that of the hub's files. `build(source, target)` makes the graphs, as `recipe` names them.

    Each method takes the user's own `folder` of weights, or None for the hub's.
    """

    descriptor: str
    hub: HubModel
    hash: str
    recipe: str
    build: Callable[[Path, Path], None]

    def weights_hash(self, folder: Path | None) -> str:
        return hash_files(folder / name for name in self.hub.files) if folder else self.hash

    def fetch(self, folder: Path | None) -> None:
        if not (folder or self._target(None).is_dir()):
            self.hub.download()
            if self.weights_hash(self.hub.cached()) != self.hash:
                self.hub.download(again=True)
        self.graphs(folder)

    def graphs(self, folder: Path | None) -> Path:
        """The folder of graphs, built if need be. This never uses the network."""
        target = self._target(folder)
        if not target.is_dir():
            import filelock

            source = folder or self.hub.folder(self.descriptor)
            if self.weights_hash(source) != self.weights_hash(folder):
                raise PluginError(f"The files in {source} are not those that {self.hub.name} published. Delete them.")
            with filelock.FileLock(f"{target}.lock"):
                if not target.is_dir():
                    self._build(source, target)
        return target

    def _target(self, folder: Path | None) -> Path:
        return cache_folder("networks") / f"{self.descriptor}-{self.recipe}-{self.weights_hash(folder)}"

    def _build(self, source: Path, target: Path) -> None:
        """The folder gets its name only when all of it is on the disk."""
        draft = target.with_name(f"{target.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        try:
            draft.mkdir()
            self.build(source, draft)
            for path in draft.iterdir():
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            draft.rename(target)
        except OSError as error:
            raise PluginError(f"Cannot write the network to {target.parent}: {error.strerror or error}.") from error
        except Exception as error:  # of safetensors, or of NumPy for weights of other shapes
            raise PluginError(f"{source} does not hold a network like {self.hub.name}: {error}") from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)
