"""When targets start and end: at typed boxes, or at recorded events."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from itertools import count, takewhile
from typing import Any, NamedTuple

from uast_ros.boxes import Box, visible_box
from uast_ros.errors import InputError
from uast_ros.media.bags.answers import stamp_of
from uast_ros.media.bags.records import TYPES, to_time
from uast_ros.media.labels import parse_box
from uast_ros.media.source import Shot
from uast_ros.pipeline.messages import Messages
from uast_ros.pipeline.targets import STARTED
from uast_ros.replay.recorded_events import precedes_frames

SLACK = 1e-3  # Seconds. At 30 Hz, the frame at 0.5 s may be stamped 0.499999995.


class Turn(NamedTuple):
    """What happens around a frame: TargetEvents, and as flown also outages and parameters."""

    before: Sequence[Any]
    shown: Sequence[Any]  # Once the frame is tracked, so that its answer reflects them.
    later: Sequence[Any]  # After the answer.


class TypedBox(NamedTuple):
    id: str
    box: Box
    seconds: float


def typed_boxes(texts: Sequence[str]) -> list[TypedBox]:
    """From [ID=]X,Y,W,H[@SECONDS], in order of time."""
    named = [text.rpartition("=")[::2] for text in texts]
    taken = {name.strip() for name, _ in named}
    free = (n for n in ("target" if i == 1 else f"target_{i}" for i in count(1)) if n not in taken)
    boxes: dict[tuple[float, str], Box] = {}
    for name, rest in named:
        box, at, time = rest.partition("@")
        try:
            seconds = float(time.strip().lower().removesuffix("s")) if at else 0.0
        except ValueError:
            seconds = math.nan
        if not 0 <= seconds < math.inf:
            raise InputError(f"a box's start is seconds after the first frame, not {time!r}")
        key = seconds, name.strip() or next(free)
        if key in boxes:
            raise InputError(f"two boxes have the id {key[1]!r}")
        boxes[key] = parse_box(box)
    every = (TypedBox(name, box, seconds) for (seconds, name), box in boxes.items())
    return sorted(every, key=lambda typed: typed.seconds)


class BoxSchedule:
    """Turns typed boxes into TargetEvents when their time comes."""

    def __init__(self, boxes: Sequence[TypedBox], first: Shot) -> None:
        for typed in boxes:
            visible_box(typed.box, *first.size)
        self.waiting = deque(boxes)
        self._stamp, self._time = first.stamp, first.time

    def due(self, shot: Shot) -> list[Any]:
        # If the stamps stand still, the time of recording is used instead.
        seconds = (shot.stamp - self._stamp or shot.time - self._time) / 1e9
        events = []
        while self.waiting and self.waiting[0].seconds <= max(seconds + SLACK, 0):
            name, box, _ = self.waiting.popleft()
            event = TYPES.TargetEvent(id=name, bbox=Messages(TYPES).bbox(box), source="a typed box")
            event.header, event.published = shot.header, to_time(shot.time)
            events.append(event)
        return events


class EventSchedule:
    """Places recorded events among all of a bag's frames, whether the node took them or not.

    A target is in the answer to the frame of its start, and in that to the frame of its removal.
    """

    problems: Sequence[str] = ()

    def __init__(self, events: Sequence[Any]) -> None:
        self._waiting = deque(events)

    def turn(self, shot: Shot) -> Turn | None:
        due = []
        while self._waiting and self._is_due(self._waiting[0], shot):
            due.append(self._waiting.popleft())
        before = list(takewhile(precedes_frames, due))
        shown = list(takewhile(lambda event: event.kind == STARTED, due[len(before) :]))
        return Turn(before, shown, due[len(before) + len(shown) :])

    @staticmethod
    def _is_due(event: Any, shot: Shot) -> bool:
        if stamp := stamp_of(event):
            return stamp <= shot.stamp
        return bool(event.frames_processed <= shot.number + 1)
