"""Finds the installed plugins. A broken one is recorded and passed over, so that the rest still work."""

import importlib.metadata
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import pluggy

from cirec_cli.errors import MethodError, PluginError, summary_within
from cirec_cli.plugin import hooks
from cirec_cli.plugin.distance import Distance
from cirec_cli.plugin.encoding import Encoding
from cirec_cli.plugin.kinds import Classifier, Descriptor, Distortion, Partitioner, Plugin
from cirec_cli.plugin.settings import check_size

P = TypeVar("P", bound=Plugin)
KINDS: tuple[type[Plugin], ...] = (Descriptor, Partitioner, Encoding, Distance, Classifier, Distortion)


class Registry:
    def __init__(self) -> None:
        self.plugins: dict[str, dict[str, type[Plugin]]] = {base.kind: {} for base in KINDS}
        self.methods: dict[str, Path] = {}
        self.problems: list[str] = []
        self.reported = False
        self._manager = pluggy.PluginManager("cirec")
        self._manager.add_hookspecs(hooks)
        points = importlib.metadata.entry_points(group="cirec")
        # CIREC's own go first, so that installing a package never changes what a built-in name means.
        for point in sorted(points, key=lambda point: (not point.module.startswith("cirec_plugins."), point.value)):
            source = f"The plugin {point.name!r} ({point.value})"
            try:
                self._manager.register(module := point.load())
                if not self._manager.get_hookcallers(module):
                    raise TypeError("it has no function marked with @hookimpl")
                self._collect(source)
            except (Exception, SystemExit) as error:
                self.problems.append(
                    f"{source} failed to load: {summary_within(point.module, error)}. Fix or uninstall it."
                )
            for loaded in self._manager.get_plugins():  # one at a time, so that each answer has a known source
                self._manager.unregister(loaded)

    def _collect(self, source: str) -> None:
        manager = self._manager
        manager.check_pending()
        for base in KINDS:
            for offered in getattr(manager.hook, f"cirec_{base.kind}s")():
                for plugin in offered:
                    if not (isinstance(plugin, type) and issubclass(plugin, base)):
                        raise TypeError(f"cirec_{base.kind}s must return subclasses of {base.__name__}")
                    if not all(isinstance(getattr(plugin, key, None), str) for key in ("name", "version")):
                        raise TypeError(f"{plugin.__name__} needs a name and a version, both as text")
                    self._claim(self.plugins[base.kind], base.kind, plugin.name, plugin, source)
        for offered in manager.hook.cirec_methods():
            for path in map(Path, offered):
                self._claim(self.methods, "method", path.stem, path, source)

    def _claim(self, names: dict[str, Any], kind: str, name: str, value: object, source: str) -> None:
        if names.setdefault(name, value) is not value:
            self.problems.append(f"{source} offers the {kind} {name!r}, a name that is taken. Rename or uninstall it.")

    def choices(self, names: Mapping[str, object]) -> str:
        """The end of a message about an unknown name. A broken plugin may be the cause, so those are named too."""
        self.reported = True
        return " ".join([f"Valid choices: {', '.join(sorted(names))}.", *self.problems])

    def create(self, base: type[P], spec: object, where: str) -> P:
        """A plugin of the given kind, from its name or from a table with a `name` and parameters."""
        check_size(table := as_table(spec), where)
        name, known = table.pop("name", None), self.plugins[base.kind]
        if name is None:
            raise MethodError(f"{where} needs the name of its {base.kind}. {self.choices(known)}")
        plugin = known.get(str(name)) or known.get(str(name).lower())
        if plugin is None:
            raise PluginError(f"{where}: no {base.kind} named {name!r} is installed. {self.choices(known)}")
        return cast(P, plugin.from_table(table, f"{where} ({name})"))


def as_table(spec: object) -> dict[str, Any]:
    """A table stays one, and text of the form NAME or NAME:KEY=VALUE,KEY=VALUE becomes one."""
    if isinstance(spec, Mapping):
        return dict(spec)
    name, _, parameters = str(spec).partition(":")
    table: dict[str, Any] = {"name": name}
    for key, _, text in (pair.partition("=") for pair in parameters.split(",") if pair):
        try:
            table[key.strip()] = json.loads(text)
        except (ValueError, RecursionError):
            table[key.strip()] = text.strip()
    return table


@cache
def registry() -> Registry:
    return Registry()
