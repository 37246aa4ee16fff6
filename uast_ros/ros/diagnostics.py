"""What is wrong with the node: said once in a while in the log, and kept for /diagnostics."""

from __future__ import annotations

import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

REPEAT_SECONDS = 5.0  # Between log lines about one subject.
HOLD_SECONDS = 2.0  # A problem stays in the diagnostics this long after it was last seen.


class Diagnostics:
    """The node's form of the pipeline's `Health`."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged: dict[str, float] = {}
        self._problems: dict[str, tuple[float, bytes, str]] = {}

    def info(self, text: str) -> None:
        self._node.get_logger().info(text)

    def log(self, subject: str, text: str, *, error: bool = False) -> None:
        now = time.monotonic()
        if now - self._logged.get(subject, -REPEAT_SECONDS) >= REPEAT_SECONDS:
            self._logged = {k: t for k, t in self._logged.items() if now - t < REPEAT_SECONDS}
            self._logged[subject] = now
            if error:
                self._node.get_logger().error(text)
            else:
                self._node.get_logger().warning(text)

    def warn(self, subject: str, text: str, *, error: bool = False) -> None:
        """Log it, and show it in the diagnostics."""
        self.log(subject, text, error=error)
        self.note(subject, text, DiagnosticStatus.ERROR if error else DiagnosticStatus.WARN)

    def note(self, subject: str, text: str, level: bytes = DiagnosticStatus.WARN) -> None:
        """Show it in the diagnostics, without logging it."""
        self._problems[subject] = time.monotonic(), level, text

    def publish(self, summary: str, values: dict[str, object]) -> None:
        now = time.monotonic()
        self._problems = {k: p for k, p in self._problems.items() if now - p[0] < HOLD_SECONDS}
        problems = self._problems.values()
        status = DiagnosticStatus(
            level=max((level for _, level, _ in problems), default=DiagnosticStatus.OK),
            name=self._node.get_fully_qualified_name(),
            hardware_id=self._node.resolve_topic_name("image"),
            message="; ".join(text for _, _, text in problems) or summary,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
