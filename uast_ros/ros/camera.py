"""The node's side of the camera: its frames, and why they do not come."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from uast_ros.errors import FrameError, UastError
from uast_ros.frame import Frame
from uast_ros.media.camera_messages import (
    CAMERA_TYPES,
    IMAGE,
    TRANSPORTS,
    CameraDecoder,
    load_decoders,
)
from uast_ros.pipeline.parameters import Parameters
from uast_ros.ros.adaptive_qos import AdaptiveSubscription
from uast_ros.ros.diagnostics import Diagnostics

# A video stream's decoder needs every message, so compressed messages may wait while a frame is
# tracked: this many, which is two seconds of most cameras.
COMPRESSED_DEPTH = 64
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
        compressed = set(CAMERA_TYPES) - {IMAGE}
        self.subscription = AdaptiveSubscription(node, self._receive, compressed, COMPRESSED_DEPTH)
        self._decoder = CameraDecoder(Header)
        self._gaps = self._passed_over = 0
        self.frames = self.unreadable = 0
        self._last_unreadable = False

    @property
    def dropped(self) -> int:
        """Frames that were sent, but lost on the way or passed over for a newer one."""
        return self.subscription.missed + self._passed_over

    def refresh(self, parameters: Parameters) -> None:
        suffix, _ = TRANSPORTS[parameters.image_transport]
        topic = self._node.resolve_topic_name("image") + suffix
        known = bool(self.subscription.publishers)
        usual = CompressedImage if suffix == "/compressed" else Image
        self.subscription.refresh(usual, topic, parameters.image_reliability)
        if self.subscription.publishers and not known:
            if self.subscription.publishers[0].topic_type != IMAGE:
                load_decoders()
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
                if set(CAMERA_TYPES).intersection(kinds)
                and "/debug_image" not in name
                and self._node.count_publishers(name)
            ]
            hint = f"; images are on {', '.join(cameras[:5])}" if cameras else ""
            return f"nothing publishes {topic}: start the camera, or set image:=TOPIC{hint}"
        kind = subscription.publishers[0].topic_type
        if subscription.unknown_type or kind not in CAMERA_TYPES:
            return subscription.unknown_type or f"{topic} carries {kind}, which is not an image"
        if self._decoder.waiting:
            return f"the video on {topic} has sent no key frame yet; shorten its key frame interval"
        if subscription.reliable and not subscription.offers_reliable():
            return f"{topic} is published best effort: set image_reliability:=auto"
        if not subscription.reliable:
            return f"no frames arrive on {topic}; if the camera is running, {LARGE_IMAGES}"
        return f"{topic} has a publisher, but it sends no frames"

    def _receive(self, first: Any) -> None:
        """Decodes all the messages that wait, and hands on only the newest frame."""
        subscription, newest = self.subscription, None
        for message in chain([first], subscription.take_waiting()):
            if subscription.gaps != self._gaps:
                self._gaps = subscription.gaps
                self._decoder.restart()
            try:
                for picture in self._decoder.decode(message):
                    self._passed_over += newest is not None
                    newest = picture
            except UastError as error:
                self._skip(error)
        if newest is None:
            return
        try:
            frame = newest.frame()
        except FrameError as error:
            self._skip(error)
            return
        self.frames += 1
        self._last_unreadable = False
        self._on_frame(frame, newest.header)

    def _skip(self, error: UastError) -> None:
        self.unreadable += 1
        self._last_unreadable = True
        self._diagnostics.warn(
            "unreadable", f"skipped a frame on {self.subscription.topic}: {error}"
        )
