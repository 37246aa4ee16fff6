"""The node's subscriptions to /tf and /tf_static."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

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
        self._node, self._on_static = node, partial(callback, static=True)
        self._moving = AdaptiveSubscription(node, callback, depth=DEPTH)
        self._static: Subscription | None = None

    def refresh(self) -> None:
        self._moving.refresh(TFMessage, self._node.resolve_topic_name("/tf"))
        if self._static is None:
            self._static = self._node.create_subscription(
                TFMessage, "/tf_static", lambda message: self._on_static(message), STATIC
            )

    def close(self) -> None:
        self._moving.close()
        if self._static is not None:
            self._node.destroy_subscription(self._static)
            self._static = None
