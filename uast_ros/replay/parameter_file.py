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


def _sections(tree: object, name: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key != "ros__parameters":
            yield from _sections(value, f"{name}/{str(key).strip('/')}")
        elif isinstance(value, dict):
            yield name, {str(parameter): setting for parameter, setting in value.items()}


def _applies(section: str, node: str) -> bool:
    pattern = re.escape(section).replace(r"/\*\*", "(/[^/]+)*").replace(r"\*", "[^/]+")
    return bool(re.fullmatch(pattern, node))


def read_parameter_file(path: Path, node: str) -> dict[str, Any]:
    try:
        sections = dict(_sections(yaml.safe_load(path.read_bytes())))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {error}") from None
    if not sections:
        raise InputError(f"{path} has no ros__parameters; see config/tracker.yaml")
    named = [name for name in sections if "*" not in name]
    applying = [name for name in sections if _applies(name, node)]
    if not applying:
        raise InputError(f"{path} is for {', '.join(sections)}, not {node}: give --node")
    if named and node not in named:
        log.warning("%s: %s passed over, as the node is %s", path, ", ".join(named), node)
    values: dict[str, Any] = {}
    for name in sorted(applying, key=lambda name: name == node):  # Its own name wins.
        values |= sections[name]
    return own_values(values, log.warning)
