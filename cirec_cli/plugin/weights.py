"""A network's weights: where they are on this machine, their hash, and the one download that CIREC ever makes."""

import contextlib
import hashlib
import os
import shlex
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from cirec_cli.errors import CirecError, PluginError
from cirec_cli.files import cache_folder, open_regular


class HubModel(NamedTuple):
    """Some files of a model on huggingface.co, kept in that site's usual cache. `revision` is a commit's hash."""

    name: str
    files: tuple[str, ...]
    revision: str | None = None

    def cached(self) -> Path | None:
        """The folder that holds the files, if they have been downloaded. This never uses the network."""
        from huggingface_hub import errors, try_to_load_from_cache

        try:
            paths = [try_to_load_from_cache(self.name, file, revision=self.revision) for file in self.files]
        except errors.HFValidationError as error:
            raise PluginError(f"The model {self.name!r} is neither a folder nor a name such as owner/model.") from error
        return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None

    def folder(self, descriptor: str) -> Path:
        """As `cached`, or else an error that says how to download the files for this descriptor."""
        found = self.cached()
        if found is None:
            raise PluginError(
                f"The model {self.name!r} is not on this machine, and an index alone never starts a download. "
                f"To download it, run: cirec describe IMAGE --descriptor {shlex.quote(descriptor)}"
            )
        return found

    def download(self, again: bool = False) -> None:
        """With a progress bar. A file appears in the cache only when it is whole, and two commands take turns."""
        if self.cached() and not again:
            return
        import huggingface_hub as hub

        settings = hub.logging.get_verbosity(), hub.constants.HF_HUB_DISABLE_TELEMETRY
        hub.logging.set_verbosity_error()  # it would log every retry
        hub.constants.HF_HUB_DISABLE_TELEMETRY = True
        try:
            for file in self.files:
                hub.hf_hub_download(self.name, file, revision=self.revision, force_download=again)
        except Exception as error:  # of the hub, the HTTP library or the disk
            cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
            raise PluginError(
                f"Cannot download the model {self.name!r} from huggingface.co ({cause}). Check the name, the "
                "connection and the free space, or set the descriptor's model to a folder that holds it."
            ) from error
        finally:
            hub.logging.set_verbosity(settings[0])
            hub.constants.HF_HUB_DISABLE_TELEMETRY = settings[1]


def hash_files(paths: Iterable[Path]) -> str:
    """A short hash of these files' contents. Each file's is kept in the user's cache for as long as it is unchanged."""
    return hashlib.sha256("".join(map(_sha256, paths)).encode()).hexdigest()[:16]


def _sha256(path: Path) -> str:
    try:
        status = path.stat()
        return _remembered(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError as error:
        raise PluginError(f"Cannot read the model's file {path}: {error.strerror or error}.") from error


@lru_cache(maxsize=256)
def _remembered(path: Path, *status: int) -> str:
    """Without a cache that can be written, the file is only read more often."""
    name = hashlib.sha256(os.fsencode(f"{path} {status}")).hexdigest()[:32]
    with contextlib.suppress(OSError, CirecError):
        if len(known := (cache_folder("hashes") / name).read_text("ascii", "ignore")) == 64:
            return known
    with open_regular(path) as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with contextlib.suppress(OSError, CirecError):
        (cache_folder("hashes") / name).write_text(digest)
    return digest
