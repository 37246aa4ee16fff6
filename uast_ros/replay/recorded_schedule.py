"""A flight as flown: only the frames that the node took, and all that happened between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

from uast_ros.errors import InputError
from uast_ros.media.bags.answers import RecordedAnswer, stamp_of
from uast_ros.media.camera_messages import nanoseconds
from uast_ros.media.source import Shot
from uast_ros.pipeline.targets import STARTED
from uast_ros.replay.recorded_events import RecordedParameters, precedes_frames
from uast_ros.replay.schedule import Turn
from uast_ros.tracking.estimate import LostReason


class Outage(NamedTuple):
    """The node published every target as lost, `elapsed` seconds after its last frame."""

    reason: LostReason
    elapsed: float
    published: Any
    time: int  # When it was recorded, in nanoseconds.


@dataclass(slots=True)
class _Taken:
    """A frame that the node answered."""

    stamp: int
    time: int  # When the answer was recorded.
    published: int  # When it was sent, on the node's clock.
    targets: set[tuple[str, int]]  # The ids and generations in the answer.
    # What happened before the node's next frame.
    outages: tuple[Outage, ...] = ()
    changes: tuple[RecordedParameters, ...] = ()
    events: tuple[Any, ...] = ()


class RecordedSchedule:
    """Gives a `Turn` for each frame that the recorded node answered."""

    def __init__(
        self,
        answers: Iterable[RecordedAnswer],
        events: Sequence[Any],
        changes: Sequence[RecordedParameters],
    ) -> None:
        self._taken: list[_Taken] = []
        self._next = 0  # The index of the answer whose frame is awaited.
        self._absent = self._doubtful = 0
        self._before: list[Any] = []  # What is to happen before the next frame.
        self._carried: list[Any] = []  # The events of frames that the recorder dropped.
        for answer in answers:
            self._add(answer)
        if not self._taken:
            raise InputError("replaying as flown needs the tracker's certainty topic in the bag")

        self.parameters: dict[str, Any] = {}  # Those in force at the first answer, if recorded.
        self._places: dict[int, list[int]] = defaultdict(list)
        stamps = set(map(stamp_of, [*events, *changes]))
        for index, taken in enumerate(self._taken):
            if taken.stamp in stamps:
                self._places[taken.stamp].append(index)
        first = self._taken[0].published
        for change in changes:
            if not change.frames_processed or nanoseconds(change.published) < first:
                self.parameters = change.values
            else:
                self._place_of(change).changes += (change,)
        for event in events:
            if precedes_frames(event):
                self._before.append(event)
            else:
                self._place_of(event).events += (event,)
        self._before = _in_order(self._before)

    def _add(self, answer: RecordedAnswer) -> None:
        time, message, outage = answer
        published = nanoseconds(message.published)
        last = self._taken[-1] if self._taken else None
        if outage is None:
            targets = {(target.id, target.generation) for target in message.targets}
            if last and last.targets == targets:
                targets = last.targets  # One set for many answers keeps a long flight small.
            self._taken.append(_Taken(stamp_of(message), time, published, targets))
        elif last:
            elapsed = max(published - last.published, 0) / 1e9
            last.outages += (Outage(outage, elapsed, message.published, time),)
        elif not message.image_width:
            # No frame had come yet. A target counts from its first outage, so any origin will do.
            origin = nanoseconds(self._before[0].published) if self._before else published
            self._before.append(Outage(outage, (published - origin) / 1e9, message.published, time))

    def _place_of(self, item: Any) -> _Taken:
        """The last frame that the node had taken when it sent this event or change."""
        same, counted = self._places[stamp_of(item)], int(item.frames_processed) - 1
        if counted in same:
            return self._taken[counted]
        # The recording began late, or lacks that answer, so go by the node's clock.
        among, published = same or range(len(self._taken)), nanoseconds(item.published)
        earlier = (i for i in reversed(among) if self._taken[i].published <= published)
        return self._taken[next(earlier, among[0])]

    @property
    def problems(self) -> list[str]:
        absent = self._absent + sum(bool(taken.targets) for taken in self._taken[self._next :])
        found = {
            f"it lacks {absent} of the frames that the node tracked": absent,
            "its stamps repeat, so it does not tell which frames the node dropped": self._doubtful,
        }
        return [text for text, count in found.items() if count]

    def turn(self, shot: Shot) -> Turn | None:
        """None for a frame that the node did not take."""
        while self._next < len(self._taken):
            taken = self._taken[self._next]
            if taken.stamp == shot.stamp:
                self._next += 1
                return self._turn(taken)
            if taken.stamp > shot.stamp or taken.time > shot.time:
                break
            self._next += 1  # The recorder dropped that answer's image.
            self._absent += bool(taken.targets)
            self._before += taken.changes
            self._carried += taken.events
        last = self._taken[self._next - 1]
        self._doubtful += bool(self._next and last.targets and last.stamp == shot.stamp)
        return None

    def _turn(self, taken: _Taken) -> Turn:
        def in_answer(event: Any) -> bool:
            return ((event.id, event.generation) in taken.targets) is (event.kind == STARTED)

        shown = list(takewhile(in_answer, taken.events))
        later = _in_order([*taken.outages, *taken.changes, *taken.events[len(shown) :]])
        turn = Turn(self._before, self._carried + shown, later)
        self._before, self._carried = [], []
        return turn


def _in_order(items: list[Any]) -> list[Any]:
    """By the node's clock, unless only events are there, whose topic has their order already."""
    if any(isinstance(item, Outage | RecordedParameters) for item in items):
        return sorted(items, key=lambda item: nanoseconds(item.published))
    return items
