"""The last few depth images, and which of them goes with a frame."""

from __future__ import annotations

from collections import deque
from itertools import pairwise
from typing import Any

from uast_ros.boxes import Array
from uast_ros.errors import InputError
from uast_ros.media.camera_messages import depth_array, seconds
from uast_ros.pipeline.camera_model import Size, same_shape

SAME_MOMENT = 1e-3  # Seconds.
STOPPED = 0.5  # Seconds. Depth that is further behind the frames than this is not waited for.


class DepthBuffer:
    def __init__(self) -> None:
        self.images: deque[Any] = deque(maxlen=8)

    def pending(self, header: Any, max_offset: float) -> bool:
        """Whether the depth image that best fits this frame is still to come, going by the rate."""
        if not self.images or self.images[-1].header.frame_id != header.frame_id:
            return False
        stamps = [seconds(image.header.stamp) for image in self.images]
        behind = seconds(header.stamp) - stamps[-1]
        if not SAME_MOMENT < behind <= STOPPED:
            return False
        interval = min((b - a for a, b in pairwise(stamps) if b > a), default=behind)
        return interval - behind <= min(behind - SAME_MOMENT, max_offset)

    def at(self, header: Any, size: Size, max_offset: float) -> Array:
        """The nearest in time to this frame, or a UastError that names the fix."""

        def offset(image: Any) -> float:
            return abs(seconds(image.header.stamp) - seconds(header.stamp))

        image = min(reversed(self.images), key=offset)
        depth = depth_array(image)
        if image.header.frame_id != header.frame_id or not same_shape(depth.shape[::-1], size):
            raise InputError(
                f"depth is {depth.shape[1]}x{depth.shape[0]} in frame {image.header.frame_id!r}, "
                f"and the image {size[0]}x{size[1]} in {header.frame_id!r}: use aligned depth"
            )
        if offset(image) > max_offset:
            raise InputError(
                f"depth is {offset(image):.2f} s from the image: synchronise the two, or raise "
                "depth_max_offset, or max_wait if it comes late"
            )
        return depth
