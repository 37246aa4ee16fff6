"""Reads a run, or labels, as what they say of each target on each frame."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from uast_ros.boxes import Box
from uast_ros.errors import InputError
from uast_ros.media.bags.answers import answers, stamp_of
from uast_ros.media.bags.bag import Bag, is_bag
from uast_ros.media.bags.topics import tracker_node
from uast_ros.media.labels import label_box, read_labels
from uast_ros.media.run_metadata import RunMetadata, read_metadata
from uast_ros.media.tables import Cells, Table, number_in
from uast_ros.pipeline.messages import from_bbox
from uast_ros.tracking.estimate import State

Vector = tuple[float, ...]

# What a planner reads beside the box, and the CSV columns that hold it.
QUANTITIES = {
    "range": ("range",),
    "bearing": ("bearing_x", "bearing_y", "bearing_z"),
    "position": ("world_x", "world_y", "world_z"),
    "velocity": ("world_vx", "world_vy", "world_vz"),
}
FLAGS = {"1": True, "true": True, "0": False, "false": False}


class Row(NamedTuple):
    """One target on one frame."""

    box: Box
    state: State
    certainty: float = math.nan  # A label has none.
    quantities: Mapping[str, Vector] = {}  # Those of QUANTITIES that are known on this frame.
    predicted: bool | None = None  # Whether its world position is. None where that is not recorded.


ABSENT = Row(Box(*[math.nan] * 4), State.LOST, 0.0)


class Moment(NamedTuple):
    """One frame, with a row for each target."""

    number: int | None
    stamp: int | None
    rows: dict[str, Row]  # Labels may have the empty id.

    def __str__(self) -> str:
        names = {"frame": self.number, "stamp": self.stamp}
        return ", ".join(f"{name} {value}" for name, value in names.items() if value is not None)


@dataclass
class Run:
    path: Path
    moments: list[Moment] = field(default_factory=list)
    labels: bool = False
    sparse: bool = False  # Whether it is labels that name their frames, and so may leave some out.
    # How many frames a bag answers. A bag numbers its answers, and not the camera's frames.
    answers: int | None = None
    # The quantities that it has columns or a topic for.
    recorded: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)
    metadata: RunMetadata = field(default_factory=dict)


def read_run(path: Path, node: str = "") -> Run:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_dir() and not is_bag(path):
        raise InputError(f"{path} is not a bag; a folder of runs is compared with another folder")
    run = _from_bag(path, node) if is_bag(path) else _from_text(path)
    run.metadata = read_metadata(path)
    run.problems += run.metadata.get("problems", [])
    return run


def _known(quantities: Mapping[str, Vector]) -> dict[str, Vector]:
    return {name: value for name, value in quantities.items() if not any(map(math.isnan, value))}


def _from_bag(path: Path, node: str) -> Run:
    with closing(Bag(path)) as bag:
        if not (node := tracker_node(bag, node)):
            raise InputError(f"{path} has no tracker's certainty topic; run `uast track` on it")
        worlds: dict[int, deque[Any]] = defaultdict(deque)  # By stamp, which a camera may repeat.
        for _, message in bag.messages(f"{node}/world"):
            worlds[stamp_of(message)].append(message.targets)
        recorded = set(QUANTITIES) if worlds else {"range", "bearing"}
        moments: list[Moment] = []
        for _, message, outage in answers(bag, node):
            if outage is None:
                waiting = worlds[stamp := stamp_of(message)]
                placed = {target.id: target for target in (waiting.popleft() if waiting else ())}
                rows = {t.id: _message_row(t, placed.get(t.id)) for t in message.targets}
                moments.append(Moment(len(moments), stamp, rows))
        filled = [moment for moment in moments if moment.rows]
        return Run(path, filled, answers=len(moments), recorded=recorded, problems=bag.problems)


def _message_row(target: Any, placed: Any) -> Row:
    """From a Certainty, and the same target's WorldTarget if it has one."""
    vectors = {"bearing": target.bearing}
    if placed:
        vectors |= {"position": placed.position, "velocity": placed.velocity}
    quantities = {"range": (target.range,), **{k: (v.x, v.y, v.z) for k, v in vectors.items()}}
    box, predicted = from_bbox(target.bbox), bool(placed.predicted) if placed else None
    return Row(box, State(target.state), target.certainty, _known(quantities), predicted)


def _from_text(path: Path) -> Run:
    table = Table.open(path)
    if table is None:
        rows = (_label(None if math.isnan(b[0]) else Box(*b)) for b in read_labels(path).tolist())
        return Run(path, [Moment(i, None, {"": row}) for i, row in enumerate(rows)], labels=True)
    columns = set(table.columns)
    labels = not {"state", "certainty"} <= columns
    recorded = {name for name, own in QUANTITIES.items() if columns.issuperset(own) and not labels}
    frames = table.by_frame(
        lambda cells: _label(label_box(cells)) if labels else _table_row(cells, recorded)
    )
    moments = [Moment(*key, rows) for key, rows in frames.items()]
    problems = ["its last line is cut short"] if table.cut_short else []
    return Run(path, moments, labels=labels, sparse=labels, recorded=recorded, problems=problems)


def _label(box: Box | None) -> Row:
    return Row(box, State.TRACKING) if box else ABSENT


def _table_row(cells: Cells, recorded: set[str]) -> Row:
    box = Box(*(number_in(cells, name) for name in "xywh"))
    state, certainty = State.__members__.get(cells["state"].upper()), number_in(cells, "certainty")
    if state is None or not all(map(math.isfinite, (*box, certainty))):
        raise ValueError("expected a box, a certainty, and TRACKING, UNCERTAIN or LOST")
    # pandas and spreadsheets save NaN as an empty cell.
    quantities = _known(
        {
            name: tuple(number_in(cells, c) if cells.get(c) else math.nan for c in QUANTITIES[name])
            for name in recorded
        }
    )
    predicted = None
    if "position" in quantities and "predicted" in cells:
        predicted = FLAGS.get(cells["predicted"].lower().removesuffix(".0"))
        if predicted is None:
            raise ValueError(f"predicted must be 0 or 1, not {cells['predicted']!r}")
    return Row(box, state, certainty, quantities, predicted)
