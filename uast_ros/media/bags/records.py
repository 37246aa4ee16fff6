"""Messages as the bytes that a bag holds, and as objects with the same fields as rclpy's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from uast_ros.errors import FrameError
from uast_ros.media.camera_messages import IMAGE

INFO = "sensor_msgs/msg/CameraInfo"
CERTAINTY, EVENT = "uast_ros/msg/CertaintyArray", "uast_ros/msg/TargetEvent"

STORE = get_typestore(Stores.ROS2_HUMBLE)  # The types used here are the same in later releases.
for _part in Path(__file__).with_name("definitions.txt").read_text().split("\nMSG: ")[1:]:
    _name, _fields = _part.split("\n", 1)
    STORE.register(get_types_from_msg(_fields, _name))


class Record(NamedTuple):
    topic: str
    kind: str
    time: int  # When it was recorded, in nanoseconds.
    data: bytes
    ros1: bool = False

    def cdr(self) -> bytes | memoryview:
        if not self.ros1:
            return self.data
        with self._reading():
            try:
                return STORE.ros1_to_cdr(self.data, self.kind)
            except SerdeError:
                if self.kind != IMAGE:
                    raise
                # The RealSense SDK writes its depth unit, a float32, after the declared fields.
                return STORE.ros1_to_cdr(memoryview(self.data)[:-4], self.kind)

    def message(self) -> Any:
        with self._reading():  # The view saves copying an image's pixels.
            return STORE.deserialize_cdr(memoryview(self.cdr()), self.kind)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except SerdeError as error:
            raise FrameError(f"a message on {self.topic} is corrupt: {error}") from None


class _Types:
    """A constructor for each message, by its short name, that fills in what it is not given."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return _constructor(name)


TYPES = _Types()


@cache
def _constructor(name: str) -> Callable[..., Any]:
    # yolo_msgs reuses short names of vision_msgs, so its own types go by their full names.
    short = (kind for kind in STORE.types if not kind.startswith("yolo_msgs/"))
    (kind,) = [name] if name in STORE.types else (k for k in short if k.endswith(f"/{name}"))
    defaults = {field: _default(*details) for field, details in STORE.fielddefs[kind][1]}

    def construct(**given: Any) -> Any:
        rest = {field: make() for field, make in defaults.items() if field not in given}
        return STORE.types[kind](**given, **rest)

    return partial(construct, w=1.0) if kind.endswith("/Quaternion") else construct


def _default(node: Nodetype, details: Any) -> Callable[[], Any]:
    if node is Nodetype.NAME:
        return _constructor(details)
    if node is Nodetype.BASE:
        return str if details[0] == "string" else int
    (inner, element), length = details
    return list if inner is Nodetype.NAME else partial(np.zeros, length, element[0])


def serialized(message: Any) -> memoryview:
    return STORE.serialize_cdr(message, message.__msgtype__)


def to_time(stamp: int) -> Any:
    return TYPES.Time(sec=stamp // 10**9, nanosec=stamp % 10**9)
