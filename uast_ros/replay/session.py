"""One input through the pipeline, on the input's own clock."""

from __future__ import annotations

import hashlib
import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from uast_ros.bundle import model_file
from uast_ros.errors import InputError
from uast_ros.media.bags.answers import answers
from uast_ros.media.bags.bag import Bag
from uast_ros.media.bags.records import TYPES
from uast_ros.media.bags.topics import named_topic, transform_topics
from uast_ros.media.run_metadata import RunMetadata
from uast_ros.media.source import Shot, Source
from uast_ros.pipeline.candidates import DETECTION_TYPES
from uast_ros.pipeline.outputs import Answer, Output
from uast_ros.pipeline.parameters import FIELDS, Parameters
from uast_ros.pipeline.pipeline import Pipeline
from uast_ros.pipeline.timing import TICK_SECONDS
from uast_ros.replay.recorded_events import RecordedParameters, recorded_events, recorded_parameters
from uast_ros.replay.recorded_schedule import Outage, RecordedSchedule
from uast_ros.replay.schedule import BoxSchedule, EventSchedule, Turn, TypedBox, typed_boxes

log = logging.getLogger(__name__)

TICK = round(TICK_SECONDS * 1e9)
# A recorder's clock can leap by years. So a gap gets only this many ticks, and a few at its end.
MAX_TICKS = 600


class Step(NamedTuple):
    """One output of the pipeline."""

    time: int  # On the input's clock, in nanoseconds.
    output: Output
    shot: Shot | None  # The frame that it answers, if it answers one.


class _Log:
    """A replay names each problem once. What becomes of its targets is in its results."""

    def __init__(self) -> None:
        self._warned: set[str] = set()

    def info(self, text: str) -> None:
        log.debug(text)

    def log(self, subject: str, text: str) -> None:
        log.debug(text)

    def warn(self, subject: str, text: str, *, error: bool = False) -> None:
        if subject not in self._warned:
            self._warned.add(subject)
            log.warning(text)


class Session:
    """Targets come from `boxes`; failing that from recorded events, or the `box` parameter.
    `candidates` names a detector's topic, which then starts targets as it would in the node.

    The parameters that are `given` win over the defaults, and as flown over the flight's.
    """

    def __init__(
        self,
        source: Source,
        given: dict[str, Any],
        boxes: Sequence[TypedBox],
        node: str,
        as_flown: bool,
        candidates: str = "",
    ) -> None:
        first = next(source.shots(), None)
        if first is None:
            raise InputError(f"no frame can be read: {'; '.join(source.problems)}")
        bag = source.bag
        events = recorded_events(bag, node, first.stamp) if bag and not boxes else []
        self._candidates = _detector_topic(bag, candidates, as_flown) if candidates else ""
        if candidates:  # The pipeline decides these starts anew.
            events = [event for event in events if event.source != "candidates"]
        self._schedule: EventSchedule | RecordedSchedule = EventSchedule(events)
        flown: dict[str, Any] = {}
        if as_flown:
            self._schedule = _as_flown(bag, node, events)
            flown = self._schedule.parameters
        self.source, self.node, self._given, self._as_flown = source, node, given, as_flown
        self.parameters = Parameters().changed(flown | given)
        if not boxes and not events and self.parameters.box:
            boxes = typed_boxes([self.parameters.box])
        if not (boxes or events or candidates):
            raise InputError("there is nothing to track, and no recorded events: give --box")
        self._boxes = BoxSchedule(boxes, first)
        self._now, self._next_tick = first.time, first.time + TICK
        self._later: Sequence[Any] = ()
        self._unanswered: deque[Shot] = deque()
        self._steps: list[Step] = []

        self._fixed: dict[str, Any] = {"box": ""}  # The schedules start the targets.
        if not (events or candidates):  # Nothing else can ask for a past frame.
            self._fixed["history_seconds"] = 0
        if not bag:  # A video's frames come at its own rate, however slow that is.
            longest = FIELDS["frame_timeout"].metadata["within"][1]
            timeout = max(self.parameters.frame_timeout, 3 / source.fps)
            self._fixed["frame_timeout"] = min(timeout, longest)
        parameters = self.parameters.changed(self._fixed)
        self._pipeline = Pipeline(parameters, TYPES, lambda: self._now, self._collect, _Log())
        self._pipeline.localizer.no_info = (
            "there is no camera_info beside the image; give --camera-info"
        )
        self._pipeline.localizer.image_topic = source.topics.image
        self._pipeline.configure()
        self._pipeline.activate()

    @property
    def frames(self) -> int:
        return self._pipeline.frames

    @property
    def problems(self) -> list[str]:
        """Why the run may lack something."""
        late = [f"it ends before {b.id!r} starts, at {b.seconds:g} s" for b in self._boxes.waiting]
        missed = self._pipeline.missed_starts
        return [*self.source.problems, *self._schedule.problems, *missed, *late]

    def metadata(self, path: Path) -> RunMetadata:
        """The record of this run on the input at `path`, as it stands before the first frame."""
        assert self._pipeline.tracker
        model, engine = self.parameters.model, self._pipeline.tracker.engine_name
        return {
            "model": model,
            "model_sha256": hashlib.sha256(model_file(model).read_bytes()).hexdigest(),
            "calibrated": not self._pipeline.tracker.calibration_warning,
            "engine": engine,
            "precision": engine.split()[-1],
            "input": str(path.resolve()),
            "topics": self.source.topics._asdict(),
            "fps": self.source.fps,
            "node": self.node,
            "parameters": asdict(self.parameters),
            "frames": 0,
            "problems": [],
        }

    def steps(self) -> Iterator[Step]:
        pipeline, topics = self._pipeline, self.source.topics
        side_inputs: dict[str, Callable[[Any], None]] = {
            topics.camera_info: pipeline.on_camera_info,
            topics.depth: pipeline.on_depth,
            self._candidates: pipeline.on_candidates,
        }
        # As flown, world_frame may have been set in mid-flight.
        if self.source.bag and (self.parameters.world_frame or self._as_flown):
            moving, static = transform_topics(self.source.bag)
            side_inputs[moving] = pipeline.on_transforms
            side_inputs[static] = partial(pipeline.on_transforms, static=True)
        for item in self.source.read(*filter(None, side_inputs)):
            self._advance(item.time)
            if not isinstance(item, Shot):
                side_inputs[item.topic](item.message)
            elif pipeline.is_new(item.frame) and (turn := self._schedule.turn(item)):
                self._play(item, turn)
            yield from self._take_steps()
        pipeline.release(everything=True)
        self._repeat(self._later)
        yield from self._take_steps()

    def _advance(self, time: int) -> None:
        """Moves the clock on, with the ticks that the node's timer would have made meanwhile.

        As flown there are none, since the outages are the recorded ones.
        """
        ticks = 0
        while not self._as_flown and self._next_tick < time:
            ticks += 1
            if ticks == MAX_TICKS:
                self._next_tick = max(self._next_tick, time - 2 * TICK)
            self._now, self._next_tick = self._next_tick, self._next_tick + TICK
            self._pipeline.release()
            self._pipeline.tick()
        self._now, self._next_tick = time, min(self._next_tick, time + TICK)
        self._pipeline.release()  # A frame whose wait is over must not see what comes next.

    def _play(self, shot: Shot, turn: Turn) -> None:
        if self._later or turn.before:
            self._pipeline.release(everything=True)
        self._repeat([*self._later, *turn.before])
        self._now, self._later = shot.time, ()
        self._unanswered.append(shot)
        events = [*turn.shown, *self._boxes.due(shot)]
        self._pipeline.on_frame(shot.frame, shot.header, events, partial(self._answered, turn))

    def _answered(self, turn: Turn) -> None:
        self._unanswered.popleft()
        # An outage moves the clock ahead, and a cleanup drops the frames that are waiting. So from
        # the first of these on, the rest is kept for just before the next frame.
        at_once = sum(1 for _ in takewhile(_is_immediate, turn.later))
        self._repeat(turn.later[:at_once])
        self._later = [*self._later, *turn.later[at_once:]]

    def _repeat(self, items: Sequence[Any]) -> None:
        pipeline = self._pipeline
        for item in items:
            if isinstance(item, Outage):
                self._now = item.time
                pipeline.suspend(item.reason, item.elapsed)
            elif not isinstance(item, RecordedParameters):
                pipeline.repeat(item)
            elif item.configured:
                self._reconfigure(item.values | self._given | self._fixed)
            else:
                pipeline.change_parameters(item.values | self._given | self._fixed)

    def _reconfigure(self, values: dict[str, Any]) -> None:
        pipeline, localizer = self._pipeline, self._pipeline.localizer
        # This is repeated just before the next frame, whose side inputs have been read already.
        info, depth = localizer.info, localizer.depth
        pipeline.cleanup()
        pipeline.change_parameters(values)
        pipeline.configure()
        pipeline.activate()
        localizer.info, localizer.depth = info, depth

    def _collect(self, output: Output) -> None:
        shot = self._unanswered[0] if isinstance(output, Answer) and output.frame else None
        self._steps.append(Step(self._now, output, shot))

    def _take_steps(self) -> list[Step]:
        steps, self._steps = self._steps, []
        return steps


def _is_immediate(item: Any) -> bool:
    reconfigures = isinstance(item, RecordedParameters) and item.configured
    return not (isinstance(item, Outage) or reconfigures)


def _detector_topic(bag: Bag | None, name: str, as_flown: bool) -> str:
    if not bag:
        raise InputError("--candidates names a topic, so the input must be a bag")
    if as_flown:
        raise InputError("--as-flown repeats the flight's own starts: leave out --candidates")
    return named_topic(bag, name, bag.topics(*DETECTION_TYPES), "topic of detections")


def _as_flown(bag: Bag | None, node: str, events: Sequence[Any]) -> RecordedSchedule:
    changes = recorded_parameters(bag, node) if bag else []
    schedule = RecordedSchedule(answers(bag, node) if bag else (), events, changes)
    if not schedule.parameters:
        log.warning(
            "the flight's parameters are not known, as %s/parameters was not recorded: "
            "those that --params-file does not give take their defaults",
            node,
        )
    return schedule
