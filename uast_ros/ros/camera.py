"""The node's side of the camera: its frames, and why they do not come."""

from __future__ import annotations

from collections.abc import Callable

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from uast_ros.errors import FrameError
from uast_ros.frame import Frame
from uast_ros.media.camera_messages import compressed_frame, raw_frame
from uast_ros.pipeline.parameters import Parameters
from uast_ros.ros.adaptive_qos import AdaptiveSubscription
from uast_ros.ros.diagnostics import Diagnostics

TRANSPORTS = {"raw": ("", Image), "compressed": ("/compressed", CompressedImage)}
LARGE_IMAGES = (
    "make the camera's publisher reliable, or start the camera with "
    "FASTRTPS_DEFAULT_PROFILES_FILE set to this package's config/fastdds_large_images.xml"
)


class Camera:
    """`on_found` is called when the topic gains its first publisher."""

    def __init__(
        self,
        node: Node,
        diagnostics: Diagnostics,
        on_frame: Callable[[Frame, Header], None],
        on_found: Callable[[], None],
    ) -> None:
        self._node, self._diagnostics = node, diagnostics
        self._on_frame, self._on_found = on_frame, on_found
        self.subscription = AdaptiveSubscription(node, self._receive)
        self._kind: type = Image
        self.frames = self.unreadable = 0
        self._last_unreadable = False

    def refresh(self, parameters: Parameters) -> None:
        suffix, self._kind = TRANSPORTS[parameters.image_transport]
        topic = self._node.resolve_topic_name("image") + suffix
        known = bool(self.subscription.publishers)
        self.subscription.refresh(self._kind, topic, parameters.image_reliability)
        if self.subscription.publishers and not known:
            self._on_found()

    def why_silent(self) -> str:
        subscription, topic = self.subscription, self.subscription.topic
        if self._last_unreadable:
            return f"the frames on {topic} cannot be read"
        if not subscription.publishers:
            for name, (suffix, _) in TRANSPORTS.items():
                other = self._node.resolve_topic_name("image") + suffix
                if self._node.count_publishers(other):
                    return f"nothing publishes {topic}, but {other} is: set image_transport:={name}"
            topics = self._node.get_topic_names_and_types()
            cameras = [
                name
                for name, kinds in topics
                if "sensor_msgs/msg/Image" in kinds
                and not name.endswith("/debug_image")
                and self._node.count_publishers(name)
            ]
            hint = f"; images are on {', '.join(cameras[:5])}" if cameras else ""
            return f"nothing publishes {topic}: start the camera, or set image:=TOPIC{hint}"
        kind = subscription.publishers[0].topic_type
        if not kind.endswith("/" + self._kind.__name__):
            return (
                f"{topic} carries {kind}; for compressed images, give image without /compressed "
                "and set image_transport:=compressed"
            )
        if subscription.reliable and not subscription.offers_reliable():
            return f"{topic} is published best effort: set image_reliability:=auto"
        if not subscription.reliable:
            return f"no frames arrive on {topic}; if the camera is running, {LARGE_IMAGES}"
        return f"{topic} has a publisher, but it sends no frames"

    def _receive(self, message: Image | CompressedImage) -> None:
        try:
            frame = (raw_frame if isinstance(message, Image) else compressed_frame)(message)
        except FrameError as error:
            self.unreadable += 1
            self._last_unreadable = True
            self._diagnostics.warn(
                "unreadable", f"skipped a frame on {self.subscription.topic}: {error}"
            )
            return
        self.frames += 1
        self._last_unreadable = False
        self._on_frame(frame, message.header)
