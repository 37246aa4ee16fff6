#!/usr/bin/env python3
"""Turns a gimbal so as to hold the target in the middle of the picture.

It aims by the bearing while the tracker is sure, which needs only camera_info. If the tracker has
a world_frame and a range, it goes on aiming at the predicted position while the target is hidden.
The rates on gimbal/rates are in rad/s: y pitches down, and z yaws left.
"""

import math
from typing import Any

from geometry_msgs.msg import Vector3
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from uast_ros.msg import CertaintyArray, WorldTargetArray

from uast_ros.pipeline.transforms import Pose, Vector
from uast_ros.ros.running import running

PARAMETERS: dict[str, Any] = {
    "target": "target",
    "gain": 3.0,  # 1/s
    "max_rate": 1.5,  # rad/s
    # With a single threshold, a certainty that hovers around it would jerk the gimbal.
    "stop_below": 0.3,
    "resume_above": 0.7,
}
MAX_AGE = 0.3  # s. A dead tracker cannot say that it has lost the target, so watch the clock too.


class Gimbal(Node):
    def __init__(self) -> None:
        super().__init__("gimbal")
        any_type = ParameterDescriptor(dynamic_typing=True)  # So that 2 is as good as 2.0.
        self.settings: dict[str, Any] = {
            name: type(default)(self.declare_parameter(name, default, any_type).value)
            for name, default in PARAMETERS.items()
        }
        self.seen: Vector | None = None  # Directions in the camera's optical frame.
        self.predicted: Vector | None = None
        self.heard = -math.inf
        self.publisher = self.create_publisher(Vector3, "gimbal/rates", 1)
        self.create_subscription(CertaintyArray, "tracker/certainty", self.on_certainty, 1)
        self.create_subscription(WorldTargetArray, "tracker/world", self.on_world, 1)
        self.create_timer(0.02, self.aim)

    def on_certainty(self, message: CertaintyArray) -> None:
        least = self.settings["stop_below" if self.seen else "resume_above"]
        self.seen, self.heard = None, self.get_clock().now().nanoseconds / 1e9
        for target in message.targets:
            sure = target.certainty >= least and math.isfinite(target.bearing.z)
            if target.id == self.settings["target"] and sure:
                self.seen = target.bearing.x, target.bearing.y, target.bearing.z

    def on_world(self, message: WorldTargetArray) -> None:
        self.predicted = None
        for target in message.targets:
            if target.id == self.settings["target"]:
                place = target.position.x, target.position.y, target.position.z
                self.predicted = Pose.from_message(message.camera).inverse().apply(place)

    def aim(self) -> None:
        if abs(self.get_clock().now().nanoseconds / 1e9 - self.heard) > MAX_AGE:
            self.seen = self.predicted = None
        right, down, ahead = self.seen or self.predicted or (0.0, 0.0, 1.0)
        pitch, yaw = math.atan2(down, math.hypot(right, ahead)), -math.atan2(right, ahead)
        self.publisher.publish(Vector3(y=self.rate(pitch), z=self.rate(yaw)))

    def rate(self, angle: float) -> float:
        limit = self.settings["max_rate"]
        return float(min(max(self.settings["gain"] * angle, -limit), limit))


if __name__ == "__main__":
    with running() as ros:
        gimbal = Gimbal()
        ros.spin(gimbal)
        gimbal.publisher.publish(Vector3())
