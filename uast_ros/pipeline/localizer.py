"""Adds bearing, range and a place in the world to estimates, from camera_info, depth and TF."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from uast_ros.errors import InputError, UastError
from uast_ros.media.camera_messages import seconds
from uast_ros.pipeline import ranging
from uast_ros.pipeline.camera_model import CameraModel, Size, calibration_of
from uast_ros.pipeline.depth_buffer import DepthBuffer
from uast_ros.pipeline.outline import Outline, Upright
from uast_ros.pipeline.outputs import WorldState
from uast_ros.pipeline.parameters import Parameters
from uast_ros.pipeline.ranging import Range
from uast_ros.pipeline.stature import Stature
from uast_ros.pipeline.world import World
from uast_ros.tracking.estimate import Estimate, State

RECTIFIED_TOPIC = re.compile(r"(^|[/_])rect(ified)?([/_]|$)")
USUAL_INTERVAL = 1 / 30  # Seconds; stands in where the stamps do not give the time between frames.


class Localizer:
    """Give it the side inputs as they come. For each frame, call `advance` and then `localize`.

    `warn` takes a subject and a text.
    """

    def __init__(self, warn: Callable[[str, str], None]) -> None:
        self._warn = warn
        self.info: Any = None
        self.depth = DepthBuffer()
        self.world = World()
        self.image_topic = ""  # Its name says whether the image is rectified.
        self.no_info = "there is no camera_info"  # The warning if range is wanted without it.
        self.camera: CameraModel | None = None  # Of the current frame, as are the next four.
        self._header: Any = None
        self._size: Size = (0, 0)
        self._time = 0.0  # Seconds, by the stamps where they advance.
        self._parameters = Parameters()
        self._calibration: object = None  # What `camera` was made from.
        self._statures: dict[tuple[str, int, bool], Stature] = {}

    def forget_inputs(self) -> None:
        """Transforms stay: their stamps keep old ones from use, and static ones come only once."""
        self.info, self.depth = None, DepthBuffer()

    def pending(self, header: Any, parameters: Parameters) -> bool:
        """Whether this frame's depth or transform is still on its way."""
        if self.depth.pending(header, parameters.depth_max_offset):
            return True
        return bool(parameters.world_frame) and self.world.pending(header, parameters.world_frame)

    def advance(self, header: Any, size: Size, parameters: Parameters) -> None:
        """Finds the camera's model and pose for this frame."""
        interval = seconds(header.stamp) - seconds(self._header.stamp) if self._header else 0
        self._time += interval if interval > 0 else USUAL_INTERVAL
        if _basis(parameters) != _basis(self._parameters):
            self.world.forget_targets()
        self._header, self._size, self._parameters = header, size, parameters
        try:
            self.camera = self._camera_model()
        except InputError as error:
            self.camera = None
            self._warn("bearing", f"no bearing or range: {error}")
        if parameters.world_frame:
            try:
                self.world.advance(header, parameters, self.camera, size)
            except InputError as error:
                self._warn("transform", f"no position: {error}")
        elif parameters.ground_height is not None:
            self._warn("transform", "ground_height has no effect until world_frame is set")

    def localize(self, estimates: list[Estimate]) -> tuple[list[Estimate], WorldState | None]:
        """The estimates with bearing and range; and with a world_frame, the world's state."""
        if self.camera:
            estimates = [self._localized(estimate, self.camera) for estimate in estimates]
        alive = {(estimate.id, estimate.generation) for estimate in estimates}
        self._statures = {key: kept for key, kept in self._statures.items() if key[:2] in alive}
        self._check_pose_target(estimates)
        if not (frame := self._parameters.world_frame):
            return estimates, None
        placed = self.world.estimates(estimates, self._parameters.coast_seconds)
        view = self.world.view
        return estimates, WorldState(frame, view.pose if view else None, placed)

    def _camera_model(self) -> CameraModel | None:
        parameters = self._parameters
        if self.info is None:
            if self.depth.images or parameters.target_height or parameters.world_frame:
                raise InputError(self.no_info)
            return None
        rectified = parameters.rectified
        if rectified is None:  # Some drivers leave P empty.
            rectified = bool(RECTIFIED_TOPIC.search(self.image_topic) and self.info.p[0])
        calibration = calibration_of(self.info), rectified, self._size
        if self.camera and calibration == self._calibration:
            return self.camera
        camera, self._calibration = CameraModel.from_camera_info(self.info, rectified), calibration
        camera.check_size(self._size)
        return camera

    def _localized(self, estimate: Estimate, camera: CameraModel) -> Estimate:
        if estimate.state is State.LOST:
            return estimate
        outline = Outline.of(estimate, camera, self._size)
        known: dict[str, Any] = {"bearing": outline.bearing}
        if math.isfinite(stddev := outline.bearing_stddev):  # The box was measured on this frame.
            known["bearing_stddev"] = stddev
            if found := self._range(estimate, outline):
                known.update(range=found.metres, range_stddev=found.stddev)
                known["range_source"] = found.source
                self.world.measure(estimate, outline, found)
        return replace(estimate, **known)

    def _range(self, estimate: Estimate, outline: Outline) -> Range | None:
        ranges, causes = [], []
        for source in self._sources(estimate, outline):
            try:
                ranges.append(source())
            except UastError as error:
                causes.append(str(error))
        if ranges and not (ranges := self.world.plausible(estimate, ranges)):
            causes.append("the range contradicts the target's track")
        if not ranges:
            if causes:
                why = "; ".join(dict.fromkeys(causes))
                self._warn("range", f"no range for {estimate.id!r}: {why}")
            return None
        return ranging.fused(ranges)

    def _sources(self, estimate: Estimate, outline: Outline) -> Iterator[Callable[[], Range]]:
        parameters, view = self._parameters, self.world.view
        if self.depth.images:
            yield partial(self._from_depth, estimate, outline)
        height, ground = parameters.target_height, parameters.ground_height
        if not height and (ground is None or not view):
            return
        body = Upright.of(outline, view.up if view else None)
        # Heights that are corrected for the camera's attitude do not compare with the others.
        stature = self._statures.setdefault((estimate.id, estimate.generation, not view), Stature())
        if not any(outline.cut):
            stature.update(body, self._time, sure=estimate.state is State.TRACKING)
        if height:
            yield partial(ranging.from_height, outline, body, stature, height, bool(view))
        if view and ground is not None:
            yield partial(ranging.from_ground, outline, body, stature, view, parameters)

    def _from_depth(self, estimate: Estimate, outline: Outline) -> Range:
        depth = self.depth.at(self._header, self._size, self._parameters.depth_max_offset)
        return ranging.from_depth(estimate.box, outline, depth, self._size)

    def _check_pose_target(self, estimates: list[Estimate]) -> None:
        """Another target never stands in, as a robot would then drive to the wrong one."""
        name = self._parameters.pose_target
        ranged = next((estimate.id for estimate in estimates if estimate.range_source), None)
        if name and ranged and all(estimate.id != name for estimate in estimates):
            advice = f"set pose_target to {ranged!r}, or to '' if no pose is wanted"
            self._warn("pose", f"no ~/pose, as there is no target {name!r}: {advice}")


def _basis(parameters: Parameters) -> tuple[object, ...]:
    """Positions from before a change of these do not compare with those after it."""
    return parameters.world_frame, parameters.ground_height, parameters.target_height
