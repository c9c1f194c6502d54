"""The failures that CIREC explains. Each message gives the cause and the way out."""


class CirecError(Exception):
    """The base of every expected failure. The command line prints it and exits with status 1."""


class ImageError(CirecError):
    """An image cannot be read. `unreachable` says that its bytes could not even be had."""

    def __init__(self, path: str, reason: str, unreachable: bool = False) -> None:
        super().__init__(path, reason, unreachable)
        self.path, self.reason, self.unreachable = path, reason, unreachable

    def __str__(self) -> str:
        return f"Cannot read {self.path}: {self.reason}."


class MethodError(CirecError):
    """A method is unknown, is wrongly written, or no longer matches the signatures stored for it."""


class PluginError(CirecError):
    """A plugin is missing, or broke its contract."""


class StoreError(CirecError):
    """The index file cannot be opened, read or written."""


class NotWritableError(StoreError):
    """The index is read-only, or another command is writing to it."""


def summary(error: BaseException) -> str:
    """Someone else's exception as one line."""
    return " ".join(f"{type(error).__name__}: {error}".split()).rstrip(":")
