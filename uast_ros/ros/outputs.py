"""The topics that the pipeline's outputs go out on."""

from __future__ import annotations

from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from vision_msgs.msg import Detection2DArray, Detection3DArray

from uast_ros.msg import CertaintyArray, ParameterChange, TargetEvent
from uast_ros.pipeline.messages import Outgoing

STREAM = QoSProfile(depth=10)
# Kept for late subscribers, so that a recording begun in mid-flight can be replayed.
EVENTS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TOPICS = {
    "certainty": (CertaintyArray, STREAM),
    "detections": (Detection2DArray, STREAM),
    "detections_3d": (Detection3DArray, STREAM),
    "pose": (PoseStamped, STREAM),
    "events": (TargetEvent, EVENTS),
    "parameters": (ParameterChange, EVENTS),
}


class Outputs:
    def __init__(self, node: Node) -> None:
        self._publishers = {
            name: node.create_publisher(kind, f"~/{name}", qos)
            for name, (kind, qos) in TOPICS.items()
        }

    def publish(self, outgoing: Outgoing) -> None:
        for name, message in outgoing:
            self._publishers[name].publish(message)

    def flush(self) -> None:
        self._publishers["certainty"].wait_for_all_acked(Duration(seconds=1))
