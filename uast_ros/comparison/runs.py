"""A run, or labels, as boxes by frame and id."""

from __future__ import annotations

import math
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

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


class Row(NamedTuple):
    box: Box
    state: State
    certainty: float = math.nan  # A label has none.


ABSENT = Row(Box(*[math.nan] * 4), State.LOST, 0.0)


class Moment(NamedTuple):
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
    sparse: bool = False  # Labels that name their frames, and so may leave some out.
    answers: int | None = None  # Of a bag, which numbers its answers and not the camera's frames.
    problems: list[str] = field(default_factory=list)
    about: RunMetadata = field(default_factory=dict)


def read_run(path: Path, node: str = "") -> Run:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    run = _from_bag(path, node) if is_bag(path) else _from_text(path)
    run.about = read_metadata(path)
    run.problems += run.about.get("problems", [])
    return run


def _from_bag(path: Path, node: str) -> Run:
    with closing(Bag(path)) as bag:
        if not (node := tracker_node(bag, node)):
            raise InputError(f"{path} has no tracker's certainty topic; run `uast track` on it")
        moments: list[Moment] = []
        for _, message, outage in answers(bag, node):
            if outage is None:
                rows = {
                    target.id: Row(from_bbox(target.bbox), State(target.state), target.certainty)
                    for target in message.targets
                }
                moments.append(Moment(len(moments), stamp_of(message), rows))
        filled = [moment for moment in moments if moment.rows]
        return Run(path, filled, answers=len(moments), problems=bag.problems)


def _from_text(path: Path) -> Run:
    table = Table.open(path)
    if table is None:
        rows = (_label(None if math.isnan(b[0]) else Box(*b)) for b in read_labels(path).tolist())
        return Run(path, [Moment(i, None, {"": row}) for i, row in enumerate(rows)], labels=True)
    labels = not {"state", "certainty"} <= set(table.columns)
    frames = table.by_frame(lambda cells: _label(label_box(cells)) if labels else _row(cells))
    moments = [Moment(*key, rows) for key, rows in frames.items()]
    problems = ["its last line is cut short"] if table.cut_short else []
    return Run(path, moments, labels=labels, sparse=labels, problems=problems)


def _label(box: Box | None) -> Row:
    return Row(box, State.TRACKING) if box else ABSENT


def _row(cells: Cells) -> Row:
    box = Box(*(number_in(cells, name) for name in "xywh"))
    state, certainty = State.__members__.get(cells["state"].upper()), number_in(cells, "certainty")
    if state is None or not all(map(math.isfinite, (*box, certainty))):
        raise ValueError("expected a box, a certainty, and TRACKING, UNCERTAIN or LOST")
    return Row(box, state, certainty)
