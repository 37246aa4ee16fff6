"""The order of imports, which docs/architecture.md explains."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "uast_ros"
# Each line imports only from the lines below it. The modules at the package's top come last.
LINES = [
    ["ros.tools"],
    ["ros", "cli"],
    ["replay", "comparison"],
    ["training", "evaluation", "simulation"],
    ["pipeline"],
    ["media"],
    ["tracking", "detection"],
    ["engines"],
    ["model"],
]
RANKS = {part: rank for rank, line in enumerate(LINES) for part in line}
ROS = {"rclpy", "cv_bridge", "ament_index_python", "launch", "launch_ros"}


def imports():
    """(importer, imported) for every import in the package, inside functions too."""
    for path in sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}):
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.fixture(scope="module")
def pairs():
    return list(imports())


def part_of(name):
    return next((part for part in RANKS if f"{name}.".startswith(f"uast_ros.{part}.")), "")


def test_every_folder_has_its_line():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set(RANKS)


def test_each_line_imports_only_from_the_lines_below(pairs):
    def allowed(upper, lower):
        return upper == lower or RANKS.get(upper, len(LINES)) < RANKS.get(lower, len(LINES))

    assert [pair for pair in pairs if not allowed(*map(part_of, pair))] == []


def test_only_the_ros_folder_needs_ros(pairs):
    def is_ros(name):
        top, *rest = name.split(".")
        return top in ROS or rest[:1] in (["msg"], ["srv"])

    users = {part_of(module) for module, name in pairs if is_ros(name)}
    assert users == {"ros", "ros.tools"}
