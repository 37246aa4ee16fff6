"""The node's parameter file, read as ROS would read it for a node of a given name."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from uast_ros.errors import InputError
from uast_ros.pipeline.parameters import own_values

log = logging.getLogger(__name__)


class _Loader(yaml.SafeLoader):
    """Gives each mapping as a tuple of pairs, since ROS reads both of two equal keys."""


_Loader.add_constructor(
    _Loader.DEFAULT_MAPPING_TAG, lambda loader, node: tuple(loader.construct_pairs(node))
)


def _sections(tree: object, *names: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each section's node name, as it is spelt, and its values."""
    for key, value in tree if isinstance(tree, tuple) else ():
        if key != "ros__parameters":
            yield from _sections(value, *names, str(key))
        elif isinstance(value, tuple):
            yield "/".join(names), {str(parameter): setting for parameter, setting in value}


def _absolute(section: str) -> str:
    return "/" + "/".join(filter(None, section.split("/")))


def _applies(section: str, node: str) -> bool:
    pattern = re.escape(_absolute(section)).replace(r"/\*\*", "(/[^/]+)*").replace(r"\*", "[^/]+")
    return bool(re.fullmatch(pattern, node))


def read_parameter_file(path: Path, node: str) -> dict[str, Any]:
    """As in rclpy, a later section wins, whether it names the node or has a wildcard.

    A name that comes again adds to its first section, and keeps that one's place.
    """
    sections: dict[str, dict[str, Any]] = {}
    try:
        for name, section in _sections(yaml.load(path.read_bytes(), _Loader)):
            sections.setdefault(name, {}).update(section)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {error}") from None
    if not sections:
        raise InputError(f"{path} has no ros__parameters; see config/tracker.yaml")
    named = [_absolute(name) for name in sections if "*" not in name]
    applying = [name for name in sections if _applies(name, node)]
    if not applying:
        raise InputError(f"{path} is for {', '.join(sections)}, not {node}: give --node")
    if named and node not in named:
        log.warning("%s: %s passed over, as the node is %s", path, ", ".join(named), node)
    values: dict[str, Any] = {}
    for name in applying:
        values |= sections[name]
    return own_values(values, log.warning)
