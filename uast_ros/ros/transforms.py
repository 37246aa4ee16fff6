"""The node's subscriptions to /tf and /tf_static."""

from __future__ import annotations

from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.subscription import Subscription
from tf2_msgs.msg import TFMessage

from uast_ros.ros.adaptive_qos import AdaptiveSubscription

DEPTH = 100  # As in tf2_ros: the topics are shared by many publishers, and every message counts.
STATIC = QoSProfile(depth=DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TransformListener:
    """`callback` takes a message, and `static`. Call `refresh` now and then while it is wanted."""

    def __init__(self, node: Node, callback: Callable[..., None]) -> None:
        self._node, self._callback = node, callback
        self._moving = AdaptiveSubscription(node, callback, depth=DEPTH)
        self._static: Subscription | None = None

    def refresh(self) -> None:
        self._moving.refresh(TFMessage, self._node.resolve_topic_name("/tf"))
        if self._static is None:
            self._static = self._node.create_subscription(
                TFMessage, "/tf_static", lambda message: self._callback(message, True), STATIC
            )

    def catch_up(self) -> None:
        """Reads all that has queued up on /tf. Call it before each frame.

        The executor takes one message of each topic in turn. While a frame is always ready, that is
        one transform for each frame, and the transforms would fall ever further behind.
        """
        for message in self._moving.take_waiting():
            self._callback(message)

    def close(self) -> None:
        self._moving.close()
        if self._static is not None:
            self._node.destroy_subscription(self._static)
            self._static = None
