"""A drone with a camera that looks ahead and down, and the messages that it would send."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from uast_ros.pipeline.messages import Messages
from uast_ros.pipeline.transforms import SECOND, Pose
from uast_ros.simulation import park

WORLD, BODY, CAMERA = "odom", "base_link", "camera_optical"
EPOCH = 1000 * SECOND  # The stamp of time zero.
FRAME_RATE, POSE_RATE = 15, 50  # Hz
RESPONSE_SECONDS = 0.4  # The lag with which it reaches a commanded velocity.
YAW_RESPONSE_SECONDS = 0.15
# The errors of the poses that it reports: in metres along x, y, z, and radians about them.
POSE_JITTER = np.array([0.02, 0.02, 0.02, *np.radians([0.1, 0.1, 0.1])])  # New in each sample.
POSE_DRIFT = np.array([0.03, 0.03, 0.05, *np.radians([0.2, 0.2, 0.2])])
DRIFT_SECONDS = 5.0


def turned(roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0) -> Pose:
    """As ROS counts them: with x ahead and z up, a positive pitch looks down."""
    about_x = Pose(orientation=(math.sin(roll / 2), 0, 0, math.cos(roll / 2)))
    about_y = Pose(orientation=(0, math.sin(pitch / 2), 0, math.cos(pitch / 2)))
    about_z = Pose(orientation=(0, 0, math.sin(yaw / 2), math.cos(yaw / 2)))
    return about_z.then(about_y).then(about_x)


OPTICAL = turned(roll=-math.pi / 2, yaw=-math.pi / 2)  # An optical frame has z ahead and y down.


class Drone:
    """It holds its height, and sways a little. `types` has a constructor for each message."""

    def __init__(
        self,
        types: Any,
        position: tuple[float, float, float],
        pitch: float,
        seed: int,
        epoch: int = EPOCH,
    ) -> None:
        self.position, self.yaw, self.time = np.array(position, float), 0.0, 0.0
        self.command = 0.0, 0.0, 0.0  # Speed ahead, speed to the left, and rate of yaw.
        self._velocity, self._yaw_rate = np.zeros(3), 0.0
        self._types, self._messages, self._epoch = types, Messages(types), epoch
        self._mount = turned(pitch=pitch).then(OPTICAL)
        self._random = np.random.default_rng(seed)
        self._drift = self._random.normal(0, POSE_DRIFT)
        self._samples = 0
        self._last_two = [self._body()] * 2

    def fly(self, until: float) -> Iterator[Any]:
        """Flies on to the first pose sample after this time. Gives the messages for /tf."""
        while self.time <= until:
            if self._samples:
                self._step(1 / POSE_RATE)
            self.time, self._samples = self._samples / POSE_RATE, self._samples + 1
            self._last_two = [self._last_two[1], self._body()]
            error = (self._drift + self._random.normal(0, POSE_JITTER)).tolist()
            reported = self._body().then(Pose(tuple(error[:3]), turned(*error[3:]).orientation))
            yield self._transform(WORLD, BODY, reported)

    def camera(self, time: float) -> Pose:
        """The true pose of the optical frame, at the time last given to `fly`."""
        before, after = self._last_two
        return after.towards(before, (self.time - time) * POSE_RATE).then(self._mount)

    def mounting(self) -> Any:
        """The message for /tf_static."""
        return self._transform(BODY, CAMERA, self._mount)

    def header(self, time: float, frame: str = CAMERA) -> Any:
        stamp = self._messages.time(self._epoch + round(time * SECOND))
        return self._types.Header(stamp=stamp, frame_id=frame)

    def camera_info(self) -> Any:
        size = {"width": park.WIDTH, "height": park.HEIGHT}
        return self._types.CameraInfo(header=self.header(0), k=park.MATRIX.ravel(), **size)

    def _step(self, dt: float) -> None:
        ahead, left, yaw_rate = self.command
        wanted = turned(yaw=self.yaw).apply((ahead, left, 0.0))
        self._velocity += (wanted - self._velocity) * dt / RESPONSE_SECONDS
        self._yaw_rate += (yaw_rate - self._yaw_rate) * dt / YAW_RESPONSE_SECONDS
        self.position += self._velocity * dt
        self.yaw += self._yaw_rate * dt
        kept = math.exp(-dt / DRIFT_SECONDS)
        self._drift = kept * self._drift + math.sqrt(1 - kept**2) * self._random.normal(
            0, POSE_DRIFT
        )

    def _body(self) -> Pose:
        sway = 0.03 * math.sin(1.7 * self.time), 0.02 * math.sin(2.3 * self.time)
        return Pose(tuple(self.position.tolist()), turned(*sway, self.yaw).orientation)

    def _transform(self, parent: str, child: str, pose: Pose) -> Any:
        item = self._types.TransformStamped(
            header=self.header(self.time, parent), child_frame_id=child
        )
        t, q = item.transform.translation, item.transform.rotation
        t.x, t.y, t.z = map(float, pose.position)
        q.x, q.y, q.z, q.w = map(float, pose.orientation)
        return self._types.TFMessage(transforms=[item])
