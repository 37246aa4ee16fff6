"""The pipeline's clock, and the watchdog that notices when the camera has stopped."""

from __future__ import annotations

import statistics
from collections import deque
from collections.abc import Callable

TICK_SECONDS = 0.1  # How often `Pipeline.tick` is to be called.
SLOW_CAMERA_SECONDS = 1.0  # The most that a slow camera can add to frame_timeout.


class Clock:
    """Reads the node's or the bag's clock, and keeps a second time that never goes back.

    Both are in nanoseconds and change only in `read`, so one decision sees one time.
    """

    def __init__(self, source: Callable[[], int]) -> None:
        self._source = source
        self.now = 0
        self.steady = 0

    def read(self) -> None:
        before, self.now = self.now, self._source()
        # Sim time is 0 until /clock first arrives, and goes back when a bag loops. Neither jump
        # is time that has passed.
        if before:
            self.steady += max(self.now - before, 0)

    def since(self, steady: int) -> float:
        """Seconds since an earlier value of `steady`."""
        return (self.steady - steady) / 1e9


class Watchdog:
    """Times the camera's silence from the end of the work on a frame, not from its arrival.

    That way a tracker that is slow, as with many targets, does not blame the camera.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last_frame: int | None = None
        self._waiting_since = self._last_tick = clock.steady
        self._excused = False
        self._intervals: deque[float] = deque(maxlen=15)

    @property
    def since_frame(self) -> float:
        """Seconds since the last frame, including any time for which the node was inactive."""
        return self._clock.since(self._last_frame or 0)

    def restart(self) -> None:
        """Give the camera its whole timeout again."""
        self._waiting_since = self._last_tick = self._clock.steady
        self._excused = False

    def frame_done(self, timeout: float) -> None:
        # A longer gap was an outage, which says nothing of the camera's usual rate.
        if self._last_frame is not None and self.since_frame <= timeout + SLOW_CAMERA_SECONDS:
            self._intervals.append(self.since_frame)
        self._last_frame = self._clock.steady
        self.restart()

    def overdue(self, timeout: float) -> bool:
        """Whether the wait has passed `timeout`, or three intervals of a slow camera."""
        usual = statistics.median_low(self._intervals) if self._intervals else 0
        patience = min(max(timeout, 3 * usual), timeout + SLOW_CAMERA_SECONDS)
        return self._clock.since(self._waiting_since) > patience

    def tick(self, timeout: float) -> bool:
        """Says whether the camera is to be taken as stopped."""
        late = self._clock.since(self._last_tick) > 2 * TICK_SECONDS
        self._last_tick = self._clock.steady
        if not self.overdue(timeout):
            return False
        # After a late tick a frame may be queued unread, so it gets one more tick to come in.
        excuse, self._excused = late and not self._excused, True
        return not excuse
