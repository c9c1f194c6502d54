"""The hooks that a plugin module may implement. Each is called once in a process, when plugins are first needed."""

from collections.abc import Iterable
from pathlib import Path

import pluggy

from cirec_cli.plugin.distance import Distance
from cirec_cli.plugin.encoding import Encoding
from cirec_cli.plugin.kinds import Classifier, Descriptor, Distortion, Partitioner

hookspec = pluggy.HookspecMarker("cirec")
hookimpl = pluggy.HookimplMarker("cirec")


@hookspec
def cirec_descriptors() -> Iterable[type[Descriptor]]:
    """Return the descriptor classes that the module offers."""
    return ()


@hookspec
def cirec_partitioners() -> Iterable[type[Partitioner]]:
    """Return the partitioner classes that the module offers."""
    return ()


@hookspec
def cirec_encodings() -> Iterable[type[Encoding]]:
    """Return the encoding classes that the module offers."""
    return ()


@hookspec
def cirec_distances() -> Iterable[type[Distance]]:
    """Return the distance classes that the module offers."""
    return ()


@hookspec
def cirec_classifiers() -> Iterable[type[Classifier]]:
    """Return the classifier classes that the module offers."""
    return ()


@hookspec
def cirec_distortions() -> Iterable[type[Distortion]]:
    """Return the distortion classes that the module offers."""
    return ()


@hookspec
def cirec_methods() -> Iterable[Path]:
    """Return method files. Users choose each by its file name, less `.toml`."""
    return ()
