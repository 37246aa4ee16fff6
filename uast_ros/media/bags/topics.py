"""Finding the camera's and the tracker's topics in a bag."""

from __future__ import annotations

import re
from typing import NamedTuple

from uast_ros.errors import InputError
from uast_ros.media.bags.bag import Bag
from uast_ros.media.bags.records import CERTAINTY, EVENT, INFO
from uast_ros.media.camera_messages import (
    CAMERA_TYPES,
    COMPRESSED,
    IMAGE,
    TRANSPORTS,
    camera_info_topic,
)

DEPTH_SUFFIX = "/compressedDepth"
SUFFIXES = [*(suffix for suffix, _ in TRANSPORTS.values()), DEPTH_SUFFIX]
REALSENSE_SDK_IMAGE = re.compile(r"(/device_\d+/sensor_\d+/\w+)/image/data")


class CameraTopics(NamedTuple):
    """A camera's topics in a bag. A name is empty where there is no such topic."""

    image: str = ""
    camera_info: str = ""
    depth: str = ""


def named_topic(bag: Bag, name: str, topics: list[str], what: str) -> str:
    for ending in SUFFIXES:
        for topic in topics:
            if topic.strip("/") == name.strip("/") + ending:
                return topic
    raise InputError(f"{bag.path} has no {what} {name}; it has: {', '.join(topics) or 'none'}")


def camera_topics(bag: Bag, given: CameraTopics, option: str = "--image ") -> CameraTopics:
    """Checks the topics that are given, and finds the others where the bag leaves no doubt."""
    images, infos = bag.topics(*CAMERA_TYPES), bag.topics(INFO)
    if given.image:
        image = named_topic(bag, given.image, images, "image topic")
    else:
        cameras = [topic for topic in images if "/debug_image" not in topic]
        cameras = [topic for topic in cameras if not _is_depth(topic)] or cameras
        if not cameras:
            raise InputError(f"{bag.path} has no camera; it has: {', '.join(sorted(bag.counts))}")
        if len(cameras) > 1:
            choices = "".join(f"\n  {option}{t}  ({bag.counts[t]} frames)" for t in cameras)
            raise InputError(f"{bag.path} has several image topics; choose one:{choices}")
        (image,) = cameras
    sdk = REALSENSE_SDK_IMAGE.fullmatch(image)
    info = f"{sdk[1]}/info/camera_info" if sdk else camera_info_topic(image)
    if given.camera_info:
        info = named_topic(bag, given.camera_info, infos, "CameraInfo topic")
    if given.depth:
        depth = named_topic(bag, given.depth, bag.topics(IMAGE, COMPRESSED), "depth topic")
    else:
        depth = _only_depth_topic(bag, image)
    return CameraTopics(image, info if info in infos else "", depth)


def _only_depth_topic(bag: Bag, image: str) -> str:
    # The RealSense SDK records depth that is not aligned, and with the colour image's frame id.
    if REALSENSE_SDK_IMAGE.fullmatch(image):
        return ""
    raw = [topic for topic in bag.topics(IMAGE) if _is_depth(topic)]
    compressed = [topic for topic in bag.topics(COMPRESSED) if topic.endswith(DEPTH_SUFFIX)]
    depths = [topic for topic in raw or compressed if topic != image]
    return depths[0] if len(depths) == 1 else ""


def _is_depth(topic: str) -> bool:
    """True for /aligned_depth_to_color/image, and false for /depth_camera/color/image."""
    colour = re.search(r"/(colou?r|rgb)/", topic) and not topic.endswith(DEPTH_SUFFIX)
    return "depth" in topic.lower() and not colour


def transform_topics(bag: Bag) -> list[str]:
    """The bag's /tf and /tf_static, which a robot may keep in its namespace. Empty if absent."""
    topics, chosen = bag.topics("tf2_msgs/msg/TFMessage"), []
    for name in "tf", "tf_static":
        found = [topic for topic in topics if topic.rpartition("/")[2] == name]
        found = [topic for topic in found if topic.strip("/") == name] or found
        chosen.append(found[0] if len(found) == 1 else "")
    return chosen


def tracker_node(bag: Bag, given: str) -> str:
    """The name of the tracker that was recorded; empty if none was."""
    nodes = sorted({topic.rpartition("/")[0] for topic in bag.topics(CERTAINTY, EVENT)})
    if given and nodes:
        return named_topic(bag, given, nodes, "tracker")
    if len(nodes) > 1:
        raise InputError(f"{bag.path} has several trackers; choose with --node: {', '.join(nodes)}")
    return nodes[0] if nodes else ""
