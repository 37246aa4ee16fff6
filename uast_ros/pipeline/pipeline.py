"""The pipeline: frames, side inputs, requests and the time go in, and outputs come out."""

from __future__ import annotations

import json
import math
from collections import deque
from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import asdict
from typing import Any, NamedTuple

from uast_ros.boxes import Box
from uast_ros.errors import BoxError, InputError, TooOldError
from uast_ros.frame import Frame
from uast_ros.media.labels import parse_box
from uast_ros.pipeline.camera_model import Size
from uast_ros.pipeline.candidates import HandOver, class_and_score
from uast_ros.pipeline.freeze import FreezeDetector
from uast_ros.pipeline.health import Health, log_doubts
from uast_ros.pipeline.localizer import Localizer
from uast_ros.pipeline.messages import Messages
from uast_ros.pipeline.outputs import Answer, Notice, Output, WorldState
from uast_ros.pipeline.parameters import FIELDS, Parameters
from uast_ros.pipeline.targets import DEFAULT_ID, Code, RemoveResult, StartResult, Targets
from uast_ros.pipeline.timing import Clock, Watchdog
from uast_ros.tracking.estimate import Estimate, LostReason
from uast_ros.tracking.tracker import Tracker

NOT_ACTIVE = "the node is not active"
CLICK_SECONDS = 10.0  # A first click is forgotten after this.
QUIET_START_SECONDS = 3.0  # Time for discovery, before a missing camera is worth a warning.
MAX_WAITING = 16  # Frames.
REQUEST_FIELDS = "id", "class_id", "bbox", "image_width", "image_height", "stamp", "image"


class Waiting(NamedTuple):
    """A frame that has not been tracked yet, with the other arguments of `on_frame`."""

    frame: Frame
    header: Any
    events: Sequence[Any]
    then: Callable[[], None] | None
    since: int  # On the steady clock.


class Pipeline:
    """Decides all that the node does. Call it from one thread.

    Messages come in as any objects with ROS's fields, and go out as `types` builds them, so it
    runs on rclpy's classes and on a bag library's alike. `clock` gives nanoseconds. Any method
    may call `publish`.
    """

    def __init__(
        self,
        parameters: Parameters,
        types: Any,
        clock: Callable[[], int],
        publish: Callable[[Output], None],
        health: Health,
    ) -> None:
        self.parameters = parameters
        self.messages = Messages(types)
        self.localizer = Localizer(health.warn)
        self.tracker: Tracker | None = None  # While configured.
        self.active = False
        self.frames = 0
        self.waiting: deque[Waiting] = deque()
        self.missed_starts: list[str] = []  # Why recorded starts could not be repeated.
        self._types, self._publish, self._health = types, publish, health
        self._clock = Clock(clock)
        self._watchdog = Watchdog(self._clock)
        self._freeze = FreezeDetector()
        self._targets: Targets | None = None
        self._hand_over: HandOver | None = None
        # Each id's last generation. It is kept here so that it goes on rising after a cleanup.
        self._generations: dict[str, int] = {}
        # The header and size of the last frame that was tracked.
        self._header: Any = types.Header()
        self._size: Size = (0, 0)
        self._first_click: tuple[tuple[float, float], int] | None = None

    # Frames and side inputs.

    def on_frame(
        self,
        frame: Frame,
        header: Any,
        events: Sequence[Any] = (),
        then: Callable[[], None] | None = None,
    ) -> None:
        """The frame is answered at once, unless its transform or depth is still on its way.

        `events` are TargetEvents of a replay, which this frame's answer is to reflect. `then` is
        called after that answer.
        """
        self._clock.read()
        self.waiting.append(Waiting(frame, header, events, then, self._clock.steady))
        self.release()

    def release(self, everything: bool = False) -> None:
        """Answers the frames that need wait no longer. Call it often while any is `waiting`."""
        while self.waiting:
            frame, header, events, then, since = self.waiting[0]
            self._clock.read()
            # The count bounds the wait when the clock stands still, as sim time can.
            overdue = self._clock.since(since) >= self.parameters.max_wait
            overdue |= everything or len(self.waiting) > MAX_WAITING
            if not overdue and self.localizer.pending(header, self.parameters):
                return
            self.waiting.popleft()
            self._track(frame, header, events)
            if then:
                then()

    def _track(self, frame: Frame, header: Any, events: Sequence[Any]) -> None:
        assert self.tracker and self._targets
        if not self.is_new(frame):
            return
        if self._is_stuck(frame, header) and not events:
            return
        self._header, self._size = header, (frame.width, frame.height)
        self.frames += 1
        before = self.tracker.estimates

        self.localizer.advance(header, self._size, self.parameters)

        # Follow the running targets, then start those that were waiting for this frame.
        self.tracker.update(frame, **self.localizer.world.guidance(before)._asdict())
        self._targets.start_pending()
        for event in events:
            self.repeat(event)
        estimates = self.tracker.estimates

        self._answer(frame, header, estimates)
        log_doubts(self._health, before, estimates)

    def is_new(self, frame: Frame) -> bool:
        """A frame that is not new gets no answer, and does not put off frame_timeout."""
        if self._freeze.is_repeat(frame):
            text = "the camera repeats one frame, with its stamp; the repeats are not tracked"
            self._health.warn("frozen", text)
            return False
        return True

    def on_camera_info(self, info: Any) -> None:
        self.localizer.info = info

    def on_depth(self, image: Any) -> None:
        self.localizer.depth.images.append(image)
        self.release()

    def on_transforms(self, message: Any, static: bool = False) -> None:
        """A TFMessage from /tf, or from /tf_static."""
        try:
            self.localizer.world.transforms.add(message, static)
        except InputError as error:
            self._health.warn("bad transform", str(error))
        self.release()

    def on_candidates(self, detections: Any) -> None:
        if self._hand_over:
            self._clock.read()
            self._hand_over.on_detections(detections, self._size, self.parameters)

    def on_detectors(self, topic: str, kinds: Collection[str]) -> None:
        """`kinds` are the message types that are now published on the candidates topic."""
        if self._hand_over:
            self._hand_over.on_publishers(topic, kinds)

    def _is_stuck(self, frame: Frame, header: Any) -> bool:
        """Whether the picture has stood still while TF says that the camera has moved."""
        if self._freeze.update(frame) > self.parameters.frame_timeout:
            text = (
                "the picture is frozen under new stamps; unless it is simulated, check the camera"
            )
            self._health.warn("frozen", text)
        if self._freeze.frozen_since is None or not (world := self.parameters.world_frame):
            return False
        if stuck := self._freeze.is_stuck(self.localizer.world.pose(header, world)):
            text = "the picture is frozen while TF says that the camera moves: check the camera"
            self._health.warn("frozen", text, error=True)
        return stuck

    def _answer(self, frame: Frame, header: Any, estimates: list[Estimate]) -> None:
        """Adds bearing, range and position to a frame's estimates, and publishes them."""
        size = frame.width, frame.height
        estimates, world = self.localizer.localize(estimates)
        self._clock.read()
        # Outages count from the answer's own time, so a replay can work out their length exactly.
        self._watchdog.frame_done(self.parameters.frame_timeout)
        camera, pose_target = self.localizer.camera, self.parameters.pose_target
        self._publish(
            Answer(header, size, self._clock.now, estimates, frame, camera, pose_target, world)
        )

    # Time.

    def tick(self) -> None:
        """Call this every TICK_SECONDS: it applies the timeouts."""
        if not (self.active and self._targets):
            return
        self._clock.read()
        self._targets.expire_pending()
        # A frame that is waiting shows that the camera runs. It puts off the timeout by only its
        # own wait, because it may turn out to be a repeat or a frozen picture.
        wait = self.parameters.max_wait if self.waiting else 0
        if self._watchdog.tick(self.parameters.frame_timeout + wait):
            self.suspend(LostReason.NO_FRAMES)

    def suspend(self, reason: LostReason, elapsed: float | None = None) -> None:
        """Publishes every target as lost. Each is searched for when frames come again.

        A replay gives the recorded seconds since the last frame as `elapsed`.
        """
        self._clock.read()
        elapsed = self._watchdog.since_frame if elapsed is None else elapsed
        if reason is LostReason.NODE_STOPPED:  # A replay knows of a deactivation only by this call.
            self.localizer.world.forget_targets()
        if self.tracker and (estimates := self.tracker.suspend(reason, elapsed)):
            world = WorldState(frame, None, []) if (frame := self.parameters.world_frame) else None
            self._publish(Answer(self._header, self._size, self._clock.now, estimates, world=world))

    def on_camera_found(self) -> None:
        """A camera has appeared. If it is the first, it gets the whole timeout for a frame."""
        if not self.frames:
            self._clock.read()
            self._watchdog.restart()

    def camera_is_silent(self) -> bool:
        self._clock.read()
        timeout = self.parameters.frame_timeout if self.frames else QUIET_START_SECONDS
        return self.active and self._watchdog.overdue(timeout)

    def on_failure(self, error: Exception) -> None:
        """`on_frame` has raised. The last message must not stay confident."""
        self._health.warn("failure", f"tracking failed on a frame: {error!r}", error=True)
        self.suspend(LostReason.NO_FRAMES)

    # Requests.

    def start(self, request: Any, source: str) -> StartResult:
        """From anything with the fields of an InitTarget request."""
        return self._start(source, **{name: getattr(request, name) for name in REQUEST_FIELDS})

    def on_target(self, detection: Any) -> None:
        class_id, stamp = class_and_score(detection)[0], detection.header.stamp
        self._start("topic", id=detection.id, class_id=class_id, bbox=detection.bbox, stamp=stamp)

    def on_click(self, point: Any) -> None:
        """One click on a candidate starts it. Elsewhere, two mark opposite corners of a box."""
        self._clock.read()
        first, self._first_click = self._first_click, None
        if first and self._clock.since(first[1]) <= CLICK_SECONDS:
            box = Box.between(first[0], (point.x, point.y))
            self._start("clicks", bbox=self.messages.bbox(box))
        elif self._is_on_candidate((point.x, point.y)):
            self._start("clicks", bbox=self.messages.bbox(Box(point.x, point.y, 0, 0)))
        else:
            self._first_click = (point.x, point.y), self._clock.steady

    def remove(self, request: Any, source: str) -> RemoveResult:
        """From anything with the fields of a RemoveTarget request."""
        if not self._targets:
            return RemoveResult(False, "the node is not configured")
        return self._targets.remove(None if request.all else request.id or DEFAULT_ID, source)

    def repeat(self, event: Any) -> None:
        """Carries out a TargetEvent that was recorded or typed, and publishes it again."""
        assert self.tracker and self._targets
        try:
            done = self._targets.repeat(event)
        except TooOldError as error:
            self.missed_starts.append(f"it lacks the frame that {event.id!r} started on: {error}")
            return
        if done:
            event = copy(event)
            event.generation = self.tracker.generation(event.id)
            event.frames_processed = self.frames
            self._publish(Notice("events", event))

    def change_parameters(self, changes: dict[str, Any]) -> None:
        """Takes all the changes, or none with an InputError."""
        parameters = self.parameters.changed(changes)
        for name in changes:
            differs = getattr(parameters, name) != getattr(self.parameters, name)
            if differs and self.tracker and not FIELDS[name].metadata["live"]:
                raise InputError(f"{name} changes only while the node is unconfigured")
        before, self.parameters = self.parameters, parameters
        if self.tracker and parameters != before:
            self.tracker.certainty_threshold = parameters.certainty_threshold
            self.tracker.reacquire_timeout = parameters.reacquire_timeout
            self._announce_parameters(configured=False)

    def _is_on_candidate(self, point: tuple[float, float]) -> bool:
        try:
            return bool(
                self._hand_over and self._hand_over.under(point, 0, self._size, self.parameters)
            )
        except BoxError:
            return False

    def _start(self, source: str, **fields: Any) -> StartResult:
        result = StartResult(Code.INACTIVE, NOT_ACTIVE)
        if self._hand_over and self.active:
            self._clock.read()
            request = self._types.TargetEvent(source=source, **fields)
            result = self._hand_over.start(request, self._size, self.parameters)
        if not result.success:
            self._health.log(source, f"refused a target from {source}: {result.message}")
        return result

    def _announce(self, message: Any, topic: str = "events") -> None:
        """Publishes a TargetEvent or a ParameterChange, with its place among the frames."""
        self._clock.read()
        message.header, message.frames_processed = self._header, self.frames
        message.published = self.messages.time(self._clock.now)
        self._publish(Notice(topic, message))

    def _announce_parameters(self, configured: bool) -> None:
        values = json.dumps(asdict(self.parameters))
        change = self._types.ParameterChange(configured=configured, parameters=values)
        self._announce(change, "parameters")

    # The lifecycle.

    def configure(self) -> None:
        """Loads the model, or raises a UastError."""
        self.tracker = self.parameters.tracker()
        self.tracker.generations = self._generations
        self._freeze = FreezeDetector()
        self._announce_parameters(configured=True)
        self._targets = Targets(
            self.tracker, self._types, self._clock, self._health, self._announce
        )
        self._hand_over = HandOver(self._targets, self._types, self._clock, self._health)
        if self.tracker.device_warning:
            self._health.warn("device", self.tracker.device_warning)
        if self.tracker.calibration_warning:
            self._health.warn("calibration", self.tracker.calibration_warning)
        if self.parameters.box:  # It waits for as long as the camera takes to start.
            bbox = self.messages.bbox(parse_box(self.parameters.box))
            request = self._types.TargetEvent(source="the box parameter", bbox=bbox)
            self._targets.start(request, math.inf)

    def activate(self) -> None:
        self.active = True
        # This counts the time spent inactive, which may have let targets expire.
        self.suspend(LostReason.NODE_STOPPED)
        self._watchdog.restart()

    def deactivate(self) -> None:
        if self.active:
            self.active = False
            self.waiting.clear()
            self.suspend(LostReason.NODE_STOPPED)
            self.localizer.forget_inputs()

    def cleanup(self) -> None:
        self.deactivate()
        if self._targets:
            self._targets.remove(None, "cleanup")
        self.tracker = self._targets = self._hand_over = None
