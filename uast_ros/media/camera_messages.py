"""Frames from ROS's image messages. Anything with their fields will do, so ROS is not needed."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from uast_ros.boxes import Array
from uast_ros.errors import FrameError, InputError
from uast_ros.frame import Frame, pixel_view
from uast_ros.media.compressed_depth import decode_depth
from uast_ros.media.images import decode_image

if TYPE_CHECKING:
    from uast_ros.media.video_stream import StreamDecoder

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
# For each of image_transport's plugins, what it adds to the camera's topic, and its message type.
TRANSPORTS = {
    "raw": ("", IMAGE),
    "compressed": ("/compressed", COMPRESSED),
    "ffmpeg": ("/ffmpeg", "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"),
    "foxglove": ("/foxglove", "foxglove_msgs/msg/CompressedVideo"),
}
CAMERA_TYPES = tuple(kind for _, kind in TRANSPORTS.values())
# Publishers name the codec or their encoder: h264, H.264, libx264, hevc_nvenc and so on.
CODEC_NAMES = {"h264": re.compile(r"[hx]\.?264|avc"), "hevc": re.compile(r"[hx]\.?265|hevc")}
DEPTH_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}


def camera_info_topic(image: str) -> str:
    """The topic beside a camera's, which may end in a transport's suffix."""
    for suffix, _ in TRANSPORTS.values():
        image = image.removesuffix(suffix)
    return re.sub("[^/]*$", "camera_info", image, count=1)


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * 10**9 + stamp.nanosec)


def raw_frame(image: Any) -> Frame:
    """From a sensor_msgs/Image, without copying."""
    stamp, big_endian = seconds(image.header.stamp), bool(image.is_bigendian)
    return Frame(
        image.data, image.width, image.height, image.encoding, image.step, stamp, big_endian
    )


def compressed_frame(image: Any) -> Frame:
    """From a sensor_msgs/CompressedImage that holds a still, such as a JPEG or PNG."""
    stamp, original = seconds(image.header.stamp), image.format.partition(";")[0]
    if "compressedDepth" in image.format:
        return Frame.from_array(depth_array(image), stamp)
    try:
        pixels = decode_image(bytes(image.data))
    except FrameError as error:
        raise FrameError(f"in format {image.format!r}, {error}") from None
    if original.startswith("bayer") and pixels.ndim == 2:
        # It was compressed as the mosaic that it is. JPEG keeps only 8 of a camera's 16 bits.
        encoding = f"{original.rstrip('0123456789')}{8 * pixels.itemsize}"
        return Frame(pixels, pixels.shape[1], pixels.shape[0], encoding, stamp=stamp)
    return Frame.from_array(pixels, stamp)


def depth_array(image: Any) -> Array:
    """A depth Image or compressedDepth message as uint16 millimetres or float32 metres."""
    if hasattr(image, "format"):
        return decode_depth(image.format, bytes(image.data))
    kind = DEPTH_TYPES.get(image.encoding.lower())
    if kind is None:
        raise FrameError(f"depth encoding {image.encoding!r} is neither 16UC1 nor 32FC1")
    dtype = np.dtype((">" if image.is_bigendian else "<") + kind)
    return pixel_view(image.data, (image.height, image.width, 1), dtype, image.step)[..., 0]


def load_decoders() -> None:
    """Imports what compressed frames may need, so that the first of them need not wait for it."""
    for module in "simplejpeg", "uast_ros.media.video_stream":
        with suppress(ImportError, InputError):  # A frame that does need it will say so.
            import_module(module)


class Decoded(NamedTuple):
    number: int  # As it was given with the picture's message.
    header: Any
    frame: Callable[[], Frame]  # Converts the pixels, which a frame that is dropped never needs.


class CameraDecoder:
    """Reads the messages of one camera topic, of any of the CAMERA_TYPES.

    A video stream stores most pictures as changes to earlier ones, so `decode` needs every message,
    in order. `make_header` makes a std_msgs/Header, for the message type that has none.
    """

    def __init__(self, make_header: Callable[..., Any]) -> None:
        self._make_header = make_header
        self._stream: StreamDecoder[tuple[int, Any]] | None = None

    @property
    def waiting(self) -> bool:
        """Whether the topic is a video stream that gives no picture until its next key frame."""
        return bool(self._stream and self._stream.waiting)

    def decode(self, message: Any, number: int = 0) -> list[Decoded]:
        """Returns the pictures that this message completes: for a still, its own."""
        if hasattr(message, "step"):
            return [Decoded(number, message.header, partial(raw_frame, message))]
        header = getattr(message, "header", None) or self._make_header(
            stamp=message.timestamp, frame_id=message.frame_id
        )
        name = message.format if hasattr(message, "format") else message.encoding
        codec = next((c for c, names in CODEC_NAMES.items() if names.search(name.lower())), None)
        if codec is None:
            if hasattr(message, "header") and hasattr(message, "format"):
                return [Decoded(number, header, partial(compressed_frame, message))]
            raise FrameError(f"video in format {name!r} is not supported; use H.264 or H.265")
        if self._stream is None or self._stream.codec != codec:
            from uast_ros.media.ffmpeg import PixelConverter
            from uast_ros.media.video_stream import StreamDecoder

            self._stream, self._convert = StreamDecoder(codec), PixelConverter()
        return self._pictures(self._stream.decode(bytes(message.data), (number, header)))

    def finish(self) -> list[Decoded]:
        """Returns the pictures that a video stream still holds back at its end."""
        return self._pictures(self._stream.finish()) if self._stream else []

    def restart(self) -> None:
        """Call this when messages are known to have been lost."""
        if self._stream:
            self._stream.restart()

    def _pictures(self, frames: list[tuple[tuple[int, Any], Any]]) -> list[Decoded]:
        def converted(picture: Any, header: Any) -> Frame:
            return Frame.from_array(self._convert(picture), seconds(header.stamp))

        return [
            Decoded(number, header, partial(converted, picture, header))
            for (number, header), picture in frames
        ]
