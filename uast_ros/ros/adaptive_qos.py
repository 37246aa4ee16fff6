"""A subscription that follows its publishers' reliability.

A best-effort subscription loses most large images even from a reliable publisher, and a reliable
one gets nothing from a best-effort publisher. So neither will do as a fixed choice.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from importlib import import_module
from typing import Any, cast

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from uast_ros.errors import InputError


def message_class(name: str) -> type:
    """Imports a type such as foxglove_msgs/msg/CompressedVideo, whose package is optional."""
    package, _, short = name.split("/")
    try:
        return cast(type, getattr(import_module(f"{package}.msg"), short))
    except (ImportError, AttributeError):
        raise InputError(f"{name} needs the ROS package {package}: install it") from None


class AdaptiveSubscription:
    """Call `refresh` now and then. At a `depth` of 1 only the newest message waits, so latency
    cannot build up.

    The types named in `others` are taken too, if that is what the topic's publisher sends. Those
    get a queue of `other_depth` messages, which the callback should empty with `take_waiting`.
    """

    def __init__(
        self,
        node: Node,
        callback: Callable[[Any], None],
        others: Collection[str] = (),
        other_depth: int = 1,
        depth: int = 1,
    ) -> None:
        self._node, self._callback = node, callback
        self._others, self._other_depth, self._own_depth = others, other_depth, depth
        self._subscription: Subscription | None = None
        self._wanted: tuple[type, str, bool] | None = None
        self._number: int | None = None
        self._depth = 1
        self.topic = ""
        self.reliable = True
        self.publishers: list[Any] = []
        self.missed = 0  # Sent but never taken. Humble's rclpy cannot tell, so there it stays 0.
        self.gaps = 0  # Rises whenever messages may have been missed, as while it was closed.
        self.unknown_type = ""  # Why the publisher's type, which is among `others`, cannot be read.

    def refresh(self, kind: type, topic: str, reliability: str = "auto") -> None:
        self.topic = topic
        self.publishers = self._node.get_publishers_info_by_topic(topic)
        if reliability != "auto":
            self.reliable = reliability == "reliable"
        elif self.publishers:
            self.reliable = self.offers_reliable()
        kind = self._published_type(kind)
        if self._wanted and self._wanted[0] is not kind:
            self.close()  # DDS allows a node one type for a topic, so the new one waits a turn.
        elif self._wanted != (kind, topic, self.reliable):
            self.close()
            package = kind.__module__.partition(".")[0]
            self._depth = (
                self._other_depth
                if f"{package}/msg/{kind.__name__}" in self._others
                else self._own_depth
            )
            policy = ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT
            callback = self._counted if hasattr(Subscription, "CallbackType") else self._callback
            qos = QoSProfile(depth=self._depth, reliability=policy)
            self._subscription = self._node.create_subscription(kind, topic, callback, qos)
            self._wanted = kind, topic, self.reliable

    def offers_reliable(self) -> bool:
        policies = [publisher.qos_profile.reliability for publisher in self.publishers]
        return ReliabilityPolicy.BEST_EFFORT not in policies

    def take_waiting(self) -> Iterator[Any]:
        """Yields the messages in the queue, which the executor would hand over one at a time."""
        for _ in range(self._depth - 1):
            if self._subscription is None:
                return
            with self._subscription.handle:
                taken = self._subscription.handle.take_message(self._subscription.msg_type, False)
            if taken is None:
                return
            self._count(taken[1])
            yield taken[0]

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self.gaps += 1
        self._subscription = self._wanted = self._number = None

    def _published_type(self, usual: type) -> type:
        self.unknown_type = ""
        if self.publishers and (name := self.publishers[0].topic_type) in self._others:
            try:
                return message_class(name)
            except InputError as error:
                self.unknown_type = str(error)
        return usual

    def _counted(self, message: Any, info: dict[str, Any]) -> None:
        self._count(info)
        self._callback(message)

    def _count(self, info: dict[str, Any]) -> None:
        number = info.get("publication_sequence_number")
        if number and self._number and len(self.publishers) == 1:  # Each numbers its own.
            missed = max(number - self._number - 1, 0)
            self.missed += missed
            self.gaps += bool(missed)
        self._number = number
