"""The `player` executable: a camera for the tracker, from a bag, a video or a V4L2 device."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from cv_bridge import CvBridge
from rclpy.duration import Duration
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.time import Time
from rclpy.utilities import remove_ros_args
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from uast_ros.boxes import Array
from uast_ros.errors import FrameError, InputError, UastError
from uast_ros.media.camera_messages import CAMERA_TYPES, IMAGE
from uast_ros.media.video import Video, camera_pictures
from uast_ros.pipeline.candidates import DETECTION_TYPES
from uast_ros.ros.adaptive_qos import message_class
from uast_ros.ros.running import Running, running
from uast_ros.ros.transforms import STATIC

SETTLE_SECONDS = 1.0  # Until the tracker, too, has found these publishers.
LAST_ANSWER_SECONDS = 0.2  # The launch ends the tracker when this process ends.
TICK_SECONDS = 0.01  # Of /clock.
DEPTH = 10
SIDE_TYPES = "sensor_msgs/msg/CameraInfo", *DETECTION_TYPES
TRANSFORMS = "tf2_msgs/msg/TFMessage"
PLAYED_TYPES = *CAMERA_TYPES, *SIDE_TYPES, TRANSFORMS


class Player:
    def __init__(self, ros: Running, tracker: str) -> None:
        self._ros, self._tracker, self._node = ros, tracker, Node("player")
        self._start = 0.0

    def _wait_for_tracker(self, topic: str, kind: str = IMAGE) -> None:
        """Not for any subscriber: a recorder or a viewer would start the play too early."""
        name = self._node.resolve_topic_name(topic)
        listeners = self._node.get_subscriptions_info_by_topic
        self._ros.spin(
            self._node,
            lambda: (self._tracker, kind) in ((s.node_name, s.topic_type) for s in listeners(name)),
        )
        self._start = time.monotonic() + SETTLE_SECONDS

    def _early(self, seconds: float) -> bool:
        """Sleeps a tick towards this time in the play, and says whether it is still to come."""
        ahead = self._start + seconds - time.monotonic()
        time.sleep(min(max(ahead, 0), TICK_SECONDS))
        return ahead > TICK_SECONDS and not self._ros.stopped

    def _publisher(self, kind: str, topic: str) -> Publisher:
        qos: Any = DEPTH
        if kind == TRANSFORMS:  # The tracker reads these outside any namespace.
            topic, qos = ("/tf_static", STATIC) if topic.endswith("_static") else ("/tf", 100)
        return self._node.create_publisher(message_class(kind), topic, qos)

    def _finish(self, publisher: Publisher) -> None:
        publisher.wait_for_all_acked(Duration(seconds=1))
        time.sleep(LAST_ANSWER_SECONDS)

    def play_pictures(self, pictures: Iterable[tuple[int, Array]]) -> None:
        """Each at its time in nanoseconds, or as soon as it comes; stamped by the node's clock."""
        publisher, bridge = self._node.create_publisher(Image, "image", DEPTH), CvBridge()
        self._wait_for_tracker("image")
        time.sleep(SETTLE_SECONDS)  # Before a camera is opened, lest its first pictures go stale.
        for stamp, picture in pictures:
            message = bridge.cv2_to_imgmsg(picture, "bgr8")
            while self._early(stamp / 1e9):
                pass
            if self._ros.stopped:
                return
            message.header.stamp = self._node.get_clock().now().to_msg()
            message.header.frame_id = "camera"
            publisher.publish(message)
        self._finish(publisher)

    def play_bag(self, path: Path, topics: list[str]) -> None:
        """With /clock, and under their recorded names. The first topic is the camera's."""
        from uast_ros.media.bags.bag import Bag

        with closing(Bag(path)) as bag:
            kinds = {topic: name for name in PLAYED_TYPES for topic in bag.topics(name)}
            if absent := [topic for topic in topics if topic not in kinds]:
                raise InputError(f"{path} has no {absent[0]}; it has: {', '.join(kinds)}")
            publishers = {topic: self._publisher(kinds[topic], topic) for topic in topics}
            clock = self._node.create_publisher(Clock, "/clock", DEPTH)
            self._wait_for_tracker(topics[0], kinds[topics[0]])
            first = next(bag.records(*topics)).time
            for record in bag.records(*topics):
                early = True
                while early:
                    early = self._early((record.time - first) / 1e9)
                    played = first + round(max(time.monotonic() - self._start, 0) * 1e9)
                    clock.publish(Clock(clock=Time(nanoseconds=min(played, record.time)).to_msg()))
                if self._ros.stopped:
                    return
                try:
                    publishers[record.topic].publish(bytes(record.cdr()))
                except FrameError as error:
                    self._node.get_logger().warning(str(error), throttle_duration_sec=5)
            for problem in bag.problems:
                self._node.get_logger().warning(f"{path} was played in part: {problem}")
            self._finish(publishers[topics[0]])


def main() -> int:
    parser = argparse.ArgumentParser(prog="player", description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("topics", nargs="*", help="of a bag, the camera's first")
    parser.add_argument("--tracker", default="tracker", help="the node to wait for")
    options = parser.parse_args(remove_ros_args(sys.argv)[1:])
    with running() as ros:
        player = Player(ros, options.tracker)
        try:
            if options.topics:
                player.play_bag(options.input, options.topics)
            elif options.input.is_char_device():
                player.play_pictures((0, p) for p in camera_pictures(str(options.input)))
            else:
                player.play_pictures(video := Video(options.input))
                for problem in video.problems:
                    get_logger("player").warning(f"{options.input} was played in part: {problem}")
        except (UastError, OSError) as error:
            get_logger("player").fatal(str(error))
            return 1
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
