"""What is recorded of a plugin, so that the results of different code are never mixed.

An author edits a plugin far more often than its version, so the hash of its source is recorded too. CIREC's own plugins
go by their versions alone, and an upgrade leaves their signatures valid.
"""

import hashlib
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from cirec_cli.plugin.contract import blaming
from cirec_cli.plugin.kinds import Plugin

_OWN_MODULES = "cirec_cli.", "cirec_plugins."
_CODE = "code of the "


def versions_of(*plugins: Plugin) -> dict[str, str]:
    """Each plugin's version, and the hash of its source unless it is built in or has opted out."""
    versions = {}
    for plugin in plugins:
        versions[key := f"{plugin.kind} {plugin.name}"] = plugin.version
        if plugin.watch_source and not type(plugin).__module__.startswith(_OWN_MODULES):
            modules = frozenset(base.__module__ for base in type(plugin).__mro__ if issubclass(base, Plugin))
            with blaming(plugin):
                versions[_CODE + key] = _source_hash(modules)
    return versions


def changed_versions(before: Mapping[str, str], now: Mapping[str, str]) -> str:
    """The differences in words; empty if there are none. What was not recorded `before` is taken to be the same."""
    return "; ".join(
        f"the {key} has been edited" if key.startswith(_CODE) else f"the {key} is version {now.get(key)}, not {version}"
        for key, version in before.items()
        if now.get(key) != version
    )


def unrecorded_code(before: Mapping[str, str], now: Mapping[str, str]) -> str:
    """In words, the plugins that may have been edited unnoticed since `before`; empty if there are none."""
    return "; ".join(f"the {key} was not recorded" for key in now if key.startswith(_CODE) and key not in before)


@cache  # a process keeps running the code that it has loaded, whatever becomes of the files
def _source_hash(modules: frozenset[str]) -> str:
    """The same wherever the files lie, and whatever their line ends."""
    files = {file for module in modules if not module.startswith(_OWN_MODULES) for file in _source_files(module)}
    digests = sorted(hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).digest() for file in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:12]


def _source_files(name: str) -> list[Path]:
    """The module's file, and the Python files of any package that it lies in, which it may import on use."""
    module = sys.modules.get(name)
    if not (module and (file := getattr(module, "__file__", None))):
        return []
    folder = Path(file).parent
    beside = folder.rglob("*.py") if module.__package__ else ()
    # Editors and notebooks keep their lock files and backups under names that cannot be imported.
    importable = [path for path in beside if all(map(str.isidentifier, path.relative_to(folder).with_suffix("").parts))]
    return [path for path in [Path(file), *importable] if path.is_file()]
