#!/usr/bin/env python3
"""Follows the target at a distance while the tracker is sure of it, and stops otherwise.

The camera must look along the robot's x axis, level or tilted down. Nothing here avoids obstacles.
"""

import math
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from uast_ros.msg import CertaintyArray, WorldTargetArray

from uast_ros.pipeline.transforms import Pose
from uast_ros.ros.running import running

PARAMETERS: dict[str, Any] = {
    "target": "target",
    "distance": 1.5,  # m
    "max_speed": 0.5,  # m/s
    # With a single threshold, a certainty that hovers around it would stop and start the robot.
    "stop_below": 0.3,
    "resume_above": 0.7,
    # Read ~/world, which needs the tracker's world_frame. The distance is then along the ground,
    # and the robot matches the target's speed and backs away when it comes too near.
    "use_world": False,
    "sideways": False,  # With use_world, for a robot that can move sideways, such as a drone.
    "stamped": False,  # Publish TwistStamped, as Nav2 takes from Kilted on.
    "base_frame": "base_link",
}
MAX_AGE = 0.3  # s. A dead tracker cannot say that it has lost the target, so watch the clock too.
SPEED_GAIN, TURN_GAIN = 0.7, 2.0  # 1/s
MAX_TURN = 1.0  # rad/s


class Follower(Node):
    def __init__(self) -> None:
        super().__init__("follower")
        any_type = ParameterDescriptor(dynamic_typing=True)  # So that 2 is as good as 2.0.
        self.settings: dict[str, Any] = {
            name: type(default)(self.declare_parameter(name, default, any_type).value)
            for name, default in PARAMETERS.items()
        }
        self.going, self.heard = False, -math.inf
        kind = TwistStamped if self.settings["stamped"] else Twist
        self.publisher = self.create_publisher(kind, "cmd_vel", 1)
        if self.settings["use_world"]:
            self.create_subscription(WorldTargetArray, "tracker/world", self.on_world, 1)
        else:
            self.create_subscription(CertaintyArray, "tracker/certainty", self.on_certainty, 1)
        self.create_timer(0.05, self.watch)

    def on_certainty(self, message: CertaintyArray) -> None:
        command = Twist()
        if (target := self.chosen(message)) and self.going:
            command.angular.z = 1 - 2 * target.bbox.center.position.x / message.image_width
            if math.isfinite(target.range):
                speed = SPEED_GAIN * (target.range - self.settings["distance"])
                command.linear.x = min(max(speed, 0.0), self.settings["max_speed"])
        self.send(command)

    def on_world(self, message: WorldTargetArray) -> None:
        command = Twist()
        if target := self.chosen(message):
            # Places and velocities on the ground are complex numbers, turned so that x is ahead.
            camera = Pose.from_message(message.camera)
            ahead = complex(*camera.rotation[:2, 2])
            if abs(ahead) < 0.5:  # It looks steeply down, so the top of the picture is ahead.
                ahead = -complex(*camera.rotation[:2, 1])
            to_robot = abs(ahead) / ahead
            place = complex(target.position.x, target.position.y)
            offset = (place - complex(*camera.position[:2])) * to_robot
            # It faces a hidden target too, so as to see it come out.
            turn = TURN_GAIN * math.atan2(offset.imag, offset.real)
            command.angular.z = min(max(turn, -MAX_TURN), MAX_TURN)
            if self.going:
                error = offset * (1 - self.settings["distance"] / max(abs(offset), 0.01))
                wanted = complex(target.velocity.x, target.velocity.y) * to_robot
                wanted += SPEED_GAIN * error
                wanted *= min(self.settings["max_speed"] / max(abs(wanted), 0.01), 1)
                command.linear.x = wanted.real
                command.linear.y = wanted.imag if self.settings["sideways"] else 0.0
        # A command is as old as the frame that it answers.
        self.send(command, message.header.stamp)

    def chosen(self, message: CertaintyArray | WorldTargetArray) -> Any:
        """Our target in this message, if it is there. Decides whether to go or to stop."""
        target = next((t for t in message.targets if t.id == self.settings["target"]), None)
        least = self.settings["stop_below" if self.going else "resume_above"]
        self.going, self.heard = target is not None and target.certainty >= least, self.now()
        return target

    def watch(self) -> None:
        if abs(self.now() - self.heard) > MAX_AGE:
            self.going = False
            self.send(Twist())

    def send(self, command: Twist, stamp: Any = None) -> None:
        if self.settings["stamped"]:
            command = TwistStamped(twist=command)
            command.header.stamp = stamp or self.get_clock().now().to_msg()
            command.header.frame_id = self.settings["base_frame"]
        self.publisher.publish(command)

    def now(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9)


if __name__ == "__main__":
    with running() as ros:
        follower = Follower()
        ros.spin(follower)
        follower.send(Twist())
