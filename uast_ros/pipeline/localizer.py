"""Adds bearing and range to estimates, from camera_info and depth."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from typing import Any

from uast_ros.boxes import Array
from uast_ros.errors import InputError, UastError
from uast_ros.media.camera_messages import depth_array, seconds
from uast_ros.pipeline import ranging
from uast_ros.pipeline.camera_model import CameraModel
from uast_ros.pipeline.outputs import Size
from uast_ros.pipeline.parameters import Parameters
from uast_ros.tracking.estimate import Estimate, State


def _same_shape(a: tuple[float, ...], b: Size) -> bool:
    return abs(a[0] * b[1] / (a[1] * b[0]) - 1) < 0.02


class Localizer:
    """Give it the messages as they come. `warn` takes a subject and a text."""

    def __init__(self, warn: Callable[[str, str], None]) -> None:
        self._warn = warn
        self.info: Any = None
        self.depths: deque[Any] = deque(maxlen=4)
        self.no_info = "there is no camera_info"  # The warning if range is wanted without it.
        self.camera: CameraModel | None = None  # As of the last frame.

    def clear(self) -> None:
        self.info = None
        self.depths.clear()

    def localize(
        self, estimates: list[Estimate], header: Any, size: Size, parameters: Parameters
    ) -> list[Estimate]:
        try:
            self.camera = self._camera_model(size, parameters)
        except InputError as error:
            self.camera = None
            self._warn("bearing", f"no bearing or range: {error}")
        if not (camera := self.camera):
            return estimates
        found = []
        for estimate in estimates:
            if estimate.state is not State.LOST:
                estimate = ranging.with_bearing(estimate, camera, size)
            if math.isfinite(estimate.bearing_stddev):  # The box was measured on this frame.
                estimate = self._ranged(estimate, camera, header, size, parameters)
            found.append(estimate)
        return found

    def _camera_model(self, size: Size, parameters: Parameters) -> CameraModel | None:
        if self.info is None:
            if self.depths or parameters.target_height:
                raise InputError(self.no_info)
            return None
        camera = CameraModel.from_camera_info(self.info, parameters.rectified)
        if not _same_shape(camera.region[2:], size):
            raise InputError(
                f"camera_info is for {camera.region.w}x{camera.region.h} pixels, and the image has "
                f"{size[0]}x{size[1]}; calibrate the camera in this mode"
            )
        return camera

    def _ranged(
        self,
        estimate: Estimate,
        camera: CameraModel,
        header: Any,
        size: Size,
        parameters: Parameters,
    ) -> Estimate:
        causes = []
        if self.depths:
            try:
                depth = self._depth(header, size, parameters.depth_max_offset)
                return ranging.with_depth(estimate, depth, size)
            except UastError as error:
                causes.append(str(error))
        if parameters.target_height:
            try:
                return ranging.with_height(estimate, parameters.target_height, camera, size)
            except UastError as error:
                causes.append(str(error))
        if causes:
            self._warn("range", f"no range for {estimate.id!r}: {'; '.join(causes)}")
        return estimate

    def _depth(self, header: Any, size: Size, max_offset: float) -> Array:
        def offset(image: Any) -> float:
            return abs(seconds(image.header.stamp) - seconds(header.stamp))

        image = min(reversed(self.depths), key=offset)
        depth = depth_array(image)
        if image.header.frame_id != header.frame_id or not _same_shape(depth.shape[::-1], size):
            raise InputError(
                f"depth is {image.width}x{image.height} in frame {image.header.frame_id!r}, and "
                f"the image {size[0]}x{size[1]} in {header.frame_id!r}: use aligned depth"
            )
        if offset(image) > max_offset:
            raise InputError(
                f"depth is {offset(image):.2f} s from the image: synchronise the two, or raise "
                "depth_max_offset"
            )
        return depth
