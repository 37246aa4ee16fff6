"""The topics that the pipeline's outputs go out on."""

from __future__ import annotations

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from uast_ros.msg import CertaintyArray, ParameterChange, TargetEvent, WorldTargetArray
from uast_ros.pipeline.messages import Messages
from uast_ros.pipeline.outputs import Output
from uast_ros.ros.messages import TYPES

STREAM = QoSProfile(depth=10)
# Kept for late subscribers, so that a recording begun in mid-flight can be replayed.
EVENTS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TOPICS = {
    "certainty": (CertaintyArray, STREAM),
    "detections": (Detection2DArray, STREAM),
    "detections_3d": (Detection3DArray, STREAM),
    "pose": (PoseStamped, STREAM),
    "world": (WorldTargetArray, STREAM),
    "odometry": (Odometry, STREAM),
    "markers": (MarkerArray, STREAM),
    "events": (TargetEvent, EVENTS),
    "parameters": (ParameterChange, EVENTS),
}


class Outputs:
    def __init__(self, node: Node) -> None:
        self._node, self._messages = node, Messages(TYPES, node.get_fully_qualified_name())
        self._publishers = {
            name: node.create_publisher(kind, f"~/{name}", qos)
            for name, (kind, qos) in TOPICS.items()
        }

    def advertise_transforms(self) -> None:
        """Only a node with a world_frame does, so that no other shows up as a source of /tf."""
        if "/tf" not in self._publishers:
            self._publishers["/tf"] = self._node.create_publisher(TFMessage, "/tf", 100)

    def publish(self, output: Output) -> None:
        for name, message in self._messages.outgoing(output, self._has_subscribers):
            self._publishers[name].publish(message)

    def _has_subscribers(self, name: str) -> bool:
        return bool(self._publishers[name].get_subscription_count())

    def flush(self) -> None:
        self._publishers["certainty"].wait_for_all_acked(Duration(seconds=1))
