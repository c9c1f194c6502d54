"""Choosing the method for a search in words."""

import math
import shlex

from cirec_cli.errors import CirecError, MethodError
from cirec_cli.models import catalogue
from cirec_cli.progress import counted
from cirec_cli.signatures import method_files
from cirec_cli.signatures.method import Method
from cirec_cli.signatures.method_files import MethodLike, Named
from cirec_cli.store import Store
from cirec_cli.threads import cores


def resolve(store: Store, spec: MethodLike | None) -> Named:
    """The method named, or else one that the index holds, the default first. Only a named one is downloaded."""
    if spec is not None:
        return require(catalogue.resolve(store, spec))
    records = sorted(store.models.all(), key=lambda record: record.name != store.models.default_name())
    for record in records:
        try:
            if (method := catalogue.method_of(record)).embeds_text:
                return Named(record.name, method, record.name)
        except CirecError:  # a plugin that is no longer installed
            continue
    raise none_held("This index", ["cirec", "train", "--db", str(store.db.path)], store.images.count())


def require(named: Named) -> Named:
    if not named.method.embeds_text:
        choices = ", ".join(each.name for each in installed()) or "none"
        raise MethodError(f"The method {named.name!r} does not understand words. Installed ones that do: {choices}.")
    return named


def installed() -> list[Named]:
    methods = method_files.installed().items()
    return [Named(name, method, name) for name, method in methods if isinstance(method, Method) and method.embeds_text]


def none_held(holder: str, command: list[str] | None, images: int) -> CirecError:
    """One message with all that is needed to decide. Without a `command`, the user's own needs only the method."""
    named = min(installed(), key=lambda each: each.method.cost is None, default=None)
    if named is None:
        return MethodError("No installed method understands words.")
    message = f"{holder} has no method that understands words. "
    if cost := named.method.cost:
        minutes = counted(math.ceil(max(images, 1) * cost.seconds / cores() / 60), "minute")
        message += f"The method {named.name} does: it downloads {cost.megabytes:,} MB once, and takes about {minutes} "
        message += f"for {counted(images, 'image')}. " if images else "to start. "
    how = f"Run: {shlex.join(command)}" if command else "Run the same command with"
    return MethodError(f"{message}{how} --method {named.name}")
