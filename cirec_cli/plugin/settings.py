"""Typed, frozen settings that are read from, and written back to, the tables of a method file."""

import dataclasses
import os
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import MISSING, dataclass
from functools import cache
from pathlib import Path
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Self,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from cirec_cli.errors import MethodError

_MAX_DEPTH, _MAX_INTEGER = 16, 2**63  # TOML promises integers of 64 bits
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}

paths_start_at: ContextVar[Path] = ContextVar("paths_start_at", default=Path())
"""The folder from which a relative path among the settings leads: that of the method file being read."""


class Range(NamedTuple):
    """The values that a number may take, both ends included: `cells: Annotated[int, Range(1, 64)] = 16`."""

    low: float
    high: float


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(dataclasses.field,))
class Settings:
    """A subclass is a frozen dataclass whose annotated fields are keys in a method file.

    Its methods are written here once: having `dataclass` compile them for every plugin adds a tenth to a search.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _key: tuple[object, ...]

    def __init_subclass__(cls) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__
        dataclass(init=False, repr=False, eq=False, match_args=False)(cls)

    def __init__(self, **values: object) -> None:
        fields = dataclasses.fields(self)
        for field in fields:
            default = field.default if field.default_factory is MISSING else field.default_factory()
            vars(self)[field.name] = values.pop(field.name, default)
        if wrong := [*values, *(name for name, value in vars(self).items() if value is MISSING)]:
            raise TypeError(f"{type(self).__name__} has unknown or missing parameters: {', '.join(wrong)}")
        vars(self)["_key"] = type(self), *(getattr(self, field.name) for field in fields if field.compare)
        self.__post_init__()

    def __post_init__(self) -> None:
        """Raise `ValueError` here for values that do not go together."""

    def __setattr__(self, name: str, value: object) -> None:
        raise dataclasses.FrozenInstanceError(f"{type(self).__name__} is frozen, so {name!r} cannot be set")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.table()})"

    @classmethod
    def from_table(cls, table: object, where: str) -> Self:
        """Check `table` against the fields. `where` starts any message about it."""
        check_size(table, where)
        if not isinstance(table, Mapping):
            raise MethodError(f"{where} must be a table of keys and values, not {table!r}.")
        fields = {field.name: field for field in dataclasses.fields(cls)}
        for key in table:
            if key not in fields:
                raise MethodError(f"{where} has an unknown key {key!r}. Valid keys: {', '.join(fields) or 'none'}.")
        for key, field in fields.items():
            if key not in table and field.default is MISSING and field.default_factory is MISSING:
                raise MethodError(f"{where} needs the key {key!r}.")
        values = {key: cls._field_value(key, table[key], cls._hints()[key], where) for key in table}
        try:
            return cls(**values)
        except ValueError as error:
            raise MethodError(f"{where}: {error}") from error

    @classmethod
    def _field_value(cls, key: str, value: object, hint: Any, where: str) -> object:
        return _checked(value, hint, f"{where}: {key}")

    @classmethod
    @cache
    def _hints(cls) -> dict[str, Any]:
        return get_type_hints(cls, include_extras=True)

    @classmethod
    def defaults(cls) -> dict[str, object]:
        """Each key's default, or None where it has none."""
        return {f.name: None if f.default is MISSING else _plain(f.default) for f in dataclasses.fields(cls)}

    def table(self) -> dict[str, Any]:
        """Every setting, defaults included, in the form that `from_table` reads."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {key: _plain(value) for key, value in values.items() if value is not None}


def check_size(value: object, where: str, depth: int = 0) -> None:
    """Refuse what Python could not even quote in a message, or convert to a float."""
    if depth > _MAX_DEPTH:
        raise MethodError(f"{where} is nested too deeply.")
    if isinstance(value, int) and abs(value) > _MAX_INTEGER:
        raise MethodError(f"{where} has a number that is too large.")
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            check_size(item, where, depth + 1)


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    return value.table() if isinstance(value, Settings) else value


def _checked(value: Any, hint: Any, where: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        value = _checked(value, arguments[0], where)
        for limit in arguments[1:]:
            if isinstance(limit, Range) and not limit.low <= value <= limit.high:
                raise MethodError(f"{where} is {value!r}, but must be from {limit.low} to {limit.high}.")
        return value
    if origin is Literal:
        for choice in arguments:
            if str(choice).casefold() == str(value).casefold():
                return choice
        raise MethodError(f"{where} cannot be {value!r}. Valid choices: {', '.join(map(str, arguments))}.")
    if origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_checked(item, arguments[0], where) for item in items)
    if hint in (Path, Path | None):
        return Path(os.path.abspath(paths_start_at.get() / os.path.expanduser(_checked(value, str, where))))
    if hint not in _TYPE_NAMES:
        raise MethodError(
            f"{where} is declared as {hint}; use bool, int, float, str, Path, a Literal or a tuple of one."
        )
    if type(value) is hint or (hint is float and type(value) is int):
        return hint(value)
    if hint is int and type(value) is str and value.isdecimal() and len(value) < len(str(_MAX_INTEGER)):
        return int(value)
    if hint is int and type(value) is float and value.is_integer() and abs(value) < _MAX_INTEGER:
        return int(value)
    raise MethodError(f"{where} must be {_TYPE_NAMES[hint]}, not {value!r}.")
