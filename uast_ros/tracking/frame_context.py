"""A frame in its stream: how long after the last one it came, and how the camera moved."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.frame import Frame

THUMBNAIL = 64
TAPER = cv2.createHanningWindow((THUMBNAIL, THUMBNAIL), cv2.CV_32F)


def thumbnail(frame: Frame) -> Array:
    return frame.crop(Box(0, 0, frame.width, frame.height), THUMBNAIL)


@dataclass
class FrameContext:
    frame: Frame
    interval: float  # Seconds since the last frame.
    jumped: bool  # Time went backwards, or far ahead.
    thumbnails: tuple[Array, Array]  # Of the last frame, and of this one.

    @cached_property
    def camera_shift(self) -> complex:
        """How far the picture as a whole moved, in pixels. Worked out only if a target asks."""
        before, after = (
            cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY).astype(np.float32)
            for picture in self.thumbnails
        )
        (dx, dy), strength = cv2.phaseCorrelate(before - before.mean(), after - after.mean(), TAPER)
        if not strength > 0.1:
            return 0j
        return complex(dx * self.frame.width, dy * self.frame.height) / THUMBNAIL
