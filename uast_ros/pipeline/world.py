"""The camera and the targets in the world frame, from frame to frame."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from uast_ros.boxes import Array, Box
from uast_ros.errors import InputError
from uast_ros.media.camera_messages import nanoseconds
from uast_ros.pipeline.camera_model import CameraModel, Size
from uast_ros.pipeline.outline import Outline
from uast_ros.pipeline.parameters import Parameters
from uast_ros.pipeline.ranging import Range
from uast_ros.pipeline.transforms import (
    SECOND,
    Pose,
    TransformBuffer,
    TransformError,
    TransformPending,
)
from uast_ros.pipeline.view import View
from uast_ros.pipeline.world_track import Measurement, WorldEstimate, WorldTrack
from uast_ros.tracking.estimate import Estimate, LostReason, State

# If a TRACKING target contradicts its track for this long, the track is what is wrong, as after a
# jump of the world frame.
RESTART_SECONDS = 1.0
GUIDE_SECONDS = 5.0  # For how long a prediction guides the search. By then it allows almost all.
ROUNDING = 1e-6  # Seconds.


class Guidance(NamedTuple):
    """What the world state tells the tracker, as the arguments of `Tracker.update`."""

    camera_motion: Array | None = None
    gates: dict[str, Callable[[Box], bool]] | None = None
    expected: dict[str, Box] | None = None


def _key(estimate: Estimate) -> tuple[str, int]:
    return estimate.id, estimate.generation


class World:
    """For each frame, call `advance`, `measure` for each target with a range, and `estimates`."""

    def __init__(self) -> None:
        self.transforms = TransformBuffer()
        self.view: View | None = None  # Of the current frame, if the camera's pose is known.
        self._before: View | None = None
        self._tracks: dict[tuple[str, int], WorldTrack] = {}
        self._stamp, self._interval = -1, 0.0

    def forget_targets(self) -> None:
        self._tracks, self.view = {}, None

    def pending(self, header: Any, frame: str) -> bool:
        """Whether the camera's pose at this image's stamp is still on its way."""
        try:
            self.transforms.lookup(frame, header.frame_id, nanoseconds(header.stamp))
        except TransformError as error:
            return isinstance(error, TransformPending)
        return False

    def pose(self, header: Any, frame: str) -> Pose | None:
        """The camera's at this image's stamp, if it is known."""
        try:
            return self.transforms.lookup(frame, header.frame_id, nanoseconds(header.stamp))
        except TransformError:
            return None

    def advance(
        self, header: Any, parameters: Parameters, model: CameraModel | None, size: Size
    ) -> None:
        """Moves on to this image. Raises an InputError if the camera's pose is not known."""
        self._before, self.view, frame = self.view, None, parameters.world_frame
        before, self._stamp = self._stamp, nanoseconds(header.stamp)
        self._interval = max(self._stamp - before, 0) / SECOND
        if self._stamp < before:
            self.transforms.rewind(self._stamp)
            self._tracks, self._before = {}, None
        oldest = max(parameters.coast_seconds, GUIDE_SECONDS) - self._interval + ROUNDING
        self._tracks = {key: track for key, track in self._tracks.items() if track.unseen <= oldest}
        for track in self._tracks.values():
            track.predict(self._interval)
        try:
            if self._stamp == before:  # Then nothing says when it was taken, as with stamps of 0.
                raise TransformError("the image's stamp has not advanced")
            pose = self.transforms.lookup(frame, header.frame_id, self._stamp)
        except TransformError as error:
            names = f"{frame!r} to the camera's {header.frame_id!r}"
            raise InputError(f"no transform from {names}: {error}") from None
        if model:
            self.view = View(model, size, pose, parameters.attitude_stddev)

    def guidance(self, estimates: list[Estimate]) -> Guidance:
        """For the current frame, given the estimates of the last."""
        if not (view := self.view):
            return Guidance()
        gates: dict[str, Callable[[Box], bool]] = {}
        expected = {}
        for estimate in estimates:
            track = self.track(estimate)
            if track and track.unmeasured <= RESTART_SECONDS and track.unseen <= GUIDE_SECONDS:
                gates[estimate.id] = partial(track.allows, view)
                if estimate.state is not State.TRACKING and (box := track.expected_box(view)):
                    expected[estimate.id] = box
        return Guidance(view.motion_since(self._before) if self._before else None, gates, expected)

    def track(self, estimate: Estimate) -> WorldTrack | None:
        return self._tracks.get(_key(estimate))

    def plausible(self, estimate: Estimate, ranges: list[Range]) -> list[Range]:
        """Those that do not contradict the target's track."""
        if (
            not (self.view and (track := self.track(estimate)))
            or track.unmeasured > RESTART_SECONDS
        ):
            return ranges
        return [found for found in ranges if track.agrees(self.view, found)]

    def measure(self, estimate: Estimate, outline: Outline, found: Range) -> None:
        if self.view and estimate.state is State.TRACKING:
            measurement, track = Measurement(self.view, outline, found), self.track(estimate)
            if not track or (not track.update(measurement) and track.unmeasured > RESTART_SECONDS):
                self._tracks[_key(estimate)] = WorldTrack(measurement)

    def estimates(self, estimates: list[Estimate], coast_seconds: float) -> list[WorldEstimate]:
        """Ends the frame. Gives the targets that have a position, and forgets the gone."""
        kept, found = {}, []
        for estimate in estimates:
            track = self.track(estimate)
            if not track or estimate.lost_reason is LostReason.EXPIRED:
                continue
            if estimate.state is State.LOST:
                track.lose()
            if track.unseen and estimate.state is State.TRACKING:
                track.unmeasured += self._interval
            kept[_key(estimate)] = track
            if self.view and track.unseen <= coast_seconds + ROUNDING:
                found.append(track.estimate(estimate))
        self._tracks = kept
        return found
