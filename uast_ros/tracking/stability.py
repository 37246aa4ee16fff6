"""The loop's states, and the time that it takes to go from one to another."""

from __future__ import annotations

from enum import Enum, auto

from uast_ros.tracking.config import TrackerConfig

ROUNDING = 1e-3  # Seconds. Three frames at 30 Hz must count as 0.1 s.


class TrackState(Enum):
    """The loop's own state. What planners are told also depends on the calibration."""

    STABLE = auto()  # Seen well on several frames in a row.
    UNSTABLE = auto()  # Seen on the last frame, but not well or not for long.
    PROVISIONAL = auto()  # Found again, but not yet confirmed as the target.
    COASTING = auto()  # Missed for a moment, so the box follows the prediction.
    LOST = auto()  # It has to be re-detected.


class Stability:
    """How long the target has been seen well, or missed. One frame alone never decides."""

    def __init__(self, config: TrackerConfig) -> None:
        self._config = config
        self._good: float | None = config.stable_seconds  # Seconds in a row, or None after a break.
        self._missed: float | None = None
        self.seconds_unsteady = 0.0

    def hit(self, is_good: bool, interval: float) -> TrackState:
        is_steady = is_good and _lasts(self._good, interval, self._config.stable_seconds)
        self._good, self._missed = (self._good or 0.0) + interval if is_good else None, None
        self.seconds_unsteady = 0.0 if is_steady else self.seconds_unsteady + interval
        return TrackState.STABLE if is_steady else TrackState.UNSTABLE

    def miss(self, interval: float) -> TrackState:
        is_lost = _lasts(self._missed, interval, self._config.lost_seconds)
        self._good, self._missed = None, (self._missed or 0.0) + interval
        self.seconds_unsteady += interval
        return TrackState.LOST if is_lost else TrackState.COASTING

    def restart(self) -> None:
        """The target has been found again."""
        self._good, self.seconds_unsteady = None, 0.0


def _lasts(so_far: float | None, interval: float, needed: float) -> bool:
    return so_far is not None and so_far + interval + ROUNDING >= needed
