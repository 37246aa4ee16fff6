"""Noticing a camera that sends the same picture again and again."""

from __future__ import annotations

import math

from uast_ros.frame import Frame
from uast_ros.pipeline.transforms import Pose

# A camera that moves or turns this much must see something new. Less may be drift in its pose.
MOVED_METRES, TURNED_RADIANS = 0.2, math.radians(2)


class FreezeDetector:
    """A real sensor's noise changes every frame, so equal pixels mean a hung driver or a simulator.

    Under the same stamp they are not a new frame at all. Under a new stamp they may be a
    simulated scene in which nothing moves, so they are tracked unless the camera is known to move.
    """

    def __init__(self) -> None:
        self._last: Frame | None = None
        self.frozen_since: float | None = None  # The stamp at which the picture last changed.
        self._pose: Pose | None = None  # The camera's, when the picture froze.
        self._stuck = False

    def is_repeat(self, frame: Frame) -> bool:
        """Whether this is the last frame again, with its stamp."""
        last = self._last
        return last is not None and frame.stamp == last.stamp and frame.same_pixels(last)

    def update(self, frame: Frame) -> float:
        """Takes a new frame, and gives the seconds for which the picture has stood still."""
        last, self._last = self._last, frame
        if last is None or not frame.same_pixels(last):
            self.frozen_since, self._pose, self._stuck = None, None, False
            return 0.0
        if self.frozen_since is None:
            self.frozen_since = last.stamp or 0.0
        return (frame.stamp or 0.0) - self.frozen_since

    def is_stuck(self, pose: Pose | None) -> bool:
        """Takes the camera's pose on a frozen frame. Says whether it has moved since it froze."""
        self._pose = self._pose or pose
        if self._pose and pose:
            change = self._pose.inverse().then(pose)
            turned = abs(change.orientation[3]) < math.cos(TURNED_RADIANS / 2)
            self._stuck |= turned or math.hypot(*change.position) > MOVED_METRES
        return self._stuck
