"""What video files and video topics both need of FFmpeg, which they reach through PyAV.

Import this module only where a video is met: a robot that tracks raw images has no PyAV.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from uast_ros.boxes import Array
from uast_ros.errors import InputError

OLDEST_PYAV = 17
_NEEDED = f"video needs PyAV {OLDEST_PYAV} or newer: run `pip install --user 'av>={OLDEST_PYAV}'`"
try:
    import av
    import av.logging
    from av.container import InputContainer
    from av.video.reformatter import VideoReformatter
except ImportError as error:
    raise InputError(_NEEDED) from error
if int(av.__version__.partition(".")[0]) < OLDEST_PYAV:
    raise InputError(f"{_NEEDED}; this is {av.__version__}")

__all__ = ["InputContainer", "PixelConverter", "VideoReformatter", "av", "captured_log", "has_hole"]

HOLE = bytes(256)  # Half of a disk's sector.

# Faults are reported by the callers, so the same lines from other threads are not to be printed.
logging.getLogger("libav").setLevel(logging.CRITICAL)
_LOG_LOCK = threading.Lock()  # FFmpeg has one log level for the whole process.


@contextmanager
def captured_log(level: int) -> Iterator[list[tuple[int, str, str]]]:
    """Collects the level, source and text of what FFmpeg logs in this thread.

    FFmpeg passes over several kinds of loss without an error, and says so only in its log.
    """
    with _LOG_LOCK, av.logging.Capture() as lines:
        av.logging.set_skip_repeated(False)
        av.logging.set_level(level)
        try:
            yield lines
        finally:
            # Logging through Python would slow the decoders' threads, so it ends here. PyAV's own
            # way to end it, set_level(None), crashes if one of those threads is logging just then.
            av.logging.set_level(av.logging.PANIC)
            av.logging.set_libav_level(av.logging.PANIC)
            av.logging.restore_default_callback()


def has_hole(data: bytes) -> bool:
    """Whether an H.264 or H.265 packet has been zeroed in part, as by a failing card.

    The decoders often garble such a picture without a word. But these formats never hold three
    zeros in a row, except before a start code, or as padding at the end.
    """
    start = data.find(HOLE)
    return start >= 0 and data[start:].lstrip(b"\0")[:1] not in (b"", b"\1")


class PixelConverter:
    """Turns decoded frames into arrays. It keeps its tables from one frame to the next."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Array:
        """Returns 8-bit BGR; or 16-bit grey for deep grey video, as from a thermal camera."""
        components = frame.format.components
        deep_grey = len(components) == 1 and components[0].bits > 8
        converted = self._reformatter.reformat(frame, format="gray16le" if deep_grey else "bgr24")
        return np.ascontiguousarray(converted.to_ndarray())
