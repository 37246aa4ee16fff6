"""Starting and removing targets. Every way to start one ends in `Targets.start`.

A request is kept as the TargetEvent message that will record it, so that a replay repeats it
from exactly the numbers that the node had.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

from uast_ros.boxes import Box, checked_box
from uast_ros.errors import BoxError, FrameError, LimitError, TooOldError
from uast_ros.frame import Frame
from uast_ros.media.camera_messages import raw_frame, seconds
from uast_ros.pipeline.health import Health
from uast_ros.pipeline.messages import from_bbox
from uast_ros.pipeline.timing import Clock
from uast_ros.tracking.estimate import Estimate, LostReason, State
from uast_ros.tracking.tracker import Tracker

DEFAULT_ID = "target"
STARTED, REMOVED = 0, 1  # The kinds of TargetEvent.
MAX_AHEAD = 1.0  # Seconds by which a box's frame may still be on its way here.
NEAR = 0.2  # Seconds. A box still fits a frame this much later than its own.


class Code(IntEnum):
    """The constants of srv/InitTarget.srv."""

    STARTED = 0
    PENDING = 1
    SEARCHING = 2
    BAD_BOX = 3
    TOO_OLD = 4
    OVER_LIMIT = 5
    INACTIVE = 6
    BAD_IMAGE = 7
    FAILED = 8


REFUSALS: dict[type[Exception], Code] = {
    BoxError: Code.BAD_BOX,
    FrameError: Code.BAD_IMAGE,
    LimitError: Code.OVER_LIMIT,
    TooOldError: Code.TOO_OLD,
}


class StartResult(NamedTuple):
    code: Code
    message: str
    id: str = ""
    generation: int = 0

    @property
    def success(self) -> bool:
        return self.code in (Code.STARTED, Code.PENDING, Code.SEARCHING)


class RemoveResult(NamedTuple):
    success: bool
    message: str


class Pending(NamedTuple):
    request: Any
    deadline: float  # On the steady clock.
    awaits_box: bool  # It has no box yet, and takes that of a detector's next candidate.


def has_picture(request: Any) -> bool:
    return bool(len(request.image.data) or request.image.width)


class Targets:
    """`announce` is given each start and removal that has taken effect, as a TargetEvent."""

    def __init__(
        self,
        tracker: Tracker,
        types: Any,
        clock: Clock,
        health: Health,
        announce: Callable[[Any], None],
    ) -> None:
        self._tracker, self._types, self._clock = tracker, types, clock
        self._health, self._announce = health, announce
        self._pending: dict[str, Pending] = {}
        self.had_target = False  # Whether any has been started, or removed before it could start.

    def any_alive(self) -> bool:
        reasons = [estimate.lost_reason for estimate in self._tracker.estimates]
        return bool(self._pending) or any(reason is not LostReason.EXPIRED for reason in reasons)

    def awaiting_box(self) -> list[Any]:
        return [pending.request for pending in self._pending.values() if pending.awaits_box]

    def boxes_of_others(self, name: str) -> list[Box]:
        """Those of the targets in view, except the one with this id."""
        estimates = self._tracker.estimates
        return [e.box for e in estimates if e.id != name and e.state is not State.LOST]

    def start(self, request: Any, patience: float, awaits_box: bool = False) -> StartResult:
        """`patience` is how many seconds the request may wait for its frame or its box."""
        request.id = request.id or DEFAULT_ID
        return self._attempt(Pending(request, self._clock.steady + patience * 1e9, awaits_box))

    def refusal(self, request: Any, code: Code, message: str) -> StartResult:
        name = request.id or DEFAULT_ID
        return StartResult(code, message, name, self._tracker.generation(name))

    def start_pending(self) -> None:
        waiting, self._pending = self._pending, {}
        for pending in waiting.values():
            if not (result := self._attempt(pending)).success:
                self._health.log(
                    f"start {result.id}", f"{result.id!r} cannot start: {result.message}"
                )

    def expire_pending(self) -> None:
        for name, pending in list(self._pending.items()):
            if pending.deadline < self._clock.steady:
                del self._pending[name]
                awaited = "candidate" if pending.awaits_box else "frame"
                text = f"{name!r} was not started: no {awaited} came in pending_timeout"
                self._health.log(f"start {name}", text)

    def remove(self, name: str | None, source: str) -> RemoveResult:
        """Removes the target of this id, running or pending; None removes them all."""
        running = self._running()
        known = list(running | self._pending)
        if name is not None and name not in known:
            listed = ", ".join(known) or "none"
            return RemoveResult(False, f"there is no target {name!r}; there are: {listed}")
        names = known if name is None else [name]
        self.had_target |= bool(names)
        for name in names:
            self._pending.pop(name, None)
            if target := running.get(name):
                self._tracker.remove(name)
                event = self._types.TargetEvent(kind=REMOVED, source=source, id=name)
                event.class_id, event.generation = target.class_id, target.generation
                self._announce(event)
        return RemoveResult(True, f"removed {', '.join(names) or 'none'}")

    def repeat(self, event: Any) -> bool:
        """Carries out a start or removal that was decided earlier, and says whether it could.

        It neither waits nor announces. A start whose frame is missing is a TooOldError.
        """
        if event.kind == REMOVED:
            if event.id not in self._running():
                return False
            self._tracker.remove(event.id)
            return True
        if event.generation:  # A recording may begin after earlier starts of this id.
            self._tracker.generations[event.id] = event.generation - 1
        drawn = seconds(event.stamp) or seconds(event.header.stamp)
        try:
            self._begin(event, drawn)
        except TooOldError:
            newest = self._tracker.newest_frame
            if not newest or abs((newest.stamp or 0) - drawn) > NEAR:
                raise
            self._begin(event, 0)
        return True

    def _running(self) -> dict[str, Estimate]:
        return {estimate.id: estimate for estimate in self._tracker.estimates}

    def _attempt(self, pending: Pending) -> StartResult:
        request = pending.request
        generation = self._tracker.generation(request.id) + 1
        try:
            return StartResult(*self._start_or_wait(pending), request.id, generation)
        except tuple(REFUSALS) as error:
            return self.refusal(request, REFUSALS[type(error)], str(error))
        except Exception as error:  # The caller must get an answer.
            return self.refusal(request, Code.FAILED, f"tracking failed: {error!r}")

    def _start_or_wait(self, pending: Pending) -> tuple[Code, str]:
        request, tracker = pending.request, self._tracker
        if not pending.awaits_box:
            checked_box(from_bbox(request.bbox))
        if bool(request.image_width) != bool(request.image_height):
            raise BoxError("give both image_width and image_height, or neither")
        tracker.check_room(request.id, request.class_id, reserved=self._pending)
        if pending.awaits_box:
            self._pending[request.id] = pending
            return Code.PENDING, "waiting for a candidate"
        stamp, newest = seconds(request.stamp), tracker.newest_frame
        if has_picture(request):
            outcome = Code.SEARCHING, "searching the stream for it"
        elif newest is None or (stamp and 1e-6 < stamp - (newest.stamp or 0) < MAX_AHEAD):
            self._pending[request.id] = pending
            return Code.PENDING, "waiting for a frame"
        else:
            outcome = Code.STARTED, "started"
        self._begin(request, stamp)
        self._pending.pop(request.id, None)
        started = self._running()[request.id]
        request.generation = started.generation
        self._announce(request)
        self._health.info(f"{request.id!r} from {request.source}: {outcome[1]}, at {started.box}")
        return outcome

    def _begin(self, request: Any, stamp: float) -> None:
        """Starts in the request's own picture, or else in the frame of `stamp` (0: the newest)."""
        tracker, name, class_id = self._tracker, request.id, request.class_id
        if has_picture(request):
            picture = raw_frame(request.image)
            tracker.find(picture, _box_in(picture, request), name, class_id=class_id)
        else:
            newest = tracker.newest_frame
            assert newest
            frame = tracker.frame_at(stamp) if stamp and newest.stamp else newest
            tracker.add(frame, _box_in(frame, request), name, class_id=class_id)
        self.had_target = True


def _box_in(frame: Frame, request: Any) -> Box:
    return checked_box(from_bbox(request.bbox)).scaled(
        frame.width / (request.image_width or frame.width),
        frame.height / (request.image_height or frame.height),
    )
