"""Finding and reading method files."""

import io
import os
import re
from pathlib import Path
from typing import NamedTuple

from cirec_cli.errors import CirecError, MethodError
from cirec_cli.files import open_regular
from cirec_cli.plugin.contract import blaming
from cirec_cli.plugin.kinds import Descriptor
from cirec_cli.plugin.registry import registry
from cirec_cli.plugin.settings import paths_start_at
from cirec_cli.signatures.method import Method

DEFAULT_METHOD = "fusion"
_MAX_BYTES = 1 << 20
# tomllib takes memory by the square of the number of parts in a dotted key.
_LONG_KEY = r"""(\.[ \t]*([\w-]+|"(\\.|[^"\\\n])*"|'[^'\n]*')[ \t]*){100}"""

MethodLike = str | os.PathLike[str]
"""A method's name, or the path of a method file."""


class Named(NamedTuple):
    """A method under its name. `spec` is what to type after `--method` to get it."""

    name: str
    method: Method
    spec: str


def find(spec: MethodLike) -> Named | None:
    """An installed method by its name, or a method file by its path. None for a name that is not installed."""
    text = os.fspath(spec)
    installed = registry().methods.get(text) or registry().methods.get(text.lower())
    if isinstance(spec, str) and installed:
        return Named(installed.stem, read(installed), installed.stem)
    path = Path(os.path.expanduser(text))
    if path.suffix.lower() == ".toml" or os.sep in text or not isinstance(spec, str):
        return Named(os.fsencode(path.stem).decode(errors="replace"), read(path), text)
    return None


def unknown(spec: MethodLike, others: list[str]) -> MethodError:
    choices = registry().choices({**registry().methods, **dict.fromkeys(others)})
    return MethodError(f"There is no method {os.fspath(spec)!r}. Give a name or a .toml file. {choices}")


def read(path: Path) -> Method:
    import tomllib

    try:
        with io.TextIOWrapper(open_regular(path), "utf-8-sig") as file:
            text = file.read(_MAX_BYTES + 1)
        if len(text) > _MAX_BYTES:
            raise MethodError(f"{path} is over 1 MB, which is too large for a method file.")
        if re.search(_LONG_KEY, text):
            raise MethodError(f"{path} is nested too deeply.")
        table = tomllib.loads(text)
    except OSError as error:
        raise MethodError(f"Cannot read the method file {path}: {error.strerror or error}.") from error
    except UnicodeDecodeError as error:
        raise MethodError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise MethodError(f"{path} is not valid TOML: {error}.") from error
    except (RecursionError, ValueError) as error:
        raise MethodError(f"{path} is nested too deeply, or has a number that is too large.") from error
    earlier = paths_start_at.set(path.parent)
    try:
        method = Method.parse(table, str(path))
    finally:
        paths_start_at.reset(earlier)
    _check_shapes(method, path)
    return method


def _check_shapes(method: Method, path: Path) -> None:
    for number, channel in enumerate(method.channels, 1):
        if channel.partitioner.makes_masks and not channel.descriptor.handles_masks:
            descriptors = registry().plugins[Descriptor.kind].items()
            able = sorted(name for name, each in descriptors if issubclass(each, Descriptor) and each.handles_masks)
            raise MethodError(
                f"{path}, channel {number}: the descriptor {channel.descriptor.name!r} handles only boxes, and the "
                f"partitioner {channel.partitioner.name!r} makes regions of any shape. "
                f"Choose another partitioner, or one of these descriptors: {', '.join(able)}."
            )


def installed() -> dict[str, Method | CirecError]:
    """Every installed method, or what is wrong with it."""
    methods: dict[str, Method | CirecError] = {}
    for name, path in sorted(registry().methods.items()):
        try:
            methods[name] = read(path)
        except CirecError as error:
            methods[name] = error
    return methods


def fetch(method: Method) -> None:
    """Let descriptors download what they need. Only for a method that the user chose, not one read from an index."""
    for descriptor in dict.fromkeys(channel.descriptor for channel in method.channels):
        with blaming(descriptor):
            descriptor.fetch()
