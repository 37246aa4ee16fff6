"""The camera on one frame, placed in the world."""

from __future__ import annotations

import numpy as np

from uast_ros.boxes import Array
from uast_ros.pipeline.camera_model import CameraModel, Size
from uast_ros.pipeline.transforms import Pose, Vector


class View:
    def __init__(self, model: CameraModel, size: Size, pose: Pose, attitude_stddev: float) -> None:
        self.model, self.size, self.pose = model, size, pose
        # The attitude's error in radians: the part that lasts, and what is new on each frame.
        self.attitude_bias, self.attitude_jitter = attitude_stddev, attitude_stddev / 2
        self.rotation, self.position = pose.rotation, np.array(pose.position)
        self.up: Vector = tuple(self.rotation[2].tolist())  # The world's z in the optical frame.

    def motion_since(self, before: View) -> Array | None:
        """The homography that takes pixels of a distant, still scene from that view to this.

        Such matrices chain exactly, so a turn away and back ends where it began. They leave out
        lens distortion, which is too much to leave out for a fisheye.
        """
        if self.model.fisheye or before.size != self.size:
            return None
        turn = self.rotation.T.dot(before.rotation)
        pinhole, back = self.model.pinhole(self.size)[0], before.model.pinhole(before.size)[1]
        return np.asarray(pinhole.dot(turn).dot(back))
