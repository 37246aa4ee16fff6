"""The stream of frames: the time between them, its jumps, and the recent past."""

from __future__ import annotations

import math
from collections import deque

from uast_ros.boxes import Array
from uast_ros.errors import FrameError, TooOldError
from uast_ros.frame import Frame
from uast_ros.tracking.camera_motion import thumbnail
from uast_ros.tracking.frame_context import FrameContext

NOMINAL_INTERVAL = 1 / 30  # Where stamps are missing, zero or repeated.
MAX_INTERVAL = 2.0  # After a longer gap, nothing is known of where a target is.
MAX_FRAMES = 1000


class Timeline:
    def __init__(self, history_seconds: float, history_bytes: int) -> None:
        self.history_seconds, self.history_bytes = history_seconds, history_bytes
        self._contexts: deque[FrameContext] = deque()  # The newest is kept whatever the limits.
        self._seconds = 0.0
        self._bytes = 0

    @property
    def newest(self) -> FrameContext | None:
        return self._contexts[-1] if self._contexts else None

    def begin(self, frame: Frame, restart: bool) -> None:
        """A target starts on this frame. With `restart`, what came before is another stream."""
        if restart or not self._contexts:
            self._contexts.clear()
            self._seconds, self._bytes = 0.0, 0
            self.advance(frame)
        else:
            frame.steady_levels(self._contexts[-1].frame.levels)

    def advance(self, frame: Frame, homography: Array | None = None) -> FrameContext:
        if frame.stamp is not None and not math.isfinite(frame.stamp):
            raise FrameError(f"the frame's stamp is {frame.stamp}")
        last = self.newest
        frame.steady_levels(last.frame.levels if last else None)
        picture = thumbnail(frame)
        gap = 0.0
        if last and last.frame.stamp is not None and frame.stamp is not None:
            gap = frame.stamp - last.frame.stamp
        interval = min(gap, MAX_INTERVAL) if gap > 0 else NOMINAL_INTERVAL
        jumped = not 0 <= gap <= MAX_INTERVAL
        thumbnails = last.thumbnails[1] if last else picture, picture
        clock = last.clock + interval if last else 0.0
        context = FrameContext(frame, clock, interval, jumped, thumbnails, homography)
        self._contexts.append(context)
        self._seconds += interval
        self._bytes += frame.nbytes
        while len(self._contexts) > 1 and (
            jumped
            or self._seconds > self.history_seconds
            or self._bytes > self.history_bytes
            or len(self._contexts) > MAX_FRAMES
        ):
            oldest = self._contexts.popleft()
            self._seconds -= oldest.interval
            self._bytes -= oldest.frame.nbytes
        return context

    def after(self, frame: Frame) -> list[FrameContext] | None:
        """The contexts that followed a frame; None if it is not one that is kept."""
        contexts = list(self._contexts)
        return next((contexts[i + 1 :] for i, s in enumerate(contexts) if s.frame is frame), None)

    def frame_at(self, stamp: float) -> Frame:
        """The kept frame nearest in time. Of several with one stamp, the last."""
        stamped = [
            (abs(context.frame.stamp - stamp), context)
            for context in reversed(self._contexts)
            if context.frame.stamp is not None
        ]
        if not stamped:
            raise TooOldError("no frame with a stamp has been seen")
        miss, context = min(stamped, key=lambda pair: pair[0])
        if miss > context.interval:
            first, last = stamped[-1][1].frame.stamp, stamped[0][1].frame.stamp
            raise TooOldError(
                f"stamp {stamp:.3f} is outside the frame history, which holds {first:.3f} to "
                f"{last:.3f} on the camera's clock; history_seconds and history_megabytes limit it"
            )
        return context.frame
