"""Noticing a camera that sends the same picture again and again."""

from __future__ import annotations

from uast_ros.frame import Frame


class FreezeDetector:
    """A real sensor's noise changes every frame, so equal pixels mean a hung driver or a simulator.

    Under the same stamp they are not a new frame at all. Under a new stamp they may be a
    simulated scene in which nothing moves, so they are tracked.
    """

    def __init__(self) -> None:
        self._last: Frame | None = None
        self.frozen_since: float | None = None  # The stamp at which the picture last changed.

    def is_repeat(self, frame: Frame) -> bool:
        """Whether this is the last frame again, with its stamp."""
        last = self._last
        return last is not None and frame.stamp == last.stamp and frame.same_pixels(last)

    def update(self, frame: Frame) -> float:
        """Takes a new frame, and gives the seconds for which the picture has stood still."""
        last, self._last = self._last, frame
        if last is None or not frame.same_pixels(last):
            self.frozen_since = None
            return 0.0
        if self.frozen_since is None:
            self.frozen_since = last.stamp or 0.0
        return (frame.stamp or 0.0) - self.frozen_since
