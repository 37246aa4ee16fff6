"""A subscription that follows its publishers' reliability.

A best-effort subscription loses most large images even from a reliable publisher, and a reliable
one gets nothing from a best-effort publisher. So neither will do as a fixed choice.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription


class AdaptiveSubscription:
    """Call `refresh` now and then. Only the newest message waits, so latency cannot build up."""

    def __init__(self, node: Node, callback: Callable[[Any], None]) -> None:
        self._node, self._callback = node, callback
        self._subscription: Subscription | None = None
        self._wanted: tuple[type, str, bool] | None = None
        self._number: int | None = None
        self.topic = ""
        self.reliable = True
        self.publishers: list[Any] = []
        self.missed = 0  # Sent but never taken. Humble's rclpy cannot tell, so there it stays 0.

    def refresh(self, kind: type, topic: str, reliability: str = "auto") -> None:
        self.topic = topic
        self.publishers = self._node.get_publishers_info_by_topic(topic)
        if reliability != "auto":
            self.reliable = reliability == "reliable"
        elif self.publishers:
            self.reliable = self.offers_reliable()
        if self._wanted != (kind, topic, self.reliable):
            self.close()
            policy = ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT
            callback = self._counted if hasattr(Subscription, "CallbackType") else self._callback
            qos = QoSProfile(depth=1, reliability=policy)
            self._subscription = self._node.create_subscription(kind, topic, callback, qos)
            self._wanted = kind, topic, self.reliable

    def offers_reliable(self) -> bool:
        policies = [publisher.qos_profile.reliability for publisher in self.publishers]
        return ReliabilityPolicy.BEST_EFFORT not in policies

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._wanted = self._number = None

    def _counted(self, message: Any, info: dict[str, Any]) -> None:
        number = info.get("publication_sequence_number")
        if number and self._number and len(self.publishers) == 1:  # Each numbers its own.
            self.missed += max(number - self._number - 1, 0)
        self._number = number
        self._callback(message)
