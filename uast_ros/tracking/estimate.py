"""What the tracker says about a target on a frame."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from enum import IntEnum

from uast_ros.boxes import Array, Box
from uast_ros.calibration import Signals

Sides = tuple[float, ...]  # Left, top, right, bottom.
UNKNOWN_SIDES = (math.nan,) * 4


class State(IntEnum):
    LOST = 0
    UNCERTAIN = 1
    TRACKING = 2


class LostReason(IntEnum):
    NONE = 0
    NOT_FOUND = 1
    NO_FRAMES = 2
    EXPIRED = 3
    NODE_STOPPED = 4


class RangeSource(IntEnum):
    NONE = 0
    DEPTH = 1
    KNOWN_HEIGHT = 2
    GROUND = 3


@dataclass(frozen=True)
class Estimate:
    """The fields of msg/Certainty.msg, which explains them. What is not known is NaN."""

    id: str
    class_id: str
    generation: int
    box: Box
    state: State = State.LOST
    lost_reason: LostReason = LostReason.NONE
    certainty: float = 0.0
    time_since_seen: float = math.nan
    score: float = math.nan
    box_certainty: float = math.nan
    side_certainty: Sides = UNKNOWN_SIDES
    side_stddev: Sides = UNKNOWN_SIDES
    velocity: tuple[float, float] = (math.nan, math.nan)
    bearing: tuple[float, float, float] = (math.nan, math.nan, math.nan)
    bearing_stddev: float = math.nan
    range: float = math.nan
    range_stddev: float = math.nan
    range_source: RangeSource = RangeSource.NONE
    # Each side's probabilities, (4, bins), and the image coordinate that each bin stands for.
    distributions: Array | None = field(default=None, compare=False, repr=False)
    bin_positions: Array | None = field(default=None, compare=False, repr=False)
    signals: Signals | None = field(default=None, repr=False)  # What `certainty` came from.
