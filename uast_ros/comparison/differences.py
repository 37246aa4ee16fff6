"""How one target on one frame differs from the reference, which is another run or a label."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

from uast_ros.comparison.runs import ABSENT, Row, Vector
from uast_ros.evaluation.metrics import LOST_IOU
from uast_ros.tracking.estimate import State

EPSILON = 1e-9  # Lets a value that equals its limit pass, despite floating-point error.

# The kinds of difference from a label.
FALSE_CONFIDENT = "false confident"  # It is TRACKING something else, and a planner acts on that.
LOOSE = "loose box"  # It is TRACKING the target, with a poor box.
SAFE_MISS = "safe miss"  # It does not have the target, and says so.


class Tolerances(NamedTuple):
    """Each is the option of `uast compare` with the same name."""

    min_iou: float
    max_certainty_change: float
    max_range_change: float  # A share of the reference's range.
    max_bearing_change: float  # Degrees.
    max_position_change: float  # Metres.
    max_velocity_change: float  # Metres a second.
    max_differing: float  # A share of each target's frames.
    max_false_confident: float | None  # A share of the frames on which it is off the target.
    max_wrong_spell: int | None  # Frames.


class Difference(NamedTuple):
    kind: str
    text: str
    severity: float  # Near 0 for a slight one, and 1 or more for something else altogether.


class Measure(NamedTuple):
    """How the change in a quantity is taken and shown."""

    title: str
    change: Callable[[Vector, Vector], float]
    show: Callable[[Vector], str]
    change_format: str


def _metres_apart(now: Vector, before: Vector) -> float:
    """Less the millimetre by which a CSV file may have rounded it."""
    return math.dist(now, before) - 1e-3


def _range_change(now: Vector, before: Vector) -> float:
    return _metres_apart(now, before) / max(before[0], 1e-3)


def _degrees_apart(now: Vector, before: Vector) -> float:
    """Of two unit vectors, less what rounding to five decimals may have made."""
    return math.degrees(2 * math.asin(min((math.dist(now, before) - 1e-5) / 2, 1)))


def _direction(bearing: Vector) -> str:
    x, y, z = bearing
    right, down = math.atan2(x, z), math.atan2(y, math.hypot(x, z))
    return f"{math.degrees(right):.2f} deg right, {math.degrees(down):.2f} deg down"


def _shown(unit: str) -> Callable[[Vector], str]:
    return lambda vector: ",".join(f"{value:.3f}" for value in vector) + f" {unit}"


MEASURES = {
    "range": Measure("range", _range_change, _shown("m"), "{:.1%}"),
    "bearing": Measure("bearing", _degrees_apart, _direction, "{:.2f} deg"),
    "position": Measure("world position", _metres_apart, _shown("m"), "{:.2f} m"),
    "velocity": Measure("world velocity", _metres_apart, _shown("m/s"), "{:.2f} m/s"),
}


def from_run(
    row: Row, reference: Row, tolerances: Tolerances, quantities: Collection[str]
) -> Difference | None:
    """The first thing that differs, as each follows from those before it."""
    change = abs(row.certainty - reference.certainty)
    if row.state is not reference.state:
        now, before = ("missing" if r is ABSENT else r.state.name for r in (row, reference))
        severity = (State.LOST in (row.state, reference.state)) + change
        return Difference("state", f"it is {now}, and was {before}", severity)
    lost = row.state is State.LOST
    overlap = 1.0 if lost else row.box.overlap(reference.box)
    if overlap < tolerances.min_iou - EPSILON:
        text = f"its box is {row.box}, and was {reference.box} (IoU {overlap:.3f})"
        return Difference("box", text, 1 - overlap + change)
    if change > tolerances.max_certainty_change + EPSILON:
        text = f"its certainty is {row.certainty:.4f}, and was {reference.certainty:.4f}"
        return Difference("certainty", text, change)
    for name in quantities:
        # A lost target's box means nothing, nor does what follows from it. It is still predicted.
        if lost and name in ("range", "bearing"):
            continue
        if difference := _in_quantity(name, row, reference, tolerances):
            return difference
    if "position" in quantities and {row.predicted, reference.predicted} == {True, False}:
        now, before = ("predicted" if r.predicted else "measured" for r in (row, reference))
        return Difference("predicted", f"its world position is {now}, and was {before}", 0.5)
    return None


def _in_quantity(name: str, row: Row, reference: Row, tolerances: Tolerances) -> Difference | None:
    now, before, measure = row.quantities.get(name), reference.quantities.get(name), MEASURES[name]
    if now == before:
        return None
    severity, by = 1.0, ""
    if now and before:
        change, limit = measure.change(now, before), getattr(tolerances, f"max_{name}_change")
        if change <= limit:
            return None
        severity, by = 1 - limit / change, f" (off by {measure.change_format.format(change)})"
    shown = [measure.show(value) if value else "absent" for value in (now, before)]
    return Difference(name, f"its {measure.title} is {shown[0]}, and was {shown[1]}{by}", severity)


def off_target(row: Row, label: Row) -> bool:
    """Whether this is a lost frame, as `uast eval` defines one."""
    return row is ABSENT or label is ABSENT or row.box.overlap(label.box) < LOST_IOU


def from_label(row: Row, label: Row, tolerances: Tolerances) -> Difference | None:
    confident = row.state is State.TRACKING
    if label is ABSENT:
        text = "it is TRACKING, and labelled absent"
        return Difference(FALSE_CONFIDENT, text, 2 + row.certainty) if confident else None
    if row.state is State.LOST:
        text = f"it is {'missing' if row is ABSENT else 'LOST'}, and labelled at {label.box}"
        return Difference(SAFE_MISS, text, 1)
    overlap = row.box.overlap(label.box)
    text = f"it is {row.state.name} at {row.box}, and labelled at {label.box} (IoU {overlap:.3f})"
    if confident and off_target(row, label):
        return Difference(FALSE_CONFIDENT, text, 2 + row.certainty)
    if overlap >= tolerances.min_iou - EPSILON:
        return None
    return Difference(LOOSE if confident else SAFE_MISS, text, confident + 1 - overlap)
