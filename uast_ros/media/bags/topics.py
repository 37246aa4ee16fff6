"""Finding the camera's and the tracker's topics in a bag."""

from __future__ import annotations

import re
from typing import NamedTuple

from uast_ros.errors import InputError
from uast_ros.media.bags.bag import Bag
from uast_ros.media.bags.records import CERTAINTY, COMPRESSED, EVENT, IMAGE, INFO


class CameraTopics(NamedTuple):
    """A camera's topics in a bag. A name is empty where there is no such topic."""

    image: str = ""
    camera_info: str = ""
    depth: str = ""


def _named(bag: Bag, name: str, topics: list[str], what: str) -> str:
    for ending in ("", "/compressed"):
        for topic in topics:
            if topic.strip("/") == name.strip("/") + ending:
                return topic
    raise InputError(f"{bag.path} has no {what} {name}; it has: {', '.join(topics) or 'none'}")


def camera_topics(bag: Bag, given: CameraTopics, option: str = "--image ") -> CameraTopics:
    """Checks the topics that are given, and finds the others where the bag leaves no doubt."""
    images, raw, infos = bag.topics(IMAGE, COMPRESSED), bag.topics(IMAGE), bag.topics(INFO)
    if given.image:
        image = _named(bag, given.image, images, "image topic")
    else:
        cameras = [topic for topic in images if "/debug_image" not in topic]
        cameras = [topic for topic in cameras if not _is_depth(topic)] or cameras
        if not cameras:
            raise InputError(f"{bag.path} has no camera; it has: {', '.join(sorted(bag.counts))}")
        if len(cameras) > 1:
            choices = "".join(f"\n  {option}{t}  ({bag.counts[t]} frames)" for t in cameras)
            raise InputError(f"{bag.path} has several image topics; choose one:{choices}")
        (image,) = cameras
    info = re.sub(r"[^/]*$", "camera_info", image.removesuffix("/compressed"), count=1)
    if given.camera_info:
        info = _named(bag, given.camera_info, infos, "CameraInfo topic")
    depths = [topic for topic in raw if _is_depth(topic) and topic != image]
    if given.depth:
        depths = [_named(bag, given.depth, raw, "raw depth topic")]
    return CameraTopics(image, info if info in infos else "", depths[0] if len(depths) == 1 else "")


def _is_depth(topic: str) -> bool:
    """True for /aligned_depth_to_color/image, and false for /depth_camera/color/image."""
    return "depth" in topic.lower() and not re.search(r"/(colou?r|rgb)/", topic)


def tracker_node(bag: Bag, given: str) -> str:
    """The name of the tracker that was recorded; empty if none was."""
    nodes = sorted({topic.rpartition("/")[0] for topic in bag.topics(CERTAINTY, EVENT)})
    if given and nodes:
        return _named(bag, given, nodes, "tracker")
    if len(nodes) > 1:
        raise InputError(f"{bag.path} has several trackers; choose with --node: {', '.join(nodes)}")
    return nodes[0] if nodes else ""
