"""A frame in its stream: how long after the last one it came, and how the camera moved."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from uast_ros.boxes import Array, Box
from uast_ros.frame import Frame
from uast_ros.tracking.camera_motion import (
    MEASURED_ERROR,
    CameraMotion,
    Thumbnail,
    estimated_motion,
)

SNAPSHOT_SIDE = 1024  # A frame with more pixels than this square has is shrunk to it.


@dataclass
class FrameContext:
    """What is worked out from the frame is done once for all targets, and only if one asks."""

    frame: Frame
    clock: float  # The sum of all intervals so far.
    interval: float  # Seconds since the last frame.
    jumped: bool  # Time went backwards, or far ahead.
    thumbnails: tuple[Thumbnail, Thumbnail]  # Of the last frame, and of this one.
    homography: Array | None = None  # The camera's motion, where the robot has measured it.

    @cached_property
    def camera_motion(self) -> CameraMotion:
        if self.homography is not None:
            return CameraMotion(self.homography, MEASURED_ERROR)
        return estimated_motion(*self.thumbnails, self.frame)

    @cached_property
    def snapshot(self) -> Frame:
        return snapshot(self.frame)


def snapshot(frame: Frame) -> Frame:
    """A copy to keep, since the frame itself is a view of a buffer that may be used again."""
    if frame.width * frame.height <= SNAPSHOT_SIDE**2:
        return Frame.from_array(frame.bgr())
    return Frame.from_array(frame.crop(Box(0, 0, frame.width, frame.height), SNAPSHOT_SIDE))
