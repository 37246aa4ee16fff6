"""Dataclasses from what YAML and JSON files hold, with errors that name the setting."""

from __future__ import annotations

import dataclasses
import difflib
import math
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from uast_ros.errors import InputError

T = TypeVar("T")


def unknown_name(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name.lower(), known, n=1)
    return f"{name!r} is unknown; " + (
        f"did you mean {close[0]!r}?" if close else f"there are: {', '.join(known)}"
    )


def from_mapping(kind: type[T], values: object, where: str) -> T:
    if not isinstance(values, dict):
        raise InputError(f"{where} must hold settings, as `name: value`")
    types = get_type_hints(kind)
    for name in values:
        if name not in types:
            raise InputError(f"{where}: {unknown_name(str(name), list(types))}")
    converted = {name: _as(types[name], values[name], f"{where}: {name}") for name in values}
    try:
        return kind(**converted)
    except (TypeError, ValueError) as error:
        raise InputError(f"{where}: {error}") from error


def _as(kind: Any, value: Any, where: str) -> Any:
    if type(None) in get_args(kind):
        return None if value is None else _as(get_args(kind)[0], value, where)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return from_mapping(kind, value, where)
    if get_origin(kind) is list and isinstance(value, list):
        return [_as(get_args(kind)[0], item, f"{where}[{i}]") for i, item in enumerate(value)]
    if kind in (int, float) and not isinstance(value, bool):
        try:
            number = float(value)  # YAML takes 3e-3 for text.
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if math.isfinite(number) and (kind is float or number.is_integer()):
            return kind(number)
    elif type(value) is kind:
        return value
    raise InputError(f"{where} must be of type {kind.__name__}, not {value!r}")
