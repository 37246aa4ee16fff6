"""Predicting the box on the next frame, and smoothing its size."""

from __future__ import annotations

import math

from uast_ros.boxes import Box
from uast_ros.tracking.config import TrackerConfig
from uast_ros.tracking.frame_context import FrameContext


class BoxFilter:
    """There are two predictions, and the one that has lately been better counts for more.

    One carries on the box's motion in the image, which suits a camera that follows the target.
    The other adds the target's motion in the scene to the camera's, which suits one that does not.
    """

    def __init__(self, config: TrackerConfig) -> None:
        self._config = config
        self._in_image = self._in_scene = 0j  # The two predicted steps, in pixels.
        self._image_error = self._scene_error = 1.0  # Their fading sums of squared errors.
        self._growth = 0.0  # The logarithm of how much larger than the box the candidates are.

    def predict(
        self, box: Box, image_velocity: complex, scene_velocity: complex, context: FrameContext
    ) -> Box:
        config = self._config
        seconds = min(context.interval, config.max_prediction_seconds)
        self._in_image = image_velocity * seconds * config.momentum
        self._in_scene = context.camera_motion.shift_at(box.point) + scene_velocity * seconds
        if context.homography is not None:  # A measured motion of the camera is always believed.
            return box.moved(self._in_scene)
        share = self._image_error / (self._image_error + self._scene_error)
        return box.moved(self._in_image + share * (self._in_scene - self._in_image))

    def update(self, box: Box, seen: Box) -> float:
        """Learn from where the target was seen. Gives how far the size should move towards that.

        A low rate averages out the candidates' noise. It rises when they keep differing one way.
        """
        config, step = self._config, seen.point - box.point
        memory = config.prediction_memory
        self._image_error = memory * self._image_error + abs(step - self._in_image) ** 2 + 1e-6
        self._scene_error = memory * self._scene_error + abs(step - self._in_scene) ** 2 + 1e-6
        self._growth += (math.log(seen.size / box.size + 1e-6) - self._growth) / 2
        haste = min(abs(self._growth) / config.fast_growth, 1.0)
        return config.size_rate + haste * (config.max_size_rate - config.size_rate)
