"""A flight as flown: only the frames that the node took, with its events and outages between."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

from uast_ros.errors import InputError
from uast_ros.media.bags.answers import RecordedAnswer, stamp_of
from uast_ros.media.bags.records import nanoseconds
from uast_ros.media.source import Shot
from uast_ros.pipeline.targets import STARTED
from uast_ros.replay.schedule import Turn
from uast_ros.tracking.estimate import LostReason


class Outage(NamedTuple):
    reason: LostReason
    elapsed: float
    published: Any


@dataclass(slots=True)
class _Taken:
    stamp: int
    time: int
    published: int
    targets: set[tuple[str, int]]  # The ids and generations in the answer.
    happened: tuple[Any, ...] = ()


class RecordedSchedule:
    def __init__(self, answers: Iterable[RecordedAnswer], events: Sequence[Any]) -> None:
        self._taken: list[_Taken] = []
        self._next = self._absent = self._doubtful = 0
        self._carried: list[Any] = []
        for time, message, outage in answers:
            published = nanoseconds(message.published)
            last = self._taken[-1] if self._taken else None
            if outage is None:
                targets = {(target.id, target.generation) for target in message.targets}
                targets = last.targets if last and last.targets == targets else targets
                self._taken.append(_Taken(stamp_of(message), time, published, targets))
            elif last:
                silence = (published - last.published) / 1e9 * (outage is LostReason.NO_FRAMES)
                last.happened += (Outage(outage, silence, message.published),)
        if not self._taken:
            raise InputError("replaying as flown needs the tracker's certainty topic in the bag")
        self._place(events)

    def _place(self, events: Sequence[Any]) -> None:
        stamps, places = set(map(stamp_of, events)), defaultdict(list)
        for index, taken in enumerate(self._taken):
            if taken.stamp in stamps:
                places[taken.stamp].append(index)
        for event in events:
            same, counted = places[stamp_of(event)], event.frames_processed - 1
            if counted in same:
                index = counted
            else:  # The recording began late, or lacks that answer: go by the node's clock.
                among, published = same or range(len(self._taken)), nanoseconds(event.published)
                before = (i for i in reversed(among) if self._taken[i].published <= published)
                index = next(before, among[0])
            self._taken[index].happened += (event,)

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
            self._next += 1  # The recorder dropped that image.
            self._absent += bool(taken.targets)
            self._carried += [item for item in taken.happened if not isinstance(item, Outage)]
        last = self._taken[self._next - 1]
        self._doubtful += bool(self._next and last.targets and last.stamp == shot.stamp)
        return None

    def _turn(self, taken: _Taken) -> Turn:
        def in_answer(item: Any) -> bool:
            if isinstance(item, Outage):
                return False
            return ((item.id, item.generation) in taken.targets) is (item.kind == STARTED)

        happened = list(taken.happened)
        if any(isinstance(item, Outage) for item in happened):
            happened.sort(key=lambda item: (not in_answer(item), nanoseconds(item.published)))
        shown = list(takewhile(in_answer, happened))
        carried, self._carried = self._carried, []
        return Turn(carried + shown, happened[len(shown) :])
