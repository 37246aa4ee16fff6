"""rclpy's message classes, in the form that the pipeline builds messages from."""

from __future__ import annotations

from types import SimpleNamespace

import geometry_msgs.msg as geometry
import vision_msgs.msg as vision
from builtin_interfaces.msg import Time
from std_msgs.msg import Header

import uast_ros.msg as own
from uast_ros.pipeline.messages import Messages, from_bbox

__all__ = ["TYPES", "from_bbox", "to_bbox"]

TYPES = SimpleNamespace(**vars(geometry) | vars(vision) | vars(own), Header=Header, Time=Time)
to_bbox = Messages(TYPES).bbox
