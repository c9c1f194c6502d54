"""A lock among processes, which the system drops if its holder dies."""

import contextlib
import os
from collections.abc import Iterator


@contextlib.contextmanager
def locked(path: str, seconds: float = -1) -> Iterator[None]:
    """Waits for ever by default, or else raises `TimeoutError`. The file is there only while the lock is held."""
    import filelock

    with filelock.FileLock(path, timeout=seconds):
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # filelock notices a lock file that was deleted while it waited
                os.unlink(path)
