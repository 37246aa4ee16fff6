"""rclpy's message classes, in the form that the pipeline builds messages from."""

from __future__ import annotations

from types import SimpleNamespace

import geometry_msgs.msg as geometry
import vision_msgs.msg as vision
from builtin_interfaces.msg import Duration, Time
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import ColorRGBA, Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

import uast_ros.msg as own
from uast_ros.pipeline.messages import Messages

_OTHERS = CameraInfo, ColorRGBA, Duration, Header, Marker, MarkerArray, Odometry, TFMessage, Time
TYPES = SimpleNamespace(
    **vars(geometry) | vars(vision) | vars(own) | {kind.__name__: kind for kind in _OTHERS}
)
to_bbox = Messages(TYPES).bbox
