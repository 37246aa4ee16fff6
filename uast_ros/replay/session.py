"""One input through the pipeline, on the input's own clock."""

from __future__ import annotations

import hashlib
import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from uast_ros.bundle import model_file
from uast_ros.errors import InputError
from uast_ros.media.bags.answers import answers
from uast_ros.media.bags.records import TYPES
from uast_ros.media.run_metadata import RunMetadata
from uast_ros.media.source import Shot, Source
from uast_ros.pipeline.outputs import Answer, Output
from uast_ros.pipeline.parameters import Parameters
from uast_ros.pipeline.pipeline import Pipeline
from uast_ros.pipeline.targets import has_picture
from uast_ros.replay.recorded_events import recorded_events
from uast_ros.replay.recorded_schedule import Outage, RecordedSchedule
from uast_ros.replay.schedule import BoxSchedule, EventSchedule, Turn, TypedBox, typed_boxes

log = logging.getLogger(__name__)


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
    """Targets come from `boxes`; failing that from recorded events, or the `box` parameter."""

    def __init__(
        self,
        source: Source,
        parameters: Parameters,
        boxes: Sequence[TypedBox],
        node: str,
        as_flown: bool,
    ) -> None:
        first = next(source.shots(), None)
        if first is None:
            raise InputError(f"no frame can be read: {'; '.join(source.problems)}")
        bag = source.bag
        events = recorded_events(bag, node, first.stamp) if bag and not boxes else []
        if not boxes and not events:
            if not parameters.box:
                raise InputError("there is nothing to track, and no recorded events: give --box")
            boxes = typed_boxes([parameters.box])
        self.source, self.parameters, self.node = source, parameters, node
        self._boxes = BoxSchedule(boxes, first)
        self._schedule = (
            RecordedSchedule(answers(bag, node) if bag else (), events)
            if as_flown
            else EventSchedule(events)
        )
        self._now = first.time
        self._unanswered: deque[Shot] = deque()
        self._steps: list[Step] = []

        # The schedules start the targets, and only a recorded event can ask for a past frame.
        history = parameters.history_seconds if events else 0
        parameters = replace(parameters, box="", history_seconds=history)
        self._pipeline = Pipeline(parameters, TYPES, lambda: self._now, self._collect, _Log())
        self._pipeline.localizer.no_info = (
            "there is no camera_info beside the image; give --camera-info"
        )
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
            "problems": ["the run did not finish"],
        }

    def steps(self) -> Iterator[Step]:
        pipeline, topics = self._pipeline, self.source.topics
        side_inputs: dict[str, Callable[[Any], None]] = {
            topics.camera_info: pipeline.on_camera_info,
            topics.depth: pipeline.on_depth,
        }
        for item in self.source.read(*filter(None, side_inputs)):
            self._now = item.time
            if not isinstance(item, Shot):
                side_inputs[item.topic](item.message)
            elif turn := self._schedule.turn(item):
                self._play(item, turn)
            steps, self._steps = self._steps, []
            yield from steps

    def _play(self, shot: Shot, turn: Turn) -> None:
        pipeline, shown = self._pipeline, []
        for event in turn.shown:
            if has_picture(event) and not event.frames_processed:
                pipeline.repeat(event)  # It was started from a picture before any frame had come.
            else:
                shown.append(event)
        self._unanswered.append(shot)
        pipeline.on_frame(shot.frame, shot.header, shown + self._boxes.due(shot))
        for item in turn.later:
            if isinstance(item, Outage):
                pipeline.suspend(item.reason, item.elapsed)
            else:
                pipeline.repeat(item)

    def _collect(self, output: Output) -> None:
        if not isinstance(output, Answer):
            self._steps.append(Step(self._now, output, None))
        elif output.frame:
            self._steps.append(Step(self._now, output, self._unanswered.popleft()))
