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


class UnusableError(StoreError):
    """The file is damaged, is not an index, or has a newer format."""


def summary(error: BaseException) -> str:
    """Someone else's exception as one line."""
    return " ".join(f"{type(error).__name__}: {error}".split()).rstrip(":")


def summary_within(module: str, error: BaseException) -> str:
    """As `summary`, with the last line of that module that the exception came through."""
    import traceback

    steps = [step for step in traceback.walk_tb(error.__traceback__) if step[0].f_globals.get("__name__") == module]
    return summary(error) + "".join(f" ({frame.f_code.co_filename}, line {line})" for frame, line in steps[-1:])
