"""Where an object was last seen and how it moved, and so where it may be now."""

from __future__ import annotations

import math

import numpy as np

from uast_ros.boxes import Array, Box
from uast_ros.tracking.camera_motion import CameraMotion, projected
from uast_ros.tracking.config import TrackerConfig


class Trajectory:
    """A constant-velocity model. It is relative to the scene, so the camera may move."""

    def __init__(self, config: TrackerConfig, box: Box) -> None:
        self._config = config
        self.velocity = 0j  # In pixels a second, as x + yj.
        self._velocity_seconds = 0.0  # For how long it has been measured.
        self._point: complex  # Where it would be if it stood still.
        self._ray: Array  # The same in homogeneous coordinates, which also work behind the camera.
        self._start_at(box)

    def advance(self, motion: CameraMotion, seconds: float) -> None:
        """Go on to the next frame."""
        self._ray = motion.homography @ self._ray
        before, self._point = self._point, projected(self._ray)
        # Far outside the image a point moves without bound, but the angle's error does not grow.
        self.camera_error += motion.error * min(abs(self._point - before), 4 * self.last_seen.size)
        if motion.is_cut:
            self.camera_error += self._config.cut_error * self.last_seen.size
        self.age += seconds

    def observe(self, box: Box) -> None:
        config = self._config
        if self.age > config.max_extrapolation_seconds:
            self.velocity, self._velocity_seconds = 0j, 0.0
        elif self.age > 0:
            self._velocity_seconds = min(self._velocity_seconds, config.velocity_seconds) + self.age
            measured = (box.point - self._point) / self.age
            self.velocity += (measured - self.velocity) * self.age / self._velocity_seconds
        self._start_at(box)

    @property
    def if_stationary(self) -> Box:
        """Where it is if only the camera has moved."""
        return self.last_seen.moved(self._point - self.last_seen.point)

    @property
    def predicted(self) -> Box:
        return self.last_seen.moved(self._predicted_point - self.last_seen.point)

    def stddev(self, drift: float) -> float:
        """Of the prediction, in pixels, if the object strays by `drift` sizes a second."""
        config, size = self._config, self.last_seen.size
        strayed = (drift * size + config.speed_error * abs(self.velocity)) * self.age
        return min(config.position_error * size + strayed, config.max_stddev * size)

    def log_likelihood(self, box: Box, *, crossing: bool = False) -> float:
        """Of the object being at this box.

        In a `crossing` it is compared with a neighbour's, and the camera's error is common to both.
        """
        config = self._config
        stddev = (
            self.stddev(config.crossing_drift)
            if crossing
            else self.stddev(config.drift) + self.camera_error
        )
        return log_density(abs(box.point - self._predicted_point), stddev, box)

    @property
    def _predicted_point(self) -> complex:
        return self._point + self.velocity * min(self.age, self._config.max_extrapolation_seconds)

    def _start_at(self, box: Box) -> None:
        self.last_seen = box  # In the pixels of the frame that it was seen on.
        self.age = 0.0  # Seconds since then.
        self.camera_error = 0.0  # In pixels, of the camera's motion since then.
        self._point, self._ray = box.point, np.array([*box.centre, 1.0])


def log_density(distance: float, stddev: float, box: Box) -> float:
    """Of a box so far from where it was expected, with the box's own size as the unit of length.

    It is Student's t with four degrees of freedom, because objects do turn and jump.
    """
    return -2 * math.log(stddev / box.size) - 3 * math.log1p((distance / stddev) ** 2 / 4)
